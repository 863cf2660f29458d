package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/lint"
	"tenure.dev/tenure/engine/scenario"
	"tenure.dev/tenure/rules/source"
)

type rulesOptions struct {
	rules  ruleFlags
	kube   kubeFlags
	live   bool
	output outputFlag
}

func newRulesCommand() *cobra.Command {
	var o rulesOptions
	cmd := &cobra.Command{
		Use:   "rules [NAME...]",
		Short: "List the rules in force, and where each comes from",
		Example: `  # The built-in rules, with yours layered over them
  tenure rules --rules my-rules/

  # One rule as a RuleSet, to start your own from
  tenure rules policy-order -o yaml

  # A hub's rules, their revision, and the last edit if it was refused
  tenure rules --live`,
		RunE: o.run,
	}
	o.rules.addTo(cmd)
	o.kube.addTo(cmd)
	o.output.addTo(cmd, "yaml", "json")
	cmd.Flags().BoolVar(&o.live, "live", false, "read the hub of the current context; --kubeconfig and --context imply it")
	for _, live := range []string{"live", "kubeconfig", "context"} {
		cmd.MarkFlagsMutuallyExclusive("rules", live)
	}
	return cmd
}

func (o *rulesOptions) run(cmd *cobra.Command, names []string) error {
	if o.live || o.kube != (kubeFlags{}) {
		return o.listLive(cmd, names)
	}
	e, err := o.rules.compile(cmd)
	if err != nil {
		return err
	}
	chosen, err := e.Rules().Named(names...)
	if err != nil {
		return err
	}
	return report.Rules(cmd.OutOrStdout(), o.output.format, chosen)
}

func (o *rulesOptions) listLive(cmd *cobra.Command, names []string) error {
	hub, err := o.kube.hub()
	if err != nil {
		return err
	}
	store, err := hub.Rules(cmd.Context())
	if err != nil {
		return err
	}
	status, err := store.Status()
	if err != nil {
		return err
	}
	e, err := engine.Compile(status.Files...)
	if err != nil {
		return err
	}
	if _, err := hub.Kinds.Find("works.work.karmada.io"); err != nil {
		report.To(cmd.ErrOrStderr()).Note("this cluster serves no Works, so nothing goes by these rules: it is not the hub, or Tenure is not installed")
	}
	if own := e.Rules().Revision(); status.Revision != "" && own != status.Revision {
		report.To(cmd.ErrOrStderr()).Note("the controller is another version of Tenure, whose built-in rules differ from those listed")
	}
	chosen, err := e.Rules().Named(names...)
	if err != nil {
		return err
	}
	if status.Revision == "" {
		chosen = nil
	}
	inForce := report.InForce{Revision: status.Revision, Refused: status.Error}
	if err := inForce.Print(cmd.OutOrStdout(), o.output.format, chosen); err != nil || status.Error == "" {
		return err
	}
	return findings{}
}

func newCheckCommand() *cobra.Command {
	var crds []string
	var strict, recursive bool
	var output outputFlag
	cmd := &cobra.Command{
		Use:   "check PATH...",
		Short: "Compile rule files, and find what would fail or match nothing",
		Long: `Compile rule files, and check their kinds, paths and expressions against Kubernetes' schemas, without a cluster.
What surely fails or matches nothing is an error, and what only may is a warning.
The exit code is 1 for errors, and 2 for files that do not compile.`,
		Example: `  tenure check my-rules/

  # In CI: with the schemas of your custom kinds, and failing on warnings
  tenure check my-rules/ --crds crds/ --strict`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if recursive {
				paths, crds = source.Below(paths...), source.Below(crds...)
			}
			files, readErr := source.Read(paths, cmd.InOrStdin())
			e, compileErr := engine.Compile(files...)
			definitions, crdReadErr := source.Read(crds, cmd.InOrStdin())
			linter, crdErr := lint.New(definitions...)
			if err := errors.Join(readErr, compileErr, crdReadErr, crdErr); err != nil {
				if output.format != "" {
					err = errors.Join(err, report.Data(cmd.OutOrStdout(), output.format, report.Unusable(err)))
				}
				return err
			}
			result := report.Checked(e.Rules(), linter.Check(e), strict)
			if output.format == "" {
				result.Print(cmd.OutOrStdout(), cmd.ErrOrStderr())
			} else if err := report.Data(cmd.OutOrStdout(), output.format, result); err != nil {
				return err
			}
			if !result.OK {
				return findings{}
			}
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&crds, "crds", nil, "file or folder of the CRDs of custom kinds, or - for standard input; repeatable")
	cmd.Flags().BoolVarP(&recursive, "recursive", "R", false, "also read the folders below those given")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	_ = cmd.MarkFlagFilename("crds", "yaml", "yml", "json")
	output.addTo(cmd, "json")
	return cmd
}

func newTestCommand() *cobra.Command {
	var ruleSet ruleFlags
	cmd := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run scenario files in memory",
		Long:  "Run the scenarios in files, and in and below folders. Rules from --rules are in force throughout each.",
		Example: `  tenure test examples/

  # Do the incidents still end well under your rules?
  tenure test examples/incidents --rules my-rules/`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := stdinOnce(slices.Concat(paths, ruleSet.paths)); err != nil {
				return err
			}
			always, readErr := source.Read(ruleSet.paths, cmd.InOrStdin())
			_, rulesErr := engine.Compile(always...)
			scenarios, err := scenario.Load(paths, cmd.InOrStdin(), always...)
			if err = errors.Join(readErr, rulesErr, err); err != nil {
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
