package hub

import (
	"sync"
	"time"

	"tenure.dev/tenure/engine"
)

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
