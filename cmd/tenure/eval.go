package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/engine/dryrun"
)

type evalOptions struct {
	input   inputFlags
	rules   ruleFlags
	output  outputFlag
	cluster string
}

func newEvalCommand() *cobra.Command {
	var o evalOptions
	cmd := &cobra.Command{
		Use:   "eval -f PATH...",
		Short: "Show what Tenure would do with manifests, without a cluster",
		Long: `Settle the manifests in memory, and show who claims each object, where it goes,
and each field that a rule cleans up, prunes or retains.`,
		Example: `  # Who claims what, and where it goes
  tenure eval -f examples/quickstart

  # With your own rules, and what one member holds now
  tenure eval -f manifests/ --rules rules/ --member member1=member1.yaml

  # What one member would hold afterwards
  helm template . | tenure eval -f - -f policy.yaml -o yaml --cluster member1`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.input.addTo(cmd)
	o.rules.addTo(cmd)
	o.output.addTo(cmd, "yaml", "json")
	cmd.Flags().StringVar(&o.cluster, "cluster", "", "with -o, print this member instead of the hub")
	_ = cmd.MarkFlagRequired("filename")
	return cmd
}

func (o *evalOptions) run(cmd *cobra.Command) error {
	if o.cluster != "" && o.output.format == "" {
		return errors.New("--cluster goes with -o yaml or -o json")
	}
	world, err := load(cmd, &o.input, &o.rules)
	if err == nil && o.cluster != "" {
		err = checkCluster(world, "--cluster", o.cluster)
	}
	if err != nil {
		return err
	}
	accounts, err := world.Settle()
	if err != nil {
		return err
	}

	stderr := report.To(cmd.ErrOrStderr())
	if slices.ContainsFunc(accounts, func(a *dryrun.Account) bool { return a.Trace.Unmanaged }) {
		stderr.Note("an object has no managedFields, so all its fields count as written by a user; dump with kubectl get --show-managed-fields")
	}
	if o.output.format == "" {
		err = report.Accounts(cmd.OutOrStdout(), accounts)
	} else {
		stderr.Problems(accounts)
		err = report.List(cmd.OutOrStdout(), o.output.format, world.List(o.cluster))
	}
	return cmp.Or(err, failedRules(accounts))
}

// failedRules returns the findings of a dry run, if it has any.
func failedRules(accounts []*dryrun.Account) error {
	var errs []error
	for _, account := range accounts {
		for _, err := range account.Errors {
			errs = append(errs, err)
		}
	}
	if errs == nil {
		return nil
	}
	return findings{errors.Join(errs...)}
}
