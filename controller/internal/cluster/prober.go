package cluster

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/agent"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// probeTries is how many failures in a row give a member up.
const probeTries = 3

// probeResult is what the probes have found: a fault, or else the fields after it. It is immutable.
type probeResult struct {
	// generation is that of the Cluster which was probed.
	generation int64

	fault    *members.Fault
	conn     *members.Connection
	capacity room
	version  string // empty while the member is too busy to say
	id       string // empty if the token may not read it
	// busy is set if the member is only known to be alive. Its watches may be turned away too.
	busy bool
	// checks are an agent's, whose heartbeat was not sent before sent.
	checks *members.Checks
	sent   time.Time
}

// room is a member's capacity, watched or reported.
type room interface {
	known() bool
	overdue() bool
	summary() *clusterapi.ResourceSummary
}

// prober probes one member until it is stopped.
type prober struct {
	*reconciler
	name    string
	cluster atomic.Pointer[clusterapi.Cluster]
	result  atomic.Pointer[probeResult] // nil at first, and after disconnect; only run stores it
	contact atomic.Pointer[contact]
	woken   chan struct{}
	agent   *agent.Follower // nil in push mode; only run uses it
	stop    context.CancelFunc
	// reserved is the id of the member that no other prober may connect to. Only run uses it.
	reserved string
}

// wake asks for a probe soon. However often it is called, probes stay some time apart.
func (p *prober) wake() { wake(p.woken) }

func wake(woken chan<- struct{}) {
	select {
	case woken <- struct{}{}:
	default:
	}
}

func (p *prober) run(ctx context.Context) {
	defer p.stopListening()
	defer p.unreserve()
	failures, busy := 0, 0
	waitsFor := ""
	for {
		began := time.Now()
		cluster := p.cluster.Load()
		found, err := p.probe(ctx, cluster)
		found.generation = cluster.Generation
		var f *members.Fault
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			failures = 0
			busy = 0
			waitsFor = ""
			p.publish(ctx, found)
			p.testify(found, began)
		case errors.As(err, &f):
			failures++
			// An agent has had its tries.
			if failures < probeTries && f.IsTransient() && p.cluster.Load().Spec.SyncMode != clusterapi.Pull {
				p.wake()
			} else {
				p.publish(ctx, probeResult{generation: cluster.Generation, fault: f})
				p.unreserve()
			}
		case errors.Is(err, agent.ErrBehind): // The next echo wakes it.
		case errors.Is(err, errUndecided), errors.Is(err, members.ErrBusy):
			if err.Error() != waitsFor {
				log.FromContext(ctx).Info("Waiting to verify the member", "cause", err)
			}
			waitsFor = err.Error()
			if errors.Is(err, members.ErrBusy) {
				busy++
			}
			if busy >= probeTries {
				p.overloaded(ctx)
			}
			p.wake()
		default:
			// That the hub cannot be read says nothing about the member.
			log.FromContext(ctx).Error(err, "Cannot probe the member")
			p.wake()
		}
		if p.agent != nil {
			pauseUpTo(ctx, p.timing, p.timing.Resync, p.woken) // The heartbeats wake it sooner.
		} else {
			pause(ctx, p.timing, p.woken)
		}
	}
}

// testify passes on what a successful probe, which began at that time, is evidence of.
func (p *prober) testify(found probeResult, began time.Time) {
	evidence := &p.pool.Evidence
	switch {
	case found.conn == members.ByAgent:
		evidence.Heard(p.name, found.sent, found.checks, p.timing.Probe)
		if evidence.Awaited(p.name) {
			p.agent.Hurry() // The next heartbeat is wanted as soon as it is there.
		}
	case !found.busy:
		evidence.Answered(p.name, began)
	}
}

// overloaded tells the Works of a member why they wait, if nothing else is known of it.
func (p *prober) overloaded(ctx context.Context) {
	if _, err := p.pool.Get(p.name); errors.Is(err, members.ErrNotProbed) {
		p.pool.Set(ctx, p.name, nil, members.Overloaded)
	}
}

func pause(ctx context.Context, t *timing.Timing, woken <-chan struct{}) {
	pauseUpTo(ctx, t, t.Probe, woken)
}

// pauseUpTo ends sooner if it is woken, but not within ProbeGap.
func pauseUpTo(ctx context.Context, t *timing.Timing, longest time.Duration, woken <-chan struct{}) {
	earliest := time.Now().Add(t.ProbeGap)
	select {
	case <-ctx.Done():
	case <-woken:
	case <-time.After(longest):
	}
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(earliest)):
	}
	select {
	case <-woken: // The probe that follows answers this call too.
	default:
	}
}

// probe tries the present connection, or a new one if the Cluster or its Secret changed.
func (p *prober) probe(ctx context.Context, cluster *clusterapi.Cluster) (probeResult, error) {
	last := cmp.Or(p.result.Load(), &probeResult{})
	if cluster.Spec.SyncMode == clusterapi.Pull && members.HasWorkNamespace(cluster) {
		return p.listen(ctx, cluster, *last)
	}
	p.stopListening()
	conn, err := members.Connect(ctx, p.live, cluster, p.options, last.conn)
	switch {
	case err != nil:
		p.contact.Store(&contact{generation: cluster.Generation})
		return probeResult{}, err
	case conn == last.conn:
		return p.probeAgain(ctx, cluster, *last)
	}
	p.disconnect(ctx) // Nothing would verify the old connection any more.
	conn.Recheck = p.wake
	found := probeResult{conn: conn}
	found.id, err = conn.ID(ctx)
	p.contact.Store(&contact{cluster.Generation, found.id})
	if err == nil {
		found.version, err = p.check(ctx, cluster, found, "")
	}
	if err == nil {
		found.capacity, err = watchCapacity(conn, func() { p.enqueue(p.name) })
	}
	if err != nil {
		conn.Close()
	}
	return found, err
}

// probeAgain probes the connection in use. Any sign of another server ends that at once, though the member gets its tries.
func (p *prober) probeAgain(ctx context.Context, cluster *clusterapi.Cluster, last probeResult) (probeResult, error) {
	id, err := last.conn.ID(ctx)
	if errors.Is(err, members.ErrBusy) {
		id = last.id
		err = nil
	}
	if err == nil && last.id != "" && id != last.id {
		p.disconnect(ctx)
		return p.probe(ctx, cluster)
	}
	p.contact.Store(&contact{cluster.Generation, id})
	found := probeResult{conn: last.conn, capacity: last.capacity, id: id}
	if err == nil {
		found.version, err = p.check(ctx, cluster, found, last.id)
	}
	if f, ok := errors.AsType[*members.Fault](err); ok && f.OtherServer {
		p.disconnect(ctx)
	}
	found.busy = found.version == ""
	found.version = cmp.Or(found.version, last.version)
	return found, err
}

// check returns the version of a member that is healthy and the right one. A wrong identity outranks bad health.
func (p *prober) check(ctx context.Context, cluster *clusterapi.Cluster, found probeResult, admitted string) (string, error) {
	version, unhealthy := found.conn.Check(ctx)
	if unhealthy != nil && found.id == "" {
		return "", unhealthy // A server that is starting forbids everything until it has loaded its roles.
	}
	return version, cmp.Or(p.verify(ctx, cluster, found.id, admitted), unhealthy)
}

// disconnect takes the connection out of use, and leaves the Cluster's status to the next result.
func (p *prober) disconnect(ctx context.Context) {
	if last := p.result.Load(); last != nil && last.conn != nil {
		p.result.Store(nil)
		p.pool.Set(ctx, p.name, nil, nil)
		last.conn.Close()
	}
}

// publish stores a probeResult, and tells those who wait if it is news.
func (p *prober) publish(ctx context.Context, found probeResult) {
	last := p.result.Swap(&found)
	if last != nil && last.conn == found.conn && (found.conn != nil || last.fault.Message == found.fault.Message) {
		if last.generation != found.generation || last.capacity != found.capacity {
			p.enqueue(p.name)
		}
		return
	}
	if last != nil && last.conn != nil {
		last.conn.Close()
	}
	if f := found.fault; f != nil {
		log.FromContext(ctx).Info("Member is not ready", "reason", f.Reason, "message", f.Message, "cause", f.Cause)
	} else {
		log.FromContext(ctx).Info("Connected to the member", "version", found.version)
	}
	p.pool.Set(ctx, p.name, found.conn, found.fault)
	p.enqueue(p.name)
}

// track makes sure that the member is probed as the Cluster says.
func (r *reconciler) track(cluster *clusterapi.Cluster) *prober {
	if stored, ok := r.probers.Load(cluster.Name); ok {
		p := stored.(*prober)
		if p.cluster.Load().UID == cluster.UID {
			before := p.cluster.Swap(cluster)
			if before.Generation != cluster.Generation {
				p.wake()
			}
			return p
		}
		r.forget(cluster.Name)
	}
	ctx, stop := context.WithCancel(log.IntoContext(r.ctx, log.FromContext(r.ctx).WithValues("cluster", cluster.Name)))
	p := &prober{reconciler: r, name: cluster.Name, stop: stop, woken: make(chan struct{}, 1)}
	p.cluster.Store(cluster)
	r.probers.Store(cluster.Name, p)
	r.pool.Evidence.ProbeWith(cluster.Name, p.wake)
	go p.run(ctx)
	return p
}

// forget ends a member's probes and its connection.
func (r *reconciler) forget(cluster string) {
	p, ok := r.probers.LoadAndDelete(cluster)
	if ok {
		p.(*prober).stop()
		r.events.Forget(p.(*prober).cluster.Load().UID)
		r.pool.Set(r.ctx, cluster, nil, nil)
	}
}
