package template

import (
	"time"

	"tenure.dev/tenure/engine/model"
)

// fewCopies is up to how many each answer is planned for at once.
const fewCopies = 4

// enqueueAnswer puts in a template one of whose Works has a new status. A plan costs as much as there are copies,
// so with one for each answer the cost would grow with their square. The answers that come meanwhile share the plan.
func (r *reconciler) enqueueAnswer(ref model.Ref) {
	copies := len(r.hub.Works(ref))
	wait := min(time.Duration(max(copies-fewCopies, 0))*r.timing.PerCopy, r.timing.Status)
	r.queue.EnqueueAfter(ref, wait)
}
