package main

import (
	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
)

func newDrainCommand() *cobra.Command {
	var o relocateOptions
	var undo, withoutData bool
	cmd := &cobra.Command{
		Use:   "drain NAME",
		Short: "Move objects off a cluster, if another cluster can take them",
		Long: `Taint a cluster, so that new objects stay away and the others leave it. Each copy keeps running
until its replacement is healthy. What no other cluster would take stays, and is listed.

Data does not move. Claims and volumes stay, and so does what owns or mounts one, unless you give --without-data.
Those objects then start empty elsewhere, and the old claims and what owns them are left in the cluster.

The controller does the moving, so the drain goes on if this command is interrupted. Run it again to see its progress.
It exits 1 if a move has not finished in time, or if it cannot read all objects.`,
		Example: `  # What would move, and what would stay?
  tenure drain member1 --dry-run

  # Drain it, and let it take objects again afterwards
  tenure drain member1
  tenure drain member1 --undo`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			hub, err := o.open(cmd)
			if err != nil {
				return err
			}
			name, drain := args[0], clusterapi.Drained
			if undo {
				drain = clusterapi.NotDrained
			} else if withoutData {
				drain = clusterapi.DrainedWithoutData
			}
			r := relocation{
				plan:  func(f preview.Fleet) ([]preview.Relocation, error) { return f.Drain(name, drain) },
				start: func([]preview.Relocation) error { return hub.live.SetDrain(cmd.Context(), name, drain) },
				follow: func(f preview.Fleet, moves []preview.Relocation) ([]preview.Relocation, error) {
					left, err := f.Drain(name, drain)
					return withLeft(moves, left), err
				},
			}
			if undo {
				r.plan = func(f preview.Fleet) ([]preview.Relocation, error) { return f.Undrain(name) }
				r.follow = preview.Fleet.FollowStart // Whether what comes back works is no part of ending a drain.
			}
			err = o.run(cmd, hub, r)
			if err == nil && undo && !o.dryRun {
				report.To(cmd.ErrOrStderr()).Note("%s takes objects again; what has left it comes back only with tenure rebalance", name)
				report.To(cmd.ErrOrStderr()).Note("tenure status --cluster %s --wait waits until its copies are healthy", name)
			}
			return err
		},
	}
	o.addTo(cmd)
	cmd.Flags().BoolVar(&undo, "undo", false, "end the drain")
	cmd.Flags().BoolVar(&withoutData, "without-data", false, "also move what has data, and leave the data behind")
	cmd.MarkFlagsMutuallyExclusive("undo", "without-data")
	cmd.Flag("namespace").Usage = "with -f, the namespace of objects that name none; a drain covers all namespaces"
	return cmd
}

// withLeft brings a drain's moves up to date, in their order. Whatever is no longer left in the cluster has moved.
func withLeft(moves, left []preview.Relocation) []preview.Relocation {
	all, at := make([]preview.Relocation, len(moves)), map[model.Ref]int{}
	for i, m := range moves {
		m.Stays = ""
		m.WaitsFor = ""
		all[i] = m
		at[m.Object] = i
	}
	for _, m := range left {
		if i, known := at[m.Object]; known {
			all[i].Stays = m.Stays
			all[i].WaitsFor = m.WaitsFor
		} else {
			all = append(all, m)
		}
	}
	return all
}
