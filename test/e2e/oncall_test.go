package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// TestWhatPeopleCanSee has members that run pods, the second of them in pull mode.
func TestWhatPeopleCanSee(t *testing.T) {
	t.Parallel()
	f := newWorkingFleet(t)
	_, err := f.servers[0].StartControllerManager("clusterrole-aggregation")
	must(t, err)
	first := f.sandbox(t)
	first.awaitReady("member1", "member2")
	first.pull(first.member2)

	for _, story := range []struct {
		name string
		run  func(*sandbox)
	}{
		{"a tenant ships and breaks an application and finds out why", tenantShips},
		{"a tenant is kept to its namespace and its limits", tenantIsConfined},
		{"status gives a pod's own reason", podsTellWhy},
		{"a question about one object lists no other's", oneObjectIsReadByName},
		{"the end of a drain waits for no health", undrainReturns},
		{"a member that is down is one line", outageIsOneLine},
	} {
		t.Run(story.name, func(t *testing.T) { story.run(f.sandbox(t)) })
	}
}

// awaitOutput runs a command until it prints all the parts, and returns what it has printed.
func (s *sandbox) awaitOutput(args []string, parts ...string) (printed string) {
	s.t.Helper()
	s.eventually(func() error {
		stdout, stderr, _ := s.run(args...)
		printed = stdout + stderr
		for _, part := range parts {
			if !strings.Contains(printed, s.expand(part)) {
				return fmt.Errorf("tenure %s: want %q in:\n%s", strings.Join(args, " "), part, printed)
			}
		}
		return nil
	})
	return printed
}

func wantNoText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(got, part) {
			t.Errorf("want no %q in:\n%s", part, got)
		}
	}
}

func podsTellWhy(s *sandbox) {
	status := []string{"status", "-n", s.ns}
	s.hub.apply(deploymentYAML("web", 1))
	s.hub.patch(web, withImage("app:missing"))
	s.policy("web", selectDeployments+toBoth)
	const unpullable = `container app: ImagePullBackOff: Back-off pulling image "app:missing"`
	s.eventually(func() error {
		if printed := s.runOK(status...); strings.Count(printed, unpullable) != 2 {
			return fmt.Errorf("want the reason for both members in:\n%s", printed)
		}
		return nil
	})
	wantText(s.t, s.runOK("explain", web, "-n", s.ns), unpullable)

	s.t.Log("a crash loop is told once, and without what the container has written")
	// The kubelet leaves a pod with a gate alone, so the test can take it through the turns of a real one.
	s.hub.patch(web, "spec: {strategy: {type: Recreate, rollingUpdate: null}, template: {metadata: {labels: {gated: pod}}, spec: {schedulingGates: [{name: test}]}}}")
	var pod string
	s.eventually(func() error {
		pod = s.member1.kubectl("get", "pods", "--selector=gated", "--output=jsonpath={.items[*].metadata.name}")
		if pod == "" {
			return errors.New("there is no pod")
		}
		return nil
	})
	const (
		password = "swordfish"
		exited   = "{terminated: {exitCode: 1, reason: Error, message: " + password + "}}"
		waiting  = "{waiting: {reason: CrashLoopBackOff, message: " + password + "}}"
	)
	restarts := 0
	turn := func(state string) {
		restarts++
		s.member1.patchStatus("pod/"+pod, fmt.Sprintf(
			`status: {containerStatuses: [{name: app, image: app, imageID: "", ready: false, restartCount: %d, state: %s, lastState: %s}]}`, restarts, state, exited))
	}
	turn(waiting)
	printed := s.awaitOutput(status, "container app: CrashLoopBackOff: it exits with code 1 (Error)")
	s.hub.awaitCondition(s.bindingOf(web), "Healthy=False Progressing")
	wantNoText(s.t, printed+s.asJSON(s.hub.get(s.workOf(web, "member1"))), password)

	var readings atomic.Int32
	isReading := func(r *http.Request) bool { return r.URL.Path == "/api/v1/namespaces/"+s.ns+"/pods" }
	s.member1.faulty().Before(func(r *http.Request) {
		if isReading(r) {
			readings.Add(1)
		}
	})
	awaitReading := func() {
		before := readings.Load()
		s.eventually(func() error {
			if readings.Load() == before {
				return errors.New("the pods have not been read again")
			}
			return nil
		})
	}
	s.member1.await(web, "status: {replicas: 1, updatedReplicas: 1, unavailableReplicas: 1}")
	s.awaitRest()
	writes := s.hub.writesTo(s.workOf(web, "member1"))
	s.restart()
	for _, state := range []string{"{running: {}}", exited, waiting} {
		turn(state)
		awaitReading()
	}
	s.awaitIdle()
	s.expectNone(writes())

	s.t.Log("without the right to read pods, all else is still told")
	s.member1.faulty().Answer(func(r *http.Request) int {
		if isReading(r) {
			return http.StatusForbidden
		}
		return 0
	})
	s.eventually(func() error {
		printed = s.runOK(status...)
		if strings.Contains(printed, "CrashLoopBackOff") {
			return fmt.Errorf("a reason that cannot be checked is still given:\n%s", printed)
		}
		return nil
	})
	wantText(s.t, printed, "member1: progressing", "replicas-unavailable")
}

func oneObjectIsReadByName(s *sandbox) {
	s.inWaves("1", "2")
	const ofShop = "metadata: {labels: {app.kubernetes.io/instance: shop}}"
	s.hub.apply(configMapYAML("settings", "1"), configMapYAML("old", "1"), configMapYAML("stranger", "1"), "{apiVersion: v1, kind: Secret, metadata: {name: key}}",
		strings.Replace(deploymentYAML("web", 1), "name: app,", "name: app, envFrom: [{secretRef: {name: key}}],", 1))
	for _, part := range []string{web, shopSettings, "configmap/old"} {
		s.hub.patch(part, ofShop)
	}
	s.shopPolicy(byWave, "propagateDeps: true, placement: {}")
	s.awaitHealthy(web, shopSettings, "configmap/old", "secret/key")
	s.shopPolicy(byWave+", tenure.dev/rollout-approve: '2'", "propagateDeps: true, placement: {}")
	s.hub.delete("configmap/old")
	s.member1.awaitGone("configmap/old")
	s.hub.awaitCondition(web, "Reconciling=True ApplicationNotApplied")

	proxy, err := s.hub.StartProxy()
	must(s.t, err)
	defer proxy.Refuse()
	var requests sync.Map
	proxy.Before(func(r *http.Request) { requests.Store(r.URL.Path+"?"+r.URL.RawQuery, true) })
	kubeconfig, err := s.hub.Admin.Via(proxy).Kubeconfig()
	must(s.t, err)
	wantText(s.t, s.runOK("status", "secret/key", "-n", s.ns, "--kubeconfig="+kubeconfig), "1 healthy")
	// Only with all parts, their dependency and the deleted one's Work does the dry run agree with the controller.
	s.eventually(func() error {
		var explained struct{ Settled bool }
		s.runJSON(&explained, 0, "explain", web, "-n", s.ns, "--kubeconfig="+kubeconfig)
		if !explained.Settled {
			return fmt.Errorf("explain expects more writes:\n%s", s.runOK("explain", web, "-n", s.ns))
		}
		return nil
	})
	for key := range requests.Range {
		path, query, _ := strings.Cut(key.(string), "?")
		isList := slices.Contains([]string{"works", "resourcebindings", "deployments", "configmaps", "secrets"}, path[strings.LastIndex(path, "/")+1:])
		if isList && !strings.Contains(query, "Selector=") || strings.Contains(path, "stranger") {
			s.t.Errorf("it has read %s", key)
		}
	}

	s.t.Log("what no binding leads to is found all the same")
	s.hub.delete(web)
	s.member1.awaitGone(web)
	s.hub.awaitGone(s.bindingOf(web))
	wantText(s.t, s.runOK("explain", "secret/key", "-n", s.ns), s.expand("Deployment $NS/web"))
	s.whileDown(func() {
		s.hub.apply(`{apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {name: adopted-7c9d, namespace: karmada-es-member1,
  annotations: {resourcebinding.karmada.io/name: adopted-configmap, resourcebinding.karmada.io/namespace: $NS}},
  spec: {workload: {manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: adopted, namespace: $NS}}]}}}`)
		wantText(s.t, s.runOK("status", "configmap/adopted", "-n", s.ns), "member1: ")
		s.hub.delete("work/karmada-es-member1/adopted-7c9d")
	})
}

func undrainReturns(s *sandbox) {
	s.member1.kubelet.FailPull("app:drained")
	s.runOK("drain", "member1")
	s.hub.apply(strings.Replace(deploymentYAML("web", 1), "app:1", "app:drained", 1))
	s.policy("web", selectDeployments+toBoth)
	s.awaitHealthy(web)
	wantText(s.t, s.runOK("drain", "member1", "--undo", "--timeout="+patience.String()), "member2 (1) -> member1 (1), member2 (1)")
	s.member1.await(web, "")
	s.hub.awaitCondition(s.bindingOf(web), "Healthy=False Progressing")
}

func outageIsOneLine(s *sandbox) {
	team := s.tenant("view")
	s.hub.apply(configMapYAML("first", "1"), configMapYAML("second", "1"), configMapYAML("lonely", "1"), configMapYAML("spared", "1"), deploymentYAML("web", 1))
	s.hub.patch(web, withImage("app:missing"))
	s.policy("both", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: first}, {apiVersion: v1, kind: ConfigMap, name: second}, "+
		"{apiVersion: apps/v1, kind: Deployment}], "+toBoth)
	s.policy("lonely", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: lonely}], "+toMember1)
	s.policy("spared", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: spared}], "+toMember2)
	s.awaitApplied("configmap/first", "configmap/second", "configmap/lonely", "configmap/spared", web)

	s.member1.faulty().Refuse()
	s.hub.awaitCondition("cluster/member1", "Ready=False")
	for _, status := range [][]string{{"status", "-n", s.ns}, team.command("status")} {
		printed := s.awaitOutput(status, ", with 4 objects (2 healthy nowhere else)", "Deployment $NS/web: progressing", "ConfigMap $NS/spared", "3 unknown, 1 healthy")
		s.t.Log(printed)
		wantNoText(s.t, printed, "/first", "/second", "/lonely")
		if !strings.HasPrefix(printed, "Cluster member1 is not ready") {
			s.t.Errorf("it does not open with the cluster:\n%s", printed)
		}
	}
	printed := s.runOK("status", "-A")
	wantText(s.t, strings.SplitN(printed, "\n", 2)[0], "Cluster member1 is not ready since")
	wantNoText(s.t, printed, "/first")
	wantText(s.t, s.runOK("status", "--cluster=member1"), s.ns+"/first", s.ns+"/lonely")

	var data struct {
		Healthy bool
		Outages []struct{ Cluster string }
		Objects []json.RawMessage
	}
	s.runJSON(&data, 0, "status", "-n", s.ns)
	if data.Healthy || len(data.Outages) != 1 || len(data.Objects) != 5 {
		s.t.Errorf("as data, want the outage and all objects, got %+v", data)
	}
	must(s.t, s.heal())
	s.awaitReady("member1")
}
