package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/test/internal/testbed"
)

func TestWorkThatIsTooLargeIsACondition(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.hub.apply(configMapYAML("app", "1"), `{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: small}, spec: {`+selectConfigMaps+`
  overrideRules: [{targetCluster: {clusterNames: [member2]}, overriders: {plaintext: [{path: /data/key, operator: replace, value: small}]}}]}}`)
	s.policy("app", selectConfigMaps+toBoth)
	s.awaitApplied(app)

	large := s.hub.get(app)
	large.Object["data"] = map[string]any{"key": strings.Repeat("<key>value</key>\n", 45_000), "other": "edit"}
	file := s.tempFile(s.asJSON(large))
	s.hub.kubectl("replace", "-f", file)
	const why = "the hub does not store the Work"
	wantText(t, s.hub.awaitCondition(s.bindingOf(app), "FullyApplied=False WriteFailed: not applied to member1: "+why), "large")
	s.member2.await(app, "data: {other: edit}") // It comes after the one that is refused.
	s.member1.expect(app, `data: {key: "1"}`)
	wantText(t, s.runOK("explain", app, "-n", s.ns), why)
	wantText(t, s.runOK("status", app, "-n", s.ns), why)

	s.hub.patch(app, `data: {key: "2"}`)
	s.member1.await(app, `data: {key: "2"}`)
	s.awaitApplied(app)
}

func TestScriptWaitsForThisEdit(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+toMember1)
	s.runOK("status", app, "-n", s.ns, "--wait")
	s.whileDown(func() {
		s.hub.patch(app, `data: {key: "2"}`)
		if stdout, _, code := s.run("status", app, "-n", s.ns, "--wait", "--timeout=2s"); code != 1 || !strings.Contains(stdout, "has not acted on the latest change") {
			t.Errorf("with the controller down it exits with %d, and prints:\n%s", code, stdout)
		}
	})
	s.runOK("status", app, "-n", s.ns, "--wait")
	s.member1.expect(app, `data: {key: "2"}`)
}

func TestKeptClustersAreNamed(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+toBoth)
	s.awaitApplied(app)
	s.hub.patch("cluster/member1", "spec: {taints: [{key: maintenance, effect: NoSchedule}]}")
	t.Cleanup(func() {
		s.hub.patch("cluster/member1", "spec: {taints: null}")
		s.awaitReady("member2")
	})
	s.member2.faulty().Refuse()
	s.hub.awaitCondition(s.bindingOf(app), "Scheduled=True Success: placed; stays on member1, although a taint is not tolerated (evict: no rule allows it); "+
		"stays on member2, although the cluster is not ready")
}

func TestDeletingACopyAgainAndAgainIsAFight(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+toMember1)
	s.awaitApplied(app)
	writes, copied := s.member1.writesTo(app), s.member1.locate(app)

	ctx, stop := context.WithCancel(t.Context())
	var deleting sync.WaitGroup
	deleting.Go(func() {
		_ = testbed.Eventually(ctx, *patience, func(ctx context.Context) error {
			return fmt.Errorf("again: %w", client.IgnoreNotFound(s.member1.Client.Delete(ctx, copied)))
		})
	})
	defer deleting.Wait()
	defer stop()
	const says = "somebody in the member keeps deleting the copy"
	s.hub.awaitCondition(s.workOf(app, "member1"), "Contested=True CopyDeleted: "+says)
	s.hub.awaitCondition(s.workOf(app, "member1"), "Applied=False Contested")
	s.hub.awaitCondition(s.bindingOf(app), "FullyApplied=False")
	wantText(t, s.runOK("explain", app, "-n", s.ns), says)
	s.awaitCounted("tenure_contested_copies", `kind="ConfigMap"`)
	if n := len(writes()); n > 12 {
		t.Errorf("the copy was created %d times", n)
	}
}

func TestDividedCustomKinds(t *testing.T) {
	t.Parallel()
	s := newFleet(t, "member1", "member2").sandbox(t)
	for _, c := range []struct {
		group, kind string
		replicas    int
	}{{"apps.kruise.io", "CloneSet", 5}, {"apps.kruise.io", "StatefulSet", 5}, {"argoproj.io", "Rollout", 5}, {"example.com", "Worker", 10}} {
		name := strings.ToLower(c.kind)
		for _, server := range append([]*cluster{s.hub}, s.members...) {
			server.apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.%[2]s}, spec: {
  group: %[2]s, scope: Namespaced, names: {kind: %[3]s, plural: %[1]ss},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, name, c.group, c.kind))
			server.awaitCondition("customresourcedefinition/"+name+"s."+c.group, "Established=True")
		}
		kind := fmt.Sprintf("apiVersion: %s/v1, kind: %s", c.group, c.kind)
		s.hub.apply("{" + kind + ", metadata: {name: web}, spec: {replicas: 10}}")
		s.policy(name, "resourceSelectors: [{"+kind+"}], placement: {replicaScheduling: {replicaSchedulingType: Divided}}")
		for _, member := range s.members {
			member.await(name+"."+c.group+"/web", fmt.Sprintf("spec: {replicas: %d}", c.replicas))
		}
	}
	const warning = "no replicas rule matches a Worker, so it is duplicated, not divided"
	s.hub.awaitEvent("worker.example.com/web", "Ignored: "+warning)
	s.hub.awaitCondition("resourcebinding/$NS/web-worker", "Scheduled=True Success: placed; "+warning)
}
