// Package kube reads and writes objects of any kind on one API server, the hub
// or a member. Its caches keep objects as JSON text, which takes a tenth of the
// memory of object trees.
package kube

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"tenure.dev/tenure/engine/karmada"
)

const requestTimeout = 30 * time.Second

// API is one API server. It is safe for concurrent use.
type API struct {
	rest      *rest.RESTClient
	discovery *discovery.DiscoveryClient

	discovering sync.Mutex
	known       atomic.Pointer[directory]
}

// New returns an API. Without an HTTP client, it makes one.
func New(config *rest.Config, httpClient *http.Client) (api *API, err error) {
	if httpClient == nil {
		if httpClient, err = rest.HTTPClientFor(config); err != nil {
			return nil, err
		}
	}
	config = dynamic.ConfigFor(config)
	config.NegotiatedSerializer = metadataCodecs.WithoutConversion() // for errors, which may come as protobuf
	config.WarningHandlerWithContext = rest.NoWarnings{}
	client, err := rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	bounded := *httpClient
	bounded.Timeout = requestTimeout
	discoverer, err := discovery.NewDiscoveryClientForConfigAndClient(config, &bounded)
	return &API{rest: client, discovery: discoverer}, err
}

func (a *API) request(verb string, r Resource, namespace string) *rest.Request {
	prefix := "/apis/" + r.GroupVersion().String()
	if r.Group == "" {
		prefix = "/api/" + r.Version
	}
	return a.rest.Verb(verb).AbsPath(prefix).NamespaceIfScoped(namespace, namespace != "").Resource(r.Plural)
}

// Any reports whether some object of a kind has a label.
func (a *API) Any(ctx context.Context, r Resource, label string) (bool, error) {
	list, err := a.list(ctx, a.request(http.MethodGet, r, "").Timeout(requestTimeout).Param("labelSelector", label).Param("limit", "1").
		SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"))
	return err == nil && len(list.Items) > 0, err
}

// Scheme returns Kubernetes' own kinds, CRDs, and those of Karmada's that Tenure speaks.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(apiextensionsv1.AddToScheme(scheme))
	karmada.AddToScheme(scheme)
	return scheme
}
