package schedule

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
)

// presence is where the rules leave the template, before clusters are chosen and replicas divided.
func (c candidate) presence() model.Presence {
	switch {
	case model.Unjoining(c.cluster):
		return model.BeingUnjoined
	case c.place.Yes():
		return model.Placed
	case c.leaving != nil && passedOver(c.leaving):
		return model.NoShare
	case c.evict.Yes(), c.leaving != nil:
		return model.Evicted
	case c.current != nil:
		return model.Stays
	}
	return model.Absent
}

func (c candidate) present() bool { return c.presence() == model.Placed || c.presence() == model.Stays }

// passedOver reports whether a copy is leaving a cluster that was placed. To be placed does not call that off.
func passedOver(task *bindingapi.EvictionTask) bool {
	return task.Reason == bindingapi.NoShare || task.Reason == bindingapi.NotChosen
}

// shares are replicas by cluster, or one of the constants below. A cluster that is left out is uncounted.
type shares map[string]int32

const (
	uncounted = -1 - iota // it gets the template without a count
	noShare               // it is placed, and no replica falls to it
	notChosen             // it is placed, and affinity or spread take others
)

// of returns a cluster's replicas, which are negative if it is not to have the template.
func (s shares) of(c candidate) int32 {
	switch share := s[c.cluster.Name()]; {
	case !c.present():
		return notChosen
	case share != uncounted:
		return share
	}
	return 0
}

// clusters counts those that are to have the template.
func (s shares) clusters() (n int) {
	for _, share := range s {
		if share >= uncounted {
			n++
		}
	}
	return n
}

func (s shares) withRestPassedOver(candidates []candidate) shares {
	for _, c := range candidates {
		if _, taken := s[c.cluster.Name()]; !taken && c.presence() == model.Placed {
			s[c.cluster.Name()] = notChosen
		}
	}
	return s
}

func currentShares(candidates []candidate) shares {
	current := shares{}
	for _, c := range candidates {
		if c.present() && c.current != nil && c.current.Replicas > 0 {
			current[c.cluster.Name()] = c.current.Replicas
		}
	}
	return current
}

func resultOf(candidates []candidate, replicas shares, placementChanged bool) (result Result) {
	result.Clusters = slices.Grow(result.Clusters, len(candidates))
	for _, c := range candidates {
		trace := model.ClusterTrace{
			Name: c.cluster.Name(), Presence: c.presence(), Stranded: c.stranded, Due: c.due, Unconfirmed: c.unconfirmed,
			Selected: c.selected, Tolerated: c.tolerated, Ready: c.cluster.Ready(), Place: c.place, Evict: c.evict,
		}
		share, counted := replicas[trace.Name]
		switch {
		case share == noShare:
			trace.Presence = model.NoShare
		case share == notChosen:
			trace.Presence = model.NotChosen
		case counted && share != uncounted:
			trace.Replicas = &share
		}
		result.Clusters = append(result.Clusters, trace)
		if trace.Present() {
			components := cmp.Or(c.current, &bindingapi.TargetCluster{}).Components
			result.Targets = append(result.Targets, bindingapi.TargetCluster{Name: trace.Name, Replicas: max(share, 0), Components: components})
		} else if trace.Presence != model.BeingUnjoined && (c.current != nil || c.leaving != nil) {
			result.Leaving = append(result.Leaving, c.task(trace.Presence, placementChanged))
		}
	}
	return result
}

// task returns the entry of a copy that is leaving.
func (c candidate) task(presence model.Presence, placementChanged bool) bindingapi.EvictionTask {
	task := *cmp.Or(c.leaving, &bindingapi.EvictionTask{FromCluster: c.cluster.Name(), Replicas: int32(c.running()), Producer: model.FieldManager})
	switch {
	case presence == model.NotChosen:
		task.Reason = bindingapi.NotChosen
	case presence == model.NoShare && c.place.Yes():
		task.Reason = bindingapi.NoShare
	case c.leaving != nil:
	case placementChanged:
		task.Reason = bindingapi.PlacementChanged
	default:
		task.Reason = bindingapi.Evicted
	}
	return task
}

// unchanged leaves the template where it is, whatever place and evict said. The trace still has place's answer.
func unchanged(candidates []candidate) Result {
	unasked := slices.Clone(candidates)
	for i := range unasked {
		unasked[i].place = nil
		unasked[i].evict = nil
		if unasked[i].leaving != nil {
			unasked[i].current = nil
		}
	}
	result := resultOf(unasked, currentShares(unasked), false)
	for i, c := range candidates {
		result.Clusters[i].Place = c.place
	}
	return result
}

// whyNone counts the clusters by what keeps the object out of them, and tells which of the placement's names none has.
func whyNone(clusters []model.ClusterTrace, named []string) string {
	if len(clusters) == 0 {
		return "there is no cluster"
	}
	counts := map[string]int{}
	for _, c := range clusters {
		counts[c.Obstacle()]++
	}
	var parts []string
	for _, obstacle := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s (%d of %d)", obstacle, counts[obstacle], len(clusters)))
	}
	known := model.Traces(clusters)
	if unknown := slices.DeleteFunc(named, func(name string) bool { return known[name] != nil }); len(unknown) > 0 {
		parts = append(parts, "there is no cluster "+strings.Join(unknown, ", "))
	}
	return "the place rules allow no cluster: " + strings.Join(parts, "; ")
}
