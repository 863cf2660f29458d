//go:build compat

package compat

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

// The API check works around apidiff to follow aliases, so it is itself put to the test.
func TestGoAPICheckFollowsAliases(t *testing.T) {
	t.Parallel()
	const (
		user = `package user; import "tenure.dev/tenure/engine"; func Use(engine.Ref) {}`
		flat = `package engine
type Ref struct{ Kind, Name string }
func (Ref) Short(int) string { return "" }
func RefOf(string) Ref { return Ref{} }`
		face = `package engine
import "tenure.dev/tenure/engine/internal/model"
type Ref = model.ID
func RefOf(string) Ref { return Ref{} }`
		model = `package model
type ID struct{ Kind, Name, Added string }
func (ID) Short(int) string { return "" }`
	)
	tree := func(engine, model string) string {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, fstest.MapFS{
			"go.mod":                         {Data: []byte("module " + module + "\ngo 1.26")},
			"user/user.go":                   {Data: []byte(user)},
			"engine/engine.go":               {Data: []byte(engine)},
			"engine/internal/model/model.go": {Data: []byte(model)},
		}))
		return dir
	}
	releases := map[string]string{"before the move": tree(flat, "package model"), "after the move": tree(face, model)}
	for _, tc := range []struct{ name, from, to, want string }{
		{name: "a move"},
		{"a removed name", "func RefOf", "func refOf", "RefOf: removed"},
		{"a removed field", "Kind, ", "", "Ref.Kind: removed"},
		{"a removed method", "Short", "short", "Short: removed"},
		{"a changed method", "Short(int)", "Short(bool)", "Short: changed"},
		{"a changed function", "RefOf(string)", "RefOf(int)", "RefOf: changed"},
	} {
		today := tree(strings.Replace(face, tc.from, tc.to, 1), strings.Replace(model, tc.from, tc.to, 1))
		for when, released := range releases {
			got := strings.Join(incompatibleChanges(t, released, today), "\n")
			if !strings.Contains(got, tc.want) || tc.want == "" && got != "" {
				t.Errorf("%s, against a release from %s: got %q, want %q", tc.name, when, got, tc.want)
			}
		}
	}
}
