package source_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tenure.dev/tenure/rules/source"
)

func parse(text string) ([]source.Node, error) {
	return source.Parse(source.File{Name: "f", Data: []byte(text)})
}

func nested(levels int) string {
	return strings.Repeat(`{"a":`, levels) + "1" + strings.Repeat("}", levels)
}

func TestParse(t *testing.T) {
	type tree = map[string]any
	for name, tc := range map[string]struct {
		text string
		want []any
	}{
		"CRLF in a block":        {"a: |\r\n  x\r\n  y\r\n---\r\nb: c\r\n", []any{tree{"a": "x\ny\n"}, tree{"b": "c"}}},
		"byte-order mark":        {"\ufeff{\"a\": \"é\"}", []any{tree{"a": "é"}}},
		"UTF-16, as PowerShell":  {"\xff\xfea\x00:\x00 \x00b\x00", []any{tree{"a": "b"}}},
		"nothing but comments":   {"# a\n---\n\n--- # b\n", nil},
		"directive and end mark": {"%YAML 1.1\n---\na: b\n...\n---\nc: d\n", []any{tree{"a": "b"}, tree{"c": "d"}}},
		"largest integer":        {"a: 9223372036854775807", []any{tree{"a": int64(1<<63 - 1)}}},
		"as kubectl reads them":  {"a: yes\nb: 0644\nc: 2025-01-01", []any{tree{"a": true, "b": int64(0o644), "c": "2025-01-01"}}},
		"merge key":              {"a: &x {b: c}\nd: {<<: *x}", []any{tree{"a": tree{"b": "c"}, "d": tree{"b": "c"}}}},
		"JSON stream":            {`{"a": "\/"}{"b": 1.5}`, []any{tree{"a": "/"}, tree{"b": 1.5}}},
		"empty List":             {"kind: List\nitems: []", nil},
		"a kind ending in List":  {"kind: AllowList", []any{tree{"kind": "AllowList"}}},
		"a server's list":        {"apiVersion: v1\nkind: PodList\nitems: [{}]", []any{tree{"apiVersion": "v1", "kind": "Pod"}}},
	} {
		t.Run(name, func(t *testing.T) {
			nodes, err := parse(tc.text)
			var got []any
			for _, n := range nodes {
				got = append(got, n.Value)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" || err != nil {
				t.Errorf("error %v; -want +got:\n%s", err, diff)
			}
		})
	}
}

func TestFaultsHaveLineAndCause(t *testing.T) {
	for name, tc := range map[string]struct{ text, want string }{
		"late in a block":      {"a:\n  b: 1\n  c:\n    d: 1\n    e: 2\n   f: 3\n", "f:6: broken YAML: did not find expected key"},
		"in a later document":  {"a: 1\n---\nx:\n  - a\n  b: 1\n", "f:5: broken YAML: did not find expected '-' indicator"},
		"JSON without a comma": {"{\n\"a\": 1,\n\"b\": \"x\"\n\"c\": 3\n}", "f:4: broken YAML: did not find expected ',' or '}'"},
		"cut short":            {"a: 1\nb: [1,\n", "f:2: broken YAML: did not find expected node content"},
		"open quote":           {"a: 1\nb: \"x\nc: 2\n", "f:2: broken YAML: found unexpected end of stream"},
		"tab":                  {"a:\n\tb: 1\n", "f:2: broken YAML: found character that cannot start any token; indent with spaces, not tabs"},
		"no-break space":       {"a:\u00a01\nb: 2\n", "f:2: broken YAML: mapping values are not allowed in this context; there is a no-break space on this line or the one before"},
		"fence":                {"```yaml\na: 1\n", "f:1: broken YAML: found character that cannot start any token; remove the Markdown fence"},
		"template":             {"a: 1\nb: {{ .Values.b }}\n", "f:2: a key must be plain text; is this a template that was not rendered?"},
		"key twice":            {"a: 1\r\nb: 2\r\na: 3\r\n", `f:3: key "a" is already set at f:1`},
		"Latin-1":              {"a: 1\nb: caf\xe9\n", "f:2: not UTF-8 text; save the file as UTF-8"},
		"too deep":             {nested(201), "f:1: nested deeper than the limit of 200 levels"},
		"far too deep":         {nested(20_000), "f:1: nested deeper than the limit of 200 levels"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := parse(tc.text); err == nil || err.Error() != tc.want {
				t.Errorf("got %v\nwant %s", err, tc.want)
			}
		})
	}
}

func TestDeepestDocumentIsRead(t *testing.T) {
	if _, err := parse(nested(200)); err != nil {
		t.Error(err)
	}
}

func TestPositions(t *testing.T) {
	nodes, err := parse("a: 1\n---\n# comment\nlist:\n  - x\n  - key: y\nfile: |\n  first: 1\n  ---\n  second: 2\n")
	if err != nil {
		t.Fatal(err)
	}
	inner, err := source.Parse(nodes[1].Field("file").File())
	if err != nil {
		t.Fatal(err)
	}
	for want, n := range map[string]source.Node{
		"f:4":  nodes[1].At("list.absent"),
		"f:6":  nodes[1].At("list[1].key"),
		"f:10": inner[1].Field("second"),
	} {
		if got := n.Pos().String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLargeFileIsRefusedAndOthersAreRead(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"large.yaml", "small.yaml", ".hidden.yaml", "notes.txt"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	large := filepath.Join(dir, "large.yaml")
	if err := os.Truncate(large, 256<<20+1); err != nil {
		t.Fatal(err)
	}
	files, err := source.Read([]string{dir}, nil)
	if want := large + ": larger than the limit of 256 MiB"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	if len(files) != 1 || filepath.Base(files[0].Name) != "small.yaml" {
		t.Errorf("read %v, want only small.yaml", files)
	}
}
