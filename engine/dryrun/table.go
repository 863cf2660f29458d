package dryrun

import (
	"slices"

	"tenure.dev/tenure/engine"
)

// table holds bindings or Works, and finds them by the template that they are for.
type table[T engine.Object] struct {
	items     map[engine.Ref]T
	subjects  map[engine.Ref]engine.Ref
	bySubject map[engine.Ref][]engine.Ref
}

func (t *table[T]) put(item T, subject engine.Ref) {
	if t.items == nil {
		t.items, t.subjects, t.bySubject = map[engine.Ref]T{}, map[engine.Ref]engine.Ref{}, map[engine.Ref][]engine.Ref{}
	}
	ref := engine.RefOf(item)
	t.remove(ref)
	t.items[ref], t.subjects[ref], t.bySubject[subject] = item, subject, append(t.bySubject[subject], ref)
	slices.SortFunc(t.bySubject[subject], engine.Ref.Compare)
}

func (t *table[T]) remove(ref engine.Ref) {
	if subject, ok := t.subjects[ref]; ok {
		t.bySubject[subject] = slices.DeleteFunc(t.bySubject[subject], func(r engine.Ref) bool { return r == ref })
		delete(t.items, ref)
		delete(t.subjects, ref)
	}
}

func (t *table[T]) of(subject engine.Ref) []T {
	var items []T
	for _, ref := range t.bySubject[subject] {
		items = append(items, t.items[ref])
	}
	return items
}
