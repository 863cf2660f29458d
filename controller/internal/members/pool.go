// Package members connects to member clusters. It turns a Cluster and its Secret into a
// Connection, and keeps in a Pool the present one of each member, or why there is none.
// Package cluster probes the members and fills the Pool; package work reads it.
package members

import (
	"context"
	"errors"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/event"
)

// ErrNotProbed means that nothing is known about a member: its first probe has
// not ended, or there is no such Cluster.
var ErrNotProbed = errors.New("the member has not been probed yet")

// Pool holds the connections to members. It is safe for concurrent use.
type Pool struct {
	// Changed gets a cluster's name whenever Get's answer for it changes. It is for one [source.TypedChannel].
	Changed chan event.TypedGenericEvent[string]

	mu      sync.RWMutex
	entries map[string]entry
}

type entry struct {
	connection *Connection
	fault      *Fault
}

// NewPool returns an empty Pool.
func NewPool() *Pool {
	return &Pool{Changed: make(chan event.TypedGenericEvent[string]), entries: map[string]entry{}}
}

// Get returns the connection to a member, ErrNotProbed, or the [*Fault] that its probe found.
func (p *Pool) Get(cluster string) (*Connection, error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	e := p.entries[cluster]
	if e.fault != nil {
		return nil, e.fault
	} else if e.connection == nil {
		return nil, ErrNotProbed
	}
	return e.connection, nil
}

// Set stores a member's connection or fault or, given neither, forgets the member.
// It does nothing once ctx has ended, so that a prober that was stopped cannot overwrite its successor.
func (p *Pool) Set(ctx context.Context, cluster string, connection *Connection, fault *Fault) {
	p.mu.Lock()
	if ctx.Err() == nil {
		p.entries[cluster] = entry{connection, fault}
	}
	p.mu.Unlock()
	select {
	case p.Changed <- event.TypedGenericEvent[string]{Object: cluster}:
	case <-ctx.Done():
	}
}
