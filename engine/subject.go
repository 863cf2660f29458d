package engine

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/internal/binding"
	"tenure.dev/tenure/engine/internal/claim"
	"tenure.dev/tenure/engine/internal/depends"
	"tenure.dev/tenure/engine/internal/eval"
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/override"
	"tenure.dev/tenure/engine/internal/render"
	"tenure.dev/tenure/engine/internal/rollout"
	"tenure.dev/tenure/engine/internal/schedule"
	"tenure.dev/tenure/engine/internal/status"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/rules/fieldpath"
)

// subject is a template that exists. Its methods pass each stage's result to the next and into the trace, and return the writes.
type subject struct {
	State
	ev      *eval.Evaluator
	binding *bindingapi.ResourceBinding // its own, or nil
	works   rollout.Works

	// What the first stages have made of it.
	holder   *claim.Claimant
	marked   claim.Marks
	required depends.Requirements
}

// propagate decides the claim, and goes on as far as a holder or a dependant wants the template.
func (s subject) propagate(trace *Trace) []Write {
	claimed := claim.Decide(s.ev, s.Template, s.Versions, s.Policies)
	s.holder, s.marked = claimed.Holder, claim.Mark(s.ev, s.Template.Object, claimed.Holder)
	s.required = depends.Required(s.ev, s.Dependants, s.Policies, func(cluster string) bool {
		w, _ := s.works.In(cluster)
		return w != nil
	})
	trace.Previous, trace.Candidates, trace.Cleaned = claimed.Previous, claimed.Candidates, s.marked.Cleaned
	trace.Dependants, trace.Warnings = s.required.Dependants, s.required.Warnings
	if s.holder != nil {
		trace.Holder = &s.holder.Ref
	}
	terminating := s.Template.GetDeletionTimestamp() != nil
	switch {
	case s.binding != nil && s.binding.DeletionTimestamp != nil:
		writes := s.marked.Writes(s.Template, "")
		// A template that is wanted gets its binding again, and its copies need not suffer.
		if terminating || s.holder == nil && s.required.ByCluster == nil {
			writes = append(writes, s.discard(s.works.Own, s.binding)...)
		}
		return append(writes, binding.Discard(s.binding)...)
	case terminating:
		return s.marked.Writes(s.Template, "")
	case s.holder != nil:
		return s.bind(trace)
	}
	return append(s.marked.Writes(s.Template, ""), s.freeze(trace)...)
}

// bind gives a held template's binding the holder's terms, and schedules it.
func (s subject) bind(trace *Trace) []Write {
	active := claim.Activate(s.ev, s.holder, s.Template, s.marked, s.binding)
	trace.Activate, trace.Edited = active.Verdict, active.Edited
	if active.Terms == nil {
		return append(s.marked.Writes(s.Template, active.LastEdit), s.freeze(trace)...)
	}
	lastEdit := ""
	if (s.binding == nil || s.binding.Spec.Placement == nil) && tree.Text(s.marked.Object, tree.Annotation(model.LastEditAnnotation)) != "" {
		lastEdit = active.LastEdit // The template keeps it until the binding does.
	}

	b, load := s.identified(trace), schedule.WorkloadOf(s.ev)
	if load.At != nil {
		trace.ReplicasRule, trace.ReplicasAt = load.Rule.Name, load.At
	}
	report := status.Report{Holder: &s.holder.Ref, Waits: active.Verdict != nil && !active.Verdict.Yes()}
	request := schedule.Request{
		Terms: *active.Terms, Policy: s.holder.View(), Workload: load, Clusters: s.Clusters, HasPriorityClass: s.HasPriorityClass,
		Current: s.works.WithShares(b.Spec.Clusters, load.At), Previous: schedule.AppliedPlacement(s.binding),
	}
	if !report.Waits {
		request.Spec = *s.holder.Spec
		delete(b.Annotations, model.OverridesAnnotation)
		if names := request.Spec.DependentOverrides; len(names) > 0 {
			model.SetKey(&b.Annotations, model.OverridesAnnotation, strings.Join(names, " "))
		}
	}
	for name := range strings.FieldsSeq(b.Annotations[model.OverridesAnnotation]) {
		if ref := override.Ref(s.holder.Ref.Namespace, name); s.Overrides.Get(ref) == nil {
			request.MissingOverrides = append(request.MissingOverrides, ref.String())
		}
	}
	report.Placement = schedule.Schedule(s.ev, request)
	b.Spec.Terms, b.Spec.Replicas = *active.Terms, load.Count
	model.SetKey(&b.Annotations, model.LastEditAnnotation, active.LastEdit)
	if report.Placement.Applied != "" {
		model.SetKey(&b.Annotations, karmada.AppliedPlacementAnnotation, report.Placement.Applied)
	}
	return append(s.marked.Writes(s.Template, lastEdit), s.deliver(b, report, load.At, trace)...)
}

// freeze looks after a template that no policy places. The Works that one left behind keep
// their content, and go only where an evict rule says so. Those for dependants live on.
func (s subject) freeze(trace *Trace) []Write {
	onlyForDependants := s.binding == nil || s.binding.Spec.Placement == nil && s.binding.Spec.RequiredBy != nil && s.binding.Spec.Clusters == nil
	if onlyForDependants && s.required.ByCluster == nil {
		writes := s.discard(s.works.Required())
		if s.binding != nil {
			writes = append(writes, binding.Discard(s.binding)...)
		}
		return writes
	}
	var nobody *claim.Claimant
	b := s.identified(trace)
	placement := schedule.EvictUnclaimed(s.ev, schedule.Request{Terms: b.Spec.Terms, Policy: nobody.View(), Current: b.Spec.Clusters, Clusters: s.Clusters})
	return s.deliver(b, status.Report{Placement: placement}, nil, trace)
}

// identified returns a copy of the binding, or a new one, with its identity and marks in order.
func (s subject) identified(trace *Trace) *bindingapi.ResourceBinding {
	b := s.binding
	if b == nil {
		b = binding.New(s.Ref, s.Bindings)
		b.Spec.Clusters = s.works.Targets()
	}
	b, trace.CleanedBinding = binding.Identify(s.ev, *b, s.Template, s.holder)
	trace.Binding = b.Name
	return b
}

// deliver stores a placement in the binding, gives each cluster its manifest, and reports on the copies.
func (s subject) deliver(b *bindingapi.ResourceBinding, report status.Report, replicasAt fieldpath.Location, trace *Trace) []Write {
	placement := report.Placement
	b.Spec.Clusters, b.Spec.RequiredBy = placement.Targets, s.required.RequiredBy
	writes, b := binding.Store(s.binding, b)
	trace.Clusters, trace.Unscheduled, trace.PlacementChanged = slices.Clone(placement.Clusters), placement.Problem, placement.PlacementChanged

	var targets []rollout.Target
	request := render.Request{Template: s.marked.Object, View: tree.View(s.marked.Object), Versions: s.Versions, Overrides: s.Overrides}
	for i, placed := range placement.Clusters {
		required, isRequired := s.required.ByCluster[placed.Name]
		if !placed.Present() && (!isRequired || placed.Presence == Leaving) {
			continue
		}
		target, reported := rollout.Target{Cluster: placed.Name}, status.Copy{Member: s.Clusters[i], Share: placed.Replicas}
		if !placed.Present() {
			target.RequiredUnder, trace.Clusters[i].Presence = required.Policies, Required
		}
		if report.Holder == nil {
			target.Preserve, target.Overwrite = required.Preserve, required.Overwrite
		}
		held := report.Holder != nil && placed.Present()
		if _, blocked := s.works.In(placed.Name); placement.Refused || !held && !required.Allowed {
			reported.Outdated = placement.Refused || claim.EditedSince(b, s.Template)
		} else if !blocked {
			// A dependency's own needs are not followed, so objects that need each other cannot keep each other alive.
			request.Cluster, request.Replicas, request.ReplicasAt, request.Dependencies = s.Clusters[i], ptr.Deref(placed.Replicas, 0), nil, false
			if held {
				request.ReplicasAt, request.Dependencies = replicasAt, b.Spec.PropagateDeps
			}
			rendered := render.Render(s.ev, request)
			target.Manifest, reported.Unrendered = rendered.Manifest, rendered.Problem
			if request.Dependencies {
				target.Needs = model.Needs{Policy: s.holder.Ref, Objects: rendered.Needs}
			}
			c := &trace.Clusters[i]
			c.Set, c.Pruned, c.Needs, c.Unrendered = rendered.Set, rendered.Pruned, rendered.Needs, rendered.Problem
			if c.Set != nil {
				c.Manifest = rendered.Manifest
			}
			trace.Failures = withFailure(trace.Failures, rendered.Failure)
		}
		targets, report.Copies = append(targets, target), append(report.Copies, reported)
	}

	rolled := rollout.Advance(s.Template, b, s.works, targets)
	for i, c := range rolled.Copies {
		report.Copies[i].Copy = c
	}
	trace.Warnings = slices.Concat(trace.Warnings, placement.Warnings, rolled.Warnings)
	return slices.Concat(writes, rolled.Writes, s.discard(s.works.Outside(targets), b), s.report(b, report, trace))
}

// report writes the statuses. They come last, so that one which the hub refuses holds up no manifest.
func (s subject) report(b *bindingapi.ResourceBinding, report status.Report, trace *Trace) []Write {
	var failures []*RuleError
	report.Statuses, failures = status.Copies(report.Copies)
	report.Now = s.Now
	var gathered status.Gathered
	if s.HasStatus {
		gathered = status.OfTemplate(s.ev, s.Template, report)
	}
	trace.Copies, trace.Gathered, trace.StatusManagers = report.Statuses, gathered.Edits, gathered.Managers
	trace.Failures = withFailure(trace.Failures, append(failures, gathered.Failure)...)
	return append(status.OfBinding(b, report), gathered.Writes...)
}

// withFailure adds the failures that are neither nil nor known.
func withFailure(known []*RuleError, failures ...*RuleError) []*RuleError {
	for _, failure := range failures {
		if failure != nil && !slices.ContainsFunc(known, func(other *RuleError) bool { return *other == *failure }) {
			known = append(known, failure)
		}
	}
	return known
}
