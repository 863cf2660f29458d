package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// run runs the tenure binary against the hub, as its admin.
func (s *sandbox) run(args ...string) (stdout, stderr string, code int) {
	s.t.Helper()
	outcome, err := s.hub.RunTenure(s.t.Context(), args...)
	must(s.t, err)
	return outcome.Stdout, outcome.Stderr, outcome.Code
}

// runOK is run for a command that must succeed.
func (s *sandbox) runOK(args ...string) (stdout string) {
	s.t.Helper()
	stdout, stderr, code := s.run(args...)
	if code != 0 {
		s.t.Fatalf("tenure %s: exit %d\n%s%s", strings.Join(args, " "), code, stdout, stderr)
	}
	return stdout
}

// runJSON runs a command with -o json, expects an exit code, and decodes the output.
func (s *sandbox) runJSON(into any, wantCode int, args ...string) {
	s.t.Helper()
	stdout, stderr, code := s.run(append(args, "-o", "json")...)
	if code != wantCode {
		s.t.Fatalf("tenure %s: exit %d, want %d\n%s%s", strings.Join(args, " "), code, wantCode, stdout, stderr)
	}
	must(s.t, json.Unmarshal([]byte(stdout), into))
}

// tempFile writes text, with $NS expanded, and returns its path.
func (s *sandbox) tempFile(text string) string {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "input.yaml")
	must(s.t, os.WriteFile(path, []byte(s.expand(text)), 0o600))
	return path
}

func (s *sandbox) asJSON(object *unstructured.Unstructured) string {
	s.t.Helper()
	text, err := object.MarshalJSON()
	must(s.t, err)
	return string(text)
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}
