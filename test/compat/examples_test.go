//go:build compat

package compat

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tenure.dev/tenure/test/internal/testbed"
)

func TestExamples(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today testbed.Build) {
		corrected, err := filepath.Abs("testdata/corrected.yaml")
		must(t, err)
		// test has no JSON. Its last line has the count, which shows that no scenario was passed over.
		was := succeed(t, released.Dir, released.Binary, "test", "examples")
		is := succeed(t, released.Dir, today.Binary, "test", "examples", "--rules", corrected)
		if lines := strings.Split(strings.TrimSpace(was), "\n"); !strings.Contains(is, "\n"+lines[len(lines)-1]) {
			t.Errorf("test printed\n%s\nand prints\n%s", was, is)
		}
		for _, rules := range recipes(t, released) {
			succeed(t, released.Dir, today.Binary, "check", rules)
		}
	})
}

func TestJSONOutput(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today testbed.Build) {
		testdata, err := filepath.Abs("testdata")
		must(t, err)
		dump := filepath.Join(t.TempDir(), "hub.yaml")
		must(t, os.WriteFile(dump, []byte(succeed(t, released.Dir, released.Binary, "eval", "-f", "examples/quickstart", "-o", "yaml")), 0o600))
		paths := strings.NewReplacer("$QUICKSTART", "examples/quickstart", "$DUMP", dump, "$TESTDATA", testdata)

		commands := []string{
			"rules",
			"eval -f $QUICKSTART",
			"eval -f $QUICKSTART --cluster member1",
			"eval -f $DUMP",
			"explain deploy/web -f $QUICKSTART",
			"explain service/web -f $QUICKSTART",
			"explain deploy/web -f $QUICKSTART -f $TESTDATA/takeover.yaml",
			"diff -f $QUICKSTART --apply-file $TESTDATA/takeover.yaml",
			"audit -f $DUMP",
			"audit -f $DUMP -f $TESTDATA/stale.yaml",
			"check $TESTDATA/misspelt.yaml",
		}
		for _, rules := range recipes(t, released) {
			commands = append(commands, "check "+rules, "rules --rules "+rules,
				"eval -f $QUICKSTART --rules "+rules, "diff -f $QUICKSTART --rules "+rules)
		}
		for _, command := range commands {
			args := strings.Fields(command + " -o json")
			for i := range args {
				args[i] = paths.Replace(args[i])
			}
			was, is := run(t, released.Dir, released.Binary, args...), run(t, released.Dir, today.Binary, args...)
			if was.Code > 1 || is.Code != was.Code {
				t.Errorf("tenure %s: the exit code was %d, and is %d\n%s%s", command, was.Code, is.Code, was.Stderr, is.Stderr)
			} else if lost := losses("", parseJSON(t, was.Stdout), parseJSON(t, is.Stdout)); lost != nil {
				t.Errorf("tenure %s -o json:\n%s", command, strings.Join(lost, "\n"))
			}
		}
		t.Logf("%d commands", len(commands))
	})
}

// recipes returns the rule files among a release's examples, relative to its tree.
func recipes(t *testing.T, released testbed.Build) []string {
	t.Helper()
	files, err := fs.Glob(os.DirFS(released.Dir), "examples/recipes/*/rules.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no recipes in %s: %v", released.Dir, err)
	}
	return files
}
