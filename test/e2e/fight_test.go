package e2e

import (
	"fmt"
	"strings"
	"testing"

	"tenure.dev/tenure/test/internal/testbed"
)

const (
	allowFight     = "{name: deployment-revision, disabled: true}"
	memberRevision = "metadata: {annotations: {" + revisionAnnotation + `: "1"}}`
)

// The timing of fights is tested in package work, on a fake clock.
func TestOneEditEndsAFight(t *testing.T) {
	f := borrowFleet(t)
	for name, cure := range map[string]func(*sandbox){
		"the rule that explain suggests": func(s *sandbox) {
			explanation := s.runOK("explain", "deploy/web", "-n", s.ns)
			_, suggestion, ok := strings.Cut(explanation, "\n\n")
			if !ok {
				s.t.Fatalf("no rule is suggested:\n%s", explanation)
			}
			s.hub.patch(rulesRef, fmt.Sprintf("data: {pasted.yaml: %q}", suggestion))
			s.awaitRules()
		},
		"a prune rule": func(s *sandbox) {
			s.setRules(allowFight, fmt.Sprintf(`{name: cure, prune: ['metadata.annotations[%q]']}`, revisionAnnotation))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := f.sandbox(t)
			s.startFight()

			t.Log("a repair waits, and the hub's edit does not wait with it")
			const edit = "metadata: {labels: {edit: new}}"
			s.hub.patch(web, edit)
			s.hub.await(s.workOf(web, "member1"), "spec: {workload: {manifests: [{"+edit+"}]}}")
			s.awaitRest()
			s.member1.expect(web, edit)

			cure(s)
			s.eventually(func() error { return s.wantMetric(0, "tenure_contested_copies") })
			s.member1.await(web, memberRevision)
			s.awaitRest()
			if explanation := s.runOK("explain", "deploy/web", "-n", s.ns); strings.Contains(explanation, "fight") {
				t.Errorf("the fight goes on:\n%s", explanation)
			}

			t.Log("the member still writes the field, and gets no answer")
			writes := s.member1.writesTo(web)
			s.member1.patch(web, "metadata: {annotations: {"+revisionAnnotation+`: "3"}}`)
			s.member1.await(web, memberRevision)
			s.restart() // It forgets the pause, so a fight would start again at once.
			s.expectNone(writes())
		})
	}
}

// startFight sets Tenure against member1's Deployment controller, and waits until that is reported.
func (s *sandbox) startFight() {
	s.t.Helper()
	s.member1.runControllers()
	s.setRules(allowFight)
	s.hub.apply(deploymentYAML("web", 1))
	s.hub.patch(web, "metadata: {annotations: {"+revisionAnnotation+`: "0"}}`)
	writes, work := s.member1.writesTo(web), s.workOf(web, "member1")
	s.policy("web", selectDeployments+toMember1)

	wantText(s.t, s.hub.awaitCondition(work, "Contested=True"), revisionAnnotation, testbed.ControllerManagerUser)
	wantText(s.t, s.hub.awaitEvent(work, "Contested"), revisionAnnotation)
	// An earlier test's copy may be contested too, until its removal is through.
	s.eventually(func() error { return s.wantMetric(1, "tenure_contested_copies", revisionAnnotation) })
	if n := len(writes()); n < 5 {
		s.t.Errorf("a fight of %d writes", n)
	}
}
