package companion

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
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
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/rules"
)

var claimLabels = []string{karmada.NamespacedClaim.IDLabel, karmada.ClusterWideClaim.IDLabel}

const byPolicy = "policy"

// marks removes stale claim marks from templates and bindings. It watches only marked objects.
type marks struct {
	*companion
	api   *kube.API
	grace time.Duration
	wake  chan struct{}

	mu     sync.Mutex
	queue  workqueue.TypedInterface[engine.Ref]
	caches map[schema.GroupKind][]*kube.Cache // one for each claim label; none for a kind that is only wanted

	searched   sets.Set[schema.GroupKind] // nil once all kinds have been
	staleSince map[engine.Ref]time.Time   // of the one worker
}

func setupMarks(mgr manager.Manager, c *companion, grace time.Duration) error {
	api, err := kube.New(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	m := &marks{
		companion: c, api: api, grace: grace, wake: make(chan struct{}, 1),
		caches: map[schema.GroupKind][]*kube.Cache{}, searched: sets.New[schema.GroupKind](), staleSince: map[engine.Ref]time.Time{},
	}
	m.want(bindingOf(engine.Ref{}).GroupKind())
	m.want(bindingOf(engine.Ref{Namespace: "any"}).GroupKind())
	c.rules.OnChange(func() { m.enqueue(func(cached toolscache.Indexer) []any { return cached.List() }) })
	c.hub.OnPolicy = append(c.hub.OnPolicy, m.policyChanged)
	return builder.TypedControllerManagedBy[engine.Ref](mgr).Named("marks").
		WatchesRawSource(source.TypedFunc[engine.Ref](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[engine.Ref]) error {
			m.queue = queue // Nothing uses it before there is a cache.
			go func() {
				if c.awaitRules(ctx) {
					repeat(ctx, m.wake, "Could not watch every kind for marks; trying again", m.watch)
				}
			}()
			return nil
		})).
		Complete(reconcile.TypedFunc[engine.Ref](m.reconcile))
}

func bindingOf(template engine.Ref) engine.Ref {
	ref := engine.Ref{Group: bindingapi.GroupVersion.Group, Kind: bindingapi.Kind, Namespace: template.Namespace, Name: template.BindingName()}
	if ref.Namespace == "" {
		ref.Kind = bindingapi.ClusterKind
	}
	return ref
}

func (m *marks) want(kind schema.GroupKind) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, known := m.caches[kind]; !known {
		m.caches[kind] = nil
		signal(m.wake)
	}
}

func (m *marks) policyChanged(before, after *engine.Policy, _ client.Object, _ bool) {
	policy := cmp.Or(after, before)
	if policy == nil {
		return
	}
	for _, pattern := range policy.Reach() {
		m.want(pattern.GroupKind())
	}
	m.enqueue(func(cached toolscache.Indexer) []any {
		items, _ := cached.ByIndex(byPolicy, policy.Ref().String())
		return items
	})
}

func (m *marks) enqueue(pick func(toolscache.Indexer) []any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for kind, caches := range m.caches {
		for _, cache := range caches {
			for _, item := range pick(cache.Indexer()) {
				m.queue.Add(refOf(kind, item.(*kube.Item)))
			}
		}
	}
}

func refOf(kind schema.GroupKind, item *kube.Item) engine.Ref {
	return engine.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: item.Namespace, Name: item.Name}
}

// watch starts the caches that are missing.
func (m *marks) watch(ctx context.Context) error {
	errs := []error{m.search(ctx)}
	m.mu.Lock()
	all := maps.Clone(m.caches)
	m.mu.Unlock()
	for kind, caches := range all {
		if caches != nil && !slices.ContainsFunc(caches, (*kube.Cache).Stopped) {
			continue
		}
		if versions, err := m.api.Versions(kind); err == nil && versions[0].Watchable {
			m.follow(ctx, versions[0])
		} else if !meta.IsNoMatchError(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// search wants every kind that has marks. Those of a policy that has gone cannot be found otherwise.
func (m *marks) search(ctx context.Context) error {
	if m.searched == nil {
		return nil
	}
	resources, err := m.api.All()
	for _, resource := range resources {
		kind := resource.GroupKind()
		if !resource.Watchable || m.searched.Has(kind) || (engine.Ref{Group: kind.Group}).Reserved() {
			continue
		}
		m.searched.Insert(kind)
		for _, label := range claimLabels {
			if marked, failure := m.api.Any(ctx, resource, label); marked {
				m.want(kind)
			} else if failure != nil {
				err = failure
				m.searched.Delete(kind)
			}
		}
	}
	if err == nil {
		m.searched = nil
	}
	return err
}

func (m *marks) follow(ctx context.Context, resource kube.Resource) {
	kind := resource.GroupKind()
	indexers := toolscache.Indexers{byPolicy: func(item any) (keys []string, _ error) {
		for _, policy := range engine.NamedPolicies(item.(*kube.Item)) {
			keys = append(keys, policy.String())
		}
		return keys, nil
	}}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, cache := range m.caches[kind] {
		cache.Stop()
	}
	m.caches[kind] = nil
	for _, label := range claimLabels {
		m.caches[kind] = append(m.caches[kind], m.api.Watch(ctx, resource, label, indexers, func(before, after *kube.Item, _ bool) {
			ref := refOf(kind, cmp.Or(after, before))
			m.queue.Add(ref)
			m.queue.Add(bindingOf(ref))
		}))
	}
}

// cached returns a marked object, or nil.
func (m *marks) cached(ref engine.Ref) (*unstructured.Unstructured, error) {
	m.mu.Lock()
	caches := m.caches[ref.GroupKind()]
	m.mu.Unlock()
	for _, cache := range caches {
		if item := cache.Get(ref.Namespace, ref.Name); item != nil {
			return item.Object(cache.Resource)
		}
	}
	return nil, nil
}

// live returns an object past the cache, or nil.
func (m *marks) live(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	versions, err := m.api.Versions(ref.GroupKind())
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return m.api.Get(ctx, versions[0], ref.Namespace, ref.Name)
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
	resource, err := m.api.Resource(object.GroupVersionKind())
	if err != nil {
		return err
	}
	// If the detector has claimed the object meanwhile, the patch fails.
	if _, err := m.api.Patch(ctx, resource, object, stale.Cleaned); err != nil {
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
		marked.Policies, err = m.livePolicies(ctx, object)
	}
	versions, versionsErr := m.api.Versions(subject.GroupKind())
	if err != nil || versionsErr != nil && !meta.IsNoMatchError(versionsErr) {
		return nil, cmp.Or(err, versionsErr)
	}
	for _, resource := range versions {
		marked.Versions = append(marked.Versions, resource.Version)
	}
	stale, err = m.rules.Engine().StaleMarks(marked)
	failure, _ := errors.AsType[*engine.RuleError](err)
	if m.events.RuleError(ctx, object, failure); stale == nil || len(stale.Removed) == 0 {
		return nil, nil
	}
	return stale, nil
}

func (m *marks) livePolicies(ctx context.Context, object *unstructured.Unstructured) (*engine.Policies, error) {
	policies := &engine.Policies{}
	for _, ref := range engine.NamedPolicies(object) {
		var policy client.Object = &policyapi.PropagationPolicy{}
		if ref.Namespace == "" {
			policy = &policyapi.ClusterPropagationPolicy{}
		}
		if found, err := m.hub.GetLive(ctx, ref.Namespace, ref.Name, policy); err != nil {
			return nil, err
		} else if found {
			policies.Set(hub.NewPolicy(policy))
		}
	}
	return policies, nil
}
