package engine

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/internal/binding"
	"tenure.dev/tenure/engine/internal/claim"
	"tenure.dev/tenure/engine/internal/eval"
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/render"
	"tenure.dev/tenure/engine/internal/rollout"
	"tenure.dev/tenure/engine/internal/schedule"
	"tenure.dev/tenure/engine/internal/status"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/engine/karmada"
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
	// Clusters are all there are, by name.
	Clusters []*Cluster
	// Bindings are those for which [BindingSubject] is Ref, and whichever has
	// the name Ref.BindingName. One without a namespace is a ClusterResourceBinding.
	Bindings []*bindingapi.ResourceBinding
	// Works are those for which [WorkSubject] is Ref.
	Works []*workapi.Work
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

// Plan decides a template's claim, binding, placement and Works. The only error is a [*RuleError].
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
		if plan.Writes = (subject{s, ev, own, works}).propagate(&plan.Trace); ev.Err() != nil {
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

// discard deletes Works, whose copies stay if one of the bindings wants that.
func (s State) discard(works []*workapi.Work, bindings ...*bindingapi.ResourceBinding) []Write {
	preserves := func(b *bindingapi.ResourceBinding) bool { return claim.Preserves(b, s.Policies) }
	return rollout.Discard(works, s.Clusters, len(works) > 0 && slices.ContainsFunc(bindings, preserves))
}

// subject is a template that exists, with its own binding, or nil, and its Works. Its methods
// pass each stage's result to the next and into the trace, and return the writes.
type subject struct {
	State
	ev      *eval.Evaluator
	binding *bindingapi.ResourceBinding
	works   rollout.Works
}

func (s subject) propagate(trace *Trace) []Write {
	claimed := claim.Decide(s.ev, s.Template, s.Versions, s.Policies)
	marked := claim.Mark(s.ev, s.Template.Object, claimed.Holder)
	trace.Previous, trace.Candidates, trace.Cleaned = claimed.Previous, claimed.Candidates, marked.Cleaned
	if claimed.Holder != nil {
		trace.Holder = &claimed.Holder.Ref
	}
	terminating := s.Template.GetDeletionTimestamp() != nil
	switch held := claimed.Holder != nil && !terminating; {
	case s.binding != nil && s.binding.DeletionTimestamp != nil && held:
		// The template gets its binding again, and its copies need not suffer.
		return append(marked.Writes(s.Template, ""), binding.Discard(s.binding)...)
	case s.binding != nil && s.binding.DeletionTimestamp != nil:
		return slices.Concat(marked.Writes(s.Template, ""), s.discard(s.works.Own, s.binding), binding.Discard(s.binding))
	case held:
		return s.bind(claimed.Holder, marked, trace)
	case s.binding != nil && !terminating:
		return append(marked.Writes(s.Template, ""), s.freeze(trace)...)
	}
	return marked.Writes(s.Template, "")
}

// bind brings the binding and the Works into line with a held template.
func (s subject) bind(holder *claim.Claimant, marked claim.Marks, trace *Trace) []Write {
	active := claim.Activate(s.ev, holder, s.Template, marked, s.binding)
	trace.Activate, trace.Edited = active.Verdict, active.Edited
	if active.Terms == nil {
		return marked.Writes(s.Template, active.LastEdit)
	}
	lastEdit := ""
	if s.binding == nil && tree.Text(marked.Object, tree.Annotation(model.LastEditAnnotation)) != "" {
		lastEdit = active.LastEdit // The template keeps it until the binding is stored.
	}

	b, load := s.identified(holder, trace), schedule.WorkloadOf(s.ev)
	if load.At != nil {
		trace.ReplicasRule, trace.ReplicasAt = load.Rule.Name, load.At
	}
	report := status.Report{Holder: &holder.Ref, Waits: active.Verdict != nil && !active.Verdict.Yes()}
	request := schedule.Request{
		Terms: *active.Terms, Policy: holder.View(), Workload: load, Clusters: s.Clusters, HasPriorityClass: s.HasPriorityClass,
		Current: s.works.WithShares(b.Spec.Clusters, load.At), Previous: schedule.AppliedPlacement(s.binding),
	}
	if !report.Waits {
		request.Spec = *holder.Spec
	}
	report.Placement = schedule.Schedule(s.ev, request)
	b.Spec.Terms, b.Spec.Replicas = *active.Terms, load.Count
	model.SetKey(&b.Annotations, model.LastEditAnnotation, active.LastEdit)
	if report.Placement.Applied != "" {
		model.SetKey(&b.Annotations, karmada.AppliedPlacementAnnotation, report.Placement.Applied)
	}

	manifests, view := map[string]map[string]any{}, tree.View(marked.Object)
	for i, c := range report.Placement.Clusters {
		if _, blocked := s.works.In(c.Name); c.Present() && !blocked && !report.Placement.Refused {
			rendered := render.Render(s.ev, render.Request{
				Template: marked.Object, View: view, Cluster: s.Clusters[i], Replicas: ptr.Deref(c.Replicas, 0), ReplicasAt: load.At,
			})
			manifests[c.Name], report.Placement.Clusters[i].Pruned = rendered.Manifest, rendered.Pruned
		}
	}
	return append(marked.Writes(s.Template, lastEdit), s.deliver(b, manifests, report, trace)...)
}

// freeze looks after the binding of a template that nobody holds. Its Works
// keep their content, and go only where an evict rule says so.
func (s subject) freeze(trace *Trace) []Write {
	var nobody *claim.Claimant
	b := s.identified(nobody, trace)
	placement := schedule.EvictUnclaimed(s.ev, schedule.Request{Terms: b.Spec.Terms, Policy: nobody.View(), Current: b.Spec.Clusters, Clusters: s.Clusters})
	return s.deliver(b, nil, status.Report{Placement: placement}, trace)
}

// identified returns a copy of the binding, or a new one, with its identity and marks in order.
func (s subject) identified(holder *claim.Claimant, trace *Trace) *bindingapi.ResourceBinding {
	b := s.binding
	if b == nil {
		b = binding.New(s.Ref, s.Bindings)
		b.Spec.Clusters = s.works.Targets()
	}
	b, trace.CleanedBinding = binding.Identify(s.ev, *b, s.Template, holder)
	trace.Binding = b.Name
	return b
}

// deliver stores a placement in the binding, gives its clusters their manifests, and reports on them.
func (s subject) deliver(b *bindingapi.ResourceBinding, manifests map[string]map[string]any, report status.Report, trace *Trace) []Write {
	placement := report.Placement
	b.Spec.Clusters = placement.Targets
	writes, b := binding.Store(s.binding, b)
	rolled := rollout.Advance(s.Template, b, s.works, manifests)
	report.Copies, report.Now = rolled.Copies, s.Now
	trace.Clusters, trace.Unscheduled, trace.PlacementChanged = placement.Clusters, placement.Problem, placement.PlacementChanged
	trace.Warnings = append(placement.Warnings, rolled.Warnings...)
	return slices.Concat(writes, rolled.Writes, s.discard(s.works.Outside(b.Spec.Clusters), b), status.OfBinding(b, report))
}
