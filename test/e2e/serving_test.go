package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// reports plays a member's controller, which has seen a copy as it is now. $GENERATION stands for its generation.
func (c *cluster) reports(ref, status string) {
	c.s.t.Helper()
	generation := fmt.Sprint(c.await(ref, "").GetGeneration())
	c.patchStatus(ref, "status: {"+strings.ReplaceAll(status, "$GENERATION", generation)+"}")
}

// serves reports that some of web's pods are ready, once it asks for that many.
func (c *cluster) serves(ready, of int) {
	c.s.t.Helper()
	c.await(web, fmt.Sprintf("spec: {replicas: %d}", of))
	c.reports(web, fmt.Sprintf("observedGeneration: $GENERATION, replicas: %d, updatedReplicas: %[1]d, readyReplicas: %d, availableReplicas: %[2]d", of, ready))
}

// expectCount checks a member's count once the controller has done all that it is going to.
func (c *cluster) expectCount(want int) {
	c.s.t.Helper()
	c.s.awaitRest()
	c.expect(web, fmt.Sprintf("spec: {replicas: %d}", want))
}

func byWeights(first, second int) string {
	return fmt.Sprintf("placement: {replicaScheduling: {weightPreference: {staticWeightList: ["+
		"{targetCluster: {clusterNames: [member1]}, weight: %d}, {targetCluster: {clusterNames: [member2]}, weight: %d}]}}}", first, second)
}

const (
	inOneCluster   = "placement: {spreadConstraints: [{spreadByField: cluster, minGroups: 1, maxGroups: 1}]}"
	failOverAtOnce = "failover: {application: {decisionConditions: {tolerationSeconds: 1}, gracePeriodSeconds: 1}}, propagateDeps: true, "
)

// holder returns the member that has an object which is in one cluster, and the other.
func (s *sandbox) holder(ref string) (holder, other *cluster) {
	s.t.Helper()
	s.awaitApplied(ref)
	if s.member1.get(ref) != nil {
		return s.member1, s.member2
	}
	return s.member2, s.member1
}

func TestHealthAndMoves(t *testing.T) {
	t.Parallel()
	f := newPushedAndPulled(t).fleet
	for _, story := range []struct {
		name string
		run  func(*sandbox)
	}{
		{"a drain waits until as much serves", drainNineOfTen},
		{"new weights grow, and then shrink", shiftWeights},
		{"so does a rebalance", rebalanceInTwoSteps},
		{"a bad image takes no serving copy away", failOverABadImage},
		{"what is paused or waits by design is not failed over", pauseAndWait},
		{"a new copy starts with the count that its member chose", moveWhatWasScaled},
		{"a copy that exists is raised by it, once", raiseWhatWasScaled},
		{"a DaemonSet that is updated by hand holds up no stage", stageOnDelete},
		{"progress is no failure, and a failure ends the wait", progressAndFail},
		{"the library tells when other projects' kinds do not work", judgeCustomKinds},
		{"what they need goes with them", sendCustomDependencies},
	} {
		t.Run(story.name, func(t *testing.T) {
			s := f.sandbox(t)
			s.hub.patch("cluster/member1", `metadata: {labels: {wave: "1"}}`)
			s.hub.patch("cluster/member2", `metadata: {labels: {wave: "2"}}`)
			story.run(s)
		})
	}
}

func drainNineOfTen(s *sandbox) {
	s.hub.apply(deploymentYAML("web", 10))
	s.policy("web", selectDeployments+inOneCluster)
	from, to := s.holder(web)
	from.serves(9, 10)
	s.awaitMention("Healthy=False Progressing", "(9 of 10 serving)")
	s.runOK("drain", from.Name, "--wait=false")
	defer s.runOK("drain", from.Name, "--undo", "--wait=false")
	to.serves(8, 10)
	s.awaitMention("Healthy=False Progressing", to.Name+" (8 of 10 serving)")
	s.awaitMention("Scheduled=True", "the copy that is leaving "+from.Name+" waits for")
	s.awaitIdle() // No sentinel gets into a drained cluster.
	from.expect(web, "spec: {replicas: 10}")
	to.serves(9, 10)
	from.awaitGone(web)
}

func shiftWeights(s *sandbox) {
	s.hub.apply(deploymentYAML("web", 10))
	s.policy("web", selectDeployments+byWeights(9, 1))
	s.member1.serves(9, 9)
	s.member2.serves(1, 1)
	s.hub.awaitCondition(s.bindingOf(web), "Healthy=True")
	s.policy("web", selectDeployments+byWeights(1, 9))
	s.member2.serves(8, 9)
	s.awaitMention("Healthy=False Progressing", "member2 (8 of 9 serving)")
	s.awaitMention("Scheduled=True", "member1 keeps its replicas")
	wantText(s.t, s.runOK("explain", web, "-n", s.ns), "it keeps its replicas, and waits for the other clusters to serve as much")
	s.restart()
	s.member1.expectCount(9)
	s.member2.serves(9, 9)
	s.member1.await(web, "spec: {replicas: 1}")
}

func rebalanceInTwoSteps(s *sandbox) {
	s.runOK("drain", "member2", "--wait=false")
	s.hub.apply(deploymentYAML("web", 10))
	s.policy("web", selectDeployments+byWeights(1, 1))
	s.member1.serves(10, 10)
	s.hub.awaitCondition(s.bindingOf(web), "Healthy=True")
	s.runOK("drain", "member2", "--undo", "--wait=false")
	s.runOK("rebalance", web, "-n", s.ns, "--wait=false")
	s.member2.serves(4, 5)
	s.awaitMention("Healthy=False Progressing", "member2 (4 of 5 serving)")
	s.awaitMention("Scheduled=True", "member1 keeps its replicas")
	s.member1.expectCount(10)
	s.member2.serves(5, 5)
	s.member1.await(web, "spec: {replicas: 5}")
}

func failOverABadImage(s *sandbox) {
	s.hub.apply(deploymentYAML("web", 2))
	s.policy("web", selectDeployments+inOneCluster)
	from, to := s.holder(web)
	from.reports(web, "observedGeneration: $GENERATION, replicas: 3, updatedReplicas: 1, readyReplicas: 2, availableReplicas: 2")
	s.awaitMention("Healthy=False Progressing", "(2 of 2 serving)")
	s.policy("web", selectDeployments+failOverAtOnce+inOneCluster)
	to.serves(0, 2)
	s.awaitMention("Scheduled=True", "the copy that is leaving "+from.Name+" waits for")
	from.expectCount(2)
}

func pauseAndWait(s *sandbox) {
	const claim = "persistentvolumeclaim/data"
	s.hub.apply(deploymentYAML("web", 2), `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	s.hub.patch(web, "spec: {paused: true}")
	const selectors = "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: v1, kind: PersistentVolumeClaim}], "
	s.policy("web", selectors+inOneCluster)
	holder, withoutWeb := s.holder(web)
	_, withoutClaim := s.holder(claim)
	holder.reports(web, "observedGeneration: $GENERATION, replicas: 2, readyReplicas: 2, availableReplicas: 2")
	for _, ref := range []string{web, claim} {
		s.hub.awaitCondition(s.bindingOf(ref), "Healthy=False Paused")
	}
	s.policy("web", selectors+failOverAtOnce+inOneCluster)
	for _, ref := range []string{web, claim} {
		s.hub.await(s.bindingOf(ref), "spec: {failover: {application: {gracePeriodSeconds: 1}}}")
	}
	s.awaitRest()
	withoutWeb.expectGone(web)
	withoutClaim.expectGone(claim)
}

func moveWhatWasScaled(s *sandbox) {
	s.hub.apply(strings.Replace(deploymentYAML("web", 1), "  replicas: 1\n", "", 1))
	s.policy("web", selectDeployments+toMember1)
	s.awaitApplied(web)
	s.member1.autoscale(web, 30)
	s.member1.serves(30, 30)
	s.hub.awaitCondition(s.bindingOf(web), "Healthy=True")
	s.policy("web", selectDeployments+toMember2)
	s.member2.await(web, "")
	s.member2.expect(web, "{metadata: {generation: 1}, spec: {replicas: 30}}")
	s.member2.serves(30, 30)
	s.member1.awaitGone(web)

	s.hub.patch(web, "metadata: {labels: {edited: 'yes'}}")
	s.member2.await(web, "metadata: {labels: {edited: 'yes'}}")
	s.member2.expectCount(30)
	s.member2.autoscale(web, 12)
	s.member2.expectCount(12)
}

func raiseWhatWasScaled(s *sandbox) {
	s.hub.apply(deploymentYAML("web", 4))
	s.hub.patch(web, "metadata: {labels: {resourcetemplate.karmada.io/retain-replicas: 'true'}}")
	s.policy("web", selectDeployments+byWeights(1, 1))
	s.member2.serves(2, 2)
	s.member1.serves(2, 2)
	s.member1.autoscale(web, 30)
	s.member1.serves(29, 30)
	s.awaitMention("Healthy=False Progressing", "member1 (29 of 30 serving)")
	s.runOK("drain", "member1", "--wait=false")
	defer s.runOK("drain", "member1", "--undo", "--wait=false")
	s.member2.serves(3, 32)
	s.awaitMention("Healthy=False Progressing", "member2 (3 of 32 serving)")

	s.member2.autoscale(web, 2)
	s.member2.serves(2, 2)
	s.awaitMention("Scheduled=True", "waits for 32 replicas in member2, whose own count is 2")
	s.member1.expect(web, "spec: {replicas: 30}")
	s.member2.autoscale(web, 31)
	s.member2.serves(31, 31)
	s.member1.awaitGone(web)
}

func (s *sandbox) stagedPolicy(apiVersion, kind string) {
	s.t.Helper()
	s.hub.apply(fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy,
  metadata: {name: %s, annotations: {tenure.dev/rollout-by: wave}}, spec: {resourceSelectors: [{apiVersion: %s, kind: %s}], %s}}`,
		strings.ToLower(kind), apiVersion, kind, toBoth))
}

func stageOnDelete(s *sandbox) {
	const agent = "daemonset/agent"
	s.hub.apply(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {updateStrategy: {type: OnDelete},
  selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: a, image: a}]}}}}`)
	s.stagedPolicy("apps/v1", "DaemonSet")
	s.member1.reports(agent, "observedGeneration: $GENERATION, desiredNumberScheduled: 3, currentNumberScheduled: 3, numberReady: 3, numberAvailable: 3")
	s.member2.await(agent, "")
}

func progressAndFail(s *sandbox) {
	const someReady = "observedGeneration: $GENERATION, replicas: 2, updatedReplicas: 2, readyReplicas: 1, availableReplicas: 1"
	s.hub.apply(deploymentYAML("web", 2))
	s.policy("web", selectDeployments+toMember1)
	s.member1.reports(web, someReady)
	s.hub.awaitCondition(s.bindingOf(web), "Healthy=False Progressing: progressing in member1 (1 of 2 serving)")
	s.hub.expect(s.bindingOf(web), "status: {aggregatedStatus: [{health: Unknown}]}")
	stdout, stderr, _ := s.run("status", web, "-n", s.ns, "--wait", "--timeout=1s")
	wantText(s.t, stdout+stderr, "member1: progressing, 1/2 ready", "not healthy after 1s")
	s.eventually(func() error { return s.wantMetric(1, "tenure_unwell_copies", `state="Progressing"`) })
	must(s.t, s.wantMetric(1, "tenure_missing_replicas", `cluster="member1"`))

	s.member1.reports(web, someReady+", conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]")
	s.hub.awaitCondition(s.bindingOf(web), "Healthy=False Unhealthy")
	s.hub.expect(s.bindingOf(web), "status: {aggregatedStatus: [{health: Unhealthy}]}")
	_, stderr, code := s.run("status", web, "-n", s.ns, "--wait", "--timeout="+patience.String())
	wantText(s.t, fmt.Sprint(code, stderr), "1", "has failed in member1, and does not recover by itself")
}

// defineEverywhere gives the hub and the members a kind that takes any fields.
func (s *sandbox) defineEverywhere(apiVersion, kind string) {
	s.t.Helper()
	group, version, _ := strings.Cut(apiVersion, "/")
	plural := strings.ToLower(kind) + "s"
	definition := fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: %[1]s.%[2]s, annotations: {api-approved.kubernetes.io: "unapproved, for tests"}},
  spec: {group: %[2]s, scope: Namespaced, names: {kind: %[3]s, plural: %[1]s}, versions: [{name: %[4]s, served: true, storage: true,
    subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, plural, group, kind, version)
	for _, c := range append([]*cluster{s.hub}, s.members...) {
		must(s.t, c.Apply(s.t.Context(), definition))
		c.awaitCondition("customresourcedefinition/"+plural+"."+group, "Established=True")
	}
}

func judgeCustomKinds(s *sandbox) {
	for _, c := range []struct{ apiVersion, kind, spec, status string }{
		{"argoproj.io/v1alpha1", "Rollout", "replicas: 1", "observedGeneration: '$GENERATION', phase: Degraded, abort: true, message: 'RolloutAborted', " +
			"replicas: 1, readyReplicas: 1, availableReplicas: 1"},
		{"apps.kruise.io/v1alpha1", "CloneSet", "replicas: 3", "observedGeneration: $GENERATION, replicas: 3, updatedReplicas: 3, readyReplicas: 0, availableReplicas: 0"},
		{"gateway.networking.k8s.io/v1", "Gateway", "gatewayClassName: a", "conditions: [{type: Accepted, status: 'True'}, " +
			"{type: Programmed, status: 'False', reason: AddressNotUsable}]"},
		{"flink.apache.org/v1beta1", "FlinkDeployment", "job: {state: running}", "observedGeneration: $GENERATION, jobManagerDeploymentStatus: ERROR, " +
			"jobStatus: {state: RECONCILING}, error: 'ImagePullBackOff'"},
		{"autoscaling/v2", "HorizontalPodAutoscaler", "maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}", "desiredReplicas: 0, " +
			"conditions: [{type: ScalingActive, status: 'False', reason: FailedGetResourceMetric}]"},
	} {
		ref := strings.ToLower(c.kind) + "/x"
		if strings.Contains(c.apiVersion, ".") {
			s.defineEverywhere(c.apiVersion, c.kind)
		}
		s.hub.apply(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x}, spec: {%s}}", c.apiVersion, c.kind, c.spec))
		s.stagedPolicy(c.apiVersion, c.kind)
		s.member1.reports(ref, c.status)
		s.eventually(func() error {
			reports, _, _ := unstructured.NestedSlice(s.hub.await(s.bindingOf(ref), "").Object, "status", "aggregatedStatus")
			if len(reports) == 0 || reports[0].(map[string]any)["status"] == nil {
				return fmt.Errorf("the binding of %s lacks the status", ref)
			}
			return nil
		})
		s.hub.awaitCondition(s.bindingOf(ref), "Healthy=False")
		s.settle()
		s.member2.expectGone(ref)
	}
}

func sendCustomDependencies(s *sandbox) {
	const pods = "template: {spec: {containers: [{name: a, image: a, envFrom: [{configMapRef: {name: $NAME}}]}]}}"
	for _, c := range []struct{ apiVersion, kind, spec string }{
		{"argoproj.io/v1alpha1", "Rollout", pods},
		{"apps.kruise.io/v1alpha1", "CloneSet", pods},
		{"helm.toolkit.fluxcd.io/v2", "HelmRelease", "valuesFrom: [{kind: ConfigMap, name: $NAME}]"},
	} {
		name := strings.ToLower(c.kind)
		s.defineEverywhere(c.apiVersion, c.kind)
		s.hub.apply(configMapYAML(name, "1"),
			fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x}, spec: {%s}}", c.apiVersion, c.kind, strings.ReplaceAll(c.spec, "$NAME", name)))
		s.policy(name, fmt.Sprintf("resourceSelectors: [{apiVersion: %s, kind: %s}], propagateDeps: true, %s", c.apiVersion, c.kind, toMember1))
		s.member1.await("configmap/"+name, "")
	}
}
