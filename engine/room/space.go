package room

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"tenure.dev/tenure/engine/divide"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/model"
)

// Reported reports whether a cluster says how much room it has.
func Reported(c *model.Cluster) bool {
	summary := c.Object().Status.ResourceSummary
	return summary != nil && len(summary.Allocatable) > 0
}

// amounts are in thousandths, whichever nodes they are on.
type amounts map[corev1.ResourceName]float64

func (a amounts) add(list corev1.ResourceList, sign float64) {
	for name, quantity := range list {
		a[name] += sign * thousandths(quantity)
	}
}

func totalOf(load model.Load) amounts {
	total := amounts{}
	for request, amount := range load {
		total[request.Resource] += amount
	}
	return total
}

// usedIn returns what the pods of a cluster request that reports its room.
func usedIn(c *model.Cluster) amounts {
	summary, used := c.Object().Status.ResourceSummary, amounts{}
	used.add(summary.Allocated, 1)
	used.add(summary.Allocating, 1)
	return used
}

// pool is the nodes that have the same taints.
type pool struct {
	taints        []corev1.Taint
	offered, used amounts
}

func (p pool) free(name corev1.ResourceName) float64 { return p.offered[name] - p.used[name] }

// poolSet has a bit for each of a space's pools.
type poolSet uint64

func (s poolSet) has(i int) bool { return s&(1<<i) != 0 }

// space is the room in one cluster. It is a sum over nodes, so it may hold a pod that no single node does.
type space struct {
	// pools end with the nodes that have no taints. Pods that wait for a node count there.
	pools      []pool
	countsPods bool
	tolerated  map[string]poolSet
}

// spaceOf is for a cluster that reports its room.
func spaceOf(c *model.Cluster) *space {
	summary := c.Object().Status.ResourceSummary
	s := &space{tolerated: map[string]poolSet{}}
	_, s.countsPods = summary.Allocatable[corev1.ResourcePods]
	plain := pool{offered: amounts{}, used: usedIn(c)}
	plain.offered.add(summary.Allocatable, 1)
	for i, nodes := range summary.Tainted {
		plain.offered.add(nodes.Allocatable, -1)
		plain.used.add(nodes.Allocated, -1)
		if i < clusterapi.MaxTaintedNodes {
			p := pool{taints: nodes.Taints, offered: amounts{}, used: amounts{}}
			p.offered.add(nodes.Allocatable, 1)
			p.used.add(nodes.Allocated, 1)
			s.pools = append(s.pools, p)
		}
	}
	s.pools = append(s.pools, plain)
	return s
}

// poolsFor returns those whose taints the pods tolerate.
func (s *space) poolsFor(request model.Request) poolSet {
	if len(s.pools) == 1 {
		return 1
	}
	set, known := s.tolerated[request.Tolerations]
	if known {
		return set
	}
	var tolerations []corev1.Toleration
	_ = json.Unmarshal([]byte(request.Tolerations), &tolerations) // It fails only where there are none.
	keepsAway := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	for i, p := range s.pools {
		// A member accepts the operators Lt and Gt only if its scheduler knows them.
		_, untolerated := corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), p.taints, tolerations, keepsAway, true)
		if !untolerated {
			set |= 1 << i
		}
	}
	s.tolerated[request.Tolerations] = set
	return set
}

// take puts pods on the tainted nodes that they tolerate, as those are meant for them, and the rest on the others.
func (s *space) take(load model.Load) {
	for _, request := range inOrder(load) {
		left, usable := load[request], s.poolsFor(request)
		for i, p := range s.pools {
			part := left
			if i < len(s.pools)-1 {
				part = min(left, max(p.free(request.Resource), 0))
			}
			if usable.has(i) {
				p.used[request.Resource] += part
				left -= part
			}
		}
	}
}

// release takes pods off the nodes on which take would have put them. It frees no more than is used.
func (s *space) release(load model.Load) {
	for _, request := range inOrder(load) {
		left, usable := load[request], s.poolsFor(request)
		for i, p := range s.pools {
			if usable.has(i) {
				part := min(left, max(p.used[request.Resource], 0))
				p.used[request.Resource] -= part
				left -= part
			}
		}
	}
}

func inOrder(load model.Load) []model.Request {
	return slices.SortedFunc(maps.Keys(load), func(a, b model.Request) int {
		return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Tolerations, b.Tolerations))
	})
}

// fits returns how many replicas fit, along with what is needed beside them. It is negative if too many are there already.
func (s *space) fits(need Need) int64 {
	fitting := float64(divide.Ample)
	all := need.For(1)
	together := map[corev1.ResourceName]poolSet{}
	for request := range all {
		together[request.Resource] |= s.poolsFor(request)
	}
	// Each sort of pod must fit on its own nodes, and all sorts on the nodes that any may use.
	for request := range all {
		if name := request.Resource; name != corev1.ResourcePods || s.countsPods {
			fitting = min(fitting, s.fitsOn(s.poolsFor(request), name, need), s.fitsOn(together[name], name, need))
		}
	}
	return int64(max(fitting, -divide.Ample))
}

// fitsOn is fits for one resource, and for the pods that can use no other pools than these.
func (s *space) fitsOn(set poolSet, name corev1.ResourceName, need Need) float64 {
	confined := func(load model.Load) (sum float64) {
		for request, amount := range load {
			if request.Resource == name && s.poolsFor(request)&^set == 0 {
				sum += amount
			}
		}
		return sum
	}
	const rounding = 1e-3 // An average pod is a fraction, and must still fit exactly.
	free := rounding - confined(need.Beside)
	for i, p := range s.pools {
		if set.has(i) {
			free += p.free(name)
		}
	}
	each := confined(need.Each)
	if each == 0 {
		return math.Copysign(divide.Ample, free)
	}
	return math.Floor(free/each + 1e-9)
}
