package main

import (
	"fmt"
	"testing"
)

// BenchmarkGrowthApplication delivers one application, of which half is Deployments, to three clusters.
func BenchmarkGrowthApplication(b *testing.B) {
	const settings = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: app#, labels: {team: one}}\ndata: {key: value}\n"
	var loads []growingLoad
	for _, c := range []struct {
		name, annotations, placement string
		clusters                     int
	}{
		{"plain", "", "", 3},
		{"staged", "tenure.dev/rollout-by: site", "", 3},
		{"maxGroups", "", "spreadConstraints: [{spreadByField: cluster, minGroups: 1, maxGroups: 1}]", 1},
	} {
		loads = append(loads, growingLoad{c.name, 100, func(tb testing.TB, n int) func() {
			policy := policyDocument("PropagationPolicy", "shop, annotations: {"+c.annotations+"}",
				"resourceSelectors: [{apiVersion: '*', kind: '*', labelSelector: {matchLabels: {team: one}}}], placement: {"+c.placement+"}")
			return evalOf(tb, fmt.Sprintf("copies: %d created", c.clusters*n), "-f=", times(3, numberedCluster)+times(n/2, numberedDeployment+settings)+policy)
		}})
	}
	growth(b, loads...)
}
