package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/controller/karmada/adopt"
	"tenure.dev/tenure/engine/handover"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/test/internal/testbed"
)

// TestAdoption takes one hub from Karmada to Tenure and back, so each step needs those before it.
func TestAdoption(t *testing.T) {
	t.Parallel()
	f, b := (&fleet{ordinaryHub: true}).ownedBy(t), &adoptionBed{}
	t.Cleanup(func() {
		if t.Failed() && f.controller != nil {
			t.Log(f.view(t, "").logTail(20))
		}
	})
	must(t, f.startServers(t.Context(), "member1", "member2"))
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"only a hub of Karmada's can be adopted", b.refusesOtherHubs},
		{"Karmada has been at work", b.populate},
		{"the review writes nothing, and findings and Leases stop the command", b.reviews},
		{"however it is interrupted, adoption changes no copy", b.adopts},
		{"Tenure runs what Karmada made", b.works},
		{"Tenure stands still once Karmada has been back", b.standsStill},
		{"join, unjoin, install and uninstall leave Karmada's CRDs", b.administers},
		{"however it is interrupted, handing back changes no copy", b.handsBack},
		{"a hub with the companion is adopted with its rules", b.adoptsCompanion},
	} {
		if !t.Run(step.name, func(t *testing.T) {
			pushed := 0
			if b.sandbox != nil {
				pushed = b.pushed
			}
			b.sandbox = f.view(t, "shop")
			b.pushed = pushed
			step.run()
		}) {
			return
		}
	}
}

func (b *adoptionBed) fails(code int, want string, args ...string) {
	b.t.Helper()
	if stdout, stderr, got := b.run(args...); got != code || !strings.Contains(stderr, want) {
		b.t.Fatalf("tenure %v: exit %d, want %d and %q\n%s%s", args, got, code, want, stdout, stderr)
	}
}

func (b *adoptionBed) refusesOtherHubs() {
	b.fails(2, "has none of Karmada's CRDs", "adopt")
	b.installKarmadasAPI()
	b.fails(2, "has not been adopted", "adopt", "--undo")
	b.fails(2, "tenure adopt takes it over", "install")
}

func (b *adoptionBed) populate() {
	namespace := b.hub.get("namespace/$NS")
	for _, member := range b.members {
		owner := fmt.Sprintf("{apiVersion: v1, kind: Namespace, name: $NS, uid: %s}", namespace.GetUID())
		b.send(member, &unstructured.Unstructured{Object: model.Content(namespace)}, nil, nil, owner)
	}
	b.karmadasPolicy("web", selectDeployments+`propagateDeps: true, placement: {clusterAffinity: {clusterNames: [member1, member2]},
  replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted}}`)
	b.hub.apply(strings.Replace(deploymentYAML("web", 3), "name: app,", "name: app, envFrom: [{configMapRef: {name: needed}}],", 1))
	b.asKarmada(web, propagated{policy: "web", shares: map[string]int64{"member1": 1, "member2": 2}})
	for _, name := range []string{"needed", "lazy", "plain", "unclaimed"} {
		b.hub.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", annotations: {note: hub}}, data: {stays: '1', goes: '1'}}")
		if name == "needed" {
			b.asKarmada("configmap/needed", propagated{requiredBy: "web", shares: map[string]int64{"member1": 0, "member2": 0}})
			continue
		}
		selector := "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: " + name + "}], "
		b.karmadasPolicy(name, selector+toMember1)
		b.asKarmada("configmap/"+name, propagated{policy: name, shares: map[string]int64{"member1": 0}})
		if name == "lazy" {
			b.karmadasPolicy(name, selector+"activationPreference: Lazy, "+toMember2)
		}
	}
	for _, ref := range []string{"propagationpolicy/unclaimed", "configmap/unclaimed", b.bindingOf("configmap/unclaimed")} {
		b.hub.patchAs(karmadaManager, ref, `metadata: {labels: {propagationpolicy.karmada.io/permanent-id: null},
  annotations: {propagationpolicy.karmada.io/name: null, propagationpolicy.karmada.io/namespace: null}}`)
	}
	b.hub.patch("propagationpolicy/unclaimed", "metadata: {finalizers: null}")
	b.hub.delete("propagationpolicy/unclaimed")
	b.member1.patch("configmap/plain", "metadata: {labels: {added: here}}")
	b.registerWebhooks()
}

func (b *adoptionBed) reviews() {
	b.holdLease(3600)
	b.hub.apply(`{apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: widgets},
 spec: {target: {apiVersion: example.com/v1, kind: Widget}, customizations: {retention: {luaScript: "desired.spec.size = observed.spec.size"}}}}`)
	writes := installWrites(b.t, b.hub.Server)
	var review handover.Review
	b.runJSON(&review, 1, "adopt", "--dry-run")
	if len(review.Findings) != 1 || review.Findings[0].Check != handover.LuaScript || review.Copies != 7 || review.Unchanged != 7 {
		b.t.Errorf("want 7 copies unchanged and a finding for the script, got %+v", review)
	}
	b.fails(1, "pod-1 holds the Lease karmada-system/karmada-controller-manager", "adopt", "--force")
	b.expectNone(writes())

	b.holdLease(1)
	writes = installWrites(b.t, b.hub.Server)
	b.fails(1, "accept them with --force", "adopt")
	b.expectNone(writes())
	b.hub.delete("resourceinterpretercustomization/widgets")
	wantText(b.t, b.runOK("adopt", "--dry-run"), "7 of 7", "No findings.", "are removed, and what they sent is left in place (2)", "go on waiting (1)")
}

// startController runs it as a cluster admin, so that nothing but its own restraint keeps it from writing.
func (b *adoptionBed) startController() {
	b.hub.apply("{apiVersion: v1, kind: Namespace, metadata: {name: tenure-system}}", "{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: tenure-system, name: tenure}}")
	access, err := b.hub.ClusterAdmin(b.t.Context(), "controller")
	must(b.t, err)
	b.tenure, err = testbed.FindTenure(b.t.Context(), b.hub.Server)
	must(b.t, err)
	b.hub.delete("serviceaccount/tenure-system/tenure")
	must(b.t, b.fleet.startController(access, "--leader-elect=true"))
}

func (b *adoptionBed) awaitStandstill(still float64) {
	b.t.Helper()
	b.eventually(func() error { return b.wantMetric(still, "tenure_standing_still") })
}

// guard returns a check that the members have been sent no delete, and that the Deployment has kept its spec.
func (b *adoptionBed) guard() (check func()) {
	var checks []func()
	for _, member := range b.members {
		writes, before := member.writes(), member.get(web)
		checks = append(checks, func() {
			b.expectNone(slices.DeleteFunc(writes(), func(w testbed.Write) bool { return w.Verb != "delete" }))
			if now := member.get(web); now.GetUID() != before.GetUID() || fmt.Sprint(now.Object["spec"]) != fmt.Sprint(before.Object["spec"]) {
				b.t.Errorf("in %s, %v has become %v", member.Name, before, now)
			}
			member.expect("namespace/$NS", "metadata: {deletionTimestamp: null}")
		})
	}
	return func() {
		for _, check := range checks {
			check()
		}
	}
}

func (b *adoptionBed) adopts() {
	b.holdLease(3600)
	b.startController()
	const paused = "StandingStill: Tenure writes nothing: Karmada runs on this hub"
	b.hub.awaitEvent(karmadaLease, paused)
	b.hub.expireWarnings(karmadaLease)
	b.hub.awaitEvent(karmadaLease, paused)
	b.hub.apply("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: tenure-system, name: tenure-adoption}, data: {phase: Returned}}")
	b.hub.patch(karmadaLease, "spec: {holderIdentity: ''}")

	unchanged, one, two := b.guard(), b.member1.writes(), b.member2.writes()
	b.withInterruptions(func(hub *install.Hub) error {
		return adopt.Hub{Hub: hub}.Adopt(b.t.Context(), install.Options{Image: installImage})
	},
		func() { b.expectNone(append(one(), two()...)) })
	b.awaitStandstill(0)
	b.awaitApplied(web, "configmap/needed", "configmap/lazy", "configmap/plain")
	b.settle()
	unchanged()
	b.hub.expectGone(karmadaWebhooks)
	b.hub.expectGone(karmadasWork("member1", b.ns))
	b.hub.expect(bindingCRD, "spec: {conversion: {strategy: None}, versions: [{served: true}, {served: false}]}")
	b.member1.expect("configmap/unclaimed", "data: {goes: '1'}")
	b.member2.expectGone("configmap/lazy")

	writes := b.writes()
	b.restart()
	b.expectNone(slices.DeleteFunc(writes(), func(w testbed.Write) bool { return w.Resource == "leases" || w.Resource == "events" }))
	if out := b.runOK("adopt", "--image", installImage); strings.Count(out, " unchanged\n") != strings.Count(out, "\n") {
		b.t.Errorf("another run has changed something:\n%s", out)
	}
}

func (b *adoptionBed) works() {
	for _, name := range []string{"needed", "lazy", "plain"} {
		b.hub.patch("configmap/"+name, "{data: {stays: '2', goes: null}, metadata: {annotations: {note: null}}}")
	}
	const edited = "{data: {stays: '2', goes: null}, metadata: {annotations: {note: null}}}"
	b.member1.await("configmap/plain", edited)
	b.member1.expect("configmap/plain", "metadata: {labels: {added: here}}")
	b.member2.await("configmap/needed", edited)
	b.member2.await("configmap/lazy", edited)
	b.member1.awaitGone("configmap/lazy")

	b.member1.patchStatus(web, "status: {replicas: 1, readyReplicas: 1}")
	b.member2.patchStatus(web, "status: {replicas: 2, readyReplicas: 2}")
	b.hub.await(web, "status: {readyReplicas: 3}")

	b.hub.delete(karmadasWork("member1", "plain"))
	b.hub.await(b.workOf("configmap/plain", "member1"), "")
	b.member1.await("configmap/plain", "metadata: {annotations: {work.karmada.io/name: "+b.hub.get(b.workOf("configmap/plain", "member1")).GetName()+"}}")

	b.hub.delete("configmap/unclaimed")
	b.member1.awaitGone("configmap/unclaimed")
	b.hub.awaitGone(b.bindingOf("configmap/unclaimed"))
	b.hub.delete("propagationpolicy/lazy")
	b.hub.awaitGone("propagationpolicy/lazy")
}

func (b *adoptionBed) standsStill() {
	err := b.hub.Apply(b.t.Context(), b.expand(`{apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {namespace: $NS, name: without-an-id},
  spec: {resource: {apiVersion: v1, kind: ConfigMap, name: other}}}`))
	installFails(b.t, err, "need-an-id-on-an-adopted-hub")
	b.holdLease(1)
	b.hub.awaitEvent(adoptionRecord, "StandingStill: Tenure writes nothing: Karmada has run on this hub since it was adopted")
	b.awaitStandstill(1)
	writes := b.member1.writes()
	b.hub.patch("configmap/plain", "data: {stays: '3'}")
	b.fails(0, "the controller is paused: Karmada has run", "status", "--all-namespaces")
	b.fails(2, "Karmada has run", "unjoin", "member2")
	b.expectNone(writes())
	b.runOK("adopt", "--force")
	b.member1.await("configmap/plain", "data: {stays: '3'}")
}

func (b *adoptionBed) administers() {
	unchanged := b.guard()
	crds := follow(b.t, b.hub.Server, func(w testbed.Write) bool { return w.Resource == "customresourcedefinitions" })
	b.runOK("join", "member2", "--cluster-kubeconfig", b.member2.Kubeconfig)
	b.settle()
	b.runOK("uninstall")
	b.hub.expectGone("deployment/tenure-system/tenure")
	b.runOK("install")
	b.hub.expect("deployment/tenure-system/tenure", "")
	b.settle()
	unchanged()

	b.runOK("unjoin", "member2")
	b.hub.expectGone("cluster/member2")
	b.member2.expect(web, "metadata: {deletionTimestamp: null}")
	b.runOK("join", "member2", "--cluster-kubeconfig", b.member2.Kubeconfig)
	b.settle()
	b.expectNone(crds())
}

func (b *adoptionBed) handsBack() {
	b.fails(2, "nothing would renew the tokens of member2:", "adopt", "--undo", "--force")
	b.runOK("join", "member2", "--cluster-kubeconfig", b.member2.Kubeconfig, "--token-lifetime=87600h", "--recovery-lifetime=0")

	b.hub.apply(configMapYAML("new", "1"))
	b.policy("new", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: new}], "+toMember1)
	b.awaitApplied("configmap/new", web)
	b.settle()
	id := b.hub.get("configmap/new").GetLabels()["propagationpolicy.karmada.io/permanent-id"]

	writes := b.member1.writes()
	b.withInterruptions(func(hub *install.Hub) error { return adopt.Hub{Hub: hub}.HandBack(b.t.Context(), nil) }, func() {})
	b.awaitStandstill(1)
	b.expectNone(writes())
	b.hub.expectGone("validatingwebhookconfiguration/tenure-adoption")
	b.hub.expect(karmadaWebhooks, "webhooks: [{name: propagationpolicy.karmada.io}]")
	b.hub.expect(bindingCRD, "spec: {conversion: {strategy: Webhook}, versions: [{served: true}, {served: true}]}")
	b.hub.expect("propagationpolicy/new", `metadata: {finalizers: [karmada.io/propagation-policy-controller], labels: {propagationpolicy.karmada.io/permanent-id: `+id+`}}
spec: {resourceSelectors: [{namespace: $NS}]}`)
	b.hub.expectGone(b.workOf("configmap/new", "member1"))
	b.hub.expect(karmadasWork("member1", "web"), "")
	b.hub.expectGone("deployment/tenure-system/tenure")
	b.fails(0, "handed back already", "adopt", "--undo")
}

func (b *adoptionBed) adoptsCompanion() {
	b.applyRules(`{name: no-note, prune: ['metadata.annotations["private"]']}`)
	_, err := testbed.InstallCompanion(b.t.Context(), b.hub.Server)
	must(b.t, err)
	unchanged := b.guard()
	b.runOK("adopt")
	b.hub.expectGone(companionAdmission)
	b.hub.expectGone(companionDeployment)
	b.hub.patch("configmap/new", "{data: {key: '2'}, metadata: {annotations: {private: hub}}}")
	b.member1.await("configmap/new", "{data: {key: '2'}, metadata: {annotations: {private: null}}}")
	unchanged()
}
