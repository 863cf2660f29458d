package engine_test

import "testing"

func TestUnknownCapacity(t *testing.T) {
	stories := outcomes{
		"it is ample if only a cluster that is not selected reports any": func(f *fleet) {
			f.apply(withCPUs("c", 1))
			f.propagate(deployment(web, 6), "placement: {clusterAffinity: {exclude: [c]}, replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}}")
			f.wantIn(web, "a=3 b=3")
		},
		"a cluster keeps what it runs, and gets no more": func(f *fleet) {
			f.propagate(deployment(web, 4), dynamic)
			f.apply(withCPUs("b", 10))
			f.patch(web, "spec: {replicas: 8}")
			f.wantIn(web, "a=2 b=6")
		},
	}
	for name, placement := range map[string]string{"dynamic weights": dynamic, "Aggregated": aggregated} {
		stories[name+": it is no room beside a cluster that reports some"] = func(f *fleet) {
			f.apply(withCPUs("b", 10))
			f.propagate(deployment(web, 6), placement)
			f.wantIn(web, "b=6")
			f.patch(web, "spec: {replicas: 20}")
			f.want(hub, webBinding, scheduledReason, "Unschedulable")
		}
	}
	stories.run(t)
}
