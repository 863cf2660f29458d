// Package retire decides when the deletion of a template reaches each cluster. In go its Works and its application;
// out comes, for each Work, whether it may be withdrawn now, or what it waits for.
package retire

import (
	"sync"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/doubt"
	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
)

// Request is what to decide.
type Request struct {
	// Policy is the value of `policy`.
	Policy any
	Fleet  application.Fleet
	App    *application.View
	// Works are for clusters of the fleet.
	Works []*workapi.Work
	// Confirmed tells whose health a removal may rest on.
	Confirmed doubt.Confirmed
}

// Answer is what becomes of one Work. It is withdrawn if it waits for nothing.
type Answer struct {
	Verdict *model.Verdict
	Wait    model.Wait
	Failure *model.RuleError
	// Begins is set if it goes after a wait, and the rest of the release is to follow.
	Begins bool
}

// Decide asks the retire rules of each Work.
func Decide(ev *eval.Evaluator, r Request) []Answer {
	doubts := sync.OnceValue(func() application.Doubt { return r.App.Doubt(r.Confirmed.Lacks) })
	answers := make([]Answer, len(r.Works))
	for i, w := range r.Works {
		answers[i] = r.ask(ev.With(nil), w, doubts)
	}
	return answers
}

func (r Request) ask(ev *eval.Evaluator, w *workapi.Work, doubts func() application.Doubt) Answer {
	cluster := model.FindCluster(r.Fleet.Clusters, model.ClusterOf(w))
	var stage int64
	if in := r.Fleet.Stages[cluster.Name()]; in != nil {
		stage = int64(in.Number)
	}
	readApp := false
	variables := eval.Variables{
		"policy": r.Policy, "cluster": model.ClusterView(cluster), "stage": stage,
		"object": sync.OnceValue(func() any { return manifestView(w) }),
		"app": sync.OnceValue(func() any {
			readApp = true
			return r.App.In(cluster.Name())
		}),
	}
	a := Answer{Verdict: ev.Decide(rules.Retire, variables), Failure: ev.Failure()}
	switch {
	case a.Failure != nil:
		a.Verdict = nil
		a.Wait.For = "the rule " + a.Failure.Rule + " to stop failing"
	case !a.Verdict.Yes():
		a.Wait.Due = ev.TakeDue()
		a.Wait.For = ev.WaitsFor(rules.Retire, variables, a.Verdict)
	case readApp && doubts().Unconfirmed != nil:
		variables["app"] = doubts().In(cluster.Name())
		if !doubt.Suppose(ev, rules.Retire, variables).Yes() {
			a.Wait = model.Wait{For: doubt.WaitsFor(doubts().Unconfirmed), Unconfirmed: doubts().Unconfirmed}
		}
	}
	a.Begins = a.Wait.For == "" && record.RetirementOf(w) != nil && doubt.Suppose(ev, rules.Begin, variables).Yes()
	return a
}

func manifestView(w *workapi.Work) map[string]any {
	manifest, err := model.Manifest(w)
	if err != nil {
		return tree.View(map[string]any{})
	}
	return tree.View(manifest.Object)
}
