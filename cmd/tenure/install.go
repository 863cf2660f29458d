package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/controller/karmada/companion"
	"tenure.dev/tenure/controller/timing"
)

func newInstallCommand() *cobra.Command {
	var (
		flags  clusterFlags
		opts   install.Options
		export bool

		asCompanion bool
		webhooks    companion.Webhooks
	)
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade Tenure on a hub",
		Long: `Install applies the CRDs, the namespace tenure-system, the controller's
ServiceAccount and RBAC, and its Deployment. Run it again to upgrade.
It refuses to install over Karmada: use tenure adopt or, beside Karmada, --companion.`,
		Example: `  # The hub runs no pods: put the controller on the cluster ops
  tenure install --context hub --host-context ops --image example.com/tenure:v1

  # The current cluster is the hub, and runs the controller too
  tenure install --image example.com/tenure:v1

  # Beside a Karmada that runs on the cluster ops
  tenure install --companion --context karmada --host-context ops --image example.com/tenure:v1

  # Print the manifests
  tenure install --export > tenure.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch hosted := flags.other.context != ""; {
			case opts.HubEndpoint != "" && !hosted:
				return errors.New("--hub-endpoint needs --host-context")
			case opts.Lifetimes != (install.Lifetimes{}) && !hosted:
				return errors.New("--token-lifetime and --recovery-lifetime need --host-context")
			case !asCompanion && webhooks != (companion.Webhooks{}):
				return errors.New("--webhook-url, --failure-policy and --tls-secret need --companion")
			case asCompanion && opts.NoPods:
				return errors.New("--no-pods cannot be used with --companion: the chart does not run that")
			case export && hosted:
				return errors.New("--export cannot be used with --host-context: that installation spans two clusters, and contains a token")
			case export && asCompanion:
				return companion.Export(cmd.OutOrStdout(), opts, webhooks)
			case export:
				return install.Export(cmd.OutOrStdout(), opts)
			}
			hub, err := flags.open(cmd, &opts.Host)
			if err != nil {
				return err
			}
			if asCompanion {
				return companion.Install(cmd.Context(), hub, opts, webhooks)
			}
			return hub.Install(cmd.Context(), opts)
		},
	}
	flags.addHostTo(cmd)
	cmd.Flags().BoolVar(&export, "export", false, "print the manifests, and contact no cluster")
	addControllerFlags(cmd, &opts)
	addLifetimeFlags(cmd, &opts.Lifetimes)
	cmd.Flags().BoolVar(&opts.NoPods, "no-pods", false, "leave the controller's Deployment to the Helm chart")
	cmd.Flags().BoolVar(&asCompanion, "companion", false, "install tenure companion beside Karmada, and no CRDs")
	cmd.Flags().StringVar(&webhooks.URL, "webhook-url", "", "the `URL` at which Karmada reaches the companion (default its Service)")
	cmd.Flags().StringVar(&webhooks.FailurePolicy, "failure-policy", "",
		"the `policy` for Works while the companion is down: Ignore or Fail (default Fail)")
	cmd.Flags().StringVar(&webhooks.TLSSecret, "tls-secret", "",
		"the `name` of a Secret with the companion's certificate (default a generated one)")
	return cmd
}

func addControllerFlags(cmd *cobra.Command, opts *install.Options) {
	cmd.Flags().StringVar(&opts.Image, "image", "tenure:"+version, "the controller's `image`")
	cmd.Flags().StringVar(&opts.HubEndpoint, "hub-endpoint", "", "the hub's `URL` as the host's pods see it (default the kubeconfig's)")
}

func newUninstallCommand() *cobra.Command {
	var flags clusterFlags
	var opts install.UninstallOptions
	var onlyCompanion bool
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove Tenure from a hub, leaving members' objects in place",
		Long: `Uninstall unjoins every member, then deletes the controller and Tenure's CRDs,
and with them all policies, bindings and Works. Templates, rule ConfigMaps and
the objects in members stay. The controller need not be running.

On a Karmada hub it removes the companion, and has Karmada restore pruned fields.
On an adopted hub it removes only the controller, so that the hub can still be handed back.`,
		Example: `  # Keep the policies, then uninstall
  kubectl get pp,cpp,op,cop -A -o yaml > policies.yaml
  tenure uninstall

  # The controller runs on another cluster
  tenure uninstall --context hub --host-context ops`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			hub, err := flags.open(cmd, &opts.Host)
			if err != nil {
				return err
			}
			if onlyCompanion {
				return companion.Uninstall(cmd.Context(), hub, opts.Host)
			}
			return companion.UninstallAll(cmd.Context(), hub, opts)
		},
	}
	flags.addHostTo(cmd)
	addPatienceFlag(cmd, &opts.Patience)
	cmd.Flags().BoolVar(&onlyCompanion, "companion", false, "remove only the companion")
	return cmd
}

// clusterFlags choose the hub and one other cluster: the host of the controller's pods, or a member.
type clusterFlags struct {
	hub, other kubeFlags
	// needsOther makes the current context the other cluster if no flag names one.
	needsOther bool
	// quiet keeps stdout free for data.
	quiet bool
}

func (f *clusterFlags) addHostTo(cmd *cobra.Command) {
	f.hub.addTo(cmd)
	cmd.Flags().StringVar(&f.other.context, "host-context", "", "the `name` of the context that runs the controller's pods (default the hub)")
	completeContexts(cmd, "host-context", f.otherFlags)
}

// addMemberTo adds the flags that karmadactl has for a member.
func (f *clusterFlags) addMemberTo(cmd *cobra.Command) {
	f.hub.addTo(cmd)
	cmd.Flags().StringVar(&f.other.kubeconfig, "cluster-kubeconfig", "", "the member's kubeconfig `file` (default the hub's)")
	cmd.Flags().StringVar(&f.other.context, "cluster-context", "", "the `name` of the member's context (default the current one)")
	completeContexts(cmd, "cluster-context", f.otherFlags)
}

func (f *clusterFlags) otherFlags() *kubeFlags {
	return &kubeFlags{kubeconfig: cmp.Or(f.other.kubeconfig, f.hub.kubeconfig), context: f.other.context}
}

// open returns the hub and, if there is another cluster, stores its config in other.
func (f *clusterFlags) open(cmd *cobra.Command, other **rest.Config) (*install.Hub, error) {
	config, err := f.hub.config()
	if err == nil && (f.needsOther || f.other != kubeFlags{}) {
		*other, err = f.otherFlags().config()
	}
	if err != nil {
		return nil, err
	}
	if f.quiet {
		return install.NewHub(config, cmd.ErrOrStderr(), cmd.ErrOrStderr())
	}
	return install.NewHub(config, cmd.OutOrStdout(), cmd.ErrOrStderr())
}

func addPatienceFlag(cmd *cobra.Command, patience *time.Duration) {
	cmd.Flags().DurationVar(patience, "patience", timing.RemovalPatience, "how long the controller may show no progress before going on without it")
}
