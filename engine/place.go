package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/rules"
)

// schedule sets the binding's clusters. If the placement cannot be met they stay as they are.
// It returns false if what is deployed must stay as it is, too.
func (p *planner) schedule(b *bindingapi.ResourceBinding, holder *claimant, load workload) (dispatch bool) {
	placement := placementOf(b)
	p.Trace.Unscheduled = p.unsupported(b, holder, load)
	if p.Trace.Unscheduled != nil {
		p.hold(b)
		return false
	}
	applied, _ := json.Marshal(placement)
	p.Trace.PlacementChanged = p.placementChanged(placement, string(applied))
	p.place(b, holder)
	p.Trace.Unscheduled = p.share(b, load)
	if p.Trace.Unscheduled != nil {
		p.hold(b)
		return true
	}
	p.setClusters(b)
	setKey(&b.Annotations, karmada.AppliedPlacementAnnotation, string(applied))
	if len(b.Spec.Clusters) == 0 {
		p.Trace.Unscheduled = &Problem{ReasonNoClusterFit, whyNone(p.Trace.Clusters)}
	}
	return true
}

// whyNone counts the clusters by what keeps the object out of them.
func whyNone(clusters []ClusterTrace) string {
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
	return "the place rules allow no cluster: " + strings.Join(parts, "; ")
}

// placementChanged reports whether the binding's clusters follow from another placement than this one.
func (p *planner) placementChanged(placement *policyapi.Placement, asJSON string) bool {
	if p.binding == nil || p.binding.Annotations[karmada.AppliedPlacementAnnotation] == asJSON {
		return false
	}
	var applied *policyapi.Placement
	if json.Unmarshal([]byte(p.binding.Annotations[karmada.AppliedPlacementAnnotation]), &applied) != nil {
		applied = p.binding.Spec.Placement
	}
	return applied != nil && !same(placementWithDefaults(applied), placementWithDefaults(placement))
}

// place asks about each cluster, and leaves the answers in the trace. With no holder, it only asks who is evicted.
func (p *planner) place(b *bindingapi.ResourceBinding, holder *claimant) {
	placement := placementOf(b)
	p.Trace.Clusters = make([]ClusterTrace, len(p.Clusters))
	for i, cluster := range p.Clusters {
		c := &p.Trace.Clusters[i]
		selected, _ := cluster.selectedBy(placement.ClusterAffinity)
		*c = ClusterTrace{
			Name: cluster.Name(), Presence: Absent,
			Selected: selected, Tolerated: cluster.toleratedBy(placement.ClusterTolerations), Ready: cluster.Ready(),
		}
		if cluster.unjoining() {
			c.Presence = Leaving
			continue
		}
		f := facts{
			object: p.object, policy: holder, cluster: cluster,
			selected: c.Selected, tolerated: c.Tolerated, ready: c.Ready, placementChanged: p.Trace.PlacementChanged,
		}
		if holder != nil {
			c.Place = p.decide(rules.Place, f)
		}
		if c.Place.Yes() {
			c.Presence = Placed
		} else if current := target(b, c.Name); current != nil {
			c.Presence = Kept
			c.Evict = p.decide(rules.Evict, f)
			if c.Evict.Yes() {
				c.Presence = Evicted
			}
		}
	}
}

// thinOut drops from an unclaimed binding the clusters that are evicted.
func (p *planner) thinOut(b *bindingapi.ResourceBinding) {
	p.place(b, nil)
	p.keepShares(b)
	p.setClusters(b)
}

// hold leaves the template where it is, whatever place and evict said.
func (p *planner) hold(b *bindingapi.ResourceBinding) {
	asked := p.Trace.Clusters
	p.Trace.Clusters = nil
	for i, cluster := range p.Clusters {
		c := ClusterTrace{Name: cluster.Name(), Ready: cluster.Ready()}
		if asked != nil {
			c = asked[i]
		}
		c.Evict, c.Replicas = nil, nil
		switch {
		case cluster.unjoining():
			c.Presence = Leaving
		case target(b, c.Name) != nil:
			c.Presence = Kept
		default:
			c.Presence = Absent
		}
		p.Trace.Clusters = append(p.Trace.Clusters, c)
	}
	p.keepShares(b)
	p.setClusters(b)
}

func (p *planner) keepShares(b *bindingapi.ResourceBinding) {
	for i, c := range p.Trace.Clusters {
		if current := target(b, c.Name); c.Present() && current.Replicas > 0 {
			p.Trace.Clusters[i].Replicas = new(current.Replicas)
		}
	}
}

// setClusters writes the trace's outcome into the binding.
func (p *planner) setClusters(b *bindingapi.ResourceBinding) {
	var targets []bindingapi.TargetCluster
	for _, c := range p.Trace.Clusters {
		if !c.Present() {
			continue
		}
		t := bindingapi.TargetCluster{Name: c.Name}
		if current := target(b, c.Name); current != nil {
			t.Components = current.Components
		}
		if c.Replicas != nil {
			t.Replicas = *c.Replicas
		}
		targets = append(targets, t)
	}
	b.Spec.Clusters = targets
}

// cluster returns the cluster of that name, or nil.
func (p *planner) cluster(name string) *Cluster {
	if i := slices.IndexFunc(p.Clusters, func(c *Cluster) bool { return c.Name() == name }); i >= 0 {
		return p.Clusters[i]
	}
	return nil
}
