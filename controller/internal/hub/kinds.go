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
	served, err := k.hub.API.Kind(kind)
	if err != nil {
		return err
	}
	if !served.Can("watch") {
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
	k.caches[kind] = k.hub.API.Watch(ctx, kube.Preferred(served), k.label, indexers, func(before, after *kube.Item, initial bool) {
		k.changed(refOf(kind, cmp.Or(after, before)), before, after, initial)
	})
	return nil
}

// compareVersions returns those at which a kind is served. If they are new, selectors may match anew, so its objects count as changed.
func (k *Kinds) compareVersions(kind schema.GroupKind, last []string) []string {
	now, err := k.hub.API.Kind(kind)
	cache := k.Get(kind)
	if err != nil || cache == nil {
		return last
	}
	if last != nil && !slices.Equal(last, now.Versions) {
		for _, cached := range cache.Indexer().List() {
			item := cached.(*kube.Item)
			k.changed(refOf(kind, item), item, item, false)
		}
	}
	return now.Versions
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
		delete(k.caches, kind)
		if watched {
			cache.Stop()
		}
	}
}
