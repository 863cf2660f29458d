package e2e

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"tenure.dev/tenure/test/internal/testbed"
)

func TestLifecycle(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+toBoth)
	s.awaitApplied(app)
	s.member1.expect(app, `data: {key: "1"}`)
	s.member1.expect("namespace/$NS", "metadata: {labels: {team: $NS}}")
	s.hub.awaitEvent(app, "Claimed")

	s.hub.apply(configMapYAML("app", "2"))
	s.member2.await(app, `data: {key: "2"}`)
	s.settle()
	s.member3.expectGone(app)

	s.policy("app", selectConfigMaps+toMember2)
	s.member1.awaitGone(app)
	s.hub.awaitGone(s.workOf(app, "member1"))

	s.hub.delete(app)
	s.member2.awaitGone(app)
	s.hub.awaitGone(s.bindingOf(app))
	s.hub.awaitGone(s.workOf(app, "member2"))
}

func TestStandbyTakesOver(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	replica := func() *testbed.Process {
		process, err := s.tenure.StartController(s.tenure.Access, "--leader-elect=true")
		must(t, err)
		t.Cleanup(process.Kill)
		return process
	}
	s.whileDown(func() {
		leader := replica()
		s.hub.apply(configMapYAML("app", "1"))
		s.policy("app", selectConfigMaps+toMember1)
		s.awaitApplied(app)
		s.applyRules(emptyAll)
		s.expectHeld("Empties") // The next leader would empty the copy if it forgot that.
		standby := replica()
		s.eventually(func() error {
			if !strings.Contains(standby.Tail(100), "acquire leader lease") {
				return errors.Join(errors.New("the second replica does not stand by yet"), standby.Check())
			}
			return nil
		})

		must(t, leader.Stop())
		s.hub.apply(configMapYAML("app", "2"))
		s.member1.await(app, `data: {key: "2"}`)
		must(t, standby.Stop())
	})
}

// An object that goes while a write to it is on its way is no failure.
func TestTemplateGoesBeforeItsClaim(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.hub.apply(configMapYAML("app", "1"), configMapYAML("other", "1"))
	s.policy("other", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: other}], "+toMember1)
	s.awaitApplied("configmap/other")

	s.hub.faulty().HoldWatches("configmaps")
	s.hub.delete(app)
	writes := s.hub.writesTo(app)
	var requests atomic.Int32
	s.hub.faulty().Before(func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, s.expand("/namespaces/$NS/configmaps/app")) {
			requests.Add(1)
		}
	})
	s.policy("app", selectApp+toMember1)
	s.eventually(func() error {
		if len(writes()) == 0 || requests.Load() < 2 {
			return errors.New("the controller has not tried to mark the template, and come back to it")
		}
		return nil
	})
	must(t, s.heal())
	s.awaitRest()
	if events := s.hub.events(app); len(events) > 0 {
		t.Errorf("got the Events %q", events)
	}
}
