package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"sync/atomic"
	"testing"
)

func TestRemovalSeesAPolicyThatIsNewerThanTheLastList(t *testing.T) {
	f := borrowFleet(t)
	const (
		first, second = "configmap/first", "configmap/second"
		selectSecond  = "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: second}], "
		keep          = "priority: 1, preemption: Always, " + toMember1
	)
	for name, takeOver := range map[string]func(*sandbox){
		"a new policy":     func(s *sandbox) { s.policy("keep", selectSecond+keep) },
		"an edited policy": func(s *sandbox) { s.policy("idle", selectSecond+keep) },
	} {
		t.Run(name, func(t *testing.T) {
			s := f.sandbox(t)
			s.hub.patch("cluster/member1", "metadata: {labels: {a: x}}")
			t.Cleanup(func() { s.hub.patch("cluster/member1", "metadata: {labels: null}") })
			s.policy("idle", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: none}], "+toMember2)
			s.policy("app", selectConfigMaps+"placement: {clusterAffinity: {labelSelector: {matchLabels: {a: x}}}}")
			s.hub.patch("propagationpolicy/app", "metadata: {annotations: {tenure.dev/placement: follow}}")
			s.hub.apply(configMapYAML("first", "1"), configMapYAML("second", "1"))
			s.awaitApplied(first, second)
			s.awaitRest()
			same := fmt.Sprintf("metadata: {uid: %s}", s.member1.get(second).GetUID())

			// One change evicts both. The second removal is held up until the first has read the policies.
			var firstRemoved atomic.Bool
			firstBinding, secondBinding := path.Base(s.bindingOf(first)), path.Base(s.bindingOf(second))
			resume, proxy := make(chan struct{}), s.hub.faulty()
			proxy.Before(func(r *http.Request) {
				switch name := path.Base(r.URL.Path); {
				case name == firstBinding && r.Method != http.MethodGet:
					firstRemoved.Store(true)
				case name == secondBinding:
					select {
					case <-resume:
					case <-t.Context().Done():
					}
				}
			})
			proxy.HoldWatches("propagationpolicies")
			s.hub.patch("cluster/member1", "metadata: {labels: {a: null}}")
			s.eventually(func() error {
				if !firstRemoved.Load() {
					return errors.New("the first object has not been evicted")
				}
				return nil
			})
			takeOver(s)
			close(resume)

			s.eventually(func() error {
				s.member1.expect(second, same)
				return s.hub.match(second, s.hub.get(s.bindingOf(second)), "spec: {"+toMember1+"}")
			})
			s.member1.awaitGone(first)
			must(t, proxy.Heal())
			s.settle()
			s.member1.expect(second, same)
		})
	}
}
