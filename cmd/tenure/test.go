package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/scenario"
)

func newTestCommand() *cobra.Command {
	var ruleSet ruleFlags
	cmd := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run scenario files in memory",
		Long:  "Run the scenarios in files, and in and below folders. Rules from --rules are in effect in every scenario.",
		Example: `  tenure test examples/

  # Do the incidents still end well under your rules?
  tenure test examples/incidents --rules my-rules/`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := stdinOnce(slices.Concat(paths, ruleSet.paths)); err != nil {
				return err
			}
			always, readErr := ruleSet.read(cmd)
			_, rulesErr := engine.Compile(always...)
			scenarios, err := scenario.Load(paths, cmd.InOrStdin(), always...)
			err = errors.Join(readErr, rulesErr, err)
			if err != nil {
				return err
			}
			out, failed := report.To(cmd.OutOrStdout()), 0
			for _, s := range scenarios {
				err := s.Run(scenario.InMemory())
				out.Scenario(s, err)
				if err != nil {
					failed++
				}
			}
			out.Line("%d passed, %d failed", len(scenarios)-failed, failed)
			if failed > 0 {
				return findings{}
			}
			return nil
		},
	}
	ruleSet.addTo(cmd)
	return cmd
}
