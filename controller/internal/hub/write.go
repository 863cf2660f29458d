package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// Carry makes a plan's writes in order, up to the first that fails. It returns
// those that succeeded, each with the server's answer as After, or nil after a Delete.
func (h *Hub) Carry(ctx context.Context, writes []engine.Write) ([]engine.Write, error) {
	var done []engine.Write
	for _, write := range writes {
		for _, earlier := range done {
			if write.Before != nil && earlier.After != nil && sameObject(earlier.After, write.Before) {
				write.Before = write.Before.DeepCopyObject().(engine.Object)
				write.Before.SetResourceVersion(earlier.After.GetResourceVersion())
			}
		}
		result, err := h.carry(ctx, write)
		if err != nil {
			return done, fmt.Errorf("%s of %s: %w", write.Verb, client.ObjectKeyFromObject(write.Object()), err)
		}
		write.After = result
		done = append(done, write)
	}
	return done, nil
}

// sameObject goes by type and name, as an object that is yet to be created has no UID.
func sameObject(a, b engine.Object) bool {
	return reflect.TypeOf(a) == reflect.TypeOf(b) && client.ObjectKeyFromObject(a) == client.ObjectKeyFromObject(b)
}

// Plans are made from typed objects, so the server need not look for unknown fields.
var (
	asTenure    = client.FieldOwner(engine.FieldManager)
	unvalidated = client.FieldValidation(metav1.FieldValidationIgnore)
)

func (h *Hub) carry(ctx context.Context, write engine.Write) (engine.Object, error) {
	switch write.Verb {
	case engine.Create:
		object := write.After.DeepCopyObject().(engine.Object)
		return object, h.client.Create(ctx, object, asTenure, unvalidated)
	case engine.Delete:
		unchanged := client.Preconditions{UID: new(write.Before.GetUID()), ResourceVersion: new(write.Before.GetResourceVersion())}
		return nil, client.IgnoreNotFound(h.client.Delete(ctx, write.Before.DeepCopyObject().(engine.Object), unchanged))
	}
	patch, err := patchFor(write)
	if err != nil {
		return nil, err
	}
	result := blank(write.Before)
	if write.Verb == engine.PatchStatus {
		return result, h.client.Status().Patch(ctx, result, patch, asTenure, unvalidated)
	}
	return result, h.client.Patch(ctx, result, patch, asTenure, unvalidated)
}

// blank returns an object to receive the answer. For a template, the metadata is enough.
func blank(like engine.Object) engine.Object {
	result := reflect.New(reflect.TypeOf(like).Elem()).Interface().(engine.Object)
	if template, ok := like.(*unstructured.Unstructured); ok {
		result = &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: template.GetAPIVersion(), Kind: template.GetKind()}}
	}
	result.SetNamespace(like.GetNamespace())
	result.SetName(like.GetName())
	return result
}

func patchFor(write engine.Write) (client.Patch, error) {
	if w, ok := write.After.(*workapi.Work); ok && write.Verb == engine.Patch {
		return workPatch(write.Before.GetResourceVersion(), w)
	}
	data, err := client.MergeFromWithOptions(write.Before, client.MergeFromWithOptimisticLock{}).Data(write.After)
	return client.RawPatch(types.MergePatchType, data), err
}

// workPatch is a JSON patch, because a server drops the nulls in a merge patch, even those inside a manifest.
func workPatch(resourceVersion string, w *workapi.Work) (client.Patch, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	data, err := json.Marshal([]operation{
		{"add", "/metadata/resourceVersion", resourceVersion},
		{"add", "/metadata/labels", w.Labels},
		{"add", "/metadata/annotations", w.Annotations},
		{"add", "/metadata/finalizers", w.Finalizers},
		{"add", "/spec/workload", w.Spec.Workload},
		{"add", "/spec/suspendDispatching", w.Spec.SuspendDispatching},
		{"add", "/spec/preserveResourcesOnDeletion", w.Spec.PreserveResourcesOnDeletion},
	})
	return client.RawPatch(types.JSONPatchType, data), err
}
