package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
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
			Object        engine.Ref
			Cluster, Path string
			After         any
		}
	} `json:"fields"`
}

// tempFile writes text, with $NS expanded, and returns its path.
func (s *sandbox) tempFile(text string) string {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "input.yaml")
	must(s.t, os.WriteFile(path, []byte(s.expand(text)), 0o600))
	return path
}

// runJSON runs a command with -o json, expects an exit code, and decodes the output.
func (s *sandbox) runJSON(into any, wantCode int, args ...string) {
	s.t.Helper()
	stdout, stderr, code := s.run(append(args, "-o", "json")...)
	if code != wantCode {
		s.t.Fatalf("tenure %s: exit %d, want %d\n%s%s", strings.Join(args, " "), code, wantCode, stdout, stderr)
	}
	must(s.t, json.Unmarshal([]byte(stdout), into))
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

// estate is who holds each template, and every field of each copy.
type estate map[string]any

func (s *sandbox) estate(templates ...string) estate {
	s.t.Helper()
	all := estate{}
	for _, template := range templates {
		object := s.hub.get(template)
		ref := engine.RefOf(object)
		all[ref.String()] = object.GetAnnotations()[karmada.NamespacedClaim.NameAnnotation]
		for _, member := range s.members {
			if held := member.get(template); held != nil {
				all[member.Name+" "+ref.String()] = engine.Content(engine.WithoutOwnership(held))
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
			all[key] = engine.Content(&unstructured.Unstructured{Object: tree})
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
	s := newSandbox(t)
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
	s.member2.expect("deployment/web", "spec: {replicas: 2}")
	s.member1.expect("configmap/stay", "data: null")
}

func TestDiffPredictsAPolicy(t *testing.T) {
	s := newSandbox(t)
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
	s := newSandbox(t)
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

func TestExplainAndRulesOnALiveHub(t *testing.T) {
	s := newSandbox(t)
	s.setRules(`{name: local-scale, when: "object.metadata.namespace == '$NS'", retain: [spec.replicas]}`)
	s.member2.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}", deploymentYAML("web", 1))
	s.hub.apply(deploymentYAML("web", 2))
	s.policy("first", selectDeployments+toBoth)
	s.member1.await("deployment/web", "spec: {replicas: 2}")
	s.member1.patch("deployment/web", "spec: {replicas: 9}")
	s.policy("second", selectDeployments+"priority: 5, "+toMember2)

	var live struct {
		Metadata struct{ Revision, Refused string }
	}
	s.runJSON(&live, 0, "rules", "--live")
	must(t, s.wantMetric(1, "tenure_rules_info", live.Metadata.Revision))
	s.applyRules(`{name: broken, when: "(", claim: deny}`)
	s.eventually(func() error {
		if s.hub.get(rulesStatusRef).Object["data"].(map[string]any)["error"] == nil {
			return fmt.Errorf("%s has no error", rulesStatusRef)
		}
		return nil
	})
	stdout, _, code := s.run("rules", "--kubeconfig", s.hub.Kubeconfig)
	wantText(t, fmt.Sprint(stdout, "exit ", code), "local-scale", "Revision "+live.Metadata.Revision+" is in force", s.ns+"/rules.yaml:4", "exit 1")

	// The last good set answers, on the hub and in a dump of it.
	const retained = "= retained spec.replicas: 9  [local-scale]"
	wantText(t, s.runOK("explain", "deploy/web", "-n", s.ns),
		"held by PropagationPolicy "+s.ns+"/first", "/second: it ranks higher, but may not preempt",
		retained, "not applied (Conflict)", "member3: not there, as the cluster is not selected")
	var dump []string
	for _, ref := range []string{rulesRef, rulesStatusRef, "deployment/web", "propagationpolicy/first", s.bindingOf("deployment/web"), s.workOf("deployment/web", "member1")} {
		dump = append(dump, s.asJSON(s.hub.get(ref)))
	}
	wantText(t, s.runOK("explain", "deploy/web", "-n", s.ns, "-f", s.tempFile(strings.Join(dump, "\n")),
		"--member", "member1="+s.tempFile(s.asJSON(s.member1.get("deployment/web")))), retained)

	_, stderr, code := s.run("explain", "deploy/nothing", "-n", s.ns)
	wantText(t, fmt.Sprint(stderr, "exit ", code), "there is no Deployment "+s.ns+"/nothing on the hub", "exit 2")
}

func (s *sandbox) asJSON(object *unstructured.Unstructured) string {
	s.t.Helper()
	text, err := object.MarshalJSON()
	must(s.t, err)
	return string(text)
}
