// Package kube reads and writes objects of any kind on one API server, the hub or a member.
// Its caches keep objects as compressed JSON, which takes a small part of the memory of object trees.
//
// Requests go through client-go's dynamic and metadata clients. Only [API.Stream], [API.List]
// and [API.Create] are written by hand; bench_test.go measures what that saves.
package kube

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"

	jsonv1 "github.com/go-json-experiment/json/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules/fieldpath"
)

// API is one API server. It is safe for concurrent use.
type API struct {
	Timing *timing.Timing

	dynamic   dynamic.Interface
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	rest      *rest.RESTClient // without a timeout, as watches use it

	discovering sync.Mutex
	known       atomic.Pointer[discovered]
}

// New returns an API. Without an HTTP client, it makes one.
func New(config *rest.Config, httpClient *http.Client, t *timing.Timing) (api *API, err error) {
	if httpClient == nil {
		httpClient, err = rest.HTTPClientFor(config)
		if err != nil {
			return nil, err
		}
	}
	config = dynamic.ConfigFor(config)
	config.NegotiatedSerializer = metascheme.Codecs.WithoutConversion() // for metadata and errors, which may come as protobuf
	config.WarningHandlerWithContext = rest.NoWarnings{}
	bounded := *httpClient
	bounded.Timeout = cmp.Or(config.Timeout, t.Request)
	api = &API{Timing: t}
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

// Any reports whether some object of a kind has a label. A page may be empty although the list goes on.
func (a *API) Any(ctx context.Context, r Resource, label string) (bool, error) {
	options := metav1.ListOptions{LabelSelector: label, Limit: 1}
	for {
		page, err := a.metadata.Resource(r.path()).List(ctx, options)
		if err != nil {
			return false, err
		}
		if len(page.Items) > 0 || page.Continue == "" {
			return len(page.Items) > 0, nil
		}
		options.Continue = page.Continue
	}
}

// Scheme returns Kubernetes' own kinds, CRDs, and those of Karmada's that Tenure speaks.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(apiextensionsv1.AddToScheme(scheme))
	karmada.AddToScheme(scheme)
	return scheme
}

// ErrNotServed is the answer of a server that no longer has the kind. It says nothing about the object.
var ErrNotServed = errors.New("the kind is not served")

// patchOptions turn validation off: it would only warn, at the price of parsing twice. An apply with an unknown field fails all the same.
var patchOptions = metav1.PatchOptions{FieldManager: model.FieldManager, FieldValidation: metav1.FieldValidationIgnore}

// Get returns an object, or nil if the server says that this very object does not exist.
func (a *API) Get(ctx context.Context, r Resource, namespace, name string) (*unstructured.Unstructured, error) {
	if r.Namespaced != (namespace != "") || name == "" || len(rest.IsValidPathSegmentName(name)) > 0 {
		return nil, nil // No object can have that identity.
	}
	object, err := a.Objects(r, namespace).Get(ctx, name, metav1.GetOptions{})
	err = a.checkServed(err)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// GetMetadata is [API.Get] for only the metadata of an object whose name is valid.
func (a *API) GetMetadata(ctx context.Context, r Resource, namespace, name string) (*metav1.PartialObjectMetadata, error) {
	object, err := a.metadata.Resource(r.path()).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	err = a.checkServed(err)
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

// Apply is a forced server-side apply. If the object has no resourceVersion, it only creates.
func (a *API) Apply(ctx context.Context, r Resource, object *unstructured.Unstructured, dryRun bool) (*unstructured.Unstructured, error) {
	if object.GetResourceVersion() == "" {
		// A server ignores the version when it creates, and no stored object has this one.
		tree, _ := fieldpath.Set(object.Object, fieldpath.At("metadata", "resourceVersion"), "1")
		object = &unstructured.Unstructured{Object: tree}
	}
	body, err := jsonv1.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	options := patchOptions
	options.Force = new(true)
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	result, err := a.Objects(r, object.GetNamespace()).Patch(ctx, object.GetName(), types.ApplyPatchType, body, options)
	return result, a.checkServed(err)
}

// Patch sends the difference of two objects, on condition that the server still has the first.
func (a *API) Patch(ctx context.Context, r Resource, before, after *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	body, err := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(after)
	if err != nil {
		return nil, err
	}
	result, err := a.Objects(r, before.GetNamespace()).Patch(ctx, before.GetName(), types.MergePatchType, body, patchOptions)
	return result, a.checkServed(err)
}

// Store creates an object or, if it has a resourceVersion, updates that version. It refuses unknown fields, as an apply does.
func (a *API) Store(ctx context.Context, r Resource, object *unstructured.Unstructured, dryRun bool) (result *unstructured.Unstructured, err error) {
	options := metav1.UpdateOptions{FieldManager: model.FieldManager, FieldValidation: metav1.FieldValidationStrict}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	if objects := a.Objects(r, object.GetNamespace()); object.GetResourceVersion() == "" {
		result, err = objects.Create(ctx, object, metav1.CreateOptions(options))
	} else {
		result, err = objects.Update(ctx, object, options)
	}
	return result, a.checkServed(err)
}

// PatchMetadata sends a patch to an object or its subresource, and returns only the metadata of the result.
func (a *API) PatchMetadata(
	ctx context.Context, r Resource, object model.Object, patchType types.PatchType, body []byte, subresource ...string,
) (*metav1.PartialObjectMetadata, error) {
	result, err := a.metadata.Resource(r.path()).Namespace(object.GetNamespace()).
		Patch(ctx, object.GetName(), patchType, body, patchOptions, subresource...)
	return result, a.checkServed(err)
}

// Create stores a new object, and returns only its metadata. The metadata client cannot create, and
// for a Work the dynamic one takes 510 µs of CPU and 70 kB, against 140 µs and 23 kB (BenchmarkCreateWork).
func (a *API) Create(ctx context.Context, r Resource, object model.Object) (*metav1.PartialObjectMetadata, error) {
	request, err := a.creation(r, object)
	if err != nil {
		return nil, err
	}
	const asMetadata = ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	result := &metav1.PartialObjectMetadata{}
	err = request.SetHeader("Accept", runtime.ContentTypeProtobuf+asMetadata+","+runtime.ContentTypeJSON+asMetadata).Do(ctx).Into(result)
	return result, a.checkServed(err)
}

// CreateInto is [API.Create] for a caller that must see what admission has made of the object.
func (a *API) CreateInto(ctx context.Context, r Resource, object, stored model.Object) error {
	request, err := a.creation(r, object)
	if err != nil {
		return err
	}
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return a.checkServed(err)
	}
	body, _ := result.Raw() // Its error is the one above.
	return jsonv1.Unmarshal(body, stored)
}

func (a *API) creation(r Resource, object model.Object) (*rest.Request, error) {
	body, err := jsonv1.Marshal(object)
	if err != nil {
		return nil, err
	}
	return a.request(http.MethodPost, r, object.GetNamespace()).Timeout(a.Timing.Request).Body(body).
		Param("fieldManager", patchOptions.FieldManager).Param("fieldValidation", patchOptions.FieldValidation).
		SetHeader("Content-Type", runtime.ContentTypeJSON), nil
}

// Delete deletes this very object, as it was read, and its dependents after it. Not found is done.
func (a *API) Delete(ctx context.Context, r Resource, object model.Object) error {
	return a.delete(ctx, r, object, metav1.DeletePropagationBackground)
}

// Orphan is [API.Delete] that leaves the dependents.
func (a *API) Orphan(ctx context.Context, r Resource, object model.Object) error {
	return a.delete(ctx, r, object, metav1.DeletePropagationOrphan)
}

func (a *API) delete(ctx context.Context, r Resource, object model.Object, policy metav1.DeletionPropagation) error {
	err := a.Objects(r, object.GetNamespace()).Delete(ctx, object.GetName(), metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())},
		PropagationPolicy: &policy,
	})
	return client.IgnoreNotFound(a.checkServed(err))
}

// checkServed turns a 404 that names no object into ErrNotServed, so that it cannot pass for a deletion.
func (a *API) checkServed(err error) error {
	if apierrors.IsNotFound(err) && Missing(err) == "" {
		a.rediscover()
		return ErrNotServed
	}
	return err
}

// Missing returns the resource of the object that a NotFound error names, such as "namespaces".
// It returns "" for any other error, also for a 404 that is not a Status, whose details client-go makes up.
func Missing(err error) string {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) {
		if details := status.ErrStatus.Details; details != nil && details.Name != "" {
			return details.Kind
		}
	}
	return ""
}
