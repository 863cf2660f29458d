package e2e

import (
	"fmt"
	"os"
	"testing"

	"tenure.dev/tenure/rules/source"
)

func TestTypoInAPlacement(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const claim, selectors = "persistentvolumeclaim/data", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: v1, kind: PersistentVolumeClaim}], "
	s.hub.apply(configMapYAML("app", "1"),
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	s.policy("app", selectors+toBoth)
	same1, same2 := s.member1.identities(app, claim), s.member2.identities(app, claim)

	for i, typo := range []struct{ names, says string }{
		{"memebr1", "NoClusterFit: the new placement selects no cluster that may have the object, as there is no cluster memebr1; it stays on member1, member2"},
		{"member1, memebr2", "UnknownCluster: the new placement evicts nothing, as there is no cluster memebr2; it stays on member2"},
	} {
		s.policy("app", selectors+"placement: {clusterAffinity: {clusterNames: ["+typo.names+"]}}")
		s.hub.awaitCondition(s.bindingOf(claim), "Scheduled=False "+typo.says)
		s.hub.apply(configMapYAML("app", fmt.Sprint("edit ", i)))
		s.member2.await(app, fmt.Sprintf("data: {key: edit %d}", i))
	}
	s.policy("app", selectors+toBoth)
	s.hub.awaitCondition(s.bindingOf(claim), "Scheduled=True")
	same1()
	same2()
}

func TestMoveWaitsForTheNewCopy(t *testing.T) {
	t.Parallel()
	for name, obstacle := range map[string]func(*sandbox) (spec string, lift func()){
		"dispatch is suspended": func(s *sandbox) (string, func()) {
			return "suspension: {dispatching: true}, ", func() { s.policy("app", selectConfigMaps+toMember2) }
		},
		"a quota refuses": func(s *sandbox) (string, func()) {
			s.member2.createNamespace()
			s.member2.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {configmaps: 0}}}")
			s.member2.patchStatus("resourcequota/none", "status: {hard: {configmaps: 0}, used: {configmaps: 0}}")
			s.eventually(func() error {
				if _, err := s.member2.Kubectl(s.t.Context(), "create", "configmap", "probe", "-n", s.ns, "--dry-run=server"); err == nil {
					return fmt.Errorf("the quota of %s is not in force", s.ns)
				}
				return nil
			})
			return "", func() { s.member2.delete("resourcequota/none") }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.hub.apply(configMapYAML("app", "1"))
			s.policy("app", selectConfigMaps+toMember1)
			same := s.member1.identities(app)
			spec, lift := obstacle(s)
			s.policy("app", selectConfigMaps+spec+toMember2)

			const waits = "waits for the object to be applied in member2"
			s.hub.awaitCondition(s.workOf(app, "member2"), "Applied=False")
			wantText(t, s.hub.awaitCondition(s.bindingOf(app), "Scheduled=True Success: placed; the copy that is leaving member1"), waits)
			s.hub.expect(s.bindingOf(app), "spec: {clusters: [{name: member2}], gracefulEvictionTasks: [{fromCluster: member1, reason: PlacementChanged}]}")
			wantText(t, s.runOK("explain", app, "-n", s.ns), "member1: leaving, as the cluster is not selected", waits)
			wantText(t, s.runOK("status", app, "-n", s.ns), "member1 (leaving)", waits)
			same()

			lift()
			s.member1.awaitGone(app)
			s.member2.expect(app, "")
			s.hub.await(s.bindingOf(app), "spec: {gracefulEvictionTasks: null}")
		})
	}
}

func moveWaitsForHealth(s *sandbox) {
	s.hub.apply(deploymentYAML("web", 2))
	s.policy("web", selectDeployments+toMember1)
	s.hub.awaitCondition(s.bindingOf(web), "Healthy=True")
	s.member2.kubelet.FailPull("app:1")
	s.policy("web", selectDeployments+toMember2)
	s.hub.awaitCondition(s.bindingOf(web), "Scheduled=True Success: placed; the copy that is leaving member1 waits for the object to be healthy in member2")
	s.restart()
	s.member1.expect(web, "status: {availableReplicas: 2}")
	s.member2.kubelet.Heal("app:1")
	s.member1.awaitGone(web)
	s.member2.expect(web, "status: {availableReplicas: 2}")
}

func TestNoPurgeOnTheWordOfACachedWork(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+toBoth)
	s.awaitApplied(app)
	s.awaitRest()

	s.hub.faulty().HoldWatches("works")
	s.hub.patch(s.workOf(app, "member2"), "spec: {suspendDispatching: true}")
	s.policy("app", selectConfigMaps+toMember2)
	s.hub.await(s.bindingOf(app), "spec: {clusters: [{name: member2}]}")
	s.hub.expect(s.bindingOf(app), "spec: {gracefulEvictionTasks: [{fromCluster: member1}]}")
	must(t, s.heal())
	s.member1.awaitGone(app)
}

func TestEvictionInAnOutageIsCalledOff(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.setRules(`{name: impatient, when: "!ready", evict: allow}`)
	s.hub.apply(configMapYAML("app", "1"), deploymentYAML("web", 3))
	s.policy("app", selectConfigMaps+"placement: {}")
	s.policy("web", selectDeployments+"placement: {replicaScheduling: {replicaSchedulingType: Divided}}")
	s.awaitApplied(app, web)
	s.awaitRest()
	deletions := s.deletions()

	for _, member := range s.members {
		member.faulty().Refuse()
	}
	for _, ref := range []string{app, web} {
		s.hub.await(s.bindingOf(ref), "spec: {clusters: null, gracefulEvictionTasks: [{fromCluster: member1}, {fromCluster: member2}, {fromCluster: member3}]}")
	}
	for _, member := range s.members { // The first one back is healthy while the others are still away.
		must(t, member.proxy.Heal())
		s.awaitReady(member.Name)
		s.awaitApplied(app)
	}
	for _, member := range s.members {
		member.await(web, "spec: {replicas: 1}")
	}
	s.awaitRest()
	s.expectNone(deletions())
}

func TestUnrelatedEditMovesNoReplica(t *testing.T) {
	t.Parallel()
	s := newFleet(t, "member1", "member2").sandbox(t)
	addNode := func(c *cluster, cpus string) {
		c.apply("{apiVersion: v1, kind: Node, metadata: {name: node-" + cpus + "}}")
		c.patch("node/node-"+cpus, "spec: {taints: null}")
		c.patchStatus("node/node-"+cpus, "status: {allocatable: {cpu: "+cpus+", pods: "+cpus+"}, conditions: [{type: Ready, status: 'True'}]}")
	}
	addNode(s.member1, "10")
	addNode(s.member2, "2")
	s.hub.await("cluster/member1", "status: {resourceSummary: {allocatable: {cpu: '10'}}}")
	s.hub.await("cluster/member2", "status: {resourceSummary: {allocatable: {cpu: '2'}}}")
	const dynamic = "replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}"
	s.hub.apply(deploymentYAML("web", 1))
	s.policy("web", selectDeployments+"placement: {"+dynamic+"}")
	s.hub.await(s.bindingOf(web), "spec: {clusters: [{name: member1}]}")

	addNode(s.member2, "100")
	s.hub.await("cluster/member2", "status: {resourceSummary: {allocatable: {cpu: '102'}}}")
	s.policy("web", selectDeployments+"placement: {clusterTolerations: [{key: unrelated, operator: Exists}], "+dynamic+"}")
	s.hub.await(s.bindingOf(web), "spec: {placement: {clusterTolerations: [{key: unrelated}]}}")
	s.hub.expect(s.bindingOf(web), "spec: {clusters: [{name: member1}], gracefulEvictionTasks: null}")
}

func TestEvictionsOfReleasedRulesEndInADeletion(t *testing.T) {
	f := borrowFleet(t)
	for name, evict := range map[string]func(*sandbox){
		"removing what is unclaimed": func(s *sandbox) {
			recipe, err := os.ReadFile("../../examples/recipes/remove-unclaimed/rules.yaml")
			must(s.t, err)
			must(s.t, realTarget{s}.SetRules([]source.File{{Data: recipe}}))
			s.hub.delete("propagationpolicy/app")
		},
		"following labels to nowhere": func(s *sandbox) {
			s.hub.patch("propagationpolicy/app", "metadata: {annotations: {tenure.dev/placement: follow}}")
			s.hub.patch("cluster/member1", "metadata: {labels: {$NS: null}}")
		},
		"an operator's own rule": func(s *sandbox) {
			const when = `when: "object.metadata.namespace == '$NS'"`
			s.setRules("{name: not-here, "+when+", place: deny}", "{name: out, "+when+", evict: allow}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := f.sandbox(t)
			s.hub.patch("cluster/member1", "metadata: {labels: {$NS: wanted}}")
			t.Cleanup(func() { s.hub.patch("cluster/member1", "metadata: {labels: {$NS: null}}") })
			s.hub.apply(configMapYAML("app", "1"))
			s.policy("app", selectConfigMaps+"placement: {clusterAffinity: {labelSelector: {matchLabels: {$NS: wanted}}}}")
			s.awaitApplied(app)
			evict(s)
			s.member1.awaitGone(app)
		})
	}
}
