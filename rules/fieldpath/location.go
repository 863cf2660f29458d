package fieldpath

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Location is one place that a path matched. Unless it is Positional, it names
// the same place in other versions of the object too.
type Location []Segment

// Segment is a key of a map, or an item of a list.
type Segment struct {
	// Key is the map's key, or the value of the item's field By.
	Key string
	// InList is set for an item, and Item is then the item as it was found.
	InList bool
	Item   any
	// By is the field that the item is known by, or empty if only its position is known.
	By string

	nth int // among the items with this Key
}

// At returns the location of nested map keys.
func At(keys ...string) Location {
	location := make(Location, len(keys))
	for i, key := range keys {
		location[i].Key = key
	}
	return location
}

// Positional reports whether the location passes an item that is known only by its position.
func (l Location) Positional() bool {
	return slices.ContainsFunc(l, func(s Segment) bool { return s.InList && s.By == "" })
}

// Key returns the last segment's key.
func (l Location) Key() string { return l[len(l)-1].Key }

// Under reports whether the location starts with these map keys.
func (l Location) Under(keys ...string) bool {
	for i, key := range keys {
		if i == len(l) || l[i].InList || l[i].Key != key {
			return false
		}
	}
	return true
}

func (l Location) String() string {
	var b strings.Builder
	for _, s := range l {
		switch {
		case !s.InList:
			b.WriteString(Step{Kind: Field, Name: s.Key}.text())
		case s.By != "":
			b.WriteString(Step{Kind: Item, Name: s.By, Value: s.Key}.text())
		default:
			fmt.Fprintf(&b, "[%d]", s.nth)
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}

// Pointer returns the location as a JSON pointer into the tree in which it was found.
func (l Location) Pointer(tree map[string]any) string {
	var b strings.Builder
	for i, s := range l {
		if s.InList {
			parent, _ := l[:i].Get(tree)
			list, _ := parent.([]any)
			fmt.Fprintf(&b, "/%d", scan(s, list))
		} else {
			b.WriteString(PointerTo(s.Key))
		}
	}
	return b.String()
}

// PointerTo returns the step of a JSON pointer that leads to a key.
func PointerTo(key string) string { return "/" + pointerEscapes.Replace(key) }

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Match is a place that a path matched, and the value there.
type Match struct {
	Location
	Value any
}

// Find returns every match in the tree, in a fixed order. What is absent, or of
// another shape than the path expects, does not match.
func (p Path) Find(tree map[string]any) []Match {
	var buffer [8]Segment
	return p.find(tree, buffer[:0], nil)
}

// Targets is [Path.Find] for a value that is to be set: it also gives, with a nil value, each
// place that lacks only its last step and the maps on the way to it.
func (p Path) Targets(tree map[string]any) (targets []Match) {
	// From tail on, every step can be created.
	tail := len(p)
	if tail > 0 && p[tail-1].Kind == Item {
		tail--
	}
	for tail > 0 && p[tail-1].Kind == Field {
		tail--
	}
	reader := NewReader(tree)
	for _, parent := range p[:tail].Find(tree) {
		found := p[tail:].find(parent.Value, parent.Location, nil)
		if found == nil {
			at := parent.Location
			for _, step := range p[tail:] {
				if step.Kind == Item {
					at = append(at, Segment{Key: step.Value, InList: true, By: step.Name})
				} else {
					at = append(at, Segment{Key: step.Name})
				}
			}
			if reader.CanSet(at) {
				found = []Match{{Location: at}}
			}
		}
		targets = append(targets, found...)
	}
	return targets
}

func (p Path) find(value any, at Location, found []Match) []Match {
	if len(p) == 0 {
		return append(found, Match{append(Location(nil), at...), value})
	}
	step, rest := p[0], p[1:]
	switch v := value.(type) {
	case map[string]any:
		if step.Kind == Every {
			for _, key := range slices.Sorted(maps.Keys(v)) {
				found = rest.find(v[key], append(at, Segment{Key: key}), found)
			}
		} else if child, ok := v[step.Name]; ok && step.Kind == Field {
			found = rest.find(child, append(at, Segment{Key: step.Name}), found)
		}
	case []any:
		seen := map[string]int{}
		for _, item := range v {
			key, ok := keyOf(item, step.Name)
			if ok && step.Kind != Field && (step.Kind != Item || key == step.Value) {
				found = rest.find(item, append(at, Segment{Key: key, InList: true, Item: item, By: step.Name, nth: seen[key]}), found)
				seen[key]++
			}
		}
	}
	return found
}

// keyOf returns the item's field as text. With no field, all items have the same key.
func keyOf(item any, field string) (string, bool) {
	if field == "" {
		return "", true
	}
	fields, _ := item.(map[string]any)
	switch v := fields[field].(type) {
	case string:
		return v, true
	case int64, float64, bool:
		return fmt.Sprint(v), true
	}
	return "", false
}

// Get returns the value at the location. For many locations in one tree, use a [Reader].
func (l Location) Get(tree map[string]any) (value any, ok bool) { return Reader{tree: tree}.Get(l) }

// Equal reports whether two locations name the same place in the same way.
func (l Location) Equal(other Location) bool {
	return slices.EqualFunc(l, other, func(a, b Segment) bool {
		return a.Key == b.Key && a.InList == b.InList && a.By == b.By && a.nth == b.nth
	})
}

// Overlaps reports whether one of two places is within the other.
func (l Location) Overlaps(other Location) bool {
	shared := min(len(l), len(other))
	return l[:shared].Equal(other[:shared])
}
