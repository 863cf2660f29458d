package report

import (
	"fmt"
	"io"
	"text/tabwriter"

	"tenure.dev/tenure/rules"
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
	case r.Builtin:
		return "built-in"
	case r.Replaces:
		return r.Pos.String() + " (replaces the built-in)"
	}
	return r.Pos.String()
}
