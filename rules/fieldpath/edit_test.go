package fieldpath

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func tree(t *testing.T, text string) (tree map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &tree); err != nil {
		t.Fatal(err)
	}
	return tree
}

func findAll(t *testing.T, in string, paths []string) (matches []Match) {
	t.Helper()
	for _, text := range paths {
		path, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		matches = append(matches, path.Find(tree(t, in))...)
	}
	return matches
}

// checkEdit also sees that the edit leaves its input alone.
func checkEdit(t *testing.T, in, want string, edit func(map[string]any) map[string]any) {
	t.Helper()
	input := tree(t, in)
	if diff := cmp.Diff(tree(t, want), edit(input)) + cmp.Diff(tree(t, in), input); diff != "" {
		t.Error(diff)
	}
}

func TestRemove(t *testing.T) {
	for name, tc := range map[string]struct {
		in, want string
		paths    []string
	}{
		"a key goes":                     {"a: {b: 1, c: 2}", "a: {c: 2}", []string{"a.b"}},
		"another shape is no match":      {"a: [1], b: 2", "a: [1], b: 2", []string{"a.b", "b[*]", "c.d"}},
		"all items with the key go":      {"a: [{k: 1}, {k: 2}, {k: 1}]", "a: [{k: 2}]", []string{"a[k=1]"}},
		"a list goes with its last item": {"a: [1, 2], b: []", "b: []", []string{"a[*]", "b[*]"}},
		"one removal shifts no other":    {"a: [{k: 1, v: 1}, {k: 2, v: 2}]", "a: [{k: 2}]", []string{"a[k=1]", "a[*].v"}},
	} {
		t.Run(name, func(t *testing.T) {
			var locations []Location
			for _, match := range findAll(t, tc.in, tc.paths) {
				locations = append(locations, match.Location)
			}
			checkEdit(t, tc.in, tc.want, func(in map[string]any) map[string]any { return Remove(in, locations...) })
		})
	}
}

func TestSetAll(t *testing.T) {
	for name, tc := range map[string]struct {
		from, into, want string
		paths            []string
	}{
		"missing maps are added":            {"a: {b: 1}", "", "a: {b: 1}", []string{"a.b"}},
		"another shape stays":               {"a: {b: 1}", "a: 5", "a: 5", []string{"a.b"}},
		"items pair by key":                 {"a: [{k: 2, v: 9}, {k: 3, v: 9}]", "a: [{k: 1}, {k: 2}]", "a: [{k: 1}, {k: 2, v: 9}]", []string{"a[k=*].v"}},
		"an item known twice is added once": {"a: [{k: 2, v: 9}]", "a: [{k: 1}]", "a: [{k: 1}, {k: 2, v: 9}]", []string{"a[k=*]", "a[v=*]"}},
		"the outer value stands":            {"a: {b: 1}", "a: {c: 2}", "a: {b: 1}", []string{"a.b", "a"}},
	} {
		t.Run(name, func(t *testing.T) {
			checkEdit(t, tc.into, tc.want, func(in map[string]any) map[string]any { return SetAll(in, findAll(t, tc.from, tc.paths)) })
		})
	}
}
