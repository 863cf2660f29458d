// Package status sums up what the members report. In go the outcome of scheduling and the copies; out come the state
// of each ([Of]), and the writes to the status of the binding ([OfBinding]) and of the template ([OfTemplate]).
//
// A Work's report counts only while the Work holds what the template makes now and its cluster is ready.
// Old good news therefore never passes for new.
package status

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/slicesx"
)

// delivery returns why the member does not hold the Work's manifest, or nil. It is awaited if the Work is about to answer.
func delivery(c *model.Copy) (problem *model.Problem, awaited bool) {
	switch {
	case c.Unrendered != nil:
		return c.Unrendered, false
	case c.Retired != nil:
		return &model.Problem{Reason: model.ReasonHeld, Message: "it replaces a deleted object, whose copy stays until its stage is reached"}, false
	case c.Blocked:
		return &model.Problem{Reason: model.ReasonNotApplied, Message: "an earlier Work is still being deleted"}, false
	case c.Outdated:
		return &model.Problem{Reason: model.ReasonNotApplied, Message: "the Work is frozen, and gets no changes"}, false
	case c.Work == nil || c.Changed || model.Answer(c.Work) == nil:
		return &model.Problem{Reason: model.ReasonNotApplied, Message: "waiting for the Work to be applied"}, true
	}
	if answer := model.Answer(c.Work); answer.Status != metav1.ConditionTrue {
		return &model.Problem{Reason: answer.Reason, Message: answer.Message}, false
	}
	return nil, false
}

// Of returns how the template is doing in each cluster.
func Of(copies []*model.Copy) []model.CopyStatus {
	return slicesx.Map(copies, statusOf)
}

func statusOf(c *model.Copy) model.CopyStatus {
	s := model.CopyStatus{Cluster: c.Name()}
	var failure *model.RuleError
	if c.Work != nil {
		s, failure = record.Reported(c.Work)
	}
	s.Serving = servingOf(c, s)
	s.Reports = len(s.Status) > 0 || isAssumed(s)
	s.Problem, _ = delivery(c)
	s.Applied = s.Problem == nil
	s.Leaving = c.Leaving()
	s.Finished = c.Finished
	s.Replicas = cmp.Or(s.Replicas, c.Share)
	s.Stage = c.Stage
	switch {
	case !c.Cluster.Ready() && c.Unrendered == nil:
		s.Problem = &model.Problem{Reason: model.ReasonUnreachable, Message: model.ClusterNotReady}
	case s.Problem != nil:
	case failure != nil:
		s.Problem = &model.Problem{Reason: model.ReasonRuleFailed, Message: failure.Error()}
		s.Failure = failure
	case s.Health != workapi.Healthy && s.Health != workapi.Unhealthy:
		s.Problem = &model.Problem{Reason: model.ReasonHealthUnknown, Message: "waiting for the Work to report on the copy"}
	}
	if s.Problem != nil {
		s = withUnknownHealth(s)
	}
	s.State = stateOf(s)
	if c.Phase == model.PhaseHeld {
		s.HeldHealth = s.Health
		s.Applied = false
		s = withUnknownHealth(s)
		if c.Cluster.Ready() {
			s.Problem = c.Hold()
		}
	}
	return s
}

func withUnknownHealth(s model.CopyStatus) model.CopyStatus {
	s.Health = workapi.Unknown
	s.Rules = nil
	s.Reason = ""
	s.Message = ""
	s.Pod = nil
	return s
}

// Views returns the value of `copies`.
// While the placement is not met, no copy is current: the template may ask for more than they have been given.
func Views(copies []*model.Copy, statuses []model.CopyStatus, met bool) []any {
	views := make([]any, len(copies))
	for i, c := range copies {
		views[i] = facts.View(factOf(c, statuses[i], met))
	}
	return views
}

func factOf(c *model.Copy, s model.CopyStatus, met bool) facts.Copy {
	givesUp, gained := partInMove(c, s)
	if !s.Applied {
		s.Replicas = cmp.Or(c.Share, s.Replicas)
	}
	if s.Status == nil {
		s.Status = map[string]any{}
	}
	// Nothing is known of a copy's health during an outage, so it counts anew afterwards.
	if transition, _ := model.LastTransition(c.Cluster); transition.After(s.Since) {
		s.Since = transition
	}
	observed := s.Generation > 0 && !s.Stale
	upToDate := met && !s.Leaving && s.Applied
	return facts.Copy{
		Cluster:     model.ClusterView(c.Cluster),
		Stage:       c.StageNumber(),
		Placed:      c.Placed,
		Leaving:     s.Leaving,
		Held:        c.Phase == model.PhaseHeld,
		Replicas:    int64(ptr.Deref(c.Share, 0)),
		Desired:     int64(ptr.Deref(s.Replicas, 0)),
		Raised:      int64(c.RaisedReplicas),
		Serving:     int64(s.Serving),
		GivesUp:     int64(givesUp),
		Gained:      int64(gained),
		State:       s.State,
		Reports:     s.Reports,
		Reachable:   c.Cluster.Ready(),
		Applied:     s.Applied,
		Current:     upToDate && c.Cluster.Ready() && observed,
		Healthy:     s.Health == workapi.Healthy,
		Health:      cmp.Or(s.HeldHealth, s.Health),
		Since:       s.Since,
		Finished:    mayHaveFinished(c.Work),
		Generation:  s.Generation,
		Status:      s.Status,
		Data:        slicesx.Map(s.Data, model.Data.Fact),
		DataUnknown: s.DataUnknown,
	}
}

// mayHaveFinished also counts a copy that went unseen, and was not recreated for that reason. The Work may be nil.
func mayHaveFinished(w *workapi.Work) bool {
	if w == nil {
		return false
	}
	applied := meta.FindStatusCondition(w.Status.Conditions, workapi.Applied)
	return record.OfWork(w).Finished || applied != nil && applied.Reason == model.ReasonNotRecreated
}
