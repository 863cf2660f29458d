package chart

import (
	"context"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/controller/timing"
)

// Prepare gives the chart's hub the CRDs and roles of this version. It waits for a hub that is still starting.
func Prepare(ctx context.Context, admin *rest.Config, out, remarks io.Writer) error {
	hub, err := install.NewHub(admin, out, remarks)
	if err != nil {
		return err
	}
	var complaint string
	err = wait.PollUntilContextTimeout(ctx, timing.FleetPoll, timing.PrepareTimeout, true, func(ctx context.Context) (bool, error) {
		err := hub.Install(ctx, install.Options{Image: name, NoPods: true})
		if err != nil && ctx.Err() == nil && err.Error() != complaint {
			complaint = err.Error()
			fmt.Fprintln(remarks, "Trying again:", complaint)
		}
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("the hub could not be prepared: %s", complaint)
	}
	return nil
}
