// Package queue decides when a reconciler looks at something: a user's change
// before a backlog, and nothing before the caches show the last write to it.
package queue

import (
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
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

// New returns a queue that retries a failure within half a minute.
func New[Key comparable](name string) Queue[Key] {
	return Queue[Key]{priorityqueue.New(name, func(o *priorityqueue.Opts[Key]) {
		o.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[Key](20*time.Millisecond, 30*time.Second)
	})}
}

// Put enqueues keys.
func (q Queue[Key]) Put(priority int, keys ...Key) {
	q.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, keys...)
}

// Options returns those of a controller that works off the queue, and logs each key under a name.
func (q Queue[Key]) Options(workers int, logger logr.Logger, keyName string) controller.TypedOptions[Key] {
	return controller.TypedOptions[Key]{
		LogConstructor: func(key *Key) logr.Logger {
			if key == nil {
				return logger
			}
			return logger.WithValues(keyName, fmt.Sprint(*key))
		},
		MaxConcurrentReconciles: workers,
		SkipNameValidation:      new(true),
		ReconciliationTimeout:   2 * time.Minute,
		NewQueue: func(string, workqueue.TypedRateLimiter[Key]) workqueue.TypedRateLimitingInterface[Key] {
			return q.PriorityQueue
		},
	}
}
