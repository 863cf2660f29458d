package dryrun

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// writeHub carries out one of a plan's writes.
func (w *World) writeHub(write engine.Write, subject engine.Ref) {
	ref := engine.RefOf(write.Object())
	delete(w.trusted, ref)
	switch sent := write.Object().(type) {
	case *unstructured.Unstructured:
		w.objects[Hub][ref] = w.update(write.Before.(*unstructured.Unstructured), sent, engine.FieldManager)
	case *workapi.Work:
		work := *cmp.Or(w.works.items[ref], sent)
		take(write.Verb, parts(&work.ObjectMeta, &work.Spec, &work.Status), parts(&sent.ObjectMeta, &sent.Spec, &sent.Status))
		if w.stamp(&work, write.Verb) {
			w.works.put(&work, subject)
		}
	default:
		given := engine.AsBinding(sent)
		b := *cmp.Or(w.bindings.items[ref], given)
		take(write.Verb, parts(&b.ObjectMeta, &b.Spec, &b.Status), parts(&given.ObjectMeta, &given.Spec, &given.Status))
		if w.stamp(&b, write.Verb) {
			w.bindings.put(&b, subject)
		}
	}
}

// sections are those of a binding or a Work.
type sections[Spec, Status any] struct {
	*metav1.ObjectMeta
	spec   *Spec
	status *Status
}

func parts[Spec, Status any](meta *metav1.ObjectMeta, spec *Spec, status *Status) sections[Spec, Status] {
	return sections[Spec, Status]{meta, spec, status}
}

// take copies what a patch of this verb can change.
func take[Spec, Status any](verb engine.Verb, stored, sent sections[Spec, Status]) {
	switch verb {
	case engine.PatchStatus:
		*stored.status = *sent.status
	case engine.Patch:
		if !equality.Semantic.DeepEqual(stored.spec, sent.spec) {
			stored.Generation++
		}
		*stored.spec = *sent.spec
		stored.Labels, stored.Annotations = sent.Labels, sent.Annotations
		stored.Finalizers, stored.OwnerReferences = sent.Finalizers, sent.OwnerReferences
	}
}

// stamp does a server's part of a write to the hub, and reports whether the object is still there.
func (w *World) stamp(object engine.Object, verb engine.Verb) bool {
	w.bump(object)
	switch verb {
	case engine.Create:
		object.SetGeneration(1)
		w.complete(Hub, object)
	case engine.Delete:
		object.SetDeletionTimestamp(&metav1.Time{Time: w.now})
	}
	if finalized(object) {
		w.remove(Hub, engine.RefOf(object))
	}
	return !finalized(object)
}

func finalized(object engine.Object) bool {
	return object.GetDeletionTimestamp() != nil && len(object.GetFinalizers()) == 0
}
