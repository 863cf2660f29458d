package work

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/workapi"
)

const (
	// longBacklog is from how many waiting templates and Works on the copies go ahead of the reports of success.
	longBacklog = 200
	// maxHold bounds the wait on a hub that never catches up.
	maxHold = 5 * time.Minute
)

// heldReports are Works' reports of success that wait for a backlog to end. With the
// bindings' statuses that follow from them, they are almost half of the hub's writes.
// One that a crash loses costs one more apply.
type heldReports struct {
	mu      sync.Mutex
	byWork  map[string]*heldReport
	waiting bool // a goroutine waits to release them
}

type heldReport struct {
	write    engine.Write
	released bool
}

func (r *reconciler) backlogged() bool { return r.templates.Len()+r.queue.Len() > longBacklog }

// hold keeps a plan's report back, if it can wait.
func (p *pass) hold(plan *engine.WorkPlan) bool {
	if len(plan.Writes) != 1 || plan.Writes[0].Verb != engine.PatchStatus || plan.Problem != nil ||
		p.templates.Priority(engine.RefOf(p.state.Manifest)) == queue.Now || !p.backlogged() {
		return false
	}
	h := &p.held
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byWork == nil {
		h.byWork = map[string]*heldReport{}
	}
	h.byWork[p.state.Work.Name] = &heldReport{write: plan.Writes[0]}
	if !h.waiting {
		h.waiting = true
		go p.releaseAfterBacklog()
	}
	return true
}

func (r *reconciler) releaseAfterBacklog() {
	for start := time.Now(); r.backlogged() && time.Since(start) < maxHold; {
		time.Sleep(100 * time.Millisecond)
	}
	r.held.mu.Lock()
	defer r.held.mu.Unlock()
	r.held.waiting = false
	// In the same order for every member, so that a template hears from all at about the same time.
	for _, name := range slices.Sorted(maps.Keys(r.held.byWork)) {
		r.held.byWork[name].released = true
		r.queue.Put(queue.Last, name)
	}
}

// take returns a Work's report once it is released, and whether it still waits. The report of a Work that has changed or gone is dropped.
func (h *heldReports) take(name string, w *workapi.Work) (due []engine.Write, waits bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	report := h.byWork[name]
	current := report != nil && w != nil && report.write.Before.GetResourceVersion() == w.ResourceVersion
	if current && !report.released {
		return nil, true
	}
	delete(h.byWork, name)
	if current {
		due = []engine.Write{report.write}
	}
	return due, false
}

// deliver writes a released report. Its event brings the Work back, for whatever happened meanwhile.
func (r *reconciler) deliver(ctx context.Context, name string, report []engine.Write) reconcile.Result {
	done, err := r.hub.Carry(ctx, report)
	r.journal.Note(name, done...)
	if err != nil {
		return reconcile.Result{RequeueAfter: queue.CatchUp} // The next pass makes the report anew.
	}
	return reconcile.Result{}
}
