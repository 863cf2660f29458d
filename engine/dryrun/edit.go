package dryrun

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/owners"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/rules/fieldpath"
)

// The functions here are a user's writes. Each happens one second after the last.

// Apply is a forced server-side apply.
func (w *World) Apply(cluster string, object *unstructured.Unstructured, manager string) error {
	w.tick()
	result, err := w.apply(cluster, w.Get(cluster, model.RefOf(object)), object, manager)
	if err != nil {
		return model.Redact(model.RefOf(object), err)
	}
	return w.store(cluster, result)
}

// Patch is a JSON merge patch that names its object.
func (w *World) Patch(cluster string, patch *unstructured.Unstructured, manager string) error {
	w.tick()
	live := w.Get(cluster, model.RefOf(patch))
	if live == nil {
		return fmt.Errorf("%s does not exist", model.RefOf(patch))
	}
	data, err := jsonpatch.MergePatch(marshal(live.Object), marshal(patch.Object))
	patched := &unstructured.Unstructured{}
	err = cmp.Or(err, json.Unmarshal(data, &patched.Object))
	if err != nil {
		return model.Redact(model.RefOf(patch), err)
	}
	return w.store(cluster, w.update(live, patched, manager))
}

// Delete deletes an object, or starts to if it has finalizers.
func (w *World) Delete(cluster string, ref model.Ref) error {
	w.tick()
	live := w.Get(cluster, ref)
	if live == nil {
		return fmt.Errorf("%s does not exist", ref)
	}
	live = clone(live)
	if cluster == Hub && isCluster(ref) && !slices.Contains(live.GetFinalizers(), karmada.ClusterFinalizer) {
		live.SetFinalizers(append(live.GetFinalizers(), karmada.ClusterFinalizer)) // As the controller would have.
	}
	live.SetDeletionTimestamp(&metav1.Time{Time: w.now})
	w.bump(live)
	return w.store(cluster, live)
}

func (w *World) store(cluster string, object *unstructured.Unstructured) error {
	ref := model.RefOf(object)
	if cluster == Hub {
		delete(w.trusted, ref)
	}
	if finalized(object) {
		w.remove(cluster, ref)
		return nil
	}
	return w.put(cluster, object)
}

// edit does to an object what kubectl apply of a manifest would: on the server's side, if that is how it was applied.
func (w *World) edit(cluster string, live, manifest *unstructured.Unstructured) error {
	manifest.SetUID("")
	unstructured.RemoveNestedField(manifest.Object, "metadata", "creationTimestamp")
	original, noted := lastApplied(live)
	if !noted && owners.Applied(owners.Of(live.Object), "kubectl") != nil {
		return w.Apply(cluster, manifest, "kubectl")
	}
	w.tick()
	manifest.Object = fieldpath.Remove(manifest.Object, lastAppliedNote)
	data, err := threeWayMerge(original, manifest, live)
	edited := &unstructured.Unstructured{}
	err = cmp.Or(err, json.Unmarshal(data, &edited.Object))
	if err != nil {
		return model.Redact(model.RefOf(manifest), err)
	}
	if reflect.DeepEqual(edited.Object, live.Object) {
		return nil
	}
	if noted || len(live.GetManagedFields()) > 0 {
		edited.Object, _ = fieldpath.Set(edited.Object, lastAppliedNote, string(marshal(manifest.Object)))
	}
	edited = w.update(live, edited, "kubectl-client-side-apply")
	if len(edited.GetManagedFields()) == 0 {
		// With no managedFields, only the creation time can show that this came last.
		edited.SetCreationTimestamp(metav1.NewTime(w.now))
	}
	return w.put(cluster, edited)
}

func threeWayMerge(original []byte, manifest, live *unstructured.Unstructured) ([]byte, error) {
	modified, current := marshal(manifest.Object), marshal(live.Object)
	typed, err := scheme.Scheme.New(manifest.GroupVersionKind())
	if err != nil {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
		if err != nil {
			return nil, err
		}
		return jsonpatch.MergePatch(current, patch)
	}
	keys, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, keys, true)
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, patch, keys)
}

var lastAppliedNote = fieldpath.At("metadata", "annotations", corev1.LastAppliedConfigAnnotation)

// lastApplied returns the manifest that an object came from, and whether kubectl has left a note of it. Without one, kubectl
// removes nothing. But an object that no server has written stands for its own manifest: all but status, server metadata and marks.
func lastApplied(live *unstructured.Unstructured) (manifest []byte, noted bool) {
	if text := live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; text != "" {
		return []byte(text), true
	}
	if len(live.GetManagedFields()) > 0 {
		return []byte("{}"), false
	}
	unmarked := &unstructured.Unstructured{Object: model.Content(record.WithoutMarks(live))}
	tree := fieldpath.Remove(unmarked.Object, fieldpath.At("metadata"))
	tree["metadata"] = metav1.ObjectMeta{Labels: unmarked.GetLabels(), Annotations: unmarked.GetAnnotations()}
	return marshal(tree), false
}
