package dryrun

import (
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/internal/owners"
	"tenure.dev/tenure/rules/fieldpath"
)

// creation is the last object that the field manager made just as it was sent, and the entries that it added.
type creation struct {
	sent    *unstructured.Unstructured
	manager string
	entries []owners.Entry
}

// create is an apply to nothing. The field manager is the slowest part of a dry
// run, and a template's copies seldom differ in their fields, so it is asked once for all.
func (w *World) create(sent *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error) {
	last := w.created
	if last.sent != nil && last.manager == manager && last.sent.GroupVersionKind() == sent.GroupVersionKind() && sameFields(last.sent.Object, sent.Object) {
		return &unstructured.Unstructured{Object: owners.With(sent.Object, last.entries)}, nil
	}
	result, err := w.merge(nil, sent, manager)
	if err != nil {
		return nil, err
	}
	if entries := owners.Of(result.Object); len(entries) > 0 && reflect.DeepEqual(fieldpath.Remove(result.Object, owners.Location), sent.Object) {
		w.created = creation{sent, manager, entries}
	}
	return result, nil
}

// sameFields reports whether only plain values differ, and none in a list, where it could be an item's key.
func sameFields(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameFields)
	case []any:
		return reflect.DeepEqual(a, b)
	}
	return reflect.TypeOf(a) == reflect.TypeOf(b)
}
