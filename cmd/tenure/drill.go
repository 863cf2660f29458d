package main

import (
	"errors"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/controller/snapshot"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/preview"
)

// drillGCPercent trades memory for time, as nearly all that a drill allocates is garbage after one plan.
const drillGCPercent = 200

type drillOptions struct {
	preview.DrillOptions
	hub    hubFlags
	rules  ruleFlags
	output outputFlag
	all    bool
}

func newDrillCommand() *cobra.Command {
	var o drillOptions
	cmd := &cobra.Command{
		Use:   "drill",
		Short: "Show what would happen if a cluster or a region failed now",
		Long: `Let clusters fail in memory, and say which applications move, where and after how long, and which are stranded and why.
Without --down or --each, it tries each cluster and each region in turn. It writes nothing.

It exits 1 if an application that asks for failover would be stranded, or if it cannot read or try all of them.`,
		Example: `  # Does the fleet survive the loss of any one cluster or region?
  tenure drill

  # What if these failed together?
  tenure drill --down region=eu --down member3

  # The same for manifests, as in CI
  tenure drill -f clusters/ -f hub/ --each cluster,zone`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("drill takes no arguments; name the cluster that fails with --down")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.hub.addTo(cmd)
	o.rules.addTo(cmd)
	o.output.addTo(cmd, "json", "yaml")
	flags := cmd.Flags()
	flags.StringArrayVar(&o.Down, "down", nil, "the cluster that fails, as `NAME`, or all that have a label, as KEY=VALUE; if repeated, they fail together")
	flags.StringSliceVar(&o.Each, "each", nil, "fail each group in turn, by these `KEYS`: cluster, region, zone, provider or a label (default cluster,region)")
	flags.BoolVar(&o.WithoutData, "without-data", false, "count an application as moved although its data stays behind")
	flags.BoolVar(&o.all, "all", false, "list every failure and every application")
	cmd.MarkFlagsMutuallyExclusive("down", "each")
	cmd.Flag("namespace").Usage = "with -f, the namespace of objects that name none; a drill covers all namespaces"
	return cmd
}

func (o *drillOptions) run(cmd *cobra.Command) error {
	if cmd.Flags().Changed("each") && len(o.Each) == 0 {
		return errors.New("--each needs a key, such as cluster or region")
	}
	if os.Getenv("GOGC") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(drillGCPercent))
	}
	hub, err := o.hub.open(cmd, o.rules.paths...)
	if err != nil {
		return err
	}
	if hub.live == nil && dryrun.AssumedClusters(hub.files.onHub(), nil) != nil {
		return errors.New("the input has no Cluster; add one for each member, with its labels, its region and its capacity")
	}
	e, err := hub.rules(cmd, o.rules)
	if err != nil {
		return err
	}
	fleet, gaps, err := hub.fleet(cmd, e, func(live *snapshot.Hub) (*snapshot.Snapshot, error) { return live.Status(cmd.Context(), "") })
	if err != nil {
		return err
	}
	hub.progress.Show("planning the fleet as it is")
	o.Progress = func(failure string, done, total int) {
		hub.progress.Show("failure %d of %d: %s", done+1, total, failure)
	}
	drill, err := fleet.Drill(o.DrillOptions)
	hub.progress.Clear()
	if err != nil {
		return err
	}
	result := report.Drill{Drill: drill, Gaps: gaps, All: o.all}
	if err := result.Print(cmd.OutOrStdout(), o.output.format); err != nil {
		return err
	}
	if !result.Survives() {
		return findings{}
	}
	return nil
}
