package apply

import (
	"slices"

	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/internal/eval"
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/owners"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// withdraw deletes the copy of a terminating Work or lets it go, and then releases the Work.
func (p *step) withdraw() {
	s := p.state
	if !slices.Contains(s.Work.Finalizers, karmada.WorkFinalizer) {
		return
	}
	if s.Problem == nil && (s.Copy == nil || !p.owns() || s.Copy.GetDeletionTimestamp() != nil) {
		p.release()
		return
	}
	p.plan.Delete = p.ev.Decide(rules.Delete, eval.Variables{
		"object": tree.View(s.Manifest.Object), "cluster": model.ClusterView(s.Cluster),
		"preserve": ptr.Deref(s.Work.Spec.PreserveResourcesOnDeletion, false), "unjoining": model.Unjoining(s.Cluster),
	})
	switch {
	case s.Problem != nil && model.Unjoining(s.Cluster) && !p.plan.Delete.Yes():
		p.release() // Marks that cannot be removed are no reason to keep a dead member.
	case s.Problem != nil:
		p.report(&model.Problem{Reason: s.Problem.Reason, Message: "the removal waits: " + s.Problem.Message})
	case p.plan.Delete.Yes():
		p.plan.Send, p.plan.Removes = &model.Write{Verb: model.Delete, Before: s.Copy}, true
	default:
		entries := slices.DeleteFunc(owners.Of(s.Copy.Object), func(e owners.Entry) bool { return e.Manager() == model.FieldManager })
		p.sendPatch(owners.With(tree.WithoutEmptyKeys(fieldpath.Remove(s.Copy.Object, model.OwnershipMarks...)), entries))
		p.plan.Removes = true
	}
}

// release ends a Work without a word to its member. The finalizer goes first:
// a Work that was seen terminating could be taken for a wish to delete the copy.
func (p *step) release() {
	w := p.state.Work
	if slices.Contains(w.Finalizers, karmada.WorkFinalizer) {
		released := *w
		released.Finalizers = model.Without(w.Finalizers, karmada.WorkFinalizer)
		p.plan.Writes = append(p.plan.Writes, model.Write{Verb: model.Patch, Before: w, After: &released})
	}
	if w.DeletionTimestamp == nil {
		p.plan.Writes = append(p.plan.Writes, model.Write{Verb: model.Delete, Before: w})
	}
	p.plan.Removes = len(p.plan.Writes) > 0
}
