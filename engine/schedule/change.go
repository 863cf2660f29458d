package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
)

// difference is how a placement differs from the one that a binding's clusters follow from.
type difference struct {
	changed bool
	// scheduling is set if replicas are to be shared in another way, and eligible if among other clusters.
	scheduling, eligible bool
	// afresh is set for a rebalancing, which is no change of the placement.
	afresh bool
	// unknown are the names that it adds, and that no Cluster has.
	unknown []string
}

func differenceOf(r Request) (c difference) {
	c.afresh = !r.Reschedule.IsZero() && !r.Reschedule.Equal(r.Notes.Rescheduled)
	if r.Previous == nil || r.Previous == r.Terms.Placement {
		return c
	}
	before, after := WithDefaults(r.Previous), WithDefaults(r.Terms.Placement)
	c.changed = !tree.Same(before, after)
	if !c.changed {
		return c
	}
	c.scheduling = !tree.Same(before.ReplicaScheduling, after.ReplicaScheduling)
	was, is := admitting(before), admitting(after)
	c.eligible = slices.ContainsFunc(r.Clusters, func(cluster *model.Cluster) bool { return was(cluster) != is(cluster) }) ||
		!tree.Same(before.SpreadConstraints, after.SpreadConstraints) || !tree.Same(before.ClusterAffinities, after.ClusterAffinities)
	known := sets.New(namesIn(before)...).Insert(slicesx.Map(r.Clusters, (*model.Cluster).Name)...)
	for _, name := range namesIn(after) {
		if !known.Has(name) {
			c.unknown = append(c.unknown, name)
		}
	}
	return c
}

func admitting(placement policyapi.Placement) func(*model.Cluster) bool {
	selects := selecting(&placement)
	return func(c *model.Cluster) bool { return selects(c) && tolerates(placement.ClusterTolerations, c) }
}

func namesIn(placement policyapi.Placement) (names []string) {
	for _, affinity := range affinitiesOf(&placement) {
		if affinity != nil {
			names = append(names, affinity.ClusterNames...)
		}
	}
	return names
}

// slip says why the template stays in clusters that a doubtful change no longer selects, or returns nil.
func (c difference) slip(candidates []candidate) *model.Problem {
	var kept []string
	var verdict *model.Verdict
	for _, candidate := range candidates {
		if (candidate.presence() == model.Stays || candidate.leaving != nil) && !candidate.selected {
			kept = append(kept, candidate.cluster.Name())
			verdict = cmp.Or(candidate.evict, verdict)
		}
	}
	problem := &model.Problem{Reason: model.ReasonNoClusterFit, Message: "the new placement selects no cluster that may have the object"}
	switch hasDestination := slices.ContainsFunc(candidates, candidate.isDestination); {
	case !c.changed || kept == nil || hasDestination && c.unknown == nil:
		return nil
	case hasDestination:
		problem = &model.Problem{Reason: model.ReasonUnknownCluster, Message: "the new placement evicts nothing"}
	}
	if c.unknown != nil {
		problem.Message += ", as there is no cluster " + strings.Join(c.unknown, ", ")
	}
	problem.Message += fmt.Sprintf("; it stays on %s (evict: %s)", strings.Join(kept, ", "), verdict)
	return problem
}

// StartsOver reports whether a request has another placement than the last, or asks for a rebalancing.
func StartsOver(r Request) bool {
	change := differenceOf(r)
	return change.changed || change.afresh
}
