package template

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/model"
)

// An eviction, a purge or a stage takes two plans. In the first no member is confirmed, so it only names those on whose
// news the step rests. They are asked, and their answers bring the template back for the plan that takes the step.

// inquiry is a template's wait for fresh news. It can last for hours, and other steps may become due meanwhile.
type inquiry struct {
	began time.Time
	// asked is when a plan first named each cluster.
	asked map[string]time.Time
	// awaitsPeers are the clusters that have confirmed the template, but not yet the rest of its application.
	awaitsPeers sets.Set[string]
}

// confirmed returns the value of [engine.State.Confirmed]. It is fixed now, so that a live read is newer than all that it confirms.
func (r *reconciler) confirmed(ctx context.Context, state engine.State) func(cluster string) bool {
	confirmed := sets.New[string]()
	if open := r.inquiries.Get(state.Ref); open != nil {
		open.awaitsPeers = sets.New[string]()
		for _, q := range open.questions(state, r.timing.OldNews) {
			switch {
			case !r.members.Evidence.Confirms(q):
			case r.peersConfirm(ctx, state, q):
				confirmed.Insert(q.Cluster)
			default:
				open.awaitsPeers.Insert(q.Cluster)
			}
		}
	}
	return confirmed.Has
}

// questions returns what a state takes to be true of each cluster that has been asked.
func (i *inquiry) questions(state engine.State, oldNews time.Duration) []members.Question {
	works := map[string]string{}
	for _, w := range state.Works {
		works[w.Namespace] = w.Name
	}
	var all []members.Question
	oldest := time.Now().Add(-oldNews)
	for _, c := range state.Clusters {
		asked, named := i.asked[c.Name()]
		if !named {
			continue
		}
		if asked.Before(oldest) {
			asked = oldest
		}
		all = append(all, members.Question{Cluster: c.Name(), Ready: c.Ready(), Work: works[karmada.WorkNamespace(c.Name())], Asked: asked})
	}
	return all
}

// unconfirmedIn returns the clusters that a plan waits to hear from, or nil.
func unconfirmedIn(plan *engine.Plan) (clusters sets.Set[string]) {
	for _, c := range plan.Trace.Clusters {
		if clusters == nil && c.Unconfirmed != nil {
			clusters = sets.New[string]()
		}
		clusters.Insert(c.Unconfirmed...)
	}
	return clusters
}

// ask has the template planned again when one of the clusters is confirmed, and returns how long its plan is to be kept back.
func (r *reconciler) ask(state engine.State, unconfirmed sets.Set[string]) time.Duration {
	if unconfirmed == nil {
		return 0
	}
	ref := state.Ref // The state must not be kept for as long as the wait.
	now := time.Now()
	open := r.inquiries.Get(ref)
	if open == nil {
		open = &inquiry{began: now, asked: map[string]time.Time{}}
		r.inquiries.Store(ref, open)
	}
	for cluster := range unconfirmed {
		if open.asked[cluster].IsZero() {
			open.asked[cluster] = now
		}
	}
	for _, q := range open.questions(state, r.timing.OldNews) {
		if !unconfirmed.Has(q.Cluster) {
			continue
		}
		if open.awaitsPeers.Has(q.Cluster) { // No event tells of those.
			time.AfterFunc(r.timing.CatchUp, func() { r.queue.Enqueue(ref) })
			continue
		}
		asked := open.asked[q.Cluster]
		r.members.Evidence.Await(ref, q, func() {
			if time.Since(asked) > r.timing.OldNews { // So are the others' answers by now, and all are asked again.
				r.inquiries.CompareAndDelete(ref, open)
			}
			r.queue.Enqueue(ref)
		})
	}
	return r.timing.Answer - time.Since(open.began)
}

// actsOnNews reports whether a plan opens a stage that has waited for fresh news. The cache may not show that news yet.
func (r *reconciler) actsOnNews(ref model.Ref, plan *engine.Plan) bool {
	sends := func(c model.ClusterTrace) bool { return c.Dispatch.Yes() && c.HeldFor == "" }
	return r.inquiries.Get(ref) != nil && slices.ContainsFunc(plan.Trace.Clusters, sends)
}
