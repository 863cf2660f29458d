package engine

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules/fieldpath"
)

// These ask the rules about an object outside any plan. A rule that fails finds nothing here, and is reported by the object's plan.

// ReplicasAt returns where an object keeps its replica count, or nil.
func (e *Engine) ReplicasAt(object *unstructured.Unstructured) fieldpath.Location {
	return schedule.WorkloadOf(e.evaluatorOf(object)).Place()
}

// PodTemplates returns the places in an object from which pods are made.
func (e *Engine) PodTemplates(object *unstructured.Unstructured) (places []fieldpath.Location) {
	ev := e.evaluatorOf(object)
	for _, pod := range ev.Pods(ev.Object) {
		for _, spec := range pod.Spec.Path.Find(object.Object) {
			at := spec.Location
			if len(at) > 1 && at.Key() == "spec" {
				at = at[:len(at)-1] // The pods' metadata is beside their spec.
			}
			places = append(places, at)
		}
	}
	return places
}

func (e *Engine) evaluatorOf(object *unstructured.Unstructured) *eval.Evaluator {
	return e.program.For(model.RefOf(object), tree.View(object.Object))
}
