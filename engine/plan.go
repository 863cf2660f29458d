package engine

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/internal/binding"
	"tenure.dev/tenure/engine/internal/claim"
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/rollout"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// State is all that bears on one template.
type State struct {
	Ref Ref
	// Template is nil only if it is known to be gone.
	Template *unstructured.Unstructured
	// Versions are further versions of its kind that the hub serves, and that a selector may name.
	Versions []string
	Policies *Policies
	// Overrides may be nil, for none.
	Overrides *Overrides
	// Clusters are all there are, by name.
	Clusters []*Cluster
	// Bindings are those for which [BindingSubject] is Ref, and whichever has
	// the name Ref.BindingName. One without a namespace is a ClusterResourceBinding.
	Bindings []*bindingapi.ResourceBinding
	// Works are those for which [WorkSubject] is Ref.
	Works []*workapi.Work
	// Dependants are the Works of other templates whose [Needs] this one meets.
	Dependants []*workapi.Work
	// HasStatus is set if the hub keeps a status for the kind. Without it, the status rules are not asked.
	HasStatus bool
	// HasPriorityClass reports whether the hub has one of that name. Nil stands for none.
	HasPriorityClass func(name string) bool
	// Now stamps the conditions that change. Nothing is decided by it.
	Now time.Time
}

// Plan is what should happen on the hub for one template.
type Plan struct {
	// Writes are in the order in which to make them. The template is settled when there are none.
	Writes []Write
	// Removes is set if the writes would take the template from a cluster.
	// Carry them out only if State was read live.
	Removes bool
	Trace   Trace
}

// Plan decides a template's claim, binding, placement, Works and status. The only error is a [*RuleError].
func (e *Engine) Plan(s State) (*Plan, error) {
	own, stale := binding.Own(s.Ref, s.Template, s.Bindings)
	works := rollout.Sort(s.Template, s.Works)
	// What an earlier template of this name left behind goes first, in a plan of its own.
	plan := &Plan{Writes: s.discard(works.Orphans, stale...)}
	for _, b := range stale {
		plan.Writes = append(plan.Writes, binding.Discard(b)...)
	}
	if s.Template != nil && len(plan.Writes) == 0 {
		ev := e.program.For(s.Ref, claim.View(s.Template.Object))
		if plan.Writes = (subject{State: s, ev: ev, binding: own, works: works}).propagate(&plan.Trace); ev.Err() != nil {
			return nil, ev.Err()
		}
		plan.Trace.Unmanaged = ev.Unmanaged()
	}
	plan.Removes = slices.ContainsFunc(plan.Writes, removes)
	return plan, nil
}

// removes reports whether a write deletes something, lets a binding go, or drops one of its clusters.
func removes(w Write) bool {
	before, after := model.AsBinding(w.Before), model.AsBinding(w.After)
	dropped := func(t bindingapi.TargetCluster) bool { return model.Target(after.Spec.Clusters, t.Name) == nil }
	return w.Verb == Delete || before != nil && (len(after.Finalizers) < len(before.Finalizers) || slices.ContainsFunc(before.Spec.Clusters, dropped))
}

// discard deletes Works. Their copies stay if one of the bindings wants that, or a policy for whose objects they were sent.
func (s State) discard(works []*workapi.Work, bindings ...*bindingapi.ResourceBinding) []Write {
	return rollout.Discard(works, s.Clusters, func(w *workapi.Work) bool {
		under, _ := model.RequiredUnder(w)
		return slices.ContainsFunc(bindings, func(b *bindingapi.ResourceBinding) bool { return claim.Preserves(b, s.Policies) }) ||
			slices.ContainsFunc(under, func(ref Ref) bool {
				return ptr.Deref(claim.OnBehalfOf(ref, s.Policies).Spec.PreserveResourcesOnDeletion, false)
			})
	})
}
