package agent

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/rules"
)

// Heartbeats follows those of all agents, in one watch. It is safe for concurrent use.
//
// A Lease is also silent while the hub takes no writes, or the watch is behind. So the controller sends
// a heartbeat of its own, the echo, and an agent's silence counts only while that comes back in time.
type Heartbeats struct {
	client coordinationclient.CoordinationV1Interface
	timing *timing.Timing

	// start begins the watch and the echo. A hub without agents needs neither.
	start func()
	// hurry asks for the next echo, and returned tells that one is back.
	hurry, returned chan struct{}

	mu        sync.Mutex
	listed    bool
	leases    map[string]*watchedLease // by name
	followers map[string]*Follower     // by the name of the Lease
	// echoes are the times of those that are on their way.
	echoes []time.Time
	// through is when the last echo that has come back was sent. A watch keeps
	// the order of writes, so it has shown every heartbeat that the hub took before.
	through time.Time
	// listened is a clock that runs only while echoes come back in time. It moves with each, and the last was sent at lastEcho.
	listened time.Duration
	lastEcho time.Time
}

type watchedLease struct {
	heartbeat
	// sent is a time before which the hub did not have the heartbeat, or zero. at is when it came, by the clock listened.
	sent time.Time
	at   time.Duration
}

// NewHeartbeats returns Heartbeats that end with ctx. They send nothing until an agent is followed.
func NewHeartbeats(ctx context.Context, config *rest.Config, t *timing.Timing) (*Heartbeats, error) {
	config = rest.CopyConfig(config)
	config.RateLimiter = nil // The echo is a test of the hub, and not of the controller's backlog.
	config.ContentType = runtime.ContentTypeProtobuf
	leases, err := coordinationclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	h := &Heartbeats{
		client: leases, timing: t,
		hurry: make(chan struct{}, 1), returned: make(chan struct{}, 1),
		leases: map[string]*watchedLease{}, followers: map[string]*Follower{},
	}
	h.start = sync.OnceFunc(func() {
		source := cache.NewListWatchFromClient(leases.RESTClient(), "leases", rules.Namespace, fields.Everything())
		go cache.NewNamedReflector("heartbeats", kube.ListFirst(source, t), &coordinationv1.Lease{}, leaseStore{h}, 0).RunWithContext(ctx)
		go h.sendEchoes(ctx)
	})
	return h, nil
}

// Follower follows one agent.
type Follower struct {
	all   *Heartbeats
	lease string
	since time.Time
	wake  func()
}

// Follow calls wake when the agent's report changes, and after each echo. Wake must not block.
func (h *Heartbeats) Follow(cluster string, wake func()) *Follower {
	f := &Follower{all: h, lease: Name(cluster), since: time.Now(), wake: wake}
	h.mu.Lock()
	h.followers[f.lease] = f
	h.mu.Unlock()
	h.start()
	f.Hurry()
	return f
}

// Stop ends the calls.
func (f *Follower) Stop() {
	f.all.mu.Lock()
	defer f.all.mu.Unlock()
	if f.all.followers[f.lease] == f {
		delete(f.all.followers, f.lease)
	}
}

// Hurry asks for an echo soon. Only a heartbeat that comes after that is known to be newer than the call.
func (f *Follower) Hurry() { signal(f.all.hurry) }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// ErrBehind means that the watch may not have shown an agent's last heartbeat yet.
var ErrBehind = errors.New("the heartbeats are still being read")

// Last returns the agent's last report, which must not be changed, and a time before which that was not sent.
// The error is a [*members.Fault] if the agent is silent, ErrNotHeard or ErrBehind. The report is never nil.
func (f *Follower) Last() (report *Report, sent time.Time, err error) {
	h := f.all
	h.mu.Lock()
	defer h.mu.Unlock()
	switch last := h.leases[f.lease]; {
	case h.through.Before(f.since):
		return &Report{}, sent, ErrBehind
	case last == nil || last.report == nil:
		return &Report{}, sent, errNoAgent
	case h.isSilent(last):
		return last.report, sent, members.Faultf(members.ReasonNotReachable, "the member's agent has stopped reporting")
	case f.since.Sub(last.seen) > h.timing.AgentSilence:
		return last.report, sent, ErrNotHeard
	default:
		return last.report, last.sent, nil
	}
}

// clockAt returns what listened is to be at a time since the last echo, if all goes well. It, isSilent and take need the lock.
func (h *Heartbeats) clockAt(t time.Time) time.Duration {
	return h.listened + min(t.Sub(h.lastEcho), h.timing.Probe+h.timing.HealthCheck) // This process may have been held up.
}

func (h *Heartbeats) isSilent(l *watchedLease) bool { return h.listened-l.at > h.timing.AgentSilence }

// take notes a Lease that the hub did not have before sent.
func (h *Heartbeats) take(lease *coordinationv1.Lease, sent time.Time) {
	if lease.Name == EchoName {
		h.takeEcho(lease)
		return
	}
	l := h.leases[lease.Name]
	if l == nil {
		l = &watchedLease{}
		h.leases[lease.Name] = l
	}
	before, wasSilent := l.report, h.isSilent(l)
	if l.take(lease, !h.listed, h.timing) {
		l.sent = sent
		l.at = h.clockAt(time.Now())
	}
	if f := h.followers[lease.Name]; f != nil && (wasSilent || l.report != before) {
		f.wake()
	}
}

// leaseStore is a reflector's store. An informer would keep each Lease whole, and pass each event through two more goroutines.
type leaseStore struct{ *Heartbeats }

func (s leaseStore) Add(object any) error { return s.Update(object) }
func (leaseStore) Resync() error          { return nil }

func (s leaseStore) Update(object any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.take(object.(*coordinationv1.Lease), s.through)
	return nil
}

func (s leaseStore) Delete(object any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.leases, object.(*coordinationv1.Lease).Name)
	return nil
}

// Replace takes no heartbeat of a list for fresh news, as the hub may have been restored.
func (s leaseStore) Replace(list []any, _ string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	listed := sets.New[string]()
	for _, object := range list {
		lease := object.(*coordinationv1.Lease)
		listed.Insert(lease.Name)
		s.take(lease, time.Time{})
	}
	maps.DeleteFunc(s.leases, func(name string, _ *watchedLease) bool { return !listed.Has(name) })
	s.listed = true
	return nil
}
