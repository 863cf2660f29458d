package e2e

import (
	"fmt"
	"strings"
	"time"

	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/test/internal/testbed"
)

// whileDown stops the controller, calls f, and starts it again.
func (s *sandbox) whileDown(f func()) {
	s.t.Helper()
	must(s.t, s.controller.Stop())
	defer func() { must(s.t, s.controller.Start()) }()
	f()
}

// restart restarts the controller, and waits until it has looked at everything.
func (s *sandbox) restart() {
	s.t.Helper()
	s.whileDown(func() {})
	s.settle()
}

// faulty returns the proxy through which the controller reaches the cluster, and heals it after the test.
func (c *cluster) faulty() *testbed.Proxy {
	c.s.t.Cleanup(func() { must(c.s.t, c.s.heal()) })
	return c.proxy
}

// settle pushes a sentinel through to each member, and waits until no pass runs or is about to.
// The sentinel can overtake a change that comes by another watch, so wait first for a sign that the change was seen.
// The sentinel is a PodTemplate, a kind that tests have no other use for.
func (s *sandbox) settle() {
	s.t.Helper()
	var names []string
	for _, member := range s.members {
		names = append(names, member.Name)
	}
	s.pushed++
	mark := fmt.Sprintf(`annotations: {push: "%d"}`, s.pushed)
	s.policy("sentinel", "resourceSelectors: [{apiVersion: v1, kind: PodTemplate, name: sentinel}], "+
		"placement: {clusterAffinity: {clusterNames: ["+strings.Join(names, ", ")+"]}}")
	s.hub.apply("{apiVersion: v1, kind: PodTemplate, metadata: {name: sentinel, " + mark + "}, template: {spec: {containers: [{name: a, image: a}]}}}")
	for _, member := range s.members {
		member.await("podtemplate/sentinel", "metadata: {"+mark+"}")
	}
	s.awaitIdle()
}

func (s *sandbox) awaitIdle() {
	s.t.Helper()
	s.eventually(func() error { return s.wantMetricOfAll(0, s.passes()) })
}

// passes is the sum of metrics that counts those which run or are about to. A pass goes from one to the next, so they are read together.
func (s *sandbox) passes() string {
	passes := "workqueue_depth + controller_runtime_active_workers"
	if !s.hub.proxy.HoldsWatches() { // A cache that is held back is waited for without end.
		passes += " + tenure_due_passes"
	}
	return passes
}

// awaitRest settles until a whole round passes without a write. The test must run alone.
func (s *sandbox) awaitRest() {
	s.t.Helper()
	for deadline := time.Now().Add(*patience); ; {
		var writes func() []testbed.Write
		s.eventually(func() error {
			writes = s.writes()
			return s.wantMetricOfAll(0, s.passes()+" + tenure_waiting_statuses")
		})
		s.settle()
		got := writes()
		if len(got) == 0 {
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("the controller goes on writing: %v", got)
		}
	}
}

func (s *sandbox) awaitReady(clusters ...string) {
	s.t.Helper()
	for _, name := range clusters {
		s.hub.awaitCondition("cluster/"+name, clusterapi.Ready+"=True")
	}
}
