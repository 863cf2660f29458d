package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/controller/timing"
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
fleet. It opens with the clusters that are not ready, and the applications. Then comes what is wrong, with the
rule, message or pod that says so. A copy counts only if it was made from the object as it is now.
Copies that are in a member without a Work are listed last, each
with the command that removes it. It reads a live hub, or the files of -f, and writes nothing.
With rights in one namespace only, it shows what that namespace's bindings say.`,
		Example: `  # The fleet, a namespace, and a cluster
  tenure status
  tenure status -n shop
  tenure status --cluster member1

  # In CI, after kubectl apply: exits 1 unless every copy gets healthy in time
  tenure status deploy/web svc/web -n shop --wait --timeout 10m`,
		Args:              objectArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.run,
	}
	o.hub.addTo(cmd)
	o.output.addTo(cmd, "json", "yaml")
	flags := cmd.Flags()
	flags.StringVar(&o.cluster, "cluster", "", "only the copies in the cluster of this `name`")
	flags.BoolP("all-namespaces", "A", false, "every namespace, which is the default")
	flags.BoolVarP(&o.watch, "watch", "w", false, "print again whenever something changes")
	flags.BoolVar(&o.wait, "wait", false, "wait until every copy is healthy, or one has failed for good")
	flags.DurationVar(&o.timeout, "timeout", timing.StatusTimeout, "how long --wait waits")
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
	if err != nil && !hub.refuses(err) {
		return err
	}
	refusal := err
	scope := preview.Scope{Namespace: o.hub.input.namespace, Cluster: o.cluster}
	scope.Objects, err = hub.resolveAll(args)
	if err != nil {
		return err
	}
	now, read, err := hub.firstStatus(cmd, scope, refusal)
	switch {
	case err != nil:
		return err
	case o.watch || o.wait:
		return o.follow(cmd, hub, now, read)
	case len(scope.Objects) == 1 && now.missing():
		return fmt.Errorf("there is no %s %s%s", scope.Objects[0], hub.where(), hub.elsewhere(scope.Objects[0]))
	}
	return now.print(cmd.OutOrStdout(), o.output.format)
}

// statusReader reads the status anew.
type statusReader func() (fleetStatus, error)

// firstStatus reads as much as the user may, and returns how to do so again. refusal is set if the hub has denied the rules already.
func (h *hubSource) firstStatus(cmd *cobra.Command, scope preview.Scope, refusal error) (fleetStatus, statusReader, error) {
	if refusal == nil {
		now, read, err := h.plannedStatus(cmd, scope)
		if !h.refuses(err) {
			return now, read, err
		}
		refusal = err
	}
	if scope.Namespace == "" && scope.Objects == nil { // One namespace must not pass for the fleet.
		return fleetStatus{}, nil, fmt.Errorf("you may not read the whole hub; name your namespace with -n: %w", refusal)
	}
	read, err := h.tenantStatus(cmd, scope)
	if err != nil {
		return fleetStatus{}, nil, err
	}
	now, err := read()
	return now, read, err
}

// plannedStatus is [hubSource.firstStatus] for whoever may read all that a plan needs.
func (h *hubSource) plannedStatus(cmd *cobra.Command, scope preview.Scope) (fleetStatus, statusReader, error) {
	e, err := h.rules(cmd, ruleFlags{})
	if err != nil {
		return fleetStatus{}, nil, err
	}
	if h.live != nil {
		if reason := h.live.Standstill(cmd.Context()); reason != "" {
			report.To(cmd.ErrOrStderr()).Gaps([]string{"the controller is paused: " + reason})
		}
	}
	now, err := readStatus(cmd, h, e, scope)
	return now, func() (_ fleetStatus, err error) {
		e, err = h.currentRules(cmd, e)
		if err != nil {
			return fleetStatus{}, err
		}
		return readStatus(cmd, h, e, scope)
	}, err
}

// fleetStatus is one reading of the hub.
type fleetStatus report.Status

func (s fleetStatus) print(w io.Writer, format string) error {
	return report.Status(s).Print(w, format)
}

func (s fleetStatus) missing() bool {
	return s.Objects[0].Missing && len(s.Objects[0].Copies) == 0 && !s.Strays.Any()
}

// healthy is false of nothing at all, and of a reading with gaps: a typo or a missing permission must not turn CI green.
// Nor must copies that an edit of the rules is about to change.
func (s fleetStatus) healthy() bool {
	return len(s.Objects) > 0 && s.Objects[0].Health == workapi.Healthy && s.Gaps == nil && s.RuleEdit.Untried == ""
}

// lastingFailure returns what no wait would mend, or nil.
func (s fleetStatus) lastingFailure() error {
	for _, object := range s.Objects {
		if failed := object.FailedForGood(); failed != nil {
			return fmt.Errorf("%s has failed in %s, and does not recover by itself", object.Object, failed.Cluster)
		}
	}
	return nil
}

func readStatus(cmd *cobra.Command, hub *hubSource, e *engine.Engine, scope preview.Scope) (fleetStatus, error) {
	fleet, gaps, err := hub.works(cmd, e, scope)
	if err != nil {
		return fleetStatus{}, err
	}
	overview, err := fleet.Status(scope)
	return fleetStatus{
		Overview: overview, Scope: scope, Strays: hub.strays(cmd, fleet, scope), Rules: e.Rules(), RuleEdit: ruleEditIn(hub.store, hub.live != nil), Gaps: gaps,
	}, err
}

// follow prints the status as it changes, or once it is healthy.
func (o *statusOptions) follow(cmd *cobra.Command, hub *hubSource, now fleetStatus, read statusReader) error {
	ctx := cmd.Context()
	if o.wait {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.timeout)
		defer cancel()
		cmd.SetContext(ctx)
	}
	var printed string
	for poll := newPoller(cmd); ; {
		failure := now.lastingFailure()
		done := o.wait && (now.healthy() || failure != nil || ctx.Err() != nil)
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
		case done && failure != nil:
			return findings{failure}
		case done:
			return findings{fmt.Errorf("not healthy after %s", o.timeout)}
		case !o.watch:
			hub.progress.Show("waiting; not healthy yet: %s", now.worst())
		}
		inTime := poll.next(func() error {
			next, err := read()
			if err == nil {
				now = next
			}
			return err
		})
		if !inTime {
			hub.progress.Clear()
			if !o.wait {
				return nil
			}
		}
	}
}

func (s fleetStatus) worst() string {
	if s.RuleEdit.Untried != "" {
		return "the rules are being tried"
	}
	if len(s.Objects) == 0 {
		return "nothing is propagated"
	}
	return s.Objects[0].Object.String()
}
