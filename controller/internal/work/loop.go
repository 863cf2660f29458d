package work

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// loop applies the Works of one cluster. Its keys are their names.
type loop struct {
	Config
	cluster      string
	timing       *timing.Timing
	queue        queue.Queue[string]
	stop         func()
	refusals     workqueue.TypedRateLimiter[string]
	ruleRetries  workqueue.TypedRateLimiter[string]
	expectations queue.Expectations[string, basis]
	fights       fights
	statuses     queue.Pacer[string]
	waiting      queue.PerKey[string, waitingSince]
	held         queue.PerKey[string, holding]
	unwritten    unwritten
	watches      watches
	surveys      surveys
	placeholders placeholders

	// passes is held by those of a stand-in, whose workers outlive it. It guards retired.
	passes  sync.RWMutex
	retired bool
}

func newLoop(config Config, cluster string) *loop {
	l := newStandIn(config, cluster)
	l.queue = queue.New[string]("work-"+cluster, l.timing)
	return l
}

func newStandIn(config Config, cluster string) *loop {
	t := config.Hub.Timing
	return &loop{
		Config:       config,
		cluster:      cluster,
		timing:       t,
		refusals:     timing.PerKey[string](t.SlowRetry),
		ruleRetries:  timing.PerKey[string](t.SlowRetry),
		expectations: queue.Expectations[string, basis]{Timeout: t.Expectation},
		fights:       fights{timing: t},
		statuses:     queue.Pacer[string]{Period: t.Status},
	}
}

// run reconciles until ctx ends. Its workers start once there are rules.
func (l *loop) run(ctx context.Context) {
	logger := log.FromContext(ctx).WithValues("controller", "work", "cluster", l.cluster)
	rulesChanged := queue.SignalSource[string](&l.Rules.Changed, func() {
		for _, w := range l.Hub.WorksIn(karmada.WorkNamespace(l.cluster)) {
			l.queue.Put(queue.Backlog, w.Name)
		}
		l.enqueuePlaceholders()
	})
	controller := l.queue.Isolating(l.copyOf).Controller(logger, "work", l.Workers, l.Reconcile, rulesChanged)
	if err := controller.Start(ctx); err != nil && ctx.Err() == nil {
		logger.Error(err, "The member's reconciler has stopped")
	}
	l.retire()
}

// retire ends a loop's part in the metrics, which must not go on counting the fights and reports of a cluster that has gone.
func (l *loop) retire() {
	l.passes.Lock()
	defer l.passes.Unlock()
	l.retired = true
	for name := range l.fights.byWork.Range {
		l.fights.forget(l.cluster, name.(string))
	}
	for name := range l.unwritten.works.Range {
		l.unwritten.forget(name.(string))
	}
}

// copyOf returns the object that a Work writes to in the member, if any.
func (l *loop) copyOf(name string) (ref model.Ref) {
	if w := l.Hub.Work(karmada.WorkNamespace(l.cluster), name); w != nil {
		ref, _ = model.WorkSubject(w) // also that of a Work written by hand
	}
	return ref
}

// pass is one reconciliation of one Work.
type pass struct {
	*loop
	engine     *engine.Engine
	state      apply.WorkState
	connection *members.Connection
	copies     *copies // nil if the member cannot be asked
	pending    bool    // the hub does not have the status in state.Work yet
	found      string  // the cached copy's version at the start

	live          bool          // the state was read past the caches
	sent          bool          // a request has changed the copy
	cause         apply.Cause   // of that request
	outage        bool          // the refusal is the member's own failure
	ruleHasFailed bool          // and the wait is for asking it again
	transient     error         // why it is worth trying again soon
	wait          time.Duration // until what was put off is due
}

// Reconcile brings one Work's copy and status into line.
func (l *loop) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	if namespace, ok := placeholderOf(name); ok {
		return l.relabel(ctx, namespace)
	}
	w := l.Hub.Work(karmada.WorkNamespace(l.cluster), name)
	if w == nil {
		l.refusals.Forget(name)
		l.ruleRetries.Forget(name)
		l.Members.Evidence.Unchecked(l.cluster, name)
		l.expectations.Forget(name)
		l.fights.forget(l.cluster, name)
		l.unwritten.forget(name)
		l.waiting.Delete(name)
		l.held.Delete(name)
		l.surveys.news.Delete(name)
		l.surveys.last.Delete(name)
		l.surveys.pods.Load().forget(name)
		return reconcile.Result{}, nil
	}
	p := &pass{loop: l, engine: l.Rules.Engine()}
	if err := p.prepare(ctx, w, l.Hub.Cluster(l.cluster)); err != nil && w.DeletionTimestamp != nil {
		return reconcile.Result{RequeueAfter: l.timing.Poll, Priority: new(queue.Backlog)}, nil // No event tells that its namespace is going.
	} else if err != nil {
		return reconcile.Result{}, nil // The probe's end enqueues, and so does a change of mode.
	}
	cached := p.copies.cached(ctx, p.state.Manifest)
	p.found = versionOf(cached)
	if l.InMember && cached != nil && l.held.Get(name).work != w.UID {
		l.held.Store(name, holding{work: w.UID})
	}
	view := l.expectations.Compare(name, p.basis(), present(w, cached)...)
	if view == queue.Behind {
		return reconcile.Result{RequeueAfter: l.timing.CatchUp, Priority: new(queue.Backlog)}, nil
	}
	_, newData := l.surveys.news.LoadAndDelete(name)
	switch {
	case p.copies == nil:
	case view == queue.Settled && !newData:
		p.vouch(true)
		return reconcile.Result{}, nil // The only news is the loop's own write of the status.
	case cached != nil:
		p.observe(cached.Object(p.copies.resource))
	case len(p.state.Work.Status.Conditions) > 0 || w.DeletionTimestamp != nil:
		p.observe(p.copies.get(ctx, p.state.Manifest))
	default:
		// A new Work seldom finds its name taken. If it does, the apply, which only creates, says so.
	}

	plan, err := p.step(ctx)
	if plan == nil {
		p.vouch(false)
	}
	if err != nil {
		return reconcile.Result{}, err
	} else if plan == nil {
		return reconcile.Result{RequeueAfter: p.wait}, nil
	}
	p.followUpOnPods(plan)
	return p.finish(ctx, plan)
}

// basis is what a pass plans from, besides the Work and its copy.
type basis struct {
	engine  *engine.Engine
	cluster *model.Cluster
	copies  *copies
}

func (p *pass) basis() basis { return basis{p.engine, p.state.Cluster, p.copies} }

func present(w *workapi.Work, cached *kube.Item) []metav1.Object {
	if cached == nil {
		return []metav1.Object{w}
	}
	return []metav1.Object{w, cached}
}

func (l *loop) copyChanged(before, after *kube.Item, _ bool) {
	for _, item := range []*kube.Item{before, after} {
		if item == nil || item.Annotations[karmada.WorkNamespaceAnnotation] != karmada.WorkNamespace(l.cluster) {
			continue
		}
		name, priority := item.Annotations[karmada.WorkNameAnnotation], queue.Backlog
		if l.unwritten.get(name) != nil {
			priority = queue.Now // Its next turn may be far off, after all those failures.
			if after == nil {
				l.expectations.Forget(name) // The cache will never show a copy that has come and gone.
			}
		}
		l.queue.Put(priority, name)
	}
}
