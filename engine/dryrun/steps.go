package dryrun

import (
	"time"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/model"
)

// The functions here are the steps of [World.Settle], for a caller that takes them in an order of its own, and looks in between.

// Now is the world's made-up time.
func (w *World) Now() time.Time { return w.now }

// State returns what a plan of the template goes by, but for the ledger of applications.
func (w *World) State(template model.Ref) engine.State {
	state, _ := w.reader().Read(template, w.now) // Reading memory cannot fail.
	state.Since = w.since
	return state
}

// Write carries out a plan for the template.
func (w *World) Write(template model.Ref, writes []model.Write) {
	w.writeAll(&Account{Ref: template}, writes)
}

// Deliver has a member act on the template's Work, and reports whether that wrote to the hub.
// The copy is judged as a real one is: it gets a new generation with a new spec, and needs a status to be healthy.
func (w *World) Deliver(template model.Ref, cluster string) (wrote bool) {
	clear(w.holders)
	a := &Account{Ref: template, holds: true, judged: true}
	for _, work := range w.works.of(template) {
		if model.ClusterOf(work) == cluster && w.settleWork(a, work) {
			wrote = true
		}
	}
	return wrote
}
