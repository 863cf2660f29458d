package main

import (
	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/engine"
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
		Short: "List the rules in effect, and where each comes from",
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
		report.To(cmd.ErrOrStderr()).Note("this cluster serves no Works, so nothing uses these rules: it is not the hub, or Tenure is not installed")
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
