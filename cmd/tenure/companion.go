package main

import (
	"errors"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"tenure.dev/tenure/controller/karmada/companion"
	"tenure.dev/tenure/controller/timing"
)

func newCompanionCommand() *cobra.Command {
	var flags managerFlags
	var token hubTokenFlags
	var options companion.Options
	cmd := &cobra.Command{
		Use:   "companion",
		Short: "Apply prune, retain and cleanup rules beside Karmada",
		Long: `Run beside a stock Karmada, on a hub that tenure install --companion has
prepared. The installed Deployment runs this command.`,
		Example: `  # From a machine that Karmada reaches as companion.example.com
  tenure install --companion --webhook-url https://companion.example.com:9443
  tenure companion`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Grace < 0 {
				return errors.New("--grace cannot be negative")
			}
			config, err := flags.start(cmd)
			if err != nil {
				return err
			}
			ctx := signals.SetupSignalHandler()
			config, err = token.renew(ctx, config, flags.options.Timing)
			if err != nil {
				return err
			}
			options.Options = flags.options
			return companion.Run(ctx, config, options)
		},
	}
	flags.addTo(cmd)
	token.addTo(cmd)
	cmd.Flags().StringVar(&options.Address, "webhook-bind-address", companion.DefaultAddress, "`address` of the webhooks")
	cmd.Flags().StringVar(&options.CertDir, "cert-dir", "", "a `folder` with tls.crt, tls.key and ca.crt (default a generated certificate)")
	cmd.Flags().DurationVar(&options.Grace, "grace", timing.CompanionGrace, "how long stale marks are left for Karmada to remove")
	return cmd
}
