package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tenure.dev/tenure/test/internal/testbed"
)

const echoLease = "tenure-echo"

// A playedAgent sends its heartbeat just before each echo of the controller's, so that a busy machine cannot make it late.
type playedAgent struct {
	s      *sandbox
	silent atomic.Bool
	// echoes counts the controller's attempts, and reads its requests that are about the member.
	echoes, reads atomic.Int32
}

func (a *playedAgent) beat() error {
	return a.s.hub.Apply(a.s.t.Context(), fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {renewTime: %q},
  metadata: {namespace: tenure-system, name: tenure-agent-edge, annotations: {tenure.dev/report: '{"id": "edge", "version": "v1.34.0"}'}}}`,
		time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")))
}

// join has to be called again after the proxy is healed.
func (a *playedAgent) join() {
	a.s.hub.proxy.Before(func(r *http.Request) {
		if r.Method == http.MethodGet && (strings.Contains(r.URL.Path, "edge") || strings.HasSuffix(r.URL.Path, "/clusters")) {
			a.reads.Add(1)
		}
		if !strings.HasSuffix(r.URL.Path, "/"+echoLease) {
			return
		}
		if !a.silent.Load() && a.beat() != nil {
			panic(http.ErrAbortHandler) // The echo fails with it.
		}
		a.echoes.Add(1)
	})
}

func (a *playedAgent) awaitEchoes(n int32) {
	a.s.t.Helper()
	want := a.echoes.Load() + n
	a.s.eventually(func() error {
		if got := a.echoes.Load(); got < want {
			return fmt.Errorf("%d more echoes are to come", want-got)
		}
		return nil
	})
}

func TestOverloadedHubTakesNoMemberForDead(t *testing.T) {
	t.Parallel()
	s := newFleet(t).view(t, "default")
	// An agent is given up after five echoes. One whose watch is behind takes three seconds.
	s.whileDown(func() { s.controller.Setenv("TENURE_TIMING", timing+" Probe=200ms ProbeGap=50ms AgentSilence=1s") })
	agent := &playedAgent{s: s}
	agent.join()
	must(t, agent.beat())
	must(t, s.hub.Apply(t.Context(), "{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: edge}, spec: {syncMode: Pull, id: edge}}"))
	s.awaitReady("edge")
	verdicts := follow(t, s.hub.Server, func(w testbed.Write) bool { return w.Resource == "clusters" && w.Subresource == "status" })

	t.Log("at rest, nothing is read for the member")
	s.eventually(func() error {
		before := agent.reads.Load()
		agent.awaitEchoes(10)
		if reads := agent.reads.Load() - before; reads > 0 {
			return fmt.Errorf("%d reads during ten echoes", reads)
		}
		return nil
	})

	t.Log("the hub answers reads, and takes no heartbeat")
	var overloaded atomic.Bool
	overloaded.Store(true)
	s.hub.proxy.Answer(func(r *http.Request) int {
		if overloaded.Load() && r.Method != http.MethodGet && strings.Contains(r.URL.Path, "/leases/") {
			return http.StatusTooManyRequests
		}
		return 0
	})
	agent.silent.Store(true)
	agent.awaitEchoes(15)
	must(t, s.wantMetric(1, "tenure_echo_failing"))
	agent.silent.Store(false)
	agent.awaitEchoes(2)
	overloaded.Store(false)
	agent.awaitEchoes(3)
	s.expectNone(verdicts())
	wantText(t, s.log(), "no agent is given up until they do", "Heartbeats get through the hub again")

	t.Log("it takes them, and the controller's watch does not show them")
	s.hub.proxy.HoldWatches("leases")
	agent.awaitEchoes(3)
	s.expectNone(verdicts())

	t.Log("on a hub that is well, the same silence is an outage")
	agent.silent.Store(true)
	must(t, s.hub.proxy.Heal())
	agent.join()
	s.hub.awaitCondition("cluster/edge", "Ready=False ClusterNotReachable: the member's agent has stopped reporting")
	agent.silent.Store(false)
	s.awaitReady("edge")
	s.eventually(func() error { return s.wantMetric(0, "tenure_echo_failing") })
}
