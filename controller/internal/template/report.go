package template

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/model"
)

// report tells of a plan, of which the writes in done were made before err.
func (r *reconciler) report(ctx context.Context, state engine.State, plan *engine.Plan, done []model.Write, err error) {
	trace, template := &plan.Trace, state.Template
	if len(done) > 0 && done[0].Verb != model.PatchStatus {
		observe.Decisions(trace.Decisions())
	} else if len(done) > 0 {
		observe.Decisions((&model.Trace{Gathered: trace.Gathered}).Decisions()) // The other rules have changed nothing.
	}
	if plan.Removes && err == nil {
		log.FromContext(ctx).V(1).Info("Removed Works or a binding", "templateExists", template != nil)
	}
	r.warnOfDenials(ctx, state, trace)
	observe.Waits(state.Ref, trace.Clusters)
	observe.Health(state.Ref, trace.Copies)
	if template == nil {
		return
	}
	// Each of those Events follows from one write to the binding, which only one plan makes.
	r.reportMoves(ctx, state, trace, wroteBinding(state, trace, done, model.Create, model.Patch))
	logHistory(ctx, state, plan, done)
	if len(done) > 0 && done[0].Before == model.Object(template) && done[0].Verb == model.Patch {
		if reason, note := claimChange(trace); reason != "" {
			r.tell(state, trace, reason, note)
		}
	}
	failure, unscheduled := "", ""
	if err != nil && !hub.Outdated(err) && ctx.Err() == nil {
		failure = model.Redact(state.Ref, err).Error()
	}
	// These two waits are part of a start and of a restore, and most end within seconds.
	if trace.Unscheduled != nil && trace.Unscheduled.Reason != model.ReasonNotProbed && trace.Unscheduled.Reason != model.ReasonRestoring {
		unscheduled = trace.Unscheduled.Reason + ": " + trace.Unscheduled.Message
	}
	overrideFailure := ""
	for _, c := range trace.Clusters {
		if c.Unrendered != nil && c.Unrendered.Reason == model.ReasonOverrideFailed {
			overrideFailure = cmp.Or(overrideFailure, c.Name+": "+c.Unrendered.Message)
		}
	}
	r.events.Warn(ctx, template, model.ReasonOverrideFailed, overrideFailure)
	r.events.Warn(ctx, template, "WriteFailed", failure)
	r.events.Warn(ctx, template, "NotScheduled", unscheduled)
	r.events.Warn(ctx, template, "Ignored", strings.Join(trace.Warnings, "; "))
}

// claimChange describes a write of the template's marks, if it moved the claim.
func claimChange(trace *model.Trace) (reason, note string) {
	if trace.Holder == nil {
		if len(trace.Cleaned) == 0 {
			return "", ""
		}
		return "Released", "No policy claims the object any more"
	}
	if trace.Previous != nil && *trace.Previous == *trace.Holder {
		return "", ""
	}
	if preempt := trace.Candidate(trace.Holder).Preempt; preempt.Yes() {
		return "Preempted", fmt.Sprintf("%s took the object from %s (%s)", trace.Holder, trace.Previous, preempt)
	}
	return "Claimed", "Claimed by " + trace.Holder.String()
}

// warnOfPolicy puts on a policy an Event about what of it has no effect. The policy is nil once it is deleted.
func (r *reconciler) warnOfPolicy(ctx context.Context, object model.Object, policy *claim.Policy) {
	if policy == nil {
		r.events.Forget(object.GetUID())
	} else {
		r.events.Warn(ctx, object, "Ignored", strings.Join(policy.Warnings(), "; "))
	}
}
