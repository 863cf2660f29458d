package template

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/model"
)

// takeStoredRoom tells the account what was given away before this start, so that no plan gives it again.
func (r *reconciler) takeStoredRoom() {
	rules, clusters, now := r.rules.Engine(), r.hub.Clusters(), time.Now()
	for _, ref := range r.hub.Subjects() {
		state := engine.State{Ref: ref, Clusters: clusters, Bindings: r.hub.Bindings(ref), Works: r.hub.Works(ref)}
		r.room.Grant(ref, rules.StoredRoom(state), now, nil)
	}
}

// commit takes a plan's room and records its parts, both or neither: the other parts follow a choice of clusters as soon as the ledger has it.
// It fails if the plan must not be carried out.
func (r *reconciler) commit(ref model.Ref, plan *engine.Plan, ticket application.Ticket) error {
	now := time.Now()
	var outcome application.Outcome
	granted := r.room.Grant(ref, plan.Room, now, func() bool {
		outcome = r.ledger.Record(ref, plan.Report, ticket, now)
		return !outcome.Retry
	})
	outcome.Retry = !granted
	return r.follow(ref, outcome)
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
