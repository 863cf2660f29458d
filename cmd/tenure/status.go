package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/controller/snapshot"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/preview"
)

type statusOptions struct {
	hub         hubFlags
	output      outputFlag
	cluster     string
	watch, wait bool
	timeout     time.Duration
}

func newStatusCommand() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status [KIND/NAME...]",
		Short: "Show what runs where, and whether it is healthy",
		Long: `Show the health of every copy: of some objects, of a namespace, of a cluster or, by default, of the
fleet. What is wrong comes first, with the rule or message that says so. A copy counts only if it was
made from the object as it is now. It reads a live hub, or the files of -f, and writes nothing.`,
		Example: `  # The fleet, a namespace, and a cluster
  tenure status
  tenure status -n shop
  tenure status --cluster member1

  # In CI, after kubectl apply: exits 1 unless every copy gets healthy in time
  tenure status deploy/web svc/web -n shop --wait --timeout 10m`,
		Args: func(_ *cobra.Command, args []string) error {
			for _, arg := range args {
				if kind, name, _ := strings.Cut(arg, "/"); kind == "" || name == "" || strings.Contains(name, "/") {
					return fmt.Errorf("%q is not of the form KIND/NAME, such as deploy/web", arg)
				}
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.run,
	}
	o.hub.addTo(cmd)
	o.output.addTo(cmd, "json", "yaml")
	flags := cmd.Flags()
	flags.StringVar(&o.cluster, "cluster", "", "only the copies in the cluster of this `name`")
	flags.BoolP("all-namespaces", "A", false, "every namespace, which is the default")
	flags.BoolVarP(&o.watch, "watch", "w", false, "print again whenever something changes")
	flags.BoolVar(&o.wait, "wait", false, "wait until every copy is healthy")
	flags.DurationVar(&o.timeout, "timeout", 5*time.Minute, "how long --wait waits")
	cmd.Flag("namespace").Usage = "only this namespace; for KIND/NAME, the default is the context's"
	cmd.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
	cmd.MarkFlagsMutuallyExclusive("filename", "watch")
	cmd.MarkFlagsMutuallyExclusive("filename", "wait")
	return cmd
}

func (o *statusOptions) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("timeout") && !o.wait {
		return errors.New("--timeout needs --wait")
	}
	hub, err := o.hub.open(cmd)
	if err != nil {
		return err
	}
	scope := preview.Scope{Namespace: o.hub.input.namespace, Cluster: o.cluster}
	for _, arg := range args {
		kind, name, _ := strings.Cut(arg, "/")
		ref, err := hub.resolve(kind, name)
		if err != nil {
			return err
		}
		scope.Objects = append(scope.Objects, ref)
	}
	e, err := hub.rules(cmd, ruleFlags{})
	if err != nil {
		return err
	}
	now, err := readStatus(cmd, hub, e, scope)
	switch {
	case err != nil:
		return err
	case o.watch || o.wait:
		return o.follow(cmd, hub, scope, now)
	case len(scope.Objects) == 1 && now.missing():
		return fmt.Errorf("there is no %s %s%s", scope.Objects[0], hub.where(), hub.elsewhere(scope.Objects[0]))
	}
	return now.print(cmd.OutOrStdout(), o.output.format)
}

// fleetStatus is one reading of the hub.
type fleetStatus struct {
	objects []preview.Status
	rules   *engine.Engine
	gaps    []string
}

func (s fleetStatus) print(w io.Writer, format string) error {
	return report.Status(w, format, s.objects, s.rules.Rules(), s.gaps)
}

func (s fleetStatus) missing() bool { return s.objects[0].Missing && len(s.objects[0].Copies) == 0 }

// healthy is false of nothing at all, and of a reading with gaps: a typo or a missing permission must not turn CI green.
func (s fleetStatus) healthy() bool {
	return len(s.objects) > 0 && s.objects[0].Health == workapi.Healthy && s.gaps == nil
}

func readStatus(cmd *cobra.Command, hub *hubSource, e *engine.Engine, scope preview.Scope) (fleetStatus, error) {
	fleet, gaps, err := hub.fleet(cmd, e, func(live *snapshot.Hub) (*snapshot.Snapshot, error) {
		return live.Status(cmd.Context(), scope.Namespace, scope.Objects...)
	})
	if err == nil && hub.live == nil && (!fleet.HasBindings() || len(fleet.Objects) > 1) {
		fleet, err = fleet.Settled() // Plain manifests, or --member, have yet to reach the Works.
	}
	if err != nil {
		return fleetStatus{}, err
	}
	objects, err := fleet.Status(scope)
	return fleetStatus{objects, e, gaps}, err
}

// follow reads the hub again and again. It outlasts an outage of the hub, and says so once.
func (o *statusOptions) follow(cmd *cobra.Command, hub *hubSource, scope preview.Scope, now fleetStatus) error {
	ctx := cmd.Context()
	if o.wait {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.timeout)
		defer cancel()
		cmd.SetContext(ctx)
	}
	var printed, complaint string
	for pause := time.Second; ; {
		done := o.wait && (now.healthy() || ctx.Err() != nil)
		var text strings.Builder
		_ = now.print(&text, o.output.format) // A Builder takes all.
		if (o.watch || done) && text.String() != printed {
			if printed != "" && o.output.format != "json" {
				fmt.Fprintln(cmd.OutOrStdout(), "---")
			}
			if err := now.print(cmd.OutOrStdout(), o.output.format); err != nil {
				return err
			}
			printed = text.String()
		}
		switch {
		case done && now.healthy():
			return nil
		case done:
			return findings{fmt.Errorf("not healthy after %s", o.timeout)}
		case !o.watch:
			hub.progress.Show("waiting; not healthy yet: %s", now.worst())
		}
		select {
		case <-ctx.Done():
			hub.progress.Clear()
			if !o.wait {
				return nil
			}
			continue
		case <-time.After(pause):
		}
		start := time.Now()
		next, err := readAgain(cmd, hub, now.rules, scope)
		pause = max(time.Second, 2*time.Since(start)) // A large hub is not to be kept busy.
		if err == nil {
			now, complaint = next, ""
		} else if ctx.Err() == nil && err.Error() != complaint {
			complaint = err.Error()
			report.To(cmd.ErrOrStderr()).Note("trying again: %s", complaint)
		}
	}
}

// readAgain also follows the hub's rules, as a manifest made by other rules never counts as applied.
func readAgain(cmd *cobra.Command, hub *hubSource, e *engine.Engine, scope preview.Scope) (fleetStatus, error) {
	store, err := hub.live.Rules(cmd.Context())
	if err != nil {
		return fleetStatus{}, err
	}
	if !reflect.DeepEqual(store, hub.store) {
		hub.store = store
		if e, err = hub.rules(cmd, ruleFlags{}); err != nil {
			return fleetStatus{}, err
		}
	}
	return readStatus(cmd, hub, e, scope)
}

func (s fleetStatus) worst() string {
	if len(s.objects) == 0 {
		return "nothing is propagated"
	}
	return s.objects[0].Object.String()
}
