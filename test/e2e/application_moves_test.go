package e2e

import (
	"fmt"
	"slices"
	"strings"

	"tenure.dev/tenure/test/internal/testbed"
)

// largeShop has 30 objects, and each Deployment has an image of its own.
func largeShop() shop {
	version := shop{}
	for i := range 5 {
		version[fmt.Sprint("deployment/part-", i)] = fmt.Sprint("part:", i)
		version[fmt.Sprint("service/part-", i)] = ""
		version[fmt.Sprint("networkpolicy/part-", i)] = ""
	}
	for i := range 15 {
		version[fmt.Sprint("configmap/part-", i)] = "1"
	}
	return version
}

// inOneOfTwo lacks its closing brace.
const inOneOfTwo = "placement: {clusterAffinity: {clusterNames: [member1, member2]}, " + oneOfAll

// awaitHome returns the one of the first two members that serves a version, and the other, which must have nothing.
func (s *sandbox) awaitHome(version shop) (home, other *cluster) {
	s.t.Helper()
	home, other = s.holder(version.refs()[0])
	home.awaitServing(version)
	must(s.t, other.serving(nil))
	return home, other
}

func (s *sandbox) expectWorkloadsWentFirst(writes []testbed.Write) {
	s.t.Helper()
	isWorkload := func(w testbed.Write) bool { return w.Resource == "deployments" }
	others := slices.IndexFunc(writes, func(w testbed.Write) bool { return !isWorkload(w) })
	if others < 0 || slices.ContainsFunc(writes[others:], isWorkload) {
		s.t.Errorf("the workloads did not go first: %v", writes)
	}
}

func movedAsOne(s *sandbox) {
	const stuck, stuckImage = "deployment/part-3", "part:3"
	version := largeShop()
	s.shopPolicy("", onOutage+inOneOfTwo+", "+bearingOutagesFor(1)+"}")
	s.upgrade(nil, version)
	first, second := s.awaitHome(version)
	s.awaitCurrent(stuck)

	s.t.Log("a drain takes nothing away while one Deployment cannot start")
	writes := first.ownWrites()
	first.onlyAfter(second, version)
	second.kubelet.FailPull(stuckImage)
	s.t.Cleanup(func() { s.hub.patch("cluster/"+first.Name, "spec: {taints: null}") })
	s.runOK("drain", first.Name, "--wait=false")
	second.await("deployment/part-4", "status: {availableReplicas: 1}")
	for _, ref := range []string{"deployment/part-4", "service/part-3"} {
		s.eventually(func() error {
			if found := s.hub.awaitCondition(s.bindingOf(ref), "Scheduled=True"); !strings.Contains(found, "the rest of its application") {
				return fmt.Errorf("%s: %s", ref, found)
			}
			return nil
		})
	}
	s.whileDown(func() {})
	s.awaitIdle()
	s.expectNone(writes())
	second.kubelet.Heal(stuckImage)
	first.awaitServing(nil)
	s.expectWorkloadsWentFirst(writes())
	must(s.t, s.heal())
	s.runOK("drain", first.Name, "--undo", "--wait=false")

	s.t.Log("an outage takes all of it back")
	writes = second.ownWrites()
	second.proxy.Refuse()
	first.awaitServing(version)
	s.awaitCurrent(stuck)
	must(s.t, s.heal())
	second.awaitServing(nil)
	s.expectWorkloadsWentFirst(writes())
	must(s.t, first.serving(version))
}

func failedOverAsOne(s *sandbox) {
	const image = "app:frail"
	version := shop{web: image, "deployment/redis": "redis:1", "service/web": "", "networkpolicy/web": ""}
	s.shopPolicy("", inOneOfTwo+"}")
	s.upgrade(nil, version)
	first, second := s.awaitHome(version)
	s.awaitCurrent(web)

	first.onlyAfter(second, version)
	first.kubelet.Crash(image)
	s.hub.awaitCondition(s.bindingOf(web), "Healthy=False")
	s.shopPolicy("", "failover: {application: {decisionConditions: {tolerationSeconds: 3}, gracePeriodSeconds: 600}}, "+inOneOfTwo+"}")
	first.awaitServing(nil)
	must(s.t, second.serving(version))
}

func autoscaledInEachCluster(s *sandbox) {
	const autoscaler = "horizontalpodautoscaler/web"
	s.policy("shop", `resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler}],
  placement: {clusterAffinity: {clusterNames: [member1, member2]}, `+evenly+"}")
	s.hub.apply(strings.Replace(smallShop.manifest(web), "  replicas: 1\n", "", 1),
		"{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web, "+ofShop+
			"}, spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}")
	for _, member := range []*cluster{s.member1, s.member2} {
		member.await(autoscaler, "")
		member.await(web, "status: {availableReplicas: 1}")
	}
}

func releaseIsSelectedWhole(s *sandbox) {
	helmed := func(kind, namespace, name, release string) string {
		return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {namespace: %q, name: %s, labels: {app.kubernetes.io/managed-by: Helm},
  annotations: {meta.helm.sh/release-name: %s, meta.helm.sh/release-namespace: $NS}}}`, kind, namespace, name, release)
	}
	s.hub.apply(helmed("Role", "$NS", "own", "$NS"), helmed("Role", "kube-system", "$NS", "$NS"), helmed("ClusterRole", "", "$NS", "$NS"),
		helmed("Role", "$NS", "other", "other"),
		`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: $NS, annotations: {tenure.dev/application: $NS}}, spec: {
  resourceSelectors: [{apiVersion: "*", kind: "*", labelSelector: {matchLabels: {app.kubernetes.io/managed-by: Helm}}}], `+toMember1+"}}")
	for _, ref := range []string{"role/own", "role/kube-system/$NS", "clusterrole/$NS"} {
		s.member1.await(ref, "")
	}
	s.settle()
	s.member1.expectGone("role/other")
}
