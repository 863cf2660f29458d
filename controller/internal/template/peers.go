package template

import (
	"context"
	"time"

	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/rules"
)

// A step can rest on the health of a whole application. A cluster is then confirmed only if all of the application's Works there are.
// Each of its templates asks that, so they share the answer.

// peersIn is an application in one cluster.
type peersIn struct {
	app     model.Application
	cluster string
}

// peerCheck is an answer, and when it was found.
type peerCheck struct {
	confirmed bool
	at        time.Time
}

// peersConfirm reports whether the health of the rest of a template's applications in a cluster is fresh.
func (r *reconciler) peersConfirm(ctx context.Context, state engine.State, q members.Question) bool {
	if !q.Ready {
		return true
	}
	readySince, _ := model.LastTransition(model.FindCluster(state.Clusters, q.Cluster))
	for _, app := range r.ledger.Shared(state.Ref) {
		key := peersIn{app, q.Cluster}
		check := r.peerChecks.Get(key)
		if check == nil || check.at.Before(readySince) {
			check, _ = r.peerReads.Read(ctx, app.Policy.String()+" "+app.String()+" "+q.Cluster, func() (*peerCheck, error) {
				return r.checkPeers(ctx, key, q, readySince), nil
			})
		}
		if check == nil || !check.confirmed {
			return false
		}
	}
	return true
}

// checkPeers keeps a yes for as long as news is fresh, and a no for a moment.
func (r *reconciler) checkPeers(ctx context.Context, key peersIn, q members.Question, readySince time.Time) *peerCheck {
	if known := r.peerChecks.Get(key); known != nil && !known.at.Before(readySince) {
		return known // Another worker has just looked.
	}
	check := &peerCheck{at: time.Now(), confirmed: true}
	for _, ref := range r.ledger.HealthyIn(key.app, key.cluster) {
		for _, w := range r.hub.Works(ref) {
			if check.confirmed && model.ClusterOf(w) == key.cluster && w.DeletionTimestamp == nil {
				check.confirmed = r.isStillHealthy(ctx, w, q)
			}
		}
	}
	lasts := r.timing.OldNews
	if !check.confirmed {
		lasts = r.timing.Soon
	}
	r.peerChecks.Store(key, check)
	time.AfterFunc(lasts, func() { r.peerChecks.CompareAndDelete(key, check) })
	return check
}

// isStillHealthy reads the Work live, as its member's loop may have just corrected it.
func (r *reconciler) isStillHealthy(ctx context.Context, w *workapi.Work, q members.Question) bool {
	q.Work = w.Name
	if !r.members.Evidence.Confirms(q) {
		return false
	}
	live, err := r.hub.Live.Work(ctx, w.Namespace, w.Name)
	if err != nil || live == nil {
		return false
	}
	reported, _ := record.Reported(live)
	return reported.Health == workapi.Healthy || reported.Reason == rules.ReasonPaused
}
