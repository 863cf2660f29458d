package engine

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tenure.dev/tenure/engine/karmada/bindingapi"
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
