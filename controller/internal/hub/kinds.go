package hub

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
)

const (
	// KindRetry is how often a kind that is named and not served is looked for.
	KindRetry = 2 * time.Second
	// kindReview is how often the kinds that nothing names any more are dropped.
	kindReview = time.Minute
)

// The indexes of a kind's cache, beside that by namespace.
const (
	byName   = "name"
	byHolder = "holder"
)

// Kinds watches the kinds that policies, bindings, Works or marks name, and no others.
type Kinds struct {
	hub     *Hub
	label   string
	changed func(ref engine.Ref, before, after *kube.Item, initial bool)
	wake    chan struct{}
	pinned  []schema.GroupKind
	// doubt is set when a policy changes, as it may name a version that a CRD has just gained.
	doubt atomic.Bool

	mu     sync.RWMutex
	caches map[schema.GroupKind]*kube.Cache // nil for a kind that is wanted, and not watched yet
}

// NewKinds returns a watcher of all objects or, given a claim label, of those that have it.
// The pinned kinds are watched whether or not anything names them.
func (h *Hub) NewKinds(label string, changed func(ref engine.Ref, before, after *kube.Item, initial bool), pinned ...schema.GroupKind) *Kinds {
	k := &Kinds{hub: h, label: label, changed: changed, pinned: pinned, wake: make(chan struct{}, 1), caches: map[schema.GroupKind]*kube.Cache{}}
	for _, kind := range pinned {
		k.Want(kind)
	}
	h.OnPolicy = append(h.OnPolicy, func(_, after *engine.Policy, _ client.Object, initial bool) {
		if after == nil {
			return
		}
		if !initial {
			k.doubt.Store(true)
		}
		for _, pattern := range after.Reach() {
			if !(engine.Ref{Group: pattern.Group}).Reserved() {
				k.Want(pattern.GroupKind())
			}
		}
	})
	return k
}

// Want asks for a kind to be watched. It never blocks.
func (k *Kinds) Want(kind schema.GroupKind) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, known := k.caches[kind]; known {
		return
	}
	k.caches[kind] = nil
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// Get returns a kind's cache, or nil if it is not watched.
func (k *Kinds) Get(kind schema.GroupKind) *kube.Cache {
	k.mu.RLock()
	defer k.mu.RUnlock()
	if cache := k.caches[kind]; cache != nil && !cache.Stopped() {
		return cache
	}
	return nil
}

func (k *Kinds) wanted() []schema.GroupKind {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return slices.Collect(maps.Keys(k.caches))
}

// Start begins to watch, until ctx ends.
func (k *Kinds) Start(ctx context.Context) {
	go k.run(ctx)
	go k.findMarked(ctx)
}

func (k *Kinds) run(ctx context.Context) {
	retry, review := time.Tick(KindRetry), time.Tick(kindReview)
	failures, versions := map[schema.GroupKind]string{}, map[schema.GroupKind][]string{}
	for {
		for _, kind := range k.wanted() {
			if err := k.watch(ctx, kind); err == nil {
				delete(failures, kind)
				versions[kind] = k.compareVersions(kind, versions[kind])
			} else if failures[kind] != err.Error() {
				failures[kind] = err.Error()
				log.FromContext(ctx).Info("Cannot watch a kind; its objects wait", "kind", kind.String(), "cause", err.Error())
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-review:
			k.dropUnused()
			k.doubt.Store(true)
		case <-retry:
			if k.doubt.Swap(false) {
				_ = k.hub.API.Refresh() // The next review tries again.
			}
		case <-k.wake:
		}
	}
}

func (k *Kinds) watch(ctx context.Context, kind schema.GroupKind) error {
	if k.Get(kind) != nil {
		return nil
	}
	versions, err := k.hub.API.Versions(kind)
	if err != nil {
		return err
	}
	if !versions[0].Watchable {
		return errors.New("the hub offers no watch for it")
	}
	indexers := toolscache.Indexers{
		toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc,
		byName:                    func(item any) ([]string, error) { return []string{item.(*kube.Item).Name}, nil },
		byHolder:                  func(item any) ([]string, error) { return holderKeys(item.(*kube.Item)), nil },
	}
	// The lock keeps the first events from being reconciled before their cache can be found.
	k.mu.Lock()
	defer k.mu.Unlock()
	k.caches[kind] = k.hub.API.Watch(ctx, versions[0], k.label, indexers, func(before, after *kube.Item, initial bool) {
		k.changed(refOf(kind, cmp.Or(after, before)), before, after, initial)
	})
	return nil
}

// compareVersions returns those at which a kind is served. If they are new, selectors may match anew, so its objects count as changed.
func (k *Kinds) compareVersions(kind schema.GroupKind, last []string) []string {
	now, err := k.hub.API.VersionNames(kind)
	cache := k.Get(kind)
	if err != nil || cache == nil {
		return last
	}
	if last != nil && !slices.Equal(last, now) {
		for _, cached := range cache.Indexer().List() {
			item := cached.(*kube.Item)
			k.changed(refOf(kind, item), item, item, false)
		}
	}
	return now
}

func holderKeys(item *kube.Item) []string {
	var keys []string
	for _, policy := range engine.NamedPolicies(item) {
		keys = append(keys, policy.String())
	}
	return keys
}

func (k *Kinds) dropUnused() {
	k.mu.Lock()
	defer k.mu.Unlock()
	used := sets.New(k.hub.Policies.Kinds()...).Insert(k.pinned...)
	for _, ref := range k.hub.Subjects() {
		used.Insert(ref.GroupKind())
	}
	for kind, cache := range k.caches {
		watched := cache != nil && !cache.Stopped()
		if used.Has(kind) || watched && (!cache.HasSynced() || len(cache.Indexer().ListIndexFuncValues(byHolder)) > 0) {
			continue
		}
		if delete(k.caches, kind); watched {
			cache.Stop()
		}
	}
}

// findMarked looks through every served kind for claim marks. A policy that was
// deleted while no controller ran has left nothing else to find its claims by.
func (k *Kinds) findMarked(ctx context.Context) {
	searched := sets.New[schema.GroupKind]()
	for wait := KindRetry; ; wait = min(2*wait, 5*time.Minute) {
		resources, err := k.hub.API.All()
		for _, resource := range resources {
			kind := resource.GroupKind()
			if !resource.Watchable || searched.Has(kind) || k.Get(kind) != nil || (engine.Ref{Group: kind.Group}).Reserved() {
				continue
			}
			if searchErr := k.search(ctx, resource); searchErr != nil {
				err = searchErr
			} else {
				searched.Insert(kind)
			}
		}
		if err == nil || ctx.Err() != nil {
			return
		}
		log.FromContext(ctx).Info("Could not search every kind for claims; trying again", "cause", err.Error())
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}

func (k *Kinds) search(ctx context.Context, resource kube.Resource) error {
	for _, family := range []karmada.ClaimMarks{karmada.NamespacedClaim, karmada.ClusterWideClaim} {
		if k.label != "" && k.label != family.IDLabel {
			continue
		}
		marked, err := k.hub.API.Any(ctx, resource, family.IDLabel)
		if marked {
			k.Want(resource.GroupKind())
		}
		if marked || err != nil {
			return err
		}
	}
	return nil
}

// Find returns the cached templates that fit a pattern of [engine.Policy.Reach].
func (k *Kinds) Find(pattern engine.Ref) []engine.Ref {
	cache := k.Get(pattern.GroupKind())
	switch {
	case cache == nil:
		return nil
	case pattern.Name != "" && pattern.Namespace != "":
		if cache.Get(pattern.Namespace, pattern.Name) == nil {
			return nil
		}
		return []engine.Ref{pattern}
	case pattern.Name != "":
		return indexed(cache, byName, pattern.Name)
	case pattern.Namespace != "":
		return indexed(cache, toolscache.NamespaceIndex, pattern.Namespace)
	}
	return refsOf(cache, cache.Indexer().List())
}

// All returns every cached object.
func (k *Kinds) All() []engine.Ref {
	var refs []engine.Ref
	for _, kind := range k.wanted() {
		refs = append(refs, k.Find(engine.Ref{Group: kind.Group, Kind: kind.Kind})...)
	}
	return refs
}

// HeldBy returns the cached templates whose marks name a policy.
func (k *Kinds) HeldBy(policy engine.Ref) []engine.Ref {
	var refs []engine.Ref
	for _, kind := range k.wanted() {
		if cache := k.Get(kind); cache != nil {
			refs = append(refs, indexed(cache, byHolder, policy.String())...)
		}
	}
	return refs
}

func indexed(cache *kube.Cache, index, value string) []engine.Ref {
	items, _ := cache.Indexer().ByIndex(index, value)
	return refsOf(cache, items)
}

func refsOf(cache *kube.Cache, items []any) []engine.Ref {
	refs := make([]engine.Ref, len(items))
	for i, item := range items {
		refs[i] = refOf(cache.GroupKind(), item.(*kube.Item))
	}
	return refs
}

func refOf(kind schema.GroupKind, item *kube.Item) engine.Ref {
	return engine.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: item.Namespace, Name: item.Name}
}
