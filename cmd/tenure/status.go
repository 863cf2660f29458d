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
fleet. It opens with the applications, and what each lacks. Then comes what is wrong, with the rule or
message that says so. A copy counts only if it was made from the object as it is now.
Copies that are in a member without a Work are listed last, each
with the command that removes it. It reads a live hub, or the files of -f, and writes nothing.`,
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
	if err != nil {
		return err
	}
	scope := preview.Scope{Namespace: o.hub.input.namespace, Cluster: o.cluster}
	scope.Objects, err = hub.resolveAll(args)
	if err != nil {
		return err
	}
	e, err := hub.rules(cmd, ruleFlags{})
	if err != nil {
		return err
	}
	if hub.live != nil {
		if reason := hub.live.Standstill(cmd.Context()); reason != "" {
			report.To(cmd.ErrOrStderr()).Gaps([]string{"the controller is paused: " + reason})
		}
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
	applications []preview.Application
	objects      []preview.Status
	strays       report.Strays
	rules        *engine.Engine
	ruleEdit     report.RuleEdit
	gaps         []string
}

func (s fleetStatus) print(w io.Writer, format string) error {
	return report.Status(w, format, preview.Overview{Applications: s.applications, Objects: s.objects}, s.strays, s.rules.Rules(), s.ruleEdit, s.gaps)
}

func (s fleetStatus) missing() bool {
	return s.objects[0].Missing && len(s.objects[0].Copies) == 0 && !s.strays.Any()
}

// healthy is false of nothing at all, and of a reading with gaps: a typo or a missing permission must not turn CI green.
// Nor must copies that an edit of the rules is about to change.
func (s fleetStatus) healthy() bool {
	return len(s.objects) > 0 && s.objects[0].Health == workapi.Healthy && s.gaps == nil && s.ruleEdit.Untried == ""
}

// lastingFailure returns what no wait would mend, or nil.
func (s fleetStatus) lastingFailure() error {
	for _, object := range s.objects {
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
	return fleetStatus{overview.Applications, overview.Objects, hub.strays(cmd, fleet, scope), e, ruleEditIn(hub.store, hub.live != nil), gaps}, err
}

// follow prints the status as it changes, or once it is healthy.
func (o *statusOptions) follow(cmd *cobra.Command, hub *hubSource, scope preview.Scope, now fleetStatus) error {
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
			e, err := hub.currentRules(cmd, now.rules)
			now.rules = e
			if err != nil {
				return err
			}
			next, err := readStatus(cmd, hub, e, scope)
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
	if s.ruleEdit.Untried != "" {
		return "the rules are being tried"
	}
	if len(s.objects) == 0 {
		return "nothing is propagated"
	}
	return s.objects[0].Object.String()
}
