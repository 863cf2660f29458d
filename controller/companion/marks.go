package companion

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/rules"
)

// marks removes stale claim marks from templates and bindings. It watches only marked objects.
type marks struct {
	*companion
	grace time.Duration
	queue hub.Queue[engine.Ref]
	kinds []*hub.Kinds // one for each claim label

	staleSince map[engine.Ref]time.Time // of the one worker
}

func setupMarks(mgr manager.Manager, c *companion, grace time.Duration) error {
	m := &marks{companion: c, grace: grace, queue: hub.NewQueue[engine.Ref]("marks"), staleSince: map[engine.Ref]time.Time{}}
	for _, family := range []karmada.ClaimMarks{karmada.NamespacedClaim, karmada.ClusterWideClaim} {
		kinds := c.hub.NewKinds(family.IDLabel, m.changed, engine.BindingRef("", "").GroupKind(), engine.BindingRef("any", "").GroupKind())
		m.kinds = append(m.kinds, kinds)
		c.rules.OnChange(func() { m.queue.Put(hub.Backlog, kinds.All()...) })
		c.hub.OnPolicy = append(c.hub.OnPolicy, func(before, after *engine.Policy, _ client.Object, _ bool) {
			m.queue.Put(hub.Now, kinds.HeldBy(cmp.Or(after, before).Ref())...)
		})
	}
	return builder.TypedControllerManagedBy[engine.Ref](mgr).Named("marks").WithOptions(m.queue.Options(1)).
		WatchesRawSource(source.TypedFunc[engine.Ref](func(ctx context.Context, _ workqueue.TypedRateLimitingInterface[engine.Ref]) error {
			go m.watch(ctx)
			return nil
		})).
		Complete(reconcile.TypedFunc[engine.Ref](m.reconcile))
}

func (m *marks) watch(ctx context.Context) {
	if m.awaitRules(ctx) {
		for _, kinds := range m.kinds {
			kinds.Start(ctx)
		}
	}
}

func (m *marks) changed(ref engine.Ref, _, _ *kube.Item, _ bool) {
	m.queue.Put(hub.Now, ref, engine.BindingRef(ref.Namespace, ref.BindingName()))
}

// cached returns a marked object, or nil.
func (m *marks) cached(ref engine.Ref) (*unstructured.Unstructured, error) {
	for _, kinds := range m.kinds {
		if cache := kinds.Get(ref.GroupKind()); cache != nil {
			if item := cache.Get(ref.Namespace, ref.Name); item != nil {
				return item.Object(cache.Resource)
			}
		}
	}
	return nil, nil
}

// live returns an object past the cache, or nil.
func (m *marks) live(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	object, err := m.hub.LiveObject(ctx, ref)
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	return object, err
}

// reconcile leaves stale marks to Karmada for the grace period, and then judges them again without a cache.
func (m *marks) reconcile(ctx context.Context, ref engine.Ref) (reconcile.Result, error) {
	object, err := m.cached(ref)
	if err != nil {
		return reconcile.Result{}, err
	}
	stale, err := m.judge(ctx, object, false)
	if stale == nil {
		delete(m.staleSince, ref)
		return reconcile.Result{}, err
	}
	m.staleSince[ref] = cmp.Or(m.staleSince[ref], time.Now())
	if left := m.grace - time.Since(m.staleSince[ref]); left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	return reconcile.Result{}, engine.Redact(ref, m.clean(ctx, ref))
}

func (m *marks) clean(ctx context.Context, ref engine.Ref) error {
	object, err := m.live(ctx, ref)
	if err != nil {
		return err
	}
	stale, err := m.judge(ctx, object, true)
	if stale == nil {
		return err
	}
	resource, err := m.hub.API.Resource(object.GroupVersionKind())
	if err != nil {
		return err
	}
	// If the detector has claimed the object meanwhile, the patch fails.
	if _, err := m.hub.API.Patch(ctx, resource, object, stale.Cleaned); err != nil {
		return client.IgnoreNotFound(err)
	}
	count(rules.Cleanup, stale.Removed)
	m.events.Normal(object, "StaleMarksRemoved", stale.Causes[0].Message)
	log.FromContext(ctx).Info("Removed stale marks", "object", ref.String(), "cause", stale.Causes[0].Message)
	return nil
}

// judge returns nil unless the rules remove marks from the object.
func (m *marks) judge(ctx context.Context, object *unstructured.Unstructured, live bool) (stale *engine.Stale, err error) {
	if object == nil || object.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	marked, subject := engine.Marked{Object: object, Policies: &m.hub.Policies}, engine.MarkSubject(object)
	if subject != engine.RefOf(object) {
		if marked.Template, err = m.cached(subject); live || marked.Template == nil {
			marked.Template, err = m.live(ctx, subject)
		}
	}
	if live && err == nil {
		marked.Policies, _, err = m.hub.LiveHolders(ctx, object)
	}
	versions, versionsErr := m.hub.API.VersionNames(subject.GroupKind())
	if err != nil || versionsErr != nil && !meta.IsNoMatchError(versionsErr) {
		return nil, cmp.Or(err, versionsErr)
	}
	marked.Versions = versions
	stale, err = m.rules.Engine().StaleMarks(marked)
	failure, _ := errors.AsType[*engine.RuleError](err)
	if m.events.RuleError(ctx, object, failure); stale == nil || len(stale.Removed) == 0 {
		return nil, nil
	}
	return stale, nil
}
