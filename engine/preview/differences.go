package preview

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"

	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules/fieldpath"
)

// Differences returns the innermost places at which two versions of an object differ, as an API server would store them.
func Differences(a, b map[string]any) []fieldpath.Location { return otherDifferences(a, b, nil) }

// otherDifferences leaves out the places that are told of already, the maps that only they had filled,
// and the values that an API server does not tell apart: an empty one and none, or 0.5 and 500m.
func otherDifferences(a, b map[string]any, told []fieldpath.Location) []fieldpath.Location {
	a = fieldpath.Remove(a, told...)
	b = fieldpath.Remove(b, told...)
	first, second := fieldpath.NewReader(a), fieldpath.NewReader(b)
	firstStored, secondStored := storedReader(a), storedReader(b)
	aroundTold := map[string]bool{}
	for _, l := range told {
		for n := range l {
			aroundTold[l[:n].String()] = true
		}
	}
	return slices.DeleteFunc(tree.Differences(a, b), func(at fieldpath.Location) bool {
		was, is := valueAt(first, at), valueAt(second, at)
		if hollow(was) && hollow(is) {
			return aroundTold[at.String()] || reflect.DeepEqual(valueAt(firstStored(), at), valueAt(secondStored(), at))
		}
		if was == nil || is == nil || hasOneSpelling(was) && hasOneSpelling(is) {
			return false
		}
		stored := valueAt(firstStored(), at) // A field that the Go type lacks is in neither.
		return stored != nil && reflect.DeepEqual(stored, valueAt(secondStored(), at))
	})
}

// hasOneSpelling is true of text that is stored as it is written: no quantity, time or wrapped base64. That spares converting the object.
func hasOneSpelling(value any) bool {
	text, isText := value.(string)
	if !isText || text == "" {
		return false
	}
	return unicode.IsLetter(rune(text[0])) && !strings.ContainsAny(text, "\r\n")
}

// storedReader converts the object only if it is read.
func storedReader(object map[string]any) func() fieldpath.Reader {
	return sync.OnceValue(func() fieldpath.Reader { return fieldpath.NewReader(kinds.AsStored(object)) })
}

func valueAt(object fieldpath.Reader, at fieldpath.Location) any {
	value, _ := object.Get(at)
	return value
}

// hollow reports whether there is no text, number or bool in a value.
func hollow(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(v)), func(child any) bool { return !hollow(child) })
	case []any:
		return len(v) == 0
	}
	return value == nil
}
