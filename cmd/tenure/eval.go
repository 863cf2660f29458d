package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/rules/source"
)

type evalOptions struct {
	input   inputFlags
	rules   ruleFlags
	output  outputFlag
	cluster string
	all     bool
}

func newEvalCommand() *cobra.Command {
	var o evalOptions
	cmd := &cobra.Command{
		Use:   "eval -f PATH...",
		Short: "Show what Tenure would do with manifests, without a cluster",
		Long: `Simulate the manifests in memory, and show which policy claims each object, where it goes,
and each field that a rule cleans up, sets, prunes or retains.`,
		Example: `  # Who claims what, and where it goes
  tenure eval -f examples/quickstart

  # With your own rules, and the objects that one member has now
  tenure eval -f manifests/ --rules my-rules/ --member member1=member1.yaml

  # What one member would have afterwards
  helm template . | tenure eval -f - -f policy.yaml -o yaml --cluster member1`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; give each file or folder with its own -f", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.input.addTo(cmd)
	o.rules.addTo(cmd)
	o.output.addTo(cmd, "yaml", "json")
	cmd.Flags().StringVar(&o.cluster, "cluster", "", "with -o, print this member instead of the hub")
	cmd.Flags().BoolVar(&o.all, "all", false, "in a long list, do not collapse similar entries")
	_ = cmd.MarkFlagRequired("filename")
	return cmd
}

func (o *evalOptions) run(cmd *cobra.Command) error {
	if o.cluster != "" && o.output.format == "" {
		return errors.New("--cluster needs -o yaml or -o json")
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
	apps := preview.ApplicationsIn(world, accounts)
	incomplete := report.To(cmd.OutOrStdout())
	switch {
	case o.output.format != "":
		incomplete = stderr
		stderr.Problems(accounts)
		err = report.List(cmd.OutOrStdout(), o.output.format, world.List(o.cluster))
	case o.all:
		err = report.Accounts(cmd.OutOrStdout(), accounts)
	default:
		err = report.Digest(cmd.OutOrStdout(), accounts)
	}
	incomplete.Incomplete(apps)
	return cmp.Or(err, failedRules(accounts))
}

// failedRules returns the findings of a dry run, if it has any: each way in which a rule or an override fails, once.
func failedRules(accounts []*dryrun.Account) error {
	type fault struct{ rule, cause string }
	var firsts []*model.RuleError
	objects := map[fault]int{}
	for _, account := range accounts {
		for _, err := range slices.Concat(account.Errors, account.Trace.Failures) {
			objects[fault{err.Rule, err.Cause}]++
			if objects[fault{err.Rule, err.Cause}] == 1 {
				firsts = append(firsts, err)
			}
		}
	}
	var errs []error
	for _, account := range accounts {
		errs = append(errs, account.FailedOverrides()...)
	}
	for _, err := range firsts {
		subject := err.Object.String()
		if n := objects[fault{err.Rule, err.Cause}]; n > 1 {
			subject += fmt.Sprintf(" and %d more", n-1)
		}
		errs = append(errs, err.Pos.Errorf("rule %q failed on %s: %s", err.Rule, subject, err.Cause))
	}
	if errs == nil {
		return nil
	}
	return findings{errors.Join(errs...)}
}

// load reads manifests and rules, and reports the faults of both together. With no --rules, those among the manifests count.
func load(cmd *cobra.Command, in *inputFlags, ruleSet *ruleFlags) (*dryrun.World, error) {
	if err := stdinOnce(slices.Concat(in.files, in.members, ruleSet.paths)); err != nil {
		return nil, err
	}
	objects, inputErr := in.read(cmd)
	var found []source.File
	if len(ruleSet.paths) == 0 {
		store, err := objects.store()
		if err == nil {
			found, err = store.InForce()
		}
		inputErr = errors.Join(inputErr, err)
		if len(found) > 0 {
			report.To(cmd.ErrOrStderr()).Note("using the rules in the input's ConfigMaps; --rules replaces them")
		}
	}
	e, err := ruleSet.compile(cmd, objects.located(found)...)
	err = errors.Join(inputErr, err)
	if err != nil {
		return nil, err
	}
	return objects.world(cmd, e)
}
