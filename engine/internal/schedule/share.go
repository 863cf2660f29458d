package schedule

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"tenure.dev/tenure/engine/internal/divide"
	"tenure.dev/tenure/engine/internal/eval"
	"tenure.dev/tenure/engine/internal/index"
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/slicesx"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
)

// running returns how many replicas the cluster has now.
func (c candidate) running() int64 {
	return int64(cmp.Or(c.current, &bindingapi.TargetCluster{}).Replicas)
}

// share gives each cluster that is to have the template its replicas.
func share(ev *eval.Evaluator, r Request, change difference, all []candidate) (shares, *model.Problem) {
	if r.Workload.At == nil {
		return nil, nil
	}
	var candidates []candidate
	var counts []int64
	total, running, unprobed := int64(r.Workload.Count), int64(0), ""
	for _, c := range all {
		if c.present() {
			candidates, counts, running = append(candidates, c), append(counts, c.running()), running+c.running()
		} else if c.selected && c.presence() == model.Absent && meta.FindStatusCondition(c.cluster.Object().Status.Conditions, clusterapi.Ready) == nil {
			unprobed = c.cluster.Name()
		}
	}
	switch {
	case !divided(r.Terms.Placement):
		counts = slices.Repeat([]int64{total}, len(candidates))
	case running == total && !change.scheduling && (!change.eligible || byCapacity(r.Terms.Placement)):
		// Nothing moves for an unrelated edit, or for a cluster that has only now become eligible. Static weights follow a change of the placement.
	case unprobed != "":
		return nil, &model.Problem{Reason: model.ReasonNotProbed, Message: fmt.Sprintf("replicas are divided once cluster %s has been probed", unprobed)}
	case len(candidates) > 0:
		var fits bool
		if counts, fits = divideAmong(ev, r, change.scheduling, candidates); !fits {
			return nil, &model.Problem{Reason: model.ReasonUnschedulable, Message: fmt.Sprintf("the clusters have no room for %d replicas", total)}
		}
	}

	result, somewhere := shares{}, slices.ContainsFunc(candidates, func(c candidate) bool { return c.current != nil })
	for i, c := range candidates {
		// Scaled to zero, an object stays where it is.
		stays := total == 0 && (c.current != nil || !somewhere)
		if divided(r.Terms.Placement) && counts[i] == 0 && c.place.Yes() && !stays {
			counts[i] = noShare
		}
		result[c.cluster.Name()] = int32(counts[i])
	}
	return result, nil
}

func byCapacity(placement *policyapi.Placement) bool {
	s := placement.ReplicaScheduling
	return s.DivisionPreference == policyapi.Aggregated || s.WeightPreference != nil && s.WeightPreference.DynamicWeight != ""
}

// divideAmong may reorder the candidates; the counts are in the new order.
func divideAmong(ev *eval.Evaluator, r Request, afresh bool, candidates []candidate) ([]int64, bool) {
	total, scheduling := int64(r.Workload.Count), r.Terms.Placement.ReplicaScheduling
	aggregate := scheduling.DivisionPreference == policyapi.Aggregated
	if !aggregate {
		// Ties go to whoever runs more. Else each object starts at another cluster, so that odd replicas spread out.
		start := crc32.ChecksumIEEE([]byte(ev.Ref.String())) % uint32(len(candidates))
		copy(candidates, slices.Concat(candidates[start:], candidates[:start]))
		slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.running(), a.running()) })
	}
	if byCapacity(r.Terms.Placement) {
		needs, clusters := requests(ev, r.Workload), make([]divide.Cluster, len(candidates))
		// Beside a cluster that has room, one that may have no nodes at all must not look the roomiest.
		someReport := slices.ContainsFunc(candidates, func(c candidate) bool { return reportsCapacity(c.cluster) })
		for i, c := range candidates {
			clusters[i].Current = c.running()
			if reportsCapacity(c.cluster) {
				clusters[i].Free = room(c.cluster, needs)
			} else if !someReport {
				clusters[i].Free = divide.Ample
			}
		}
		return divide.ByCapacity(total, clusters, aggregate, afresh)
	}
	weightOf := weighing(r.Terms.Placement)
	return divide.ByWeight(total, slicesx.Map(candidates, func(c candidate) int64 { return weightOf(c.cluster) })), true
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
		if name == corev1.ResourceCPU {
			room = min(room, free.MilliValue()/max(request.MilliValue(), 1))
		} else {
			room = min(room, free.Value()/max(request.Value(), 1))
		}
	}
	return max(room, 0)
}
