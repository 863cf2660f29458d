// Package schedule decides which clusters have a template, and with how many replicas. In go a binding's terms and
// present clusters, and the fleet; out come its new clusters and the reasons.
//
// It checks the placement, asks place and evict of each cluster, and divides the replicas. No step changes
// the binding, so there is nothing to undo: if one fails, the result is the placement as it was.
package schedule

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"tenure.dev/tenure/engine/internal/eval"
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/rules"
)

// Request is what to schedule.
type Request struct {
	Terms bindingapi.Terms
	// Policy is the value of `policy`. Spec is that policy's, or empty while its changes wait to be activated.
	Policy   any
	Spec     policyapi.Spec
	Workload Workload
	// MissingOverrides are those of the policy's dependentOverrides that do not exist.
	MissingOverrides []string
	// Current is where the template is, and Previous the placement that put it there, if that is known.
	Current  []bindingapi.TargetCluster
	Previous *policyapi.Placement

	Clusters []*model.Cluster
	// HasPriorityClass may be nil, for none.
	HasPriorityClass func(name string) bool
}

// Result is where a template is to be.
type Result struct {
	Targets []bindingapi.TargetCluster
	// Applied is the placement as JSON, if the targets follow from it.
	Applied string
	// Problem is why the placement is not met. If Refused is set too, what is deployed must stay as it is.
	Problem *model.Problem
	Refused bool

	PlacementChanged bool
	Clusters         []model.ClusterTrace
	Warnings         []string
}

// candidate is a cluster, and what the rules say of it.
type candidate struct {
	cluster             *model.Cluster
	current             *bindingapi.TargetCluster // nil if the template is not there
	selected, tolerated bool
	place, evict        *model.Verdict
}

// Schedule places a template that a policy holds.
func Schedule(ev *eval.Evaluator, r Request) Result {
	r.Terms.Placement = cmp.Or(r.Terms.Placement, &policyapi.Placement{})
	if problem := check(ev.Ref, r); problem != nil {
		result := unchanged(candidatesFor(r))
		result.Problem, result.Refused = problem, true
		return result
	}
	placement := r.Terms.Placement
	changed := r.Previous != nil && r.Previous != placement && !tree.Same(WithDefaults(r.Previous), WithDefaults(placement))
	candidates := filter(ev, r, changed, true)
	shares, problem := share(ev, r, changed, candidates)

	var result Result
	if problem != nil {
		result = unchanged(candidates)
	} else {
		applied, _ := json.Marshal(placement)
		result = resultOf(candidates, shares)
		result.Applied = string(applied)
		if len(result.Targets) == 0 {
			problem = &model.Problem{Reason: model.ReasonNoClusterFit, Message: whyNone(result.Clusters)}
		}
	}
	result.Problem, result.PlacementChanged = problem, changed
	if load := r.Workload; load.Rule != nil && load.At == nil && divided(placement) {
		result.Warnings = []string{fmt.Sprintf("%s is not set, so the object is duplicated, not divided", load.Rule.Replicas.Path.Path)}
	}
	return result
}

// EvictUnclaimed leaves a template that nobody holds where it is, except where an evict rule says otherwise.
func EvictUnclaimed(ev *eval.Evaluator, r Request) Result {
	r.Terms.Placement = cmp.Or(r.Terms.Placement, &policyapi.Placement{})
	candidates := filter(ev, r, false, false)
	return resultOf(candidates, currentShares(candidates))
}

func candidatesFor(r Request) []candidate {
	candidates := make([]candidate, len(r.Clusters))
	for i, cluster := range r.Clusters {
		candidates[i] = candidate{cluster: cluster, current: model.Target(r.Current, cluster.Name())}
	}
	return candidates
}

// filter asks place of each cluster if the template is held, and evict where it is present and not placed.
func filter(ev *eval.Evaluator, r Request, placementChanged, held bool) []candidate {
	candidates, placement := candidatesFor(r), r.Terms.Placement
	variables := eval.Variables{"policy": r.Policy, "placementChanged": placementChanged}
	for i := range candidates {
		c := &candidates[i]
		c.selected, c.tolerated = model.Selects(placement.ClusterAffinity, c.cluster), tolerates(placement.ClusterTolerations, c.cluster)
		if model.Unjoining(c.cluster) {
			continue
		}
		variables["cluster"], variables["ready"] = model.ClusterView(c.cluster), c.cluster.Ready()
		variables["selected"], variables["tolerated"] = c.selected, c.tolerated
		if held {
			c.place = ev.Decide(rules.Place, variables)
		}
		if !c.place.Yes() && c.current != nil {
			c.evict = ev.Decide(rules.Evict, variables)
		}
	}
	return candidates
}

func tolerates(tolerations []corev1.Toleration, c *model.Cluster) bool {
	_, found := corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), c.Object().Spec.Taints, tolerations,
		func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, false)
	return !found
}
