package template

import (
	"context"
	"errors"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/model"
)

// noteRefusals sees to it that a write which the hub has turned down becomes a condition.
// A Work's is for the next plan to report. One of the marks or the binding stops the whole template.
func (r *reconciler) noteRefusals(ctx context.Context, state engine.State, plan *engine.Plan, done []model.Write, err error) {
	switch refusals, ofWorks := errors.AsType[hub.Refusals](err); {
	case ofWorks:
		causes := map[string]string{}
		for cluster, cause := range refusals {
			causes[cluster] = model.Redact(state.Ref, cause).Error()
		}
		r.refusals.Store(state.Ref, causes)
	case err == nil:
		r.refusals.Delete(state.Ref)
	case hub.Refused(err) && len(done) == 0 && plan.Writes[0].Verb != model.PatchStatus:
		_ = r.reportStopped(ctx, state, model.ReasonWriteFailed, model.Redact(state.Ref, err)) // The template is tried again anyway.
	}
}

// reportUnreadable has the bindings of a template say why its kind cannot be read, once that is more than a slow start.
func (r *reconciler) reportUnreadable(ctx context.Context, state engine.State) error {
	trouble := r.kinds.Trouble(state.Ref.GroupKind())
	if trouble == nil {
		return nil
	}
	observe.HealthUnknown(state.Ref)
	done, err := r.hub.Execute(ctx, state.Unreadable(trouble))
	r.expectations.Expect(state.Ref, done...)
	if hub.Outdated(err) {
		return nil // The binding's event is still to come.
	}
	return err
}

// reportStopped has the binding say why nothing else is written.
func (r *reconciler) reportStopped(ctx context.Context, state engine.State, reason string, cause error) error {
	observe.HealthUnknown(state.Ref)
	done, err := r.hub.Execute(ctx, state.Stopped(model.Problem{Reason: reason, Message: cause.Error()}))
	r.expectations.Expect(state.Ref, done...)
	return err
}
