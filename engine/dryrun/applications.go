package dryrun

import (
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// applications is what the world knows of them. All edits of a dry run come at once, so none has to be waited for.
type applications struct {
	// ledger is nil after a change by a user. It is then made anew, as by a controller that starts.
	ledger *application.Ledger
	// woken are the templates whose applications have changed since they were last settled.
	woken    sets.Set[model.Ref]
	settling bool
}

func (a *applications) forget() {
	if !a.settling {
		a.ledger = nil
	}
}

// Ledger returns that of the applications. It knows how the parts of one stand once any of them has been planned.
func (w *World) Ledger() *application.Ledger {
	if w.apps.ledger != nil {
		return w.apps.ledger
	}
	w.apps.ledger = &application.Ledger{ApprovesAll: w.finishRollouts}
	w.apps.woken = sets.New[model.Ref]()
	if approvals := w.objects[Hub][record.Approvals]; approvals != nil {
		data, _, _ := unstructured.NestedStringMap(approvals.Object, "data")
		w.apps.ledger.Approve(record.ApprovalsIn(data))
	}
	for _, ref := range w.Subjects() {
		if !IsWork(ref) && !w.isAlone() {
			w.apps.ledger.Expect(ref, w.expected(ref)...)
		}
	}
	return w.apps.ledger
}

func (w *World) expected(ref model.Ref) (parts []application.Part) {
	state := engine.State{
		Ref: ref, Template: w.objects[Hub][ref], Namespace: w.objects[Hub][model.NamespaceRef(ref.Namespace)],
		Versions: w.versions(ref.GroupKind()), Policies: w.policies, Bindings: w.bindings.of(ref), Now: w.now,
	}
	if part, claimed := w.engine.Expected(state); claimed {
		parts = append(parts, part)
	}
	return append(parts, application.Stored(state.Bindings, w.works.of(ref), func(name string) *bindingapi.ResourceBinding {
		return w.bindings.items[model.BindingRef(ref.Namespace, name)]
	})...)
}

// Plan returns the next plan for a template, and changes no object. It first hears the rest of the template's application.
func (w *World) Plan(ref model.Ref) Planned {
	var planned Planned
	for range maxRounds {
		var outcome application.Outcome
		planned, outcome = w.report(ref)
		if !w.hear(outcome.Stirred) && !outcome.Wait {
			break
		}
	}
	return planned
}

// report plans a template, and tells the ledger and the account of room.
func (w *World) report(ref model.Ref) (Planned, application.Outcome) {
	ledger := w.Ledger()
	ticket := ledger.Ticket()
	state := w.State(ref)
	state.Applications = ledger
	state.Room = w.Room()
	plan, err := w.engine.Plan(state)
	failure, _ := errors.AsType[*model.RuleError](err)
	return Planned{state, plan, failure}, engine.Commit(ledger, state.Room, ref, plan, ticket, w.now)
}

// hear has the templates report that the stirred applications wake, until those are at rest. It reports whether there were any.
func (w *World) hear(stirred []model.Application) (heard bool) {
	for round := 0; len(stirred) > 0 && round < maxRounds; round++ {
		next := sets.New[model.Application]()
		for _, app := range stirred {
			woken, _ := w.apps.ledger.Wake(app, w.now)
			for _, ref := range woken {
				_, outcome := w.report(ref)
				next.Insert(outcome.Stirred...)
				w.apps.woken.Insert(ref)
				heard = true
			}
		}
		stirred = slices.SortedFunc(maps.Keys(next), model.Application.Compare)
	}
	return heard
}
