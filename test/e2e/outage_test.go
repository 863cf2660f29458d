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
	f := borrowFleet(t)
	for name, fault := range map[string]func(*testbed.Proxy){"stalled": (*testbed.Proxy).Stall, "dead": (*testbed.Proxy).Refuse} {
		t.Run(name, func(t *testing.T) {
			s := f.sandbox(t)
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
	s := borrowFleet(t).sandbox(t)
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
	s := borrowFleet(t).sandbox(t)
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
		s.hub.patch(role, `rules: [{apiGroups: ["", coordination.k8s.io, events.k8s.io, scheduling.k8s.io, policy.karmada.io, work.karmada.io], resources: ["*"], verbs: ["*"]}]`)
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
