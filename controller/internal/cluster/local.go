package cluster

import (
	"cmp"
	"context"
	"errors"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"tenure.dev/tenure/controller/internal/agent"
	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// local is an agent's side of the probes. It reports on its own member, and has the
// connection in the pool for as long as the hub takes that member for this Cluster's.
type local struct {
	name     string
	hub      *hub.Hub
	writer   client.Writer
	pool     *members.Pool
	conn     *members.Connection
	capacity *capacity
	hasRules func() bool

	mu          sync.Mutex
	id, version string
	// verified is the Cluster that has been seen ready with this member.
	verified types.UID
	fault    *members.Fault
	// dismissed is set while the hub refuses the heartbeat. A hub that is only away changes nothing.
	dismissed bool
	state     string
	// session is in the pool while the member is served. No watch outlives it, so none is behind after an outage.
	session *members.Connection
}

// SetupLocal is [Setup] for the agent of one cluster. hasRules tells whether it has any.
func SetupLocal(mgr manager.Manager, h *hub.Hub, pool *members.Pool, hasRules func() bool, name string, member *rest.Config, options members.Options) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) (err error) {
		ctx = log.IntoContext(ctx, mgr.GetLogger().WithValues("cluster", name))
		l := &local{name: name, hub: h, hasRules: hasRules, writer: mgr.GetClient(), pool: pool}
		l.conn, err = members.Open(ctx, member, options)
		if err != nil {
			return err
		}
		recheck := make(chan struct{}, 1)
		l.conn.Recheck = func() { wake(recheck) }
		l.capacity, err = watchCapacity(l.conn, func() {})
		if err != nil {
			return err
		}
		changed := hub.ClusterSource[string](h, func(_, _ *clusterapi.Cluster, _ bool) { l.update(ctx, func() {}) })
		if err := changed.Start(ctx, queue.Queue[string]{}); err != nil {
			return err
		}
		go l.probe(ctx, recheck) // A busy member may keep a probe waiting for longer than the hub bears silence.
		_ = wait.PollUntilContextTimeout(ctx, h.Timing.Tick, h.Timing.AgentStart, true, func(context.Context) (bool, error) {
			report := l.current()
			return report.Trouble == "" && !report.Loading, nil
		})
		for again := make(chan struct{}, 1); ctx.Err() == nil; pause(ctx, h.Timing, again) {
			if !l.beat(ctx) {
				wake(again)
			}
		}
		return nil
	}))
}

func (l *local) probe(ctx context.Context, woken chan struct{}) {
	for failures := 0; ctx.Err() == nil; pause(ctx, l.hub.Timing, woken) {
		id, err := l.conn.ID(ctx)
		if errors.Is(err, members.ErrBusy) {
			err = nil
		} else if err == nil && id == "" {
			err = members.Faultf(members.ReasonUnauthorized, grantID)
		}
		version, unhealthy := l.conn.Check(ctx)
		fault, failed := errors.AsType[*members.Fault](cmp.Or(unhealthy, err))
		failures++
		if !failed {
			failures = 0
		} else if failures < probeTries {
			wake(woken)
			continue
		}
		l.update(ctx, func() {
			l.fault = fault
			l.id = cmp.Or(id, l.id)
			l.version = cmp.Or(version, l.version)
		})
	}
}

// current says that the member is ready only if its Works can be applied.
func (l *local) current() agent.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	report := agent.Report{ID: l.id, Version: l.version, Loading: !l.capacity.known(), Overdue: l.capacity.overdue()}
	switch {
	case l.fault != nil:
		report.Trouble = l.fault.Message
	case l.id == "":
		report.Trouble = "the member has not answered yet"
	case !l.hub.HasWorks():
		report.Trouble = "it cannot read its Works"
	case !l.hasRules():
		report.Trouble = "it has no rules; its log says why"
	}
	return report
}

// beat reports whether all is well, so that the next one can wait.
func (l *local) beat(ctx context.Context) bool {
	report := l.current()
	report.Capacity = l.capacity.summary()
	report.Checks = l.checks(ctx)
	report.TokenExpiry = observe.OwnCredentialExpiry()
	bounded, cancel := context.WithTimeout(ctx, l.hub.Timing.AgentRequest)
	defer cancel()
	err := report.Send(bounded, l.writer, l.name)
	if err != nil {
		log.FromContext(ctx).Info("Could not send the heartbeat", "cause", err.Error())
	}
	if refused := apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err); refused || err == nil {
		l.update(ctx, func() { l.dismissed = refused })
	}
	return err == nil
}

// checks asks the member once more, as it may have gone down since the last probe.
func (l *local) checks(ctx context.Context) *members.Checks {
	ctx, cancel := context.WithTimeout(ctx, l.hub.Timing.HealthCheck)
	defer cancel()
	version, _ := l.conn.Check(ctx) // The probes tell of a fault.
	if version == "" || !l.hub.FollowsWorks() {
		return &members.Checks{}
	}
	return l.pool.Evidence.Checks(l.name, l.hub.WorksIn(karmada.WorkNamespace(l.name)))
}

// update makes a change, and brings the pool into line.
func (l *local) update(ctx context.Context, change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	conn, fault, state := l.conn, l.fault, "Serving the member"
	if idle := l.idle(); idle != "" {
		conn = nil
		fault = nil
		state = "Standing by: " + idle
	} else if fault != nil {
		conn = nil
		state = "The member is not ready: " + fault.Message
	}
	if state == l.state {
		return
	}
	l.state = state
	log.FromContext(ctx).Info(state)
	if l.session != nil {
		l.session.Close()
		l.session = nil
	}
	if conn != nil {
		l.session = conn.Session()
	}
	l.pool.Set(ctx, l.name, l.session, fault)
}

// idle returns why the agent must not write to its member, or "".
func (l *local) idle() string {
	cluster := l.hub.Cluster(l.name)
	if cluster == nil {
		return "the hub has no such Cluster"
	}
	c := cluster.Object()
	switch ready := meta.FindStatusCondition(c.Status.Conditions, clusterapi.Ready); {
	case ready == nil || c.Spec.ID != l.id || !(&members.Fault{Reason: ready.Reason}).IsTransient():
		l.verified = ""
	case ready.Status == metav1.ConditionTrue:
		l.verified = c.UID
	}
	switch {
	case l.dismissed:
		return "the hub refuses this agent; tenure join --pull renews its access"
	case c.Spec.SyncMode != clusterapi.Pull:
		return "the Cluster is in push mode"
	case l.id == "" || l.verified != c.UID:
		return "the hub has not verified this member's identity; the Cluster's Ready condition says why"
	}
	return ""
}
