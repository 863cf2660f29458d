package fieldpath

import (
	"maps"
	"slices"
)

// Remove returns the tree without the locations. A list that loses its last
// item goes too, because applying an empty list wipes the member's.
func Remove(tree map[string]any, locations ...Location) map[string]any {
	if len(locations) == 0 {
		return tree
	}
	result, _ := remove(tree, locations)
	return result.(map[string]any)
}

func remove(value any, locations []Location) (result any, keep bool) {
	if slices.ContainsFunc(locations, func(l Location) bool { return len(l) == 0 }) {
		return nil, false
	}
	switch v := value.(type) {
	case map[string]any:
		return removeKeys(v, locations), true
	case []any:
		kept := removeItems(v, locations)
		return kept, len(kept) > 0 || len(v) == 0
	}
	return value, true
}

func removeKeys(fields map[string]any, locations []Location) map[string]any {
	below := map[string][]Location{}
	for _, l := range locations {
		if _, ok := fields[l[0].Key]; ok && !l[0].InList {
			below[l[0].Key] = append(below[l[0].Key], l[1:])
		}
	}
	fields = maps.Clone(fields)
	for key, rest := range below {
		if child, keep := remove(fields[key], rest); keep {
			fields[key] = child
		} else {
			delete(fields, key)
		}
	}
	return fields
}

func removeItems(list []any, locations []Location) []any {
	below := map[int][]Location{}
	for _, l := range locations {
		i := l[0].index(list)
		below[i] = append(below[i], l[1:])
	}
	kept := make([]any, 0, len(list))
	for i, item := range list {
		keep := true
		if rest := below[i]; rest != nil {
			item, keep = remove(item, rest)
		}
		if keep {
			kept = append(kept, item)
		}
	}
	return kept
}

// Set returns the tree with the value at the location. It adds missing maps,
// and a missing item at the end of the location. If an item on the way is
// missing, ok is false and the tree is returned as it was.
func Set(tree map[string]any, location Location, value any) (result map[string]any, ok bool) {
	edited, ok := set(tree, location, value)
	if !ok {
		return tree, false
	}
	return edited.(map[string]any), true
}

func set(into any, location Location, value any) (any, bool) {
	if len(location) == 0 {
		return value, true
	}
	segment, rest := location[0], location[1:]
	if segment.InList {
		list, isList := into.([]any)
		i := segment.index(list)
		if i < 0 {
			return append(slices.Clip(list), value), len(rest) == 0 && (isList || into == nil)
		}
		child, ok := set(list[i], rest, value)
		list = slices.Clone(list)
		list[i] = child
		return list, ok
	}
	fields, isMap := into.(map[string]any)
	child, ok := set(fields[segment.Key], rest, value)
	edited := make(map[string]any, len(fields)+1)
	maps.Copy(edited, fields)
	edited[segment.Key] = child
	return edited, ok && (isMap || into == nil)
}
