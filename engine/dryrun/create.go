package dryrun

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/internal/owners"
)

// creation is the last copy that went through the field manager, and the entries that it got.
type creation struct {
	sent    *unstructured.Unstructured
	entries []owners.Entry
}

// create is Tenure's apply to nothing. The field manager is the slowest part of a dry
// run, and a template's copies seldom differ in their fields, so it is asked once for all.
func (w *World) create(sent *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if last := w.created.sent; last == nil || last.GroupVersionKind() != sent.GroupVersionKind() || !sameFields(last.Object, sent.Object, false) {
		result, err := w.merge(nil, sent, engine.FieldManager)
		if err != nil || len(owners.Of(result.Object)) == 0 {
			return result, err
		}
		w.created = creation{sent, owners.Of(result.Object)}
	}
	return &unstructured.Unstructured{Object: owners.With(sent.Object, w.created.entries)}, nil
}

// sameFields reports whether only plain values differ, and none in a list, where it could be an item's key.
func sameFields(a, b any, inList bool) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, func(a, b any) bool { return sameFields(a, b, inList) })
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, func(a, b any) bool { return sameFields(a, b, true) })
	}
	return a == b || !inList && reflect.TypeOf(a) == reflect.TypeOf(b)
}
