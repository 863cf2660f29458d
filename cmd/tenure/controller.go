package main

import (
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"tenure.dev/tenure/controller"
)

func newControllerCommand() *cobra.Command {
	var flags managerFlags
	var token hubTokenFlags
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Propagate the hub's objects to its members",
		Long:  "Run the controller against a hub that tenure install has prepared. The installed Deployment runs this command.",
		Example: `  # From your own machine
  tenure controller --context hub`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := flags.start(cmd)
			if err != nil {
				return err
			}
			ctx := signals.SetupSignalHandler()
			config, err = token.renew(ctx, config, flags.options.Timing)
			if err != nil {
				return err
			}
			return controller.Run(ctx, config, flags.options)
		},
	}
	flags.addTo(cmd)
	token.addTo(cmd)
	cmd.Flags().IntVar(&flags.options.Workers, "workers", controller.DefaultWorkers, "templates to reconcile at once, and Works of each member")
	return cmd
}
