package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"tenure.dev/tenure/engine/lint"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

// Rules prints rules as a table or, given a format, as a RuleSet that puts just them in force.
func Rules(w io.Writer, format string, all []rules.Rule) error {
	if format != "" {
		return Data(w, format, ruleSet(all))
	}
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "NAME\tACTION\tKINDS\tSOURCE")
	for _, r := range all {
		action := string(r.Action)
		if r.Effect != "" {
			action += ": " + string(r.Effect)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.Name, action, escape(kindsOf(r.Match)), escape(origin(r)))
	}
	return table.Flush()
}

func ruleSet(all []rules.Rule) map[string]any {
	written := []map[string]any{}
	for _, r := range all {
		if r.Disabled && r.Builtin {
			r.Written = map[string]any{"name": r.Name, "disabled": true}
		}
		written = append(written, r.Written)
	}
	return map[string]any{"apiVersion": rules.APIVersion, "kind": rules.Kind, "rules": written}
}

func kindsOf(match rules.Match) string {
	switch {
	case len(match.Kinds) == 1:
		return match.Kinds[0]
	case len(match.Kinds) > 1:
		return fmt.Sprintf("%s +%d", match.Kinds[0], len(match.Kinds)-1)
	case len(match.APIGroups) > 0:
		return fmt.Sprintf("all in %q", match.APIGroups)
	}
	return "all"
}

func origin(r rules.Rule) string {
	switch {
	case r.Disabled:
		return "disabled at " + r.Pos.String()
	case r.Library:
		return "library"
	case r.Builtin:
		return "built-in"
	case r.Replaces:
		return r.Pos.String() + " (replaces the built-in)"
	}
	return r.Pos.String()
}

// InForce is what a hub made of its rule ConfigMaps.
type InForce struct {
	// Revision is empty if no set was ever accepted.
	Revision string `json:"revision,omitempty"`
	// Refused is the error of the ConfigMaps as they are now, a line for each fault.
	Refused string `json:"refused,omitempty"`
	RuleEdit
}

// Print writes a hub's rules as [Rules] does. In a format, the RuleSet has the rest in its metadata.
func (f InForce) Print(w io.Writer, format string, all []rules.Rule) error {
	if format != "" {
		set := ruleSet(all)
		set["metadata"] = f
		return Data(w, format, set)
	}
	p := To(w)
	if f.Revision == "" {
		p.styled(bold, "No rules are in effect: no controller has accepted a set yet.")
	} else {
		if err := Rules(w, "", all); err != nil {
			return err
		}
		p.Line("")
		p.styled(bold, "Revision %s is in effect.", f.Revision)
	}
	p.ruleEdit(f.RuleEdit)
	if f.Refused != "" {
		p.styled(red, "The last edit was refused:")
		for line := range strings.Lines(f.Refused) {
			p.because(plain, strings.TrimSuffix(line, "\n"))
		}
	}
	return nil
}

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
