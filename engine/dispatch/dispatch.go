// Package dispatch holds changes back. In go the copies, each with a draft of its Work. Those
// that have to keep what they have come out as held, with what they wait for.
package dispatch

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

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
}

// Decide asks the dispatch rules of each copy that would change, and returns the note for the binding.
func Decide(ev *eval.Evaluator, r Request) model.Rollout {
	d := &dispatcher{Request: r, ev: ev}
	d.statuses = sync.OnceValue(func() []model.CopyStatus { return status.Of(r.Copies) })
	d.views = sync.OnceValue(func() []any { return status.Views(r.Copies, d.statuses(), r.Met) })
	d.doubts = sync.OnceValue(func() doubt.Copies { return r.Confirmed.About(d.views()) })
	d.keepCounts(r.Earlier.Held)

	// All are asked before any is held, as the rules see the copies as they would be if nothing were.
	var held []*model.Copy
	wereHeld := sets.New(r.Earlier.Held...)
	for _, c := range r.Copies {
		if !c.Changed || c.Leaving() {
			continue
		}
		d.ask(c)
		if c.Wait.For != "" {
			held = append(held, c)
		} else {
			c.Released = c.Dispatch != nil && wereHeld.Has(c.Name())
		}
	}
	note := d.note(held)
	for _, c := range held {
		c.Phase = model.PhaseHeld
		c.Wait.Since = note.Since
		c.Body, _ = d.heldBody(c)
		d.Draft(c)
	}
	d.keepCounts(note.Held)
	return note
}

// ask fills in a copy's verdicts and, if its change has to wait, what for.
func (d *dispatcher) ask(c *model.Copy) {
	own := d.ev.With(d.ev.Object)
	readCopies := false
	variables := eval.Variables{
		"policy": d.Policy, "cluster": model.ClusterView(c.Cluster), "stage": c.StageNumber(), "failed": d.hasFailed(c),
		"copies": func() any {
			readCopies = true
			return d.views()
		},
	}
	verdict := own.Decide(rules.Dispatch, variables)
	wait := model.Wait{Due: own.TakeDue()}
	allowed := own.Failure() == nil && verdict.Yes()
	if allowed && readCopies && d.restsOnDoubt(variables) {
		wait.Unconfirmed = d.doubts().Unconfirmed
	} else if allowed {
		c.Dispatch = verdict
		return
	}

	if _, holdsBack := d.heldBody(c); c.StandIn || !holdsBack {
		return // A stand-in sends nothing, and a count is no part of a rollout.
	}
	c.Failure = own.Failure()
	if c.Work == nil && d.expedite(c) {
		return
	}
	switch {
	case c.Failure != nil:
		wait.For = "the rule " + c.Failure.Rule + " to stop failing"
	case wait.Unconfirmed != nil:
		c.Dispatch = verdict
		wait.For = doubt.WaitsFor(wait.Unconfirmed)
	default:
		c.Dispatch = verdict
		wait.For = d.waitsFor(c, !wait.Due.IsZero())
	}
	c.Wait = wait
}

// restsOnDoubt reports whether a yes would not follow with other news from the members that are not confirmed.
func (d *dispatcher) restsOnDoubt(variables eval.Variables) bool {
	return d.doubts().Unconfirmed != nil && !d.doubts().Allow(d.ev, rules.Dispatch, variables)
}

// expedite reports whether a first copy goes out all the same.
func (d *dispatcher) expedite(c *model.Copy) bool {
	own := d.ev.With(d.ev.Object)
	verdict := own.Decide(rules.Expedite, eval.Variables{
		"policy": d.Policy, "cluster": model.ClusterView(c.Cluster), "replacing": c.Replacing, "required": c.Required,
	})
	if failure := own.Failure(); failure != nil {
		c.Failure = failure
		return false
	}
	if verdict.Yes() {
		c.Expedite = verdict
		c.Failure = nil
	}
	return verdict.Yes()
}

// waitsFor puts into words why the rules say no. A rule's own message needs no such help.
func (d *dispatcher) waitsFor(own *model.Copy, timed bool) string {
	const theRules = "the dispatch rules"
	if own.Dispatch.Message != "" && !timed {
		return theRules
	}
	var unwell, behind []string
	for i, c := range d.Copies {
		earlier := c.Stage == nil || c.StageNumber() < own.StageNumber() || own.StageNumber() == 1
		switch {
		case c == own || c.Leaving() || !earlier || d.statuses()[i].Health == workapi.Healthy:
		case c.Changed:
			behind = append(behind, c.Name())
		default:
			unwell = append(unwell, c.Name())
		}
	}
	onCopies := d.ev.ReadBy(rules.Dispatch, own.Dispatch, "copies")
	switch {
	case onCopies && unwell != nil:
		return "it to be healthy in " + model.SomeOf(unwell)
	case timed && (behind == nil || own.Stage == nil):
		return "time to pass"
	case onCopies && behind != nil:
		return "it to reach " + model.SomeOf(behind)
	}
	return theRules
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

// healthOfChange is Unhealthy if it is so anywhere that it has arrived, and Unknown if no copy tells.
func (d *dispatcher) healthOfChange() string {
	for _, health := range []string{workapi.Unhealthy, workapi.Healthy} {
		if slices.ContainsFunc(d.statuses(), func(s model.CopyStatus) bool { return !s.Leaving && s.Health == health }) {
			return health
		}
	}
	return workapi.Unknown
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
