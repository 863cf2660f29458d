package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"tenure.dev/tenure/controller/install"
)

func newInstallCommand() *cobra.Command {
	var (
		flags  hostFlags
		opts   install.Options
		export bool

		asCompanion bool
		companion   install.CompanionOptions
	)
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade Tenure on a hub",
		Long: `Install applies the CRDs, the namespace tenure-system, the controller's
ServiceAccount and RBAC, and its Deployment. Run it again to upgrade.
It refuses to install over Karmada; beside Karmada, use --companion.`,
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
			if opts.HubEndpoint != "" && flags.host == "" {
				return errors.New("--hub-endpoint needs --host-context")
			}
			if asCompanion {
				opts.Companion = &companion
			} else if companion != (install.CompanionOptions{}) {
				return errors.New("--webhook-url, --failure-policy and --tls-secret need --companion")
			}
			if export && flags.host != "" {
				return errors.New("--export cannot go with --host-context: that installation spans two clusters, and holds a token")
			} else if export {
				return install.Export(cmd.OutOrStdout(), opts)
			}
			hub, err := openHub(cmd, &flags.hub)
			if err != nil {
				return err
			}
			if opts.Host, err = flags.hostConfig(); err != nil {
				return err
			}
			return hub.Install(cmd.Context(), opts)
		},
	}
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&export, "export", false, "print the manifests, and contact no cluster")
	cmd.Flags().StringVar(&opts.Image, "image", "tenure:"+version, "the controller's `image`")
	cmd.Flags().StringVar(&opts.HubEndpoint, "hub-endpoint", "", "the hub's `URL` as the host's pods see it (default the kubeconfig's)")
	cmd.Flags().BoolVar(&asCompanion, "companion", false, "install tenure companion beside Karmada, and no CRDs")
	cmd.Flags().StringVar(&companion.URL, "webhook-url", "", "the `URL` at which Karmada reaches the companion (default its Service)")
	cmd.Flags().StringVar(&companion.FailurePolicy, "failure-policy", "",
		"the `policy` for Works while the companion is down: Ignore or Fail (default Ignore)")
	cmd.Flags().StringVar(&companion.TLSSecret, "tls-secret", "",
		"the `name` of a Secret with the companion's certificate (default one of its own)")
	return cmd
}

func newUninstallCommand() *cobra.Command {
	var (
		flags hostFlags
		opts  install.UninstallOptions
	)
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove Tenure from a hub, leaving members' objects in place",
		Long: `Uninstall unjoins every member, then deletes the controller and Tenure's CRDs,
and with them all policies, bindings and Works. Templates, rule ConfigMaps and
the objects in members stay. The controller need not be running.

On a Karmada hub it removes the companion, and has Karmada restore pruned fields.`,
		Example: `  # Keep the policies, then uninstall
  kubectl get propagationpolicies,clusterpropagationpolicies -A -o yaml > policies.yaml
  tenure uninstall

  # The controller runs on another cluster
  tenure uninstall --context hub --host-context ops`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			hub, err := openHub(cmd, &flags.hub)
			if err != nil {
				return err
			}
			if opts.Host, err = flags.hostConfig(); err != nil {
				return err
			}
			return hub.Uninstall(cmd.Context(), opts)
		},
	}
	flags.addTo(cmd)
	addPatienceFlag(cmd, &opts.Patience)
	cmd.Flags().BoolVar(&opts.Companion, "companion", false, "remove only the companion")
	return cmd
}

// hostFlags choose the hub, and the cluster that runs the controller's pods.
type hostFlags struct {
	hub  kubeFlags
	host string
}

func (f *hostFlags) addTo(cmd *cobra.Command) {
	f.hub.addTo(cmd)
	cmd.Flags().StringVar(&f.host, "host-context", "", "the `name` of the context that runs the controller's pods (default the hub)")
	completeContexts(cmd, "host-context", func() *kubeFlags { return &f.hub })
}

// hostConfig is nil if the pods run on the hub.
func (f *hostFlags) hostConfig() (*rest.Config, error) {
	if f.host == "" {
		return nil, nil
	}
	return (&kubeFlags{kubeconfig: f.hub.kubeconfig, context: f.host}).config()
}

func openHub(cmd *cobra.Command, flags *kubeFlags) (*install.Hub, error) {
	config, err := flags.config()
	if err != nil {
		return nil, err
	}
	return install.NewHub(config, cmd.OutOrStdout(), cmd.ErrOrStderr())
}

func addPatienceFlag(cmd *cobra.Command, patience *time.Duration) {
	cmd.Flags().DurationVar(patience, "patience", 10*time.Second, "how long the controller may show no progress before going on without it")
}
