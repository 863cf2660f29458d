package work

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// A stand-in is the hub's loop for a member that it does not reach: one in pull mode, or without a Cluster.
// It talks only to the hub, so all stand-ins share one queue and its workers. Those of a member's own take a megabyte.

// workKey is a key of that queue.
type workKey struct{ cluster, work string }

func (k workKey) String() string { return karmada.WorkNamespace(k.cluster) + "/" + k.work }

// ref is the object that a stand-in's requests are about, so those that hang for one cluster leave workers for the others.
func (k workKey) ref() model.Ref {
	return model.Ref{Group: workapi.GroupVersion.Group, Kind: "Work", Namespace: karmada.WorkNamespace(k.cluster), Name: k.work}
}

// isStandIn reports whether the loop is one. It has no queue then.
func (l *loop) isStandIn() bool { return l.queue.PriorityQueue == nil }

// needsOwnLoop reports whether this process is to write to a member.
func (d *dispatcher) needsOwnLoop(cluster *model.Cluster) bool {
	return d.InMember || cluster != nil && cluster.Object().Spec.SyncMode != clusterapi.Pull
}

// enqueue puts a Work into its loop's queue, or into that of the stand-ins.
func (d *dispatcher) enqueue(l *loop, priority int, w *workapi.Work) {
	switch {
	case !l.isStandIn():
		l.queue.Put(priority, w.Name)
	case !l.leavesToAgent(w):
		d.standIns.Put(priority, workKey{l.cluster, w.Name})
	}
}

// leavesToAgent reports whether [loop.connect] is sure to find nothing for the hub to do, as it does for nearly all Works.
// Whatever ends that is an event of the Work, the Cluster or the pool, and so has the Work enqueued again.
func (l *loop) leavesToAgent(w *workapi.Work) bool {
	cluster := l.Hub.Cluster(l.cluster)
	if cluster == nil || model.Unjoining(cluster) {
		return false
	}
	_, err := l.Members.Get(l.cluster)
	agentIsDown := errors.As(err, new(*members.Fault))
	inOrder := w.DeletionTimestamp == nil && slices.Contains(w.Finalizers, karmada.WorkFinalizer)
	return inOrder && !agentIsDown
}

// runStandIns works off their queue until ctx ends. Its workers start once there are rules.
func (d *dispatcher) runStandIns(ctx context.Context) {
	logger := log.FromContext(ctx).WithValues("controller", "stand-in")
	rulesChanged := queue.SignalSource[workKey](&d.Rules.Changed, func() {
		for cluster, l := range d.loops.Range {
			if l.(*loop).isStandIn() {
				d.queue.Add(cluster.(string))
			}
		}
	})
	controller := d.standIns.Isolating(workKey.ref).Controller(logger, "work", d.Workers, d.standIn, rulesChanged)
	if err := controller.Start(ctx); err != nil && ctx.Err() == nil {
		logger.Error(err, "The stand-ins have stopped")
	}
	for _, l := range d.loops.Range {
		if l.(*loop).isStandIn() {
			l.(*loop).retire()
		}
	}
}

func (d *dispatcher) standIn(ctx context.Context, key workKey) (reconcile.Result, error) {
	l := d.loops.Get(key.cluster)
	if l == nil || !l.isStandIn() {
		return reconcile.Result{}, nil
	}
	l.passes.RLock()
	defer l.passes.RUnlock()
	if l.retired {
		return reconcile.Result{}, nil
	}
	return l.Reconcile(ctx, key.work)
}
