package e2e

import (
	"fmt"
	"slices"
	"testing"

	"tenure.dev/tenure/test/internal/testbed"
)

// consumerYAML is a Deployment that reads the ConfigMap settings and runs as the ServiceAccount app.
func consumerYAML(name string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {selector: {matchLabels: {app: %[1]s}}, template: {
  metadata: {labels: {app: %[1]s}}, spec: {serviceAccountName: app, containers: [{name: app, image: app, envFrom: [{configMapRef: {name: settings}}]}]}}}}`, name)
}

func (s *sandbox) withDependencies(deployment, placement string) {
	s.t.Helper()
	s.policy(deployment, "propagateDeps: true, resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: "+deployment+"}], "+placement)
}

// expectOrder fails unless the first write to each resource that succeeded came in this order.
// Deletions do not count: an earlier test may still be cleaning up.
func expectOrder(t *testing.T, writes []testbed.Write, resources ...string) {
	t.Helper()
	var firsts []int
	for _, resource := range resources {
		firsts = append(firsts, slices.IndexFunc(writes, func(w testbed.Write) bool { return w.Resource == resource && w.Verb != "delete" && w.Code < 300 }))
	}
	if slices.Contains(firsts, -1) || !slices.IsSorted(firsts) {
		t.Errorf("want %v in this order, got %v", resources, writes)
	}
}

func TestDependencies(t *testing.T) {
	f := borrowFleet(t)
	const settings, account = "configmap/settings", "serviceaccount/app"
	const accountYAML = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}"

	t.Run("they go ahead of the workload, and follow their edits", func(t *testing.T) {
		s := f.sandbox(t)
		s.awaitRest() // The test before has changed the member's credentials, and a new connection ends the requests of the old.
		writes := s.member1.writes()
		s.hub.apply(configMapYAML("settings", "1"), configMapYAML("unrelated", "1"), accountYAML, consumerYAML("web"))
		s.withDependencies("web", toMember1)
		s.awaitApplied("deployment/web")
		expectOrder(t, writes(), "configmaps", "deployments")
		expectOrder(t, writes(), "serviceaccounts", "deployments")
		s.hub.expect(s.bindingOf(settings), "spec: {requiredBy: [{name: web-deployment, clusters: [{name: member1}]}]}")
		s.hub.patch(settings, `data: {key: "2"}`)
		s.member1.await(settings, `data: {key: "2"}`)
		s.member1.expectGone("configmap/unrelated")
		s.member2.expectGone(settings)
		s.hub.delete("deployment/web")
		s.member1.awaitGone(settings)
		s.member1.awaitGone(account)
		s.hub.awaitGone(s.bindingOf(settings))
		s.hub.expect(settings, `data: {key: "2"}`)
	})

	t.Run("a shared one stays while either needs it, also across a restart and while the rules load", func(t *testing.T) {
		s := f.sandbox(t)
		s.hub.apply(configMapYAML("settings", "1"), consumerYAML("web"), consumerYAML("api"))
		s.withDependencies("web", toBoth)
		s.withDependencies("api", toMember1)
		s.awaitApplied("deployment/web", "deployment/api", settings)
		s.awaitRest()
		all := s.writes()
		s.restart()
		s.expectNone(all())

		writes := s.member1.writesTo(settings)
		s.whileDown(func() {
			s.hub.delete("deployment/web")
			s.applyRules(`{name: broken, when: "(", claim: deny}`)
		})
		s.setRules(`{name: mended, when: "false", claim: deny}`)
		s.member2.awaitGone(settings)
		s.restart()
		s.expectNone(writes())
		s.hub.delete("deployment/api")
		s.member1.awaitGone(settings)
	})

	t.Run("one that comes later, or that only an override names, arrives", func(t *testing.T) {
		s, other := f.sandbox(t), f.sandbox(t)
		other.hub.apply(configMapYAML("settings", "theirs"), configMapYAML("local", "theirs"))
		s.hub.apply(consumerYAML("web"))
		s.withDependencies("web", toBoth)
		s.awaitApplied("deployment/web")
		s.hub.apply(configMapYAML("settings", "1"), configMapYAML("local", "1"))
		s.member1.await(settings, "")
		s.member2.await(settings, "")
		s.hub.apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: local}, spec: {` + selectDeployments + `overrideRules: [{
  targetCluster: {clusterNames: [member2]}, overriders: {plaintext: [{operator: replace, path: /spec/template/spec/containers/0/envFrom/0/configMapRef/name, value: local}]}}]}}`)
		s.member2.await("configmap/local", `data: {key: "1"}`)
		rolled := s.member2.await("deployment/web", "spec: {template: {spec: {containers: [{envFrom: [{configMapRef: {name: local}}]}]}}}")
		s.settle()
		s.member2.expect(settings, "") // The old pods need it until the new ones work.
		s.member2.patchStatus("deployment/web", fmt.Sprintf(
			"status: {observedGeneration: %d, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}", rolled.GetGeneration()))
		s.member2.awaitGone(settings)
		s.member1.expectGone("configmap/local")
		other.hub.expectGone(other.bindingOf(settings))
		other.hub.expectGone(other.bindingOf("configmap/local"))
	})
}

// The fleet is the test's own, because a Namespace stays.
func TestOneSelectorTakesAnAddOnOfAnyKinds(t *testing.T) {
	t.Parallel()
	s := newFleet(t, "member1").sandbox(t)
	writes := s.member1.writes()
	s.hub.apply(gadgetCRD, gadgetYAML, configMapYAML("unlabelled", "1"),
		"{apiVersion: v1, kind: Namespace, metadata: {name: $NS-system, labels: {app: $NS}}}",
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator, namespace: $NS-system, labels: {app: $NS}}}",
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS, labels: {app: $NS}}}")
	s.clusterPolicy(selectByLabel + toMember1)
	s.awaitApplied(gadget, "serviceaccount/$NS-system/operator", "clusterrole/$NS")
	expectOrder(t, writes(), "customresourcedefinitions", "gadgets")
	s.member1.expect("namespace/$NS-system", "metadata: {labels: {app: $NS}}")
	s.member1.expectGone("configmap/unlabelled")

	s.awaitRest()
	all := s.writes()
	s.restart()
	s.expectNone(all())
	s.hub.delete("serviceaccount/$NS-system/operator")
	s.member1.awaitGone("serviceaccount/$NS-system/operator")
}
