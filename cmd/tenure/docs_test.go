package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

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

func TestDocsRulesAreSoundAndScenariosPass(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		for _, block := range fences(text, "yaml") {
			args := []string{"check", "--strict", "-"}
			switch {
			case strings.Contains(block, "\nkind: Scenario\n"):
				args = []string{"test", "-"}
			case listOfRules.MatchString(block):
				block = ruleSetHeader + block
			case !wholeRuleFile.MatchString(block):
				args = []string{"eval", "-f", "-"}
			}
			if output, code := tenure(t, block, args...); code != 0 {
				t.Errorf("tenure %s:\n%s\nin:\n%s", args[0], output, block)
			}
		}
	})
}

const ruleSetHeader = "apiVersion: " + rules.APIVersion + "\nkind: RuleSet\nrules:\n"

func TestDocsQuoteRulesAsTheyAre(t *testing.T) {
	quoted, err := rules.Load(source.File{Name: "README.md", Data: []byte(ruleSetHeader + fences(readFile(t, "README.md"), "yaml")[0])})
	builtin, builtinErr := rules.Load()
	if err := errors.Join(err, builtinErr); err != nil {
		t.Fatal(err)
	}
	if quoted.Revision() != builtin.Revision() {
		t.Error("the README's rule is not the built-in one")
	}
	greeting := strings.ReplaceAll("\n"+strings.TrimSpace(fences(readFile(t, "docs/try.md"), "yaml")[0]), "\n", "\n      ")
	if !strings.Contains(readFile(t, "examples/podinfo/rules.yaml"), greeting) {
		t.Error("docs/try.md does not quote examples/podinfo/rules.yaml")
	}
	const recipe = "examples/recipes/strip-argocd-tracking/rules.yaml"
	if !strings.HasSuffix(readFile(t, recipe), fences(readFile(t, "docs/changing-a-rule.md"), "yaml")[0]) {
		t.Errorf("docs/changing-a-rule.md does not quote %s", recipe)
	}
}

var (
	tenureCommand = regexp.MustCompile(`(?m)(?:^ *|\| )tenure ([^|>#<\n]*)`)
	shellWord     = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
)

// commands returns the arguments of each call of tenure in a shell script.
func commands(script string) (all [][]string) {
	for _, found := range tenureCommand.FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", ""), -1) {
		args := shellWord.FindAllString(found[1], -1)
		for i, arg := range args {
			args[i] = strings.Trim(arg, `'"`)
		}
		all = append(all, args)
	}
	return all
}

// A console block shows what a command prints, stderr included. Commands that need a cluster belong in sh blocks.
func TestDocsShowWhatCommandsPrint(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		for _, block := range fences(text, "console") {
			for _, session := range strings.Split("\n"+block, "\n$ ")[1:] {
				line, want, _ := strings.Cut(session, "\n")
				stdin := ""
				if strings.HasSuffix(line, "<<'EOF'") {
					stdin, want, _ = strings.Cut(want, "EOF\n")
				}
				calls := commands(line)
				if len(calls) != 1 {
					t.Fatalf("%s is not one call of tenure", line)
				}
				got, _ := tenure(t, stdin, calls[0]...)
				if diff := cmp.Diff(strings.TrimSpace(want), strings.TrimSpace(got)); diff != "" {
					t.Errorf("%s (-page +command):\n%s", line, diff)
				}
			}
		}
	})
}

func TestDocsCommandsParse(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		checkCommands(t, strings.Join(fences(text, "sh"), "\n"))
	})
}

func TestDocsDrillJobParses(t *testing.T) {
	job := fences(readFile(t, "docs/drill.md"), "text")[0]
	if calls := commands(job); len(calls) != 2 {
		t.Errorf("the job calls %v, want a drill of files and one of the hub", calls)
	}
	checkCommands(t, job)
}

// checkCommands goes as far as a command does before it runs.
func checkCommands(t *testing.T, script string) {
	t.Helper()
	for _, args := range commands(script) {
		cmd, rest, err := newRootCommand().Find(args)
		if err == nil {
			err = errors.Join(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		}
		if err != nil {
			t.Errorf("tenure %s: %v", strings.Join(args, " "), err)
		}
	}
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
	root := newRootCommand()
	for _, cmd := range append(root.Commands(), root) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s --help has no example of it", cmd.CommandPath())
		}
		checkCommands(t, cmd.Example)
	}
}
