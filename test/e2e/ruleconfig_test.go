package e2e

import (
	"context"

	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/test/internal/testbed"
)

const (
	rulesRef       = "configmap/tenure-system/$NS"
	rulesStatusRef = "configmap/tenure-system/" + rulestore.StatusName
)

// rulesYAML returns a rule ConfigMap named $NS, with one rule on each line from the fourth on.
func rulesYAML(namespace string, rules ...string) string {
	return testbed.RuleConfigMap(namespace, "$NS", rules...)
}

// applyRules replaces the sandbox's rules, each a YAML flow mapping.
func (s *sandbox) applyRules(rules ...string) {
	s.t.Helper()
	s.hub.apply(rulesYAML(testbed.TenureNamespace, rules...))
}

// setRules is applyRules, and waits until they are in force.
func (s *sandbox) setRules(rules ...string) {
	s.t.Helper()
	s.applyRules(rules...)
	s.awaitRules()
}

// awaitRules waits until the controller runs on the rule ConfigMaps as they are.
func (s *sandbox) awaitRules() {
	s.t.Helper()
	s.eventually(func() error {
		store, err := rulestore.Read(context.Background(), s.hub.Client)
		must(s.t, err)
		compiled, err := engine.Compile(store.Files()...)
		must(s.t, err)
		return s.wantMetricOfAll(1, "tenure_rules_info", compiled.Rules().Revision())
	})
}
