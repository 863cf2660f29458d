package e2e

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"tenure.dev/tenure/controller"
	"tenure.dev/tenure/test/internal/testbed"
)

func TestMemberOutage(t *testing.T) {
	for name, fault := range map[string]func(*testbed.Proxy){"stalled": (*testbed.Proxy).Stall, "dead": (*testbed.Proxy).Refuse} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t)
			const kept, dropped, added = "configmap/kept", "configmap/dropped", "configmap/added"
			s.hub.apply(configMapYAML("kept", "1"), configMapYAML("dropped", "1"))
			s.policy("app", selectConfigMaps+toBoth)
			s.awaitApplied(kept, dropped)
			s.awaitRest()

			fault(s.member1.faulty())
			s.hub.apply(configMapYAML("added", "1"))
			s.hub.delete(dropped)
			s.hub.patch(kept, `data: {key: "2"}`)
			s.member2.await(kept, `data: {key: "2"}`)
			s.member2.awaitGone(dropped)
			s.hub.awaitCondition("cluster/member1", "Ready=False ClusterNotReachable")
			s.hub.awaitCondition(s.workOf(dropped, "member1"), "Applied=False Unreachable: the removal waits")
			s.hub.expect(s.bindingOf(kept), "spec: {clusters: [{name: member1}, {name: member2}]}")
			same := fmt.Sprintf(`{metadata: {uid: %s}, data: {key: "2"}}`, s.member1.get(kept).GetUID())

			must(t, s.heal())
			s.member1.await(kept, same)
			s.member1.awaitGone(dropped)
			s.member1.await(added, "")
			s.awaitApplied(kept, added)
		})
	}
}

// The member stays Ready here, so nothing frees the workers that wait for it.
func TestSlowMemberDelaysNoOther(t *testing.T) {
	s := newSandbox(t)
	var waiting, abandoned atomic.Int32
	answer := make(chan struct{})
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if review, _ := io.ReadAll(r.Body); strings.Contains(string(review), `"name":"probe"`) {
			waiting.CompareAndSwap(0, 1)
			return
		}
		waiting.Add(1)
		select {
		case <-answer:
		case <-r.Context().Done():
			abandoned.Add(1)
		}
	}))
	t.Cleanup(webhook.Close)
	t.Cleanup(func() { close(answer) })
	bundle := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw}))
	s.member1.createNamespace()
	s.member1.apply(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS}, webhooks: [{
  name: slow.example.com, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Ignore, timeoutSeconds: 30, clientConfig: {url: %q, caBundle: %q},
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]}]}`, webhook.URL, bundle))
	t.Cleanup(s.member1.wipe)
	s.eventually(func() error {
		if s.member1.apply(configMapYAML("probe", "1")); waiting.Load() == 0 {
			return errors.New("the webhook is not called yet")
		}
		return nil
	})

	const objects = 3 * controller.DefaultWorkers
	for i := range objects {
		s.hub.apply(configMapYAML(fmt.Sprint("app-", i), "1"))
	}
	s.policy("app", selectConfigMaps+toBoth)
	s.eventually(func() error {
		if waiting.Load() <= controller.DefaultWorkers {
			return errors.New("not every worker waits for the member yet")
		}
		return nil
	})
	for i := range objects {
		s.member2.await(fmt.Sprint("configmap/app-", i), "")
	}
	if abandoned.Load() > 0 {
		t.Error("member2 was served only after requests to member1 had timed out")
	}
}

func TestClusterListFailsToLoad(t *testing.T) {
	s := newSandbox(t)
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+toBoth)
	s.awaitApplied(app)
	s.awaitRest()

	const role = "clusterrole/tenure"
	granted := s.hub.get(role)
	restore := func() {
		granted.SetResourceVersion("")
		must(t, s.hub.Client.Update(context.Background(), granted))
	}
	t.Cleanup(restore)
	writes, logged := s.writes(), len(s.log())
	s.whileDown(func() {
		s.hub.patch(role, `rules: [{apiGroups: ["", events.k8s.io, scheduling.k8s.io, policy.karmada.io, work.karmada.io], resources: ["*"], verbs: ["*"]}]`)
	})
	s.eventually(func() error {
		if strings.Count(s.log()[logged:], "clusters.cluster.karmada.io is forbidden") < 2 {
			return errors.New("the controller has not failed to list the clusters")
		}
		return nil
	})
	restore()
	s.awaitRest()
	s.expectNone(writes())
}

func TestTokenRotation(t *testing.T) {
	s := newSandbox(t)
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+toMember1)
	s.awaitApplied(app)

	access, err := s.member1.ClusterAdmin(t.Context(), "rotated")
	must(t, err)
	t.Cleanup(func() {
		must(t, s.join(context.Background(), "member1", s.member1.server))
		s.awaitReady("member1")
	})
	access.Token += "x"
	must(t, s.tenure.Join(t.Context(), "member1", access.Via(s.member1.proxy)))
	s.hub.awaitCondition("cluster/member1", "Ready=False Unauthorized")

	writes := s.member1.writesTo(app)
	s.hub.apply(configMapYAML("app", "2"))
	access.Token = strings.TrimSuffix(access.Token, "x")
	must(t, s.tenure.Join(t.Context(), "member1", access.Via(s.member1.proxy)))
	s.member1.await(app, `data: {key: "2"}`)
	s.awaitRest()
	if got := writes(); len(got) != 1 || got[0].User != access.User {
		t.Errorf("want one write by %s, got %v", access.User, got)
	}
	s.member1.delete(app) // The watches have moved to the new connection too.
	s.member1.await(app, "")
	if strings.Contains(s.log(), access.Token) {
		t.Error("the token is in the log")
	}
}

func TestDynamicWeight(t *testing.T) {
	s := newSandbox(t)
	for member, cpu := range map[*cluster]int{s.member1: 8, s.member2: 4} {
		member.apply("{apiVersion: v1, kind: Node, metadata: {name: node}}")
		member.patchStatus("node/node", fmt.Sprintf(`status: {allocatable: {cpu: "%d", pods: "100"}, conditions: [{type: Ready, status: "True"}]}`, cpu))
	}
	s.member2.createNamespace()
	s.member2.apply(`{apiVersion: v1, kind: Pod, metadata: {name: busy}, spec: {nodeName: node, terminationGracePeriodSeconds: 0,
  containers: [{name: a, image: a, resources: {requests: {cpu: "2"}}}]}}`)
	t.Cleanup(func() {
		s.member1.wipe()
		s.member2.wipe()
		s.hub.await("cluster/member1", "status: {resourceSummary: null}")
		s.hub.await("cluster/member2", "status: {resourceSummary: null}")
	})
	s.hub.await("cluster/member1", `status: {resourceSummary: {allocatable: {cpu: "8"}}}`)
	s.hub.await("cluster/member2", `status: {resourceSummary: {allocatable: {cpu: "4"}, allocated: {cpu: "2"}}}`)

	s.hub.apply(deploymentYAML("web", 10), deploymentYAML("big", 24))
	s.policy("web", selectDeployments+`placement: {clusterAffinity: {clusterNames: [member1, member2]},
  replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted, weightPreference: {dynamicWeight: AvailableReplicas}}}`)
	s.member1.await(web, "spec: {replicas: 8}")
	s.member2.await(web, "spec: {replicas: 2}")
	s.hub.awaitCondition(s.bindingOf("deployment/big"), "Scheduled=False Unschedulable")

	s.member2.delete("pod/busy")
	s.member2.await("deployment/big", "spec: {replicas: 8}")
	s.awaitRest()
	s.member2.expect(web, "spec: {replicas: 2}")
}

func TestJoinUnjoinUninstall(t *testing.T) {
	t.Parallel()
	s := newFleet(t, "member1").sandbox(t)
	const preserved = `data: {key: "1"}`
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+"conflictResolution: Overwrite, "+toMember1)
	s.awaitApplied(app)
	same := fmt.Sprintf("metadata: {uid: %s}", s.member1.get(app).GetUID())

	s.runOK("unjoin", "member1", "--patience", patience.String())
	s.hub.expectGone("cluster/member1")
	s.hub.expectGone(s.workOf(app, "member1"))
	s.member1.expectLetGo(app, preserved)
	s.hub.await(s.bindingOf(app), "spec: {clusters: null}")

	s.runOK("join", "member1", "--cluster-kubeconfig", s.member1.Kubeconfig)
	s.member1.await(app, `metadata: {labels: {karmada.io/managed: "true"}}`)
	s.awaitApplied(app)

	s.runOK("uninstall", "--patience", patience.String())
	s.hub.expectGone("customresourcedefinition/works.work.karmada.io")
	s.member1.expectLetGo(app, preserved)
	s.member1.expect(app, same)
}
