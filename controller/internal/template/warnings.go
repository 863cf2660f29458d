package template

import (
	"context"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/engine"
)

// policyWarnings puts on each policy an Event about what of it has no effect.
// They wait until this replica leads.
type policyWarnings struct {
	mu      sync.Mutex
	waiting map[types.UID]policyWarning
	warn    func(policyWarning)
}

type policyWarning struct {
	policy client.Object
	note   string
}

// note takes a policy's present state, which is nil once it is deleted.
func (w *policyWarnings) note(object client.Object, policy *engine.Policy) {
	warning := policyWarning{policy: object}
	if policy != nil {
		warning.note = strings.Join(policy.Warnings(), "; ")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.warn != nil:
		w.warn(warning)
	case warning.note == "":
		delete(w.waiting, object.GetUID())
	case w.waiting == nil:
		w.waiting = map[types.UID]policyWarning{object.GetUID(): warning}
	default:
		w.waiting[object.GetUID()] = warning
	}
}

func (w *policyWarnings) start(ctx context.Context, events *observe.Events) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.warn = func(warning policyWarning) { events.Warn(ctx, warning.policy, "Ignored", warning.note) }
	for _, warning := range w.waiting {
		w.warn(warning)
	}
	w.waiting = nil
}
