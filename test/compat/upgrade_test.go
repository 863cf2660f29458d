//go:build compat

package compat

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/test/internal/testbed"
)

const (
	fullyApplied = `status: {conditions: [{type: FullyApplied, status: "True"}]}`
	claimLabel   = "propagationpolicy.karmada.io/permanent-id"
	managedLabel = "karmada.io/managed"
)

func TestUpgrade(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today testbed.Build) {
		f := newFleet(t, released)
		f.startController("released-controller", released)
		f.populate()
		f.populateValues()
		f.awaitRest()
		f.expectCases()
		must(t, f.controller.Stop())
		f.spoil(f.member1)
		hub, member1, member2 := f.hub.snapshot(hubKinds), f.member1.snapshot(copyKinds), f.member2.snapshot(copyKinds)

		t.Log("today's controller takes over, repairs what is wrong, and leaves all else as it is")
		writes, rightOnes := f.writes(f.members...), f.writes(f.member2)
		tokens := f.releasedTokens()
		f.tenure(today, "install")
		f.startController("todays-controller", today)
		f.awaitMetric("tenure_rules_refused", 1)
		f.awaitRepairs(f.member1)
		for _, token := range tokens {
			token.awaitReplaced()
		}
		f.awaitRest()
		for _, w := range writes() {
			if !isSpoilt(w.Name) {
				t.Errorf("a write to a member: %v", w)
			}
		}
		for _, w := range rightOnes() {
			t.Errorf("a write to a member whose values were all right: %v", w)
		}
		for member, was := range map[cluster]snapshot{f.member1: member1, f.member2: member2} {
			if diff := cmp.Diff(was, member.snapshot(copyKinds)); diff != "" {
				t.Errorf("%s has changed (-was +is):\n%s", member.Name, diff)
			}
		}
		is := f.hub.snapshot(hubKinds)
		for _, name := range slices.Sorted(maps.Keys(hub)) {
			if is[name] == nil {
				t.Errorf("the hub has lost %s", name)
			} else if lost := losses("["+name+"]", hub[name], is[name]); lost != nil {
				t.Errorf("on the hub:\n%s", strings.Join(lost, "\n"))
			}
		}
		if t.Failed() {
			return
		}
		f.expectCases()

		t.Log("edits arrive, and deletions complete")
		f.carryOn()
		f.awaitRest()
		must(t, f.controller.Stop())
		// A write that came late would show here.
		for _, w := range writes() {
			if !slices.Contains(carriedOn, w.Resource+"/"+w.Name) && !isSpoilt(w.Name) {
				t.Errorf("a write to a copy whose template nobody touched: %v", w)
			}
		}
	})
}

// populate takes the objects of testdata/hub.yaml to the states that their names stand for.
func (f *fleet) populate() {
	f.hub.apply(testbed.RuleConfigMap(testbed.TenureNamespace, "own", "{name: drop-label, prune: [metadata.labels.internal]}"))
	f.hub.apply(string(read(f.t, "testdata", "hub.yaml")))
	for _, binding := range []string{
		"divided-deployment", "duplicated-deployment", "retained-deployment", "duplicated-service", "duplicated-secret",
		"lazy-bound-configmap", "frozen-configmap", "let-go-configmap", "preserved-configmap", "pruned-configmap",
	} {
		f.hub.await("ResourceBinding/"+binding, fullyApplied)
	}
	f.hub.await("ClusterResourceBinding/cluster-scoped-clusterrole", fullyApplied)
	f.member1.awaitNoLabel("ConfigMap/pruned", "internal")

	f.hub.patch("PropagationPolicy/lazy-bound", "spec: {activationPreference: Lazy, placement: {clusterAffinity: {clusterNames: [member2]}}}")
	f.hub.delete("PropagationPolicy/frozen")
	f.hub.delete("ConfigMap/let-go")
	f.member1.patch("Deployment/retained", "spec: {replicas: 9}")
	f.hub.apply(testbed.RuleConfigMap(testbed.TenureNamespace, "own", `{name: broken, when: "objet.kind == ''", claim: deny}`))

	f.awaitMetric("tenure_rules_refused", 1)
	f.hub.awaitNoLabel("ConfigMap/frozen", claimLabel)
	f.hub.awaitGone("ResourceBinding/let-go-configmap")
}

// expectCases sees that each object is in the state that its name stands for.
func (f *fleet) expectCases() {
	f.member1.await("Deployment/divided", "spec: {replicas: 5}")
	f.member2.await("Deployment/divided", "spec: {replicas: 2}")
	f.member1.await("Deployment/retained", "spec: {replicas: 9}")
	f.member2.await("Deployment/retained", "spec: {replicas: 2}")
	for _, member := range f.members {
		member.await("Deployment/duplicated", "spec: {replicas: 3}")
		member.await("ClusterRole/cluster-scoped", "rules: [{verbs: [get]}]")
		member.awaitNoLabel("ConfigMap/pruned", "internal")
		member.awaitGone("ConfigMap/lazy-unbound")
	}

	f.hub.await("ConfigMap/lazy-unbound", "metadata: {annotations: {propagationpolicy.karmada.io/name: lazy-unbound}}")
	f.hub.awaitGone("ResourceBinding/lazy-unbound-configmap")
	f.hub.await("ResourceBinding/lazy-bound-configmap", "spec: {placement: {clusterAffinity: {clusterNames: [member1]}}}")
	f.member2.awaitGone("ConfigMap/lazy-bound")

	for _, name := range []string{"lazy-bound", "frozen", "preserved"} {
		f.member1.await("ConfigMap/"+name, `metadata: {labels: {`+managedLabel+`: "true"}}`)
	}
	f.member1.awaitNoLabel("ConfigMap/let-go", managedLabel)
}

// carriedOn are the copies that carryOn gives reason to write to.
var carriedOn = []string{
	"deployments/divided", "deployments/retained", "deployments/duplicated", "clusterroles/cluster-scoped",
	"configmaps/pruned", "configmaps/lazy-unbound", "configmaps/lazy-bound", "configmaps/preserved",
}

// carryOn edits and deletes what the release left.
func (f *fleet) carryOn() {
	const edit = `data: {key: "2"}`
	for _, name := range []string{"frozen", "pruned", "lazy-unbound", "lazy-bound"} {
		f.hub.patch("ConfigMap/"+name, edit)
	}
	f.hub.patch("Deployment/divided", "spec: {replicas: 9}")
	f.hub.patch("Deployment/retained", "spec: {minReadySeconds: 5}")
	f.hub.delete("Deployment/duplicated")
	f.hub.delete("ClusterRole/cluster-scoped")
	f.hub.delete("ConfigMap/preserved")

	f.member1.await("Deployment/divided", "spec: {replicas: 6}")
	f.member2.await("Deployment/divided", "spec: {replicas: 3}")
	f.member1.await("Deployment/retained", "spec: {minReadySeconds: 5, replicas: 9}")
	f.member1.await("ConfigMap/lazy-unbound", edit)
	f.member2.await("ConfigMap/lazy-bound", edit)
	f.member1.awaitGone("ConfigMap/lazy-bound")
	f.member1.awaitNoLabel("ConfigMap/preserved", managedLabel)
	for _, member := range f.members {
		member.await("ConfigMap/pruned", edit)
		member.awaitNoLabel("ConfigMap/pruned", "internal")
		member.awaitGone("Deployment/duplicated")
		member.awaitGone("ClusterRole/cluster-scoped")
	}
	f.hub.awaitGone("ClusterResourceBinding/cluster-scoped-clusterrole")
	f.hub.awaitGone("ResourceBinding/duplicated-deployment")
	f.hub.awaitGone("ResourceBinding/preserved-configmap")
	eventually(f.t, func() error {
		for _, work := range f.hub.list("Work") {
			for _, binding := range []string{"cluster-scoped-clusterrole", "duplicated-deployment", "preserved-configmap"} {
				if strings.HasPrefix(work.GetName(), binding) {
					return fmt.Errorf("the hub still has the Work %s/%s", work.GetNamespace(), work.GetName())
				}
			}
		}
		return nil
	})
}

var hubKinds = append([]string{"PropagationPolicy", "ClusterPropagationPolicy", "ResourceBinding", "ClusterResourceBinding", "Work"}, templateKinds...)

var copyKinds = append([]string{"PersistentVolumeClaim"}, templateKinds...)

// A snapshot has objects by "Kind namespace/name".
type snapshot map[string]map[string]any

// snapshot returns the test's own objects, and their bindings and Works. It leaves out
// the sentinels, what is to be repaired, and managedFields, in which a new status changes the time of an entry.
func (c cluster) snapshot(kinds []string) snapshot {
	c.t.Helper()
	all := snapshot{}
	for _, kind := range kinds {
		for _, object := range c.list(kind) {
			own := kind == "Work" || object.GetNamespace() == namespace || strings.HasPrefix(object.GetName(), "cluster-scoped")
			if own && !strings.HasPrefix(object.GetName(), sentinel) && !isSpoilt(object.GetName()) {
				unstructured.RemoveNestedField(object.Object, "metadata", "managedFields")
				all[nameOf(object.Object)] = object.Object
			}
		}
	}
	return all
}
