package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/test/internal/testbed"
)

// backup returns what docs/recovery.md has an operator save.
func (s *sandbox) backup() []unstructured.Unstructured {
	s.t.Helper()
	var all []unstructured.Unstructured
	for _, args := range []string{
		"clusters,clusterpropagationpolicies,clusteroverridepolicies,propagationpolicies,overridepolicies,works,clusterresourcebindings,resourcebindings -A",
		"secrets,configmaps -n " + testbed.TenureNamespace,
		"deployments,services,configmaps -n " + s.ns,
	} {
		var list unstructured.UnstructuredList
		must(s.t, list.UnmarshalJSON([]byte(s.hub.kubectl(strings.Fields("get -o json --show-managed-fields "+args)...))))
		all = append(all, list.Items...)
	}
	return all
}

// replaceHub destroys the hub, and installs Tenure on a new API server that has only the namespaces. The controller is not started.
func (s *sandbox) replaceHub() {
	s.t.Helper()
	ctx := s.t.Context()
	s.hub.Stop()
	s.controller.Kill()
	next := &fleet{}
	s.t.Cleanup(func() {
		s.hub.applied = nil // There is nothing left to wipe.
		must(s.t, next.stop())
	})
	must(s.t, next.startServers(ctx))
	s.servers[0], s.hub.server, s.hub.applied = next.servers[0], next.servers[0], nil
	var err error
	s.tenure, err = testbed.InstallTenure(ctx, s.hub.Server)
	must(s.t, err)
	s.controller, err = s.tenure.Controller(s.tenure.Access, "--metrics-bind-address="+strings.Split(s.metricsURL, "/")[2])
	must(s.t, err)
	for _, name := range []string{s.ns, "karmada-es-member1", "karmada-es-member2"} {
		s.hub.apply("{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}")
	}
}

// restore creates an object as Velero does: labelled, without status, owners or addresses, and then with its managedFields.
func (s *sandbox) restore(saved unstructured.Unstructured) {
	s.t.Helper()
	object := saved.DeepCopy()
	for _, field := range []string{
		"status", "spec.clusterIP", "spec.clusterIPs", "metadata.uid", "metadata.resourceVersion", "metadata.ownerReferences", "metadata.managedFields",
	} {
		unstructured.RemoveNestedField(object.Object, strings.Split(field, ".")...)
	}
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{"velero.io/restore-name": string(saved.GetUID())}))
	err := s.hub.Client.Create(s.t.Context(), object, client.FieldOwner("velero-server"))
	if must(s.t, client.IgnoreAlreadyExists(err)); err == nil {
		patch, _ := json.Marshal(map[string]any{"metadata": metav1.ObjectMeta{ManagedFields: saved.GetManagedFields()}})
		must(s.t, client.IgnoreNotFound(s.hub.Client.Patch(s.t.Context(), object, client.RawPatch(types.MergePatchType, patch))))
	}
}

func TestDisasterRecovery(t *testing.T) {
	startFirst(t)
	s := newFleet(t, "member1", "member2").sandbox(t)
	const needed, frozen, waiting, service = "configmap/needed", "configmap/frozen", "configmap/waiting", "service/web"
	s.expectFirstRulesAccepted()
	s.setRules("{name: region, match: {kinds: [Deployment]}, set: [{path: metadata.labels.cluster, to: cluster.metadata.name}]}",
		`{name: no-data, when: "object.metadata.name == 'needed'", prune: [data]}`) // On a running hub, that would be held.
	s.hub.apply(configMapYAML("needed", "1"), mountingYAML,
		"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}",
		`{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: o}, spec: {`+selectDeployments+`
  overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {overridden: "yes"}}]}}]}}`)
	s.policy("web", selectDeployments+"propagateDeps: true, placement: {replicaScheduling: {replicaSchedulingType: Divided}}")
	s.policy("service", "resourceSelectors: [{apiVersion: v1, kind: Service}], "+toBoth)
	s.policy("lazy", selectConfigMap("waiting")+"activationPreference: Lazy, "+toMember1)
	s.hub.apply(configMapYAML("waiting", "1"))
	s.awaitApplied(web, needed, service, waiting)
	s.policy("lazy", selectConfigMap("waiting")+"activationPreference: Lazy, "+toMember2)
	s.hub.awaitCondition(s.bindingOf(waiting), "Scheduled=True Success: placed; changes of")
	s.freeze("frozen")
	s.member2.await(web, "metadata: {labels: {overridden: 'yes', cluster: member2}}")
	s.awaitApplied(web, needed)

	copies := map[*cluster][]string{s.member1: {web, needed, service, waiting, frozen}, s.member2: {web, needed, service}}
	versions := func() (all []string) {
		for _, member := range s.members {
			for _, ref := range copies[member] {
				all = append(all, member.Name+" "+ref+" "+member.expect(ref, "").GetResourceVersion())
			}
		}
		return all
	}
	backup, before, deletions := s.backup(), versions(), s.deletions()
	same1, same2 := s.member1.identities(copies[s.member1]...), s.member2.identities(copies[s.member2]...)
	resumed := func(templates ...string) {
		t.Helper()
		s.awaitReady("member1", "member2")
		for _, ref := range templates {
			s.hub.await(s.bindingOf(ref), fmt.Sprintf("spec: {resource: {uid: %s}}", s.hub.get(ref).GetUID()))
		}
		s.awaitApplied(templates...)
		s.awaitIdle()
		s.expectNone(deletions())
		same1()
		same2()
	}

	t.Log("before the controller starts: no copy is touched")
	s.replaceHub()
	for _, object := range backup {
		s.restore(object)
	}
	must(t, s.controller.Start())
	resumed(web, needed, service, waiting)
	untouched := func() {
		t.Helper()
		if after := versions(); !slices.Equal(before, after) {
			t.Fatalf("the copies were at %q, and are at %q", before, after)
		}
		s.member2.expectGone(waiting)
	}
	untouched()

	byKind, reversed, shuffled := slices.Clone(backup), slices.Clone(backup), slices.Clone(backup)
	slices.SortStableFunc(byKind, func(a, b unstructured.Unstructured) int { return strings.Compare(a.GetKind(), b.GetKind()) }) // as Velero
	slices.Reverse(reversed)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	for i, order := range [][]unstructured.Unstructured{byKind, reversed, shuffled} {
		t.Logf("while it runs, in order %d", i)
		s.replaceHub()
		must(t, s.controller.Start())
		s.awaitRules()
		for _, object := range order {
			s.restore(object)
			s.awaitIdle()
		}
		s.expectAccepted()
		resumed(web, needed, service, waiting)
		untouched()
	}

	t.Log("with kubectl, while the garbage collector deletes the bindings whose owners are gone")
	s.replaceHub()
	s.hub.collectGarbage()
	must(t, s.controller.Start())
	list := unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}, Items: backup}
	text, err := list.MarshalJSON()
	must(t, err)
	file := t.TempDir() + "/backup.json"
	must(t, os.WriteFile(file, text, 0o600))
	if _, err := s.hub.Kubectl(t.Context(), "create", "-f", file); err != nil && !strings.Contains(err.Error(), "AlreadyExists") {
		t.Fatal(err)
	}
	resumed(web, needed)

	t.Log("an edit that was held when the backup was made is held again, though the hub's controller has stored other rules")
	inForce, _ := s.editedRules()
	s.hub.apply(testbed.RuleConfigMap(testbed.TenureNamespace, "harmful", "{name: none, match: {kinds: [Deployment]}, set: [{path: spec.replicas, to: '0'}]}"))
	s.expectHeld("ScalesDown")
	s.hub.await("configmap/tenure-system/"+rulestore.SpareName, "")
	duringHold := s.backup()
	s.replaceHub()
	must(t, s.controller.Start())
	s.awaitRules()
	for _, object := range duringHold {
		s.restore(object)
	}
	s.eventually(func() error { return s.wantMetric(1, "tenure_rules_held") })
	resumed(web, needed)
	must(t, s.wantMetric(1, "tenure_rules_info", inForce))

	t.Log("without bindings and Works, the copies are resumed without Overwrite")
	s.replaceHub()
	for _, object := range backup {
		if !strings.HasPrefix(object.GetAPIVersion(), "work.karmada.io/") {
			s.restore(object)
		}
	}
	must(t, s.controller.Start())
	resumed(web, needed, service)

	t.Log("on a living hub, a template that is deleted and created again has its copies replaced")
	s.member1.awaitReplaced(web, func() {
		s.whileDown(func() {
			s.hub.delete(web)
			s.hub.apply(mountingYAML)
		})
	})
}
