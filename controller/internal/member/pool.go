// Package member keeps a connection to each member cluster and reports the
// member's health and capacity in its Cluster.
//
// Each member is probed by a goroutine of its own, so a slow one delays no
// other. The Cluster reconciler talks only to the hub: it tells the Pool which
// members there are, and writes down what the probes found.
package member

import (
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// ErrNotProbed means that nothing is known about a member: its first probe has
// not ended, or there is no such Cluster.
var ErrNotProbed = errors.New("the member has not been probed yet")

// Options limit the requests to each member. A QPS of zero or less is no limit.
type Options struct {
	QPS   float32
	Burst int
}

// Pool holds the connections to members. It is safe for concurrent use.
type Pool struct {
	hub       client.Reader // uncached
	opts      Options
	listeners []func(cluster string)

	// The Cluster controller's lifetime and queue, set before its first pass.
	ctx   context.Context
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]

	mu      sync.RWMutex
	probers map[string]*prober
}

// Get returns the connection to a member, ErrNotProbed, or an error that says
// why the member cannot be reached. It never blocks.
func (p *Pool) Get(cluster string) (*Connection, error) {
	pr := p.prober(cluster)
	if pr == nil {
		return nil, ErrNotProbed
	}
	switch found := pr.finding.Load(); {
	case found == nil:
		return nil, ErrNotProbed
	case found.fault != nil:
		return nil, found.fault
	default:
		return found.conn, nil
	}
}

// OnChange registers a function to call whenever Get's answer for a cluster
// changes. Register it before the manager starts. It must not block.
func (p *Pool) OnChange(f func(cluster string)) { p.listeners = append(p.listeners, f) }

// Recheck asks for a probe soon. However often it is called, probes stay a second apart.
func (p *Pool) Recheck(cluster string) {
	if pr := p.prober(cluster); pr != nil {
		pr.wake()
	}
}

func (p *Pool) prober(cluster string) *prober {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.probers[cluster]
}

// start makes the Pool a source of the Cluster controller, so probes run only on the leader.
func (p *Pool) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	p.ctx, p.queue = ctx, queue
	return nil
}

// track makes sure that the member is probed as the Cluster says.
func (p *Pool) track(cluster *clusterapi.Cluster) *prober {
	if pr := p.prober(cluster.Name); pr != nil {
		if known := pr.cluster.Swap(cluster); known.UID == cluster.UID {
			if known.Generation != cluster.Generation {
				pr.wake()
			}
			return pr
		}
		p.forget(cluster.Name)
	}
	ctx, stop := context.WithCancel(log.IntoContext(p.ctx, log.FromContext(p.ctx).WithValues("cluster", cluster.Name)))
	pr := &prober{pool: p, name: cluster.Name, stop: stop, woken: make(chan struct{}, 1)}
	pr.cluster.Store(cluster)
	p.mu.Lock()
	p.probers[cluster.Name] = pr
	p.mu.Unlock()
	go pr.run(ctx)
	return pr
}

// forget ends a member's probes and its connection.
func (p *Pool) forget(cluster string) {
	p.mu.Lock()
	pr := p.probers[cluster]
	delete(p.probers, cluster)
	p.mu.Unlock()
	if pr != nil {
		pr.stop()
		p.announce(cluster)
	}
}

func (p *Pool) announce(cluster string) {
	for _, f := range p.listeners {
		f(cluster)
	}
}

func (p *Pool) enqueue(cluster string) {
	p.queue.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: cluster}})
}
