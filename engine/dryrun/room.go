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

// ShareRoom has the world count room in another's account, or in a clone of that. It is for a world that has only some of that one's templates.
func (w *World) ShareRoom(account *room.Account) { w.room = account }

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
