package report

import (
	"io"
	"slices"

	"tenure.dev/tenure/engine/lint"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

// Check is the outcome of checking rule files.
type Check struct {
	OK bool `json:"ok"`
	// Revision is empty if the input is unusable.
	Revision string         `json:"revision,omitempty"`
	Findings []lint.Finding `json:"findings"`

	set *rules.Set
}

// Checked returns the outcome for rules that compile. If strict is set, a warning fails them.
func Checked(set *rules.Set, findings []lint.Finding, strict bool) Check {
	failed := slices.ContainsFunc(findings, func(f lint.Finding) bool { return strict || f.Severity == lint.Error })
	return Check{OK: !failed, Revision: set.Revision(), Findings: append([]lint.Finding{}, findings...), set: set}
}

// Unusable returns the outcome for input that could not be read or compiled.
func Unusable(err error) Check {
	var c Check
	for _, e := range source.Errors(err) {
		c.Findings = append(c.Findings, lint.Finding{Severity: lint.Error, Position: e.Position, Message: e.Message})
	}
	c.Findings = slices.Compact(c.Findings)
	return c
}

var severityStyles = map[lint.Severity]style{lint.Error: red, lint.Warning: yellow}

// Print writes the findings where compile errors go, and the verdict to stdout.
func (c Check) Print(stdout, stderr io.Writer) {
	p, counts := To(stderr), map[lint.Severity]int{}
	for _, f := range c.Findings {
		counts[f.Severity]++
		p.tagged(severityStyles[f.Severity], string(f.Severity), f.String())
	}
	if c.OK {
		To(stdout).ruleCount(c.set)
		return
	}
	To(stdout).Line("failed: %s, %s", count(counts[lint.Error], "error"), count(counts[lint.Warning], "warning"))
}

// ruleCount prints in one line what a sound rule set does to the built-in rules.
func (p *Printer) ruleCount(set *rules.Set) {
	var added, replaced, disabled int
	for _, r := range set.Rules {
		switch {
		case r.Disabled:
			disabled++
		case r.Replaces:
			replaced++
		case !r.Builtin:
			added++
		}
	}
	p.Line("ok: %s added, %d replaced, %d disabled; revision %s", count(added, "rule"), replaced, disabled, set.Revision())
}
