package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/test/internal/testbed"
)

func TestCopyIsRepairedWhileItsReportWaits(t *testing.T) {
	t.Parallel()
	s := newFleet(t, "member1").sandbox(t)
	const count = 600
	var manifests, templates []string
	for i := range count {
		name := fmt.Sprint("app-", i)
		manifests, templates = append(manifests, configMapYAML(name, "1")), append(templates, "configmap/"+name)
	}
	// Once reports wait, the member slows down, so that the backlog outlasts the repairs.
	var applies atomic.Int32
	victims := make(chan string, 3)
	s.member1.faulty().Before(func(r *http.Request) {
		_, name, ours := strings.Cut(r.URL.Path, s.expand("/namespaces/$NS/configmaps/"))
		if !ours || r.Method != http.MethodPatch {
			return
		}
		if n := applies.Add(1); n > 260 {
			time.Sleep(250 * time.Millisecond)
		} else if n > 260-int32(cap(victims)) {
			victims <- "configmap/" + name
		}
	})
	allWrites := s.member1.writes()
	s.whileDown(func() {
		s.hub.apply(manifests...)
		s.policy("all", selectConfigMaps+toMember1)
	})
	s.eventually(func() error {
		if n := applies.Load(); n < 275 {
			return fmt.Errorf("the member has had %d applies", n)
		}
		return nil
	})
	deleted, changed, labelled := <-victims, <-victims, <-victims
	for _, ref := range []string{deleted, changed, labelled} {
		s.member1.await(ref, `data: {key: "1"}`)
	}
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
	s.awaitApplied(templates...)
	s.expectNone(writes())
	applied := slices.DeleteFunc(allWrites(), func(w testbed.Write) bool {
		return w.Resource != "configmaps" || w.Namespace != s.ns || w.Code >= http.StatusMultipleChoices
	})
	if len(applied) != count+2 {
		t.Errorf("%d copies and two repairs took %d applies", count, len(applied))
	}
}
