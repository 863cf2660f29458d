package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/engine/karmada/policyapi"
)

// difference is how a placement differs from the one that a binding's clusters follow from.
type difference struct {
	changed bool
	// scheduling is set if replicas are to be shared in another way, and eligible if among other clusters.
	scheduling, eligible bool
	// unknown are the names that it adds, and that no Cluster has.
	unknown []string
}

func differenceOf(r Request) (c difference) {
	if r.Previous == nil || r.Previous == r.Terms.Placement {
		return c
	}
	before, after := WithDefaults(r.Previous), WithDefaults(r.Terms.Placement)
	if c.changed = !tree.Same(before, after); !c.changed {
		return c
	}
	c.scheduling = !tree.Same(before.ReplicaScheduling, after.ReplicaScheduling)
	c.eligible = slices.ContainsFunc(r.Clusters, func(cluster *model.Cluster) bool { return admits(before, cluster) != admits(after, cluster) })
	for _, name := range namesIn(after) {
		if model.FindCluster(r.Clusters, name) == nil && !slices.Contains(namesIn(before), name) {
			c.unknown = append(c.unknown, name)
		}
	}
	return c
}

func admits(placement policyapi.Placement, cluster *model.Cluster) bool {
	return model.Selects(placement.ClusterAffinity, cluster) && tolerates(placement.ClusterTolerations, cluster)
}

func namesIn(placement policyapi.Placement) []string {
	if placement.ClusterAffinity == nil {
		return nil
	}
	return placement.ClusterAffinity.ClusterNames
}

// slip says why the template stays in clusters that a doubtful change no longer selects, or returns nil.
func (c difference) slip(candidates []candidate) *model.Problem {
	var kept []string
	var verdict *model.Verdict
	for _, candidate := range candidates {
		if (candidate.presence() == model.Kept || candidate.leaving != nil) && !candidate.selected {
			kept, verdict = append(kept, candidate.cluster.Name()), cmp.Or(candidate.evict, verdict)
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
