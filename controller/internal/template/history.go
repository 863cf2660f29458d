package template

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/model"
)

// logHistory repeats the entries that a plan has stored. The log outlasts the binding, and has no bound.
func logHistory(ctx context.Context, state engine.State, plan *engine.Plan, done []model.Write) {
	if !wroteBinding(state, &plan.Trace, done, plan.History.Verb) {
		return
	}
	for _, e := range plan.History.Entries {
		log.FromContext(ctx).Info("Added to the history", "what", string(e.What), "clusters", e.Clusters, "why", e.Why, "rules", e.Rules)
	}
}

// wroteBinding reports whether one of the writes that were made is to the template's binding, with one of these verbs.
func wroteBinding(state engine.State, trace *model.Trace, done []model.Write, verbs ...model.Verb) bool {
	return slices.ContainsFunc(done, func(w model.Write) bool {
		return slices.Contains(verbs, w.Verb) && w.After.GetNamespace() == state.Ref.Namespace && w.After.GetName() == trace.Binding
	})
}

// tell records a normal Event about what the template's history has too. In a backlog nobody would read it,
// and it would take the hub's time from the copies.
func (r *reconciler) tell(state engine.State, trace *model.Trace, reason, note string) {
	hasHistory := trace.Binding != ""
	if !hasHistory || !r.queue.InBacklog(state.Ref) {
		r.events.Normal(state.Template, reason, note)
	}
}
