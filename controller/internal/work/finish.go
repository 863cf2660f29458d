package work

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// finish writes to the hub, and says when to look again.
func (p *pass) finish(ctx context.Context, plan *apply.WorkPlan) (reconcile.Result, error) {
	ctx, cancel := p.toHub(ctx)
	defer cancel()
	w, writes := p.state.Work, plan.Writes
	if p.InMember {
		writes = p.state.ForAgent(writes)
	}
	var paced time.Duration
	withheld := false // news of the copy's health
	if p.onlyNewsOfCopy(writes) {
		paced = p.statuses.Turn(w.Name)
		if paced > 0 {
			withheld = hub.HealthOf(writes[0].After.(*workapi.Work)) != hub.HealthOf(w)
			writes = nil
		}
	}
	if len(writes) == 0 && plan.Problem == nil && p.state.Problem == nil && w.DeletionTimestamp == nil {
		writes = p.reportFight(ctx)
	}
	if len(writes) == 0 && p.pending {
		writes = []model.Write{{Verb: model.PatchStatus, Before: w, After: w}}
	}
	if len(writes) > 0 {
		observe.Decisions((&apply.WorkPlan{Healthy: plan.Healthy}).Decisions())
	}
	done, err := p.Hub.Execute(ctx, writes)
	if err == nil {
		p.unwritten.forget(w.Name)
	} else if writes[0].Verb == model.PatchStatus {
		p.unwritten.keep(writes[0].After.(*workapi.Work))
	}
	p.expectations.Expect(w.Name, done...)
	onlyReports := len(writes) == 0 || writes[0].Verb == model.PatchStatus
	p.vouch(err == nil && onlyReports && !withheld)
	if hub.Outdated(err) {
		return reconcile.Result{RequeueAfter: p.timing.CatchUp}, nil
	}
	if err != nil && p.state.Manifest != nil {
		err = model.Redact(model.RefOf(p.state.Manifest), err)
	}
	err = cmp.Or(err, p.transient)
	if err != nil {
		return reconcile.Result{}, err
	}

	reason := p.warn(ctx, plan)
	switch reason {
	case model.ReasonRefused:
		p.wait = p.refusalWait()
	case model.ReasonNotServed, model.ReasonNotEmpty, model.ReasonKeepsRunning: // Most often what it waits for is on its way.
		p.wait = min(p.refusals.When(w.Name), p.timing.Poll)
	case model.ReasonConflict, model.ReasonTerminating:
		p.wait = p.timing.Poll
		fallthrough
	default:
		p.refusals.Forget(w.Name)
	}
	if paced > 0 && reason != model.ReasonRefused {
		p.wait = paced
	}
	if plan.HealthFailure != nil && p.wait == 0 {
		p.wait = p.ruleRetries.When(w.Name)
	} else if plan.HealthFailure == nil && !p.ruleHasFailed {
		p.ruleRetries.Forget(w.Name)
	}
	if until := max(time.Until(plan.Again), p.timing.CatchUp); !plan.Again.IsZero() && (p.wait == 0 || until < p.wait) {
		p.wait = until
	}
	onlyReported := len(done) == 1 && done[0].Verb == model.PatchStatus
	inOrder := p.state.Copy != nil && reason == "" && !p.fights.watches(w)
	if onlyReported && inOrder && p.wait == 0 {
		p.expectations.Settle(w.Name, p.basis(), p.state.Copy)
	}
	return reconcile.Result{RequeueAfter: p.wait, Priority: new(queue.Backlog)}, nil
}

func (p *pass) refusalWait() time.Duration {
	wait := p.refusals.When(p.state.Work.Name)
	if p.outage {
		return min(wait, p.timing.Retry.Last) // The member could not ask its webhook, and so has not judged the object.
	}
	return wait
}

// onlyNewsOfCopy reports whether the writes pass on the copy's status, and say nothing new of the Work itself.
func (p *pass) onlyNewsOfCopy(writes []model.Write) bool {
	return len(writes) == 1 && writes[0].Verb == model.PatchStatus && !p.sent && !p.pending &&
		slices.Equal(writes[0].After.(*workapi.Work).Status.Conditions, p.state.Work.Status.Conditions)
}

// warn records a problem that needs a person, and returns the reason of any.
func (p *pass) warn(ctx context.Context, plan *apply.WorkPlan) string {
	problem, note := cmp.Or(plan.Problem, &model.Problem{}), ""
	switch problem.Reason {
	case model.ReasonUnreachable, model.ReasonRuleFailed:
		return problem.Reason // Nothing is known of what went before.
	case model.ReasonRefused, model.ReasonConflict, model.ReasonNotServed, model.ReasonUnsupported:
		note = problem.Reason + ": " + problem.Message
	}
	p.Events.RuleError(ctx, p.state.Work, plan.HealthFailure)
	p.Events.Warn(ctx, p.state.Work, "NotApplied", note)
	if plan.Dropped != nil {
		p.Events.Warn(ctx, p.state.Work, "FieldsDropped", "the member dropped "+strings.Join(plan.Dropped, ", "))
	} else if plan.Healthy != nil { // The plan has looked at the copy.
		p.Events.Warn(ctx, p.state.Work, "FieldsDropped", "")
	}
	return problem.Reason
}

func (p *pass) reportFight(ctx context.Context) []model.Write {
	w := p.state.Work
	fight := p.fights.review(p.cluster, p.state, p.engine, p.wait > 0)
	note := ""
	if fight != nil {
		note = fight.String()
		p.wait = cmp.Or(p.wait, p.timing.FightWait)
	}
	p.Events.Warn(ctx, w, "Contested", note)
	return apply.ReportFight(w, fight, time.Now())
}
