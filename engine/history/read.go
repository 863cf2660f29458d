package history

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// Timeline is the histories of some templates as one.
type Timeline struct {
	// Applications are those that were asked for. Several policies can each have one of the same name.
	Applications []model.Application `json:"applications,omitempty"`
	Objects      []model.Ref         `json:"objects"`
	// Entries are in order, the oldest first.
	Entries []Entry `json:"entries"`
}

// Entry is one of a template's.
type Entry struct {
	Object model.Ref `json:"object"`
	model.HistoryEntry
}

// OfObject returns a template's history. It has no Objects unless one of the bindings is the template's.
func OfObject(template model.Ref, bindings []*bindingapi.ResourceBinding) Timeline {
	return timelineOf(bindings, func(b *bindingapi.ResourceBinding) bool { return model.BindingSubject(b) == template })
}

// OfApplication returns the history of what has that name in the namespace, or in none, and of the unclaimed objects that it needs.
func OfApplication(namespace, name string, bindings []*bindingapi.ResourceBinding) Timeline {
	apps, parts := sets.New[model.Application](), sets.New[model.Ref]()
	for _, b := range bindings {
		app, _, _ := record.ApplicationOf(b)
		if app.Name == name && (app.Namespace == namespace || app.Namespace == "") {
			apps.Insert(app)
			parts.Insert(model.BindingRef(b.Namespace, b.Name))
		}
	}
	isPart := func(d bindingapi.Dependant) bool { return parts.Has(model.BindingRef(d.Namespace, d.Name)) }
	t := timelineOf(bindings, func(b *bindingapi.ResourceBinding) bool {
		isNeeded := model.NamedPolicies(b) == nil && slices.ContainsFunc(b.Spec.RequiredBy, isPart)
		return isNeeded || parts.Has(model.BindingRef(b.Namespace, b.Name))
	})
	t.Applications = apps.UnsortedList()
	slices.SortFunc(t.Applications, model.Application.Compare)
	return t
}

// timelineOf takes a binding that is there twice only once.
func timelineOf(bindings []*bindingapi.ResourceBinding, counts func(*bindingapi.ResourceBinding) bool) Timeline {
	t, seen := Timeline{Entries: []Entry{}}, sets.New[model.Ref]()
	for _, b := range bindings {
		object := model.BindingSubject(b)
		if seen.Has(object) || !counts(b) {
			continue
		}
		seen.Insert(object)
		t.Objects = append(t.Objects, object)
		for _, e := range record.HistoryOf(b) {
			t.Entries = append(t.Entries, Entry{object, e})
		}
	}
	slices.SortFunc(t.Objects, model.Ref.Compare)
	slices.SortStableFunc(t.Entries, func(a, b Entry) int { return cmp.Or(a.At.Compare(b.At), a.Object.Compare(b.Object)) })
	return t
}
