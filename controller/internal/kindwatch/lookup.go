package kindwatch

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	toolscache "k8s.io/client-go/tools/cache"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine/model"
)

// Find returns the cached templates that fit a pattern of [claim.Policy.Reach].
func (w *Watcher) Find(pattern model.Ref) []model.Ref {
	if pattern.GroupKind() == model.AnyKind {
		var refs []model.Ref
		for _, kind := range w.wanted() {
			pattern.Group = kind.Group
			pattern.Kind = kind.Kind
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
		return []model.Ref{pattern}
	case pattern.Name != "":
		return indexed(cache, byName, pattern.Name)
	case pattern.Namespace != "":
		return indexed(cache, toolscache.NamespaceIndex, pattern.Namespace)
	}
	return refsOf(cache, cache.GetIndexer().List())
}

// All returns every cached object.
func (w *Watcher) All() []model.Ref {
	return w.Find(model.Ref{Group: model.AnyKind.Group, Kind: model.AnyKind.Kind})
}

// Loading reports whether some kind that is wanted has yet to be loaded, and is still expected to be.
func (w *Watcher) Loading() bool {
	return slices.ContainsFunc(slices.Concat(w.wanted(), w.everyKind()), func(kind schema.GroupKind) bool {
		if w.Has(kind) || w.Trouble(kind) != nil {
			return false
		}
		_, err := w.hub.API.Kind(kind)
		return !meta.IsNoMatchError(err)
	})
}

// Has reports whether the cache of a kind tells which objects there are.
func (w *Watcher) Has(kind schema.GroupKind) bool {
	cache := w.Get(kind)
	return cache != nil && cache.HasSynced() && w.Trouble(kind) == nil
}

// Object returns a cached object, or nil.
func (w *Watcher) Object(ref model.Ref) (*unstructured.Unstructured, error) {
	if cache := w.Get(ref.GroupKind()); cache != nil {
		if item := cache.Get(ref.Namespace, ref.Name); item != nil {
			return item.Object(cache.Resource)
		}
	}
	return nil, nil
}

// HeldBy returns the cached templates whose marks name a policy.
func (w *Watcher) HeldBy(policy model.Ref) []model.Ref {
	var refs []model.Ref
	for _, kind := range w.wanted() {
		if cache := w.Get(kind); cache != nil {
			refs = append(refs, indexed(cache, byHolder, policy.String())...)
		}
	}
	return refs
}

func indexed(cache *kube.Cache, index, value string) []model.Ref {
	items, _ := cache.GetIndexer().ByIndex(index, value)
	return refsOf(cache, items)
}

func refsOf(cache *kube.Cache, items []any) []model.Ref {
	refs := make([]model.Ref, len(items))
	for i, item := range items {
		refs[i] = refOf(cache.GroupKind(), item.(*kube.Item))
	}
	return refs
}

func refOf(kind schema.GroupKind, item *kube.Item) model.Ref {
	return model.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: item.Namespace, Name: item.Name}
}

// Latest returns the n cached objects of a kind that changed last.
func (w *Watcher) Latest(kind schema.GroupKind, n int) []model.Ref {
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
