package main

import (
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/rules"
)

type rulesOptions struct {
	rules  ruleFlags
	kube   kubeFlags
	live   bool
	kind   string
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

  # All that is known of a kind
  tenure rules --kind Rollout.argoproj.io

  # A hub's rules, their revision, and the last edit if it is refused or held
  tenure rules --live`,
		RunE: o.run,
	}
	o.rules.addTo(cmd)
	o.kube.addTo(cmd)
	o.output.addTo(cmd, "yaml", "json")
	cmd.Flags().BoolVar(&o.live, "live", false, "read the hub of the current context; --kubeconfig and --context imply it")
	cmd.Flags().StringVar(&o.kind, "kind", "", "only the rules that name this `KIND[.GROUP]`, or its group")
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
	chosen, err := o.choose(cmd, e.Rules(), names)
	if err != nil {
		return err
	}
	return report.Rules(cmd.OutOrStdout(), o.output.format, chosen)
}

// choose returns the rules of some names or, without any, all. With --kind, those are narrowed to one kind's own.
func (o *rulesOptions) choose(cmd *cobra.Command, set *rules.Set, names []string) ([]rules.Rule, error) {
	chosen, err := set.Named(names...)
	if err != nil || o.kind == "" {
		return chosen, err
	}
	kind := schema.ParseGroupKind(o.kind)
	chosen = slices.DeleteFunc(chosen, func(r rules.Rule) bool { return !r.Match.Names(kind) })
	if len(chosen) == 0 {
		report.To(cmd.ErrOrStderr()).Note("no rule names the kind %s, so only the general ones apply to it", o.kind)
	}
	return chosen, nil
}

func (o *rulesOptions) listLive(cmd *cobra.Command, names []string) error {
	hub, err := o.kube.hub()
	if err != nil {
		return err
	}
	store, err := judgedRules(cmd, hub)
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
	chosen, err := o.choose(cmd, e.Rules(), names)
	if err != nil {
		return err
	}
	if status.Revision == "" {
		chosen = nil
	}
	inForce := report.InForce{Revision: status.Revision, Refused: status.Error, RuleEdit: ruleEditIn(store, true)}
	if err := inForce.Print(cmd.OutOrStdout(), o.output.format, chosen); err != nil || status.Error == "" && inForce.Held == nil {
		return err
	}
	return findings{}
}
