package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/record"
)

// history has a line for each of web's entries, without its time.
func (f *fleet) history() (lines []string) {
	b := typed[bindingapi.ResourceBinding](f.world.Get(hub, refOf("ResourceBinding "+refOf(web).BindingName())))
	for _, e := range record.HistoryOf(b) {
		words := slices.Concat([]string{string(e.What)}, e.Clusters, strings.Fields(e.Why), e.Managers, e.Fields, []string{fmt.Sprint(e.Rules)})
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

// wantHistoryOf takes how each entry starts that a change adds to web's history.
func (f *fleet) wantHistoryOf(change func(), want ...string) {
	f.t.Helper()
	before := len(f.history())
	change()
	if got := f.history()[before:]; !slices.EqualFunc(got, want, strings.HasPrefix) {
		f.t.Fatalf("the history has gained\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func restoreAll(f *fleet) {
	backup := f.world.List(hub)
	bringBack := restorer(f)
	for _, o := range backup {
		bringBack(o)
	}
	f.wait(time.Hour)
}

func TestHistory(t *testing.T) {
	outcomes{
		"claims": func(f *fleet) {
			f.propagate(deployment(web, 1))
			f.wantHistoryOf(func() { f.apply(policy("p", selecting(web), "preemption: Always")) },
				"Claimed by PropagationPolicy default/p, from ClusterPropagationPolicy all [preempt-")
			f.wantHistoryOf(func() { f.delete(hub, "ClusterPropagationPolicy all", "PropagationPolicy p") }, "Released by PropagationPolicy default/p")
		},
		"an edit and an override": func(f *fleet) {
			f.propagate(deployment(web, 1))
			f.wantHistoryOf(func() { f.patch(web, "spec: {minReadySeconds: 5}") }, "Changed a b the template was edited kubectl-patch spec.minReadySeconds []")
			override := obj("OverridePolicy slow", "spec: {overrideRules: [{targetCluster: {clusterNames: [b]}, "+
				"overriders: {plaintext: [{operator: replace, path: /spec/minReadySeconds, value: 9}]}}]}")
			f.wantHistoryOf(func() { f.apply(override) }, "Changed b spec.minReadySeconds [OverridePolicy default/slow]")
		},
		"a write to a Work that is tried again is told once": func(f *fleet) {
			f.propagate(deployment(web, 1))
			afterAConflict := func(change func(), want string) {
				f.controller.conflictIsDue = true
				f.wantHistoryOf(change, want)
			}
			afterAConflict(func() { f.patch(web, "spec: {minReadySeconds: 5}") }, "Changed a b the template was edited")
			afterAConflict(func() { f.patch(web, "spec: {minReadySeconds: 6}") }, "Changed a b the template was edited")
			afterAConflict(func() { f.patch(web, "spec: {replicas: 2}") }, "Changed a b the template was edited")
			afterAConflict(func() { f.propagate(deployment(web, 2), "suspension: {dispatching: true}") }, "Held a b dispatching is suspended")
		},
		"a hub that would drop it from the status": func(f *fleet) {
			f.controller.prunesHistory = true
			f.propagate(deployment(web, 1))
			f.wantHistoryOf(func() {
				f.setRules("{name: slow, set: [{path: spec.minReadySeconds, to: '9'}]}")
				f.restart()
			}, "Changed a b spec.minReadySeconds [slow]")
			f.want(hub, webBinding, "status.history", absent)
		},
		"a new placement": func(f *fleet) {
			f.apply(policy("p", selecting(web), to("a")), deployment(web, 1))
			f.wantHistoryOf(func() { f.apply(policy("p", selecting(web), to("b"))) },
				"Evicted a the cluster is not selected [evict-", "Placed b the placement has changed [place-", "Purged a [purge-when-replaced]")
		},
		"a failover of divided replicas outlasts edits": func(f *fleet) {
			withFailover(f, onOutage, "replicaScheduling: {replicaSchedulingType: Divided}")
			f.wantHistoryOf(func() {
				f.down("a")
				f.wait(10 * time.Minute)
			}, "Evicted a the cluster is not ready [failover-when-not-ready]", "Scaled b c it takes over from a")
			failover := f.history()
			for i := range 20 {
				f.patch(web, fmt.Sprintf("metadata: {labels: {key%d: v}}", i))
			}
			if got := f.history(); !slices.Equal(got[:len(failover)], failover) {
				f.t.Fatalf("the history was %q, and is %q", failover, got)
			}
		},
		"a release by stages": func(f *fleet) {
			f.inStages(approveB, "tenure.dev/rollout-soak: 1h")
			f.wantHistoryOf(func() { f.ship(fixedChart) },
				"Changed the template was edited helm", "Held a it waits for its application to have no edit", "Dispatched a", "Held b it waits for")
			f.wantHistoryOf(func() {
				f.approve("b", false)
				f.wait(time.Hour)
			}, "Approved b version ", "Dispatched b metadata.annotations.version spec.template", "Held c it waits for it to reach b [wait-for-earlier-stages]")
		},
		"a suspension": func(f *fleet) {
			f.propagate(deployment(web, 1))
			f.wantHistoryOf(func() { f.propagate(deployment(web, 1), "suspension: {dispatching: true}") }, "Held a b dispatching is suspended")
			f.wantHistoryOf(func() { f.propagate(deployment(web, 1)) }, "Dispatched a b dispatching is resumed")
		},
		"a restore is no edit of what is suspended": func(f *fleet) {
			f.propagate(deployment(web, 1))
			f.propagate(deployment(web, 1), "suspension: {dispatching: true}")
			f.wantHistoryOf(func() { restoreAll(f) })
		},
		"a restore is no edit of what is held": func(f *fleet) {
			f.inStages(approveB)
			f.ship(fixedChart)
			f.wantHistoryOf(func() { restoreAll(f) })
		},
		"a binding from before there was one is left alone": func(f *fleet) {
			controller := f.controller
			f.controller = nil // A dry run keeps no history.
			f.propagate(deployment(web, 1))
			f.controller = controller
			f.wantHistoryOf(func() { f.restart() })
			f.want(hub, webBinding, `metadata.labels["tenure.dev/history-of"]`, absent)
		},
		"no cleanup rule reaches it": func(f *fleet) {
			f.setRules(`{name: tidy, cleanup: ['metadata.annotations["tenure.dev/history"]', 'metadata.labels["tenure.dev/history-of"]']}`)
			f.propagate(deployment(web, 1))
			if got := f.history(); len(got) != 2 {
				f.t.Fatalf("want the claim and the placement: %q", got)
			}
		},
	}.runControlled(t)
}
