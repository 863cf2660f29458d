package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/slicesx"
)

// summarize is nil for a member without nodes.
func summarize(nodes, pods []*usage) *clusterapi.ResourceSummary {
	if len(nodes) == 0 {
		return nil
	}
	sum := &clusterapi.ResourceSummary{
		// A member whose nodes are all down says that it has no room.
		Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")},
		Allocating:  corev1.ResourceList{},
		Allocated:   corev1.ResourceList{},
	}
	// The parts share their lists with the summary. That of the nodes without taints is in no list.
	partOf := map[string]clusterapi.TaintedNodes{}
	for _, group := range byTaints(nodes) {
		part := clusterapi.TaintedNodes{Taints: group[0].taints, Allocatable: corev1.ResourceList{}, Allocated: corev1.ResourceList{}}
		if part.Taints != nil {
			if len(sum.Tainted) == clusterapi.MaxTaintedNodes {
				continue
			}
			sum.Tainted = append(sum.Tainted, part)
		}
		for _, node := range group {
			partOf[node.Name] = part
			add(sum.Allocatable, node.resources)
			add(part.Allocatable, node.resources)
		}
	}
	for _, pod := range pods {
		part, counts := partOf[pod.node]
		if pod.node == "" {
			add(sum.Allocating, pod.resources)
		} else if counts {
			add(sum.Allocated, pod.resources)
		}
		if part.Taints != nil {
			add(part.Allocated, pod.resources)
		}
	}
	return sum
}

// byTaints groups the usable nodes, the largest group first.
func byTaints(nodes []*usage) [][]*usage {
	groups := map[string][]*usage{}
	for _, node := range nodes {
		if node.usable {
			key := strings.Join(slicesx.Map(node.taints, taintText), " ")
			groups[key] = append(groups[key], node)
		}
	}
	keys := slices.SortedFunc(maps.Keys(groups), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(groups[b]), len(groups[a])), cmp.Compare(a, b))
	})
	return slicesx.Map(keys, func(key string) []*usage { return groups[key] })
}

// repelling returns the taints that keep pods off a node, in order and without their times.
func repelling(node *corev1.Node) (taints []corev1.Taint) {
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule {
			taint.TimeAdded = nil
			taints = append(taints, taint)
		}
	}
	slices.SortFunc(taints, func(a, b corev1.Taint) int { return cmp.Compare(taintText(a), taintText(b)) })
	return taints
}

func taintText(taint corev1.Taint) string { return taint.ToString() }

func add(sum corev1.ResourceList, more []amount) {
	for _, a := range more {
		total := sum[a.name]
		total.Add(a.quantity)
		sum[a.name] = total
	}
}
