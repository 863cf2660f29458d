package main

import (
	"errors"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"tenure.dev/tenure/controller"
	"tenure.dev/tenure/controller/companion"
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

func newCompanionCommand() *cobra.Command {
	var flags managerFlags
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
			options.Options = flags.options
			return companion.Run(signals.SetupSignalHandler(), config, options)
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&options.Address, "webhook-bind-address", companion.DefaultAddress, "`address` of the webhooks")
	cmd.Flags().StringVar(&options.CertDir, "cert-dir", "", "a `folder` with tls.crt, tls.key and ca.crt (default a certificate of its own)")
	cmd.Flags().DurationVar(&options.Grace, "grace", companion.DefaultGrace, "how long stale marks are left for Karmada to remove")
	return cmd
}

// managerFlags are those of a command that runs until it is stopped.
type managerFlags struct {
	kube      kubeFlags
	options   controller.Options
	verbosity int
}

func (f *managerFlags) addTo(cmd *cobra.Command) {
	f.kube.addTo(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.options.LeaderElect, "leader-elect", false, "stand by until this replica holds the Lease")
	flags.StringVar(&f.options.MetricsAddress, "metrics-bind-address", "0", "address of /metrics, or 0 for none")
	flags.StringVar(&f.options.ProbeAddress, "health-probe-bind-address", "0", "address of /healthz and /readyz, or 0 for none")
	flags.StringVar(&f.options.PprofAddress, "pprof-bind-address", "0", "address of /debug/pprof, or 0 for none")
	flags.Float32Var(&f.options.QPS, "kube-api-qps", controller.DefaultQPS, "requests a second to the hub and to each member, or 0 for no limit")
	flags.IntVar(&f.options.Burst, "kube-api-burst", controller.DefaultBurst, "requests that may exceed that rate at once")
	flags.IntVarP(&f.verbosity, "v", "v", 0, "log verbosity")
}

// serverGCPercent trades some time for memory, most of which is caches that stay.
const serverGCPercent = 50

// maxVerbosity stays below the level at which client-go logs the bodies of requests, and so Secrets.
const maxVerbosity = 6

// start sets the process up, and returns the way to the hub.
func (f *managerFlags) start(cmd *cobra.Command) (*rest.Config, error) {
	level := slog.Level(-min(f.verbosity, maxVerbosity))
	logger := logr.FromSlogHandler(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(serverGCPercent)
	}
	log.SetLogger(logger)
	klog.SetLogger(logger)
	return f.kube.config()
}
