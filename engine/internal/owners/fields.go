package owners

import (
	"maps"
	"reflect"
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

// keyFor returns the key under which the set holds a segment.
func (f Fields) keyFor(s fieldpath.Segment) (string, bool) {
	if !s.InList {
		_, ok := f["f:"+s.Key]
		return "f:" + s.Key, ok
	}
	found := ""
	for key := range f {
		if namesItem(key, s.Item) && (found == "" || key < found) {
			found = key
		}
	}
	return found, found != ""
}

func namesItem(key string, item any) bool {
	form, text, _ := strings.Cut(key, ":")
	var id any
	if form != "k" && form != "v" || json.Unmarshal([]byte(text), &id) != nil {
		return false
	}
	if form == "v" {
		return reflect.DeepEqual(id, item)
	}
	fields, _ := item.(map[string]any)
	keys, _ := id.(map[string]any)
	for name, want := range keys {
		// A key can be a default that the item leaves out, as a port's protocol is.
		if got, ok := fields[name]; ok && !reflect.DeepEqual(got, want) {
			return false
		}
	}
	return true
}

// Depth returns after how many segments the set holds the location: all of
// them, fewer if it holds something around it as a whole, or 0 if it does not.
func (f Fields) Depth(location fieldpath.Location) int {
	for i, segment := range location {
		key, ok := f.keyFor(segment)
		if !ok {
			return 0
		}
		if f = f.child(key); len(f) == 0 {
			return i + 1
		}
	}
	return len(location)
}

// Split returns the part of the set that has nothing to do with the locations, and the part that has.
func (f Fields) Split(locations []fieldpath.Location) (outside, inside Fields) {
	if len(locations) == 0 {
		return f, nil
	}
	below, whole := map[string][]fieldpath.Location{}, map[string]bool{}
	for _, location := range locations {
		if key, ok := f.keyFor(location[0]); ok {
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
	visit := func(s fieldpath.Segment, child any) (any, bool) {
		key, owned := f.keyFor(s)
		exceptKey, shared := except.keyFor(s)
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
