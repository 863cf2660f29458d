package member

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/engine/karmada/clusterapi"
)

const (
	probePeriod  = 5 * time.Second
	probeTimeout = 3 * time.Second
	probeGap     = time.Second // the least time between two probes
	probeTries   = 3           // failures in a row before a member is given up
	maxAnswer    = 1 << 16     // bytes
)

// finding is what the probes have found: a fault, or else the other fields. It is immutable.
type finding struct {
	fault    *fault
	conn     *Connection
	capacity *capacity
	version  string // empty while the member is too busy to say
}

// prober probes one member until it is stopped.
type prober struct {
	pool    *Pool
	name    string
	cluster atomic.Pointer[clusterapi.Cluster]
	finding atomic.Pointer[finding] // nil at first; only run stores it
	woken   chan struct{}
	stop    context.CancelFunc
}

func (p *prober) wake() {
	select {
	case p.woken <- struct{}{}:
	default:
	}
}

func (p *prober) run(ctx context.Context) {
	failures := 0
	for {
		found, err := p.probe(ctx)
		var f *fault
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			failures = 0
			p.publish(ctx, found)
		case errors.As(err, &f):
			failures++
			if failures < probeTries && f.mayPass() {
				p.wake()
			} else {
				p.publish(ctx, finding{fault: f})
			}
		default:
			// That the hub cannot be read says nothing about the member.
			log.FromContext(ctx).Error(err, "Cannot probe the member")
			p.wake()
		}
		p.pause(ctx)
	}
}

func (p *prober) pause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(probeGap):
	}
	select {
	case <-ctx.Done():
	case <-p.woken:
	case <-time.After(probePeriod - probeGap):
	}
}

// probe tries the present connection, or a new one if the Cluster or its Secret changed.
func (p *prober) probe(ctx context.Context) (finding, error) {
	a, err := readAccess(ctx, p.pool.hub, p.cluster.Load())
	if err != nil {
		return finding{}, err
	}
	if last := p.finding.Load(); last != nil && last.conn != nil && last.conn.access == a {
		found := *last
		err := found.ask(ctx)
		return found, err
	}
	conn, f := connect(ctx, a, p.pool.opts)
	if f != nil {
		return finding{}, f
	}
	found := finding{conn: conn}
	if err = found.ask(ctx); err == nil {
		found.capacity, err = watchCapacity(conn, func() { p.pool.enqueue(p.name) })
	}
	if err != nil {
		conn.close()
	}
	return found, err
}

// ask checks the member's health and notes its version. Though both paths are
// public, an API server answers a bad token with 401 on any path.
func (f *finding) ask(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if _, err := f.conn.get(ctx, "/readyz"); err != nil {
		return err
	}
	body, err := f.conn.get(ctx, "/version")
	if err != nil || body == nil {
		return err
	}
	var info version.Info
	if json.Unmarshal(body, &info) != nil || info.GitVersion == "" {
		return faultf(reasonNotReady, "spec.apiEndpoint is not a Kubernetes API server")
	}
	f.version = info.GitVersion
	return nil
}

// get goes around the rate limiter, so that a backlog of writes does not fail
// a probe. A member that answers 429 is alive: that gives no body and no error.
func (c *Connection) get(ctx context.Context, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.server.JoinPath(path).String(), nil)
	if err != nil {
		return nil, transportFault(err)
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return nil, transportFault(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	switch {
	case err != nil:
		return nil, transportFault(err)
	case resp.StatusCode == http.StatusTooManyRequests:
		return nil, nil
	case resp.StatusCode != http.StatusOK:
		return nil, statusFault(path, resp.StatusCode)
	}
	return body, nil
}

// publish stores a finding, and tells those who wait if it is news.
func (p *prober) publish(ctx context.Context, found finding) {
	last := p.finding.Swap(&found)
	if last != nil && last.conn == found.conn && (found.conn != nil || last.fault.message == found.fault.message) {
		return
	}
	if last != nil && last.conn != nil {
		last.conn.close()
	}
	if f := found.fault; f != nil {
		log.FromContext(ctx).Info("Member is not ready", "reason", f.reason, "message", f.message, "cause", f.cause)
	} else {
		log.FromContext(ctx).Info("Connected to the member", "version", found.version)
	}
	p.pool.announce(p.name)
	p.pool.enqueue(p.name)
}
