package reload

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/rules"
)

// Followed is [Watched] for [Follow].
func Followed() cache.ByObject {
	return cache.ByObject{Namespaces: map[string]cache.Config{rules.Namespace: {}}, Field: fields.OneTermEqualSelector("metadata.name", rulestore.StatusName)}
}

// Follow is [Setup] for an agent. It reads only the set that the controller has put in force, and writes nothing.
func Follow(mgr manager.Manager, t *timing.Timing) (*Rules, error) {
	r := &Rules{reader: mgr.GetAPIReader(), follows: true}
	return r, r.reloadWith(mgr, t, true, r.follow)
}

// follow fails unless the rules are now those of the hub. Any that were in force stay so.
func (r *Rules) follow(ctx context.Context) error {
	own := &corev1.ConfigMap{}
	if err := r.reader.Get(ctx, client.ObjectKey{Namespace: rules.Namespace, Name: rulestore.StatusName}, own); err != nil {
		return fmt.Errorf("reading the rules in effect: %w", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	stored, err := (&rulestore.Store{Own: own}).Status()
	switch {
	case err != nil:
		return err
	case stored.Revision == "":
		return errors.New("the hub has no rules in effect")
	case stored.Revision == r.followed:
		return nil
	}
	next, status, err := compile(stored.Files)
	if err != nil {
		observe.Rules(r.inForce.Revision, true)
		return fmt.Errorf("the hub's rules do not compile here, so the agent is older than the controller: %w", err)
	}
	r.followed = stored.Revision // An agent of another release has other built-in rules, and so another revision.
	observe.Rules(status.Revision, false)
	r.swap(ctx, next, status)
	return nil
}
