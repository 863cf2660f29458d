package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"tenure.dev/tenure/test/internal/testbed"
)

// identities returns a check that the cluster still has these very objects.
func (c *cluster) identities(refs ...string) (expect func()) {
	c.s.t.Helper()
	uids := map[string]string{}
	for _, ref := range refs {
		uids[ref] = fmt.Sprintf("metadata: {uid: %s, deletionTimestamp: null}", c.await(ref, "").GetUID())
	}
	return func() {
		c.s.t.Helper()
		for ref, uid := range uids {
			c.expect(ref, uid)
		}
	}
}

// deletions returns a function that lists what the controller has deleted in any member from now on.
func (s *sandbox) deletions() func() []testbed.Write {
	var each []func() []testbed.Write
	for _, member := range s.members {
		each = append(each, follow(s.t, member.Server, func(w testbed.Write) bool {
			return w.User == testbed.MemberUser && strings.HasPrefix(w.Verb, "delete")
		}))
	}
	return func() (all []testbed.Write) {
		for _, deletions := range each {
			all = append(all, deletions()...)
		}
		return all
	}
}

// collectGarbage has the cluster empty its deleted namespaces, and delete what has lost its owner.
func (c *cluster) collectGarbage() {
	c.s.t.Helper()
	_, err := c.StartControllerManager("namespace", "garbagecollector")
	must(c.s.t, err)
}

// awaitReplaced waits until an object that has this UID has made way for another.
func (c *cluster) awaitReplaced(ref string, do func()) {
	c.s.t.Helper()
	uid := c.await(ref, "").GetUID()
	do()
	c.s.eventually(func() error {
		if now := c.get(ref); now == nil || now.GetUID() == uid {
			return errors.New(ref + " has not been replaced")
		}
		return nil
	})
}

const mountingYAML = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {app: web}}, template: {
  metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "app:1"}], volumes: [{name: v, configMap: {name: needed}}]}}}}`

func handWrittenWork(name string) string {
	return fmt.Sprintf(`{apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {name: %s, namespace: karmada-es-member1}, spec: {workload: {manifests: [
  {apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s, namespace: $NS}}]}}}`, name)
}

func selectConfigMap(name string) string {
	return "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: " + name + "}], "
}

// freeze leaves a ConfigMap with a frozen copy in member1, which lacks its last edit.
func (s *sandbox) freeze(name string) {
	s.t.Helper()
	s.hub.apply(configMapYAML(name, "old"))
	s.policy(name, selectConfigMap(name)+toMember1)
	s.awaitApplied("configmap/" + name)
	s.hub.delete("propagationpolicy/" + name)
	s.hub.awaitCondition(s.bindingOf("configmap/"+name), "Scheduled=True Success: no policy claims")
	s.hub.apply(configMapYAML(name, "new"))
	s.hub.awaitCondition(s.bindingOf("configmap/"+name), "FullyApplied=False")
}

func TestLostRecordsCostNoCopy(t *testing.T) {
	t.Parallel()
	s := newFleet(t, "member1").sandbox(t)
	s.hub.collectGarbage()
	const needed, frozen, byHand, namespace = "configmap/needed", "configmap/frozen", "configmap/by-hand", "namespace/$NS"
	s.hub.apply(configMapYAML("needed", "1"), mountingYAML)
	s.policy("web", selectDeployments+"propagateDeps: true, "+toMember1)
	s.clusterPolicy("resourceSelectors: [{apiVersion: v1, kind: Namespace, name: $NS}], " + toMember1)
	s.awaitApplied(web, needed, namespace)
	s.freeze("frozen")
	s.hub.apply(handWrittenWork("by-hand"))
	same, deletions, edits := s.member1.identities(web, needed, frozen, byHand, namespace), s.deletions(), 0

	deleteCRD := func(name string) {
		s.hub.kubectl("delete", "crd", name+".work.karmada.io", "--timeout="+patience.String())
		s.runOK("install")
		s.restart() // It spares the test the back-off of the watches.
	}
	for _, accident := range []struct {
		name   string
		happen func()
	}{
		{"the Work of a dependant is deleted", func() { s.hub.delete(s.workOf(web, "member1")) }},
		{"the namespace of the Works is deleted", func() { s.hub.delete("namespace/karmada-es-member1") }},
		{"the CRD of Works is deleted", func() {
			s.hub.apply(handWrittenWork("by-hand"))
			s.hub.awaitCondition("work/karmada-es-member1/by-hand", "Applied=True")
			deleteCRD("works")
		}},
		{"the CRD of bindings is deleted, and then a Work", func() {
			deleteCRD("resourcebindings")
			s.hub.delete(s.workOf(web, "member1"))
		}},
	} {
		t.Log(accident.name)
		s.hub.awaitReplaced(s.workOf(web, "member1"), accident.happen)
		edits++
		edit := fmt.Sprintf(`metadata: {labels: {edit: "%d"}}`, edits)
		for _, ref := range []string{web, needed, namespace} {
			s.hub.patch(ref, edit)
			s.member1.await(ref, edit)
		}
		s.hub.await(s.workOf(frozen, "member1"), "metadata: {deletionTimestamp: null}")
		s.awaitIdle()
		s.member1.expect(frozen, "data: {key: old}")
		s.expectNone(deletions())
		same()
	}

	t.Log("what is meant still goes")
	s.hub.apply(handWrittenWork("by-hand"))
	s.hub.awaitCondition("work/karmada-es-member1/by-hand", "Applied=True")
	for _, ref := range []string{"work/karmada-es-member1/by-hand", frozen, web} {
		s.hub.delete(ref)
	}
	for _, ref := range []string{byHand, frozen, web, needed} {
		s.member1.awaitGone(ref)
	}
}

func TestCachedWorkBringsNoCopyBack(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.awaitReady("member1")
	s.hub.apply(handWrittenWork("ended"), handWrittenWork("witness"))
	for _, name := range []string{"ended", "witness"} {
		s.hub.awaitCondition("work/karmada-es-member1/"+name, "Applied=True")
	}
	s.awaitRest()

	// The test plays an earlier leader, whose removal the cache has missed.
	s.hub.faulty().HoldWatches("works")
	s.hub.patch("work/karmada-es-member1/ended", "metadata: {finalizers: null}")
	s.hub.delete("work/karmada-es-member1/ended")
	s.member1.delete("configmap/ended")
	s.member1.awaitReplaced("configmap/witness", func() { s.member1.delete("configmap/witness") })
	s.awaitIdle()
	s.member1.expectGone("configmap/ended")
}

func TestClusterThatComesBackHasItsCopiesResumed(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "member1")
	s := f.sandbox(t)
	s.hub.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {key: '1', dropped: x}}", configMapYAML("foreign", "hub"))
	s.member1.createNamespace()
	s.member1.apply(configMapYAML("foreign", "member"))
	s.policy("app", selectConfigMaps+toMember1)
	s.awaitApplied(app)
	same := s.member1.identities(app)

	s.hub.delete("cluster/member1")
	s.hub.awaitGone("cluster/member1")
	s.hub.apply(configMapYAML("app", "2"))
	s.member1.patchAs("kubectl-edit", app, "data: {theirs: x}")
	must(t, f.join(t.Context(), "member1", f.servers[1]))
	s.member1.await(app, `{metadata: {annotations: {tenure.dev/unjoined: null}}, data: {key: "2", dropped: null, theirs: x}}`)
	same()
	s.hub.awaitCondition(s.workOf("configmap/foreign", "member1"), "Applied=False Conflict")
	s.member1.expect("configmap/foreign", "data: {key: member}")
}

func TestPreservedCopiesOutlastTheirNamespace(t *testing.T) {
	t.Parallel()
	s := newFleet(t, "member1").sandbox(t)
	s.hub.apply(configMapYAML("app", "1"), "{apiVersion: v1, kind: Secret, metadata: {name: ordinary}}")
	s.policy("keep", selectConfigMaps+"preserveResourcesOnDeletion: true, "+toMember1)
	s.awaitApplied(app)
	s.clusterPolicy("resourceSelectors: [{apiVersion: v1, kind: ConfigMap, namespace: $NS}, {apiVersion: v1, kind: Secret, namespace: $NS}], " + toMember1)
	s.awaitApplied("secret/ordinary")
	same := s.member1.identities(app)

	// The namespace controller deletes in any order, so the test picks the bad one before that starts.
	s.hub.delete("namespace/$NS")
	s.hub.delete("propagationpolicy/keep")
	s.view(t, "default").settle()
	s.hub.collectGarbage()
	s.hub.awaitGone("namespace/$NS")
	s.member1.awaitGone("secret/ordinary")
	s.hub.awaitGone(s.workOf(app, "member1"))
	same()
}

func TestAPreservedCopyIsTakenUpAgain(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.hub.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {key: "1", old: "1"}}`)
	s.policy("keep", selectConfigMaps+"preserveResourcesOnDeletion: true, "+toMember1)
	s.awaitApplied(app)
	same := s.member1.identities(app)
	s.hub.delete(app)
	s.hub.awaitGone(s.workOf(app, "member1"))
	s.member1.expectLetGo(app, `data: {key: "1"}`)

	s.hub.apply(configMapYAML("app", "2"))
	s.member1.await(app, `data: {key: "2", old: null}`)
	s.awaitApplied(app)
	same()
	for _, entry := range s.member1.get(app).GetManagedFields() {
		if entry.Manager != "tenure" {
			t.Errorf("%s still owns %s", entry.Manager, entry.FieldsV1)
		}
	}
}
