// Package kube reads and writes objects of any kind on one API server, the hub or a member.
// Its caches keep objects as JSON text, which takes a tenth of the memory of object trees.
//
// Requests go through client-go's dynamic and metadata clients. Only [API.Stream], the list
// that precedes it, and [API.Create] are written by hand; bench_test.go measures what that saves.
package kube

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"tenure.dev/tenure/engine/karmada"
)

const requestTimeout = 30 * time.Second

// API is one API server. It is safe for concurrent use.
type API struct {
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	rest      *rest.RESTClient // without a timeout, as watches use it

	discovering sync.Mutex
	known       atomic.Pointer[discovered]
}

// New returns an API. Without an HTTP client, it makes one.
func New(config *rest.Config, httpClient *http.Client) (api *API, err error) {
	if httpClient == nil {
		if httpClient, err = rest.HTTPClientFor(config); err != nil {
			return nil, err
		}
	}
	config = dynamic.ConfigFor(config)
	config.NegotiatedSerializer = metascheme.Codecs.WithoutConversion() // for metadata and errors, which may come as protobuf
	config.WarningHandlerWithContext = rest.NoWarnings{}
	bounded := *httpClient
	bounded.Timeout = cmp.Or(config.Timeout, requestTimeout)
	api = &API{}
	var errs [4]error
	api.dynamic, errs[0] = dynamic.NewForConfigAndClient(config, &bounded)
	api.metadata, errs[1] = metadata.NewForConfigAndClient(config, &bounded)
	api.discovery, errs[2] = discovery.NewDiscoveryClientForConfigAndClient(config, &bounded)
	api.rest, errs[3] = rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	return api, cmp.Or(errs[:]...)
}

// Objects returns the stock client for a kind in a namespace or, with "", in all.
func (a *API) Objects(r Resource, namespace string) dynamic.ResourceInterface {
	return a.dynamic.Resource(r.path()).Namespace(namespace)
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
	list, err := a.metadata.Resource(r.path()).List(ctx, metav1.ListOptions{LabelSelector: label, Limit: 1})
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
