package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"tenure.dev/tenure/controller"
)

func newAgentCommand() *cobra.Command {
	var flags managerFlags
	var member kubeFlags
	cmd := &cobra.Command{
		Use:   "agent NAME",
		Short: "Apply a member's Works from inside that member",
		Long: `Run the agent of a member that is in pull mode. --kubeconfig points to the hub, and the member is the cluster that the
pod runs in. The Deployment that tenure join --pull creates runs this command.`,
		Example: `  # From your own machine
  tenure agent edge --context hub --cluster-context edge`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			hub, err := flags.start(cmd)
			if err != nil {
				return err
			}
			config, err := rest.InClusterConfig()
			if member != (kubeFlags{}) {
				config, err = (&clusterFlags{hub: flags.kube, other: member}).otherFlags().config()
			}
			if errors.Is(err, rest.ErrNotInCluster) {
				return errors.New("not running in a pod, so name the member with --cluster-context or --cluster-kubeconfig")
			} else if err != nil {
				return fmt.Errorf("member: %w", err)
			}
			return controller.RunAgent(signals.SetupSignalHandler(), args[0], hub, config, flags.options)
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&member.kubeconfig, "cluster-kubeconfig", "", "the member's kubeconfig `file` (default the pod's in-cluster config)")
	cmd.Flags().StringVar(&member.context, "cluster-context", "", "the `name` of the member's context")
	cmd.Flags().IntVar(&flags.options.Workers, "workers", controller.DefaultWorkers, "Works to reconcile at once")
	return cmd
}
