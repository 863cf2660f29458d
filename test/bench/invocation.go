package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"tenure.dev/tenure/test/internal/testbed"
)

// An invocation is one run of a command.
type invocation struct {
	took time.Duration
	testbed.Usage
	state    *os.ProcessState
	timedOut bool
	screen   screen
}

// invoke runs tenure on the hub, with a terminal as its standard error, for no longer than the limit. Its results are thrown away.
func (t *trial) invoke(ctx context.Context, dir string, args []string) (*invocation, error) {
	binary, err := testbed.TenureBinary()
	if err != nil {
		return nil, err
	}
	output, terminal, err := openTerminal()
	if err != nil {
		return nil, fmt.Errorf("opening a terminal: %w", err)
	}
	defer output.Close()
	limited, cancel := context.WithTimeout(ctx, t.commandLimit)
	defer cancel()
	cmd := exec.CommandContext(limited, binary, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "KUBECONFIG="+t.hub.Kubeconfig, "NO_COLOR=1")
	cmd.Stderr = terminal

	start := time.Now()
	err = cmd.Start()
	_ = terminal.Close() // The output now ends with the command.
	if err != nil {
		return nil, err
	}
	// If memory runs out, the kernel should end the command and not the hub.
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", cmd.Process.Pid), []byte("1000"), 0)
	peak := make(chan uint64, 1)
	go func() { peak <- peakMemory(limited, cmd.Process.Pid) }()
	run := &invocation{screen: screen{blankSince: start}}
	_, _ = io.Copy(&run.screen, output) // A terminal ends with an error.
	err = cmd.Wait()
	if cmd.ProcessState == nil || ctx.Err() != nil {
		return nil, errors.Join(err, ctx.Err())
	}
	run.took = time.Since(start)
	run.screen.show("", time.Now())
	run.state = cmd.ProcessState
	run.timedOut = limited.Err() != nil && !run.state.Exited()
	cancel()
	run.Usage = testbed.Usage{CPU: run.state.UserTime() + run.state.SystemTime(), PeakRSS: <-peak}
	return run, nil
}

// peakMemory follows a process until ctx ends. The figure that it leaves on exit is of no use, as that starts from its parent's peak.
func peakMemory(ctx context.Context, pid int) (peak uint64) {
	process, err := procfs.NewProc(pid)
	for err == nil && ctx.Err() == nil {
		var status procfs.ProcStatus
		status, err = process.NewStatus()
		peak = max(peak, status.VmHWM)
		time.Sleep(10 * time.Millisecond)
	}
	return peak
}

// eraseLine comes before each line of progress.
const eraseLine = "\r\x1b[K"

// A screen follows what a command shows on a terminal.
type screen struct {
	// lastMessage is the last whole line, and line the unfinished one.
	lastMessage, line string
	showedProgress    bool
	// longestBlank is the longest time without a line of progress. blankSince is zero while there is one.
	longestBlank time.Duration
	blankSince   time.Time
}

func (s *screen) Write(text []byte) (int, error) {
	s.receive(string(text), time.Now())
	return len(text), nil
}

func (s *screen) receive(text string, now time.Time) {
	lines := strings.Split(s.line+text, "\n")
	var visible string
	for i, line := range lines {
		versions := strings.Split(line, eraseLine)
		visible = versions[len(versions)-1]
		if i < len(lines)-1 && strings.TrimSpace(visible) != "" {
			s.lastMessage = strings.TrimSpace(visible)
		}
	}
	s.line = visible
	s.show(visible, now)
}

func (s *screen) show(progress string, now time.Time) {
	blank := !s.blankSince.IsZero()
	if blank {
		s.longestBlank = max(s.longestBlank, now.Sub(s.blankSince))
	}
	switch {
	case progress != "":
		s.showedProgress = true
		s.blankSince = time.Time{}
	case !blank:
		s.blankSince = now
	}
}
