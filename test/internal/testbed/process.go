package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

const (
	startTimeout = 3 * time.Minute
	stopTimeout  = time.Minute
)

// A Process is a program that can be started and stopped any number of times.
// It never outlives its bed, nor this process, however that ends.
type Process struct {
	Name string
	// LogFile collects stdout and stderr of all runs.
	LogFile string

	path string
	args []string
	env  []string // nil for that of this process

	mu   sync.Mutex
	last *run
}

// A run is one life of a Process.
type run struct {
	process *os.Process
	exited  chan struct{}
	err     error // may be read once exited is closed
}

// Command returns a process that is not yet started.
func (b *Bed) Command(name, path string, args ...string) *Process {
	p := &Process{Name: name, path: path, args: args}
	p.LogFile = filepath.Join(b.Dir, fmt.Sprintf("%02d-%s.log", b.onStop(p.Kill), name))
	return p
}

// kubernetesCommand is Command for etcd and Kubernetes' programs. Tests run dozens of them at once,
// so there each gets one thread, and none spins on a core that the others need. Their heaps stay small enough to fit.
func (b *Bed) kubernetesCommand(name, path string, args ...string) *Process {
	p := b.Command(name, path, args...)
	if testing.Testing() {
		p.env = append(os.Environ(), "GOMAXPROCS=1", "GOGC=150")
	}
	return p
}

// Setenv sets a variable for the runs that start from now on.
func (p *Process) Setenv(name, value string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.env == nil {
		p.env = os.Environ()
	}
	p.env = append(p.env, name+"="+value)
}

// Start starts the program, and does not wait for it to be ready.
func (p *Process) Start() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last.alive() {
		return fmt.Errorf("%s is already running", p.Name)
	}
	log, err := os.OpenFile(p.LogFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.CommandContext(context.Background(), p.path, p.args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = p.env, log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	dismiss, err := startWatchdog(cmd.Process.Pid)
	if err != nil {
		return errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	r := &run{process: cmd.Process, exited: make(chan struct{})}
	p.last = r
	go func() {
		r.err = cmd.Wait()
		dismiss()
		close(r.exited)
	}()
	return nil
}

// startWatchdog has a shell kill pid when a pipe from this process closes. That
// covers a panic, a test timeout and SIGKILL, none of which runs deferred calls.
func startWatchdog(pid int) (dismiss func(), err error) {
	const script = `trap '' HUP INT TERM; read -r _; kill -KILL "$0"`
	shell := exec.CommandContext(context.Background(), "sh", "-c", script, strconv.Itoa(pid))
	if _, err := shell.StdinPipe(); err != nil {
		return nil, err
	}
	return func() {
		_ = shell.Process.Kill()
		_ = shell.Wait()
	}, shell.Start()
}

func (r *run) alive() bool {
	if r == nil {
		return false
	}
	select {
	case <-r.exited:
		return false
	default:
		return true
	}
}

func (p *Process) lastRun() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last
}

// Kill ends the process at once, if it runs, and waits until it is gone.
func (p *Process) Kill() {
	if r := p.lastRun(); r != nil {
		_ = r.process.Kill() // fails only if it has exited
		<-r.exited
	}
}

// Stop sends SIGTERM and waits. It is an error if the process was not running,
// exits with a failure, or is still there after a minute and has to be killed.
func (p *Process) Stop() error {
	if err := p.Check(); err != nil {
		return err
	}
	r := p.lastRun()
	if err := r.process.Signal(syscall.SIGTERM); err != nil {
		return p.failure(err)
	}
	defer time.AfterFunc(stopTimeout, func() { _ = r.process.Kill() }).Stop()
	<-r.exited
	if exit, ok := errors.AsType[*exec.ExitError](r.err); ok {
		if status, ok := exit.Sys().(syscall.WaitStatus); !ok || status.Signal() != syscall.SIGTERM {
			return p.failure(fmt.Errorf("after SIGTERM: %w", exit))
		}
	}
	return nil
}

// Running reports whether the process has been started and has not exited.
func (p *Process) Running() bool { return p.lastRun().alive() }

// Check returns nil while the process runs, and else an error with the end of its log.
func (p *Process) Check() error {
	switch r := p.lastRun(); {
	case r == nil:
		return fmt.Errorf("%s was never started", p.Name)
	case r.alive():
		return nil
	case r.err != nil:
		return p.failure(r.err)
	default:
		return p.failure(errors.New("exited"))
	}
}

// Tail returns the last lines of the log.
func (p *Process) Tail(lines int) string {
	log, err := os.ReadFile(p.LogFile)
	if err != nil {
		return err.Error()
	}
	all := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}

func (p *Process) failure(err error) error {
	return fmt.Errorf("%s: %w; its log ends:\n%s", p.Name, err, p.Tail(20))
}

// await waits until ready succeeds, and gives up early if the process exits.
func (p *Process) await(ctx context.Context, ready func(context.Context) error) error {
	err := Eventually(ctx, startTimeout, func(ctx context.Context) error {
		if !p.lastRun().alive() {
			return nil
		}
		return ready(ctx)
	})
	if err != nil {
		return p.failure(err)
	}
	return p.Check()
}

// Usage is what a process has consumed since it was last started.
type Usage struct {
	CPU     time.Duration // user and system
	PeakRSS uint64        // bytes
}

// ResetPeak makes [Usage.PeakRSS] start again from the memory that the process has now. It needs Linux's /proc.
func (p *Process) ResetPeak() error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.lastRun().process.Pid), []byte("5"), 0)
}

// Usage measures a running process. It needs Linux's /proc.
func (p *Process) Usage() (Usage, error) {
	if err := p.Check(); err != nil {
		return Usage{}, err
	}
	proc, err := procfs.NewProc(p.lastRun().process.Pid)
	if err != nil {
		return Usage{}, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return Usage{}, err
	}
	status, err := proc.NewStatus()
	return Usage{CPU: time.Duration(stat.CPUTime() * float64(time.Second)), PeakRSS: status.VmHWM}, err
}
