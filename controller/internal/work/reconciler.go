package work

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/member"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
)

const (
	// A refusal is tried again, ever more slowly, as the member may come to accept it.
	firstRefusalWait = time.Second
	lastRefusalWait  = 5 * time.Minute
	// pollWait is for what no watch reports: a foreign object going, a kind being installed.
	pollWait = 10 * time.Second
	// maxRequests is enough for a takeover and some conflicts.
	maxRequests = 8
)

// reconciler applies the Works of one cluster.
type reconciler struct {
	*Dispatcher
	cluster  string
	queue    queue.Queue[string]
	stop     func()
	refusals workqueue.TypedRateLimiter[string]
	journal  queue.Journal[string]
	fights   fights
	held     heldReports
	watches  watches
}

// pass is one reconciliation of one Work.
type pass struct {
	*reconciler
	engine *engine.Engine
	state  engine.WorkState
	copies *copies // nil if the member cannot be asked

	live      bool          // the state was read past the caches
	transient error         // why it is worth trying again soon
	wait      time.Duration // until a repair that was put off is due
}

// Reconcile brings one Work's copy and status into line.
func (r *reconciler) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	if name == retirement {
		r.retire(r)
		return reconcile.Result{}, nil
	}
	w := r.hub.Work(karmada.WorkNamespace(r.cluster), name)
	if report, waits := r.held.take(name, w); waits {
		return reconcile.Result{}, nil
	} else if report != nil {
		return r.deliver(ctx, name, report), nil
	}
	if w == nil {
		r.refusals.Forget(name)
		r.journal.Forget(name)
		r.fights.forget(r.cluster, name)
		return reconcile.Result{}, nil
	}
	p := &pass{reconciler: r, engine: r.rules.Engine()}
	if err := p.prepare(w, r.hub.Cluster(r.cluster)); errors.Is(err, member.ErrNotProbed) {
		return reconcile.Result{}, nil // The probe's end enqueues.
	}
	cached := p.copies.cached(ctx, p.state.Manifest)
	if r.journal.Behind(name, present(w, cached)...) {
		return reconcile.Result{RequeueAfter: queue.CatchUp, Priority: new(queue.Backlog)}, nil
	}
	switch {
	case p.copies == nil:
	case cached != nil:
		p.observe(cached.Object(p.copies.resource))
	case len(w.Status.Conditions) > 0 || w.DeletionTimestamp != nil:
		p.observe(p.copies.get(ctx, p.state.Manifest))
	default:
		// A new Work seldom finds its name taken. If it does, the apply, which only creates, says so.
	}

	plan, err := p.run(ctx)
	if err != nil {
		return reconcile.Result{}, err
	} else if plan == nil {
		return reconcile.Result{RequeueAfter: p.wait}, nil
	}
	if p.hold(plan) {
		return reconcile.Result{}, nil
	}
	return p.finish(ctx, plan)
}

func present(w *workapi.Work, cached *kube.Item) []metav1.Object {
	if cached == nil {
		return []metav1.Object{w}
	}
	return []metav1.Object{w, cached}
}

func (r *reconciler) copyChanged(before, after *kube.Item, _ bool) {
	for _, item := range []*kube.Item{before, after} {
		if item != nil && item.Annotations[karmada.WorkNamespaceAnnotation] == karmada.WorkNamespace(r.cluster) {
			r.queue.Put(queue.Backlog, item.Annotations[karmada.WorkNameAnnotation])
		}
	}
}
