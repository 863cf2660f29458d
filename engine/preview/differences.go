package preview

import (
	"maps"
	"reflect"
	"slices"

	"tenure.dev/tenure/engine/internal/kinds"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/rules/fieldpath"
)

// otherDifferences leaves out the places that are told of already, the maps that only they had filled,
// and the empty values that an API server does not tell from none.
func otherDifferences(a, b map[string]any, told []fieldpath.Location) []fieldpath.Location {
	a, b = fieldpath.Remove(a, told...), fieldpath.Remove(b, told...)
	return slices.DeleteFunc(tree.Differences(a, b), func(at fieldpath.Location) bool {
		if !hollow(valueAt(a, at)) || !hollow(valueAt(b, at)) {
			return false
		}
		around := func(l fieldpath.Location) bool { return len(l) > len(at) && at.Equal(l[:len(at)]) }
		return slices.ContainsFunc(told, around) || reflect.DeepEqual(valueAt(kinds.AsStored(a), at), valueAt(kinds.AsStored(b), at))
	})
}

func valueAt(object map[string]any, at fieldpath.Location) any {
	value, _ := at.Get(object)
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
