package owners

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"

	"tenure.dev/tenure/rules/fieldpath"
)

// Fields is a set of fields in Kubernetes' FieldsV1 form: a tree whose keys are
// "f:name" for a field, "k:{…}" or "v:…" for a list item, and "." for the node
// itself. A leaf stands for all that is below it.
type Fields map[string]any

func (f Fields) child(key string) Fields {
	child, _ := f[key].(map[string]any)
	return child
}

// Depth is [Index.Depth], for a single question.
func (f Fields) Depth(location fieldpath.Location) int { return f.Index().Depth(location) }

// Split returns the part of the set that has nothing to do with the locations, and the part that has.
func (f Fields) Split(locations []fieldpath.Location) (outside, inside Fields) {
	if len(locations) == 0 {
		return f, nil
	}
	below, whole := map[string][]fieldpath.Location{}, map[string]bool{}
	index := f.Index()
	for _, location := range locations {
		if key, ok := index.keyFor(location[0]); ok {
			below[key] = append(below[key], location[1:])
			whole[key] = whole[key] || len(location) == 1 || len(f.child(key)) == 0
		}
	}
	outside, inside = maps.Clone(f), Fields{}
	for key, rest := range below {
		out, in := Fields(nil), f.child(key)
		if !whole[key] {
			out, in = in.Split(rest)
		}
		if _, self := out["."]; len(out) == 0 || self && len(out) == 1 {
			delete(outside, key)
		} else {
			outside[key] = map[string]any(out)
		}
		if whole[key] || len(in) > 0 {
			inside[key] = map[string]any(in)
		}
	}
	return outside, inside
}

// Union returns the fields that are in either set.
func (f Fields) Union(other Fields) Fields {
	union := make(Fields, len(f)+len(other))
	maps.Copy(union, f)
	for key := range other {
		union[key] = map[string]any(f.child(key).Union(other.child(key)))
	}
	return union
}

// Strip returns a value without the fields that are in f and not in except.
// It returns false if nothing is left of it.
func (f Fields) Strip(value any, except Fields) (any, bool) {
	index, exceptIndex := f.Index(), except.Index()
	visit := func(s fieldpath.Segment, child any) (any, bool) {
		key, owned := index.keyFor(s)
		exceptKey, shared := exceptIndex.keyFor(s)
		if !owned || len(f.child(key)) == 0 {
			return child, !owned || shared
		}
		return f.child(key).Strip(child, except.child(exceptKey))
	}
	switch v := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, child := range v {
			if child, keep := visit(fieldpath.Segment{Key: key}, child); keep {
				kept[key] = child
			}
		}
		return kept, len(kept) > 0
	case []any:
		var kept []any
		for _, item := range v {
			if item, keep := visit(fieldpath.Segment{InList: true, Item: item}, item); keep {
				kept = append(kept, item)
			}
		}
		return kept, len(kept) > 0
	}
	return value, true
}

// Beyond returns, as rules would write them, the fields that are in f and not in other.
func (f Fields) Beyond(other Fields) []fieldpath.Path {
	return slices.CompactFunc(f.beyond(other, nil), slices.Equal)
}

func (f Fields) beyond(other Fields, at fieldpath.Path) []fieldpath.Path {
	var paths []fieldpath.Path
	for _, key := range slices.Sorted(maps.Keys(f)) {
		_, shared := other[key]
		step, named := stepFor(key)
		switch below := append(slices.Clip(at), step); {
		case key == ".":
		case !named && !shared:
			paths = append(paths, at) // No path names one value in a list.
		case !shared && (len(f.child(key)) == 0 || step.Kind == fieldpath.Item):
			paths = append(paths, below)
		case named:
			paths = append(paths, f.child(key).beyond(other.child(key), below)...)
		}
	}
	return paths
}

func stepFor(key string) (fieldpath.Step, bool) {
	form, text, _ := strings.Cut(key, ":")
	if form == "f" {
		return fieldpath.Step{Kind: fieldpath.Field, Name: text}, true
	}
	var keys map[string]any
	if form != "k" || json.Unmarshal([]byte(text), &keys) != nil || len(keys) == 0 {
		return fieldpath.Step{}, false
	}
	name := slices.Min(slices.Collect(maps.Keys(keys)))
	if _, ok := keys["name"]; ok {
		name = "name"
	}
	return fieldpath.Step{Kind: fieldpath.Item, Name: name, Value: fmt.Sprint(keys[name])}, true
}
