package main

import (
	"github.com/spf13/cobra"

	"tenure.dev/tenure/controller/install"
)

func newJoinCommand() *cobra.Command {
	flags := clusterFlags{needsOther: true}
	var opts install.JoinOptions
	cmd := &cobra.Command{
		Use:   "join NAME",
		Short: "Make a cluster a member of the hub",
		Long: `Join creates a ServiceAccount with the role cluster-admin in the member, and on
the hub a Cluster and a Secret with that account's token. Your own credentials
are not stored. Run it again to add labels, or to replace a token that is
revoked or expires within a year.`,
		Example: `  # Hub and member are contexts of one kubeconfig
  tenure join member1 --context hub --cluster-context member1 --labels region=eu

  # The controller reaches the member at another address than you do
  tenure join member2 --cluster-kubeconfig member2.yaml --cluster-endpoint https://member2.example.com:6443`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			hub, err := flags.open(cmd, &opts.Member)
			if err != nil {
				return err
			}
			return hub.Join(cmd.Context(), args[0], opts)
		},
	}
	flags.addMemberTo(cmd)
	cmd.Flags().StringVar(&opts.Endpoint, "cluster-endpoint", "", "the member's `URL` as the controller sees it (default the kubeconfig's)")
	cmd.Flags().StringToStringVar(&opts.Labels, "labels", nil, "labels to add to the Cluster, as `key=value,...`")
	return cmd
}

func newUnjoinCommand() *cobra.Command {
	var flags clusterFlags
	var opts install.UnjoinOptions
	cmd := &cobra.Command{
		Use:   "unjoin NAME",
		Short: "Remove a member from the hub, leaving its objects in place",
		Long: `Unjoin deletes the Cluster, its Works and the Secret that join made. It works
while the controller is down or the member is dead. Given access to the member,
it also deletes the ServiceAccount that join created there.`,
		Example: `  # Unjoin, and revoke Tenure's access
  tenure unjoin member1 --context hub --cluster-context member1

  # The member no longer exists
  tenure unjoin member2 --patience 0`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			hub, err := flags.open(cmd, &opts.Member)
			if err != nil {
				return err
			}
			return hub.Unjoin(cmd.Context(), args[0], opts)
		},
	}
	flags.addMemberTo(cmd)
	addPatienceFlag(cmd, &opts.Patience)
	return cmd
}
