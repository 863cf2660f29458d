// Package work applies each Work to its member. Every member that this process writes to has a loop of its own,
// with a queue and workers, so that one that is slow or dead delays no other.
//
// A loop needs only its member, that member's Works and the rules. It is told the
// priority of each Work, and knows nothing of templates or of other members.
// The dispatcher starts and stops the loops, and routes the hub's events to them. An agent runs the same, for one member.
package work

import (
	"cmp"
	"context"
	"maps"
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/internal/reload"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// Config is what the loops share.
type Config struct {
	Hub     *hub.Hub
	Rules   *reload.Rules
	Members *members.Pool
	Events  *observe.Events
	// Workers is how many Works of each member are reconciled at once.
	Workers int
	// InMember is set in an agent.
	InMember bool
}

// dispatcher is a controller whose keys are the names of clusters.
type dispatcher struct {
	Config
	priority func(template model.Ref) int
	queue    queue.Queue[string]
	loops    queue.PerKey[string, *loop]        // by the cluster's name
	finders  queue.PerKey[string, *strayFinder] // one for each loop but the stand-ins
	standIns queue.Queue[workKey]
	running  sync.WaitGroup
	// namespaces are the hub's. An agent has no such cache.
	namespaces *kube.Cache
}

// Setup adds the dispatcher to a manager. A Work that changes is enqueued at the priority of its template.
func Setup(mgr manager.Manager, config Config, priority func(template model.Ref) int) (Copies, error) {
	if err := config.Hub.IndexCopies(); err != nil {
		return Copies{}, err
	}
	d := &dispatcher{Config: config, priority: priority, queue: queue.New[string]("dispatcher", config.Hub.Timing)}
	if !d.InMember {
		d.standIns = queue.New[workKey]("stand-in", config.Hub.Timing)
	}
	memberChanged := func(_ context.Context, e event.TypedGenericEvent[string], q workqueue.TypedRateLimitingInterface[string]) {
		q.Add(e.Object)
	}
	return Copies{d}, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		defer d.running.Wait()
		ctx = log.IntoContext(ctx, mgr.GetLogger())
		if !d.InMember {
			d.namespaces = d.Hub.API.Watch(ctx, namespaces, "", nil, d.namespaceChanged)
			d.running.Go(func() { d.runStandIns(ctx) })
		}
		dispatch := func(_ context.Context, cluster string) (reconcile.Result, error) {
			d.dispatch(ctx, cluster) // A loop outlives the pass that starts it.
			return reconcile.Result{}, nil
		}
		return d.queue.Controller(mgr.GetLogger().WithValues("controller", "dispatcher"), "cluster", 1, dispatch,
			hub.WorkSource[string](d.Hub, d.workChanged),
			hub.ClusterSource[string](d.Hub, d.clusterChanged),
			source.TypedChannel(d.Members.Changed, handler.TypedFuncs[string, string]{GenericFunc: memberChanged}),
		).Start(ctx)
	}))
}

func (d *dispatcher) workChanged(before, after *workapi.Work, _ bool) {
	w := cmp.Or(after, before)
	if after == nil {
		d.Events.Forget(w.UID)
	}
	cluster, ok := karmada.ClusterOf(w.Namespace)
	if !ok {
		return
	}
	l := d.loops.Get(cluster)
	if l == nil || d.Hub.Cluster(cluster) == nil {
		d.queue.Add(cluster) // Its loop may have to start, or to end.
	}
	switch answer := model.Answer(w); {
	case l == nil:
	case l.isStandIn() && after == nil:
		d.standIns.Put(queue.Backlog, workKey{cluster, w.Name}) // It forgets what it has kept.
	case !hub.OnlyStatusChanged(before, after):
		subject, _ := model.WorkSubject(w)
		d.enqueue(l, d.priority(subject), w)
		if !l.isStandIn() {
			l.enqueuePlaceholderOf(w)
			d.finders.Get(cluster).wake()
		}
	case answer != nil && answer.Reason == model.ReasonRefused:
		// To act on it would cut the backoff short, and for ever if the member words each refusal anew.
	default:
		d.enqueue(l, queue.Backlog, w)
	}
}

// clusterChanged passes over the status, which changes often; the pool tells when a member comes or goes.
func (d *dispatcher) clusterChanged(before, after *clusterapi.Cluster, _ bool) {
	if before == nil || after == nil || before.Generation != after.Generation ||
		!maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations) {
		d.queue.Add(cmp.Or(after, before).Name)
	}
}

// dispatch has a cluster's loop look at all its Works. There is a loop for as long as there is the Cluster, or a Work for it.
func (d *dispatcher) dispatch(ctx context.Context, cluster string) {
	namespace := karmada.WorkNamespace(cluster)
	l := d.loops.Get(cluster)
	if d.Hub.Cluster(cluster) == nil && len(d.Hub.WorksIn(namespace)) == 0 {
		if l != nil && !l.isStandIn() && l.queue.Len() > 0 {
			d.queue.AddAfter(cluster, d.Hub.Timing.CatchUp) // Its queue's depth would stay in the metrics.
		} else if l != nil {
			d.loops.Delete(cluster)
			d.finders.Delete(cluster)
			l.stop()
			d.queue.Add(cluster) // A Work may have come just before the Delete.
		}
		return
	}
	switch own := d.needsOwnLoop(d.Hub.Cluster(cluster)); {
	case l == nil && !own:
		l = newStandIn(d.Config, cluster)
		l.stop = func() { d.running.Go(l.retire) }
		d.loops.Store(cluster, l)
	case l == nil:
		l = d.startLoop(ctx, cluster)
	case l.isStandIn() && own:
		l.stop()
		l = d.startLoop(ctx, cluster)
	}
	if !l.isStandIn() {
		d.finders.Get(cluster).wake()
		l.enqueuePlaceholders()
	}
	for _, w := range d.Hub.WorksIn(namespace) {
		// A user may have changed the template before there was a loop to tell.
		subject, _ := model.WorkSubject(w)
		d.enqueue(l, d.priority(subject), w)
	}
}

// startLoop starts one with a queue of its own. It stays if the member changes to pull mode, and stands in itself.
func (d *dispatcher) startLoop(ctx context.Context, cluster string) *loop {
	l := newLoop(d.Config, cluster)
	l.placeholders.onHub = d.namespaces
	ctx, l.stop = context.WithCancel(ctx)
	finder := newStrayFinder(l)
	d.finders.Store(cluster, finder)
	d.loops.Store(cluster, l)
	d.running.Go(func() { l.run(ctx) })
	d.running.Go(func() { finder.run(ctx) })
	return l
}
