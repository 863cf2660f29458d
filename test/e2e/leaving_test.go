package e2e

import (
	"fmt"
	"testing"
)

func TestJoinUnjoinUninstall(t *testing.T) {
	t.Parallel()
	s := newFleet(t, "member1").sandbox(t)
	const preserved = `data: {key: "1"}`
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+"conflictResolution: Overwrite, "+toMember1)
	s.awaitApplied(app)
	same := fmt.Sprintf("metadata: {uid: %s}", s.member1.get(app).GetUID())

	s.runOK("unjoin", "member1", "--patience", patience.String())
	s.hub.expectGone("cluster/member1")
	s.hub.expectGone(s.workOf(app, "member1"))
	s.member1.expectLetGo(app, preserved)
	s.hub.await(s.bindingOf(app), "spec: {clusters: null}")

	s.runOK("join", "member1", "--cluster-kubeconfig", s.member1.Kubeconfig)
	s.member1.await(app, `metadata: {labels: {karmada.io/managed: "true"}}`)
	s.awaitApplied(app)

	s.runOK("uninstall", "--patience", patience.String())
	s.hub.expectGone("customresourcedefinition/works.work.karmada.io")
	s.member1.expectLetGo(app, preserved)
	s.member1.expect(app, same)
}
