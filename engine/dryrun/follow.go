package dryrun

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/owners"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules/fieldpath"
)

// isAtRest reports whether a Work has nothing left to do in its member.
func (w *World) isAtRest(work *workapi.Work) bool {
	answer, cluster := model.Answer(work), w.Cluster(model.ClusterOf(work))
	applied := answer != nil && answer.Status == metav1.ConditionTrue
	return applied && work.DeletionTimestamp == nil && cluster != nil && !model.Unjoining(cluster)
}

// follow gives a copy that was at rest the plain values that have changed in its manifest, and reports whether that was all there was to do.
// It stands for a plan, an apply and another plan, which are most of the cost of an edit that touches every copy.
func (w *World) follow(a *Account, work *workapi.Work) bool {
	ref, member := model.RefOf(work), model.ClusterOf(work)
	rested := w.rested[ref]
	delete(w.rested, ref)
	if rested == nil || a.holds || !asksTheSame(rested, work) {
		return false
	}
	state := w.workState(member, work)
	old, err := model.Manifest(rested)
	if err != nil || state.Manifest == nil || state.Copy == nil {
		return false
	}
	followed := w.followed(old.Object, state)
	if followed == nil || w.put(member, followed) != nil {
		return false
	}
	c := a.copyIn(member, state.Copy)
	if followed != state.Copy {
		c.After = followed
		c.Effect = Updated
	}
	answered := *work
	answered.Status.Conditions = slices.Clone(work.Status.Conditions)
	meta.FindStatusCondition(answered.Status.Conditions, workapi.Applied).ObservedGeneration = work.Generation
	w.works.put(&answered, a.Ref)
	w.trusted[ref] = true
	a.followed++
	return true
}

// asksTheSame reports whether two versions of a Work ask nothing else of their member than their manifests do.
func asksTheSame(before, after *workapi.Work) bool {
	return after.DeletionTimestamp == nil && !ptr.Deref(after.Spec.SuspendDispatching, false) &&
		record.OfWork(before).RaisedReplicas == record.OfWork(after).RaisedReplicas
}

// followed returns the copy once it has the new manifest, or nil if it takes an apply to tell.
func (w *World) followed(old map[string]any, state apply.WorkState) *unstructured.Unstructured {
	changes := tree.Differences(old, state.Manifest.Object)
	if len(changes) == 0 {
		return state.Copy
	}
	retained, err := apply.RetainedPlaces(w.engine.Program(), state)
	if err != nil {
		return nil
	}
	copied := state.Copy.Object
	for _, at := range changes {
		was, _ := at.Get(old)
		is, _ := at.Get(state.Manifest.Object)
		has, _ := at.Get(state.Copy.Object)
		if !isPlain(was) || !isPlain(is) || !isPlain(has) || has != was || model.Protected(at) || slices.ContainsFunc(retained, at.Overlaps) {
			return nil
		}
		switch {
		case is != nil:
			copied = tree.With(copied, at, is)
		case isShared(state.Copy, at):
			return nil
		default:
			copied = fieldpath.Remove(copied, at)
		}
	}
	return &unstructured.Unstructured{Object: tree.WithoutEmptyKeys(copied)}
}

// isPlain reports whether a value is text, a number, a bool or absent.
func isPlain(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}

// isShared reports whether a field would stay when Tenure stops sending it: another manager has it too, or nobody tracks who has.
func isShared(copied *unstructured.Unstructured, at fieldpath.Location) bool {
	entries := owners.Of(copied.Object)
	byAnother := func(e owners.Entry) bool { return !e.AppliedBy(model.FieldManager) && e.Owns(at) }
	return owners.Applied(entries, model.FieldManager) == nil || slices.ContainsFunc(entries, byAnother)
}
