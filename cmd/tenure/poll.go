package main

import (
	"math"
	"time"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/controller/timing"
)

// poller reads a hub again and again. It outlasts an outage of the hub, and says so once.
type poller struct {
	cmd       *cobra.Command
	pause     time.Duration
	complaint string
}

func newPoller(cmd *cobra.Command) *poller { return &poller{cmd: cmd, pause: timing.FleetPoll} }

// next pauses and reads. It returns false instead once the command's context has ended.
func (p *poller) next(read func() error) bool {
	ctx := p.cmd.Context()
	select {
	case <-ctx.Done():
		return false
	case <-time.After(p.pause):
	}
	start := time.Now()
	err := read()
	left := time.Duration(math.MaxInt64)
	if deadline, limited := ctx.Deadline(); limited {
		left = time.Until(deadline)
	}
	p.pause = pauseAfter(time.Since(start), left)
	if err == nil {
		p.complaint = ""
	} else if ctx.Err() == nil && err.Error() != p.complaint {
		p.complaint = err.Error()
		report.To(p.cmd.ErrOrStderr()).Note("trying again: %s", p.complaint)
	}
	return true
}

// pauseAfter keeps a large hub from being kept busy, but leaves time for a last read. A timeout would else be told with old news.
func pauseAfter(read, left time.Duration) time.Duration {
	return max(timing.FleetPoll, min(2*read, left-2*read))
}
