package work

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// step sends the member what the engine asks for, and returns the plan that is left for the hub.
// That is nil if there is nothing more to do in this pass.
func (p *pass) step(ctx context.Context) (*apply.WorkPlan, error) {
	return engine.Stepper{
		Plan:       func() (*apply.WorkPlan, error) { return p.plan(ctx) },
		Send:       func(plan *apply.WorkPlan) { p.send(ctx, plan) },
		RuleFailed: func(failure *model.RuleError) { p.ruleFailed(ctx, failure) },
	}.Run(&p.state)
}

func (p *pass) ruleFailed(ctx context.Context, failure *model.RuleError) {
	p.Events.RuleError(ctx, p.state.Work, failure)
	p.wait = p.ruleRetries.When(p.state.Work.Name)
	p.ruleHasFailed = true
}

// plan returns a removal only from live reads, no repair that a fight puts off, and no copy ahead of what it needs.
func (p *pass) plan(ctx context.Context) (*apply.WorkPlan, error) {
	watchBehind := p.recallDeleted()
	p.noteData()
	p.notePods()
	p.state.WorkFor = func(ref model.Ref) *workapi.Work { return p.Hub.WorkFor(p.state.Work.Namespace, ref) }
	plan, err := p.engine.PlanWork(p.state)
	switch {
	case err != nil:
		return nil, err
	case plan.Removes && p.transient != nil:
		return nil, p.transient
	case plan.Survey != nil && p.stillNotEmpty():
		return &apply.WorkPlan{Problem: &model.Problem{Reason: model.ReasonNotEmpty}}, nil
	case plan.Survey != nil && p.live:
		if err := p.survey(ctx, *plan.Survey); err != nil {
			p.surveyFailed(err)
		}
		return p.plan(ctx)
	case plan.Repairs && watchBehind:
		p.wait = p.timing.CatchUp
		return nil, nil
	case plan.Send != nil && plan.Repairs && p.fights.wait(p.state.Work.Name) > 0:
		p.wait = max(p.fights.wait(p.state.Work.Name), p.timing.Tick)
		return &apply.WorkPlan{}, nil
	case !p.live && (plan.Removes || plan.Send != nil && p.mayHaveEnded()):
		if exists, err := p.readLive(ctx); !plan.Removes && p.mayRepairAlone(err) {
			return plan, nil
		} else if !exists {
			return nil, err
		}
		return p.plan(ctx)
	case plan.Removes && p.Rules.OnTrial(model.RefOf(p.state.Manifest).GroupKind()) != nil:
		p.wait = p.timing.CatchUp
		return nil, nil
	case plan.Send != nil && !plan.Removes && !plan.Repairs && !p.sent && p.waitsForOthers():
		p.wait = p.timing.Soon
		return nil, nil
	}
	return plan, nil
}

// recallDeleted puts a missing copy into the state as it was last seen, and reports whether the watch has yet to see it go.
func (p *pass) recallDeleted() (behind bool) {
	if p.copies == nil || p.state.Copy != nil {
		return false
	}
	deleted, present := p.copies.last(client.ObjectKeyFromObject(p.state.Manifest))
	if deleted != nil {
		p.state.Deleted, _ = deleted.Object(p.copies.resource) // It was decoded once.
	}
	return present
}

// mayHaveEnded reports whether the copy looks as if its Work had been withdrawn: it is gone, or has no marks.
// A cache that has missed that would bring back a copy which no Work is left to remove.
func (p *pass) mayHaveEnded() bool {
	w, observed := p.state.Work, p.state.Copy
	return len(w.Status.ManifestStatuses) > 0 && (observed == nil || observed.GetLabels()[karmada.ManagedLabel] == "")
}

func (p *pass) send(ctx context.Context, plan *apply.WorkPlan) {
	if plan.Removes && p.InMember {
		p.held.Store(p.state.Work.Name, holding{work: p.state.Work.UID, withdrawn: true})
	}
	result, err := p.copies.send(ctx, plan)
	if !plan.DryRun {
		observe.MemberWrite(p.cluster, plan.Send.Verb, err)
	}
	switch {
	case err == nil && plan.DryRun:
		p.state = p.state.After(plan, result)
	case err == nil:
		p.sent = true
		observe.Decisions(plan.Decisions())
		if plan.Removes {
			log.FromContext(ctx).Info("Stopped managing a copy", "deleted", plan.Delete.Yes(), "rules", plan.Delete.Rules())
		} else {
			written := model.Write{After: result}
			if p.state.Copy != nil {
				written.Before = p.state.Copy
			}
			p.expectations.Expect(p.state.Work.Name, written)
		}
		if plan.Removed != nil {
			p.Events.Normal(p.state.Work, "FieldsRemoved", "removed these fields from the copy, as they are invalid together with the manifest: "+strings.Join(plan.Removed, ", "))
		}
		if plan.Repairs {
			p.fights.repaired(p.state.Work.Name, apply.Regained(p.state.Copy, result), p.engine)
		}
		p.state = p.state.After(plan, result)
	case kube.Missing(err) == "namespaces" && p.state.Manifest.GetNamespace() != "":
		err := p.createNamespace(ctx)
		if failure, ok := errors.AsType[*model.RuleError](err); ok {
			p.ruleFailed(ctx, failure)
			p.state, _ = p.state.Failed(failure)
		} else if err != nil {
			p.failed(err)
		}
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err):
		p.observe(p.copies.get(ctx, p.state.Manifest))
	case isTransient(err), errors.Is(err, kube.ErrNotServed):
		p.failed(err)
		p.state.WriteFailed = plan.Repairs
	default:
		p.state = p.state.AfterRefusal(plan, err)
	}
}

func (p *pass) createNamespace(ctx context.Context) error {
	onHub := &corev1.Namespace{}
	name := p.state.Manifest.GetNamespace()
	bounded, done := p.toHub(ctx)
	defer done()
	if _, err := p.Hub.Live.Find(bounded, "", name, onHub); err != nil {
		return fmt.Errorf("reading the hub's namespace: %v", err) //nolint:errorlint // It must not pass for the member's answer.
	}
	onHub.Name = name
	onHub.APIVersion = "v1"
	onHub.Kind = "Namespace"
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(onHub)
	utilruntime.Must(err)
	placeholder, err := p.engine.PlaceholderFor(&unstructured.Unstructured{Object: object}, p.state.Cluster)
	if err != nil {
		return err
	}
	err = p.copies.applyNamespace(ctx, placeholder)
	observe.MemberWrite(p.cluster, model.Apply, err)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
