package engine

import (
	"maps"
	"slices"

	"tenure.dev/tenure/rules/fieldpath"
)

// The functions here return new object trees that share what they did not change.

func label(key string) fieldpath.Location      { return fieldpath.At("metadata", "labels", key) }
func annotation(key string) fieldpath.Location { return fieldpath.At("metadata", "annotations", key) }

func textAt(tree map[string]any, location fieldpath.Location) string {
	value, _ := location.Get(tree)
	text, _ := value.(string)
	return text
}

func with(tree map[string]any, location fieldpath.Location, value any) map[string]any {
	tree, _ = fieldpath.Set(tree, location, value)
	return tree
}

// addMarks gives metadata that the caller owns more labels or annotations, as keys and values in turn.
func addMarks(metadata map[string]any, section string, pairs ...string) {
	old, _ := metadata[section].(map[string]any)
	marks := writable(old)
	for pair := range slices.Chunk(pairs, 2) {
		marks[pair[0]] = pair[1]
	}
	metadata[section] = marks
}

// editMetadata returns the tree after edit has changed a copy of its metadata.
func editMetadata(tree map[string]any, edit func(metadata map[string]any)) map[string]any {
	old, _ := tree["metadata"].(map[string]any)
	metadata := writable(old)
	edit(metadata)
	tree = writable(tree)
	tree["metadata"] = metadata
	return tree
}

// writable returns a copy of a map that may be nil.
func writable(fields map[string]any) map[string]any {
	if fields == nil {
		return map[string]any{}
	}
	return maps.Clone(fields)
}

func hasAny(tree map[string]any, locations []fieldpath.Location) bool {
	return slices.ContainsFunc(locations, func(l fieldpath.Location) bool {
		_, ok := l.Get(tree)
		return ok
	})
}

// oneOf reports whether a location is one of the given labels and annotations.
func oneOf(l fieldpath.Location, marks []fieldpath.Location) bool {
	return slices.ContainsFunc(marks, func(mark fieldpath.Location) bool { return l.Under(mark[0].Key, mark[1].Key, mark[2].Key) })
}

// withoutEmptyMarks drops labels or annotations that are empty, as an API server does.
func withoutEmptyMarks(tree map[string]any) map[string]any {
	return editMetadata(tree, func(metadata map[string]any) {
		for _, key := range []string{"labels", "annotations"} {
			if marks, _ := metadata[key].(map[string]any); len(marks) == 0 {
				delete(metadata, key)
			}
		}
	})
}
