package dryrun

import (
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// Turn is the clusters that get a change together.
type Turn struct {
	Clusters []string `json:"clusters"`
	// AfterSeconds is how long they have waited for time alone.
	AfterSeconds int64 `json:"afterSeconds,omitempty"`
}

// FinishRollouts makes [World.Settle] take each change that a held cluster waits for to turn out healthy and be approved, and let the soak times pass.
func (w *World) FinishRollouts() {
	w.finishRollouts = true
	w.tick() // A soak that starts now must not pass for one from the input.
}

func isHeld(c model.ClusterTrace) bool { return c.HeldFor != "" }

// noteTurn records who gets a change by a plan, and whether others wait.
func (a *Account) noteTurn(trace model.Trace, now time.Time) {
	var turn Turn
	a.holds = slices.ContainsFunc(trace.Clusters, func(c model.ClusterTrace) bool { return isHeld(c) || c.ShrinkWaitsFor != "" })
	for _, c := range trace.Clusters {
		if c.Dispatch.Yes() && c.Unrendered == nil && !a.dispatched[c.Name] {
			turn.Clusters = append(turn.Clusters, c.Name)
			a.dispatched[c.Name] = true
		}
	}
	if turn.Clusters != nil {
		turn.AfterSeconds = int64(now.Sub(a.lastTurn) / time.Second)
		a.Order = append(a.Order, turn)
		a.lastTurn = now
	}
}

// outdateStatus raises the generation of a copy that has just got a new spec, if other clusters wait for that to be healthy.
// Otherwise a dry run lets the old status stand, as no controller will write a new one.
func outdateStatus(a *Account, before, after *unstructured.Unstructured) {
	if before == nil || after == nil || !a.holds || reflect.DeepEqual(before.Object["spec"], after.Object["spec"]) {
		return
	}
	if observed, has, _ := unstructured.NestedInt64(before.Object, "status", "observedGeneration"); has {
		after.SetGeneration(max(observed, before.GetGeneration()) + 1)
	}
}

// assumeSuccess reports whether it has declared a copy healthy. Its status is that of the version before, and says nothing of this one.
func (w *World) assumeSuccess(a *Account) (changed bool) {
	if !w.finishRollouts || !a.holds {
		return false
	}
	for _, work := range w.works.of(a.Ref) {
		if ref := model.RefOf(work); a.dispatched[model.ClusterOf(work)] && !w.trusted[ref] {
			w.writeHub(model.Write{Verb: model.PatchStatus, After: record.AsHealthy(work)}, a.Ref)
			w.trusted[ref] = true
			changed = true
		}
	}
	return changed
}

// nextDue moves the clock to the next timer that is to run out, and returns whose it is.
func (w *World) nextDue(accounts []*Account) (due []*Account) {
	// Rules can keep setting timers, as one does that rotates an object among clusters.
	most := maxRounds + 2*len(w.clusters)
	counts := func(a *Account) bool {
		soaks := w.finishRollouts && slices.ContainsFunc(a.Trace.Clusters, func(c model.ClusterTrace) bool { return isHeld(c) && !c.Due.IsZero() })
		return !a.due.IsZero() && a.timers < most && (soaks || !a.due.After(w.until))
	}
	var next time.Time
	for _, a := range accounts {
		if counts(a) {
			next = model.Earliest(next, a.due)
		}
	}
	w.advanceTo(next)
	for _, a := range accounts {
		if counts(a) && !a.due.After(w.now) {
			due = append(due, a)
			a.timers++
		}
	}
	return due
}
