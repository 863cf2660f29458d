package dryrun

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/tree"
)

// scalerManager stands for whoever has scaled a copy in a member that was not read.
const scalerManager = "member"

// trustWorks calls [World.trust] for the Works of each member that was not described.
func (w *World) trustWorks(described map[string][]*unstructured.Unstructured) {
	for _, ref := range slices.SortedFunc(maps.Keys(w.works.items), model.Ref.Compare) {
		work := w.works.items[ref]
		if _, ok := described[model.ClusterOf(work)]; !ok {
			w.trust(work)
		}
	}
}

// trust gives a member what a Work has applied, and lets the Work's status stand until it is written to.
func (w *World) trust(work *workapi.Work) {
	member := model.ClusterOf(work)
	state := w.workState(member, work)
	if state.Manifest == nil || state.Cluster == nil {
		return
	}
	// A refusal shows once the Work changes.
	switch applied := meta.FindStatusCondition(work.Status.Conditions, workapi.Applied); {
	case applied != nil && applied.Reason == model.ReasonConflict:
		_ = w.put(member, w.conflictingObject(member, state.Manifest))
	case applied != nil && (applied.Status == metav1.ConditionTrue || applied.Reason == model.ReasonRuleFailed),
		record.HasHadCopy(work):
		_ = w.ensureNamespace(state)
		held, err := w.send(member, state.Copy, model.Write{Verb: model.Apply, After: state.Manifest})
		if err != nil {
			held, err = w.send(member, nil, model.Write{Verb: model.Create, After: state.Manifest})
		}
		if err == nil {
			_ = w.put(member, w.asReported(held, work))
		}
	}
	leaving := work.DeletionTimestamp != nil || state.Cluster.Object().DeletionTimestamp != nil
	answer := model.Answer(work) // Whether a rule still fails is for the dry run to find out.
	w.trusted[model.RefOf(work)] = answer != nil && answer.Reason != model.ReasonRuleFailed && !leaving
}

// asReported returns a copy with the replica count and the status that its Work tells of.
func (w *World) asReported(held *unstructured.Unstructured, work *workapi.Work) *unstructured.Unstructured {
	reported, _ := record.Reported(work)
	if reported.Replicas != nil && model.Answer(work) != nil {
		at := w.engine.ReplicasAt(held)
		if sent, _ := model.CountIn(held.Object, at); at != nil && sent != *reported.Replicas {
			scaled := &unstructured.Unstructured{Object: tree.With(held.Object, at, int64(*reported.Replicas))}
			held = w.update(held, scaled, scalerManager)
		}
	}
	if reported.Status != nil {
		held = clone(held)
		held.Object["status"] = reported.Status
		held.SetGeneration(reported.Generation)
	}
	return held
}

// TrustAllBut takes the Works of all other templates at their word, as the members were read only for this one.
func (w *World) TrustAllBut(template model.Ref) {
	for ref, work := range w.works.items {
		if w.works.subjects[ref] != template && model.Answer(work) != nil {
			w.trusted[ref] = true
		}
	}
}

// conflictingObject stands for a member's own object. A conflict tells only its name, so it is taken to be like the hub's.
func (w *World) conflictingObject(member string, manifest *unstructured.Unstructured) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: model.Content(model.Unowned(manifest))}
	w.complete(member, object)
	return object
}
