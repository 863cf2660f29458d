package e2e

import "testing"

// override applies an OverridePolicy for ConfigMaps that replaces a value in member1.
func (s *sandbox) override(name, path, value string) {
	s.t.Helper()
	s.hub.apply("{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: " + name + "}, spec: {" + selectConfigMaps +
		"overrideRules: [{targetCluster: {clusterNames: [member1]}, overriders: {plaintext: [{operator: replace, path: " + path + ", value: " + value + "}]}}]}}")
}

func TestValuesForEachCluster(t *testing.T) {
	f := borrowFleet(t)
	const settings = "configmap/settings"
	start := func(t *testing.T) *sandbox {
		s := f.sandbox(t)
		s.hub.apply(configMapYAML("settings", "hub"))
		s.policy("app", selectConfigMaps+toBoth)
		s.awaitApplied(settings)
		return s
	}

	t.Run("an override's creation, edit and deletion reach the copy", func(t *testing.T) {
		s := start(t)
		others := s.member2.writesTo(settings)
		s.override("local", "/data/key", "one")
		s.member1.await(settings, "data: {key: one}")
		wantText(t, s.runOK("explain", settings, "-n", s.ns), "OverridePolicy", "local", "data.key")
		s.override("local", "/data/key", "two")
		s.member1.await(settings, "data: {key: two}")
		s.awaitRest()
		writes := s.writes()
		s.restart()
		s.expectNone(writes())
		s.whileDown(func() { s.hub.delete("overridepolicy/local") })
		s.member1.await(settings, "data: {key: hub}")
		s.expectNone(others())
	})

	t.Run("relabelling a cluster reaches the copy", func(t *testing.T) {
		s := start(t)
		s.hub.apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterOverridePolicy, metadata: {name: $NS}, spec: {
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap, namespace: $NS}], overrideRules: [{targetCluster: {labelSelector: {matchLabels: {$NS: eu}}},
    overriders: {labelsOverrider: [{operator: add, value: {region: eu}}]}}]}}`)
		s.setRules(`{name: zone, match: {kinds: [ConfigMap], namespaces: [$NS]}, when: "'$NS' in cluster.metadata.labels", set: [{path: data.zone, to: "cluster.metadata.labels['$NS']"}]}`)
		s.hub.patch("cluster/member2", "metadata: {labels: {$NS: eu}}")
		s.member2.await(settings, "{metadata: {labels: {region: eu}}, data: {zone: eu}}")
		s.hub.patch("cluster/member2", "metadata: {labels: {$NS: null}}")
		s.member2.await(settings, "{metadata: {labels: {region: null}}, data: {zone: null}}")
	})

	t.Run("a tenant's policies reach nothing in another namespace", func(t *testing.T) {
		s, tenant := start(t), f.sandbox(t)
		s.hub.apply("{apiVersion: v1, kind: Secret, metadata: {name: private, labels: {app: " + tenant.ns + "}}}")
		writes := s.member1.writesTo(settings)
		tenant.hub.apply(configMapYAML("settings", "hub"), "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS, labels: {app: $NS}}}")
		tenant.hub.patch(settings, "metadata: {labels: {app: $NS}}")
		tenant.policy("all", selectByLabel+toBoth)
		tenant.override("own", "/data/key", "tenant")
		tenant.member1.await(settings, "data: {key: tenant}")
		tenant.override("own", "/metadata/namespace", s.ns)
		wantText(t, tenant.hub.awaitEvent(settings, "OverrideFailed"), "own", "metadata.namespace")
		tenant.hub.apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: theirs}, spec: {
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap, namespace: ` + s.ns + `}], overrideRules: [{overriders: {plaintext: [{operator: replace, path: /data/key, value: x}]}}]}}`)
		tenant.hub.awaitEvent("overridepolicy/theirs", "Invalid")
		s.settle()
		s.expectNone(writes())
		s.member1.expectGone("secret/private")
		tenant.member1.expectGone("clusterrole/$NS")
	})

	for name, slip := range map[string]struct {
		make func(*sandbox)
		want []string
	}{
		"a bad override": {func(s *sandbox) { s.override("typo", "/dat/key", "x") }, []string{"typo", "/dat/key"}},
		"a value of the wrong type": {func(s *sandbox) {
			s.setRules(`{name: number, match: {kinds: [ConfigMap], namespaces: [$NS]}, when: "cluster.metadata.name == 'member1'", set: [{path: data.key, to: "dyn(1)"}]}`)
		}, []string{"number", "data.key"}},
		"two rules that disagree": {func(s *sandbox) {
			s.setRules(`{name: this, match: {kinds: [ConfigMap], namespaces: [$NS]}, when: "cluster.metadata.name == 'member1'", set: [{path: data.key, to: "'a'"}]}`,
				`{name: that, match: {kinds: [ConfigMap], namespaces: [$NS]}, when: "cluster.metadata.name == 'member1'", set: [{path: data.key, to: "'b'"}]}`)
		}, []string{"this", "that", "data.key"}},
	} {
		t.Run(name+" holds its one copy, and is named", func(t *testing.T) {
			s := start(t)
			writes := s.member1.writesTo(settings)
			slip.make(s)
			wantText(t, s.hub.awaitCondition(s.bindingOf(settings), "FullyApplied=False"), append(slip.want, "member1")...)
			s.hub.patch(settings, "data: {key: edited}")
			s.member2.await(settings, "data: {key: edited}")
			wantText(t, s.runOK("status", "-n", s.ns), slip.want...)
			s.restart()
			s.expectNone(writes())
		})
	}
}
