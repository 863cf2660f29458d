package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/history"
	"tenure.dev/tenure/engine/model"
)

// The application web has a Deployment and a Secret. It starts in member1, and fails over to member2, which has an agent.
func TestTheNightCanBeToldInTheMorning(t *testing.T) {
	t.Parallel()
	const secret = "secret/login"
	s := newFleet(t, "member1", "member2").sandbox(t)
	s.awaitReady("member1", "member2")
	s.pull(s.member2)
	s.setRules(inOrderOfNames,
		`{name: hold-one, when: "object.metadata.name == 'held'", dispatch: deny}`,
		`{name: fail-on-one, when: "object.metadata.name == 'failing' && int(object.metadata.name) > 0", place: deny}`)
	asTenant := s.readerOfBindings()
	s.hub.apply("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: on-the-hub}}",
		strings.Replace(deploymentYAML("web", 1), "name: app,", "name: app, envFrom: [{secretRef: {name: login}}],", 1),
		configMapYAML("stranded", "1"), configMapYAML("held", "1"), configMapYAML("failing", "1"))
	s.policy("web", selectDeployments+onOutage+"propagateDeps: true, placement: {"+oneOfAll+", "+bearingOutagesFor(1)+"}")
	s.policy("others", selectConfigMaps+onOutage+"placement: {clusterAffinity: {clusterNames: [member1]}, "+bearingOutagesFor(1)+"}")
	s.awaitApplied(web, secret, "configmap/stranded")

	t.Log("an edit on the hub, and one by hand")
	s.awaitLaterSecond(web)
	s.hub.patchAs("pipeline", web, "spec: {minReadySeconds: 7}")
	s.member1.await(web, "spec: {minReadySeconds: 7}")
	s.awaitRest()
	s.member1.patchAs("night-shift", web, "spec: {minReadySeconds: 99}")
	s.awaitInHistory(web, model.WasRepaired)

	t.Log("member1 goes down. Its copy was healthy, and so waits for the new one to be")
	s.member1.serves(1, 1)
	s.awaitHealthy(web)
	s.member1.faulty().Refuse()
	s.member2.await(web, "")
	s.awaitAllThatIsQueried()
	s.eventually(func() error {
		return errors.Join(s.wantMetric(0, "tenure_cluster_ready", "member1"), s.wantMetric(1, "tenure_cluster_ready", "member2"),
			s.wantMetric(1, "tenure_copies", `cluster="member1"`, `state="Leaving"`), s.wantMetric(1, "tenure_copies", `cluster="member2"`, `state="Progressing"`))
	})
	s.member2.serves(1, 1)
	s.awaitHealthy(web)
	must(t, s.heal())
	s.hub.awaitGone(s.workOf(web, "member1"))
	s.hub.awaitGone(s.workOf(secret, "member1"))
	s.eventually(func() error { return s.wantMetric(0, "tenure_copies", `state="Leaving"`) })

	t.Log("the agent repairs a kind that has no status")
	s.member2.patchAs("night-shift", secret, "stringData: {password: by-hand}")
	s.awaitInHistory(secret, model.WasRepaired)

	t.Log("a restart writes to no binding and no Work, and the Events go")
	s.awaitRest()
	before, writes := asTenant("history", "web"), s.hub.writes()
	s.restartAll(func() {})
	s.awaitRest()
	for _, w := range writes() {
		if w.Resource == "resourcebindings" || w.Resource == "works" {
			t.Errorf("the restart has written %v", w)
		}
	}
	must(t, s.hub.Client.DeleteAllOf(t.Context(), &corev1.Event{}, client.InNamespace(s.ns)))

	ofObject, ofApplication := asTenant("history", web), asTenant("history", "web")
	wantInOrder(t, ofObject,
		"Claimed     by PropagationPolicy "+s.ns+"/web  [claim-selected]",
		"Placed      member1",
		"Changed     member1: the template was edited by pipeline: spec.minReadySeconds",
		"Repaired    member1: night-shift had changed spec.minReadySeconds",
		"Evicted     member1: the cluster is not ready (Outage)  [failover-when-not-ready]",
		"Placed      member2: it takes over from member1",
		"Purged      member1")
	wantInOrder(t, ofApplication, "with 2 objects", "Evicted     Deployment/web  member1", "Repaired    Secret/login  member2: night-shift had changed data.password")
	if ofApplication != before {
		t.Errorf("the history was\n%s\nand is\n%s", before, ofApplication)
	}
	wantText(t, asTenant("history", "configmap/stranded"), "Stranded    member1: the cluster is not ready")
	_, stderr, _ := s.run("history", "wbe", "-n", s.ns)
	wantText(t, stderr, "there is no application wbe")

	log, agentsLog := s.log(), string(contentOf(t, s.agent.process.LogFile))
	wantText(t, log, "cause=NewCopy", "cause=ManifestChanged", "cause=CopyEdited managers=[night-shift] fields=[spec.minReadySeconds]",
		"cause=Withdrawn deleted=true", `what=Evicted clusters=[member1] why="the cluster is not ready" rules=[failover-when-not-ready]`)
	wantText(t, agentsLog, "cause=NamespaceMissing", "cause=CopyEdited managers=[night-shift] fields=[data.password]")
	told := log + agentsLog + s.asJSON(s.hub.get(s.bindingOf(secret)))
	for _, value := range []string{"on-the-hub", "b24tdGhlLWh1Y", "by-hand", "YnktaGFuZ"} {
		if strings.Contains(told, value) {
			t.Errorf("the Secret's value %s is in a log or a binding", value)
		}
	}
}

// readerOfBindings returns what runs a command for one who may read the bindings of the namespace, and nothing else.
func (s *sandbox) readerOfBindings() func(args ...string) string {
	s.t.Helper()
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: reader}"
	s.hub.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}",
		"{"+rbac+", kind: Role, rules: [{apiGroups: [work.karmada.io], resources: [resourcebindings], verbs: [get, list]}]}",
		"{"+rbac+", kind: RoleBinding, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}, subjects: [{kind: ServiceAccount, name: reader}]}")
	access, err := s.hub.ServiceAccount(s.t.Context(), s.ns, "reader")
	must(s.t, err)
	kubeconfig, err := access.Kubeconfig()
	must(s.t, err)
	return func(args ...string) string {
		s.t.Helper()
		return s.runOK(append(args, "-n", s.ns, "--kubeconfig", kubeconfig)...)
	}
}

func (s *sandbox) awaitInHistory(ref string, what model.Happening) {
	s.t.Helper()
	s.eventually(func() error {
		var timeline history.Timeline
		s.runJSON(&timeline, 0, "history", ref, "-n", s.ns)
		if !slices.ContainsFunc(timeline.Entries, func(e history.Entry) bool { return e.What == what }) {
			return fmt.Errorf("the history of %s lacks %s: %v", ref, what, timeline.Entries)
		}
		return nil
	})
}

func wantInOrder(t *testing.T, got string, parts ...string) {
	t.Helper()
	rest := got
	for _, part := range parts {
		_, after, found := strings.Cut(rest, part)
		if !found {
			t.Errorf("want %q next in:\n%s", part, got)
			return
		}
		rest = after
	}
}
