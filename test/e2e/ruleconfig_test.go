package e2e

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/rules"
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

// awaitRules waits until the controller runs on the rule ConfigMaps as they are. If it holds them, they are approved.
func (s *sandbox) awaitRules() {
	s.t.Helper()
	s.eventually(func() error {
		revision, status := s.editedRules()
		if status.Held != nil && status.Held.Revision == revision {
			s.approveRules(revision)
		}
		return s.wantMetricOfAll(1, "tenure_rules_info", revision)
	})
}

// awaitJudgement waits for the trial of the rule ConfigMaps as they are. It returns what holds them, or nil if they are in force.
func (s *sandbox) awaitJudgement() (held *engine.Judgement) {
	s.t.Helper()
	s.eventually(func() error {
		revision, status := s.editedRules()
		if status.Held == nil || status.Held.Revision != revision {
			return s.wantMetricOfAll(1, "tenure_rules_info", revision)
		}
		held = &status.Held.Judgement
		return nil
	})
	return held
}

// editedRules returns the revision of the rule ConfigMaps, or "" if they have a fault, and what the controller has stored.
func (s *sandbox) editedRules() (revision string, _ rulestore.Status) {
	s.t.Helper()
	store, err := rulestore.Read(context.Background(), s.hub.Client)
	must(s.t, err)
	status, err := store.Status()
	must(s.t, err)
	if compiled, err := engine.Compile(store.Files()...); err == nil {
		revision = compiled.Rules().Revision()
	}
	return revision, status
}

func (s *sandbox) approveRules(revision string) {
	s.t.Helper()
	s.hub.patch(rulesStatusRef, fmt.Sprintf("metadata: {annotations: {%s: %q}}", rules.ApprovedAnnotation, revision))
}

// wipe deletes what the test has applied to the hub. Rules that go with that must not be held, and stay in force for the next test.
func (s *sandbox) wipe() {
	hadRules := slices.ContainsFunc(s.hub.applied, func(object *unstructured.Unstructured) bool { return object.GetLabels()[rules.Label] == "true" })
	s.hub.wipe()
	if !hadRules {
		return
	}
	if revision, status := s.editedRules(); status.Revision != "" {
		s.approveRules(revision)
	}
}
