//go:build compat

package compat

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tenure.dev/tenure/test/internal/testbed"
)

// The release's command line and its example use only the exported API. They
// become a module of their own, as a user's program is, which requires today's.
func TestPrograms(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today testbed.Build) {
		const program = "example.com/program"
		dir := t.TempDir()
		write := func(name string, content []byte) {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
			must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		}
		must(t, fs.WalkDir(os.DirFS(released.Dir), "cmd/tenure", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.HasSuffix(name, "_test.go") {
				write(name, bytes.ReplaceAll(read(t, released.Dir, name), []byte(`"`+module+"/cmd/"), []byte(`"`+program+"/cmd/")))
			}
			return err
		}))
		write("example/example_test.go", read(t, released.Dir, "engine/example_test.go"))
		write("go.mod", read(t, released.Dir, "go.mod"))
		write("go.sum", append(read(t, released.Dir, "go.sum"), read(t, today.Dir, "go.sum")...))
		succeed(t, dir, "go", "mod", "edit", "-module="+program, "-require="+module+"@v0.0.0", "-replace="+module+"="+today.Dir)

		// This compiles and does not link. -mod=mod lets today's newer dependencies win.
		succeed(t, dir, "go", "list", "-mod=mod", "-buildvcs=false", "-export", "./cmd/tenure")
		succeed(t, dir, "go", "test", "-mod=mod", "-vet=off", "./example")
	})
}

func read(t *testing.T, dir, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return content
}
