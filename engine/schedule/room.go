package schedule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"tenure.dev/tenure/engine/divide"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// withRoom returns the members, each with how many more replicas fit into it.
func (a assigner) withRoom(members []member) []member {
	var needs corev1.ResourceList
	if a.r.Workload.Counted() {
		needs = requests(a.ev, a.r.Workload)
	}
	// Beside a cluster that has room, one that may have no nodes at all must not look the roomiest.
	known := needs != nil && slices.ContainsFunc(members, func(m member) bool { return reportsCapacity(m.cluster) })
	return slicesx.Map(members, func(m member) member {
		m.free = 0
		switch {
		case !known:
			m.free = divide.Ample
		case reportsCapacity(m.cluster):
			m.free = room(m.cluster, needs)
		}
		return m
	})
}

func reportsCapacity(c *model.Cluster) bool {
	summary := c.Object().Status.ResourceSummary
	return summary != nil && len(summary.Allocatable) > 0
}

// room returns how many more pods with these requests fit into a cluster that reports its capacity.
func room(c *model.Cluster, requests corev1.ResourceList) int64 {
	summary, room := c.Object().Status.ResourceSummary, int64(divide.Ample)
	for name, request := range requests {
		free, offered := summary.Allocatable[name]
		if request.Sign() <= 0 || !offered && name == corev1.ResourcePods {
			continue
		}
		free = free.DeepCopy()
		free.Sub(summary.Allocated[name])
		free.Sub(summary.Allocating[name])
		if name == corev1.ResourceCPU || request.Value() < 1000 { // An average pod can ask for part of a GPU.
			room = min(room, free.MilliValue()/max(request.MilliValue(), 1))
		} else {
			room = min(room, free.Value()/max(request.Value(), 1))
		}
	}
	return max(room, 0)
}
