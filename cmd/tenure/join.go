package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/controller/install"
)

func newJoinCommand() *cobra.Command {
	var (
		flags memberFlags
		opts  install.JoinOptions
	)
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
			hub, err := openHub(cmd, &flags.hub)
			if err != nil {
				return err
			}
			if opts.Member, err = flags.member().config(); err != nil {
				return err
			}
			return hub.Join(cmd.Context(), args[0], opts)
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&opts.Endpoint, "cluster-endpoint", "", "the member's `URL` as the controller sees it (default the kubeconfig's)")
	cmd.Flags().StringToStringVar(&opts.Labels, "labels", nil, "labels to add to the Cluster, as `key=value,...`")
	return cmd
}

func newUnjoinCommand() *cobra.Command {
	var (
		flags memberFlags
		opts  install.UnjoinOptions
	)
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
			hub, err := openHub(cmd, &flags.hub)
			if err != nil {
				return err
			}
			if flags.cluster != (kubeFlags{}) {
				if opts.Member, err = flags.member().config(); err != nil {
					return err
				}
			}
			return hub.Unjoin(cmd.Context(), args[0], opts)
		},
	}
	flags.addTo(cmd)
	addPatienceFlag(cmd, &opts.Patience)
	return cmd
}

// memberFlags choose the hub and a member, as karmadactl's flags do.
type memberFlags struct {
	hub, cluster kubeFlags
}

func (f *memberFlags) addTo(cmd *cobra.Command) {
	f.hub.addTo(cmd)
	cmd.Flags().StringVar(&f.cluster.kubeconfig, "cluster-kubeconfig", "", "the member's kubeconfig `file` (default the hub's)")
	cmd.Flags().StringVar(&f.cluster.context, "cluster-context", "", "the `name` of the member's context (default the current one)")
	completeContexts(cmd, "cluster-context", f.member)
}

func (f *memberFlags) member() *kubeFlags {
	return &kubeFlags{kubeconfig: cmp.Or(f.cluster.kubeconfig, f.hub.kubeconfig), context: f.cluster.context}
}
