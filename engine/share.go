package engine

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"tenure.dev/tenure/engine/internal/divide"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
)

func divided(placement *policyapi.Placement) bool {
	return placement.ReplicaScheduling != nil && cmp.Or(placement.ReplicaScheduling.Type, policyapi.Divided) == policyapi.Divided
}

func staticWeights(placement *policyapi.Placement) []policyapi.StaticWeight {
	if s := placement.ReplicaScheduling; s != nil && s.WeightPreference != nil {
		return s.WeightPreference.StaticWeightList
	}
	return nil
}

// party is a cluster that takes part in a division.
type party struct {
	*ClusterTrace
	cluster *Cluster
	present bool
	current int64
}

// share gives each cluster in the trace its replicas.
func (p *planner) share(b *bindingapi.ResourceBinding, load workload) *Problem {
	placement := placementOf(b)
	if load.at == nil {
		if load.rule != nil && divided(placement) {
			p.Trace.Warnings = append(p.Trace.Warnings, fmt.Sprintf(
				"%s is not set, so the object is duplicated, not divided", load.rule.Replicas.Path.Path))
		}
		return nil
	}
	parties, running, unprobed := p.parties(b)
	shares := make([]int64, len(parties))
	for i, party := range parties {
		shares[i] = party.current
	}
	switch total := int64(load.count); {
	case !divided(placement):
		shares = slices.Repeat([]int64{total}, len(parties))
	case running == total && !p.Trace.PlacementChanged:
		// Nothing moves for a cluster that has only now become eligible.
	case unprobed != "":
		return &Problem{ReasonNotProbed, fmt.Sprintf("replicas are divided once cluster %s has been probed", unprobed)}
	case len(parties) > 0:
		var fits bool
		if shares, fits = p.divide(total, placement, load, parties); !fits {
			return &Problem{ReasonUnschedulable, fmt.Sprintf("the clusters have no room for %d replicas", total)}
		}
	}

	somewhere := slices.ContainsFunc(parties, func(c party) bool { return c.present })
	for i, party := range parties {
		// Scaled to zero, an object stays where it is.
		stays := load.count == 0 && (party.present || !somewhere)
		if divided(placement) && shares[i] == 0 && party.Presence == Placed && !stays {
			party.Presence = NoShare
		} else {
			party.Replicas = new(int32(shares[i]))
		}
	}
	return nil
}

// parties also returns how many replicas they run, and a selected cluster of which nothing is known yet.
func (p *planner) parties(b *bindingapi.ResourceBinding) (parties []party, running int64, unprobed string) {
	for i, cluster := range p.Clusters {
		c := party{ClusterTrace: &p.Trace.Clusters[i], cluster: cluster}
		if c.Selected && c.Presence == Absent && !cluster.probed() {
			unprobed = cluster.Name()
		}
		if !c.Present() {
			continue
		}
		if current := target(b, c.Name); current != nil {
			c.present, c.current = true, int64(current.Replicas)
		}
		parties, running = append(parties, c), running+c.current
	}
	return parties, running, unprobed
}

// divide may reorder the parties; the shares are in the new order.
func (p *planner) divide(total int64, placement *policyapi.Placement, load workload, parties []party) ([]int64, bool) {
	scheduling := placement.ReplicaScheduling
	aggregate := scheduling.DivisionPreference == policyapi.Aggregated
	if !aggregate {
		// Ties go to whoever runs more. Else each object starts at another cluster, so that odd replicas spread out.
		start := crc32.ChecksumIEEE([]byte(p.Ref.String())) % uint32(len(parties))
		copy(parties, slices.Concat(parties[start:], parties[:start]))
		slices.SortStableFunc(parties, func(a, b party) int { return cmp.Compare(b.current, a.current) })
	}
	if aggregate || scheduling.WeightPreference != nil && scheduling.WeightPreference.DynamicWeight != "" {
		requests, clusters := p.requests(load), make([]divide.Cluster, len(parties))
		for i, party := range parties {
			clusters[i] = divide.Cluster{Current: party.current, Free: party.cluster.room(requests)}
		}
		return divide.ByCapacity(total, clusters, aggregate, p.Trace.PlacementChanged)
	}
	weights := make([]int64, len(parties))
	for i, party := range parties {
		for _, weight := range staticWeights(placement) {
			if selected, _ := party.cluster.selectedBy(&weight.TargetCluster); selected {
				weights[i] = max(weights[i], weight.Weight)
			}
		}
	}
	return divide.ByWeight(total, weights), true
}

// recoverShares reads off the Works what the binding does not know, because it
// or the replicas rule is new. Else replicas would move, or be held at zero.
func (p *planner) recoverShares(b *bindingapi.ResourceBinding, load workload) {
	b.Spec.Clusters = slices.Clone(b.Spec.Clusters)
	for i, t := range b.Spec.Clusters {
		if load.at == nil || t.Replicas > 0 {
			continue
		}
		if w, _ := p.workIn(t.Name); w != nil {
			if manifest, err := Manifest(w); err == nil {
				value, _ := load.at.Get(manifest.Object)
				count, _ := value.(int64)
				b.Spec.Clusters[i].Replicas = int32(min(max(count, 0), math.MaxInt32))
			}
		}
	}
}
