package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tenure.dev/tenure/test/internal/testbed"
)

// gadgetCRD defines a kind with a status, in a group that is the test's own.
const gadgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.$NS.example.com, labels: {app: $NS}}, spec: {
  group: $NS.example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true,
    subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

const (
	gadget        = "gadgets.$NS.example.com/one"
	gadgetYAML    = "{apiVersion: $NS.example.com/v1, kind: Gadget, metadata: {name: one, labels: {app: $NS}}, spec: {size: 1}}"
	selectByLabel = `resourceSelectors: [{apiVersion: "*", kind: "*", labelSelector: {matchLabels: {app: $NS}}}], `
)

func readyYAML(status, message string, generation int64) string {
	return fmt.Sprintf(`status: {observedGeneration: %d, conditions: [{type: Ready, status: "%s", reason: Test, message: %q}]}`, generation, status, message)
}

// spreadGadget propagates the gadget and its definition to two members.
func (s *sandbox) spreadGadget() {
	s.t.Helper()
	s.spreadGadgetOf(gadgetCRD)
}

func (s *sandbox) spreadGadgetOf(crd string) {
	s.t.Helper()
	s.clusterPolicy(selectByLabel + toBoth)
	s.hub.apply(crd, gadgetYAML)
	s.member1.await(gadget, "")
	s.member2.await(gadget, "")

	// If it went together with its definition, its Works could stay for the fleet's next test.
	works := []string{s.workOf(gadget, "member1"), s.workOf(gadget, "member2")}
	s.t.Cleanup(func() {
		s.hub.delete(gadget)
		for _, work := range works {
			s.hub.awaitGone(work)
		}
	})
}

func TestAKindWithoutRulesReportsByConvention(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.spreadGadget()
	s.member1.patchStatus(gadget, readyYAML("True", "fine", 1))
	s.member2.patchStatus(gadget, readyYAML("False", "no disk", 1))
	s.hub.awaitCondition(gadget, "Ready=False Test: member2: no disk")
	s.hub.awaitCondition(s.bindingOf(gadget), "Healthy=False")
	s.member2.patchStatus(gadget, readyYAML("True", "fine", 1))
	s.hub.await(gadget, `status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}`)

	s.hub.patch(gadget, "spec: {size: 2}")
	s.member1.await(gadget, "spec: {size: 2}")
	s.member1.patchStatus(gadget, readyYAML("True", "grown", 2))
	s.hub.awaitCondition(gadget, "Reconciling=True")
	s.hub.expect(gadget, "status: {observedGeneration: 1}")
	s.member2.await(gadget, "spec: {size: 2}")
	s.member2.patchStatus(gadget, readyYAML("True", "grown", 2))
	s.hub.await(gadget, `status: {observedGeneration: 2, conditions: [{type: Ready, status: "True"}]}`)
	s.hub.awaitCondition(s.bindingOf(gadget), "Healthy=True")

	s.awaitRest()
	writes := s.writes()
	s.restart()
	s.expectNone(writes())
}

func TestFailingStatusRulesHoldUpNoManifest(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.spreadGadget()
	s.member1.patchStatus(gadget, readyYAML("True", "fine", 1))
	s.setRules(
		"{name: bad-health, match: {kinds: [Gadget]}, when: observed.spec.absent == 1, healthy: deny}",
		"{name: bad-status, match: {kinds: [Gadget]}, status: [{path: status.total, to: object.spec.absent}]}")
	s.hub.patch(gadget, "spec: {size: 2}")
	s.member1.await(gadget, "spec: {size: 2}")
	s.member2.await(gadget, "spec: {size: 2}")
	s.awaitApplied(gadget)
	s.hub.awaitCondition(s.bindingOf(gadget), "Healthy=Unknown")
	wantText(t, s.hub.awaitEvent(s.workOf(gadget, "member1"), "Rule"), "bad-health")
	s.eventually(func() error {
		if got := s.runOK("status", "-n", s.ns); !strings.Contains(got, "bad-health") || !strings.Contains(got, "bad-status") {
			return fmt.Errorf("want both rules named in:\n%s", got)
		}
		return nil
	})
}

// The bound follows from the time that the changes took, so a slow machine does not fail it.
func TestARestlessStatusIsPaced(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.spreadGadget()
	s.member2.patchStatus(gadget, readyYAML("True", "fine", 1))
	s.awaitRest()
	writes, start := s.hub.writes(), time.Now()
	const changes = 100
	tick := time.NewTicker(time.Second / 20)
	defer tick.Stop()
	for i := range changes {
		<-tick.C
		s.member1.patchStatus(gadget, readyYAML("False", fmt.Sprint("change ", i+1), 1))
	}
	s.hub.awaitCondition(gadget, fmt.Sprint("Ready=False Test: member1: change ", changes))
	seconds := time.Since(start).Seconds()
	for _, resource := range []string{"works", "resourcebindings", "gadgets"} {
		got := len(slices.DeleteFunc(writes(), func(w testbed.Write) bool { return w.Resource != resource }))
		t.Logf("%s: %d writes for %d changes in %.1f s", resource, got, changes, seconds)
		if got == 0 || float64(got) > seconds+2 {
			t.Errorf("%s: %d writes in %.1f s, want about one a second", resource, got, seconds)
		}
	}
}
