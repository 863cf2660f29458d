package testbed

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"k8s.io/client-go/rest"

	"tenure.dev/tenure/controller/install"
)

var errInterrupted = errors.New("interrupted by the test")

// Interrupted runs a command again and again until it ends, and returns how often it was interrupted.
// Each run loses its connection after the first write that no earlier run has made, and never learns the answer.
func (s *Server) Interrupted(run func(*install.Hub) error, between func()) (int, error) {
	earlier := map[string]int{}
	for interruptions := 0; ; interruptions++ {
		config, line := rest.CopyConfig(s.Config), &failingLine{earlier: earlier, made: map[string]int{}}
		config.Wrap(line.wrap)
		hub, err := install.NewHub(config, io.Discard, io.Discard)
		if err != nil {
			return interruptions, err
		}
		if err = run(hub); err == nil {
			return interruptions, nil
		} else if !strings.Contains(err.Error(), errInterrupted.Error()) {
			return interruptions, fmt.Errorf("after %d interruptions: %w", interruptions, err)
		}
		between()
	}
}

// failingLine is the connection of one run. It counts writes by method and path.
type failingLine struct {
	mu            sync.Mutex
	earlier, made map[string]int
	broken        bool
}

func (l *failingLine) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.broken {
			return nil, errInterrupted
		}
		response, err := next.RoundTrip(r)
		if err != nil || r.Method == http.MethodGet {
			return response, err
		}
		write := r.Method + " " + r.URL.Path
		if l.made[write]++; l.made[write] <= l.earlier[write] {
			return response, nil
		}
		l.earlier[write], l.broken = l.made[write], true
		return nil, errors.Join(errInterrupted, response.Body.Close())
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
