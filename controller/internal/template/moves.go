package template

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
)

// newEvictions returns the clusters that a plan's evict rules take out of the binding.
func newEvictions(state engine.State, trace *model.Trace) (evicted []model.ClusterTrace) {
	for _, c := range trace.Clusters {
		if c.Evict.Yes() && c.Presence != model.Stays && slices.ContainsFunc(state.Bindings, func(b *bindingapi.ResourceBinding) bool {
			return b.Name == trace.Binding && slices.ContainsFunc(b.Spec.Clusters, func(t bindingapi.TargetCluster) bool { return t.Name == c.Name })
		}) {
			evicted = append(evicted, c)
		}
	}
	return evicted
}

// reportMoves warns of copies with nowhere to go and, once the binding has them, tells of evictions and held changes.
func (r *reconciler) reportMoves(ctx context.Context, state engine.State, trace *model.Trace, stored bool) {
	note := ""
	if stranded := names(trace, func(c model.ClusterTrace) bool { return c.Stranded }); stranded != "" {
		note = fmt.Sprintf("The object would leave %s, but no other cluster would take its place", stranded)
	}
	r.events.Warn(ctx, state.Template, "Stranded", note)
	if !stored {
		return
	}
	for _, c := range newEvictions(state, trace) {
		observe.Eviction(c.Name, c.Evict.Rules())
		r.tell(state, trace, "Evicted", fmt.Sprintf("Leaving %s, as %s (evict: %s)", c.Name, c.Obstacle(), c.Evict))
	}
	for _, c := range trace.Clusters {
		if c.Purge.Yes() {
			r.tell(state, trace, "Purged", fmt.Sprintf("The copy in %s is removed (purge: %s)", c.Name, c.Purge))
		}
	}
	if released := names(trace, func(c model.ClusterTrace) bool { return c.Released }); released != "" {
		r.tell(state, trace, "Dispatched", "A change that was held back is sent to "+released)
	}
	newlyHeld := func(c model.ClusterTrace) bool {
		return c.HeldFor != "" && c.Since.Equal(state.Now.Truncate(time.Second))
	}
	if i := slices.IndexFunc(trace.Clusters, newlyHeld); i >= 0 {
		next := trace.Clusters[i]
		r.tell(state, trace, "Held", fmt.Sprintf("A change is held back from %s. In %s, %s", names(trace, newlyHeld), next.Name, next.Hold()))
	}
}

func names(trace *model.Trace, fits func(model.ClusterTrace) bool) string {
	var all []string
	for _, c := range trace.Clusters {
		if fits(c) {
			all = append(all, c.Name)
		}
	}
	return strings.Join(all, ", ")
}
