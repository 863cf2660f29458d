package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/preview"
)

// relocateOptions are those of drain and rebalance.
type relocateOptions struct {
	hub          hubFlags
	output       outputFlag
	dryRun, wait bool
	timeout      time.Duration
}

func (o *relocateOptions) addTo(cmd *cobra.Command) {
	o.hub.addTo(cmd)
	o.output.addTo(cmd, "json", "yaml")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "only show what would move")
	cmd.Flags().BoolVar(&o.wait, "wait", true, "show the progress until everything has moved")
	cmd.Flags().DurationVar(&o.timeout, "timeout", timing.MoveTimeout, "how long --wait waits")
}

func (o *relocateOptions) open(cmd *cobra.Command) (*hubSource, error) {
	if len(o.hub.input.files) > 0 && !o.dryRun {
		return nil, errors.New("-f needs --dry-run, as nothing can move in files")
	}
	return o.hub.open(cmd)
}

// relocation is one run of drain or rebalance.
type relocation struct {
	scope preview.Scope
	// plan says what will move, and start makes it so.
	plan  func(preview.Fleet) ([]preview.Relocation, error)
	start func([]preview.Relocation) error
	// follow brings the moves up to date.
	follow func(preview.Fleet, []preview.Relocation) ([]preview.Relocation, error)
}

func (o *relocateOptions) run(cmd *cobra.Command, hub *hubSource, r relocation) error {
	e, err := hub.rules(cmd, ruleFlags{})
	if err != nil {
		return err
	}
	fleet, gaps, err := hub.works(cmd, e, r.scope)
	if err != nil {
		return err
	}
	moves, err := r.plan(fleet)
	if err != nil {
		return err
	}
	out, text := cmd.OutOrStdout(), o.output.format == ""
	if text {
		_ = report.Relocations(out, "", moves, gaps) // Only a format can fail.
	}
	if !o.dryRun {
		if err := r.start(moves); err != nil {
			return err
		}
	}
	var unfinished error
	if !o.dryRun && o.wait {
		moves, unfinished = o.await(cmd, hub, e, r, moves, len(gaps))
		if unfinished == nil && len(gaps) > 0 {
			unfinished = errors.New("not everything could be read, so there may be objects that have not moved")
		}
	}
	if !text {
		err = report.Relocations(out, o.output.format, moves, gaps)
	} else {
		report.To(out).Relocated(moves, !o.dryRun)
	}
	if err == nil && unfinished != nil {
		return findings{unfinished}
	}
	return err
}

// await prints each change in how a move stands, until none waits.
func (o *relocateOptions) await(
	cmd *cobra.Command, hub *hubSource, e *engine.Engine, r relocation, moves []preview.Relocation, knownGaps int,
) ([]preview.Relocation, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), o.timeout)
	defer cancel()
	cmd.SetContext(ctx)
	progress := report.To(cmd.OutOrStdout())
	if o.output.format != "" {
		progress = report.To(cmd.ErrOrStderr())
	}
	waits := func(m preview.Relocation) bool { return m.WaitsFor != "" }
	for poll := newPoller(cmd); slices.ContainsFunc(moves, waits); {
		inTime := poll.next(func() (err error) {
			e, err = hub.currentRules(cmd, e)
			if err != nil {
				return err
			}
			fleet, gaps, err := hub.works(cmd, e, r.scope)
			if err != nil {
				return err
			} else if len(gaps) > knownGaps { // What was not read would pass for moved.
				return fmt.Errorf("not everything could be read: %v", gaps)
			}
			now, err := r.follow(fleet, moves)
			if err != nil {
				return err
			}
			for i, m := range now {
				if i >= len(moves) || m.WaitsFor != moves[i].WaitsFor || m.Stays != moves[i].Stays {
					progress.Relocation(m)
				}
			}
			moves = now
			return nil
		})
		if !inTime {
			for _, m := range slices.DeleteFunc(slices.Clone(moves), func(m preview.Relocation) bool { return !waits(m) }) {
				progress.Relocation(m)
			}
			return moves, fmt.Errorf("not everything has moved after %s; the controller continues, and tenure status shows the progress", o.timeout)
		}
	}
	return moves, nil
}
