package main

import (
	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
)

func newCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "check PATH...",
		Short:   "Compile rule files, and report every fault",
		Example: "  tenure check rules/",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			e, err := (&ruleFlags{paths}).compile(cmd)
			if err != nil {
				return err
			}
			report.To(cmd.OutOrStdout()).RuleCount(e.Rules())
			return nil
		},
	}
}
