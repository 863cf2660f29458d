package work

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
)

// step sends the member what the engine asks for, and returns the plan that is left for the hub.
// That is nil if there is nothing more to do in this pass.
func (p *pass) step(ctx context.Context) (*engine.WorkPlan, error) {
	return engine.Stepper{
		Plan: func() (*engine.WorkPlan, error) { return p.plan(ctx) },
		Send: func(plan *engine.WorkPlan) { p.send(ctx, plan) },
		RuleFailed: func(failure *engine.RuleError) {
			p.Events.RuleError(ctx, p.state.Work, failure)
			p.wait = queue.RuleRetry
		},
	}.Run(&p.state)
}

// plan returns a removal only from live reads, no repair that a fight puts off, and no copy ahead of what it needs.
func (p *pass) plan(ctx context.Context) (*engine.WorkPlan, error) {
	plan, err := p.engine.PlanWork(p.state)
	switch {
	case err != nil:
		return nil, err
	case plan.Removes && p.transient != nil:
		return nil, p.transient
	case plan.Send != nil && plan.Repairs && p.fights.wait(p.state.Work.Name) > 0:
		p.wait = max(p.fights.wait(p.state.Work.Name), time.Millisecond)
		return &engine.WorkPlan{}, nil
	case !p.live && (plan.Removes || plan.Send != nil && p.mayHaveEnded()):
		if exists, err := p.readLive(ctx); !exists {
			return nil, err
		}
		return p.plan(ctx)
	case plan.Send != nil && !plan.Removes && !plan.Repairs && !p.sent && p.waitsForOthers():
		p.wait = orderPoll
		return nil, nil
	}
	return plan, nil
}

// mayHaveEnded reports whether the copy looks as if its Work had been withdrawn: it is gone, or has no marks.
// A cache that has missed that would bring back a copy which no Work is left to remove.
func (p *pass) mayHaveEnded() bool {
	w, observed := p.state.Work, p.state.Copy
	return len(w.Status.ManifestStatuses) > 0 && (observed == nil || observed.GetLabels()[karmada.ManagedLabel] == "")
}

func (p *pass) send(ctx context.Context, plan *engine.WorkPlan) {
	result, err := p.copies.send(ctx, *plan.Send)
	observe.MemberWrite(p.cluster, plan.Send.Verb, err)
	switch {
	case err == nil:
		p.sent = true
		observe.Decisions(plan.Decisions())
		if plan.Removes {
			log.FromContext(ctx).Info("Withdrew a copy", "deleted", plan.Delete.Yes(), "rules", plan.Delete.Rules())
		} else {
			written := engine.Write{After: result}
			if p.state.Copy != nil {
				written.Before = p.state.Copy
			}
			p.expectations.Expect(p.state.Work.Name, written)
			p.reports.countSend()
		}
		if plan.Repairs {
			p.fights.repaired(p.state.Work.Name, engine.Regained(p.state.Copy, result), p.engine)
		}
		p.state = p.state.After(plan, result)
	case kube.Missing(err) == "namespaces" && p.state.Manifest.GetNamespace() != "":
		if err := p.createNamespace(ctx); err != nil {
			p.failed(err)
		}
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err):
		p.observe(p.copies.get(ctx, p.state.Manifest))
	default:
		p.failed(err)
	}
}

func (p *pass) createNamespace(ctx context.Context) error {
	onHub := &corev1.Namespace{}
	name := p.state.Manifest.GetNamespace()
	if _, err := p.Hub.Live.Find(ctx, "", name, onHub); err != nil {
		return fmt.Errorf("reading the hub's namespace: %v", err) //nolint:errorlint // It must not pass for the member's answer.
	}
	err := p.copies.createNamespace(ctx, engine.Placeholder(name, onHub.Labels))
	observe.MemberWrite(p.cluster, engine.Apply, err)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
