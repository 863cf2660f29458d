package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/test/internal/testbed"
)

// Applied means that the member has the values, whatever has happened to it or to the controller.
func TestMembersHaveTheHubsValues(t *testing.T) {
	startFirst(t)
	s := newPushedAndPulled(t)
	s.step("values that a member stores otherwise cost no write", storedOtherwise)
	s.step("a namespace that was made for copies follows the hub's labels", placeholdersFollow)
	s.step("a passing refusal does not end the applies", refusalsPass)
	s.step("a dependency goes first, whatever its Work is called", dependenciesGoFirst)
	s.step("what a renamed Karmada sent goes when the hub drops it", karmadaWasRenamed)
	s.step("a restored member is repaired", membersAreRestored)
	s.step("a write whose report was lost is undone", reportsAreLost)
}

// restartAll kills the controller and the agent, calls f, and starts them again.
func (s *sandbox) restartAll(f func()) {
	s.t.Helper()
	s.controller.Kill()
	s.agent.process.Kill()
	f()
	must(s.t, s.controller.Start())
	must(s.t, s.agent.process.Start())
}

func (s *sandbox) expectNoWritesOnRestart() {
	s.t.Helper()
	s.awaitRest()
	byTenure := func(w testbed.Write) bool {
		return strings.HasPrefix(w.User, "system:serviceaccount:") && w.Resource != "leases" && w.Name != "sentinel"
	}
	pushed, pulled := follow(s.t, s.member1.Server, byTenure), follow(s.t, s.member2.Server, byTenure)
	s.restartAll(func() {})
	s.awaitRest()
	s.expectNone(slices.Concat(pushed(), pulled()))
}

// overrideAll applies an OverridePolicy for one kind in all members.
func (s *sandbox) overrideAll(name, selectors, operations string) {
	s.t.Helper()
	s.hub.apply("{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: " + name + "}, spec: {" + selectors +
		"overrideRules: [{overriders: {plaintext: [" + operations + "]}}]}}")
}

func (s *sandbox) setPassword(password string) {
	s.t.Helper()
	s.overrideAll("password", "resourceSelectors: [{apiVersion: v1, kind: Secret}], ", "{operator: add, path: /stringData, value: {password: "+password+"}}")
}

func storedOtherwise(s *sandbox) {
	s.setPassword("old")
	s.overrideAll("cpu", selectDeployments, "{operator: replace, path: "+firstContainer+"/resources/requests/cpu, value: '0.5'}")
	s.hub.apply(deploymentYAML("web", 1), configMapYAML("settings", "1"), "{apiVersion: v1, kind: Secret, metadata: {name: login}}")
	s.hub.createAs("user", strings.Replace(deploymentYAML("twice", 1), "name: app,", "name: app, env: [{name: A, value: a}, {name: A, value: b}],", 1))
	s.settle()
	s.policy("all", "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: v1, kind: Secret}, {apiVersion: v1, kind: ConfigMap}], "+toBoth)
	s.awaitApplied(web, "deployment/twice", "secret/login", "configmap/settings")
	for _, member := range s.members {
		member.await(web, inContainer("resources: {requests: {cpu: 500m}}"))
		member.await("secret/login", "data: {password: b2xk}")
		member.patch("secret/login", "data: {password: b3du}")
		member.await("secret/login", "data: {password: b2xk}")
	}
	s.expectNoWritesOnRestart()
}

const (
	podSecurity = "pod-security.kubernetes.io/enforce"
	ownSpace    = "namespace/$NS"
)

func (s *sandbox) awaitInMembers(ref, want string) {
	s.t.Helper()
	for _, member := range s.members {
		member.await(ref, want)
	}
}

func placeholdersFollow(s *sandbox) {
	for _, member := range s.members {
		member.patch(ownSpace, "metadata: {labels: {own: x}}")
	}
	for _, labels := range []string{podSecurity + ": baseline", podSecurity + ": restricted, team: null"} {
		s.hub.patch(ownSpace, "metadata: {labels: {"+labels+"}}")
		s.awaitInMembers(ownSpace, "metadata: {labels: {own: x, "+labels+"}}")
	}
	for _, member := range s.members {
		member.patch(ownSpace, "metadata: {labels: {"+podSecurity+": privileged}}")
	}
	s.awaitInMembers(ownSpace, "metadata: {labels: {"+podSecurity+": restricted}}")

	s.restartAll(func() { s.hub.patch(ownSpace, "metadata: {labels: {"+podSecurity+": null}}") })
	s.awaitInMembers(ownSpace, "metadata: {labels: {own: x, "+podSecurity+": null}}")
}

func refusalsPass(s *sandbox) {
	const settings = "configmap/settings"
	for _, code := range []int{http.StatusForbidden, http.StatusInternalServerError} {
		for _, member := range s.members {
			var refused atomic.Bool
			member.faulty().Answer(func(r *http.Request) int {
				if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/configmaps/settings") && !refused.Swap(true) {
					return code
				}
				return 0
			})
		}
		edit := fmt.Sprintf("data: {key: '%d'}", code)
		s.hub.patch(settings, edit)
		s.awaitInMembers(settings, edit)
		s.awaitInMembers(settings, "metadata: {managedFields: [{manager: tenure, operation: Apply}]}")
	}

	// While a repair does not get through, the Work does not say that the member has the manifest.
	for _, member := range s.members {
		member.faulty().Answer(func(r *http.Request) int {
			if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/configmaps/settings") {
				return http.StatusServiceUnavailable
			}
			return 0
		})
		member.patch(settings, "data: {key: meddled}")
		s.hub.awaitCondition(s.workOf(settings, member.Name), "Applied=False")
	}
	must(s.t, s.heal())
	s.awaitInMembers(settings, "data: {key: '500'}")

	// An apply that the member does refuse is tried again with the next edit.
	const twice = "deployment/twice"
	s.hub.jsonPatch(twice, "{op: remove, path: "+firstContainer+"/env}")
	s.awaitInMembers(twice, "metadata: {managedFields: [{manager: tenure, operation: Apply}]}\n"+inContainer("env: null"))
	s.hub.jsonPatch(twice, "{op: add, path: "+firstContainer+"/env, value: [{name: A, value: a}, {name: A, value: b}]}")
	s.awaitInMembers(twice, inContainer("env: [{value: a}, {value: b}]"))
}

func dependenciesGoFirst(s *sandbox) {
	var writes []func() []testbed.Write
	for _, member := range s.members {
		// The dependency takes longer than one that has no Work is waited for.
		member.faulty().Before(func(r *http.Request) {
			if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/configmaps/needed") {
				time.Sleep(7 * time.Second)
			}
		})
		writes = append(writes, member.writes())
	}
	for _, member := range s.members {
		const work = "{apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-%s, %s}, spec: {workload: {manifests: [%s]}}}"
		s.hub.apply(
			fmt.Sprintf(work, member.Name, "name: needed-687f7fb96f", "{apiVersion: v1, kind: ConfigMap, metadata: {name: needed, namespace: $NS}}"),
			fmt.Sprintf(work, member.Name, `name: user-687f7fb96f, annotations: {tenure.dev/dependencies: '{"objects": [{"kind": "ConfigMap", "namespace": "$NS", "name": "needed"}]}'}`,
				"{apiVersion: v1, kind: ServiceAccount, metadata: {name: user, namespace: $NS}}"))
	}
	s.awaitInMembers("configmap/needed", "")
	s.awaitInMembers("serviceaccount/user", "")
	for _, since := range writes {
		expectOrder(s.t, since(), "configmaps", "serviceaccounts")
	}
	must(s.t, s.heal())
}

func karmadaWasRenamed(s *sandbox) {
	for _, member := range s.members {
		member.createAs("fleet-manager", `{apiVersion: v1, kind: ConfigMap, data: {key: "0", dropped: x},
  metadata: {name: adopted, annotations: {resourcetemplate.karmada.io/managed-annotations: resourcetemplate.karmada.io/managed-annotations}}}`)
		member.patchAs("operator", "configmap/adopted", "data: {own: x}")
	}
	s.hub.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: adopted, annotations: {work.karmada.io/conflict-resolution: overwrite}}, data: {key: "1"}}`)
	s.awaitInMembers("configmap/adopted", `data: {key: "1", dropped: null, own: x}`)
}

func membersAreRestored(s *sandbox) {
	snapshots := []*testbed.Snapshot{s.member1.etcdSnapshot(), s.member2.etcdSnapshot()}
	awaitEdits := func() {
		s.awaitInMembers(web, inContainer("image: 'app:2'"))
		s.awaitInMembers("deployment/twice", inContainer("image: 'app:2'"))
		s.awaitInMembers("secret/login", "data: {password: bmV3}")
		s.awaitInMembers("configmap/later", "data: {key: '1'}")
		s.awaitInMembers(ownSpace, "metadata: {labels: {tier: gold}}")
		s.awaitRest()
	}
	for _, template := range []string{web, "deployment/twice"} {
		s.hub.jsonPatch(template, "{op: replace, path: "+firstContainer+"/image, value: 'app:2'}")
	}
	s.setPassword("new")
	s.hub.apply(configMapYAML("later", "1"))
	s.hub.patch(ownSpace, "metadata: {labels: {tier: gold}}")
	awaitEdits()

	// The controller and the agent go on running, with caches from a future that no longer is.
	for i, member := range s.members {
		member.restoreEtcd(snapshots[i])
	}
	awaitEdits()
	s.expectNoWritesOnRestart()
}

func reportsAreLost(s *sandbox) {
	const count = 150
	var manifests, templates []string
	for i := range count {
		name := fmt.Sprint("app-", i)
		manifests = append(manifests, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {many: x}}, data: {key: good}}", name))
		templates = append(templates, "configmap/"+name)
	}
	s.hub.apply(manifests...)
	s.awaitApplied(templates...)
	s.awaitRest()

	// No report gets through, so each Work keeps the receipt of the good value.
	for _, proxy := range []*testbed.Proxy{s.hub.faulty(), s.agent.hubProxy} {
		proxy.Answer(testbed.RefuseReports)
	}
	s.overrideAll("bad", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {many: x}}}], ", "{operator: replace, path: /data/key, value: bad}")
	for _, member := range s.members {
		s.eventually(func() error {
			if bad := member.countValue("bad"); bad < count/3 {
				return fmt.Errorf("the override has reached %d copies in %s", bad, member.Name)
			}
			return nil
		})
	}
	s.controller.Kill()
	s.agent.process.Kill()
	s.hub.delete("overridepolicy/bad")
	must(s.t, s.heal())
	must(s.t, s.agent.hubProxy.Heal())
	must(s.t, s.controller.Start())
	s.awaitWorks(func(w unstructured.Unstructured) bool {
		return !strings.Contains(fmt.Sprint(w.Object["spec"]), "key:bad")
	})
	must(s.t, s.agent.process.Start())

	for _, member := range s.members {
		s.eventually(func() error {
			if good := member.countValue("good"); good != count {
				return fmt.Errorf("%d of %d copies in %s have the hub's value", good, count, member.Name)
			}
			return nil
		})
	}
}

// awaitWorks waits until all Works are as wanted.
func (s *sandbox) awaitWorks(wanted func(unstructured.Unstructured) bool) {
	s.t.Helper()
	s.eventually(func() error {
		if others := slices.DeleteFunc(s.hub.listAll("work.karmada.io/v1alpha1", "Work"), wanted); len(others) > 0 {
			return fmt.Errorf("%d Works are not yet as wanted, such as %s", len(others), others[0].GetName())
		}
		return nil
	})
}

func (c *cluster) listAll(apiVersion, kind string) []unstructured.Unstructured {
	c.s.t.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(apiVersion)
	list.SetKind(kind + "List")
	must(c.s.t, c.Client.List(c.s.t.Context(), list))
	return list.Items
}

// countValue counts the ConfigMaps whose key has a value.
func (c *cluster) countValue(value string) (count int) {
	c.s.t.Helper()
	for _, object := range c.listAll("v1", "ConfigMap") {
		if got, _, _ := unstructured.NestedString(object.Object, "data", "key"); got == value {
			count++
		}
	}
	return count
}
