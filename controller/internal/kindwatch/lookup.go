package kindwatch

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	toolscache "k8s.io/client-go/tools/cache"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine"
)

// Find returns the cached templates that fit a pattern of [engine.Policy.Reach].
func (w *Watcher) Find(pattern engine.Ref) []engine.Ref {
	if pattern.GroupKind() == engine.AnyKind {
		var refs []engine.Ref
		for _, kind := range w.wanted() {
			pattern.Group, pattern.Kind = kind.Group, kind.Kind
			refs = append(refs, w.Find(pattern)...)
		}
		return refs
	}
	cache := w.Get(pattern.GroupKind())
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
	return refsOf(cache, cache.GetIndexer().List())
}

// All returns every cached object.
func (w *Watcher) All() []engine.Ref {
	return w.Find(engine.Ref{Group: engine.AnyKind.Group, Kind: engine.AnyKind.Kind})
}

// Object returns a cached object, or nil.
func (w *Watcher) Object(ref engine.Ref) (*unstructured.Unstructured, error) {
	if cache := w.Get(ref.GroupKind()); cache != nil {
		if item := cache.Get(ref.Namespace, ref.Name); item != nil {
			return item.Object(cache.Resource)
		}
	}
	return nil, nil
}

// HeldBy returns the cached templates whose marks name a policy.
func (w *Watcher) HeldBy(policy engine.Ref) []engine.Ref {
	var refs []engine.Ref
	for _, kind := range w.wanted() {
		if cache := w.Get(kind); cache != nil {
			refs = append(refs, indexed(cache, byHolder, policy.String())...)
		}
	}
	return refs
}

func indexed(cache *kube.Cache, index, value string) []engine.Ref {
	items, _ := cache.GetIndexer().ByIndex(index, value)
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

// Latest returns the n cached objects of a kind that changed last.
func (w *Watcher) Latest(kind schema.GroupKind, n int) []engine.Ref {
	cache := w.Get(kind)
	if cache == nil {
		return nil
	}
	items := cache.GetIndexer().List()
	slices.SortFunc(items, func(a, b any) int {
		order, _ := resourceversion.CompareResourceVersion(b.(*kube.Item).ResourceVersion, a.(*kube.Item).ResourceVersion)
		return order
	})
	return refsOf(cache, items[:min(n, len(items))])
}
