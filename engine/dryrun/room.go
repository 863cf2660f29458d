package dryrun

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/room"
)

// Room returns the account of room. No pods run in a dry run, so what it gives away stays taken, and what it deletes is free at once.
func (w *World) Room() *room.Account {
	if w.room != nil {
		return w.room
	}
	w.room = &room.Account{Frozen: true}
	var states []engine.State
	for ref := range w.bindings.bySubject {
		states = append(states, engine.State{Ref: ref, Clusters: w.clusters, Bindings: w.bindings.of(ref), Works: w.works.of(ref)})
	}
	w.engine.TakeStoredRoom(w.room, states, w.now)
	return w.room
}

// freeRoom is called before a copy is deleted.
func (w *World) freeRoom(member string, object *unstructured.Unstructured) {
	cluster := w.Cluster(member)
	if object == nil || cluster == nil || !room.Reported(cluster) {
		return
	}
	ref := model.RefOf(object)
	if took := w.engine.RoomTakenBy(ref, object.Object); took != nil {
		w.Room().Gone(ref, member, took)
	}
}

// overfilledBy returns the clusters that have no room for what a plan adds to them. The plan has been granted, and not yet carried out.
// Only a placement that goes by capacity is stopped by that. Under any other, the pods wait in the member.
func (w *World) overfilledBy(template model.Ref, plan *engine.Plan) (clusters []string) {
	if plan.Trace.Application == nil {
		return nil
	}
	bound := map[string]int32{}
	for _, target := range w.Targets(template) {
		bound[target.Name] = max(target.Replicas, 1)
	}
	before := w.Room().View(template, *plan.Trace.Application, bound)
	for _, c := range plan.Room.Copies {
		added := c.Takes.Beyond(c.Took)
		if c.Changes && added != nil && before.Fits(c.Cluster, room.Need{Each: added}) < 1 {
			clusters = append(clusters, c.Cluster.Name())
		}
	}
	return clusters
}
