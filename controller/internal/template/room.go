package template

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// takeStoredRoom tells the account what was given away before this start, so that no plan gives it again.
func (r *reconciler) takeStoredRoom() {
	clusters, now := r.hub.Clusters(), time.Now()
	states := slicesx.Map(r.hub.Subjects(), func(ref model.Ref) engine.State {
		return engine.State{Ref: ref, Clusters: clusters, Bindings: r.hub.Bindings(ref), Works: r.hub.Works(ref)}
	})
	unknown := r.rules.Engine().TakeStoredRoom(r.room, states, now)
	r.room.Await(now, unknown...)
	r.queue.Put(queue.Now, unknown...)
}

// offerFreedRoom has the templates that wait for room planned again when some has come free. That may be many, so it does not hurry.
func (r *reconciler) offerFreedRoom(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(context.Context) {
		if waiting := r.room.Wake(time.Now()); waiting != nil {
			r.queue.Put(queue.Backlog, waiting...)
		}
	}, r.timing.FreedRoom)
	return nil
}
