package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestADumpIsAllThatTheDryRunNeeds(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	const key = "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: sesame}}"
	web := strings.Replace(deploymentYAML("web", 2), `{cpu: "0.5"}}`, `{cpu: 0.5, memory: 1024Mi}}, envFrom: [{secretRef: {name: key}}]`, 1)
	s.hub.apply(web, key)
	s.policy("all", selectDeployments+toMember1+", propagateDeps: true")
	s.awaitApplied("deployment/web", "secret/key")
	s.awaitRest()

	dump := s.tempFile("readable by all")
	must(t, os.Chmod(dump, 0o644))
	if _, notes, code := s.run("dump", dump); code != 0 || !strings.Contains(notes, "Secrets among them, with their values: 1") {
		t.Fatalf("dump exits %d, and says %q", code, notes)
	}
	if info, err := os.Stat(dump); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the dump is %v, with the error %v", info, err)
	}

	unchanged := s.tempFile(web + "\n---\n" + key)
	wantText(t, s.runOK("diff", "-n", s.ns, "--apply-file", unchanged), "No differences")
	wantText(t, s.runOK("diff", "-n", s.ns, "-f", dump, "--apply-file", unchanged), "No differences")
	if out := s.runOK("eval", "-f", dump); strings.Contains(out, "copies:") {
		t.Errorf("by the dump, a member would change:\n%s", out)
	}
}
