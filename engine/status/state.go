package status

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/rules"
)

// stateOf tells a report's sorts of ill health apart. A failure in a status that is about an earlier generation is no news.
func stateOf(s model.CopyStatus) string {
	switch {
	case s.Health != workapi.Unhealthy:
		return s.Health
	case s.Reason != rules.ReasonPaused && s.Stale:
		return rules.ReasonProgressing
	}
	return cmp.Or(s.Reason, rules.ReasonFailed)
}

// isAssumed reports whether a dry run has taken a copy for healthy without asking the rules.
func isAssumed(s model.CopyStatus) bool { return s.Health == workapi.Healthy && s.Rules == nil }

// LastHeard returns what a member has last said of a Work's copy, whether or not it can be reached now. The Work may be nil.
// A copy that only a dry run has made does not count as applied.
func LastHeard(w *workapi.Work) model.CopyStatus {
	if w == nil {
		return model.CopyStatus{}
	}
	s, _ := record.Reported(w)
	answer := model.Answer(w)
	s.Applied = answer != nil && (answer.Status == metav1.ConditionTrue || answer.Reason == model.ReasonNotRecreated) && !isAssumed(s)
	s.State = stateOf(s)
	return s
}

// servingOf returns how many of a report's replicas work, whatever manifest they are of.
func servingOf(c *model.Copy, s model.CopyStatus) int32 {
	desired := ptr.Deref(s.Replicas, 0)
	switch {
	case !c.Cluster.Ready():
		return 0
	case c.ReadyAt != nil && !isAssumed(s):
		ready, _ := model.CountIn(map[string]any{"status": s.Status}, c.ReadyAt)
		return min(ready, desired)
	case s.Health == workapi.Healthy:
		return desired
	}
	return 0
}

// GivesUp reports whether a move is to take away replicas of a copy that serve.
func GivesUp(c *model.Copy) bool {
	givesUp, _ := partInMove(c, statusOf(c))
	return givesUp > 0
}

// partInMove returns how many of the replicas that serve are to go, and how many more of the others serve than when the move began.
// That is negative if fewer do.
func partInMove(c *model.Copy, s model.CopyStatus) (givesUp, gained int32) {
	if !s.Leaving && c.Shrink == nil {
		return 0, s.Serving - c.ServedBefore
	}
	serving := s.Serving
	unreported := c.Work != nil && record.ReportOf(c.Work).Replicas == nil
	staysOutOfReach := !s.Leaving && !c.Cluster.Ready()
	if unreported || staysOutOfReach {
		serving = c.ServedBefore // A lost report, or a short outage, must not give a share away.
	}
	switch {
	case s.Leaving:
		return serving, 0
	case ptr.Deref(s.Replicas, 0) <= c.Shrink.From: // A count that the member has raised does not fall with the share.
		return max(serving-c.Shrink.To, 0), min(s.Serving, c.Shrink.To) - min(c.ServedBefore, c.Shrink.To)
	}
	return 0, s.Serving - c.ServedBefore
}
