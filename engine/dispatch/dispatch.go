// Package dispatch holds changes back. In go the copies, each with a draft of its Work. Those
// that have to keep what they have come out as held, with what they wait for.
package dispatch

import (
	"math"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/doubt"
	"tenure.dev/tenure/engine/drafts"
	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/status"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// Request is what to decide.
type Request struct {
	drafts.Set
	// Apps are the applications that the template is released with. There is at least one, and each has to let a change through.
	Apps []*application.View
	// Earlier is what the last plan has noted on the binding.
	Earlier model.Rollout
	// Editors seals the hash of a manifest, which may be a Secret.
	Editors claim.Editors
}

// dispatcher has one Request. Most rules read no copies, and most changes are not held, so what costs more is made on demand.
type dispatcher struct {
	Request
	ev       *eval.Evaluator
	statuses func() []model.CopyStatus
	views    func() []any
	doubts   func() doubt.Copies
	// appDoubts has one for each of Apps.
	appDoubts []func() application.Doubt
}

// Decide asks the dispatch rules of each copy that would change, and returns the note for the binding.
func Decide(ev *eval.Evaluator, r Request) model.Rollout {
	d := &dispatcher{Request: r, ev: ev}
	d.statuses = sync.OnceValue(func() []model.CopyStatus { return status.Of(r.Copies) })
	d.views = sync.OnceValue(func() []any { return status.Views(r.Copies, d.statuses(), r.Met) })
	d.doubts = sync.OnceValue(func() doubt.Copies { return r.Confirmed.About(d.views()) })
	for _, app := range r.Apps {
		d.appDoubts = append(d.appDoubts, sync.OnceValue(func() application.Doubt { return app.Doubt(r.Confirmed.Lacks) }))
	}
	d.keepCounts(r.Earlier.Held)

	// All are asked before any is held, as the rules see the copies as they would be if nothing were.
	var held []*model.Copy
	wereHeld := sets.New(r.Earlier.Held...)
	for _, c := range r.Copies {
		if !c.Changed || c.Leaving() {
			continue
		}
		d.ask(c, wereHeld.Has(c.Name()))
		if c.Wait.For != "" {
			held = append(held, c)
		}
	}
	note := d.note(held)
	first := sync.OnceValue(d.firstStage)
	for _, c := range held {
		c.Phase = model.PhaseHeld
		c.Wait.Since = note.Since
		c.HasFailed = c.StageNumber() == first() && note.Failed[c.Name()] != "" && d.hasFailed(c)
		c.Body, _ = d.heldBody(c)
		d.Draft(c)
	}
	d.keepCounts(note.Held)
	return note
}

// answer is what the dispatch rules say of one copy, for one application.
type answer struct {
	verdict *model.Verdict
	// wait is for nothing if the change may go out.
	wait    model.Wait
	failure *model.RuleError
	// variables are those that a yes has stood under.
	variables eval.Variables
}

// ask fills in a copy's verdicts and, if its change has to wait, what for.
func (d *dispatcher) ask(c *model.Copy, wasHeld bool) {
	var a answer
	// A dependency of several applications is no reason for any of them to follow.
	leads := wasHeld && len(d.Apps) == 1 && d.Apps[0].HasCompany()
	for i := 0; i < len(d.Apps) && a.wait.For == ""; i++ {
		a = d.askFor(c, i)
	}
	if a.wait.For == "" {
		c.Dispatch = a.verdict
		c.Released = wasHeld
		c.Begins = leads && doubt.Suppose(d.ev, rules.Begin, a.variables).Yes()
		return
	}
	if _, holdsBack := d.heldBody(c); c.StandIn || !holdsBack {
		return // A stand-in sends nothing, and a count is no part of a rollout.
	}
	c.Failure = a.failure
	if c.Work == nil {
		d.expedite(c, a.verdict)
	}
	if c.Expedite != nil {
		return
	}
	c.Wait = a.wait
	if c.Failure != nil {
		c.Wait.For = "the rule " + c.Failure.Rule + " to stop failing"
	} else {
		c.Dispatch = a.verdict
	}
}

func (d *dispatcher) askFor(c *model.Copy, app int) answer {
	own := d.ev.With(d.ev.Object)
	readCopies, readApp := false, false
	variables := eval.Variables{
		"policy": d.Policy, "cluster": model.ClusterView(c.Cluster), "stage": c.StageNumber(), "failed": d.hasFailed(c),
		"copies": func() any {
			readCopies = true
			return d.views()
		},
		"app": sync.OnceValue(func() any {
			readApp = true
			return d.Apps[app].In(c.Name())
		}),
	}
	a := answer{verdict: own.Decide(rules.Dispatch, variables), failure: own.Failure(), variables: variables}
	a.wait.Due = own.TakeDue()
	switch {
	case a.failure != nil:
		a.wait.For = "the rule " + a.failure.Rule + " to stop failing"
	case !a.verdict.Yes():
		a.wait.For = d.waitsFor(c, a, d.Apps[app], variables)
	case d.Confirmed != nil && (readCopies || readApp):
		doubts := d.doubts()
		if readApp {
			doubts = doubts.And(d.appDoubts[app]().Unconfirmed)
			variables["app"] = d.appDoubts[app]().In(c.Name())
		}
		if doubts.Unconfirmed != nil && !doubts.Allow(d.ev, rules.Dispatch, variables) {
			a.wait.Unconfirmed = doubts.Unconfirmed
			a.wait.For = doubt.WaitsFor(doubts.Unconfirmed)
		}
	}
	return a
}

// expedite notes whether a first copy goes out all the same.
func (d *dispatcher) expedite(c *model.Copy, no *model.Verdict) {
	own := d.ev.With(d.ev.Object)
	verdict := own.Decide(rules.Expedite, eval.Variables{
		"policy": d.Policy, "cluster": model.ClusterView(c.Cluster), "replacing": c.Replacing, "required": c.Required,
		"deniedFor": no.Reasons, "copies": func() any { return d.views() },
	})
	if failure := own.Failure(); failure != nil {
		c.Failure = failure
		return
	}
	if verdict.Yes() {
		c.Expedite = verdict
		c.Failure = nil
	}
}

// note returns what the binding is to say of the copies that are held, while they still have the change in their Body.
func (d *dispatcher) note(held []*model.Copy) (note model.Rollout) {
	for _, c := range d.Copies {
		if c.Replacing {
			note.Replacing = append(note.Replacing, c.Name())
		}
	}
	if held == nil {
		return note
	}
	health := d.healthOfChange()
	for _, c := range held {
		note.Held = append(note.Held, c.Name())
		if health == workapi.Unhealthy || health == workapi.Unknown && d.hasFailed(c) {
			model.SetKey(&note.Failed, c.Name(), d.Editors.Seal(d.version(c), d.Earlier.Failed[c.Name()]))
		}
	}
	note.Since = d.Earlier.Since
	if !slices.Equal(note.Held, d.Earlier.Held) {
		note.Since = d.ev.Now()
	}
	return note
}

// healthOfChange is Unhealthy if it, or the rest of its application, is so anywhere that it has arrived. It is Unknown if no copy tells.
func (d *dispatcher) healthOfChange() string {
	for _, s := range d.statuses() {
		fails := func(app *application.View) bool { return app.HasCompany() && app.FailsIn(s.Cluster) }
		if !s.Leaving && s.Applied && slices.ContainsFunc(d.Apps, fails) {
			return workapi.Unhealthy
		}
	}
	for _, health := range []string{workapi.Unhealthy, workapi.Healthy} {
		if slices.ContainsFunc(d.statuses(), func(s model.CopyStatus) bool { return !s.Leaving && s.Health == health }) {
			return health
		}
	}
	return workapi.Unknown
}

// firstStage returns the earliest in which the template stays.
func (d *dispatcher) firstStage() int64 {
	first := int64(math.MaxInt64)
	for _, c := range d.Copies {
		if !c.Leaving() {
			first = min(first, c.StageNumber())
		}
	}
	return first
}

// hasFailed returns the value of `failed`.
func (d *dispatcher) hasFailed(c *model.Copy) bool {
	hash := d.Earlier.Failed[c.Name()]
	return hash != "" && d.Editors.Matches(hash, d.version(c))
}

// version tells one change from another, whatever the replica count.
func (d *dispatcher) version(c *model.Copy) string {
	if d.ReplicasAt == nil {
		return tree.Hash(c.Body.Manifest)
	}
	return tree.Hash(fieldpath.Remove(c.Body.Manifest, d.ReplicasAt))
}
