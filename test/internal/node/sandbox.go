//go:build linux

package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// A sandbox is a thread with a host name, a network and mounts of its own. The sockets and processes that it makes are in those.
type sandbox struct {
	thread int
	calls  chan func()
	closed chan struct{}
}

func newSandbox(hostname string) (*sandbox, error) {
	s := &sandbox{calls: make(chan func()), closed: make(chan struct{})}
	entered := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with this goroutine
		s.thread = syscall.Gettid()
		err := isolate(hostname)
		entered <- err
		for err == nil {
			select {
			case call := <-s.calls:
				call()
			case <-s.closed:
				return
			}
		}
	}()
	return s, <-entered
}

func isolate(hostname string) error {
	if err := syscall.Unshare(syscall.CLONE_NEWUTS | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS); err != nil {
		return fmt.Errorf("making namespaces: %w", err)
	}
	return errors.Join(syscall.Sethostname([]byte(hostname)), syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
}

func (s *sandbox) close() { close(s.closed) }

func (s *sandbox) do(call func() error) error {
	result := make(chan error)
	select {
	case s.calls <- func() { result <- call() }:
		return <-result
	case <-s.closed:
		return errors.New("the sandbox is closed")
	}
}

// ip runs commands of iproute2.
func (s *sandbox) ip(ctx context.Context, commands ...string) error {
	var printed bytes.Buffer
	cmd := exec.CommandContext(ctx, "ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	cmd.Stderr = &printed
	if err := s.do(cmd.Run); err != nil {
		return fmt.Errorf("ip %q: %w: %s", commands, err, &printed)
	}
	return nil
}

func (s *sandbox) listen(address string) (listener net.Listener, err error) {
	err = s.do(func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	})
	return listener, err
}

// dial takes one of the sandbox's own addresses, which answers at once.
func (s *sandbox) dial(address string) (conn net.Conn, err error) {
	err = s.do(func() (err error) {
		conn, err = net.Dial("tcp", address)
		return err
	})
	return conn, err
}

// bind shows a file or a folder at another path, inside the sandbox only.
func (s *sandbox) bind(source, target string, readOnly bool) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.MkdirAll(target, 0o755)
	} else {
		err = errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, nil, 0o755))
	}
	if err != nil {
		return err
	}
	return s.do(func() error {
		err := syscall.Mount(source, target, "", syscall.MS_BIND, "")
		if err != nil || !readOnly {
			return err
		}
		return syscall.Mount("", target, "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY, "")
	})
}
