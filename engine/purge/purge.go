// Package purge ends moves. In go the placement and the copies. Those that are leaving come out
// as withdrawn, or else with what they wait for.
//
// A leaving copy keeps its Work as it is, and with it all that it depends on.
package purge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/doubt"
	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/engine/status"
	"tenure.dev/tenure/rules"
)

// Request is what to decide.
type Request struct {
	// Policy is the value of `policy`, which is null unless the template is Claimed.
	Policy    any
	Claimed   bool
	Placement schedule.Result
	// Failover and Suspension are those of the binding's terms.
	Failover   *policyapi.Failover
	Suspension *bindingapi.Suspension
	// Copies are all of the template's, the leaving ones too.
	Copies []*model.Copy
	// App is the template's application, and HasPods the value of `hasPods`.
	App     *application.View
	HasPods bool
	// WereHealthy is the last plan's.
	WereHealthy []string
	// Confirmed tells whose readiness and health a purge may rest on.
	Confirmed doubt.Confirmed
}

// purger has one Request.
type purger struct {
	Request
	ev     *eval.Evaluator
	placed map[string]*model.ClusterTrace
	// alone is the application as if it had no other part.
	alone *application.View
	// shared are the variables that are the same for each copy.
	shared   eval.Variables
	doubts   func() doubt.Copies
	appDoubt func() application.Doubt
	// answers are by question. The rules go through all copies, so those that they cannot tell apart share one.
	answers map[string]answer
}

// answer is what becomes of a leaving copy. It goes if it waits for nothing.
type answer struct {
	verdict *model.Verdict
	wait    model.Wait
	failure *model.RuleError
	// replaced is set if only the rest of its application keeps it.
	replaced bool
}

// Decide asks the purge rules of each leaving copy. Of those that stay, it returns the clusters
// in which the copy has been healthy. A later fault must not end their wait.
func Decide(ev *eval.Evaluator, r Request) (wereHealthy []string) {
	if len(r.Placement.Leaving) == 0 {
		return nil
	}
	p := newPurger(ev, r)
	earlier := sets.New(r.WereHealthy...)
	for _, c := range r.Copies {
		if c.Phase != model.PhaseLeaving {
			continue
		}
		health := workapi.Unknown
		if earlier.Has(c.Name()) {
			health = workapi.Healthy
		} else if c.Work != nil {
			reported, _ := record.Reported(c.Work)
			health = reported.Health
		}
		a := p.decide(c, health != workapi.Unhealthy)
		c.Purge = a.verdict
		c.Failure = a.failure
		c.Replaced = a.replaced
		if a.wait.For == "" {
			c.Phase = model.PhaseWithdrawn
			continue
		}
		c.Wait = a.wait
		c.Wait.Since = cmp.Or(c.Task.CreationTimestamp.UTC(), ev.Now())
		if health == workapi.Healthy {
			wereHealthy = append(wereHealthy, c.Name())
		}
	}
	return wereHealthy
}

func newPurger(ev *eval.Evaluator, r Request) *purger {
	views := status.Views(r.Copies, status.Of(r.Copies), r.Placement.Problem == nil)
	leaving := model.Tasks(r.Placement.Leaving)
	hasDestination := slices.ContainsFunc(r.Placement.Clusters, func(c model.ClusterTrace) bool {
		return schedule.IsDestination(c.Selected, c.Place) && leaving[c.Name] == nil
	})
	return &purger{
		Request: r, ev: ev, alone: r.App.Alone(), placed: model.Traces(r.Placement.Clusters), answers: map[string]answer{},
		shared:   eval.Variables{"policy": r.Policy, "copies": views, "failover": schedule.FailoverView(r.Failover), "hasDestination": hasDestination, "hasPods": r.HasPods},
		doubts:   sync.OnceValue(func() doubt.Copies { return r.Confirmed.About(views) }),
		appDoubt: sync.OnceValue(func() application.Doubt { return r.App.Doubt(r.Confirmed.Lacks) }),
	}
}

func (p *purger) decide(c *model.Copy, wasHealthy bool) answer {
	placed := p.placed[c.Name()]
	switch {
	case c.Work == nil: // Only a Work can take the copy away.
		return answer{wait: model.Wait{For: "its Work to be recreated"}}
	case p.Placement.Refused:
		return answer{wait: model.Wait{For: "the placement to be fixed"}}
	case !p.Claimed && !placed.Evict.Yes():
		return answer{wait: model.Wait{For: "a policy to claim the object"}}
	}
	variables := eval.Variables{
		"ready": c.Cluster.Ready(), "selected": placed.Selected, "wasHealthy": wasHealthy,
		"suspended":        p.suspended(c),
		"placementChanged": c.Task.Reason == bindingapi.PlacementChanged || p.Placement.PlacementChanged,
		"eviction":         schedule.EvictionView(p.ev, p.Placement.Notes.Evictions[c.Name()], c.Task),
	}
	question := fmt.Sprint(variables, p.Confirmed.Lacks(c.Name()))
	if p.ev.Reads(rules.Purge, "cluster") || p.App.HasCompany() {
		question = c.Name()
	}
	if _, known := p.answers[question]; !known {
		maps.Copy(variables, p.shared)
		variables["cluster"] = model.ClusterView(c.Cluster)
		p.answers[question] = p.ask(c, variables)
	}
	return p.answers[question]
}

// suspended is the value of `suspended`. A Work that has never had a copy has nothing to keep as it is.
func (p *purger) suspended(c *model.Copy) bool {
	return model.Suspends(p.Suspension, c.Name()) && record.HasHadCopy(c.Work)
}

func (p *purger) ask(c *model.Copy, variables eval.Variables) answer {
	app, readApp := p.App, false
	if c.Task.Reason == bindingapi.NoShare {
		app = p.alone // The application stays in the cluster.
	}
	variables["app"] = sync.OnceValue(func() any {
		readApp = app == p.App
		return app.In(c.Name())
	})
	own := p.ev.With(p.ev.Object)
	verdict := own.Decide(rules.Purge, variables)
	if failure := own.Failure(); failure != nil {
		return answer{failure: failure, wait: model.Wait{For: "the rule " + failure.Rule + " to stop failing"}}
	}
	a := answer{verdict: verdict, replaced: verdict.Yes() || readApp && p.goesAlone(c, variables)}
	if !verdict.Yes() {
		a.wait.Due = own.TakeDue()
		a.wait.For = own.WaitsFor(rules.Purge, variables, verdict)
		return a
	}
	if unconfirmed := p.restsOn(c, variables, readApp); unconfirmed != nil {
		a.wait = model.Wait{For: doubt.WaitsFor(unconfirmed), Unconfirmed: unconfirmed}
	}
	return a
}

// goesAlone reports whether the rules would let a copy go, if its application had no other part.
func (p *purger) goesAlone(c *model.Copy, variables eval.Variables) bool {
	variables = maps.Clone(variables)
	variables["app"] = p.alone.In(c.Name())
	return doubt.Suppose(p.ev, rules.Purge, variables).Yes()
}

// restsOn returns the unconfirmed clusters, if the purge would not follow with other news from them.
func (p *purger) restsOn(leaving *model.Copy, variables eval.Variables, readApp bool) []string {
	if p.Confirmed == nil {
		return nil
	}
	doubts := p.doubts()
	variables = maps.Clone(variables)
	if readApp {
		doubts = doubts.And(p.appDoubt().Unconfirmed)
		variables["app"] = p.appDoubt().In(leaving.Name())
	}
	unconfirmed := doubts.Unconfirmed
	if p.Confirmed.Lacks(leaving.Name()) {
		unconfirmed = doubts.With(leaving.Name())
		variables["ready"] = !leaving.Cluster.Ready()
		variables["wasHealthy"] = true
	}
	if unconfirmed == nil || doubts.Allow(p.ev, rules.Purge, variables) {
		return nil
	}
	return unconfirmed
}
