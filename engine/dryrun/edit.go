package dryrun

import (
	"cmp"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
)

// The functions here are a user's writes. Each happens one second after the last.

// Apply is a forced server-side apply.
func (w *World) Apply(cluster string, object *unstructured.Unstructured, manager string) error {
	w.tick()
	result, err := w.apply(cluster, w.Get(cluster, engine.RefOf(object)), object, manager)
	if err != nil {
		return engine.Redact(engine.RefOf(object), err)
	}
	return w.store(cluster, result)
}

// Patch is a JSON merge patch that names its object.
func (w *World) Patch(cluster string, patch *unstructured.Unstructured, manager string) error {
	w.tick()
	live := w.Get(cluster, engine.RefOf(patch))
	if live == nil {
		return fmt.Errorf("%s does not exist", engine.RefOf(patch))
	}
	data, err := jsonpatch.MergePatch(marshal(live.Object), marshal(patch.Object))
	patched := &unstructured.Unstructured{}
	if err = cmp.Or(err, json.Unmarshal(data, &patched.Object)); err != nil {
		return engine.Redact(engine.RefOf(patch), err)
	}
	return w.store(cluster, w.update(live, patched, manager))
}

// Delete deletes an object, or starts to if it has finalizers.
func (w *World) Delete(cluster string, ref engine.Ref) error {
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
	ref := engine.RefOf(object)
	if cluster == Hub {
		delete(w.trusted, ref)
	}
	if finalized(object) {
		w.remove(cluster, ref)
		return nil
	}
	return w.put(cluster, object)
}
