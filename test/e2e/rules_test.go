package e2e

import (
	"strings"
	"testing"
)

func TestRuleEdits(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	const dropLabel = `{name: drop-label, prune: [metadata.labels.internal, metadata.labels.shared]}`
	s.hub.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: app, labels: {internal: x, shared: x}}}")
	s.policy("app", selectApp+toMember1)
	s.awaitApplied(app)
	must(t, s.member1.Apply(t.Context(), s.expand("{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: $NS, labels: {shared: x}}}")))

	t.Log("a labelled ConfigMap in another namespace has no effect")
	s.hub.apply(rulesYAML("$NS", dropLabel))
	s.settle()
	s.member1.expect(app, "metadata: {labels: {internal: x}}")

	t.Log("a new prune rule removes what only Tenure had set")
	s.setRules(dropLabel)
	s.member1.await(app, "metadata: {labels: {internal: null, shared: x}}")
	s.awaitCounted("tenure_decisions_total", `action="prune"`, `rule="drop-label"`)
	s.awaitCounted("tenure_member_writes_total", `cluster="member1"`, `result="success"`)

	t.Log("a broken edit is refused, also after a restart")
	s.applyRules("{name: fine, claim: deny}", `{name: broken, when: "objet.kind == ''", claim: deny}`)
	if event := s.hub.awaitEvent(rulesRef, "RulesRefused: key rules.yaml, line 5:"); !strings.Contains(event, "objet") {
		t.Errorf("the Event does not give the cause: %s", event)
	}
	s.awaitRest()
	writes := s.writes()
	s.restart()
	s.awaitRest()
	s.expectNone(writes())
	must(t, s.wantMetric(1, "tenure_rules_refused"))
	s.hub.patch(app, "data: {after: restart}")
	s.member1.await(app, "{metadata: {labels: {internal: null}}, data: {after: restart}}")

	t.Log("deleting the ConfigMap ends its rules")
	s.hub.delete(rulesRef)
	s.member1.await(app, "metadata: {labels: {internal: x}}")
	s.hub.expect(rulesStatusRef, "data: {error: null}")
	must(t, s.wantMetric(0, "tenure_rules_refused"))
}
