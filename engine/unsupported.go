package engine

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
)

// usage is a field, and whether a policy uses it.
type usage struct {
	field string
	used  bool
}

func used(usages ...usage) []string {
	var fields []string
	for _, u := range usages {
		if u.used {
			fields = append(fields, u.field)
		}
	}
	return fields
}

// unsupportedFields returns the fields that would change where or what is deployed, if Tenure implemented them.
func unsupportedFields(terms bindingapi.Terms, spec policyapi.Spec) *Problem {
	fields := used(
		usage{"placement.clusterAffinities", len(terms.Placement.ClusterAffinities) > 0},
		usage{"placement.spreadConstraints", len(terms.Placement.SpreadConstraints) > 0},
		usage{"placement.workloadAffinity", terms.Placement.WorkloadAffinity != nil},
		usage{"schedulerName", terms.SchedulerName != "" && terms.SchedulerName != policyapi.DefaultScheduler},
		usage{"dependentOverrides", len(spec.DependentOverrides) > 0},
	)
	if fields == nil {
		return nil
	}
	return &Problem{ReasonUnsupported, "Tenure does not implement spec." + strings.Join(fields, ", spec.")}
}

// ignoredFields returns a warning for each other field that Tenure does not act on.
func ignoredFields(spec policyapi.Spec) []string {
	fields := used(
		usage{"association", spec.Association},
		usage{"failover", spec.Failover != nil},
		usage{"propagateDeps", spec.PropagateDeps},
		usage{"placement.clusterTolerations[*].tolerationSeconds", slices.ContainsFunc(spec.Placement.ClusterTolerations,
			func(t corev1.Toleration) bool { return t.TolerationSeconds != nil })},
	)
	for i, field := range fields {
		fields[i] = "spec." + field + " is not implemented, and is ignored"
	}
	if spec.SchedulePriority != nil {
		fields = append(fields, "spec.schedulePriority is not implemented, and is ignored, except that its PriorityClass must exist")
	}
	return fields
}

func (p *planner) unsupported(b *bindingapi.ResourceBinding, holder *claimant, load workload) *Problem {
	terms := b.Spec.Terms
	terms.Placement = placementOf(b)
	// What a binding does not keep counts only once the policy is activated.
	var active policyapi.Spec
	if !p.Trace.Waits() {
		active = holder.spec
	}
	if problem := unsupportedFields(terms, active); problem != nil {
		return problem
	}
	if priority := active.SchedulePriority; priority != nil && (p.HasPriorityClass == nil || !p.HasPriorityClass(priority.PriorityClassName)) {
		// Karmada deploys nothing either, and a policy must not come to life by changing hands.
		return &Problem{ReasonNoPriorityClass, fmt.Sprintf(
			"spec.schedulePriority names the PriorityClass %q, which the hub does not have", priority.PriorityClassName)}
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

// anyCluster serves to check an affinity.
var anyCluster = NewCluster(&clusterapi.Cluster{})
