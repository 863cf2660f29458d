package engine

import "tenure.dev/tenure/engine/internal/impact"

// ClusterChange tells which templates have to be planned again after a Cluster has changed.
type ClusterChange = impact.Change

// ClusterChange compares two versions of a Cluster, as the rules and the policies see them. The overrides may be nil.
func (e *Engine) ClusterChange(before, after *Cluster, policies *Policies, overrides *Overrides) *ClusterChange {
	return impact.Of(e.Rules(), before, after, policies, overrides)
}
