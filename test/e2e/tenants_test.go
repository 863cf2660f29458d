package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// TestSharedHub has a hub that is an ordinary cluster with tenants, one member in push mode and one in pull mode.
func TestSharedHub(t *testing.T) {
	t.Parallel()
	f := (&fleet{ordinaryHub: true}).ownedBy(t)
	must(t, f.start("member1", "member2"))
	hub := f.servers[0]
	first := f.sandbox(t)
	first.awaitReady("member1", "member2")
	first.whileDown(func() { must(t, hub.StoreApart(t.Context(), "/replicationcontrollers")) })
	_, err := hub.StartControllerManager("deployment", "replicaset", "endpoint", "endpointslice")
	must(t, err)
	first.pull(first.member2)

	for _, story := range []struct {
		name string
		run  func(*sandbox)
	}{
		{"a namespace cannot lift its limits", limitsHold},
		{"limits that a namespace has taken come back", limitsComeBack},
		{"a limit without its policy stays until it is handed over", limitsOutlastTheirPolicy},
		{"large objects hold up no other namespace", largeObjectsHoldUpNobody},
		{"no hash gives a Secret away", noHashGivesASecretAway},
		{"a Lazy policy sees the edit of a kind that is stored apart", lazySeesAnotherStore},
		{"what k3s writes is Kubernetes' own", k3sIsKubernetes},
		{"marks that the hub's controllers copy cause no writes", copiedMarksRest},
		{"a Pod is sent without the hub's node", podLeavesItsNode},
	} {
		t.Run(story.name, func(t *testing.T) { story.run(f.sandbox(t)) })
	}
}

const (
	quota   = "resourcequota/pods"
	reader  = "role/reader"
	barrier = "networkpolicy/barrier"

	selectLimits = `resourceSelectors: [{apiVersion: v1, kind: ResourceQuota, namespace: $NS, name: pods},
  {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, namespace: $NS, name: reader},
  {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, namespace: $NS, name: barrier}], `
)

func (s *sandbox) applyLimits() {
	s.t.Helper()
	s.hub.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: '5'}}}",
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}",
		"{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: barrier}, spec: {podSelector: {}, policyTypes: [Ingress]}}")
}

func plaintextOverride(name, apiVersion, kind, overrider string) string {
	return fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: %s},
  spec: {resourceSelectors: [{apiVersion: %s, kind: %s}], overrideRules: [{overriders: {plaintext: [{%s}]}}]}}`, name, apiVersion, kind, overrider)
}

// expectLimits edits the limits, so that what the members then have was planned with all of the namespace's policies.
func (s *sandbox) expectLimits() {
	s.t.Helper()
	const edit = "metadata: {labels: {edited: later}}"
	for limit, want := range map[string]string{
		quota: "spec: {hard: {pods: '5'}}", reader: "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]", barrier: "spec: {ingress: null}",
	} {
		s.hub.patch(limit, edit)
		for _, member := range s.members {
			member.await(limit, edit)
			member.expect(limit, want)
		}
	}
}

func limitsOutlastTheirPolicy(s *sandbox) {
	s.clusterPolicy(selectLimits + toBoth)
	s.applyLimits()
	s.awaitApplied(quota, reader, barrier)
	s.policy("take", selectLimits+toMember2)
	s.hub.awaitEvent("propagationpolicy/take", `ClaimDenied: Rule "no-claims-of-limits"`)

	s.hub.delete("clusterpropagationpolicy/$NS")
	s.hub.await(s.bindingOf(barrier), "metadata: {annotations: {tenure.dev/previous-kind: ClusterPropagationPolicy}}")
	s.restart()
	for _, member := range s.members {
		member.get(barrier)
	}

	s.hub.patch(s.bindingOf(barrier), "metadata: {annotations: {tenure.dev/previous-kind: null}}")
	s.member1.awaitGone(barrier)
	s.member1.get(quota)
}

func limitsHold(s *sandbox) {
	s.clusterPolicy(selectLimits + toBoth)
	s.applyLimits()
	s.awaitApplied(quota, reader, barrier)

	s.hub.apply(
		plaintextOverride("quota", "v1", "ResourceQuota", "operator: replace, path: /spec/hard/pods, value: '5000'"),
		plaintextOverride("role", "rbac.authorization.k8s.io/v1", "Role", "operator: replace, path: /rules, value: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]"),
		plaintextOverride("network", "networking.k8s.io/v1", "NetworkPolicy", "operator: add, path: /spec/ingress, value: [{}]"),
		plaintextOverride("broken", "v1", "ResourceQuota", "operator: replace, path: /no/such, value: 1"))
	s.policy("take", selectLimits+"preemption: Always, priority: 100, suspension: {dispatching: true}, "+toMember2)
	for policy, rule := range map[string]string{"quota": "access", "role": "access", "broken": "access", "network": "limits"} {
		s.hub.awaitEvent("overridepolicy/"+policy, `OverrideDenied: Rule "no-overrides-of-`+rule)
	}
	s.hub.awaitEvent("propagationpolicy/take", `ClaimDenied: Rule "no-claims-of-limits"`)
	s.expectLimits()
	wantText(s.t, s.runOK("explain", quota, "-n", s.ns),
		"take: its claim is denied", "no-claims-of-limits", "quota, which may not change the object", "no-overrides-of-access")
	s.awaitCounted("tenure_decisions_total", `rule="no-overrides-of-access"`)

	s.awaitRest()
	writes := s.writes()
	s.restart()
	s.expectNone(writes())
}

func limitsComeBack(s *sandbox) {
	s.policy("first", selectLimits+toMember2)
	s.hub.apply(plaintextOverride("network", "networking.k8s.io/v1", "NetworkPolicy", "operator: add, path: /spec/ingress, value: [{}]"))
	s.applyLimits()
	s.member2.await(barrier, "spec: {ingress: [{}]}")
	s.policy("first", selectLimits+"suspension: {dispatching: true}, "+toMember2)
	s.hub.await(s.bindingOf(barrier), "spec: {suspension: {dispatching: true}}")

	s.whileDown(func() { s.clusterPolicy(selectLimits + "activationPreference: Lazy, " + toBoth) })
	for _, member := range s.members {
		member.await(barrier, "spec: {ingress: null}")
	}
	s.expectLimits()
}

// largeStatefulSet has as many volumes as claim templates, and mounts the ConfigMap settings.
func largeStatefulSet(name string, size int) string {
	var volumes, claims strings.Builder
	for i := range size {
		fmt.Fprintf(&volumes, `{"name": "v%d", "persistentVolumeClaim": {"claimName": "c%d"}},`, i, i)
		fmt.Fprintf(&claims, `{"metadata": {"name": "c%d"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}}},`, i)
	}
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: %s}, spec: {selector: {matchLabels: {app: db}}, volumeClaimTemplates: [%s],
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: a, image: a}], volumes: [%s {name: s, configMap: {name: settings}}]}}}}`,
		name, claims.String(), volumes.String())
}

func largeObjectsHoldUpNobody(s *sandbox) {
	// One is enough, and an API server takes seconds for each write of it.
	s.hub.apply(configMapYAML("settings", "1"), largeStatefulSet("db", 2000))
	s.policy("sets", "resourceSelectors: [{apiVersion: apps/v1, kind: StatefulSet}], propagateDeps: true, "+toBoth)
	s.awaitApplied("statefulset/db", "configmap/settings")

	s.setRules(`{name: costly, match: {kinds: [Secret]}, prune: [{path: "data[*]", where: "!object.data.large.contains(object.data.large)"}]}`)
	const workers = 8
	values := "large: " + strings.Repeat("x", 4000)
	for i := range 100 {
		values += fmt.Sprintf(", key%d: value", i)
	}
	for i := range workers {
		s.hub.apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: large%d}, stringData: {%s}}", i, values))
	}
	s.policy("secrets", "resourceSelectors: [{apiVersion: v1, kind: Secret}], "+toBoth)
	other := s.sandbox(s.t)
	other.policy("all", "resourceSelectors: [{apiVersion: v1, kind: Secret}], "+toBoth)
	other.hub.apply("{apiVersion: v1, kind: Secret, metadata: {name: small}, stringData: {large: x}}")
	other.awaitApplied("secret/small")
	for i := range workers {
		wantText(s.t, s.hub.awaitEvent(fmt.Sprint("secret/large", i), "RuleFailed"), `"costly"`, "cost budget")
	}
}

// What does not change with the key could be made again by whoever guesses the value.
func noHashGivesASecretAway(s *sandbox) {
	const secret, key = "secret/login", "secret/tenure-system/tenure-hash-key"
	const selectSecrets = "resourceSelectors: [{apiVersion: v1, kind: Secret}], activationPreference: Lazy, "
	lastEdit := func(ref string) string { return s.hub.get(ref).GetAnnotations()["tenure.dev/last-edit"] }
	changesWithTheKey := func(ref string) {
		s.t.Helper()
		s.awaitRest()
		before := lastEdit(ref)
		s.whileDown(func() { s.hub.delete(key) })
		s.eventually(func() error {
			if now := lastEdit(ref); now == before {
				return fmt.Errorf("%s has %q under either key", ref, now)
			}
			return nil
		})
		s.awaitRest()
	}

	s.hub.apply("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {pin: '1234'}}")
	s.policy("lazy", selectSecrets+toMember1)
	s.hub.await(secret, "metadata: {annotations: {propagationpolicy.karmada.io/name: lazy}}")
	changesWithTheKey(secret)
	s.hub.expectGone(s.bindingOf(secret))

	s.hub.patch(secret, "data: {pin: YQ==}")
	s.member1.await(secret, "data: {pin: YQ==}")
	s.policy("lazy", selectSecrets+toBoth)
	changesWithTheKey(s.bindingOf(secret))
	s.member2.expectGone(secret)
	wantText(s.t, s.runOK("explain", secret, "-n", s.ns), "waits for the object's next edit")

	writes := s.writes()
	s.restart()
	s.expectNone(writes())
	s.whileDown(func() { s.hub.patch(secret, "data: {pin: Yg==}") })
	s.member2.await(secret, "data: {pin: Yg==}")
}

func lazySeesAnotherStore(s *sandbox) {
	s.policy("lazy", "resourceSelectors: [{apiVersion: v1, kind: ReplicationController}], activationPreference: Lazy, "+toBoth)
	s.awaitLaterSecond("propagationpolicy/lazy")
	s.whileDown(func() {
		s.hub.apply(`{apiVersion: v1, kind: ReplicationController, metadata: {name: old},
  spec: {template: {metadata: {labels: {app: old}}, spec: {containers: [{name: a, image: a}]}}}}`)
	})
	s.awaitApplied("replicationcontroller/old")

	// The controller finds a changed policy and an edit together, and the edit has the far lower resourceVersion.
	s.whileDown(func() {
		s.policy("lazy", "resourceSelectors: [{apiVersion: v1, kind: ReplicationController}], activationPreference: Lazy, "+toMember2)
		s.awaitLaterSecond("propagationpolicy/lazy")
		s.hub.patch("replicationcontroller/old", "metadata: {labels: {edited: later}}")
	})
	s.hub.await(s.bindingOf("replicationcontroller/old"), "spec: {clusters: [{name: member2}]}")
	s.member2.await("replicationcontroller/old", "metadata: {labels: {edited: later}}")
}

// awaitLaterSecond waits until a write would get a later timestamp than any of an object's.
func (s *sandbox) awaitLaterSecond(ref string) {
	s.t.Helper()
	for _, entry := range s.hub.get(ref).GetManagedFields() {
		time.Sleep(time.Until(entry.Time.Add(time.Second)))
	}
}

func k3sIsKubernetes(s *sandbox) {
	s.hub.apply(configMapYAML("older", "1"))
	s.hub.kubectl("create", "configmap", "generated", "--from-literal=key=1", "--field-manager=k3s")
	s.policy("lazy", selectConfigMaps+"activationPreference: Lazy, "+toBoth)
	s.hub.awaitEvent("propagationpolicy/lazy", `ClaimDenied: Rule "generated-by-the-hub"`)
	s.hub.await("configmap/older", "metadata: {annotations: {propagationpolicy.karmada.io/name: lazy}}")
	s.hub.patchAs("k3s", "configmap/older", "metadata: {annotations: {revision: '2'}}")
	s.hub.apply(configMapYAML("newer", "1"))
	s.awaitApplied("configmap/newer")
	s.awaitRest()
	s.hub.expectGone(s.bindingOf("configmap/older"))
}

func copiedMarksRest(s *sandbox) {
	labelled := func(name string) string {
		return strings.Replace(deploymentYAML(name, 1), "metadata: {name: "+name+"}", "metadata: {name: "+name+", labels: {app: "+name+"}}", 1)
	}
	anyKind := func(app string) string {
		return "resourceSelectors: [{apiVersion: '*', kind: '*', labelSelector: {matchLabels: {app: " + app + "}}}], "
	}
	s.hub.apply(labelled("web"), labelled("waiting"),
		"{apiVersion: v1, kind: Service, metadata: {name: web, labels: {app: web}}, spec: {selector: {app: web}, ports: [{port: 80}]}}")
	s.policy("web", anyKind("web")+toBoth)
	s.awaitApplied(web, "service/web")
	s.policy("lazy", anyKind("waiting")+"activationPreference: Lazy, "+toBoth)
	for kind, mark := range map[string]string{"endpointslices": "propagationpolicy.karmada.io/permanent-id", "replicasets": "tenure.dev/last-edit"} {
		s.eventually(func() error {
			if !strings.Contains(s.hub.kubectl("get", kind, "-o", "yaml"), mark) {
				return fmt.Errorf("none of the hub's %s has %s", kind, mark)
			}
			return nil
		})
	}
	s.awaitRest()
	writes := s.writes()
	s.restart()
	s.expectNone(writes())
}

func podLeavesItsNode(s *sandbox) {
	s.hub.apply("{apiVersion: v1, kind: Pod, metadata: {name: scheduled}, spec: {containers: [{name: a, image: a}]}}",
		"{apiVersion: v1, kind: Pod, metadata: {name: pinned}, spec: {nodeName: chosen, containers: [{name: a, image: a}]}}")
	s.hub.kubectl("create", "-f", s.tempFile("{apiVersion: v1, kind: Binding, metadata: {name: scheduled}, target: {kind: Node, name: hub-node}}"))
	s.hub.expect("pod/scheduled", "spec: {nodeName: hub-node}")
	s.policy("pods", "resourceSelectors: [{apiVersion: v1, kind: Pod}], "+toBoth)
	s.awaitApplied("pod/scheduled", "pod/pinned")
	for _, member := range s.members {
		member.expect("pod/scheduled", "spec: {nodeName: null}")
		member.expect("pod/pinned", "spec: {nodeName: chosen}")
	}
}
