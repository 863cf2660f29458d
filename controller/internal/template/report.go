package template

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/engine"
)

// report tells of a plan, of which the writes in done were made before err.
func (r *Reconciler) report(ctx context.Context, state engine.State, plan *engine.Plan, done []engine.Write, err error) {
	trace, template := &plan.Trace, state.Template
	if len(done) > 0 && done[0].Verb != engine.PatchStatus {
		observe.Decisions(trace.Decisions())
	}
	if plan.Removes && err == nil {
		log.FromContext(ctx).V(1).Info("Removed Works or a binding", "templateExists", template != nil)
	}
	if template == nil {
		return
	}
	if len(done) > 0 && done[0].Before == engine.Object(template) {
		if reason, note := claimChange(trace); reason != "" {
			r.events.Normal(template, reason, note)
		}
	}
	failure, unscheduled := "", ""
	if err != nil && !outdated(err) && ctx.Err() == nil {
		failure = engine.Redact(state.Ref, err).Error()
	}
	if trace.Unscheduled != nil && trace.Unscheduled.Reason != engine.ReasonNotProbed {
		unscheduled = trace.Unscheduled.Reason + ": " + trace.Unscheduled.Message
	}
	r.events.Warn(ctx, template, "WriteFailed", failure)
	r.events.Warn(ctx, template, "NotScheduled", unscheduled)
	r.events.Warn(ctx, template, "Ignored", strings.Join(trace.Warnings, "; "))
}

// claimChange describes a write of the template's marks, if it moved the claim.
func claimChange(trace *engine.Trace) (reason, note string) {
	if trace.Holder == nil {
		if len(trace.Cleaned) == 0 {
			return "", ""
		}
		return "Released", "No policy holds the object any more"
	}
	if trace.Previous != nil && *trace.Previous == *trace.Holder {
		return "", ""
	}
	for _, c := range trace.Candidates {
		if c.Policy == *trace.Holder && c.Preempt.Yes() {
			return "Preempted", fmt.Sprintf("%s took the object from %s (%s)", trace.Holder, trace.Previous, c.Preempt)
		}
	}
	return "Claimed", "Claimed by " + trace.Holder.String()
}

// policyWarnings puts on each policy an Event about what of it has no effect.
// They wait until this replica leads.
type policyWarnings struct {
	mu      sync.Mutex
	waiting map[types.UID]policyWarning
	warn    func(policyWarning)
}

type policyWarning struct {
	policy client.Object
	note   string
}

// note takes a policy's present state, which is nil once it is deleted.
func (w *policyWarnings) note(object client.Object, policy *engine.Policy) {
	warning := policyWarning{policy: object}
	if policy != nil {
		warning.note = strings.Join(policy.Warnings(), "; ")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.warn != nil:
		w.warn(warning)
	case warning.note == "":
		delete(w.waiting, object.GetUID())
	case w.waiting == nil:
		w.waiting = map[types.UID]policyWarning{object.GetUID(): warning}
	default:
		w.waiting[object.GetUID()] = warning
	}
}

func (w *policyWarnings) start(ctx context.Context, events *observe.Events) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.warn = func(warning policyWarning) { events.Warn(ctx, warning.policy, "Ignored", warning.note) }
	for _, warning := range w.waiting {
		w.warn(warning)
	}
	w.waiting = nil
}
