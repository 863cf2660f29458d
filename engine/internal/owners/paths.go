package owners

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"

	"tenure.dev/tenure/rules/fieldpath"
)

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
