package hub

import (
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"tenure.dev/tenure/engine"
)

// Priorities: what a user has just done overtakes a start, a rule reload or a policy's wide reach.
const (
	Now     = 0
	Backlog = handler.LowPriority
	Last    = Backlog - 1
)

// RuleRetry is when to ask a failed rule again if nothing changes: it may only have run out of time.
const RuleRetry = 5 * time.Minute

// Queue is a controller's work queue. It exists before the controller, so that no event is missed.
type Queue[Key comparable] struct {
	priorityqueue.PriorityQueue[Key]
}

// NewQueue returns a queue that retries a failure within half a minute.
func NewQueue[Key comparable](name string) Queue[Key] {
	return Queue[Key]{priorityqueue.New(name, func(o *priorityqueue.Opts[Key]) {
		o.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[Key](20*time.Millisecond, 30*time.Second)
	})}
}

// Put enqueues keys.
func (q Queue[Key]) Put(priority int, keys ...Key) {
	q.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, keys...)
}

// Options returns those of a controller that works off the queue.
func (q Queue[Key]) Options(workers int) controller.TypedOptions[Key] {
	return controller.TypedOptions[Key]{
		MaxConcurrentReconciles: workers,
		SkipNameValidation:      new(true),
		ReconciliationTimeout:   2 * time.Minute,
		NewQueue: func(string, workqueue.TypedRateLimiter[Key]) workqueue.TypedRateLimitingInterface[Key] {
			return q.PriorityQueue
		},
	}
}

// urgentFor is long enough for a change to reach the members and be reported.
const urgentFor = 30 * time.Second

// Urgency passes a user's change on to the bindings and Works that follow from it. The zero value is ready to use.
type Urgency struct {
	refs sync.Map // engine.Ref to the timer that ends its urgency
}

// Raise makes a template urgent for a while.
func (u *Urgency) Raise(ref engine.Ref) {
	if old, ok := u.refs.Swap(ref, time.AfterFunc(urgentFor, func() { u.refs.Delete(ref) })); ok {
		old.(*time.Timer).Stop()
	}
}

// Priority returns that of all work for a template.
func (u *Urgency) Priority(ref engine.Ref) int {
	if _, urgent := u.refs.Load(ref); urgent {
		return Now
	}
	return Backlog
}
