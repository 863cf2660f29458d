// Package work applies each Work to its member. Every member has a queue and
// workers of its own, so that one that is slow or dead delays no other.
package work

import (
	"cmp"
	"context"
	"maps"
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/member"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/internal/reload"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// Dispatcher runs a reconciler for each cluster that has Works.
type Dispatcher struct {
	hub       *hub.Hub
	templates *queue.Templates // for their urgency, and the length of their backlog
	rules     *reload.Rules
	members   *member.Pool
	events    *observe.Events
	workers   int // for each member

	mu          sync.Mutex
	reconcilers map[string]*reconciler
	ctx         context.Context // nil until Run
	running     sync.WaitGroup
}

// New returns a Dispatcher that listens to the hub, the rules and the members, and works once it is Run.
func New(h *hub.Hub, templates *queue.Templates, rules *reload.Rules, members *member.Pool, events *observe.Events, workers int) *Dispatcher {
	d := &Dispatcher{
		hub: h, templates: templates, rules: rules, members: members, events: events,
		workers: workers, reconcilers: map[string]*reconciler{},
	}
	h.OnWork = append(h.OnWork, d.workChanged)
	h.OnCluster = append(h.OnCluster, d.clusterChanged)
	members.OnChange(d.enqueueCluster)
	rules.OnChange(func() {
		for _, cluster := range h.Clusters() {
			d.enqueueCluster(cluster.Name())
		}
	})
	return d
}

// Run reconciles until ctx ends. Call it once the hub and the rules are loaded.
func (d *Dispatcher) Run(ctx context.Context) error {
	d.mu.Lock()
	d.ctx = ctx
	for _, r := range d.reconcilers {
		d.start(r)
	}
	d.mu.Unlock()
	<-ctx.Done()
	d.mu.Lock()
	d.ctx = nil
	d.mu.Unlock()
	d.running.Wait()
	return nil
}

func (d *Dispatcher) workChanged(before, after *workapi.Work, _ bool) {
	w := cmp.Or(after, before)
	cluster, ok := karmada.ClusterOf(w.Namespace)
	switch answer := engine.Answer(w); {
	case !ok:
	case !hub.OnlyAnswered(before, after):
		subject, _ := engine.WorkSubject(w)
		d.enqueue(cluster, d.templates.Priority(subject), w.Name)
	case answer != nil && answer.Reason == engine.ReasonRefused:
		// To act on it would cut the backoff short, and for ever if the member words each refusal anew.
	default:
		d.enqueue(cluster, queue.Backlog, w.Name)
	}
	if after == nil {
		d.events.Forget(w.UID)
	}
}

// clusterChanged passes over the status, which changes often; the pool tells when a member comes or goes.
func (d *Dispatcher) clusterChanged(before, after *clusterapi.Cluster, _ bool) {
	if before == nil || after == nil || before.Generation != after.Generation ||
		!maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations) {
		d.enqueueCluster(cmp.Or(after, before).Name)
	}
}

func (d *Dispatcher) enqueueCluster(cluster string) {
	var names []string
	for _, w := range d.hub.WorksIn(karmada.WorkNamespace(cluster)) {
		names = append(names, w.Name)
	}
	d.enqueue(cluster, queue.Backlog, names...)
}

// enqueue also makes the cluster's reconciler when it is first needed.
func (d *Dispatcher) enqueue(cluster string, priority int, works ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	r := d.reconcilers[cluster]
	if r == nil {
		r = &reconciler{
			Dispatcher: d, cluster: cluster, queue: queue.New[string]("work-" + cluster),
			refusals: workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRefusalWait, lastRefusalWait),
		}
		d.reconcilers[cluster] = r
		if d.ctx != nil {
			d.start(r)
		}
	}
	r.queue.Put(priority, works...)
	if d.vacant(cluster) {
		r.queue.Put(queue.Last, retirement)
	}
}

// retirement stands last in the queue of a cluster that is gone with all its Works. No Work has this name.
const retirement = ""

func (d *Dispatcher) vacant(cluster string) bool {
	return d.hub.Cluster(cluster) == nil && len(d.hub.WorksIn(karmada.WorkNamespace(cluster))) == 0
}

// retire ends a reconciler, unless its cluster has come back.
func (d *Dispatcher) retire(r *reconciler) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.reconcilers[r.cluster] == r && d.vacant(r.cluster) {
		delete(d.reconcilers, r.cluster)
		r.stop()
	}
}

func (d *Dispatcher) start(r *reconciler) {
	ctx, stop := context.WithCancel(d.ctx)
	r.stop = stop
	logger := log.FromContext(ctx).WithValues("controller", "work", "cluster", r.cluster)
	options := r.queue.Options(d.workers, logger, "work")
	options.Reconciler = r
	d.running.Go(func() {
		c, err := controller.NewTypedUnmanaged("work-"+r.cluster, options)
		if err == nil {
			err = c.Start(ctx)
		}
		if err != nil {
			logger.Error(err, "The member's reconciler has stopped")
		}
	})
}
