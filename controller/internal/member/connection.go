package member

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// Connection reaches a member that answered its last probe.
type Connection struct {
	// Config has no timeout, since watches use it, and one rate limiter for all its clients.
	Config *rest.Config
	HTTP   *http.Client
	// Context is done when the connection is replaced, the member stops answering, or the Cluster goes.
	Context context.Context

	access access
	server *url.URL
	close  context.CancelFunc
}

// access is all that a connection is made from.
type access struct {
	endpoint, proxy string
	token, caBundle string
	insecure        bool
}

// readAccess returns a *fault if the Cluster or its Secret is unusable. Any other error is the hub's.
func readAccess(ctx context.Context, hub client.Reader, cluster *clusterapi.Cluster) (access, error) {
	if f := checkSpec(cluster); f != nil {
		return access{}, f
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	spec := cluster.Spec
	key := client.ObjectKey{Namespace: spec.SecretRef.Namespace, Name: spec.SecretRef.Name}
	var secret corev1.Secret
	if err := hub.Get(ctx, key, &secret); apierrors.IsNotFound(err) {
		return access{}, faultf(reasonInvalidSecret, "the Secret %s does not exist", key)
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
		return access{}, faultf(reasonInvalidSecret, "the Secret %s has no %s", key, clusterapi.TokenKey)
	}
	if !a.insecure {
		a.caBundle = string(secret.Data[clusterapi.CABundleKey])
	}
	return a, nil
}

func checkSpec(cluster *clusterapi.Cluster) *fault {
	spec, namespace := cluster.Spec, karmada.WorkNamespace(cluster.Name)
	switch {
	case !hasWorkNamespace(cluster):
		return faultf(reasonInvalidSpec, "the name is unusable: %s is not a valid namespace name", namespace)
	case spec.SyncMode == "Pull":
		return faultf(reasonUnsupported, "spec.syncMode Pull is not supported; use Push")
	case spec.APIEndpoint == "":
		return faultf(reasonInvalidSpec, "spec.apiEndpoint is not set")
	case spec.SecretRef == nil || len(validation.IsDNS1123Label(spec.SecretRef.Namespace)) > 0 ||
		len(validation.IsDNS1123Subdomain(spec.SecretRef.Name)) > 0:
		return faultf(reasonInvalidSpec, "spec.secretRef needs a valid namespace and name")
	}
	return nil
}

func hasWorkNamespace(cluster *clusterapi.Cluster) bool {
	return len(validation.IsDNS1123Label(karmada.WorkNamespace(cluster.Name))) == 0
}

// connect sends nothing. Its faults quote no URL, which may hold a password.
func connect(ctx context.Context, a access, opts Options) (*Connection, *fault) {
	// With Proxy set, client-go gives the connection a transport of its own and does not cache it.
	proxy := utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	if a.proxy != "" {
		u, err := url.Parse(a.proxy)
		if err != nil || u.Host == "" {
			return nil, faultf(reasonInvalidSpec, "spec.proxyURL is not a URL")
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
		return nil, faultf(reasonInvalidSpec, "spec.apiEndpoint is not a URL")
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, faultf(reasonInvalidSecret, "the Secret's %s holds no PEM certificate", clusterapi.CABundleKey)
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, dialer.CloseAll)
	return &Connection{Config: config, HTTP: httpClient, Context: ctx, access: a, server: server, close: cancel}, nil
}

// Config returns the way to a member for one task, with no probe and no pool. Its connections close when ctx is done.
func Config(ctx context.Context, hub client.Reader, cluster *clusterapi.Cluster) (*rest.Config, error) {
	a, err := readAccess(ctx, hub, cluster)
	if err != nil {
		return nil, err
	}
	connection, f := connect(ctx, a, Options{})
	if f != nil {
		return nil, f
	}
	return connection.Config, nil
}
