package model

import "time"

// The annotations of a policy. Only rules act on them, but for the first.
const (
	RolloutByAnnotation   = "tenure.dev/rollout-by"
	SoakAnnotation        = "tenure.dev/rollout-soak"
	TolerateAnnotation    = "tenure.dev/rollout-tolerate"
	ApproveAnnotation     = "tenure.dev/rollout-approve"
	ApplicationAnnotation = "tenure.dev/application"
)

// Scheduling is what a binding's clusters do not tell of how they were chosen.
type Scheduling struct {
	// Affinity names the term of clusterAffinities that is in use.
	Affinity string `json:"affinity,omitempty"`
	// Rescheduled is the last rescheduleTriggeredAt that was acted on.
	Rescheduled time.Time `json:"rescheduled,omitzero"`
	// Evictions are by cluster. Each is kept while its copy is leaving, and then while a place rule denies the cluster.
	Evictions map[string]Eviction `json:"departures,omitempty"`
	// Stranded are the clusters that the object would leave if another could take it.
	Stranded []string `json:"stranded,omitempty"`
	// Choice is the last of the application's that the object has followed, or nil.
	Choice *Choice `json:"choice,omitempty"`
	// Defaulted is the value of `defaulted`.
	Defaulted bool `json:"defaulted,omitempty"`
}

// Eviction is by which rules an object was evicted from a cluster, and when.
type Eviction struct {
	Rules []string `json:"rules"`
	// Reasons are those of the rules. They are stored, as a rule can be deleted in the middle of the move.
	Reasons []string  `json:"reasons,omitempty"`
	Since   time.Time `json:"since"`
}

// Rollout is where a change stands that has not reached every cluster.
type Rollout struct {
	// Held are the clusters from which it is held back. They have been the same since Since.
	Held  []string  `json:"held,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Failed has, for some of them, a hash of the manifest that is held back, if the change was unhealthy where it was last seen.
	Failed map[string]string `json:"failed,omitempty"`
	// Replacing are the clusters whose first copy takes the place of a leaving one, and has no Work yet.
	Replacing []string `json:"replacing,omitempty"`
	// Scaled is how many replicas members had chosen for the copies that those replace.
	Scaled int32 `json:"scaled,omitempty"`
	// Raised are the counts that a move has asked of copies which existed, and whose count is their member's.
	Raised map[string]int32 `json:"raised,omitempty"`
	// Served is how many replicas served in each cluster when a move began that has yet to end.
	Served map[string]int32 `json:"served,omitempty"`
}

// Earliest returns the earlier of two times, of which zero stands for never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
