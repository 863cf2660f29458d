package engine

import (
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/room"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/engine/status"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// roomView returns the account as the plan sees it, which starts from the clusters of a request.
func (s subject) roomView(r schedule.Request) *room.View {
	if s.Room == nil {
		return nil
	}
	bound := map[string]int32{}
	for _, task := range r.Leaving {
		bound[task.FromCluster] = max(task.Replicas, one(!r.Workload.Counted()))
	}
	for _, target := range r.Current {
		bound[target.Name] = max(target.Replicas, one(!r.Workload.Counted()))
	}
	return s.Room.View(s.Ref, s.app.Application, bound)
}

// claimRoom tells what the copies take. It goes by their manifests, as overrides may change the requests.
func (d delivery) claimRoom(copies []*model.Copy) room.Claim {
	claim := room.Claim{Promised: d.placement.Promised, Waits: d.placement.WaitsForRoom(), Seen: d.room}
	if d.Room == nil || d.holder != nil && !d.hasPods {
		return claim
	}
	known := d.Room.Has(d.Ref)
	for _, c := range copies {
		changes := !c.Leaving() && !c.StandIn && (c.Work == nil || c.Changed)
		switch {
		case !room.Reported(c.Cluster), c.Phase == model.PhaseWithdrawn:
		case changes:
			claim.Copies = append(claim.Copies, d.roomAfterChange(c))
		case known:
			claim.Copies = append(claim.Copies, room.Copy{Cluster: c.Cluster, Progress: progressOf(status.LastHeard(c.Work))})
		}
	}
	return claim
}

func (d delivery) roomAfterChange(c *model.Copy) room.Copy {
	claimed := room.Copy{Cluster: c.Cluster, Changes: true, Replicas: ptr.Deref(c.Share, one(c.Bound))}
	if c.Work != nil {
		claimed.Took = d.engine.RoomTakenBy(d.Ref, manifestOf(c.Work))
	}
	switch {
	case c.Body.Manifest != nil:
		need, load := d.engine.needOf(d.Ref, c.Body.Manifest)
		claimed.Takes = need.For(int64(max(load.Count, c.InitialReplicas, c.RaisedReplicas)))
	case c.Work != nil:
		claimed.Takes = claimed.Took
	default: // Its Work has to wait, and its room must not go to another meanwhile.
		need, _ := d.engine.needOf(d.Ref, d.Template.Object)
		claimed.Takes = need.For(int64(claimed.Replicas))
	}
	return claimed
}

// needOf asks the rules about a manifest, which may be nil. One that fails here holds nothing up.
func (e *Engine) needOf(template model.Ref, manifest map[string]any) (room.Need, schedule.Workload) {
	if manifest == nil {
		return room.Need{}, schedule.Workload{}
	}
	ev := e.program.For(template, tree.View(manifest))
	load := schedule.WorkloadOf(ev)
	return schedule.NeedOf(ev, load), load
}

// RoomTakenBy returns what the pods of a copy request.
func (e *Engine) RoomTakenBy(template model.Ref, manifest map[string]any) model.Load {
	need, load := e.needOf(template, manifest)
	return need.For(int64(load.Count))
}

func manifestOf(w *workapi.Work) map[string]any {
	manifest, err := model.Manifest(w)
	if err != nil {
		return nil
	}
	return manifest.Object
}

func progressOf(reported model.CopyStatus) room.Progress {
	made, _ := podsMade(reported)
	allMade := !reported.Stale && reported.Replicas != nil && made >= *reported.Replicas
	switch {
	case !reported.Applied:
		return room.Unanswered
	case reported.State != rules.ReasonProgressing, allMade:
		return room.Started
	case len(reported.Status) > 0:
		return room.Starting
	}
	return room.Unanswered
}

// podsMade goes by the field that the scale subresource has made usual.
func podsMade(reported model.CopyStatus) (count int32, tells bool) {
	return model.CountIn(reported.Status, fieldpath.At("replicas"))
}
