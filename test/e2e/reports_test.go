package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/test/internal/testbed"
)

func TestCopyIsRepairedWhileItsReportWaits(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	const deleted, changed, labelled = "configmap/deleted", "configmap/changed", "configmap/labelled"
	s.hub.faulty().Answer(testbed.RefuseReports)
	allWrites := s.member1.writes()
	s.hub.apply(configMapYAML("deleted", "1"), configMapYAML("changed", "1"), configMapYAML("labelled", "1"))
	s.policy("all", selectConfigMaps+toMember1)
	for _, ref := range []string{deleted, changed, labelled} {
		s.member1.await(ref, `data: {key: "1"}`)
	}
	s.eventually(func() error { return s.wantMetric(3, "tenure_waiting_statuses") })

	writes := s.member1.writesTo(labelled)
	s.member1.patchAs("neighbour", labelled, "metadata: {labels: {seen: here}}")
	s.member1.patchAs("neighbour", changed, `data: {key: "2"}`)
	s.member1.delete(deleted)
	for _, ref := range []string{deleted, changed} {
		s.member1.await(ref, `data: {key: "1"}`)
		if status := s.hub.get(s.workOf(ref, "member1")).Object["status"]; strings.Contains(fmt.Sprint(status), workapi.Applied) {
			t.Errorf("%s was repaired only after its Work had reported %v", ref, status)
		}
	}
	must(t, s.heal())
	s.awaitApplied(deleted, changed, labelled)
	s.expectNone(writes())
	applied := slices.DeleteFunc(allWrites(), func(w testbed.Write) bool {
		return w.Resource != "configmaps" || w.Namespace != s.ns || w.Code >= http.StatusMultipleChoices
	})
	if len(applied) != 5 {
		t.Errorf("three copies and two repairs took %d applies", len(applied))
	}
}
