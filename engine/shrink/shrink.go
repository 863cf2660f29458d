// Package shrink orders the two halves of a move. In go the copies, each with a draft of its Work. Those whose
// replicas go to other clusters come out with the count that they had, until the rules let it fall.
//
// It also notes what served when the move began, by which these rules and those of purge tell what has been made up for.
package shrink

import (
	"slices"
	"sync"

	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/doubt"
	"tenure.dev/tenure/engine/drafts"
	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/status"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
)

// Request is what to decide.
type Request struct {
	drafts.Set
	// Served is what an earlier plan has returned, if that move has yet to end.
	Served map[string]int32
}

// Decide asks the shrink rules of each copy whose share falls in a move.
// It returns how many replicas served in each cluster when the move began, for as long as it has any to give up.
func Decide(ev *eval.Evaluator, r Request) (served map[string]int32) {
	shrinks, growing := r.compareCounts()
	if !growing && r.Served == nil {
		shrinks = nil // Scaling down alone is meant to serve less.
	}
	if shrinks == nil && !slices.ContainsFunc(r.Copies, (*model.Copy).Leaving) {
		return nil
	}
	served = r.Served
	if served == nil {
		served = servingNow(r.Copies)
	}
	var shrinking []*model.Copy
	for _, c := range r.Copies {
		c.ServedBefore = served[c.Name()]
		c.Shrink = shrinks[c]
		if c.Shrink != nil {
			shrinking = append(shrinking, c)
		}
	}

	// All are asked before any keeps its count, as the rules see the copies as they are to be.
	views := sync.OnceValue(func() []any { return status.Views(r.Copies, status.Of(r.Copies), r.Met) })
	for _, c := range shrinking {
		r.ask(ev, c, views())
	}
	for _, c := range shrinking {
		if c.KeepsCount() {
			c.Body.Manifest = tree.With(c.Body.Manifest, r.ReplicasAt, int64(min(c.Shrink.From, r.Replicas)))
			r.Draft(c)
		}
	}
	waits := func(c *model.Copy) bool { return c.KeepsCount() || c.Leaving() && status.GivesUp(c) }
	if !slices.ContainsFunc(r.Copies, waits) {
		return nil // A copy may be leaving for weeks, and the next move needs a start of its own.
	}
	return served
}

// compareCounts returns the divided shares that are below what their Works have, and whether another is above.
func (r Request) compareCounts() (shrinks map[*model.Copy]*model.Shrink, growing bool) {
	if r.ReplicasAt == nil {
		return nil, false
	}
	for _, c := range r.Copies {
		stuck := c.Unrendered != nil || c.Blocked
		if c.Leaving() || !c.Changed && !stuck {
			continue
		}
		wanted, counted := model.CountIn(c.Body.Manifest, r.ReplicasAt)
		had, known := model.CountOf(c.Work, r.ReplicasAt)
		switch {
		case stuck: // Its share is due, although it cannot be sent.
			growing = growing || ptr.Deref(c.Share, 0) > had
		case !counted:
		case c.Work == nil, known && wanted > had:
			growing = true
		case known && wanted < had && wanted < r.Replicas:
			if shrinks == nil {
				shrinks = map[*model.Copy]*model.Shrink{}
			}
			shrinks[c] = &model.Shrink{From: had, To: wanted}
		}
	}
	return shrinks, growing
}

func servingNow(copies []*model.Copy) map[string]int32 {
	served := map[string]int32{}
	for _, s := range status.Of(copies) {
		served[s.Cluster] = s.Serving
	}
	return served
}

func (r Request) ask(ev *eval.Evaluator, c *model.Copy, copies []any) {
	own := ev.With(ev.Object)
	variables := eval.Variables{"policy": r.Policy, "cluster": model.ClusterView(c.Cluster), "copies": copies}
	verdict := own.Decide(rules.Shrink, variables)
	if failure := own.Failure(); failure != nil {
		c.Failure = failure
		c.Shrink.Wait.For = "the rule " + failure.Rule + " to stop failing"
		return
	}
	c.Shrink.Verdict = verdict
	if !verdict.Yes() {
		c.Shrink.Wait.Due = own.TakeDue()
		c.Shrink.Wait.For = own.WaitsFor(rules.Shrink, variables, verdict)
		return
	}
	doubts := r.Confirmed.About(copies)
	if doubts.Unconfirmed != nil && !doubts.Allow(ev, rules.Shrink, variables) {
		c.Shrink.Wait = model.Wait{For: doubt.WaitsFor(doubts.Unconfirmed), Unconfirmed: doubts.Unconfirmed}
	}
}
