package main

import (
	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
)

func newRulesCommand() *cobra.Command {
	var ruleSet ruleFlags
	var output outputFlag
	cmd := &cobra.Command{
		Use:   "rules [NAME...]",
		Short: "List the rules in force, and where each comes from",
		Example: `  # The built-in rules, with yours layered over them
  tenure rules --rules rules/

  # One rule as a RuleSet, to start your own from
  tenure rules policy-order -o yaml`,
		RunE: func(cmd *cobra.Command, names []string) error {
			e, err := ruleSet.compile(cmd)
			if err != nil {
				return err
			}
			chosen, err := e.Rules().Named(names...)
			if err != nil {
				return err
			}
			return report.Rules(cmd.OutOrStdout(), output.format, chosen)
		},
	}
	ruleSet.addTo(cmd)
	output.addTo(cmd, "yaml", "json")
	return cmd
}
