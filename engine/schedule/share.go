package schedule

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"

	"tenure.dev/tenure/engine/divide"
	"tenure.dev/tenure/engine/index"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// running returns how many replicas the cluster has now.
func (c candidate) running() int64 {
	return int64(cmp.Or(c.current, &bindingapi.TargetCluster{}).Replicas)
}

// share gives each member its replicas.
func (a assigner) share(members []member) (result assignment) {
	total, running := int64(a.r.Workload.Count), int64(0)
	members = slices.Clone(members)
	counts := slicesx.Map(members, member.running)
	for _, count := range counts {
		running += count
	}
	switch change := a.change; {
	case !a.r.Workload.Counted():
		counts = slices.Repeat([]int64{uncounted}, len(members))
	case !a.divides():
		counts = slices.Repeat([]int64{total}, len(members))
	case running == total && !change.scheduling && !change.afresh && (!change.eligible || byCapacity(a.placement)):
		// Nothing moves for an unrelated edit, or for a cluster that has only now become eligible. Static weights follow a change of the placement.
	case len(members) > 0:
		counts = a.divideAmong(members, running)
		if counts == nil {
			message := fmt.Sprintf("the clusters have no room for %d replicas", total)
			if total == 1 {
				message = "the clusters have no room for its replica"
			}
			return assignment{problem: &model.Problem{Reason: model.ReasonUnschedulable, Message: message}}
		}
	}
	if a.divides() && total > 0 && !a.giveCoreOne(members, counts) {
		result.warnings = []string{fmt.Sprintf("the %d replicas cannot be spread over as many groups as minGroups asks for", total)}
	}

	result.shares = shares{}
	somewhere := slices.ContainsFunc(members, func(m member) bool { return m.current != nil })
	for i, m := range members {
		// Scaled to zero, an object stays where it is.
		stays := total == 0 && (m.current != nil || !somewhere)
		if a.divides() && counts[i] == 0 && m.place.Yes() && !stays {
			counts[i] = noShare
		}
		result.shares[m.cluster.Name()] = int32(counts[i])
	}
	return result
}

// giveCoreOne keeps a division from undercutting minGroups, and reports whether it could.
func (a assigner) giveCoreOne(members []member, counts []int64) bool {
	spare := func(i int) int64 {
		if members[i].core {
			return counts[i] - 1
		}
		return counts[i]
	}
	met := true
	for i, m := range members {
		if !m.core || counts[i] > 0 {
			continue
		}
		richest := 0
		for j := range members {
			if spare(j) > spare(richest) {
				richest = j
			}
		}
		if spare(richest) > 0 && m.place.Yes() && (!byCapacity(a.placement) || m.running()+a.withRoom(members)[i].free > 0) {
			counts[richest]--
			counts[i] = 1
		} else {
			met = false
		}
	}
	return met
}

func byCapacity(placement *policyapi.Placement) bool {
	s := placement.ReplicaScheduling
	return s.DivisionPreference == policyapi.Aggregated || s.WeightPreference != nil && s.WeightPreference.DynamicWeight != ""
}

// divideAmong may reorder the members; the counts are in the new order. They are nil if the replicas do not fit.
func (a assigner) divideAmong(members []member, running int64) []int64 {
	total := int64(a.r.Workload.Count)
	aggregate := a.placement.ReplicaScheduling.DivisionPreference == policyapi.Aggregated
	if !aggregate {
		// Ties go to whoever runs more. Else each object starts at another cluster, so that odd replicas spread out.
		start := crc32.ChecksumIEEE([]byte(a.ev.Ref.String())) % uint32(len(members))
		copy(members, slices.Concat(members[start:], members[:start]))
		slices.SortStableFunc(members, func(x, y member) int { return cmp.Compare(y.running(), x.running()) })
	}
	growing := running < total && !a.change.changed && !a.change.afresh
	// What an evicted cluster ran goes to placed ones alone. What is added also goes to one that is only out of favour.
	replacing := growing && a.r.Counted == a.r.Workload.Count
	full := func(m member) bool {
		return !m.place.Yes() && (replacing || a.strict || a.change.afresh || !m.cluster.Ready() || m.place != nil && m.place.Denied != nil)
	}
	if !slices.ContainsFunc(members, func(m member) bool { return !full(m) }) {
		if a.strict {
			return nil
		}
		full = func(member) bool { return false }
	}

	if byCapacity(a.placement) {
		clusters := slicesx.Map(a.withRoom(members), func(m member) divide.Cluster {
			if full(m) {
				m.free = 0
			}
			return divide.Cluster{Current: m.running(), Free: m.free, Tier: m.tier}
		})
		if counts, fits := divide.ByTier(total, clusters, aggregate, a.change.scheduling || a.change.afresh); fits {
			return counts
		}
		return nil
	}
	weightOf, onlyAdd := weighing(a.placement), replacing || growing && slices.ContainsFunc(members, full)
	return divide.Within(total, slicesx.Map(members, func(m member) divide.Claim {
		claim := divide.Claim{Weight: weightOf(m.cluster), Most: total}
		if full(m) {
			claim.Most = m.running()
		}
		if onlyAdd {
			claim.Least = m.running()
		}
		return claim
	}))
}

// weighing returns a function that gives a cluster's static weight: the highest of those that select it.
func weighing(placement *policyapi.Placement) func(*model.Cluster) int64 {
	weights := staticWeights(placement)
	selecting := index.Affinities(slicesx.Map(weights, func(w policyapi.StaticWeight) *policyapi.ClusterAffinity { return &w.TargetCluster }))
	return func(c *model.Cluster) (weight int64) {
		for _, i := range selecting(c) {
			weight = max(weight, weights[i].Weight)
		}
		return weight
	}
}
