package rules

import (
	"fmt"
	"strings"
	"testing"

	"tenure.dev/tenure/rules/source"
)

const header = "apiVersion: tenure.dev/v1alpha1\nkind: RuleSet\nrules:\n"

func load(text string) (*Set, error) { return Load(source.File{Name: "r.yaml", Data: []byte(text)}) }

var faults = map[string]string{
	"- {name: r, prnue: [a]}":                            `r.yaml:4: unknown field "prnue" in a rule; did you mean "prune"?`,
	"- {name: r}":                                        `r.yaml:4: rule "r" needs one action`,
	"- {name: r, claim: deny, place: deny}":              "a rule has exactly one",
	"- {claim: deny}":                                    "a rule needs a name",
	"- {name: r, claim: maybe}":                          "claim must be allow or deny",
	"- {name: r, claim: deny, when: [a]}":                "when must be a CEL expression",
	"- {name: r, claim: deny, match: {apiGroups: [v1]}}": "would match nothing",
	"- name: r\n  prune:\n  - a\n  - a[0]":               `r.yaml:7: bad path "a[0]"`,
	"- {name: r, prune: [metadata.name]}":                "cannot edit an object's identity",
	"- {name: r, cleanup: [spec.a]}":                     "cleanup removes only",
	"- {name: r, replicas: {path: 'a[*]'}}":              "the path of one field",
	"- {name: r, replicas: {path: a, count: 1}}":         "not both",
	"- {name: r, replicas: {count: 1, divisible: true}}": "cannot be divided",
	"- {name: r, claim: deny}\n- {name: r, claim: deny}": `r.yaml:5: rule name "r" is already used at r.yaml:4`,
	"- {name: lease, disabled: true}":                    `exists to disable; did you mean "leases"?`,
	"- {name: karmada-flux-suspnd, disabled: true}":      `did you mean "karmada-flux-suspend"?`,
	"- {name: r, rank: [1]}":                             `exactly one rank rule must be in effect, and "policy-order" is`,
	"- {name: policy-order, disabled: true}":             "r.yaml:4: exactly one rank rule must be in effect, and this leaves none",
}

func TestFaultsSayWhereAndWhy(t *testing.T) {
	for text, want := range faults {
		if _, err := load(header + text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestRevisionFollowsOnlyTheRulesInForce(t *testing.T) {
	revision := func(text string) string {
		set, err := load(header + text)
		if err != nil {
			t.Fatal(err)
		}
		return set.Revision()
	}
	const one, two = "- {name: one, claim: deny}\n", "- {name: two, prune: [a]}\n"
	if revision(one+two) != revision(two+"# a note\n- claim: deny\n  name: one") {
		t.Error("order and layout change the revision")
	}
	for _, change := range []string{two, "- {name: leases, disabled: true}", "- {name: leases, claim: allow}"} {
		if revision(one) == revision(one+change) {
			t.Errorf("%s leaves the revision as it is", change)
		}
	}
}

func TestOperatorsHaveTheLastWordBesideKarmada(t *testing.T) {
	set, err := load(header + `
- {name: karmada-flux-suspend, disabled: true}
- {name: job-selector, disabled: true}
- {name: finalizers, prune: [metadata.finalizers]}`)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]struct {
		action   Action
		disabled bool
	}{
		"karmada-flux-suspend":         {Retain, true},
		"karmada-broadcast-job-labels": {Retain, false},
		"job-selector":                 {Prune, true},
		"token-secrets":                {Retain, false},
		"finalizers":                   {Prune, false},
		"owner-references":             {Prune, true},
		"leases":                       {Claim, false},
	} {
		got, err := set.BesideKarmada().Named(name)
		if err != nil || got[0].Action != want.action || got[0].Disabled != want.disabled {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, want)
		}
	}
}

func TestReadsLooksOnlyAtExpressionsInForce(t *testing.T) {
	for rule, want := range map[string]bool{
		"when: has(cluster.status.resourceSummary), place: deny":                  true,
		"prune: [{path: a, where: \"'x' in cluster.status['resourceSummary']\"}]": true,
		"description: resourceSummary, when: resourceSummaryOf, place: deny":      false,
		"when: resourceSummary, place: deny, disabled: true":                      false,
	} {
		set, err := load(header + "- {name: r, " + rule + "}")
		if err != nil {
			t.Fatal(err)
		}
		if named, _ := set.Named("r"); named[0].Reads("resourceSummary") != want {
			t.Errorf("%s: want %t", rule, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for text := range faults {
		f.Add(header + text)
	}
	f.Add(header + "- {name: r, when: 'true', retain: [{path: 'a[k=*]', where: value}]}")
	f.Add(fmt.Sprintf("kind: ConfigMap\nmetadata: {name: c}\ndata: {k: %q}\nbinaryData: {b: e30=}", header+"- {name: events, disabled: true}"))
	f.Fuzz(func(t *testing.T, text string) {
		set, err := load(text)
		for _, fault := range source.Errors(err) {
			if fault.File != "r.yaml" {
				t.Errorf("%q names no place in the file", fault)
			}
		}
		if err != nil {
			return
		}
		ranks, names := 0, map[string]bool{}
		for _, rule := range set.Rules {
			if names[rule.Name] || rule.Action == "" {
				t.Errorf("rule %q is there twice, or has no action", rule.Name)
			}
			names[rule.Name] = true
			if rule.Action == Rank && !rule.Disabled {
				ranks++
			}
		}
		if ranks != 1 {
			t.Errorf("revision %s has %d rank rules", set.Revision(), ranks)
		}
	})
}
