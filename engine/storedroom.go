package engine

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/room"
	"tenure.dev/tenure/engine/status"
)

// TakeStoredRoom tells a new account what was given away before. Of each state it needs only Ref, Clusters, Bindings and Works.
// It returns the templates of which only a plan can tell, for [room.Account.Await]. Those are the parts of each application
// in which one has no Work yet, or has not followed the last choice of clusters.
func (e *Engine) TakeStoredRoom(account *room.Account, states []State, now time.Time) (unknown []model.Ref) {
	if len(states) == 0 || !slices.ContainsFunc(states[0].Clusters, room.Reported) {
		return nil
	}
	parts, rounds, unfinished := map[model.Application][]model.Ref{}, map[model.Application]int64{}, map[model.Application]bool{}
	for _, s := range states {
		account.Grant(s.Ref, e.storedClaim(s), now, nil)
		for _, b := range s.Bindings {
			app, _, claimed := record.ApplicationOf(b)
			if !claimed || model.BindingSubject(b) != s.Ref {
				continue
			}
			round := cmp.Or(record.OfBinding(b).Scheduling.Choice, &model.Choice{}).Round
			lacksWorks := len(b.Spec.Clusters) > 0 && len(s.Works) == 0
			differs := parts[app] != nil && round != rounds[app]
			unfinished[app] = unfinished[app] || differs || lacksWorks
			rounds[app] = round
			parts[app] = append(parts[app], s.Ref)
		}
	}
	for app, templates := range parts {
		if unfinished[app] {
			unknown = append(unknown, templates...)
		}
	}
	return unknown
}

// storedClaim is to the room whose pods the members have yet to make.
func (e *Engine) storedClaim(s State) (claim room.Claim) {
	works := map[string]*workapi.Work{}
	for _, w := range s.Works {
		works[model.ClusterOf(w)] = w
	}
	for _, b := range s.Bindings {
		if model.BindingSubject(b) != s.Ref || len(s.Works) == 0 {
			continue
		}
		for _, target := range b.Spec.Clusters {
			cluster := model.FindCluster(s.Clusters, target.Name)
			if cluster == nil || !room.Reported(cluster) {
				continue
			}
			if c := e.storedCopy(s, cluster, works[target.Name], target); c.Takes != nil {
				claim.Copies = append(claim.Copies, c)
			}
		}
	}
	return claim
}

// storedCopy takes nothing if the member has made all its pods. The Work may be nil.
func (e *Engine) storedCopy(s State, cluster *model.Cluster, w *workapi.Work, target bindingapi.TargetCluster) room.Copy {
	reported := status.LastHeard(w)
	progress := progressOf(reported)
	made, tells := podsMade(reported)
	// A copy that has refused an edit goes on running as it was.
	refused := w != nil && meta.IsStatusConditionFalse(w.Status.Conditions, workapi.Applied) && record.HasHadCopy(w)
	runs := progress == room.Starting || refused
	if progress == room.Started || runs && !tells {
		return room.Copy{}
	}
	// A copy that has no Work yet will be much like any other.
	need, _ := e.needOf(s.Ref, manifestOf(cmp.Or(w, s.Works[0])))
	stored := room.Copy{Cluster: cluster, Changes: true, Takes: need.For(int64(target.Replicas)), Replicas: max(target.Replicas, 1), Progress: progress}
	if made > 0 {
		stored.Took = need.For(int64(min(made, target.Replicas)))
	}
	return stored
}
