package dryrun

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/contents"
	"tenure.dev/tenure/engine/model"
)

// fork returns a world in which plans can be carried out without a trace in this one.
// The two share their objects, which neither changes, and the policies and CRDs, which only a user's write would.
func (w *World) fork() *World {
	ledger := w.Ledger()
	f := *w
	f.merging = map[schema.GroupVersionKind]*managedfields.FieldManager{}
	f.objects = cloneNested(w.objects)
	f.clusters = slices.Clone(w.clusters)
	f.bindings = w.bindings.clone()
	f.works = w.works.clone()
	f.needs = needs{byWork: maps.Clone(w.needs.byWork), works: cloneNested(w.needs.works), changed: sets.New[model.Need]()}
	f.apps = applications{ledger: ledger.Clone(), woken: sets.New[model.Ref]()}
	f.room = w.Room().Clone()
	f.holders = map[model.Ref]contents.Holders{}
	f.lastDeleted = maps.Clone(w.lastDeleted)
	f.trusted = maps.Clone(w.trusted)
	f.deleted = maps.Clone(w.deleted)
	f.inventories = maps.Clone(w.inventories)
	for member, kinds := range w.inventories {
		f.inventories[member] = inventory{}
		for kind, byNamespace := range kinds {
			f.inventories[member][kind] = cloneNested(byNamespace)
		}
	}
	return &f
}

func (t *table[T]) clone() table[T] {
	return table[T]{items: maps.Clone(t.items), subjects: maps.Clone(t.subjects), bySubject: cloneNested(t.bySubject)}
}

func cloneNested[Inner ~map[K2]V, K1, K2 comparable, V any](outer map[K1]Inner) map[K1]Inner {
	outer = maps.Clone(outer)
	for key, inner := range outer {
		outer[key] = maps.Clone(inner)
	}
	return outer
}
