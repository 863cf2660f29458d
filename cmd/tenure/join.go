package main

import (
	"errors"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/controller/timing"
)

func newJoinCommand() *cobra.Command {
	flags := clusterFlags{needsOther: true}
	var opts install.JoinOptions
	var agent install.AgentOptions
	var pull, export bool
	cmd := &cobra.Command{
		Use:   "join NAME",
		Short: "Make a cluster a member of the hub",
		Long: `Join creates a ServiceAccount in the member, and on the hub a Cluster and a
Secret with that account's token, which the controller renews. Your own
credentials are not stored. Run it again to add labels, to take a new CA, or to
replace a token that is revoked. The role and the lifetimes stay unless you give them.

With --pull, the hub gets no access to the member. An agent runs there, and fetches its Works.
--pull and --push also change the mode of a member that has joined, and touch no copy.`,
		Example: `  # Hub and member are contexts of one kubeconfig
  tenure join member1 --context hub --cluster-context member1 --labels region=eu

  # The controller reaches the member at another address than you do
  tenure join member2 --cluster-kubeconfig member2.yaml --cluster-endpoint https://member2.example.com:6443

  # The hub cannot reach the member
  tenure join edge --pull --context hub --cluster-context edge --image example.com/tenure:v1

  # Neither the hub nor you can reach the member
  tenure join edge --pull --export --context hub --image example.com/tenure:v1 > agent.yaml`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("role") && opts.Access.Role == "" {
				return errors.New("--role needs the name of a ClusterRole")
			}
			if pull {
				opts.Agent = &agent
				agent.KeepImage = !cmd.Flags().Changed("image")
			} else if export || cmd.Flags().Changed("image") || agent.HubEndpoint != "" {
				return errors.New("--export, --image and --hub-endpoint need --pull")
			}
			if export {
				agent.Export = cmd.OutOrStdout()
				flags.needsOther = false
				flags.quiet = true
			}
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
	cmd.Flags().StringVar(&opts.Access.Role, "role", "", "the `name` of the ClusterRole that Tenure gets in the member (default cluster-admin)")
	addLifetimeFlags(cmd, &opts.Access.Lifetimes)
	cmd.Flags().BoolVar(&pull, "pull", false, "run an agent in the member, and give the hub no access to it")
	cmd.Flags().BoolVar(&opts.Push, "push", false, "take a member out of pull mode")
	cmd.Flags().BoolVar(&export, "export", false, "with --pull, print what to apply in the member, with a token, and do not contact it")
	cmd.Flags().StringVar(&agent.Image, "image", "tenure:"+version, "with --pull, the agent's `image`")
	cmd.Flags().StringVar(&agent.HubEndpoint, "hub-endpoint", "", "with --pull, the hub's `URL` as the member's pods see it (default the kubeconfig's)")
	cmd.Flags().DurationVar(&opts.Patience, "patience", timing.JoinPatience, "how long a change of mode waits for the new mode to work")
	for _, pair := range [][]string{{"pull", "push"}, {"pull", "cluster-endpoint"}, {"export", "cluster-context"}, {"export", "cluster-kubeconfig"}} {
		cmd.MarkFlagsMutuallyExclusive(pair...)
	}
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
it also deletes the ServiceAccount or the agent that join created there.`,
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
