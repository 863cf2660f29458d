//go:build tokens

package e2e

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/test/internal/testbed"
)

// TestHalfAnHourOfShortTokens has two replicas of the controller and of the agent, and renews at the pace of a release.
// After 12 minutes the leaders stop, and replicas whose files hold expired tokens take over. After 18, all pods are replaced.
func TestHalfAnHourOfShortTokens(t *testing.T) {
	t.Parallel()
	f := newTokenFleet(t, 2, "")
	f.addController()
	f.addAgent()
	f.deliver()
	f.awaitReady("member1", "member2")
	f.addController()
	f.addAgent()

	// A member that turns not ready, however briefly, gets another lastTransitionTime.
	readiness := func() (all []metav1.Condition) {
		var clusters clusterapi.ClusterList
		must(t, installClient(t, f.hub.Config).List(t.Context(), &clusters))
		for _, c := range clusters.Items {
			all = append(all, *meta.FindStatusCondition(c.Status.Conditions, clusterapi.Ready))
		}
		return all
	}
	ready := readiness()
	recoveries := func(w testbed.Write) bool {
		return w.User == testbed.ServiceAccountUser(testbed.TenureNamespace, f.push.account+".recovery") ||
			w.User == testbed.ServiceAccountUser(testbed.TenureNamespace, f.hosted.account+".recovery") ||
			w.User == testbed.ServiceAccountUser(testbed.TenureNamespace, f.pulled.account+".recovery")
	}
	onHub, onMember := follow(t, f.hub.Server, recoveries), follow(t, f.member1.Server, recoveries)

	stop := func(replica int) {
		must(t, f.controllers[replica].Stop())
		must(t, f.agents[replica].Stop())
	}
	seen := map[string]sets.Set[string]{}
	edits, handOver, restart, end := time.Tick(30*time.Second), time.After(12*time.Minute), time.After(18*time.Minute), time.After(30*time.Minute)
	for running := true; running; {
		select {
		case <-edits:
			f.deliver()
			for _, h := range f.tokens() {
				seen[h.account] = seen[h.account].Union(sets.New(h.value("token")))
			}
		case <-handOver:
			stop(0)
		case <-restart:
			stop(1)
			f.startPods()
		case <-end:
			running = false
		}
		if diff := cmp.Diff(ready, readiness()); diff != "" {
			t.Fatalf("the Clusters' Ready conditions have changed (-was +is):\n%s", diff)
		}
	}
	f.expectNone(append(onHub(), onMember()...))
	for _, h := range f.tokens() {
		from, until := validity(t, h.value("token"))
		t.Logf("%s: %d tokens, the last of %s", h.account, len(seen[h.account]), until.Sub(from))
		if until.Sub(from) != 10*time.Minute || time.Until(until) < 5*time.Minute {
			t.Errorf("the token of %s lasts from %s to %s", h.account, from, until)
		}
	}
	t.Logf("%d edits have arrived", f.pushed)
}

// TestOutageOutlastsTokens restores the hub from a snapshot whose tokens have all expired.
func TestOutageOutlastsTokens(t *testing.T) {
	t.Parallel()
	f := newTokenFleet(t, 1, "")
	f.startPods()
	f.deliver()
	snapshot, err := f.hub.Snapshot(t.Context())
	must(t, err)
	f.killPods()
	for _, h := range f.tokens() {
		token := h.value("token")
		_, until := validity(t, token)
		time.Sleep(time.Until(until.Add(time.Minute))) // A server allows for that much difference between clocks.
		f.awaitRevoked(h, token)
	}
	must(t, snapshot.Restore(t.Context()))
	began := time.Now()
	f.startPods()
	f.deliver()
	f.awaitReady("member1", "member2")
	t.Logf("an edit has arrived in both members after %s", time.Since(began).Round(time.Second))
}
