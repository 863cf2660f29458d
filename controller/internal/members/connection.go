package members

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/credential"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// Options limit the requests to each member. A QPS of zero or less is no limit.
type Options struct {
	QPS    float32
	Burst  int
	Timing *timing.Timing
	// SecretRead, if set, is told the resourceVersion of each Secret that [Connect] reads.
	SecretRead func(cluster, version string)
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
	bearer *credential.Bearer
	server *url.URL
}

// ByAgent stands in the hub's pool for a member whose agent is up. Nothing can be sent through it.
var ByAgent = &Connection{Close: func() {}}

// access is all that a connection is made from.
type access struct {
	endpoint, proxy string
	proxyHeader     http.Header
	token, caBundle string
	insecure        bool
}

// readAccess returns a *Fault if the Cluster or its Secret is unusable. Any other error is the hub's.
func readAccess(ctx context.Context, hub client.Reader, cluster *clusterapi.Cluster, opts Options) (access, error) {
	spec, namespace := cluster.Spec, karmada.WorkNamespace(cluster.Name)
	switch {
	case !HasWorkNamespace(cluster):
		return access{}, Faultf(ReasonInvalidSpec, "the name is unusable: %s is not a valid namespace name", namespace)
	case spec.SyncMode == clusterapi.Pull:
		return access{}, Faultf(ReasonInvalidSpec, "it is in pull mode, so only its agent reaches it")
	case spec.APIEndpoint == "":
		return access{}, Faultf(ReasonInvalidSpec, "spec.apiEndpoint is not set")
	case spec.SecretRef == nil || len(validation.IsDNS1123Label(spec.SecretRef.Namespace)) > 0 ||
		len(validation.IsDNS1123Subdomain(spec.SecretRef.Name)) > 0:
		return access{}, Faultf(ReasonInvalidSpec, "spec.secretRef needs a valid namespace and name")
	}
	header, err := proxyHeader(spec)
	if err != nil {
		return access{}, err
	}
	key := client.ObjectKey{Namespace: spec.SecretRef.Namespace, Name: spec.SecretRef.Name}
	var secret corev1.Secret
	if err := hub.Get(ctx, key, &secret); apierrors.IsNotFound(err) {
		return access{}, Faultf(ReasonInvalidSecret, "the Secret %s does not exist", key)
	} else if err != nil {
		return access{}, fmt.Errorf("reading the Secret %s: %w", key, err)
	}
	if opts.SecretRead != nil {
		opts.SecretRead(cluster.Name, secret.ResourceVersion)
	}
	a := access{
		endpoint:    Endpoint(spec),
		proxyHeader: header,
		proxy:       spec.ProxyURL,
		token:       strings.TrimSpace(string(secret.Data[clusterapi.TokenKey])),
		insecure:    spec.InsecureSkipTLSVerification,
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
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: opts.Timing.Request}).DialContext)
	config := &rest.Config{
		Host:            a.endpoint,
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(a.caBundle), Insecure: a.insecure},
		Proxy:           proxy,
		Dial:            dialer.DialContext,
	}
	config.Wrap(throughProxy(a.proxyHeader))
	bearer := credential.NewBearer(a.token)
	config.Wrap(bearer.Wrap)
	connection, err := Open(ctx, config, opts)
	if err != nil {
		return nil, err
	}
	connection.access = a
	connection.bearer = bearer
	context.AfterFunc(connection.Context, dialer.CloseAll)
	return connection, nil
}

// Open returns a connection that ends with ctx. It sends nothing.
func Open(ctx context.Context, config *rest.Config, opts Options) (*Connection, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = "tenure"
	config.RateLimiter = flowcontrol.NewFakeAlwaysRateLimiter()
	config.Wrap(queue.NoticeStalls)
	if opts.QPS > 0 {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(opts.QPS, max(opts.Burst, 1))
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil || server.Scheme != "https" && server.Scheme != "http" {
		return nil, Faultf(ReasonInvalidSpec, "spec.apiEndpoint is not a URL")
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, Faultf(ReasonInvalidSecret, "the Secret's %s contains no PEM certificate", clusterapi.CABundleKey)
	}
	httpClient.CheckRedirect = stayEncrypted
	api, err := kube.New(config, httpClient, opts.Timing)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	return &Connection{Config: config, HTTP: httpClient, API: api, Context: ctx, server: server, Close: cancel}, nil
}

// Session returns the same way to the member, with a Context of its own. Whoever watches through it starts afresh.
func (c *Connection) Session() *Connection {
	session := *c
	session.Context, session.Close = context.WithCancel(c.Context)
	return &session
}

// Connect returns a connection as a Cluster and its Secret describe it now: last, if that still fits, or else a
// new one that ends with ctx. It sends the member nothing. The error is a [*Fault], unless the hub cannot be read.
func Connect(ctx context.Context, hub client.Reader, cluster *clusterapi.Cluster, opts Options, last *Connection) (*Connection, error) {
	bounded, cancel := context.WithTimeout(ctx, opts.Timing.HealthCheck)
	defer cancel()
	a, err := readAccess(bounded, hub, cluster, opts)
	if err != nil {
		return nil, err
	}
	if last != nil && last.adopt(a) {
		return last, nil
	}
	return connect(ctx, a, opts)
}
