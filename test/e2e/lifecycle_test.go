package e2e

import "testing"

func TestLifecycle(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const app = "configmap/app"
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+toBoth)
	s.awaitApplied(app)
	s.member1.expect(app, `data: {key: "1"}`)
	s.member1.expect("namespace/$NS", "metadata: {labels: {team: $NS}}")
	s.hub.awaitEvent(app, "Claimed")

	s.hub.apply(configMapYAML("app", "2"))
	s.member2.await(app, `data: {key: "2"}`)
	s.settle()
	s.member3.expectGone(app)

	s.policy("app", selectConfigMaps+toMember2)
	s.member1.awaitGone(app)
	s.hub.awaitGone(s.workOf(app, "member1"))

	s.hub.delete(app)
	s.member2.awaitGone(app)
	s.hub.awaitGone(s.bindingOf(app))
	s.hub.awaitGone(s.workOf(app, "member2"))
}
