package dryrun

import (
	"cmp"
	"maps"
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

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/rules/fieldpath"
)

// edit does to an object what kubectl apply of a manifest would.
func (w *World) edit(cluster string, live, manifest *unstructured.Unstructured) error {
	w.tick()
	manifest.SetUID("")
	unstructured.RemoveNestedField(manifest.Object, "metadata", "creationTimestamp")
	data, err := threeWayMerge(live, manifest)
	edited := &unstructured.Unstructured{}
	if err = cmp.Or(err, json.Unmarshal(data, &edited.Object)); err != nil {
		return engine.Redact(engine.RefOf(manifest), err)
	}
	if reflect.DeepEqual(edited.Object, live.Object) {
		return nil
	}
	edited = w.update(live, edited, "kubectl-client-side-apply")
	if len(edited.GetManagedFields()) == 0 {
		// With no managedFields, only the creation time can show that this came last.
		edited.SetCreationTimestamp(metav1.NewTime(w.now))
	}
	return w.put(cluster, edited)
}

func threeWayMerge(live, manifest *unstructured.Unstructured) ([]byte, error) {
	original, modified, current := lastApplied(live), marshal(manifest.Object), marshal(live.Object)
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

// lastApplied returns the manifest that an object came from. Where kubectl has
// left no note of it, that is taken to be all but status, server metadata and marks.
func lastApplied(live *unstructured.Unstructured) []byte {
	if text := live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; text != "" {
		return []byte(text)
	}
	tree := fieldpath.Remove(live.Object, fieldpath.At("status"), fieldpath.At("metadata"))
	metadata := map[string]any{}
	for section, marks := range map[string]map[string]string{"labels": live.GetLabels(), "annotations": live.GetAnnotations()} {
		maps.DeleteFunc(marks, func(key, _ string) bool { return isMark(key) })
		if len(marks) > 0 {
			metadata[section] = marks
		}
	}
	tree["metadata"] = metadata
	return marshal(tree)
}

func isMark(key string) bool {
	return key == engine.LastEditAnnotation ||
		slices.ContainsFunc(engine.ClaimMarks(), func(mark fieldpath.Location) bool { return mark.Key() == key })
}
