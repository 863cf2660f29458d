package engine

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// sweep finds the template's own binding and Works, and discards those of a
// template that is gone. It goes by name and UID; ids play no part.
func (p *planner) sweep() {
	var stale []*bindingapi.ResourceBinding
	for _, b := range slices.SortedFunc(slices.Values(p.Bindings), olderFirst) {
		switch {
		case BindingSubject(b) != p.Ref:
		case p.binding == nil && p.isTemplate(b.Spec.Resource.UID) && (b.DeletionTimestamp == nil || hasFinalizer(b)):
			p.binding = b
		default:
			stale = append(stale, b)
		}
	}
	var orphans []*workapi.Work
	for _, w := range slices.SortedFunc(slices.Values(p.Works), func(a, b *workapi.Work) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}) {
		if p.isTemplate(templateUID(w)) {
			p.works = append(p.works, w)
		} else {
			orphans = append(orphans, w)
		}
	}
	p.discardWorks(orphans, stale...)
	for _, b := range stale {
		p.discardBinding(b)
	}
}

func olderFirst(a, b *bindingapi.ResourceBinding) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// isTemplate takes a missing UID for the present template's: in doubt, nothing is deleted.
func (p *planner) isTemplate(uid types.UID) bool {
	return p.Template != nil && (uid == "" || uid == p.Template.GetUID())
}

// discardWorks deletes Works. A wish to preserve that has not reached them yet
// is passed on first, since it often comes just before the deletion.
func (p *planner) discardWorks(works []*workapi.Work, bindings ...*bindingapi.ResourceBinding) {
	for _, w := range works {
		if cluster := p.cluster(clusterOf(w)); w.DeletionTimestamp != nil || cluster == nil || cluster.unjoining() {
			continue // PlanWork sees to these.
		}
		if !ptr.Deref(w.Spec.PreserveResourcesOnDeletion, false) && slices.ContainsFunc(bindings, p.preserves) {
			preserved := *w
			preserved.Spec.PreserveResourcesOnDeletion = new(true)
			p.write(Patch, w, &preserved)
		}
		p.write(Delete, w, nil)
		p.Removes = true
	}
}

func (p *planner) preserves(b *bindingapi.ResourceBinding) bool {
	return ptr.Deref(b.Spec.PreserveResourcesOnDeletion, false) ||
		slices.ContainsFunc(p.markedPolicies(b), func(policy *Policy) bool { return ptr.Deref(policy.spec.PreserveResourcesOnDeletion, false) })
}

// discardBinding does not wait for the Works to be gone: they have their own
// finalizers, and a member that is down must not hold up the name.
func (p *planner) discardBinding(b *bindingapi.ResourceBinding) {
	if hasFinalizer(b) {
		released := *b
		released.Finalizers = without(b.Finalizers, karmada.BindingMarksFor(b.Namespace).Finalizer)
		p.write(Patch, BindingObject(b), BindingObject(&released))
		p.Removes = true
	}
	if b.DeletionTimestamp == nil {
		p.write(Delete, BindingObject(b), nil)
		p.Removes = true
	}
}

func hasFinalizer(b *bindingapi.ResourceBinding) bool {
	return slices.Contains(b.Finalizers, karmada.BindingMarksFor(b.Namespace).Finalizer)
}

func without(list []string, item string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(s string) bool { return s == item })
}
