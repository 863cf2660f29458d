package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/scenario"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

const repository = "../.."

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(repository, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// eachPage runs a subtest for the READMEs and each page of docs/.
func eachPage(t *testing.T, test func(t *testing.T, page, text string)) {
	t.Helper()
	docs, _ := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	pages := []string{"README.md", "examples/README.md"}
	for _, path := range docs {
		pages = append(pages, "docs/"+filepath.Base(path))
	}
	for _, page := range pages {
		t.Run(page, func(t *testing.T) { test(t, page, readFile(t, page)) })
	}
}

var fence = regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```$")

// fences returns the code blocks of one language, without the indentation of a list item.
func fences(text, language string) []string {
	var blocks []string
	for _, found := range fence.FindAllStringSubmatch(text, -1) {
		if found[2] == language {
			blocks = append(blocks, strings.ReplaceAll("\n"+found[3], "\n"+found[1], "\n")[1:])
		}
	}
	return blocks
}

var (
	wholeRuleFile = regexp.MustCompile(`(?m)^ *kind: RuleSet$`)
	listOfRules   = regexp.MustCompile(`\A(#.*\n)*- \{?name: `)
)

func TestDocsRulesCompileAndScenariosPass(t *testing.T) {
	eachPage(t, func(t *testing.T, page, text string) {
		for _, block := range fences(text, "yaml") {
			var err error
			switch {
			case strings.Contains(block, "\nkind: Scenario\n"):
				err = runScenario(block)
			case wholeRuleFile.MatchString(block):
				_, err = engine.Compile(source.File{Name: page, Data: []byte(block)})
			case listOfRules.MatchString(block):
				_, err = engine.Compile(source.File{Name: page, Data: []byte("apiVersion: " + rules.APIVersion + "\nkind: RuleSet\nrules:\n" + block)})
			}
			if err != nil {
				t.Errorf("%v\nin:\n%s", err, block)
			}
		}
	})
}

func runScenario(text string) error {
	scenarios, err := scenario.Load([]string{"-"}, strings.NewReader(text))
	if err != nil {
		return err
	}
	return scenarios[0].Run(scenario.InMemory())
}

var (
	tenureCommand = regexp.MustCompile(`^(?:tenure|go run \./cmd/tenure) (.*)`)
	shellWord     = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
)

// A console block shows what a command prints, stderr included. Commands that need a cluster belong in sh blocks.
func TestDocsShowWhatCommandsPrint(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		for _, block := range fences(text, "console") {
			for _, session := range strings.Split("\n"+strings.ReplaceAll(block, "\\\n", ""), "\n$ ")[1:] {
				line, want, _ := strings.Cut(session, "\n")
				command := tenureCommand.FindStringSubmatch(line)
				if command == nil {
					continue
				}
				args := shellWord.FindAllString(command[1], -1)
				for i, arg := range args {
					if arg[0] == '\'' || arg[0] == '"' {
						args[i] = arg[1 : len(arg)-1]
					}
				}
				got, _ := tenure(t, "", args...)
				if diff := cmp.Diff(strings.TrimSpace(want), strings.TrimSpace(got)); diff != "" {
					t.Errorf("%s (-page +command):\n%s", line, diff)
				}
			}
		}
	})
}

var (
	link       = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
	inlineCode = regexp.MustCompile("`[^`\n]*`")
)

func TestDocsLinksLeadSomewhere(t *testing.T) {
	eachPage(t, func(t *testing.T, page, text string) {
		prose := inlineCode.ReplaceAllString(fence.ReplaceAllString(text, ""), "")
		for _, found := range link.FindAllStringSubmatch(prose, -1) {
			path, anchor, _ := strings.Cut(found[1], "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(filepath.Join(repository, target)); err != nil {
				t.Errorf("the link to %s leads to no file", found[1])
			} else if anchor != "" && !slices.Contains(anchors(readFile(t, target)), anchor) {
				t.Errorf("the link to %s leads to no heading", found[1])
			}
		}
	})
}

func anchors(text string) []string {
	var all []string
	for _, found := range heading.FindAllStringSubmatch(fence.ReplaceAllString(text, ""), -1) {
		all = append(all, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return all
}

func TestDocsNameEveryBuiltinRule(t *testing.T) {
	set, err := rules.Load()
	if err != nil {
		t.Fatal(err)
	}
	var want, got []string
	for _, rule := range set.Rules {
		want = append(want, rule.Name)
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)` \\|").FindAllStringSubmatch(readFile(t, "docs/builtin-rules.md"), -1) {
		got = append(got, row[1])
	}
	slices.Sort(want)
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-built in +rows of docs/builtin-rules.md:\n%s", diff)
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s --help has no example of it", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(newRootCommand())
}
