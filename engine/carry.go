package engine

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/slicesx"
)

// A move changes shares, and a count that is left to the member does not follow its share. So it is carried separately:
// a new copy starts with it, and one that exists is raised by it.

// carryCounts has the replacements share the replicas that members have chosen for the leaving copies.
// It returns their sum for as long as a replacement has yet to get its Work.
func (d delivery) carryCounts(present, leaving []*model.Copy) (scaled int32) {
	replacing := slicesx.Filter(present, func(c *model.Copy) bool { return c.Replacing })
	if len(replacing) == 0 || d.replicasAt == nil {
		return 0
	}
	for _, c := range leaving {
		scaled += d.chosenByMember(c)
	}
	scaled = max(scaled, d.record.Rollout.Scaled) // The old copy may have been purged first.
	each := partOf(scaled, len(replacing))
	for _, c := range replacing {
		if each > ptr.Deref(c.Share, 0) {
			c.InitialReplicas = each
		}
	}
	return scaled
}

// chosenByMember returns a copy's count if that is above what its Work has sent, or else 0.
func (d delivery) chosenByMember(c *model.Copy) int32 {
	if c.Work == nil || model.Answer(c.Work) == nil {
		return 0
	}
	sent, found := model.CountOf(c.Work, d.replicasAt)
	if !found {
		sent = d.next.Spec.Replicas
	}
	if has := ptr.Deref(record.ReportOf(c.Work).Replicas, 0); has > sent {
		return has
	}
	return 0
}

// raiseCounts has the copies that exist take on what the new ones do not. It returns their counts by cluster, for as long as those matter.
func (d delivery) raiseCounts(present, leaving []*model.Copy) map[string]int32 {
	if d.replicasAt == nil {
		return nil
	}
	for _, c := range present {
		count := d.record.Rollout.Raised[c.Name()]
		if count > 0 && c.Work != nil && (awaitsRaise(c, count) || slices.ContainsFunc(leaving, d.stillRunsItsShare)) {
			c.RaisedReplicas = count
		}
	}
	if missing := d.missingReplicas(present, leaving); missing > 0 {
		takers := d.takers(present)
		for _, c := range takers {
			c.RaisedReplicas = max(c.RaisedReplicas, d.countOf(c)) + partOf(missing, len(takers))
		}
	}
	var raised map[string]int32
	for _, c := range present {
		if c.RaisedReplicas == 0 {
			continue
		}
		if raised == nil {
			raised = map[string]int32{}
		}
		raised[c.Name()] = c.RaisedReplicas
	}
	return raised
}

// awaitsRaise reports whether a member has yet to raise a count, and has not turned its Work down.
func awaitsRaise(c *model.Copy, count int32) bool {
	answer := model.Answer(c.Work)
	refused := answer != nil && answer.Status == metav1.ConditionFalse
	return !refused && record.ReportOf(c.Work).Raised != count
}

// stillRunsItsShare reports whether others have yet to make up for a leaving copy. Nothing has to replace a duplicate.
func (d delivery) stillRunsItsShare(c *model.Copy) bool {
	return d.hadShare(c) && c.Cluster.Ready()
}

// hadShare reports whether a leaving copy had only a part of the template's replicas.
func (d delivery) hadShare(c *model.Copy) bool {
	return c.Task.Replicas > 0 && c.Task.Replicas < d.next.Spec.Replicas
}

// missingReplicas returns how many the copies have that begin to leave with this plan, beyond what new copies start with.
func (d delivery) missingReplicas(present, leaving []*model.Copy) (missing int32) {
	sharesGrow := len(leaving) > 0 && d.growing(present) != nil
	for _, c := range leaving {
		begins := c.Work != nil && c.Task.CreationTimestamp.IsZero() && record.OfWork(c.Work).Leaving == ""
		switch {
		case !begins:
		case sharesGrow && d.hadShare(c):
			missing += d.countOf(c)
		default:
			missing += d.chosenByMember(c)
		}
	}
	for _, c := range present {
		if c.Replacing {
			missing -= max(c.InitialReplicas, ptr.Deref(c.Share, 0))
		}
	}
	return missing
}

// growing returns the copies that exist, and have a larger share than in the last plan.
func (d delivery) growing(present []*model.Copy) []*model.Copy {
	if d.binding == nil {
		return nil
	}
	before := model.Targets(d.binding.Spec.Clusters)
	return slicesx.Filter(present, func(c *model.Copy) bool {
		was := before[c.Name()]
		return c.Work != nil && was != nil && was.Replicas < ptr.Deref(c.Share, 0)
	})
}

// takers returns the copies whose count is their member's, among those whose share grows or else among all.
func (d delivery) takers(present []*model.Copy) []*model.Copy {
	candidates := d.growing(present)
	if candidates == nil {
		candidates = present
	}
	return slicesx.Filter(candidates, func(c *model.Copy) bool {
		return c.Placed && c.Work != nil && apply.LeavesCountToMember(d.ev, c.Work, c.Cluster, d.replicasAt)
	})
}

// countOf returns the count that a copy has or, until its Work has reported, that it starts with.
func (d delivery) countOf(c *model.Copy) int32 {
	sent, _ := model.CountOf(c.Work, d.replicasAt)
	return ptr.Deref(record.ReportOf(c.Work).Replicas, max(sent, record.OfWork(c.Work).InitialReplicas))
}

// partOf divides replicas evenly, and rounds up.
func partOf(replicas int32, among int) int32 { return (replicas + int32(among) - 1) / int32(among) }
