package members

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

const (
	requestTimeout = 3 * time.Second // for reading the Secret, and for each check of a member
	maxAnswer      = 1 << 20         // bytes; a namespace may have 256 KiB of annotations

	notKubernetes = "spec.apiEndpoint is not a Kubernetes API server"
)

// Options limit the requests to each member. A QPS of zero or less is no limit.
type Options struct {
	QPS   float32
	Burst int
}

// Connection reaches a member.
type Connection struct {
	// Config has no timeout, since watches use it, and one rate limiter for all its clients.
	Config *rest.Config
	HTTP   *http.Client
	API    *kube.API
	// Context is done when the connection is replaced, the member stops answering, or the Cluster goes.
	Context context.Context

	// Close ends the Context, and with it all requests and watches.
	Close context.CancelFunc
	// Recheck asks for a probe soon, after a request has failed. It never blocks. Whoever probes sets it.
	Recheck func()

	access access
	server *url.URL
}

// access is all that a connection is made from.
type access struct {
	endpoint, proxy string
	token, caBundle string
	insecure        bool
}

// readAccess returns a *Fault if the Cluster or its Secret is unusable. Any other error is the hub's.
func readAccess(ctx context.Context, hub client.Reader, cluster *clusterapi.Cluster) (access, error) {
	spec, namespace := cluster.Spec, karmada.WorkNamespace(cluster.Name)
	switch {
	case !HasWorkNamespace(cluster):
		return access{}, Faultf(ReasonInvalidSpec, "the name is unusable: %s is not a valid namespace name", namespace)
	case spec.SyncMode == "Pull":
		return access{}, Faultf(ReasonUnsupported, "spec.syncMode Pull is not supported; use Push")
	case spec.APIEndpoint == "":
		return access{}, Faultf(ReasonInvalidSpec, "spec.apiEndpoint is not set")
	case spec.SecretRef == nil || len(validation.IsDNS1123Label(spec.SecretRef.Namespace)) > 0 ||
		len(validation.IsDNS1123Subdomain(spec.SecretRef.Name)) > 0:
		return access{}, Faultf(ReasonInvalidSpec, "spec.secretRef needs a valid namespace and name")
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	key := client.ObjectKey{Namespace: spec.SecretRef.Namespace, Name: spec.SecretRef.Name}
	var secret corev1.Secret
	if err := hub.Get(ctx, key, &secret); apierrors.IsNotFound(err) {
		return access{}, Faultf(ReasonInvalidSecret, "the Secret %s does not exist", key)
	} else if err != nil {
		return access{}, fmt.Errorf("reading the Secret %s: %w", key, err)
	}
	a := access{
		endpoint: spec.APIEndpoint,
		proxy:    spec.ProxyURL,
		token:    strings.TrimSpace(string(secret.Data[clusterapi.TokenKey])),
		insecure: spec.InsecureSkipTLSVerification,
	}
	if a.token == "" {
		return access{}, Faultf(ReasonInvalidSecret, "the Secret %s has no %s", key, clusterapi.TokenKey)
	}
	if !a.insecure {
		a.caBundle = string(secret.Data[clusterapi.CABundleKey])
	}
	return a, nil
}

// HasWorkNamespace reports whether a Cluster's name gives a valid name for the namespace of its Works.
func HasWorkNamespace(cluster *clusterapi.Cluster) bool {
	return len(validation.IsDNS1123Label(karmada.WorkNamespace(cluster.Name))) == 0
}

// connect sends nothing. Its faults quote no URL, which may hold a password.
func connect(ctx context.Context, a access, opts Options) (*Connection, error) {
	// With Proxy set, client-go gives the connection a transport of its own and does not cache it.
	proxy := utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	if a.proxy != "" {
		u, err := url.Parse(a.proxy)
		if err != nil || u.Host == "" {
			return nil, Faultf(ReasonInvalidSpec, "spec.proxyURL is not a URL")
		}
		proxy = http.ProxyURL(u)
	}
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: 30 * time.Second}).DialContext)
	config := &rest.Config{
		Host:            a.endpoint,
		BearerToken:     a.token,
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(a.caBundle), Insecure: a.insecure},
		UserAgent:       "tenure",
		RateLimiter:     flowcontrol.NewFakeAlwaysRateLimiter(),
		Proxy:           proxy,
		Dial:            dialer.DialContext,
	}
	if opts.QPS > 0 {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(opts.QPS, max(opts.Burst, 1))
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, Faultf(ReasonInvalidSpec, "spec.apiEndpoint is not a URL")
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, Faultf(ReasonInvalidSecret, "the Secret's %s holds no PEM certificate", clusterapi.CABundleKey)
	}
	api, err := kube.New(config, httpClient)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, dialer.CloseAll)
	return &Connection{Config: config, HTTP: httpClient, API: api, Context: ctx, access: a, server: server, Close: cancel}, nil
}

// Connect returns a connection as a Cluster and its Secret describe it now: last, if that still fits, or else a
// new one that ends with ctx. It sends the member nothing. The error is a [*Fault], unless the hub cannot be read.
func Connect(ctx context.Context, hub client.Reader, cluster *clusterapi.Cluster, opts Options, last *Connection) (*Connection, error) {
	a, err := readAccess(ctx, hub, cluster)
	if err != nil {
		return nil, err
	}
	if last != nil && last.access == a {
		return last, nil
	}
	return connect(ctx, a, opts)
}

// Check returns a healthy member's version, which is empty while it is too busy to say, or a [*Fault].
// Though both paths are public, an API server answers a bad token with 401 on any path.
func (c *Connection) Check(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, _, err := c.get(ctx, "/readyz"); err != nil {
		return "", err
	}
	body, _, err := c.get(ctx, "/version")
	if err != nil || body == nil {
		return "", err
	}
	var info version.Info
	if json.Unmarshal(body, &info) != nil || info.GitVersion == "" {
		return "", Faultf(ReasonNotReady, notKubernetes)
	}
	return info.GitVersion, nil
}

// ErrBusy means that a member answered 429, and so did not say who it is.
var ErrBusy = errors.New("the member is too busy to give its id")

// ID returns the UID of the member's namespace kube-system, or "" if the token may not read it. The error is ErrBusy or a [*Fault].
func (c *Connection) ID(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, status, err := c.get(ctx, "/api/v1/namespaces/"+metav1.NamespaceSystem)
	switch {
	case status == http.StatusForbidden:
		return "", nil
	case status == http.StatusTooManyRequests:
		return "", ErrBusy
	case err != nil:
		return "", err
	}
	var system metav1.PartialObjectMetadata
	if json.Unmarshal(body, &system) != nil || system.UID == "" {
		return "", &Fault{Reason: ReasonNotReady, Message: notKubernetes, OtherServer: true}
	}
	return string(system.UID), nil
}

// get goes around the rate limiter, so that a backlog of writes does not fail
// a probe. A member that answers 429 is alive: that gives no body and no error.
func (c *Connection) get(ctx context.Context, path string) (body []byte, status int, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.server.JoinPath(path).String(), nil)
	if err != nil {
		return nil, 0, transportFault(err)
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return nil, 0, transportFault(err)
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswer)); err != nil {
		return nil, 0, transportFault(err)
	}
	var f *Fault
	switch status = resp.StatusCode; status {
	case http.StatusOK:
		return body, status, nil
	case http.StatusTooManyRequests:
		return nil, status, nil
	case http.StatusUnauthorized:
		f = Faultf(ReasonUnauthorized, "the member rejects the token; it may be revoked or expired")
	case http.StatusForbidden:
		f = Faultf(ReasonUnauthorized, "the member does not let the token read %s", path)
	default:
		f = Faultf(ReasonNotReady, "the member answers %s with status %d", path, status)
	}
	f.OtherServer = status < http.StatusInternalServerError
	return nil, status, f
}
