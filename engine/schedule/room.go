package schedule

import (
	"slices"

	"tenure.dev/tenure/engine/divide"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/room"
	"tenure.dev/tenure/engine/slicesx"
)

// withRoom returns the members, each with how many more replicas fit into it.
func (a assigner) withRoom(members []member) []member {
	need := a.need()
	if a.r.Workload.Counted() {
		need = NeedOf(a.ev, a.r.Workload) // Replicas are not shared by the requests of a pod spec that is not valid.
	}
	// Beside a cluster that has room, one that may have no nodes at all must not look the roomiest.
	known := !need.IsZero() && slices.ContainsFunc(members, func(m member) bool { return room.Reported(m.cluster) })
	return slicesx.Map(members, func(m member) member {
		m.free = 0
		switch {
		case !known:
			m.free = divide.Ample
		case room.Reported(m.cluster):
			m.free = max(a.free(m.candidate, need), 0)
		}
		return m
	})
}

// need takes a pod spec that is not valid for one that requests nothing.
func (a assigner) need() room.Need { return NeedOf(a.ev.With(a.ev.Object), a.r.Workload) }

// free returns how many more replicas fit into a cluster that reports its room, or how many too many it has.
// Of what has no count, it is how many times the whole fits, its own copy included.
func (a assigner) free(c candidate, need room.Need) int64 {
	if !a.r.Workload.Counted() {
		times := a.r.Room.Fits(c.cluster, room.Need{Each: need.Beside})
		if c.current != nil {
			times++
		}
		return times
	}
	if c.current != nil {
		// It has what is needed beside the replicas. Those count as average pods, and may take more than that or less.
		need.Beside = need.Each.Times(float64(c.running())).Plus(c.takenBy(need), -1)
	}
	return a.r.Room.Fits(c.cluster, need)
}

// takenBy returns what the replicas that run in a cluster request.
func (c candidate) takenBy(need room.Need) model.Load {
	if c.taken != nil {
		return c.taken
	}
	return need.Each.Times(float64(c.running()))
}

// fit is how well an assignment fits into the clusters that it adds.
type fit int

const (
	noPodFits fit = iota
	somePodsFit
	allPodsFit
)

// fitOf judges the clusters that get the template anew, as all do in a rebalancing. One that reports no room is taken to have enough.
func (a assigner) fitOf(assigned shares, candidates []candidate) (worst fit, short []string) {
	added := slicesx.Filter(candidates, func(c candidate) bool {
		anew := c.current == nil || a.change.afresh && c.place.Yes()
		return anew && assigned.of(c) >= 0 && room.Reported(c.cluster)
	})
	if len(added) == 0 {
		return allPodsFit, nil
	}
	need := a.need()
	worst = allPodsFit
	for _, c := range added {
		wanted := int64(assigned.of(c))
		if !a.r.Workload.Counted() {
			wanted = 1
		}
		switch free := c.running() + a.free(c, need); {
		case free >= wanted:
			continue
		case free <= 0:
			worst = noPodFits
		default:
			worst = min(worst, somePodsFit)
		}
		short = append(short, c.cluster.Name())
	}
	return worst, short
}

// noteShortage says which clusters get the template although it does not fit. Their nodes may yet grow in number.
func (a assigner) noteShortage(result *Result, assigned shares, candidates []candidate) {
	_, short := a.fitOf(assigned, candidates)
	if short == nil {
		return
	}
	for i, c := range result.Clusters {
		result.Clusters[i].LacksRoom = slices.Contains(short, c.Name)
	}
	result.Warnings = append(result.Warnings, "there is no room for all its pods in "+model.SomeOf(short))
}

// promises returns the room that an assignment adds in each cluster.
func (a assigner) promises(assigned shares, candidates []candidate) (all []room.Promise) {
	need := a.need()
	for _, c := range candidates {
		if assigned.of(c) < 0 || !room.Reported(c.cluster) {
			continue
		}
		takes := need.For(int64(assigned.of(c)))
		if c.current != nil {
			takes = takes.Beyond(need.Beside.Plus(c.takenBy(need), 1))
		}
		all = append(all, room.Promise{Cluster: c.cluster, Takes: takes})
	}
	return all
}
