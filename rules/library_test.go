package rules

import (
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A file is found by these without being parsed.
func TestTheLibraryKeepsToItsConventions(t *testing.T) {
	page, err := os.ReadFile("../docs/library.md")
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, p := range library() {
		if _, err := os.Stat("library/scenarios/" + strings.TrimSuffix(p.prefix, "-") + ".yaml"); err != nil {
			t.Errorf("there is no scenario: %v", err)
		}
		if link := "(../rules/library/" + strings.TrimSuffix(p.prefix, "-") + ".yaml)"; !strings.Contains(string(page), link) {
			t.Errorf("docs/library.md lacks the link %s", link)
		}
		for _, r := range p.rules() {
			_, isBuiltin := builtins()[r.Name]
			if !strings.HasPrefix(r.Name, p.prefix) || isBuiltin || seen[r.Name] {
				t.Errorf("%s: the name %s must start with %s, and be no other rule's", r.Pos, r.Name, p.prefix)
			}
			seen[r.Name] = true
			unlisted := func(group string) bool {
				return !slices.Contains(p.groups().APIGroups, group) || !strings.Contains(group, ".")
			}
			if r.Match.APIGroups == nil || slices.ContainsFunc(r.Match.APIGroups, unlisted) {
				t.Errorf("%s: %s must match groups of CRDs, written as apiGroups: [a.io, b.io]", r.Pos, r.Name)
			}
			// What these cost, or set off, is worked out from the rules that are always loaded.
			if r.Reads(NamespaceObject) || !slices.Contains([]Action{Stale, Healthy, Status, Pods, Replicas, Scales, Depends, Retain, Prune, Recreate, Schedule}, r.Action) {
				t.Errorf("%s: %s must only describe its kind", r.Pos, r.Name)
			}
			if r.Description == "" {
				t.Errorf("%s: %s has no description", r.Pos, r.Name)
			}
		}
	}
}

func TestARuleOfTheLibraryIsReplacedLikeAnyOther(t *testing.T) {
	const name = "kruise-replicas"
	cloneSet := schema.GroupKind{Group: "apps.kruise.io", Kind: "CloneSet"}
	for written, want := range map[string]func(Rule) bool{
		"{name: other, healthy: allow}":                    func(r Rule) bool { return r.Library && !r.Disabled },
		"{name: " + name + ", disabled: true}":             func(r Rule) bool { return r.Builtin && r.Disabled },
		"{name: " + name + ", replicas: {path: spec.own}}": func(r Rule) bool { return r.Replaces && !r.Builtin },
	} {
		set, err := load(header + "- " + written)
		if err != nil {
			t.Fatal(err)
		}
		for _, all := range [][]Rule{set.All(), slices.Concat(set.Rules, set.Library(cloneSet))} {
			found := slices.DeleteFunc(all, func(r Rule) bool { return r.Name != name })
			if len(found) != 1 || !want(found[0]) {
				t.Errorf("with %s, got %+v", written, found)
			}
		}
	}
}

func TestAGroupMayStandForThoseBelowIt(t *testing.T) {
	match := Match{APIGroups: []string{"*.crossplane.io"}}
	for group, want := range map[string]bool{"s3.aws.crossplane.io": true, "crossplane.io": false, "notcrossplane.io": false} {
		if got := match.Matches(schema.GroupKind{Group: group}); got != want {
			t.Errorf("%s: got %t", group, got)
		}
	}
}
