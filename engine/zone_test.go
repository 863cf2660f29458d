package engine_test

import "testing"

func TestZoneIsOneOfTheZones(t *testing.T) {
	byZone := func(operator string) string {
		return "placement: {clusterAffinity: {fieldSelector: {matchExpressions: [{key: zone, operator: " + operator + ", values: [eu-1]}]}}}"
	}
	for name, tc := range map[string]struct{ cluster, rule, policy, where string }{
		"In":           {"zone: eu-1", "", byZone("In"), "a=1"},
		"NotIn":        {"zone: eu-1", "", byZone("NotIn"), "b=1"},
		"beside zones": {"zone: eu-1, zones: [eu-2]", "", byZone("NotIn"), "b=1"},
		"for a rule":   {"zone: eu-1", `{name: not-there, when: "'eu-1' in cluster.?spec.?zones.orValue([])", place: deny}`, "", "b=1"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			if tc.rule != "" {
				f.setRules(tc.rule)
			}
			f.patch("Cluster a", "spec: {"+tc.cluster+"}")
			f.propagate(deployment(web, 1), tc.policy)
			f.wantIn(web, tc.where)
		})
	}
}
