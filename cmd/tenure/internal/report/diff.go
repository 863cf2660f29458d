package report

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/rules/fieldpath"
)

const (
	hidden       = "(hidden)"
	maxValue     = 60
	maxDiffLines = 60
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

// valueAt returns a short form of a field's value, or false if the object lacks it.
func valueAt(object *unstructured.Unstructured, l fieldpath.Location) (string, bool) {
	if object == nil {
		return "", false
	}
	value, ok := l.Get(object.Object)
	if !ok || engine.RefOf(object).IsSecret() && confidential(l) {
		return hidden, ok
	}
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	text := []rune(strings.TrimSpace(b.String()))
	if len(text) > maxValue {
		text = append(text[:maxValue-1], '…')
	}
	return string(text), true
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

// diffLines returns what changes in an object's content, as the lines of a unified diff.
func diffLines(before, after *unstructured.Unstructured) []string {
	var old, updated any = engine.Content(before), engine.Content(after)
	if engine.RefOf(after).IsSecret() {
		old, updated = mask(old, updated, nil, "(hidden, before)"), mask(updated, old, nil, "(hidden, after)")
	}
	oldText, _ := yaml.Marshal(old)
	newText, _ := yaml.Marshal(updated)
	unified, _ := udiff.ToUnified("", "", string(oldText), udiff.Lines(string(oldText), string(newText)), 2)
	lines := strings.Split(strings.TrimSuffix(unified, "\n"), "\n")
	return lines[min(3, len(lines)):] // the names of the files, and the first position
}

func (p *Printer) diff(lines []string) {
	for i, line := range lines {
		switch {
		case i == maxDiffLines:
			p.because(faint, "  … and "+count(len(lines)-i, "more line")+"; -o yaml --cluster NAME prints it all")
			return
		case strings.HasPrefix(line, "@@"):
			p.because(faint, "    …")
		case strings.HasPrefix(line, "-"):
			p.because(red, "  - "+line[1:])
		case strings.HasPrefix(line, "+"):
			p.because(green, "  + "+line[1:])
		default:
			p.because(faint, "   "+line)
		}
	}
}
