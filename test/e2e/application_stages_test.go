package e2e

import (
	"fmt"
	"slices"
	"strings"

	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"tenure.dev/tenure/test/internal/testbed"
)

const (
	byWave       = "tenure.dev/rollout-by: wave"
	shopSettings = "configmap/settings"
)

var smallShop = shop{shopSettings: "1", web: "app:1"}

func (s *sandbox) installByWaves(version shop, annotations string) {
	s.t.Helper()
	s.shopPolicy(byWave, "placement: {}")
	s.upgrade(nil, version)
	s.awaitEverywhere(version)
	s.shopPolicy(byWave+", "+annotations, "placement: {}")
}

// awaitEverywhere also waits for the hub to say that the version is done.
func (s *sandbox) awaitEverywhere(version shop) {
	s.t.Helper()
	for _, member := range s.members {
		member.awaitServing(version)
	}
	s.awaitCurrent(web)
}

// awaitCurrent goes by what Helm waits for.
func (s *sandbox) awaitCurrent(ref string) {
	s.t.Helper()
	s.eventually(func() error {
		if got := s.hub.kstatus(ref); got != kstatus.CurrentStatus {
			return fmt.Errorf("%s is %s: %v", ref, got, s.hub.get(ref).Object["status"])
		}
		return nil
	})
}

func (s *sandbox) expectInProgress(ref string) {
	s.t.Helper()
	if got := s.hub.kstatus(ref); got != kstatus.InProgressStatus {
		s.t.Fatalf("%s is %s: %v", ref, got, s.hub.get(ref).Object["status"])
	}
}

func releasedAsOne(s *sandbox) {
	const badImage, fixedImage, renamed, redis = "app:missing", "app:fixed", "configmap/flags-a", "deployment/redis"
	old := smallShop.with(shop{renamed: "1", redis: "redis:1"})
	bad := old.with(shop{shopSettings: "2", web: badImage, "configmap/flags-b": "2"}, renamed, redis)
	fixed := bad.with(shop{web: fixedImage})
	s.inWaves("1", "2", "3")
	s.installByWaves(old, "")
	second, third := s.member2.ownWrites(), s.member3.ownWrites()
	interrupt := func() {}
	failInFirstStage := func() {
		s.upgrade(old, bad)
		interrupt()
		s.member1.await(web, withImage(badImage))
		s.member1.awaitGone(redis)
		s.awaitHeld(shopSettings, "its application to be healthy in member1")
		interrupt()
		s.settle()
	}

	s.t.Log("a release fails in the first stage, and is taken back")
	failInFirstStage()
	s.upgrade(bad, old)
	s.awaitEverywhere(old)
	for _, w := range slices.Concat(second(), third()) {
		if w.Verb != "patch" || w.Name != "redis" && w.Name != "flags-a" { // Those get the marks of their new templates.
			s.t.Errorf("a later stage has got: %s", w)
		}
	}

	s.t.Log("with a restart at each step, it fails again, and its fix goes through one stage after another")
	interrupt = func() { s.whileDown(func() {}) }
	second, third = s.member2.ownWrites(), s.member3.ownWrites()
	failInFirstStage()
	s.expectNone(second())
	s.member2.onlyAfter(s.member1, fixed)
	s.member3.onlyAfter(s.member2, fixed)
	s.member2.kubelet.FailPull(fixedImage)
	s.upgrade(bad, fixed)
	interrupt()
	s.member2.await(web, withImage(fixedImage))
	interrupt()
	s.awaitHeld(shopSettings, "its application to be healthy in member2")
	s.expectNone(third())
	must(s.t, s.member3.serving(old))
	s.member2.kubelet.Heal(fixedImage)
	s.awaitEverywhere(fixed)

	s.t.Log("a rollback is done only when the last stage has it")
	s.member2.onlyAfter(s.member1, old)
	s.member3.onlyAfter(s.member2, old)
	s.upgrade(fixed, old)
	interrupt()
	s.awaitCurrent(web)
	s.awaitCurrent(redis)
	must(s.t, s.member3.serving(old))
	must(s.t, s.heal())

	s.t.Log("an uninstall is not held")
	s.shopPolicy(byWave+", tenure.dev/rollout-soak: 1h", "placement: {}")
	s.upgrade(old, nil)
	interrupt()
	for _, member := range s.members {
		member.awaitServing(nil)
	}
}

func replacedByStages(s *sandbox) {
	s.inWaves("1", "2", "2")
	s.installByWaves(smallShop, "tenure.dev/rollout-soak: 1h")
	later := s.member3.ownWrites()

	s.t.Log("a workload that has not changed is not done while its configuration soaks")
	next := smallShop.with(shop{shopSettings: "2"})
	s.upgrade(smallShop, next)
	s.hub.awaitCondition(web, "Reconciling=True ApplicationNotApplied")
	s.expectInProgress(web)

	next[web] = "app:2"
	s.hub.kubectl("replace", "--force", "--filename="+s.tempFile("#\n"+next.manifest(web)))
	s.member1.awaitServing(next)
	s.awaitHeld(shopSettings, "time to pass")
	s.awaitRest()
	s.expectNone(later())

	s.t.Log("a restart writes nothing")
	all := s.writes()
	s.restart()
	s.awaitRest()
	s.expectNone(all())

	s.shopPolicy(byWave, "placement: {}")
	s.awaitEverywhere(next)
}

func approvedOnce(s *sandbox) {
	const approval = "tenure approve shop"
	s.inWaves("1", "1", "2")
	s.installByWaves(smallShop, `tenure.dev/rollout-approve: "2"`)
	production := s.member3.ownWrites()
	shown := smallShop.with(shop{shopSettings: "2", web: "app:shown"})
	s.member1.kubelet.FailPull("app:shown")
	s.upgrade(smallShop, shown)
	s.member2.awaitServing(shown)
	s.awaitHeld(web, "member3")

	s.t.Log("a tenant needs the right")
	s.hub.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: tenant}}",
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: tenant}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]}`,
		boundToTenant("RoleBinding", "$NS", "Role", "tenant"), boundToTenant("ClusterRoleBinding", "", "ClusterRole", "$NS"))
	tenant, err := s.hub.ServiceAccount(s.t.Context(), s.ns, "tenant")
	must(s.t, err)
	kubeconfig, err := tenant.Kubeconfig()
	must(s.t, err)
	approve := []string{"approve", "shop", "-n", s.ns, "--yes", "--kubeconfig=" + kubeconfig}
	if _, stderr, code := s.run(approve...); code == 0 || !strings.Contains(stderr, "tenure-approv") {
		s.t.Fatalf("a tenant's approval exits %d: %s", code, stderr)
	}
	s.hub.apply(boundToTenant("RoleBinding", testbed.TenureNamespace, "Role", "tenure-approver"))
	s.runOK(approve...)

	s.t.Log("another image does not pass under that approval")
	other := shown.with(shop{web: "app:other"})
	s.upgrade(shown, other)
	s.member1.awaitServing(other)
	s.awaitHeld(web, approval)
	s.awaitHeld(shopSettings, approval)
	s.settle()
	s.expectNone(production())
	s.runOK(approve...)
	s.awaitEverywhere(other)

	s.t.Log("nor does a deletion")
	s.hub.delete(shopSettings)
	s.member2.awaitGone(shopSettings)
	s.hub.awaitCondition(web, "Reconciling=True ApplicationNotApplied")
	s.restart()
	must(s.t, s.member3.serving(other))
	s.runOK(approve...)
	s.member3.awaitGone(shopSettings)
}

func boundToTenant(kind, namespace, roleKind, role string) string {
	return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {name: $NS, namespace: %q},
  subjects: [{kind: ServiceAccount, namespace: $NS, name: tenant}], roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %s, name: %s}}`,
		kind, namespace, roleKind, role)
}

func stagePassesWithOneDown(s *sandbox) {
	s.inWaves("1", "1", "2")
	s.installByWaves(smallShop, "")
	s.member1.faulty().Refuse()
	s.hub.awaitCondition("cluster/member1", "Ready=False")
	next := shop{shopSettings: "2", web: "app:2"}
	s.upgrade(smallShop, next)
	s.member2.awaitServing(next)
	s.awaitHeld(web, "to be healthy in member1")
	must(s.t, s.member3.serving(smallShop))

	s.shopPolicy(byWave+`, tenure.dev/rollout-tolerate: "1"`, "placement: {}")
	s.member3.awaitServing(next)
	must(s.t, s.heal())
	s.awaitEverywhere(next)
}

func strangersGoAlone(s *sandbox) {
	s.inWaves("1", "2", "2")
	s.hub.apply(deploymentYAML("web", 1), deploymentYAML("stranger", 1))
	s.shopPolicy(byWave, "placement: {}")
	s.awaitEverywhere(shop{web: "app:1", "deployment/stranger": "app:1"})
	s.hub.patch("deployment/stranger", withImage("app:missing"))
	s.member1.await("deployment/stranger", withImage("app:missing"))
	s.hub.patch(web, withImage("app:2"))
	s.member3.awaitServing(shop{web: "app:2", "deployment/stranger": "app:1"})
	s.awaitCurrent(web)
}

func conflictKeepsAWorkloadWaiting(s *sandbox) {
	s.member1.createNamespace()
	s.member1.apply(configMapYAML("settings", "theirs"))
	s.shopPolicy("", toMember1)
	s.upgrade(nil, smallShop)
	s.hub.awaitCondition(s.workOf(shopSettings, "member1"), "Applied=False Conflict")
	s.hub.await(web, "status: {availableReplicas: 1}")
	s.expectInProgress(web)
	s.member1.delete(shopSettings)
	s.awaitCurrent(web)
	must(s.t, s.member1.serving(smallShop))
}
