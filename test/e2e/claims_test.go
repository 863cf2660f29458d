package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const (
	app       = "configmap/app"
	web       = "deployment/web"
	selectApp = "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: app}], "
	lazily    = "activationPreference: Lazy, "
)

func heldBy(policy string) string {
	return "metadata: {annotations: {propagationpolicy.karmada.io/name: " + policy + "}}"
}

const unclaimed = `metadata:
  labels: {propagationpolicy.karmada.io/permanent-id: null, clusterpropagationpolicy.karmada.io/permanent-id: null}
  annotations: {propagationpolicy.karmada.io/name: null, propagationpolicy.karmada.io/namespace: null, clusterpropagationpolicy.karmada.io/name: null}`

func TestClaimPassesToAnotherSelector(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	byLabel := "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {%s: x}}}], "
	s.hub.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: app, labels: {a: x, b: x}}}")
	s.policy("a", fmt.Sprintf(byLabel, "a")+toMember1)
	s.awaitApplied(app)
	s.policy("b", fmt.Sprintf(byLabel, "b")+toMember2)

	s.hub.patch(app, "metadata: {labels: {a: null}}")
	s.hub.await(app, heldBy("b"))
	s.member2.await(app, "")
	s.member1.awaitGone(app)
}

func TestLoweredPriorityIsPreempted(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("first", selectApp+"preemption: Always, priority: 5, "+toMember1)
	s.awaitApplied(app)
	s.policy("second", selectApp+"preemption: Always, priority: 4, "+toMember2)
	s.settle()
	s.hub.expect(app, heldBy("first"))

	s.hub.patch("propagationpolicy/first", "spec: {priority: 3}")
	s.hub.await(app, heldBy("second"))
	s.member2.await(app, "")
	s.hub.awaitEvent(app, "Preempted")
	s.settle()
	// The move has Events too, and so has a wait for a member that is not ready yet.
	ofOtherThings := func(event string) bool {
		return !strings.HasPrefix(event, "Claimed") && !strings.HasPrefix(event, "Preempted") && !strings.HasPrefix(event, "Released")
	}
	if events := slices.DeleteFunc(s.hub.events(app), ofOtherThings); len(events) != 2 {
		t.Errorf("want one Event for the claim and one for the preemption, got %q", events)
	}
}

func TestUnservedKindBlocksOnlyItself(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", "resourceSelectors: [{apiVersion: nowhere.example.com/v1, kind: Nothing}, {apiVersion: v1, kind: ConfigMap}], "+toMember1)
	s.awaitApplied(app)

	s.hub.delete("propagationpolicy/app")
	s.hub.expectGone("propagationpolicy/app")
	s.hub.await(app, unclaimed)
	s.hub.awaitEvent(app, "Released")
	s.hub.patch(app, `data: {key: "2"}`)
	s.settle()
	s.member1.expect(app, `data: {key: "1"}`)

	s.hub.delete(app)
	s.member1.awaitGone(app)
}

func TestWhatHappensWhileTheControllerIsDown(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	const idle, edited, quota, reborn, gone = "configmap/idle", "configmap/edited", "limitrange/quota", "secret/reborn", "secret/gone"
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {life: %s}}}"
	s.hub.apply(configMapYAML("idle", "1"), configMapYAML("edited", "1"), fmt.Sprintf(secret, "reborn", "first"), fmt.Sprintf(secret, "gone", "first"),
		"{apiVersion: v1, kind: LimitRange, metadata: {name: quota}}")
	s.policy("lazy", selectConfigMaps+lazily+toMember1)
	s.policy("quota", "resourceSelectors: [{apiVersion: v1, kind: LimitRange}], "+lazily+toMember1)
	s.policy("secrets", "resourceSelectors: [{apiVersion: v1, kind: Secret}], "+toMember1)
	s.hub.await(idle, heldBy("lazy"))
	s.hub.await(edited, heldBy("lazy"))
	s.hub.await(quota, heldBy("quota"))
	s.awaitApplied(reborn, gone)
	oldBinding := s.hub.get(s.bindingOf(reborn))

	s.whileDown(func() {
		s.hub.patch(edited, `data: {key: "2"}`)
		s.hub.delete("propagationpolicy/quota")
		s.hub.delete(gone)
		s.hub.delete(reborn)
		s.hub.apply(fmt.Sprintf(secret, "reborn", "second"))
	})

	s.member1.await(edited, `data: {key: "2"}`)
	s.hub.await(quota, unclaimed)
	s.member1.awaitGone(gone)
	s.member1.await(reborn, "metadata: {labels: {life: second}}")
	binding := s.hub.expect(s.bindingOf(reborn), fmt.Sprintf("spec: {resource: {uid: %s}}", s.hub.get(reborn).GetUID()))
	if id := "resourcebinding.karmada.io/permanent-id"; binding.GetLabels()[id] == oldBinding.GetLabels()[id] {
		t.Error("the new template has the old one's binding")
	}
	s.awaitRest()
	s.hub.expectGone(s.bindingOf(idle))
}

func TestRecreatedTemplate(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.policy("app", selectConfigMaps+toBoth)
	s.hub.apply(configMapYAML("app", "0"))
	s.awaitApplied(app)
	for life := range 5 {
		s.hub.delete(app)
		s.hub.apply(configMapYAML("app", fmt.Sprint(life+1)))
	}
	s.member1.await(app, `data: {key: "5"}`)
	s.member2.await(app, `data: {key: "5"}`)
	s.hub.await(s.bindingOf(app), fmt.Sprintf("spec: {resource: {uid: %s}}", s.hub.get(app).GetUID()))
	s.awaitApplied(app)
}

func TestNamesThatNoBindingCanHave(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	names := []string{"team::reader", "team:writer", "team.writer", "Team.Writer"}
	for _, name := range names {
		s.hub.apply(fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %q}}", name))
	}
	s.policy("roles", "resourceSelectors: [{apiVersion: rbac.authorization.k8s.io/v1, kind: Role}], "+toMember1)
	for _, name := range names {
		s.member1.await("role/"+name, "")
	}
	s.hub.delete("role/" + names[1])
	s.member1.awaitGone("role/" + names[1])
	s.settle()
	for _, name := range slices.Delete(names, 1, 2) {
		s.member1.expect("role/"+name, "")
	}
}

func TestEmptyIDsAreRepaired(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	role := "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS-%s, labels: {team: $NS}}}"
	s.hub.apply(configMapYAML("a", "1"), configMapYAML("b", "1"), fmt.Sprintf(role, "a"), fmt.Sprintf(role, "b"))
	s.policy("app", selectConfigMaps+toBoth)
	s.clusterPolicy("resourceSelectors: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, labelSelector: {matchLabels: {team: $NS}}}], " + toBoth)
	const namespaced, clusterScoped = "resourcebinding.karmada.io/permanent-id", "clusterresourcebinding.karmada.io/permanent-id"
	labelOf := map[string]string{"configmap/a": namespaced, "configmap/b": namespaced, "clusterrole/$NS-a": clusterScoped, "clusterrole/$NS-b": clusterScoped}
	damage, want := map[string]string{}, map[string]string{}
	for template, label := range labelOf {
		s.awaitApplied(template)
		id := s.hub.get(s.bindingOf(template)).GetLabels()[label]
		if id == "" {
			t.Fatalf("the binding of %s has no id", template)
		}
		for _, ref := range []string{s.bindingOf(template), s.workOf(template, "member1"), s.workOf(template, "member2")} {
			damage[ref] = fmt.Sprintf(`metadata: {labels: {%s: ""}}`, label)
			want[ref] = fmt.Sprintf(`metadata: {uid: %s, labels: {%s: %q}}`, s.hub.get(ref).GetUID(), label, id)
		}
	}
	s.awaitRest()

	first, second := s.member1.writes(), s.member2.writes()
	s.whileDown(func() {
		for ref, patch := range damage {
			s.hub.patch(ref, patch)
		}
	})
	for ref, repaired := range want {
		s.hub.await(ref, repaired)
	}
	s.awaitRest()
	s.expectNone(append(first(), second()...))
}

// The second Event is about the same version of the template, which an Event recorder takes for a repetition.
func TestEachNewProblemIsAnEvent(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+"association: true, placement: {workloadAffinity: {}}")
	s.hub.awaitCondition(s.bindingOf(app), "Scheduled=False Unsupported: Tenure does not implement spec.placement.workloadAffinity")
	s.hub.awaitEvent("propagationpolicy/app", "Ignored: spec.association")
	s.hub.awaitEvent(app, "NotScheduled: Unsupported")

	s.policy("app", selectConfigMaps+"placement: {clusterAffinity: {clusterNames: [nowhere]}}")
	s.hub.awaitEvent(app, "NotScheduled: NoClusterFit")
	s.policy("app", selectConfigMaps+"schedulerName: other, "+toMember1)
	s.hub.awaitEvent(app, "NotScheduled: Unsupported: Tenure does not implement spec.schedulerName")
	s.member1.expectGone(app)
}
