package engine_test

import (
	"fmt"
	"slices"
	"testing"
)

const (
	local      = "placement: {clusterAffinity: {labelSelector: {matchLabels: {type: local}}}}"
	even       = "placement: {replicaScheduling: {replicaSchedulingType: Divided}}"
	dynamic    = "placement: {replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}}"
	aggregated = "placement: {replicaScheduling: {replicaDivisionPreference: Aggregated}}"
	twoToOne   = "placement: {replicaScheduling: {weightPreference: {staticWeightList: [" +
		"{targetCluster: {clusterNames: [a]}, weight: 2}, {targetCluster: {clusterNames: [b]}, weight: 1}]}}}"
)

func withCPUs(name string, cpus int) object {
	return obj("Cluster "+name, fmt.Sprintf("status: {resourceSummary: {allocatable: {cpu: '%d'}}}", cpus))
}

func TestPlacement(t *testing.T) {
	for name, tc := range map[string]struct {
		spec     string
		replicas int
		where    string
		reason   string
	}{
		"no affinity takes all that tolerate": {"", 2, "a=2 b=2", "Success"},
		"a toleration admits a taint":         {"placement: {clusterTolerations: [{key: gpu, operator: Exists}]}", 1, "a=1 b=1 c=1", "Success"},
		"exclude outweighs a name":            {"placement: {clusterAffinity: {clusterNames: [a, b], exclude: [a]}}", 1, "b=1", "Success"},
		"a field selects":                     {"placement: {clusterAffinity: {fieldSelector: {matchExpressions: [{key: zone, operator: In, values: [z]}]}}}", 1, "a=1", "Success"},
		"an unknown field is invalid":         {"placement: {clusterAffinity: {fieldSelector: {matchExpressions: [{key: x, operator: In}]}}}", 1, "", "InvalidPlacement"},
		"no cluster fits":                     {to("z"), 1, "", "NoClusterFit"},
		"static weights divide":               {twoToOne, 7, "a=5 b=2", "Success"},
		"a cluster without a share gets none": {twoToOne, 1, "a=1", "Success"},
		"dynamic weights follow capacity":     {dynamic, 8, "a=2 b=6", "Success"},
		"Aggregated takes the roomiest":       {aggregated, 8, "b=8", "Success"},
		"Aggregated spills over":              {aggregated, 14, "a=2 b=12", "Success"},
		"too many replicas do not fit":        {dynamic, 17, "", "Unschedulable"},
		"workload affinity is unsupported":    {"placement: {workloadAffinity: {}}", 1, "", "Unsupported"},
		"another scheduler is unsupported":    {"schedulerName: mine", 1, "", "Unsupported"},
		"a missing override is waited for":    {"dependentOverrides: [o]", 1, "", "DependentOverrideNotFound"},
		"suspension holds one cluster":        {"suspension: {dispatchingOnClusters: {clusterNames: [a]}}", 1, "b=1", "Success"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			f.apply(withCPUs("a", 4), withCPUs("b", 12), obj("Cluster c", "spec: {taints: [{key: gpu, effect: NoSchedule}]}"))
			f.patch("Cluster a", "spec: {zones: ['x', z]}")
			f.propagate(deployment(web, tc.replicas), tc.spec)
			f.wantIn(web, tc.where)
			f.want(hub, webBinding, scheduledReason, tc.reason)
		})
	}
}

func TestPlacementOverTime(t *testing.T) {
	scale := func(f *fleet, replicas int) {
		f.t.Helper()
		f.patch(web, fmt.Sprintf("spec: {replicas: %d}", replicas))
	}
	outcomes{
		"a change that a Lazy policy defers does not get past a missing PriorityClass": func(f *fleet) {
			f.propagate(deployment(web, 1), to("a"), "schedulePriority: {priorityClassSource: KubePriorityClass, priorityClassName: high}")
			f.patch("ClusterPropagationPolicy all", "spec: {activationPreference: Lazy, "+to("b")+"}")
			f.wantIn(web, "")
		},
		"a misspelt cluster is named": func(f *fleet) {
			f.propagate(deployment(web, 1), to("aa"))
			f.want(hub, "ResourceBinding web-deployment", "status.conditions[type=Scheduled].message",
				"the place rules allow no cluster: the cluster is not selected (2 of 2); there is no cluster aa")
		},
		"a schedulePriority waits for its PriorityClass, as in Karmada": func(f *fleet) {
			f.propagate(deployment(web, 1), to("a"), "schedulePriority: {priorityClassSource: KubePriorityClass, priorityClassName: high}")
			f.wantIn(web, "")
			f.apply(obj("PriorityClass high", "value: 1"))
			f.wantIn(web, "a=1")
		},
		"divided replicas stay when a cluster joins or capacity changes": func(f *fleet) {
			f.propagate(deployment(web, 6), dynamic)
			f.apply(withCPUs("a", 0), withCPUs("c", 100))
			f.wantIn(web, "a=3 b=3")
			scale(f, 7)
			f.wantIn(web, "a=3 b=3 c=1")
		},
		"divided replicas stay when the binding is made again": func(f *fleet) {
			f.propagate(deployment(web, 6), even)
			f.apply(obj("Cluster c"))
			f.delete(hub, webBinding)
			f.wantIn(web, "a=3 b=3")
		},
		"replicas added one by one spread over equal clusters": func(f *fleet) {
			f.propagate(deployment(web, 1), dynamic)
			for replicas := 2; replicas <= 4; replicas++ {
				scale(f, replicas)
			}
			f.wantIn(web, "a=2 b=2")
		},
		"a new replicas rule without room scales nothing to zero": func(f *fleet) {
			f.apply(withCPUs("a", 0), withCPUs("b", 0))
			f.setRules("{name: workload-replicas, disabled: true}")
			f.propagate(deployment(web, 2), dynamic)
			f.unseen(func() { scale(f, 9) })
			f.setRules()
			f.want(hub, webBinding, scheduledReason, "Unschedulable")
			f.wantIn(web, "a=2 b=2")
		},
		"scaled to zero, the object stays": func(f *fleet) {
			f.propagate(deployment(web, 1), twoToOne)
			scale(f, 0)
			f.wantIn(web, "a=0")
			scale(f, 3)
			f.wantIn(web, "a=2 b=1")
		},
		"an unsupported change leaves the copies as they are": func(f *fleet) {
			f.propagate(deployment(web, 1))
			f.patch("ClusterPropagationPolicy all", "spec: {schedulerName: mine, "+to("a")+"}")
			scale(f, 2)
			f.wantIn(web, "a=1 b=1")
		},
		"an outage moves nothing, and a removal waits for its end": func(f *fleet) {
			f.propagate(deployment(web, 4), even)
			f.apply(readiness("a", "False"))
			f.wantIn(web, "a=2 b=2")
			f.delete(hub, web)
			f.wantIn(web, "a=2")
			f.apply(readiness("a", "True"))
			f.wantIn(web, "")
		},
		"a missing list of clusters deletes no copy": func(f *fleet) {
			f.propagate(deployment(web, 1))
			f.restart(func(all []object) []object {
				return slices.DeleteFunc(all, func(o object) bool { return o.GetKind() == "Cluster" })
			})
			f.wantIn(web, "a=1 b=1")
			f.apply(obj("Cluster a"), obj("Cluster b"))
			f.want(hub, webBinding, "status.conditions[type=FullyApplied].status", "True")
		},
	}.run(t)
}
