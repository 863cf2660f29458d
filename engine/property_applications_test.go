package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// histories runs a story with several seeds, and more with -orders. A seed also gives the order of the steps, so there is nothing to shrink.
func histories(t *testing.T, count uint64, story func(*fleet)) {
	for seed := range count * *orders {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f := newFleet(t)
			f.control(seed)
			story(f)
		})
	}
}

func (f *fleet) draw(choices ...string) string {
	choice := choices[f.controller.random.IntN(len(choices))]
	f.t.Logf("drew %q", choice)
	return choice
}

// drawChart returns one that has at least web.
func (f *fleet) drawChart() string {
	var entries []string
	for _, name := range []string{"cache", "flags", "settings"} {
		if version := f.draw("1", "2", ""); version != "" {
			entries = append(entries, name+"="+version)
		}
	}
	return strings.Join(append(entries, "web="+f.draw("1", "2", "bad")), " ")
}

// chartSentTo returns what the Works for a member hold, but for those that are withdrawn.
func (f *fleet) chartSentTo(member string) string {
	var manifests []object
	for _, ref := range f.world.Subjects() {
		for _, w := range f.world.State(ref).Works {
			if model.ClusterOf(w) == member && !record.IsWithdrawn(w) {
				manifests = append(manifests, must(model.Manifest(w)))
			}
		}
	}
	return chartOf(manifests)
}

// change makes one, and lets some time pass. The controller may restart in the midst of what it sets off.
func (f *fleet) change(change func()) {
	f.t.Helper()
	f.unseen(change)
	if f.draw("go on", "restart") == "restart" {
		f.controller.notice()
		for range f.controller.random.IntN(120) {
			if !f.controller.step() {
				f.controller.fire(f.now().Add(quiet))
			}
		}
		f.restart()
	}
	f.wait(must(time.ParseDuration(f.draw("1m", "11m", "1h"))))
}

func TestALaterStageKeepsTheOldVersionUnderAnyHistory(t *testing.T) {
	histories(t, 6, func(f *fleet) {
		f.apply(inWave("a", "1"), inWave("b", "2"), inWave("c", "3"), shopPolicy(join(byWave, f.draw("", "tenure.dev/rollout-soak: 10m"))))
		shipped, sent := []string{""}, map[string]string{}
		f.controller.watch = func() {
			chart := shipped[len(shipped)-1]
			lacksIt := func(earlier string) bool { return f.chartIn(earlier) != chart || !f.servesAll(earlier, chart) }
			for i, member := range members[1:] {
				now := f.chartSentTo(member)
				if now != sent[member] && slices.ContainsFunc(members[:i+1], lacksIt) {
					f.t.Fatalf("%s went from %q to %q, before the earlier stages served %q", member, sent[member], now, chart)
				}
				sent[member] = now
			}
		}
		for range 4 {
			shipped = append(shipped, f.drawChart())
			f.change(func() { f.ship(shipped[len(shipped)-1]) })
			for _, member := range members {
				if !slices.Contains(shipped, f.chartIn(member)) {
					f.t.Fatalf("%s has %q, which is none of %q\n%s", member, f.chartIn(member), shipped, f.troubles())
				}
			}
		}
		const last = "flags=1 settings=1 web=1"
		shipped = append(shipped, last)
		f.ship(last)
		f.wait(time.Hour)
		f.wantCharts(last, last, last)
	})
}

func TestSomeClusterServesAllOfAnApplicationUnderAnyHistory(t *testing.T) {
	const oneByOne = "clusterAffinities: [{affinityName: one, clusterNames: [a]}, {affinityName: two, clusterNames: [b]}, {affinityName: three, clusterNames: [c]}]"
	histories(t, 10, func(f *fleet) {
		failover := f.draw(onOutage, "failover: {cluster: {}, application: {decisionConditions: {tolerationSeconds: 60}}}")
		spec := []string{failover, placedBy(f.draw(spreading("cluster 1 1"), oneByOne), f.draw("", evenly, dynamically))}
		f.inA(spec...)
		for i, member := range members {
			f.patch("Cluster "+member, fmt.Sprintf("metadata: {labels: {wave: '%d'}}", i))
		}
		f.apply(shopPolicy(f.draw("", byWave), spec...))
		f.keepsServing(firstChart)
		broken := f.draw("b", "c")
		f.breaks(broken, cache)
		chart := firstChart
		for i := range 6 {
			member := f.draw(members...)
			steps := map[string]func(){
				"down":      func() { f.down(member) },
				"up":        func() { f.up(member) },
				"drain":     func() { f.drain(member) },
				"taint":     func() { f.taint(member, noExecute) },
				"untaint":   func() { f.taint(member) },
				"rebalance": func() { f.rebalance(i + 1) },
				"room": func() {
					f.patch("Cluster "+member, fmt.Sprintf("status: {resourceSummary: {allocatable: {cpu: %d}}}", 40+i))
				},
				"grow": func() {
					chart += fmt.Sprintf(" web%d=1", i)
					f.ship(chart)
				},
			}
			f.change(steps[f.draw("down", "down", "up", "drain", "drain", "taint", "untaint", "rebalance", "room", "grow")])
			f.wantBoundTogether(firstChart)
		}
		// With all troubles over, it ends up whole in one cluster.
		f.up(members...)
		f.taintAll(members)
		f.mendCache(broken)
		f.wait(time.Hour)
		f.wantWhole(chart)
	})
}

func (f *fleet) wantBoundTogether(chart string) {
	f.t.Helper()
	for entry := range strings.FieldsSeq(chart) {
		binding := "ResourceBinding " + refOf(idInShop(entry)).BindingName()
		if f.value(hub, binding, "spec.clusters[*].name") != f.value(hub, webBinding, "spec.clusters[*].name") {
			f.t.Fatalf("its parts are bound to different clusters:\n%s", f.troubles())
		}
	}
}
