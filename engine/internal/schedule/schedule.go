// Package schedule decides which clusters have a template, and with how many replicas. In go a binding's terms and
// present clusters, and the fleet; out come its new clusters and the reasons.
//
// It checks the placement, asks place and evict of each cluster, and divides the replicas. No step changes
// the binding, so there is nothing to undo: if one fails, the result is the placement as it was.
package schedule

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"tenure.dev/tenure/engine/internal/eval"
	"tenure.dev/tenure/engine/internal/model"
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
	// Leaving are the copies that earlier plans have evicted.
	Leaving []bindingapi.EvictionTask

	Clusters []*model.Cluster
	// HasPriorityClass may be nil, for none.
	HasPriorityClass func(name string) bool
}

// Result is where a template is to be.
type Result struct {
	Targets []bindingapi.TargetCluster
	// Leaving are the copies that are on their way out, those of earlier plans too. New ones have no time yet.
	Leaving []bindingapi.EvictionTask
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
	leaving             *bindingapi.EvictionTask  // nil if no earlier plan has evicted it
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
	change := differenceOf(r)
	candidates := filter(ev, r, change, true)
	// A change that looks like a slip, and that the rules have not acted on, stays pending. Mended, it has moved nothing.
	slip, demanded := change.slip(candidates), change
	if slip != nil {
		demanded = difference{}
	}
	shares, problem := share(ev, r, demanded, candidates)

	var result Result
	if problem != nil {
		result = unchanged(candidates)
	} else if result, problem = resultOf(candidates, shares, change.changed), slip; slip == nil {
		applied, _ := json.Marshal(placement)
		result.Applied = string(applied)
		if len(result.Targets) == 0 {
			problem = &model.Problem{Reason: model.ReasonNoClusterFit, Message: whyNone(result.Clusters)}
		}
	}
	result.Problem, result.PlacementChanged = problem, change.changed
	if warning := undivided(ev, r.Workload); warning != "" && divided(placement) {
		result.Warnings = []string{warning}
	}
	return result
}

// EvictUnclaimed leaves a template that nobody holds where it is, except where an evict rule says otherwise.
func EvictUnclaimed(ev *eval.Evaluator, r Request) Result {
	r.Terms.Placement = cmp.Or(r.Terms.Placement, &policyapi.Placement{})
	candidates := filter(ev, r, difference{}, false)
	return resultOf(candidates, currentShares(candidates), false)
}

func candidatesFor(r Request) []candidate {
	candidates := make([]candidate, len(r.Clusters))
	current, leaving := model.Targets(r.Current), model.Evictions(r.Leaving)
	for i, cluster := range r.Clusters {
		c := candidate{cluster: cluster, current: current[cluster.Name()]}
		if c.current == nil {
			c.leaving = leaving[cluster.Name()]
		}
		candidates[i] = c
	}
	return candidates
}

// filter asks place of each cluster if the template is held, and evict where it is present and not placed.
func filter(ev *eval.Evaluator, r Request, change difference, held bool) []candidate {
	candidates, placement := candidatesFor(r), r.Terms.Placement
	variables := eval.Variables{"policy": r.Policy, "placementChanged": change.changed, "namesUnknown": change.unknown != nil}
	ask := func(action rules.Action, c *candidate) *model.Verdict {
		variables["cluster"], variables["ready"] = model.ClusterView(c.cluster), c.cluster.Ready()
		variables["selected"], variables["tolerated"] = c.selected, c.tolerated
		return ev.Decide(action, variables)
	}
	selects := model.Selecting(placement.ClusterAffinity)
	for i := range candidates {
		c := &candidates[i]
		c.selected, c.tolerated = selects(c.cluster), tolerates(placement.ClusterTolerations, c.cluster)
		if held && !model.Unjoining(c.cluster) {
			c.place = ask(rules.Place, c)
		}
		if c.leaving != nil && c.leaving.Reason != bindingapi.NoShare && c.place.Yes() { // The eviction is called off.
			c.current = &bindingapi.TargetCluster{Name: c.cluster.Name(), Replicas: c.leaving.Replicas}
		}
	}
	variables["hasDestination"] = slices.ContainsFunc(candidates, candidate.isDestination)
	for i := range candidates {
		// While nobody holds the template, a move that was under way goes on only if evict still says so.
		if c := &candidates[i]; !c.place.Yes() && (c.current != nil || c.leaving != nil && !held) && !model.Unjoining(c.cluster) {
			c.evict = ask(rules.Evict, c)
		}
	}
	return candidates
}

func (c candidate) isDestination() bool { return IsDestination(c.selected, c.place) }

// IsDestination reports whether a cluster takes the template, or may once it is ready and untainted.
func IsDestination(selected bool, place *model.Verdict) bool {
	return place.Yes() || selected && place != nil && len(place.Denied) == 0
}

func tolerates(tolerations []corev1.Toleration, c *model.Cluster) bool {
	_, found := corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), c.Object().Spec.Taints, tolerations,
		func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, false)
	return !found
}
