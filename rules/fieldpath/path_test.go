package fieldpath

import (
	"slices"
	"strings"
	"testing"
)

var badPaths = map[string]string{
	"":                              "empty",
	".spec":                         "does not start with a dot",
	"spec.":                         "expected a field name",
	"spec.ports[0]":                 "list positions are not allowed",
	"spec[name=]":                   `expected ["key"]`,
	`labels.example.com/key`:        `at "/key"`,
	`labels["\q"]`:                  "invalid syntax",
	"a" + strings.Repeat(".a", 200): "limit of 200 steps",
}

func TestBadPathsSayWhy(t *testing.T) {
	for text, want := range badPaths {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want an error with %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range badPaths {
		f.Add(text)
	}
	for _, text := range []string{`a["b.c"]['d'][*]`, `[*].a[name=*].b[k=v:1][k="*"][k='']`, `größe.$ref[""]`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(path.String()); err != nil || !slices.Equal(again, path) {
			t.Errorf("%q is printed as %q, which reads as %v, %v", text, path, again, err)
		}
	})
}
