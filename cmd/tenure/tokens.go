package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"tenure.dev/tenure/controller"
	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/controller/timing"
)

// addLifetimeFlags adds flags that leave a lifetime nil unless they are given.
func addLifetimeFlags(cmd *cobra.Command, lifetimes *install.Lifetimes) {
	into := func(lifetime **metav1.Duration) func(string) error {
		return func(text string) error {
			duration, err := time.ParseDuration(text)
			*lifetime = &metav1.Duration{Duration: duration}
			return err
		}
	}
	cmd.Flags().Func("token-lifetime",
		fmt.Sprintf("the `duration` of a token, which renews itself (default %.0fh)", timing.TokenLifetime.Hours()), into(&lifetimes.Token))
	cmd.Flags().Func("recovery-lifetime",
		fmt.Sprintf("the `duration` of the token that ends a longer outage, or 0 for none (default %.0fh)", timing.RecoveryLifetime.Hours()), into(&lifetimes.Recovery))
}

// hubTokenFlags say where pods on a host keep their token for the hub.
type hubTokenFlags struct {
	secret string
	host   kubeFlags
}

func (f *hubTokenFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.secret, "token-secret", "", "renew the token for the hub, and keep it in the host's Secret of this `name`")
	cmd.Flags().StringVar(&f.host.kubeconfig, "host-kubeconfig", "", "with --token-secret, the host's kubeconfig `file` (default the pod's in-cluster config)")
}

// renew returns the way to the hub, with a token that renews itself if the flags ask for that.
func (f *hubTokenFlags) renew(ctx context.Context, hub *rest.Config, t *timing.Timing) (*rest.Config, error) {
	load := f.host.config
	switch {
	case f.secret == "" && f.host.kubeconfig != "":
		return nil, errors.New("--host-kubeconfig needs --token-secret")
	case f.secret == "":
		return hub, nil
	case f.host.kubeconfig == "":
		load = rest.InClusterConfig
	}
	host, err := load()
	if errors.Is(err, rest.ErrNotInCluster) {
		return nil, errors.New("not running in a pod, so --token-secret needs --host-kubeconfig")
	} else if err != nil {
		return nil, fmt.Errorf("host: %w", err)
	}
	return controller.RenewHubToken(ctx, hub, host, f.secret, t)
}
