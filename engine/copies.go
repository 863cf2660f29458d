package engine

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// newCopy returns one with what is known of it before any stage has run.
func (s subject) newCopy(cluster *model.Cluster, phase model.Phase) *model.Copy {
	c := &model.Copy{Cluster: cluster, Phase: phase, Stage: s.stages[cluster.Name()], ReadyAt: s.readyAt}
	c.Work, c.Blocked = s.works.In(cluster.Name())
	if c.Blocked {
		c.Retired = s.works.Retired(cluster.Name())
	}
	return c
}

// presentCopies returns one for each cluster that is to have the template, for its own policy or for its dependants.
func (d delivery) presentCopies() (copies []*model.Copy) {
	for i, placed := range d.placement.Clusters {
		required, isRequired := d.required.ByCluster[placed.Name]
		if !placed.Present() && (!isRequired || placed.Presence == model.BeingUnjoined) {
			continue
		}
		phase := model.PhaseKept
		byOwnPolicy := d.holder != nil && placed.Present()
		if !d.placement.Refused && (byOwnPolicy || required.Allowed) {
			phase = model.PhaseWanted
		}
		c := d.newCopy(d.Clusters[i], phase)
		c.Finished = d.hasFinished(c.Cluster)
		c.Bound = placed.Present()
		c.Placed = placed.Presence == model.Placed
		c.Share = placed.Replicas
		c.Required = isRequired
		if !c.Bound {
			c.Wishes = model.Wishes{Under: required.Policies, By: required.By, Suspended: required.Suspended, Preserve: required.Orphaned}
		}
		if d.holder == nil {
			c.Wishes.Preserve = c.Wishes.Preserve || required.Preserve
			c.Wishes.Overwrite = required.Overwrite
		}
		copies = append(copies, c)
	}
	return copies
}

// leavingCopies returns one for each eviction, unless dependants keep the template in that cluster.
func (d delivery) leavingCopies(present []*model.Copy) (copies []*model.Copy) {
	stays := slicesx.By(present, (*model.Copy).Name)
	for _, task := range d.placement.Leaving {
		if stays[task.FromCluster] != nil {
			continue
		}
		c := d.newCopy(model.FindCluster(d.Clusters, task.FromCluster), model.PhaseLeaving)
		c.Task = &task
		if c.Blocked && d.works.Withdrawn(c.Name()) {
			c.Phase = model.PhaseWithdrawn
		}
		copies = append(copies, c)
	}
	return copies
}

// findReplacements marks the copies that have no Work yet, and take over from one that is leaving.
// Unless they share its replicas, there are no more of them than of leaving copies, and those of early stages come first.
func (d delivery) findReplacements(present []*model.Copy) {
	earlier := sets.New(d.record.Rollout.Replacing...)
	// One that only waits for its cluster to be back has been replaced.
	vacancies := slicesx.Count(d.placement.Leaving, func(task bindingapi.EvictionTask) bool {
		return task.CreationTimestamp.IsZero() || model.FindCluster(d.Clusters, task.FromCluster).Ready()
	})
	if vacancies == 0 && len(earlier) == 0 {
		return
	}
	var before map[string]*bindingapi.TargetCluster
	if d.binding != nil {
		before = model.Targets(d.binding.Spec.Clusters)
	}
	found := 0
	byStage := func(a, b *model.Copy) int { return cmp.Compare(a.StageNumber(), b.StageNumber()) }
	for _, c := range slices.SortedStableFunc(slices.Values(present), byStage) {
		if !c.Bound || c.Work != nil {
			continue
		}
		share := ptr.Deref(c.Share, 0)
		divided := share < d.next.Spec.Replicas
		was := before[c.Name()]
		gains := was == nil || divided && was.Replicas < share
		hasVacancy := vacancies > 0 && (divided || found < vacancies)
		if gains && hasVacancy || earlier.Has(c.Name()) {
			c.Replacing = true
			found++
		}
	}
}

// earlierCopies returns the copies as the last plan has left them.
func (s subject) earlierCopies(b *bindingapi.ResourceBinding) (copies []*model.Copy) {
	targets := model.Targets(b.Spec.Clusters)
	leaving := model.Tasks(b.Spec.GracefulEvictionTasks)
	held := sets.New(s.record.Rollout.Held...)
	for _, cluster := range s.Clusters {
		name := cluster.Name()
		switch target := targets[name]; {
		case target != nil:
			c := s.newCopy(cluster, model.PhaseWanted)
			c.Placed = true
			c.Share = &target.Replicas
			if held.Has(name) {
				c.Phase = model.PhaseHeld
			}
			copies = append(copies, c)
		case leaving[name] != nil:
			copies = append(copies, s.newCopy(cluster, model.PhaseLeaving))
		}
	}
	return copies
}
