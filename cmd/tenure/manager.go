package main

import (
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller"
	"tenure.dev/tenure/controller/timing"
)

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
	flags.Float32Var(&f.options.QPS, "kube-api-qps", controller.DefaultQPS, "requests per second to the hub and to each member, or 0 for no limit")
	flags.IntVar(&f.options.Burst, "kube-api-burst", controller.DefaultBurst, "the largest burst of requests above that rate")
	flags.IntVarP(&f.verbosity, "v", "v", 0, "log verbosity")
}

// serverGCPercent trades some time for memory, most of which is caches that stay.
const serverGCPercent = 50

// maxVerbosity stays below the level at which client-go logs the bodies of requests, and so Secrets.
const maxVerbosity = 6

// timingVariable lets tests shorten the controller's waits.
const timingVariable = "TENURE_TIMING"

// start sets the process up, and returns the way to the hub.
func (f *managerFlags) start(cmd *cobra.Command) (*rest.Config, error) {
	level := slog.Level(-min(f.verbosity, maxVerbosity))
	logger := logr.FromSlogHandler(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(serverGCPercent)
	}
	log.SetLogger(logger)
	klog.SetLogger(logger)
	var err error
	f.options.Timing, err = timing.Parse(os.Getenv(timingVariable))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", timingVariable, err)
	}
	config, err := f.kube.config()
	if err == nil {
		controller.ReportExpiry(config)
	}
	return config, err
}
