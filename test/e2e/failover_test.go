package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	onOutage = "failover: {cluster: {}}, "
	evenly   = "replicaScheduling: {replicaSchedulingType: Divided}"
	oneOfAll = "spreadConstraints: [{maxGroups: 1}]"
	// inOrderOfNames leaves out the room in the members, which depends on the stories before.
	inOrderOfNames = "{name: cluster-order, prefer: [inUse]}"
)

func bearingOutagesFor(seconds int) string {
	return fmt.Sprintf("clusterTolerations: [{key: cluster.karmada.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: %d}]", seconds)
}

// The stories share three members that complete their rollouts, and each leaves them ready and untainted.
func TestMovesAndRollouts(t *testing.T) {
	startFirst(t)
	f := newFleet(t, "member1", "member2", "member3")
	for _, member := range f.servers[1:] {
		var err error
		member.kubelet, err = member.StartWorkloads(t.Context())
		must(t, err)
	}
	for _, story := range []struct {
		name string
		tell func(*sandbox)
	}{
		{"a bad change stops at the first stage", badChangesStop},
		{"a failover during a held rollout finishes", failoverDuringARollout},
		{"a move waits for health", moveWaitsForHealth},
		{"a drain has no gap", drainWithoutAGap},
		{"a taint's toleration outlasts a restart", taintRunsOut},
		{"what fails everywhere tries each cluster once", failsEverywhere},
		{"an application is released as one", releasedAsOne},
		{"a part is replaced by stages", replacedByStages},
		{"an approval is for one version", approvedOnce},
		{"a stage passes with one cluster down", stagePassesWithOneDown},
		{"unrelated objects are staged each by itself", strangersGoAlone},
		{"a conflict keeps its application waiting", conflictKeepsAWorkloadWaiting},
		{"an application is placed and moved as one", movedAsOne},
		{"a failed workload takes its application along", failedOverAsOne},
		{"what an autoscaler counts is not divided", autoscaledInEachCluster},
		{"one policy selects a whole release", releaseIsSelectedWhole},
		{"a hub that is cut off moves nothing", hubIsCutOff},
		{"an outage that ended unseen moves nothing", outageEndsUnseen},
		{"a member is stopped", memberIsStopped},
	} {
		t.Run(story.name, func(t *testing.T) {
			s := f.sandbox(t)
			s.awaitReady("member1", "member2", "member3")
			story.tell(s)
		})
	}
}

func (s *sandbox) awaitHealthy(refs ...string) {
	s.t.Helper()
	s.runOK(append([]string{"status", "-n", s.ns, "--wait", "--timeout", patience.String()}, refs...)...)
}

func (s *sandbox) taint(cluster, taint string) {
	s.t.Helper()
	s.hub.patch("cluster/"+cluster, "spec: {taints: ["+taint+"]}")
	s.t.Cleanup(func() { s.hub.patch("cluster/"+cluster, "spec: {taints: null}") })
}

var untilTime = regexp.MustCompile(`at least until (\S+Z)`)

// awaitHoldTimer returns until when web's binding says that a change is held back.
func (s *sandbox) awaitHoldTimer() (due time.Time) {
	s.t.Helper()
	s.eventually(func() (err error) {
		found := s.hub.awaitCondition(s.bindingOf(web), "FullyApplied=False Held")
		if match := untilTime.FindStringSubmatch(found); match != nil {
			due, err = time.Parse(time.RFC3339, match[1])
			return err
		}
		return fmt.Errorf("no timer runs: %s", found)
	})
	return due
}

// notReadySince waits for a cluster to be given up, and returns when that was.
func (s *sandbox) notReadySince(cluster string) time.Time {
	s.t.Helper()
	s.hub.awaitCondition("cluster/"+cluster, "Ready=False")
	conditions, _, _ := unstructured.NestedSlice(s.hub.get("cluster/"+cluster).Object, "status", "conditions")
	since, err := time.Parse(time.RFC3339, conditions[0].(map[string]any)["lastTransitionTime"].(string))
	must(s.t, err)
	return since
}

// expectEvictedAfter checks the time that the controller has stored, and so does not depend on how quick the test is.
func (s *sandbox) expectEvictedAfter(due time.Time) {
	s.t.Helper()
	tasks, _, _ := unstructured.NestedSlice(s.hub.get(s.bindingOf(web)).Object, "spec", "gracefulEvictionTasks")
	if at := tasks[0].(map[string]any)["creationTimestamp"].(string); at < due.Format(time.RFC3339) {
		s.t.Errorf("evicted at %s, before %s", at, due)
	}
}

func memberIsStopped(s *sandbox) {
	const settings, toleration = "configmap/settings", 12
	s.setRules(inOrderOfNames)
	s.hub.apply(configMapYAML("settings", "1"), strings.Replace(deploymentYAML("web", 4), "name: app,", "name: app, envFrom: [{configMapRef: {name: settings}}],", 1))
	s.policy("web", selectDeployments+onOutage+"propagateDeps: true, placement: {"+evenly+", spreadConstraints: [{maxGroups: 2}], "+bearingOutagesFor(toleration)+"}")
	s.awaitHealthy(web)
	s.hub.expect(s.bindingOf(web), "spec: {clusters: [{name: member1}, {name: member2}]}")
	s.member3.kubelet.FailPull("app:1")

	s.member1.Stop()
	down := s.notReadySince("member1")
	s.whileDown(func() {})
	s.member3.await(web, "spec: {replicas: 2}")
	s.member3.await(settings, "")
	s.expectEvictedAfter(down.Add(toleration * time.Second))
	if since := s.notReadySince("member1"); !since.Equal(down) {
		s.t.Errorf("the outage began at %s, and after the restart at %s", down, since)
	}
	s.hub.awaitEvent(web, "Evicted: Leaving member1, as the cluster is not ready (evict: allowed by failover-when-not-ready)")

	s.whileDown(func() {})
	s.member3.kubelet.Heal("app:1")
	s.awaitHealthy(web)
	s.hub.expect(s.bindingOf(web), "spec: {gracefulEvictionTasks: [{fromCluster: member1}]}")

	s.whileDown(func() {})
	second, third := s.member2.writesTo(web), s.member3.writesTo(web)
	must(s.t, s.member1.Start(s.t.Context()))
	s.member1.awaitGone(web)
	s.member1.awaitGone(settings)
	s.awaitRest()
	s.hub.expect(s.bindingOf(web), "spec: {clusters: [{name: member2, replicas: 2}, {name: member3, replicas: 2}], gracefulEvictionTasks: null}")
	s.expectNone(append(second(), third()...))
}

func taintRunsOut(s *sandbox) {
	s.setRules(inOrderOfNames)
	s.hub.apply(deploymentYAML("web", 1))
	s.policy("web", selectDeployments+onOutage+"placement: {"+oneOfAll+", clusterTolerations: [{key: fire, operator: Exists, tolerationSeconds: 6}]}")
	s.awaitHealthy(web)
	s.member2.kubelet.FailPull("app:1")
	defer s.member2.kubelet.Heal("app:1")
	s.taint("member1", "{key: fire, effect: NoExecute}")
	var stamp string
	s.eventually(func() error {
		if stamp = s.hub.get("cluster/member1").GetAnnotations()["tenure.dev/tainted"]; stamp == "" {
			return errors.New("the taint has no time")
		}
		return nil
	})
	s.whileDown(func() {})
	s.member2.await(web, "")
	s.hub.expect("cluster/member1", fmt.Sprintf("metadata: {annotations: {tenure.dev/tainted: %q}}", stamp))
	since, err := time.Parse(`{"fire:NoExecute":"`+time.RFC3339+`"}`, stamp)
	must(s.t, err)
	s.expectEvictedAfter(since.Add(6 * time.Second))

	s.t.Log("without the taint, the move is called off")
	s.hub.patch("cluster/member1", "spec: {taints: null}")
	s.member2.awaitGone(web)
	s.member1.expect(web, "metadata: {generation: 1}")
}

// readyReplicas sums up the members'. The one that is left is read first, so a count that moves meanwhile is never missed.
func (s *sandbox) readyReplicas(ctx context.Context) (ready int32, err error) {
	for _, member := range s.members {
		var d appsv1.Deployment
		if err := member.Client.Get(ctx, client.ObjectKey{Namespace: s.ns, Name: "web"}, &d); client.IgnoreNotFound(err) != nil {
			return 0, err
		}
		ready += d.Status.ReadyReplicas
	}
	return ready, nil
}

func drainWithoutAGap(s *sandbox) {
	s.hub.apply(deploymentYAML("web", 6), configMapYAML("pinned", "1"))
	s.policy("web", selectDeployments+"placement: {"+evenly+"}")
	s.policy("pinned", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: pinned}], "+toMember1)
	s.awaitHealthy()
	s.t.Cleanup(func() { s.hub.patch("cluster/member1", "spec: {taints: null}") })
	plan := []string{"web: member1 (2), member2 (2), member3 (2) -> member2 (3), member3 (3)", "pinned: no other cluster would take its place"}
	wantText(s.t, s.runOK("drain", "member1", "--dry-run"), plan...)
	s.hub.expect("cluster/member1", "spec: {taints: null}")

	ctx, stop := context.WithCancel(s.t.Context())
	var sampler sync.WaitGroup
	defer sampler.Wait()
	defer stop()
	samples := 0
	sampler.Go(func() {
		for ctx.Err() == nil {
			if ready, err := s.readyReplicas(ctx); err == nil && ready < 6 {
				s.t.Errorf("only %d replicas are ready", ready)
				return
			}
			samples++
			select {
			case <-ctx.Done():
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	s.member3.kubelet.FailPull("app:1")
	out, _, code := s.run("drain", "member1", "--timeout=3s")
	if wantText(s.t, out, append(plan, "web waits for")...); code != 1 {
		s.t.Errorf("a drain that has not ended exits %d", code)
	}
	s.expectAlertable("tenure_leaving_since_timestamp_seconds")
	s.expectBlindDrain(0, "not everything could be read, so")
	s.expectBlindDrain(1, "not everything has moved")
	s.member3.kubelet.Heal("app:1")
	s.runOK("drain", "member1")
	s.member1.expectGone(web)
	s.member1.expect("configmap/pinned", "")
	stop()
	sampler.Wait()
	s.t.Logf("%d samples", samples)
	s.hub.awaitEvent("configmap/pinned", "Stranded: The object would leave member1")
	s.eventually(func() error { return s.wantMetric(1, "tenure_evictions_total", "member1", "evict-when-drained") })
	s.expectAlertable("tenure_stranded_copies", "tenure_last_eviction_timestamp_seconds")
	s.awaitCounted("tenure_evictions_total")

	s.runOK("drain", "member1", "--undo")
	s.awaitRest()
	s.member1.expectGone(web)
	wantText(s.t, s.runOK("rebalance", "-n", s.ns), "-> member1 (2), member2 (2), member3 (2)", "1 object: 1 moved")
	s.member1.expect(web, "status: {readyReplicas: 2}")
	wantText(s.t, s.runOK("rebalance", web, "-n", s.ns), "Nothing moves.")
}

// expectBlindDrain checks that a drain does not succeed if it can list Deployments only so many times.
func (s *sandbox) expectBlindDrain(lists int32, want string) {
	s.t.Helper()
	proxy, err := s.hub.StartProxy()
	must(s.t, err)
	defer proxy.Refuse()
	var listed atomic.Int32
	proxy.Before(func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/deployments") && listed.Add(1) > lists {
			r.URL.Path += "-that-are-not-served"
		}
	})
	kubeconfig, err := s.hub.Admin.Via(proxy).Kubeconfig()
	must(s.t, err)
	_, stderr, code := s.run("drain", "member1", "--timeout=3s", "--kubeconfig", kubeconfig)
	if wantText(s.t, stderr, want); code != 1 {
		s.t.Errorf("a drain that cannot see what is left exits %d", code)
	}
}

// expectAlertable checks that metrics are above zero, and that the alerts which ship go by them.
func (s *sandbox) expectAlertable(metrics ...string) {
	s.t.Helper()
	alerts, err := os.ReadFile("../../examples/alerts/prometheus.yaml")
	must(s.t, err)
	for _, name := range metrics {
		s.awaitCounted(name)
		wantText(s.t, string(alerts), name)
	}
}

func hubIsCutOff(s *sandbox) {
	const toleration = 8
	s.hub.apply(deploymentYAML("web", 3))
	s.policy("web", selectDeployments+onOutage+"placement: {"+evenly+", "+bearingOutagesFor(toleration)+"}")
	s.awaitHealthy(web)
	generation := s.hub.get(s.bindingOf(web)).GetGeneration()
	for _, member := range s.members {
		member.faulty().Refuse()
	}
	s.eventually(func() error { return s.wantMetric(3, "tenure_stranded_copies") })
	s.t.Log("one member is back before the others, whose tolerations have run out")
	must(s.t, s.member2.proxy.Heal())
	s.awaitReady("member2")
	must(s.t, s.heal())
	s.awaitHealthy(web)
	s.hub.expect(s.bindingOf(web), fmt.Sprintf("metadata: {generation: %d}", generation))
}

func outageEndsUnseen(s *sandbox) {
	s.hub.apply(deploymentYAML("web", 1))
	s.policy("web", selectDeployments+onOutage+"placement: {"+oneOfAll+", "+bearingOutagesFor(60)+"}")
	s.awaitHealthy(web)
	generation := s.hub.get(s.bindingOf(web)).GetGeneration()
	s.whileDown(func() {
		for name, status := range map[string]string{"member1": "False", "member2": "True"} {
			s.hub.patchStatus("cluster/"+name, `status: {conditions: [{type: Ready, status: "`+status+`", reason: Earlier, message: "", lastTransitionTime: "2020-01-01T00:00:00Z"}]}`)
		}
	})
	s.awaitReady("member1")
	s.awaitRest()
	s.hub.expect(s.bindingOf(web), fmt.Sprintf("metadata: {generation: %d}", generation))
}

func failsEverywhere(s *sandbox) {
	s.setRules(inOrderOfNames)
	for _, member := range s.members {
		member.kubelet.Crash("app:broken")
	}
	s.hub.apply(strings.Replace(deploymentYAML("web", 1), "app:1", "app:broken", 1))
	s.policy("web", selectDeployments+"failover: {application: {decisionConditions: {tolerationSeconds: 2}, gracePeriodSeconds: 1}}, placement: {"+oneOfAll+"}")
	s.hub.awaitEvent(web, "Stranded: The object would leave member3")
	s.member2.awaitGone(web)
	s.restart()
	s.awaitRest()
	s.hub.expect(s.bindingOf(web), "spec: {clusters: [{name: member3}], gracefulEvictionTasks: null}")
	s.member1.expectGone(web)
}

func TestMemberWithoutTheKindGetsNoShare(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	crd := `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: clonesets.apps.kruise.io}, spec: {
  group: apps.kruise.io, scope: Namespaced, names: {kind: CloneSet, plural: clonesets}, versions: [{name: v1alpha1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
	s.hub.apply(crd)
	s.member1.apply(crd)
	t.Cleanup(s.member1.wipe)
	s.hub.apply("{apiVersion: apps.kruise.io/v1alpha1, kind: CloneSet, metadata: {name: web}, spec: {replicas: 4}}")
	s.policy("web", "resourceSelectors: [{apiVersion: apps.kruise.io/v1alpha1, kind: CloneSet}], placement: {clusterAffinity: {clusterNames: [member1, member2]}, "+evenly+"}")
	generation := s.member1.await("cloneset/web", "spec: {replicas: 4}").GetGeneration()
	// The kind has no status subresource, so this write is a generation of its own.
	s.member1.patch("cloneset/web", fmt.Sprintf(
		"status: {observedGeneration: %d, replicas: 4, updatedReplicas: 4, readyReplicas: 4, availableReplicas: 4}", generation+1))
	s.hub.awaitGone(s.workOf("cloneset/web", "member2"))
	s.awaitApplied("cloneset/web")
}
