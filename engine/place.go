package engine

import (
	"encoding/json"
	"fmt"
	"slices"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/rules"
)

// schedule sets the binding's clusters. If the placement cannot be met they stay as they are.
// It returns false if what is deployed must stay as it is, too.
func (p *planner) schedule(b *bindingapi.ResourceBinding, holder *claimant, load workload) (dispatch bool) {
	placement := placementOf(b)
	if p.Trace.Unscheduled = p.unsupported(b, holder, load); p.Trace.Unscheduled != nil {
		p.hold(b)
		return false
	}
	applied, _ := json.Marshal(placement)
	p.Trace.PlacementChanged = p.placementChanged(placement, string(applied))
	p.place(b, holder)
	if p.Trace.Unscheduled = p.share(b, load); p.Trace.Unscheduled != nil {
		p.hold(b)
		return true
	}
	p.setClusters(b)
	setKey(&b.Annotations, karmada.AppliedPlacementAnnotation, string(applied))
	if len(b.Spec.Clusters) == 0 {
		p.Trace.Unscheduled = &Problem{ReasonNoClusterFit, "the place rules allow no cluster; by default one must be selected, tolerated and ready"}
	}
	return true
}

func (p *planner) unsupported(b *bindingapi.ResourceBinding, holder *claimant, load workload) *Problem {
	terms := b.Spec.Terms
	terms.Placement = placementOf(b)
	// What a binding does not keep counts only once the policy is activated.
	var active policyapi.Spec
	if p.Trace.Activate == nil || p.Trace.Activate.Yes() {
		active = holder.spec
	}
	if problem := unsupportedFields(terms, active); problem != nil {
		return problem
	}
	if priority := active.SchedulePriority; priority != nil && (p.HasPriorityClass == nil || !p.HasPriorityClass(priority.PriorityClassName)) {
		// Karmada deploys nothing either, and a policy must not come to life by changing hands.
		return &Problem{ReasonNoPriorityClass, fmt.Sprintf("spec.schedulePriority names the PriorityClass %q, which the hub does not have", priority.PriorityClassName)}
	}
	if err := CheckPlacement(terms.Placement); err != nil {
		return &Problem{ReasonInvalidPlacement, err.Error()}
	}
	if divided(terms.Placement) && load.rule != nil && !load.rule.Replicas.Divisible {
		return &Problem{ReasonUnsupported, fmt.Sprintf(
			"Tenure does not implement spec.placement.replicaScheduling Divided for a %s (rule %s)", p.Ref.Kind, load.rule.Name)}
	}
	return nil
}

// CheckPlacement returns the faults of a placement that its schema cannot catch.
func CheckPlacement(placement *policyapi.Placement) error {
	if _, err := anyCluster.selectedBy(placement.ClusterAffinity); err != nil {
		return fmt.Errorf("spec.placement.clusterAffinity.%w", err)
	}
	for i, weight := range staticWeights(placement) {
		if _, err := anyCluster.selectedBy(&weight.TargetCluster); err != nil {
			return fmt.Errorf("spec.placement.replicaScheduling.weightPreference.staticWeightList[%d].targetCluster.%w", i, err)
		}
	}
	return nil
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
	return applied != nil && !same(withDefaults(policyapi.Spec{Placement: *applied}, "").Placement, withDefaults(policyapi.Spec{Placement: *placement}, "").Placement)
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
			if c.Evict = p.decide(rules.Evict, f); c.Evict.Yes() {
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
		switch c.Evict, c.Replicas = nil, nil; {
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
