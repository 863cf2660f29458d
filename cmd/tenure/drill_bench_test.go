//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkGrowthDrill tries each of 100 clusters and each of their 10 regions, with 200 applications and with 2,000.
func BenchmarkGrowthDrill(b *testing.B) {
	growth(b, growingLoad{"100-clusters", 200, func(tb testing.TB, n int) func() {
		return commandOf(tb, "drill", fmt.Sprintf("of the 110 failures tried.\n%d applications", n), "-f=", drillFleet(n))
	}})
}

// drillFleet has 100 clusters in 10 regions, and applications of a Deployment and a Service. They have a policy each, and ten share a namespace.
// One in 200 is in every cluster. The others take turns at five ways to be in one to three.
func drillFleet(applications int) string {
	var fleet strings.Builder
	for i := range 100 {
		fmt.Fprintf(&fleet, drillCluster, i, i%10)
	}
	for i := range applications {
		const failover = "failover: {cluster: {}}, "
		a, b, c := i%100, (i+i/100+1)%100, (i+i/100+53)%100
		inThree := fmt.Sprintf("clusterAffinity: {clusterNames: [c%02d, c%02d, c%02d]}", a, b, c)
		spec := []string{
			failover + "placement: {" + inThree + ", replicaScheduling: {replicaSchedulingType: Divided}}",
			failover + "placement: {" + inThree + ", replicaScheduling: {replicaDivisionPreference: Aggregated}, spreadConstraints: [{maxGroups: 2}]}",
			failover + fmt.Sprintf("placement: {clusterAffinities: [{affinityName: own, clusterNames: [c%02d]}, {affinityName: spare, clusterNames: [c%02d]}]}", a, b),
			failover + fmt.Sprintf("placement: {clusterAffinity: {labelSelector: {matchLabels: {region: r%d}}}, spreadConstraints: [{maxGroups: 1}]}", i/5%10),
			"placement: {" + inThree + "}",
		}[(i+i/100)%5]
		if i%200 == 199 {
			spec = "placement: {}"
		}
		fmt.Fprintf(&fleet, drillApplication, fmt.Sprintf("app%04d", i), fmt.Sprintf("team%03d", i/10), spec)
	}
	return fleet.String()
}

const (
	drillCluster = `---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: c%02d, labels: {region: r%d}}
status: {resourceSummary: {allocatable: {cpu: "200", pods: "2000"}}}
`
	drillApplication = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  replicas: 6
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: app, image: nginx, resources: {requests: {cpu: 100m}}}]}
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s, namespace: %[2]s}
spec: {selector: {app: %[1]s}, ports: [{port: 80}]}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: %[1]s, namespace: %[2]s}
spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: %[1]s}, {apiVersion: v1, kind: Service, name: %[1]s}], %[3]s}
`
)
