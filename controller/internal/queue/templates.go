package queue

import (
	"sync"
	"time"

	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/model"
)

// Templates is the queue of templates. It knows which of them a user has just changed,
// so that the bindings and Works that follow from those overtake a backlog too.
type Templates struct {
	Queue[model.Ref]
	urgent sync.Map // model.Ref to the timer that ends its urgency
	later  sync.Map // has each model.Ref that EnqueueAfter holds back
}

// NewTemplates returns an empty queue.
func NewTemplates(t *timing.Timing) *Templates {
	return &Templates{Queue: New[model.Ref]("template", t).Isolating(func(ref model.Ref) model.Ref { return ref })}
}

// Raise makes a template urgent for a while.
func (t *Templates) Raise(ref model.Ref) {
	end := time.AfterFunc(t.timing.Urgent, func() { t.urgent.Delete(ref) })
	old, wasUrgent := t.urgent.Swap(ref, end)
	if wasUrgent {
		old.(*time.Timer).Stop()
	}
}

func (t *Templates) lower(ref model.Ref) {
	end, wasUrgent := t.urgent.LoadAndDelete(ref)
	if wasUrgent {
		end.(*time.Timer).Stop()
	}
}

// Priority returns that of all work for a template.
func (t *Templates) Priority(ref model.Ref) int {
	if _, urgent := t.urgent.Load(ref); urgent {
		return Now
	}
	return Backlog
}

// Enqueue puts a template in at its priority.
func (t *Templates) Enqueue(ref model.Ref) { t.Put(t.Priority(ref), ref) }

// EnqueueAfter is Enqueue after a short wait, which the calls meanwhile share. Until then the pass counts as due.
func (t *Templates) EnqueueAfter(ref model.Ref, wait time.Duration) {
	if wait <= 0 {
		t.Enqueue(ref)
		return
	}
	_, waits := t.later.LoadOrStore(ref, struct{}{})
	if waits {
		return
	}
	observe.DuePasses.Inc()
	time.AfterFunc(wait, func() {
		t.later.Delete(ref) // First, so that no call can share a pass that has begun.
		t.Enqueue(ref)
		observe.DuePasses.Dec()
	})
}

// wideReach is from how many templates on one change is a backlog.
const wideReach = 50

// InBacklog reports whether a template is one of many that are being worked off, and no user has just changed it.
func (t *Templates) InBacklog(ref model.Ref) bool {
	return t.Priority(ref) == Backlog && t.Len() >= wideReach
}

// LowerIfMany makes many templates a backlog, even if each has just been created: else nothing could overtake them.
func (t *Templates) LowerIfMany(refs []model.Ref) (many bool) {
	many = len(refs) >= wideReach
	if many {
		for _, ref := range refs {
			t.lower(ref)
		}
	}
	return many
}

// EnqueueTogether puts in the templates that one change of a user's concerns. A few are urgent.
func (t *Templates) EnqueueTogether(refs []model.Ref) {
	many := t.LowerIfMany(refs)
	for _, ref := range refs {
		if !many {
			t.Raise(ref)
		}
		t.Enqueue(ref)
	}
}
