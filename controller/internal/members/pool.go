// Package members connects to member clusters. It turns a Cluster and its Secret into a
// Connection, and keeps in a Pool the present one of each member, or why there is none.
// Package cluster probes the members and fills the Pool; package work reads it.
package members

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"

	"sigs.k8s.io/controller-runtime/pkg/event"
)

// ErrNotProbed means that nothing is known about a member: no probe has verified
// it or given it up yet, or there is no such Cluster.
var ErrNotProbed = errors.New("the member has not been probed yet")

// Pool holds the connections to members. It is safe for concurrent use.
type Pool struct {
	// Changed gets a cluster's name whenever Get's answer for it changes, and from Announce. It is for one [source.TypedChannel].
	Changed chan event.TypedGenericEvent[string]
	// Evidence is what this process has seen of the members, each through its present connection.
	Evidence Evidence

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
		p.entries[cluster] = entry{connection: connection, fault: fault}
		if connection == nil && fault == nil {
			delete(p.entries, cluster)
		}
		p.Evidence.reset(cluster, connection, fault != nil)
	}
	p.mu.Unlock()
	p.Announce(ctx, cluster)
}

// Announce has a cluster's Works looked at again.
func (p *Pool) Announce(ctx context.Context, cluster string) {
	select {
	case p.Changed <- event.TypedGenericEvent[string]{Object: cluster}:
	case <-ctx.Done():
	}
}

// The reasons of the Ready condition. The first three are Karmada's.
const (
	ReasonReady         = "ClusterReady"
	ReasonNotReady      = "ClusterNotReady"
	ReasonNotReachable  = "ClusterNotReachable"
	ReasonUnauthorized  = "Unauthorized"
	ReasonInvalidSecret = "InvalidSecret"
	ReasonInvalidSpec   = "InvalidSpec"

	ReasonIsHub            = "ClusterIsHub"
	ReasonDuplicate        = "DuplicateCluster"
	ReasonIdentityMismatch = "IdentityMismatch"
)

// Fault says why a member cannot be used. Reason and message go into the
// Cluster's status, so they stay the same while the trouble does. The cause,
// with its ports and addresses, is only logged.
type Fault struct {
	Reason, Message string
	Cause           error
	// OtherServer is set if what answered may not be the member: it has another certificate, or does not know the token or the path.
	OtherServer bool
}

// Overloaded stands in the pool for a member that goes on being too busy to say who it is.
// Its Works then say why they wait. Its Cluster is left as it is, as the member is not down.
var Overloaded = Faultf(ReasonNotReady, "the member is too busy to say who it is, so nothing is sent to it")

// Faultf returns a Fault without a cause.
func Faultf(reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (f *Fault) Error() string { return f.Message }

// IsTransient reports whether trying again could give another result.
func (f *Fault) IsTransient() bool {
	switch f.Reason {
	case ReasonInvalidSpec, ReasonIsHub, ReasonDuplicate, ReasonIdentityMismatch:
		return false
	}
	return true
}

func transportFault(err error) *Fault {
	if f, ok := errors.AsType[*Fault](err); ok {
		return f // of the proxy, or of a redirect
	}
	f := &Fault{Reason: ReasonNotReachable, Message: "the member's API server does not answer", Cause: err}
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		f.Message = "the member's certificate is not valid for spec.apiEndpoint under the Secret's caBundle"
		f.OtherServer = true
	case errors.As(err, new(*net.DNSError)):
		f.Message = "the member's host name does not resolve"
	case errors.Is(err, syscall.ECONNREFUSED):
		f.Message = "the member's API server refuses connections"
	}
	return f
}
