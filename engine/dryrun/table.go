package dryrun

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine"
)

// table holds bindings or Works, and finds them by the template that they are for.
type table[T engine.Object] struct {
	items     map[engine.Ref]T
	subjects  map[engine.Ref]engine.Ref
	bySubject map[engine.Ref]sets.Set[engine.Ref]
}

func (t *table[T]) put(item T, subject engine.Ref) {
	if t.items == nil {
		t.items, t.subjects, t.bySubject = map[engine.Ref]T{}, map[engine.Ref]engine.Ref{}, map[engine.Ref]sets.Set[engine.Ref]{}
	}
	ref := engine.RefOf(item)
	t.remove(ref)
	if t.bySubject[subject] == nil {
		t.bySubject[subject] = sets.New[engine.Ref]()
	}
	t.items[ref], t.subjects[ref] = item, subject
	t.bySubject[subject].Insert(ref)
}

func (t *table[T]) remove(ref engine.Ref) {
	if subject, ok := t.subjects[ref]; ok {
		t.bySubject[subject].Delete(ref)
		delete(t.items, ref)
		delete(t.subjects, ref)
	}
}

// of returns a template's items, in order.
func (t *table[T]) of(subject engine.Ref) []T {
	var items []T
	for _, ref := range slices.SortedFunc(maps.Keys(t.bySubject[subject]), engine.Ref.Compare) {
		items = append(items, t.items[ref])
	}
	return items
}
