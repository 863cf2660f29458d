package dispatch

import (
	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
)

// waitsFor puts into words why the rules say no. Their own words come first. For a rule without any, the copies of earlier stages may tell.
func (d *dispatcher) waitsFor(own *model.Copy, no answer, app *application.View, variables eval.Variables) string {
	const theRules = "the dispatch rules"
	timed := !no.wait.Due.IsZero()
	unworded := d.ev.Unworded(rules.Dispatch, no.verdict)
	if unworded == nil {
		return d.ev.With(d.ev.Object).WaitsFor(rules.Dispatch, variables, no.verdict)
	}
	if no.verdict.Message != "" && !timed {
		return theRules
	}
	unwell, behind := d.earlierThan(own)
	onApp := d.ev.ReadBy(rules.Dispatch, unworded, "app")
	onCopies := onApp || d.ev.ReadBy(rules.Dispatch, unworded, "copies")
	switch {
	case onCopies && unwell != nil:
		return "it to be healthy in " + model.SomeOf(unwell)
	case timed && (behind == nil || own.Stage == nil):
		return "time to pass"
	case onCopies && behind != nil:
		return "it to reach " + model.SomeOf(behind)
	case onApp && app.Unwell(own.StageNumber()) != nil:
		return "its application to be healthy in " + model.SomeOf(app.Unwell(own.StageNumber()))
	}
	return theRules
}

// earlierThan returns the clusters before a copy's own that have the change and are not healthy, and those that do not have it yet.
func (d *dispatcher) earlierThan(own *model.Copy) (unwell, behind []string) {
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
	return unwell, behind
}
