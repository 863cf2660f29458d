package e2e

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/test/internal/testbed"
)

const (
	agentDeployment = "deployment/tenure-system/tenure-agent-member2"
	agentAccount    = "serviceaccount/tenure-system/tenure-agent-member2"
	agentBinding    = "rolebinding/karmada-es-member2/tenure-agent"
	kept            = "configmap/kept"
)

// TestPullMode follows member2 into pull mode and out of it, so each step needs those before it.
func TestPullMode(t *testing.T) {
	startFirst(t)
	s := newFleet(t, "member1", "member2").sandbox(t)
	for _, step := range []struct {
		name string
		run  func(*sandbox)
	}{
		{"a member changes to pull mode with no copy touched", entersPullMode},
		{"the agent follows the rules, and labels the namespaces that it creates", agentWorks},
		{"it gets no rules that are held", agentGetsNoHeldRules},
		{"it reports which nodes have taints", taintedNodesAreNoRoom},
		{"its credentials reach nothing of another member, and no Secret", agentIsConfined},
		{"its report of a removal is sent again", agentReportsAgain},
		{"its Works' namespace is deleted", agentLosesItsNamespace},
		{"the same while it is down", downAgentLosesItsNamespace},
		{"cut off, it repairs and deletes nothing", agentIsCutOff},
		{"the member changes to push mode with no copy touched", leavesPullMode},
		{"an exported agent in the wrong cluster writes nothing", agentIsMisplaced},
		{"unjoining does not wait for an agent that is cut off", unjoinsWithoutAgent},
	} {
		passed := t.Run(step.name, func(t *testing.T) {
			s.t = t
			defer func() {
				if t.Failed() && s.agent != nil {
					t.Log(s.agent.process.Tail(20))
				}
			}()
			step.run(s)
		})
		if s.t = t; !passed {
			return
		}
	}
}

func entersPullMode(s *sandbox) {
	s.hub.apply(configMapYAML("kept", "1"), configMapYAML("doomed", "1"), deploymentYAML("web", 2))
	s.policy("all", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: apps/v1, kind: Deployment}], "+toBoth)
	s.awaitApplied(kept, "configmap/doomed", web)
	s.runOK("join", "member2", "--cluster-kubeconfig", s.member2.Kubeconfig, "--cluster-endpoint", s.member2.proxy.URL)
	s.awaitRest()

	writes := s.member2.writes()
	s.pull(s.member2, "--leader-elect=true")
	s.awaitRest()
	s.expectNone(slices.DeleteFunc(writes(), func(w testbed.Write) bool { return w.Resource == "events" })) // of the election
	s.hub.expect("cluster/member2", "spec: {syncMode: Pull, apiEndpoint: null, secretRef: null}")
	s.hub.expectGone("secret/tenure-system/tenure-member-member2")
	s.member2.expectGone("serviceaccount/tenure-system/tenure-member-member2")
	s.member2.expect(agentDeployment, `spec: {template: {spec: {serviceAccountName: tenure-agent-member2, automountServiceAccountToken: true,
  containers: [{args: [agent, member2, --leader-elect, "--metrics-bind-address=:8080", "--health-probe-bind-address=:8081"]}]}}}`)
	s.member2.expect("lease/tenure-system/tenure-agent-member2", "")

	if out := s.runOK("join", "member2", "--pull", "--cluster-kubeconfig", s.member2.Kubeconfig); strings.Count(out, " unchanged\n") != strings.Count(out, "\n") {
		s.t.Errorf("a second run has changed something:\n%s", out)
	}
	s.runOK("join", "member2", "--pull", "--cluster-kubeconfig", s.member2.Kubeconfig, "--image=example.com/tenure:v2")
	s.runOK("join", "member2", "--pull", "--cluster-kubeconfig", s.member2.Kubeconfig, "--labels", "a=b")
	s.member2.expect(agentDeployment, "spec: {template: {spec: {containers: [{image: 'example.com/tenure:v2'}]}}}")
	_, stderr, _ := s.run("join", "member2", "--cluster-kubeconfig", s.member2.Kubeconfig, "--labels", "a=b")
	wantText(s.t, stderr, "is in pull mode; give --pull to keep it so")
	s.restart() // The hub's loop for the member is now as for one that has always had an agent.
}

func agentGetsNoHeldRules(s *sandbox) {
	s.awaitRest()
	inForce, _ := s.editedRules()
	writes := s.member2.writes()
	s.hub.apply(testbed.RuleConfigMap(testbed.TenureNamespace, "harmful", emptyAll))
	if emptied := s.expectHeld("Empties").Effect.Emptied; !slices.ContainsFunc(emptied.Samples, func(c facts.Sample) bool { return c.Cluster == "member2" }) {
		s.t.Errorf("the trial has passed over the agent's copies: %+v", emptied)
	}
	s.awaitRest()
	must(s.t, s.wantMetricOfAll(1, "tenure_rules_info", inForce))
	s.expectNone(writes())
	s.hub.delete("configmap/tenure-system/harmful")
	s.expectAccepted()
}

func agentWorks(s *sandbox) {
	writes := s.member2.writes()
	s.setRules("{name: own-key, match: {kinds: [ConfigMap]}, retain: [data.own]}")
	s.hub.patch(kept, "data: {own: hub}")
	s.member2.await(kept, "data: {own: hub}")
	s.member2.patch(kept, "data: {own: member, key: drift}")
	s.member2.await(kept, "data: {own: member, key: '1'}")
	s.member2.patchStatus(web, "status: {replicas: 2, readyReplicas: 2}")
	s.hub.await(s.workOf(web, "member2"), "status: {manifestStatuses: [{status: {readyReplicas: 2}}, {}]}")

	s.hub.apply("{apiVersion: v1, kind: Namespace, metadata: {name: labelled, labels: {team: a}}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: first, namespace: labelled}}")
	s.clusterPolicy("resourceSelectors: [{apiVersion: v1, kind: ConfigMap, namespace: labelled}], " + toMember2)
	s.member2.await("configmap/labelled/first", "")
	s.member2.expect("namespace/labelled", "metadata: {labels: {team: a}}")
	s.hub.delete("configmap/labelled/first")
	s.member2.awaitGone("configmap/labelled/first")

	s.hub.apply(`{apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member2, name: by-hand},
  spec: {workload: {manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS, name: by-hand}}]}}}`)
	s.member2.await("configmap/by-hand", "")
	s.hub.delete("work/karmada-es-member2/by-hand")
	s.hub.awaitGone("work/karmada-es-member2/by-hand")
	s.member2.expectGone("configmap/by-hand")

	s.member2.apply(configMapYAML("taken", "theirs"))
	s.hub.apply(configMapYAML("taken", "1"))
	s.hub.awaitEvent(s.workOf("configmap/taken", "member2"), "NotApplied: Conflict")
	s.hub.delete("configmap/taken")
	s.expectNone(slices.DeleteFunc(writes(), func(w testbed.Write) bool { return w.User == s.agent.Member.User }))
}

func agentIsConfined(s *sandbox) {
	ctx, agent := s.t.Context(), installClient(s.t, s.agent.Hub.Config())
	s.hub.apply("{apiVersion: v1, kind: Secret, metadata: {name: planted, namespace: karmada-es-member2}}")
	everything := client.RawPatch("application/merge-patch+json", []byte(`{"metadata": {"labels": {"mine": "now"}}}`))
	for _, ref := range []string{
		"cluster/member1", s.workOf(kept, "member1"), "namespace/karmada-es-member1", "secret/tenure-system/member1", "secret/karmada-es-member2/planted",
		kept, s.bindingOf(kept), "propagationpolicy/all", "configmap/tenure-system/$NS", "namespace/default", "lease/tenure-system/tenure-agent-member1", agentBinding,
	} {
		object, list := s.hub.locate(ref), &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(object.GroupVersionKind())
		for verb, err := range map[string]error{
			"get": agent.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopy()), "create": agent.Create(ctx, object.DeepCopy()),
			"patch": agent.Patch(ctx, object.DeepCopy(), everything), "delete": agent.Delete(ctx, object.DeepCopy()),
			"list": agent.List(ctx, list, client.InNamespace(object.GetNamespace())), "list everywhere": agent.List(ctx, list),
		} {
			if !apierrors.IsForbidden(err) {
				s.t.Errorf("%s of %s: got %v, want it forbidden", verb, ref, err)
			}
		}
	}
	cluster, work := s.hub.locate("cluster/member2"), s.hub.locate(s.workOf(kept, "member2"))
	for what, err := range map[string]error{
		"its Cluster": agent.Patch(ctx, cluster, everything), "its Cluster's status": agent.Status().Patch(ctx, cluster, everything),
		"its Work, which names the Secrets that it needs": agent.Patch(ctx, work, everything),
	} {
		if !apierrors.IsForbidden(err) {
			s.t.Errorf("a patch of %s: got %v, want it forbidden", what, err)
		}
	}
	must(s.t, agent.Status().Patch(ctx, work, everything))
	s.hub.expect(s.workOf(kept, "member2"), "metadata: {labels: {mine: null}}")
	// The hub's own account of it leaves out nothing that the list above has not thought of.
	for _, namespace := range []string{"karmada-es-member1", "karmada-es-member2", testbed.TenureNamespace} {
		review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}
		must(s.t, agent.Create(ctx, review))
		for _, rule := range review.Status.ResourceRules {
			text, _ := json.Marshal(rule)
			unnamed := len(rule.ResourceNames) == 0 && !strings.Contains(string(text), "selfsubject") && !strings.Contains(string(text), "clustertrustbundles")
			if unnamed && (namespace != "karmada-es-member2" || !slices.Contains([]string{"works", "works/status", "events"}, rule.Resources[0])) {
				s.t.Errorf("in %s, the agent may %s", namespace, text)
			}
		}
	}
}

func agentReportsAgain(s *sandbox) {
	const brief = "configmap/brief"
	s.hub.apply(configMapYAML("brief", "1"))
	s.awaitApplied(brief)
	s.awaitRest()
	var lost atomic.Bool
	s.agent.hubProxy.Before(func(r *http.Request) {
		if r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/works/brief-") && lost.CompareAndSwap(false, true) {
			panic(http.ErrAbortHandler)
		}
	})
	work := s.workOf(brief, "member2")
	s.hub.delete(brief)
	s.member2.awaitGone(brief)
	s.hub.awaitGone(work)
	if !lost.Load() {
		s.t.Error("no report was lost")
	}
	must(s.t, s.agent.hubProxy.Heal())
}

// sweepWorks plays the namespace controller, which takes the agent's access first.
func (s *sandbox) sweepWorks(meanwhile func()) {
	s.hub.delete("namespace/karmada-es-member2")
	s.hub.delete(agentBinding)
	meanwhile()
	s.hub.kubectl("delete", "works", "--all", "--namespace=karmada-es-member2", "--timeout="+patience.String())
	namespace := s.hub.get("namespace/karmada-es-member2")
	unstructured.RemoveNestedField(namespace.Object, "spec", "finalizers")
	must(s.t, s.hub.Client.SubResource("finalize").Update(s.t.Context(), namespace))
}

func agentLosesItsNamespace(s *sandbox) {
	s.awaitRest()
	writes, work := s.member2.writesTo(kept), s.hub.get(s.workOf(kept, "member2"))
	s.hub.apply(configMapYAML("pending", "1"))
	s.awaitApplied("configmap/pending")
	s.sweepWorks(func() {
		s.hub.delete("configmap/pending")
		s.member1.awaitGone("configmap/pending")
	})
	s.hub.awaitCondition(s.workOf(kept, "member2"), "Applied=True")
	if s.hub.get(s.workOf(kept, "member2")).GetUID() == work.GetUID() {
		s.t.Error("the Work has not been made anew")
	}
	s.expectNone(slices.DeleteFunc(writes(), func(w testbed.Write) bool { return w.Verb == "patch" }))
	s.awaitRest()
	s.member2.expect("configmap/pending", "metadata: {labels: {karmada.io/managed: 'true'}}")
}

// downAgentLosesItsNamespace has a removal wait for an agent that could not start again without the namespace.
func downAgentLosesItsNamespace(s *sandbox) {
	const stuck = "configmap/stuck"
	s.hub.apply(configMapYAML("stuck", "1"))
	s.awaitApplied(stuck)
	work := s.workOf(stuck, "member2")
	s.agent.process.Kill()
	s.agent = nil
	s.hub.delete(stuck)
	s.hub.awaitCondition(work, "Applied=False Unreachable: the removal waits")
	s.sweepWorks(func() {})
	s.hub.await(agentBinding, "")
	must(s.t, s.startAgent(s.t.Context(), s.member2.server))
	s.awaitReady("member2")
	s.hub.awaitCondition(s.workOf(kept, "member2"), "Applied=True")
	s.awaitRest()
	s.member2.expect(stuck, "metadata: {labels: {karmada.io/managed: 'true'}}")
}

func agentIsCutOff(s *sandbox) {
	// The hub's own report on one Work fails meanwhile. That must not hide what the agent says later.
	const unreported = "configmap/unreported"
	s.hub.apply(configMapYAML("unreported", "1"))
	s.awaitApplied(unreported)
	work := s.workOf(unreported, "member2")
	var lost atomic.Bool
	s.hub.faulty().Before(func(r *http.Request) {
		if strings.Contains(r.URL.Path, "/karmada-es-member2/works/unreported-") && strings.HasSuffix(r.URL.Path, "/status") {
			lost.Store(true)
			panic(http.ErrAbortHandler)
		}
	})

	writes := s.member2.writes()
	s.agent.hubProxy.Stall()
	s.hub.apply(configMapYAML("unreported", "2"))
	s.hub.delete("configmap/doomed")
	s.member1.awaitGone("configmap/doomed")
	for _, drift := range []string{"once", "twice"} {
		s.member2.patch(kept, "data: {key: "+drift+"}")
		s.member2.await(kept, "data: {key: '1'}")
	}
	s.member2.delete(web)
	s.member2.await(web, "")
	s.hub.awaitCondition("cluster/member2", "Ready=False ClusterNotReachable: the member's agent has stopped reporting")
	s.member2.expect("configmap/doomed", "")
	s.expectNone(slices.DeleteFunc(writes(), func(w testbed.Write) bool { return w.Verb != "delete" }))
	s.eventually(func() error {
		if !lost.Load() {
			return errors.New("no report was lost")
		}
		return nil
	})

	must(s.t, s.agent.hubProxy.Heal())
	s.awaitReady("member2")
	s.member2.awaitGone("configmap/doomed")
	s.awaitApplied(kept, web, unreported)
	s.hub.delete(unreported)
	s.hub.awaitGone(work)
}

func leavesPullMode(s *sandbox) {
	s.awaitRest()
	writes := s.member2.writes()
	nobody, err := testbed.ReserveAddress()
	must(s.t, err)
	_, stderr, _ := s.run("join", "member2", "--push", "--cluster-kubeconfig", s.member2.Kubeconfig, "--cluster-endpoint=https://"+nobody.String())
	wantText(s.t, stderr, "stays in pull mode, as the controller has not reached it: the member's API server refuses connections")
	s.awaitReady("member2")

	// This is where an interruption leaves that join.
	s.hub.patch("cluster/member2", "spec: {syncMode: Push, apiEndpoint: 'https://"+nobody.String()+"'}")
	s.hub.awaitCondition("cluster/member2", "Ready=False")
	_, stderr, _ = s.run("join", "member2", "--push", "--cluster-kubeconfig", s.member2.Kubeconfig, "--cluster-endpoint=https://"+nobody.String(), "--patience=1s")
	wantText(s.t, stderr, "its agent is not removed")
	s.member2.expect(agentDeployment, "")

	s.runOK("join", "member2", "--push", "--cluster-kubeconfig", s.member2.Kubeconfig, "--cluster-endpoint", s.member2.Admin.URL)
	s.agent.process.Kill() // as its Deployment has gone
	s.agent = nil
	s.hub.awaitCondition("cluster/member2", "Ready=True ClusterReady: the member is healthy and accepts the token")
	s.awaitRest()
	s.expectNone(slices.DeleteFunc(writes(), func(w testbed.Write) bool { return w.Code == 401 }))
	s.member2.expectGone(agentDeployment)
	s.hub.expectGone(agentAccount)
	s.hub.expectGone(agentBinding)
}

func agentIsMisplaced(s *sandbox) {
	exported := s.runOK("join", "edge", "--pull", "--export", "--image", installImage)
	s.hub.awaitCondition("cluster/edge", "Ready=False ClusterNotReachable: no agent has reported")
	s.hub.apply(`{apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-edge, name: stray},
  spec: {workload: {manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: stray}}]}}}`)
	must(s.t, s.member1.Apply(s.t.Context(), exported))
	misplaced := *s.member1.server
	misplaced.Server = new(*s.member1.Server)
	misplaced.Name = "edge"
	must(s.t, s.startAgent(s.t.Context(), &misplaced))
	s.hub.awaitCondition("cluster/edge", "Ready=False DuplicateCluster: this member has already joined as member1")
	s.hub.awaitCondition("work/karmada-es-edge/stray", "Applied=False Unreachable")
	s.member1.expectGone("configmap/default/stray")
	s.agent.process.Kill()
	s.agent = nil
	_, stderr, _ := s.run("unjoin", "edge")
	wantText(s.t, stderr, "kubectl delete -n tenure-system deployment/tenure-agent-edge")
}

func unjoinsWithoutAgent(s *sandbox) {
	s.pull(s.member2)
	s.settle()
	s.agent.hubProxy.Refuse()
	writes := s.member2.writes()
	s.runOK("unjoin", "member2", "--patience=2s")
	s.hub.expectGone("cluster/member2")
	s.hub.expectGone(agentAccount)

	must(s.t, s.agent.hubProxy.Heal())
	s.eventually(func() error { return logged(s.agent.process, "Standing by: the hub refuses this agent") })
	s.member2.patch(kept, "data: {key: ours}")
	s.runOK("unjoin", "member2", "--cluster-kubeconfig", s.member2.Kubeconfig)
	s.member2.expectGone(agentDeployment)
	s.expectNone(writes())
	s.member2.expect(kept, "data: {key: ours}")
}
