package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	jsonv1 "github.com/go-json-experiment/json/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/rules/fieldpath"
)

// ErrNotServed is the answer of a server that no longer has the kind. It says nothing about the object.
var ErrNotServed = errors.New("the kind is not served")

// Get returns an object, or nil if the server says that this very object does not exist.
func (a *API) Get(ctx context.Context, r Resource, namespace, name string) (*unstructured.Unstructured, error) {
	if r.Namespaced != (namespace != "") || name == "" || len(rest.IsValidPathSegmentName(name)) > 0 {
		return nil, nil // No object can have that identity.
	}
	object, err := a.do(ctx, a.request(http.MethodGet, r, namespace).Name(name))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// Apply is a forced server-side apply. If the object has no resourceVersion, it only creates.
func (a *API) Apply(ctx context.Context, r Resource, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if object.GetResourceVersion() == "" {
		// A server ignores the version when it creates, and no stored object has this one.
		tree, _ := fieldpath.Set(object.Object, fieldpath.At("metadata", "resourceVersion"), "1")
		object = &unstructured.Unstructured{Object: tree}
	}
	body, err := jsonv1.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	return a.do(ctx, a.patch(r, object, types.ApplyPatchType, body).Param("force", "true"))
}

// Patch sends the difference of two objects, on condition that the server still has the first.
func (a *API) Patch(ctx context.Context, r Resource, before, after *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	body, err := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(after)
	if err != nil {
		return nil, err
	}
	return a.do(ctx, a.patch(r, before, types.MergePatchType, body))
}

func (a *API) patch(r Resource, object engine.Object, patchType types.PatchType, body []byte) *rest.Request {
	return asTenure(a.request(http.MethodPatch, r, object.GetNamespace()).Name(object.GetName()), string(patchType), body)
}

// asTenure turns validation off: it would only warn, at the price of parsing twice. An apply with an unknown field fails all the same.
func asTenure(request *rest.Request, contentType string, body []byte) *rest.Request {
	return request.SetHeader("Content-Type", contentType).Body(body).
		Param("fieldManager", engine.FieldManager).Param("fieldValidation", metav1.FieldValidationIgnore)
}

// Create stores a new object, and returns its metadata.
func (a *API) Create(ctx context.Context, r Resource, object engine.Object) (*metav1.PartialObjectMetadata, error) {
	body, err := jsonv1.Marshal(object)
	if err != nil {
		return nil, err
	}
	return a.doMetadata(ctx, asTenure(a.request(http.MethodPost, r, object.GetNamespace()), runtime.ContentTypeJSON, body))
}

// PatchMetadata sends a patch to an object or its subresource, and returns the object's metadata.
func (a *API) PatchMetadata(
	ctx context.Context, r Resource, object engine.Object, patchType types.PatchType, body []byte, subresource ...string,
) (*metav1.PartialObjectMetadata, error) {
	return a.doMetadata(ctx, a.patch(r, object, patchType, body).SubResource(subresource...))
}

// Delete deletes this very object, as it was read, and its dependents after it. Not found is done.
func (a *API) Delete(ctx context.Context, r Resource, object engine.Object) error {
	body, err := jsonv1.Marshal(metav1.DeleteOptions{
		TypeMeta:          metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		Preconditions:     &metav1.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err != nil {
		return err
	}
	request := a.request(http.MethodDelete, r, object.GetNamespace()).Name(object.GetName())
	_, err = a.send(ctx, request.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body))
	return client.IgnoreNotFound(err)
}

func (a *API) send(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.Timeout(requestTimeout).Do(ctx)
	err := result.Error()
	if apierrors.IsNotFound(err) && (apierrors.IsUnexpectedServerError(err) || Missing(err) == "") {
		a.rediscover()
		return nil, ErrNotServed
	}
	body, _ := result.Raw()
	return body, err
}

func (a *API) do(ctx context.Context, request *rest.Request) (*unstructured.Unstructured, error) {
	body, err := a.send(ctx, request)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	if err := json.Unmarshal(body, &object.Object); err != nil {
		return nil, fmt.Errorf("reading the server's answer: %w", err)
	}
	return object, nil
}

const asMetadata = ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"

// doMetadata asks for the answer that costs both sides least.
func (a *API) doMetadata(ctx context.Context, request *rest.Request) (*metav1.PartialObjectMetadata, error) {
	body, err := a.send(ctx, request.SetHeader("Accept", runtime.ContentTypeProtobuf+asMetadata+","+runtime.ContentTypeJSON+asMetadata))
	if err != nil {
		return nil, err
	}
	object := &metav1.PartialObjectMetadata{}
	return object, runtime.DecodeInto(metadataCodecs.UniversalDeserializer(), body, object)
}

var metadataCodecs = func() serializer.CodecFactory {
	scheme := runtime.NewScheme()
	utilruntime.Must(metav1.AddMetaToScheme(scheme))
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	return serializer.NewCodecFactory(scheme)
}()

// Missing returns the resource of the object that a NotFound error names, such as "namespaces", or "".
func Missing(err error) string {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) {
		if details := status.ErrStatus.Details; details != nil && details.Name != "" {
			return details.Kind
		}
	}
	return ""
}
