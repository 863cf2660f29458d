package report

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules/fieldpath"
)

const (
	hidden   = "(hidden)"
	maxValue = 60
	// maxReaders is more objects than a report goes back and forth between.
	maxReaders = 16
)

// confidential reports whether a place in a Secret can hold one of its values. Annotations can:
// kubectl and other tools keep whole manifests in them.
func confidential(l fieldpath.Location) bool {
	switch {
	case l.Under("metadata", "annotations"):
		return len(l) == 2 || !strings.Contains(l[2].Key, ".karmada.io/")
	case l.Under("metadata"):
		return len(l) == 1
	}
	return !l.Under("apiVersion") && !l.Under("kind") && !l.Under("type") && !l.Under("immutable")
}

// readers looks up many places in few objects, and goes through each of their lists only once. The zero value is ready to use.
type readers map[*unstructured.Unstructured]fieldpath.Reader

func (r *readers) get(object *unstructured.Unstructured, l fieldpath.Location) (any, bool) {
	reader, known := (*r)[object]
	if !known {
		if *r == nil || len(*r) > maxReaders {
			*r = readers{}
		}
		reader = fieldpath.NewReader(object.Object)
		(*r)[object] = reader
	}
	return reader.Get(l)
}

func (r *readers) same(a, b *unstructured.Unstructured, l fieldpath.Location) bool {
	first, _ := r.get(a, l)
	second, _ := r.get(b, l)
	return reflect.DeepEqual(first, second)
}

// valueAt returns a short form of a field's value, or false if the object lacks it.
func (r *readers) valueAt(object *unstructured.Unstructured, l fieldpath.Location) (string, bool) {
	text, ok := r.textAt(object, l)
	return excerpt([]rune(text), 0), ok
}

// valuesAt is [readers.valueAt] for two versions of an object. Long values are shown from just before where they differ.
func (r *readers) valuesAt(before, after *unstructured.Unstructured, l fieldpath.Location) (was, is string) {
	const none, lead = "(none)", maxValue / 4
	texts := [2][]rune{[]rune(none), []rune(none)}
	for i, object := range []*unstructured.Unstructured{before, after} {
		if text, ok := r.textAt(object, l); ok {
			texts[i] = []rune(text)
		}
	}
	common := 0
	for common < min(len(texts[0]), len(texts[1])) && texts[0][common] == texts[1][common] {
		common++
	}
	from := 0
	if common > maxValue-lead && max(len(texts[0]), len(texts[1])) > maxValue && !slices.Equal(texts[0], texts[1]) {
		from = common - lead
	}
	return excerpt(texts[0], from), excerpt(texts[1], from)
}

func excerpt(text []rune, from int) string {
	if from > 0 {
		text = append([]rune{'…'}, text[from:]...)
	}
	if len(text) > maxValue {
		return string(text[:maxValue-1]) + "…"
	}
	return string(text)
}

func (r *readers) textAt(object *unstructured.Unstructured, l fieldpath.Location) (string, bool) {
	if object == nil {
		return "", false
	}
	value, ok := r.get(object, l)
	if !ok || model.RefOf(object).IsSecret() && confidential(l) {
		return hidden, ok
	}
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(b.String()), true
}

// mask hides a Secret's values, and still shows which of them differ from the other version's.
func mask(value, other any, at fieldpath.Location, differs string) any {
	fields, isMap := value.(map[string]any)
	switch {
	case len(at) > 0 && !confidential(at):
		return value
	case !isMap && (other == nil || reflect.DeepEqual(value, other)):
		return hidden
	case !isMap:
		return differs
	}
	others, _ := other.(map[string]any)
	masked := map[string]any{}
	for key, child := range fields {
		masked[key] = mask(child, others[key], append(at, fieldpath.Segment{Key: key}), differs)
	}
	return masked
}

func (r *readers) maskedAt(object *unstructured.Unstructured, l fieldpath.Location) any {
	value, ok := r.get(object, l)
	if ok && model.RefOf(object).IsSecret() && confidential(l) {
		return hidden
	}
	return value
}
