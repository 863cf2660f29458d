package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A real member has filled in defaults, under the name of whoever made the object. They are no edits.
func TestDiffOfATakeoverHasOnlyRealEdits(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.member1.createNamespace()
	create := func(manifest string) { s.member1.kubectl("apply", "-f", s.tempFile(manifest)) }
	create(deploymentYAML("plain", 2))
	create(deploymentYAML("new", 2))
	for _, name := range []string{"marked", "new-marked"} {
		create(strings.Replace(deploymentYAML(name, 2), "{name: "+name+"}",
			"{name: "+name+", annotations: {work.karmada.io/name: of-old, work.karmada.io/namespace: karmada-es-member1}}", 1))
	}
	create(strings.Replace(deploymentYAML("other", 2), `image: "app:1"`, `image: "app:0", env: [{name: OLD, value: "1"}]`, 1))
	s.hub.apply(deploymentYAML("plain", 2), deploymentYAML("marked", 2))
	s.policy("all", selectDeployments+toMember1)
	s.awaitRest()

	change := strings.Join([]string{
		deploymentYAML("new", 2), deploymentYAML("new-marked", 2), deploymentYAML("other", 2),
		"{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: all}, spec: {conflictResolution: Overwrite, " + selectDeployments + toMember1 + "}}",
	}, "\n---\n")
	var p prediction
	s.runJSON(&p, 1, "diff", "-n", s.ns, "--apply-file", s.tempFile(change))
	got := effects(p.Additions)
	for _, group := range p.Groups {
		for _, c := range group.Changes {
			got = append(got, c.Object.Name+" "+c.Path)
		}
	}
	want := []string{
		"marked member1 taken over", "new member1 taken over", "new-marked member1 taken over", "other member1 taken over", "plain member1 taken over",
		"other spec.template.spec.containers[name=app].env[name=OLD]", "other spec.template.spec.containers[name=app].image",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}

	s.hub.apply(change)
	s.awaitApplied("deployment/marked", "deployment/new", "deployment/new-marked", "deployment/other", "deployment/plain")
	s.member1.expect("deployment/new", "spec: {strategy: {type: RollingUpdate}}")
	s.member1.expect("deployment/other", `spec: {template: {spec: {containers: [{image: "app:1", env: null}]}}}`)
}
