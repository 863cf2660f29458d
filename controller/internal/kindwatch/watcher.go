// Package kindwatch watches the hub's templates. Any kind can be one, so it starts a cache
// for each kind that a policy, binding, Work, dependency or claim mark names, and stops it when none does.
package kindwatch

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
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/model"
)

// The indexes of a kind's cache, beside that by namespace.
const (
	byName   = "name"
	byHolder = "holder"
)

// Watcher has a cache for each of those kinds.
type Watcher struct {
	// Loaded, if set before the start, is called when a kind's cache has all its objects.
	Loaded func(schema.GroupKind)
	// Troubled is like Loaded, for when [Watcher.Trouble] begins or ends.
	Troubled func(schema.GroupKind)
	// InUse, if set before the start, keeps the watch of a kind that no policy or binding names.
	InUse func(schema.GroupKind) bool

	hub     *hub.Hub
	label   string
	changed Handler
	wake    chan struct{}
	pinned  []schema.GroupKind
	// discoveryStale is set when a policy changes, as it may name a version that a CRD has just gained.
	discoveryStale atomic.Bool
	readings       queue.PerKey[schema.GroupKind, reading]

	mu     sync.RWMutex
	caches map[schema.GroupKind]*kube.Cache // nil for a kind that is wanted, and not watched yet
}

// Handler is a [kube.Handler] for objects of any kind.
type Handler func(ref model.Ref, before, after *kube.Item, initial bool)

// NewWatcher returns a watcher of all objects or, given a claim label, of those that have it.
// The pinned kinds are watched whether or not anything names them.
func NewWatcher(h *hub.Hub, label string, changed Handler, pinned ...schema.GroupKind) *Watcher {
	w := &Watcher{hub: h, label: label, changed: changed, pinned: pinned, wake: make(chan struct{}, 1), caches: map[schema.GroupKind]*kube.Cache{}}
	for _, kind := range pinned {
		w.Want(kind)
	}
	return w
}

// PolicyChanged asks for the kinds that a policy names. The policy is nil if it was deleted.
func (w *Watcher) PolicyChanged(policy *claim.Policy, initial bool) {
	if policy == nil {
		return
	}
	if !initial {
		w.discoveryStale.Store(true)
	}
	for _, pattern := range policy.Reach() {
		if !(model.Ref{Group: pattern.Group}).Reserved() {
			w.Want(pattern.GroupKind())
		}
	}
}

// Want asks for a kind to be watched. It never blocks.
func (w *Watcher) Want(kind schema.GroupKind) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, known := w.caches[kind]; known {
		return
	}
	if kind != model.AnyKind { // run asks the hub what that stands for.
		w.caches[kind] = nil
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Get returns a kind's cache, or nil if it is not watched.
func (w *Watcher) Get(kind schema.GroupKind) *kube.Cache {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if cache := w.caches[kind]; cache != nil && !cache.Stopped() {
		return cache
	}
	return nil
}

func (w *Watcher) wanted() []schema.GroupKind {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return slices.Collect(maps.Keys(w.caches))
}

// Start makes the Watcher a controller's Source. It watches until ctx ends.
func (w *Watcher) Start(ctx context.Context, _ workqueue.TypedRateLimitingInterface[model.Ref]) error {
	go w.run(ctx)
	go w.findMarked(ctx)
	return nil
}

// String names the Source in the log.
func (*Watcher) String() string { return "templates" }

func (w *Watcher) run(ctx context.Context) {
	retry, review := time.Tick(w.hub.Timing.Recheck), time.Tick(w.hub.Timing.Resync)
	failures, versions := map[schema.GroupKind]string{}, map[schema.GroupKind][]string{}
	for {
		for _, kind := range w.everyKind() {
			w.Want(kind)
		}
		for _, kind := range w.wanted() {
			err := w.watch(ctx, kind)
			w.review(kind, err)
			if err == nil {
				delete(failures, kind)
				versions[kind] = w.compareVersions(kind, versions[kind])
			} else if failures[kind] != err.Error() {
				failures[kind] = err.Error()
				log.FromContext(ctx).Info("Cannot watch a kind; its objects wait", "kind", kind.String(), "cause", err.Error())
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-review:
			w.dropUnused()
			w.discoveryStale.Store(true)
		case <-retry:
			stale := w.discoveryStale.Swap(false)
			if stale {
				_ = w.hub.API.Refresh() // The next review tries again.
			}
		case <-w.wake:
		}
	}
}

// everyKind returns all that can be a template while a policy selects any kind, and else nothing.
// It asks the hub each time, so that the objects of a new CRD are found within moments.
func (w *Watcher) everyKind() (kinds []schema.GroupKind) {
	if w.label != "" || !slices.Contains(w.hub.Policies.Kinds(), model.AnyKind) {
		return nil
	}
	all, _ := w.hub.API.Kinds() // A group that does not answer is asked again next time.
	for _, k := range all {
		if kube.MayPropagate(k) {
			kinds = append(kinds, k.GroupKind)
		}
	}
	return kinds
}

func (w *Watcher) watch(ctx context.Context, kind schema.GroupKind) error {
	if w.Get(kind) != nil {
		return nil
	}
	served, err := w.hub.API.Kind(kind)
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
	w.mu.Lock()
	defer w.mu.Unlock()
	w.caches[kind] = w.hub.API.Watch(ctx, kube.Preferred(served), w.label, indexers, func(before, after *kube.Item, initial bool) {
		w.changed(refOf(kind, cmp.Or(after, before)), before, after, initial)
	})
	if w.Loaded != nil {
		w.caches[kind].WhenLoaded(func() { w.Loaded(kind) })
	}
	return nil
}

// compareVersions returns those at which a kind is served. If they are new, selectors may match anew, so its objects count as changed.
func (w *Watcher) compareVersions(kind schema.GroupKind, last []string) []string {
	now, err := w.hub.API.Kind(kind)
	cache := w.Get(kind)
	if err != nil || cache == nil {
		return last
	}
	if last != nil && !slices.Equal(last, now.Versions) {
		for _, cached := range cache.GetIndexer().List() {
			item := cached.(*kube.Item)
			w.changed(refOf(kind, item), item, item, false)
		}
	}
	return now.Versions
}

func holderKeys(item *kube.Item) []string {
	var keys []string
	for _, policy := range model.NamedPolicies(item) {
		keys = append(keys, policy.String())
	}
	return keys
}

func (w *Watcher) dropUnused() {
	every := w.everyKind()
	w.mu.Lock()
	defer w.mu.Unlock()
	used := sets.New(w.hub.Policies.Kinds()...).Insert(slices.Concat(w.pinned, every, w.hub.NeededKinds())...)
	for _, ref := range w.hub.Subjects() {
		used.Insert(ref.GroupKind())
	}
	for kind, cache := range w.caches {
		watched := cache != nil && !cache.Stopped()
		inUse := used.Has(kind) || w.InUse != nil && w.InUse(kind)
		if inUse || watched && (!cache.HasSynced() || len(cache.GetIndexer().ListIndexFuncValues(byHolder)) > 0) {
			continue
		}
		delete(w.caches, kind)
		w.readings.Delete(kind)
		if watched {
			cache.Stop()
		}
	}
}
