package work

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// logWrite is the one line for a write that a member has taken. The logger names the cluster and the Work.
func logWrite(ctx context.Context, verb model.Verb, object model.Ref, cause apply.Cause, details ...any) {
	log.FromContext(ctx).Info("Wrote to a member", append([]any{"verb", string(verb), "object", object.String(), "cause", string(cause)}, details...)...)
}

// noteNamespaceWrite counts a write of a placeholder and, if the member has taken it, logs it.
func (l *loop) noteNamespaceWrite(ctx context.Context, name string, cause apply.Cause, err error) {
	observe.MemberWrite(l.cluster, model.Apply, err)
	if err == nil {
		logWrite(ctx, model.Apply, model.NamespaceRef(name), cause)
	}
}

// logSent needs the state from before the request. undone is what a repair has taken back, or nil.
func (p *pass) logSent(ctx context.Context, plan *apply.WorkPlan, undone *model.Fight) {
	if p.cause == "" || plan.Removes {
		p.cause = p.state.CauseOf(plan) // Further requests of the pass only complete the first.
	}
	var details []any
	if plan.Removes {
		details = append(details, "deleted", plan.Delete.Yes(), "rules", plan.Delete.Rules())
	}
	if leaving := record.OfWork(p.state.Work).Leaving; leaving != "" {
		details = append(details, "leaving", leaving)
	}
	if undone != nil && !undone.Deleted {
		details = append(details, "managers", undone.Managers, "fields", undone.Paths())
	}
	logWrite(ctx, plan.Send.Verb, model.RefOf(p.state.Manifest), p.cause, details...)
}
