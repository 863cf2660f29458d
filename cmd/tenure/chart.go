package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/controller/chart"
	"tenure.dev/tenure/controller/chart/keys"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/rules"
)

func newChartCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "chart FILE.tgz",
		Short: "Write the Helm chart of this version",
		Long:  "The chart installs the controller with the manifests of tenure install and, with hub.enabled=true, a hub.",
		Example: `  tenure chart tenure.tgz
  helm install tenure tenure.tgz -n tenure-system --create-namespace --set hub.enabled=true,image=example.com/tenure:v1`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if !strings.HasSuffix(args[0], ".tgz") {
				return fmt.Errorf("%q does not end in .tgz: give the name of the archive to write", args[0])
			}
			var archive bytes.Buffer
			if err := chart.Package(&archive, version); err != nil {
				return err
			}
			return os.WriteFile(args[0], archive.Bytes(), 0o644)
		},
	}
}

func newHubCommand() *cobra.Command {
	kubeconfig := newKubeconfigCommand()
	cmd := commandGroup("hub", "Work with the hub that the Helm chart brings", kubeconfig, newSnapshotsCommand())
	cmd.Example = kubeconfig.Example
	for _, step := range hubSteps() {
		step.Hidden = true
		step.Args = cobra.NoArgs
		cmd.AddCommand(step)
	}
	return cmd
}

// commandGroup fails on a command that it lacks, where cobra would print the help and succeed.
func commandGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use:   name,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(commands...)
	return group
}

// releaseFlags choose a release of the chart on a host.
type releaseFlags struct {
	host      kubeFlags
	namespace string
}

func (f *releaseFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.host.kubeconfig, "kubeconfig", "", "the host's kubeconfig `file` (default $KUBECONFIG, then ~/.kube/config)")
	cmd.Flags().StringVar(&f.host.context, "host-context", "", "the `name` of the context that runs the hub's pods (default the current one)")
	completeContexts(cmd, "host-context", func() *kubeFlags { return &f.host })
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", rules.Namespace, "the `name` of the release's namespace")
}

func (f *releaseFlags) open() (keys.Hub, error) {
	config, err := f.host.config()
	if err != nil {
		return keys.Hub{}, err
	}
	return keys.Open(config, f.namespace)
}

func newKubeconfigCommand() *cobra.Command {
	var (
		release releaseFlags
		access  keys.Access
		name    string
	)
	cmd := &cobra.Command{
		Use:   "kubeconfig FILE",
		Short: "Add a context for the hub to a kubeconfig, with a certificate that expires",
		Long: `Kubeconfig signs a certificate with the hub's authority, so it needs the right
to read the release's Secrets on the host. Run it again when the certificate has expired.`,
		Example: `  # As an administrator, for twelve hours
  tenure hub kubeconfig fleet.kubeconfig --host-context ops --server https://hub.example.com --user alice`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			hub, err := release.open()
			if err != nil {
				return err
			}
			if err := hub.AddTo(cmd.Context(), args[0], name, access); err != nil {
				return err
			}
			expiry := time.Now().Add(access.Life).UTC().Format(time.RFC3339)
			report.To(cmd.ErrOrStderr()).Note("the context %s in %s works until %s", name, args[0], expiry)
			return nil
		},
	}
	release.addTo(cmd)
	cmd.Flags().StringVar(&access.Server, "server", "", "the hub's `URL`")
	cmd.Flags().StringVar(&name, "name", "hub", "the `name` of the context to write")
	cmd.Flags().StringVar(&access.User, "user", "admin", "the `name` in the hub's audit log and role bindings")
	cmd.Flags().StringSliceVar(&access.Groups, "group", []string{keys.AdminGroup}, "the user's `groups`")
	cmd.Flags().DurationVar(&access.Life, "duration", timing.UserCertificateLife, "how long the certificate lasts")
	cobra.CheckErr(cmd.MarkFlagRequired("server"))
	return cmd
}
