package companion

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"tenure.dev/tenure/controller/internal/kinds"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/rules"
)

// marks removes stale claim marks from templates and bindings. It watches only marked objects.
type marks struct {
	*companion
	grace    time.Duration
	queue    queue.Queue[engine.Ref]
	watchers []*kinds.Watcher // one for each claim label

	staleSince map[engine.Ref]time.Time // of the one worker
}

func setupMarks(mgr manager.Manager, c *companion, grace time.Duration) error {
	m := &marks{companion: c, grace: grace, queue: queue.New[engine.Ref]("marks"), staleSince: map[engine.Ref]time.Time{}}
	for _, family := range []karmada.ClaimMarks{karmada.NamespacedClaim, karmada.ClusterWideClaim} {
		watcher := kinds.NewWatcher(c.hub, family.IDLabel, m.changed, engine.BindingRef("", "").GroupKind(), engine.BindingRef("any", "").GroupKind())
		m.watchers = append(m.watchers, watcher)
		c.rules.OnChange(func() { m.queue.Put(queue.Backlog, watcher.All()...) })
		c.hub.OnPolicy = append(c.hub.OnPolicy, func(before, after *engine.Policy, _ client.Object, _ bool) {
			m.queue.Put(queue.Now, watcher.HeldBy(cmp.Or(after, before).Ref())...)
		})
	}
	options := m.queue.Options(1, mgr.GetLogger().WithValues("controller", "marks"), "object")
	return builder.TypedControllerManagedBy[engine.Ref](mgr).Named("marks").WithOptions(options).
		WatchesRawSource(source.TypedFunc[engine.Ref](func(ctx context.Context, _ workqueue.TypedRateLimitingInterface[engine.Ref]) error {
			go m.watch(ctx)
			return nil
		})).
		Complete(reconcile.TypedFunc[engine.Ref](m.reconcile))
}

func (m *marks) watch(ctx context.Context) {
	if m.awaitRules(ctx) {
		for _, watcher := range m.watchers {
			watcher.Start(ctx)
		}
	}
}

func (m *marks) changed(ref engine.Ref, _, _ *kube.Item, _ bool) {
	m.queue.Put(queue.Now, ref, engine.BindingRef(ref.Namespace, ref.BindingName()))
}

// cached returns a marked object, or nil.
func (m *marks) cached(ref engine.Ref) (*unstructured.Unstructured, error) {
	for _, watcher := range m.watchers {
		if cache := watcher.Get(ref.GroupKind()); cache != nil {
			if item := cache.Get(ref.Namespace, ref.Name); item != nil {
				return item.Object(cache.Resource)
			}
		}
	}
	return nil, nil
}

// reconcile leaves stale marks to Karmada for the grace period, and then judges them again without a cache.
func (m *marks) reconcile(ctx context.Context, ref engine.Ref) (reconcile.Result, error) {
	stale, err := m.seemsStale(ctx, ref)
	if !stale {
		delete(m.staleSince, ref)
		return reconcile.Result{}, err
	}
	m.staleSince[ref] = cmp.Or(m.staleSince[ref], time.Now())
	if left := m.grace - time.Since(m.staleSince[ref]); left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	return reconcile.Result{}, m.clean(ctx, ref)
}

func (m *marks) clean(ctx context.Context, ref engine.Ref) error {
	stale, err := m.hub.Live.RemoveStaleMarks(ctx, m.rules.Engine(), ref)
	if stale == nil || len(stale.Removed) == 0 {
		return err
	}
	count(rules.Cleanup, stale.Removed)
	m.events.Normal(stale.Cleaned, "StaleMarksRemoved", stale.Causes[0].Message)
	log.FromContext(ctx).Info("Removed stale marks", "cause", stale.Causes[0].Message)
	return nil
}

// seemsStale reports whether, going by the caches, the rules would remove marks from an object.
func (m *marks) seemsStale(ctx context.Context, ref engine.Ref) (bool, error) {
	object, err := m.cached(ref)
	if object == nil {
		return false, err
	}
	marked, subject := engine.Marked{Object: object, Policies: &m.hub.Policies}, engine.MarkSubject(object)
	// A template without marks is in no cache.
	marked.Template, err = m.cached(subject)
	if marked.Template == nil {
		marked.Template, err = m.hub.Live.Object(ctx, subject)
	}
	kind, kindErr := m.hub.API.Kind(subject.GroupKind())
	if err := cmp.Or(kube.IgnoreNotServed(err), kube.IgnoreNotServed(kindErr)); err != nil {
		return false, err
	}
	marked.Versions = kind.Versions
	stale, err := m.rules.Engine().StaleMarks(marked)
	failure, _ := errors.AsType[*engine.RuleError](err)
	m.events.RuleError(ctx, object, failure)
	return stale != nil && len(stale.Removed) > 0, nil
}
