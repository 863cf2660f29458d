package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestExplainAndRulesOnALiveHub(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.setRules(`{name: local-scale, when: "object.metadata.namespace == '$NS'", retain: [spec.replicas]}`)
	s.member2.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}", deploymentYAML("web", 1))
	s.hub.apply(deploymentYAML("web", 2))
	s.policy("first", selectDeployments+toBoth)
	s.member1.await("deployment/web", "spec: {replicas: 2}")
	s.member1.patch("deployment/web", "spec: {replicas: 9}")
	s.policy("second", selectDeployments+"priority: 5, "+toMember2)

	var live struct {
		Metadata struct{ Revision, Refused string }
	}
	s.runJSON(&live, 0, "rules", "--live")
	must(t, s.wantMetric(1, "tenure_rules_info", live.Metadata.Revision))
	s.applyRules(`{name: broken, when: "(", claim: deny}`)
	s.eventually(func() error {
		if s.hub.get(rulesStatusRef).Object["data"].(map[string]any)["error"] == nil {
			return fmt.Errorf("%s has no error", rulesStatusRef)
		}
		return nil
	})
	stdout, _, code := s.run("rules", "--kubeconfig", s.hub.Kubeconfig)
	wantText(t, fmt.Sprint(stdout, "exit ", code), "local-scale", "Revision "+live.Metadata.Revision+" is in effect", s.ns+"/rules.yaml:4", "exit 1")

	// The last good set answers, on the hub and in a dump of it.
	const retained = "= retained spec.replicas: 9  [local-scale]"
	wantText(t, s.runOK("explain", "deploy/web", "-n", s.ns),
		"claimed by PropagationPolicy "+s.ns+"/first", "/second: it ranks higher, but may not preempt",
		retained, "not applied (Conflict)", "member3: not there, as the cluster is not selected")
	var dump []string
	for _, ref := range []string{rulesRef, rulesStatusRef, "deployment/web", "propagationpolicy/first", s.bindingOf("deployment/web"), s.workOf("deployment/web", "member1")} {
		dump = append(dump, s.asJSON(s.hub.get(ref)))
	}
	wantText(t, s.runOK("explain", "deploy/web", "-n", s.ns, "-f", s.tempFile(strings.Join(dump, "\n")),
		"--member", "member1="+s.tempFile(s.asJSON(s.member1.get("deployment/web")))), retained)

	_, stderr, code := s.run("explain", "deploy/nothing", "-n", s.ns)
	wantText(t, fmt.Sprint(stderr, "exit ", code), "there is no Deployment "+s.ns+"/nothing on the hub", "exit 2")
}
