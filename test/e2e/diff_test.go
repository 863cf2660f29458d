package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/rules/fieldpath"
	"tenure.dev/tenure/test/internal/testbed"
)

// prediction is what tenure diff -o json prints.
type prediction struct {
	preview.Diff
	Proposed string   `json:"proposedRevision"`
	Gaps     []string `json:"gaps"`
	Groups   []struct {
		Changes []struct {
			Object        model.Ref
			Cluster, Path string
			After         any
		}
	} `json:"fields"`
}

// estate is who holds each template, and every field of each copy.
type estate map[string]any

func (s *sandbox) estate(templates ...string) estate {
	s.t.Helper()
	all := estate{}
	for _, template := range templates {
		object := s.hub.get(template)
		ref := model.RefOf(object)
		all[ref.String()] = object.GetAnnotations()[karmada.NamespacedClaim.NameAnnotation]
		for _, member := range s.members {
			if held := member.get(template); held != nil {
				// A prediction names a copy that is let go, but not the marks that say so.
				unstructured.RemoveNestedField(held.Object, "metadata", "labels", karmada.LeftLabel)
				unstructured.RemoveNestedField(held.Object, "metadata", "annotations", karmada.LeftByAnnotation)
				all[member.Name+" "+ref.String()] = model.Content(model.Unowned(held))
			}
		}
	}
	return all
}

// apply changes the estate as predicted. A new copy is to be like the one in member1.
func (p *prediction) apply(t *testing.T, all estate) {
	t.Helper()
	for _, move := range p.Claims {
		if all[move.Object.String()] = ""; move.To != nil {
			all[move.Object.String()] = move.To.Name
		}
	}
	for _, group := range p.Groups {
		for _, change := range group.Changes {
			path, err := fieldpath.Parse(change.Path)
			must(t, err)
			key := change.Cluster + " " + change.Object.String()
			tree := all[key].(map[string]any)
			at := path.Find(tree)[0].Location
			if number, ok := change.After.(float64); ok {
				change.After = int64(number)
			}
			if tree, _ = fieldpath.Set(tree, at, change.After); change.After == nil {
				tree = fieldpath.Remove(tree, at)
			}
			all[key] = model.Content(&unstructured.Unstructured{Object: tree})
		}
	}
	for _, change := range p.Additions {
		all[change.Cluster+" "+change.Object.String()] = all["member1 "+change.Object.String()]
	}
	for _, change := range p.Removals {
		if change.Effect == preview.Deleted {
			delete(all, change.Cluster+" "+change.Object.String())
		}
	}
}

// expectPredicted previews a manifest, applies it, and finds that the prediction came true and nothing else happened.
func (s *sandbox) expectPredicted(flag, manifest string, templates ...string) *prediction {
	s.t.Helper()
	s.awaitRest()
	before, path := s.estate(templates...), s.tempFile(manifest)
	var p prediction
	s.runJSON(&p, 1, "diff", "-n", s.ns, flag, path)
	if diff := cmp.Diff(before, s.estate(templates...)); diff != "" || len(p.Gaps) > 0 {
		s.t.Fatalf("the preview has the gaps %q, or changed something:\n%s", p.Gaps, diff)
	}
	p.apply(s.t, before)

	s.hub.apply(manifest)
	s.awaitRules()
	must(s.t, s.wantMetric(1, "tenure_rules_info", p.Proposed))
	s.awaitRest()
	if diff := cmp.Diff(before, s.estate(templates...)); diff != "" {
		s.t.Errorf("-predicted +happened:\n%s", diff)
	}
	s.runOK("diff", "-n", s.ns, flag, path)
	return &p
}

func effects(changes []preview.Change) (all []string) {
	for _, c := range changes {
		all = append(all, fmt.Sprint(c.Object.Name, " ", c.Cluster, " ", c.Effect))
	}
	return all
}

func TestDiffPredictsARuleChange(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	const ours = "object.metadata.namespace == '$NS'"
	s.setRules(`{name: local-scale, match: {kinds: [Deployment]}, when: "` + ours + `", retain: [spec.replicas]}`)
	templates := []string{"configmap/drop", "configmap/drop-but-keep", "configmap/stay", "deployment/web"}
	s.hub.apply(configMapYAML("drop", "1"), configMapYAML("drop-but-keep", "2"), configMapYAML("stay", "3"), deploymentYAML("web", 2))
	s.policy("all", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: apps/v1, kind: Deployment}], "+toBoth)
	s.awaitApplied(templates...)
	s.member2.patch("deployment/web", "spec: {replicas: 9}")

	p := s.expectPredicted("--rules", rulesYAML(testbed.TenureNamespace,
		`{name: let-go, when: "`+ours+` && object.metadata.name.startsWith('drop')", claim: deny}`,
		`{name: leave, when: "`+ours+` && policy == null && cluster.metadata.name == 'member2'", evict: allow}`,
		`{name: spare, when: "`+ours+` && object.metadata.name.endsWith('keep')", delete: deny}`,
		`{name: no-keys, when: "`+ours+` && cluster.metadata.name == 'member1'", prune: [data]}`,
	), templates...)
	if diff := cmp.Diff([]string{"drop member2 deleted", "drop-but-keep member2 let go"}, effects(p.Removals)); diff != "" {
		t.Errorf("removals (-want +got):\n%s", diff)
	}
	s.member2.awaitLeft("configmap/drop-but-keep", "spare")
	s.member2.expect("deployment/web", "spec: {replicas: 2}")
	s.member1.expect("configmap/stay", "data: null")
}

func TestDiffPredictsAPolicy(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	templates := []string{"deployment/web", "deployment/db"}
	s.hub.apply(deploymentYAML("web", 2), deploymentYAML("db", 1))
	s.policy("all", selectDeployments+toBoth)
	s.awaitApplied(templates...)

	p := s.expectPredicted("--apply-file", `
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: web}
spec:
  priority: 1
  preemption: Always
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
  placement: {clusterAffinity: {clusterNames: [member1, member3]}}
`, templates...)
	if diff := cmp.Diff([]string{"web member2 deleted", "web member3 created"}, effects(append(p.Removals, p.Additions...))); diff != "" {
		t.Errorf("removals and additions (-want +got):\n%s", diff)
	}
}

func TestDiffGoesOnPastWhatItCannotRead(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.hub.apply(configMapYAML("settings", "1"))
	s.policy("all", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: example.com/v1, kind: Unserved}], "+toMember1)
	s.awaitApplied("configmap/settings")
	s.whileDown(func() {
		s.hub.apply(`
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata: {name: $NS, namespace: karmada-es-member1, finalizers: [karmada.io/execution-controller], annotations: {resourcebinding.karmada.io/name: it-unserved}}
spec: {workload: {manifests: [{apiVersion: example.com/v1, kind: Unserved, metadata: {name: it, namespace: $NS}}]}}
`, "{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: $NS}, spec: {syncMode: Pull}}")
		defer s.hub.patch("work/karmada-es-member1/$NS", "metadata: {finalizers: null}")
		var p prediction
		s.runJSON(&p, 1, "diff", "--rules", s.tempFile(rulesYAML(testbed.TenureNamespace,
			`{name: keep, when: "object.metadata.namespace == '$NS'", delete: deny}`)))
		wantText(t, strings.Join(p.Gaps, "\n"), "does not serve Unserved.example.com", s.ns+" cannot be read")
		if diff := cmp.Diff([]string{"settings member1 " + string(preview.LetGoLater)}, effects(append(p.Removals, p.Outlook...))); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	})
}
