package main

import (
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"tenure.dev/tenure/controller"
)

func newControllerCommand() *cobra.Command {
	var flags managerFlags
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
			return controller.Run(signals.SetupSignalHandler(), config, flags.options)
		},
	}
	flags.addTo(cmd)
	cmd.Flags().IntVar(&flags.options.Workers, "workers", controller.DefaultWorkers, "templates to reconcile at once, and Works of each member")
	return cmd
}
