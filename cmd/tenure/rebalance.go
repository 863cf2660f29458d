package main

import (
	"errors"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/engine/preview"
)

func newRebalanceCommand() *cobra.Command {
	var o relocateOptions
	var all bool
	cmd := &cobra.Command{
		Use:   "rebalance (KIND/NAME... | -n NAMESPACE | -A)",
		Short: "Choose clusters and divide replicas again, from scratch",
		Long: `Place objects as if they were new. Nothing moves back by itself after a failover or a drain, or to a cluster
that has joined since; this does it. A copy that leaves a cluster keeps running until its replacement is healthy,
and a share falls only once the others serve as much. It exits 1 if a move has not finished in time.`,
		Example: `  # What would move in the whole fleet?
  tenure rebalance -A --dry-run

  # One object, and one namespace
  tenure rebalance deploy/web -n shop
  tenure rebalance -n shop`,
		Args:              objectArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if named := len(args) > 0 || o.hub.input.namespace != ""; named == all {
				return errors.New("say what to rebalance: either objects as KIND/NAME or a namespace with -n, or else everything with -A")
			}
			hub, err := o.open(cmd)
			if err != nil {
				return err
			}
			scope := preview.Scope{Namespace: o.hub.input.namespace}
			scope.Objects, err = hub.resolveAll(args)
			if err != nil {
				return err
			}
			return o.run(cmd, hub, relocation{
				scope: scope, follow: preview.Fleet.Follow,
				plan: func(f preview.Fleet) ([]preview.Relocation, error) { return f.Rebalance(scope) },
				start: func(moves []preview.Relocation) (err error) {
					for _, m := range moves {
						if m.Stays == "" {
							err = errors.Join(err, hub.live.Reschedule(cmd.Context(), m.Binding))
						}
					}
					return err
				},
			})
		},
	}
	o.addTo(cmd)
	cmd.Flags().BoolVarP(&all, "all-namespaces", "A", false, "every object, cluster-scoped ones too")
	cmd.Flag("namespace").Usage = "all of this namespace; for KIND/NAME, the default is the context's"
	return cmd
}
