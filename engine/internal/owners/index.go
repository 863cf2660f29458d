package owners

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"

	"tenure.dev/tenure/rules/fieldpath"
)

// Index finds locations in a set of fields. The keys of list items are JSON,
// which it decodes once for all questions. It is not safe for concurrent use.
type Index struct {
	fields   Fields
	children map[string]*Index
	items    *itemKeys
}

// Index returns an index of the set, which grows as it is asked.
func (f Fields) Index() *Index { return &Index{fields: f} }

// Depth returns after how many segments the set holds the location: all of
// them, fewer if it holds something around it as a whole, or 0 if it does not.
func (x *Index) Depth(location fieldpath.Location) int {
	for i, segment := range location {
		key, ok := x.keyFor(segment)
		if !ok {
			return 0
		}
		if len(x.fields.child(key)) == 0 {
			return i + 1
		}
		x = x.child(key)
	}
	return len(location)
}

func (x *Index) child(key string) *Index {
	if x.children == nil {
		x.children = map[string]*Index{}
	}
	if x.children[key] == nil {
		x.children[key] = x.fields.child(key).Index()
	}
	return x.children[key]
}

// keyFor returns the key under which the set holds a segment.
func (x *Index) keyFor(s fieldpath.Segment) (string, bool) {
	if !s.InList {
		_, ok := x.fields["f:"+s.Key]
		return "f:" + s.Key, ok
	}
	if x.items == nil {
		x.items = decodeItemKeys(x.fields)
	}
	key := x.items.find(s.Item)
	return key, key != ""
}

// itemKeys are the "k:" and "v:" keys of one list.
type itemKeys struct {
	byValue map[string]string
	ids     map[string]map[string]any // by key
	names   []string                  // of the fields in the ids
	// byID has a table for each choice of names, since an item can leave out
	// a field that has a default, as a port's protocol does.
	byID map[string]map[string]string
}

func decodeItemKeys(f Fields) *itemKeys {
	keys := &itemKeys{byValue: map[string]string{}, ids: map[string]map[string]any{}, byID: map[string]map[string]string{}}
	names := map[string]any{}
	for key := range f {
		form, encoded, _ := strings.Cut(key, ":")
		var id any
		if form != "k" && form != "v" || json.Unmarshal([]byte(encoded), &id) != nil {
			continue
		}
		if fields, ok := id.(map[string]any); ok && form == "k" {
			keys.ids[key] = fields
			maps.Copy(names, fields)
		} else {
			keys.byValue[text(id)] = key
		}
	}
	keys.names = slices.Sorted(maps.Keys(names))
	return keys
}

// find returns the item's key, or "".
func (k *itemKeys) find(item any) string {
	if len(k.ids) == 0 {
		return k.byValue[text(item)]
	}
	fields, _ := item.(map[string]any)
	names := slices.DeleteFunc(slices.Clone(k.names), func(name string) bool { return fields[name] == nil })
	if len(names) == 0 {
		return ""
	}
	choice := text(names)
	if k.byID[choice] == nil {
		k.byID[choice] = map[string]string{}
		for _, key := range slices.Backward(slices.Sorted(maps.Keys(k.ids))) {
			k.byID[choice][project(k.ids[key], names)] = key
		}
	}
	return k.byID[choice][project(fields, names)]
}

func project(fields map[string]any, names []string) string {
	values := make([]any, len(names))
	for i, name := range names {
		values[i] = fields[name]
	}
	return text(values)
}

func text(value any) string {
	encoded, _ := json.Marshal(value) // It came from JSON.
	return string(encoded)
}
