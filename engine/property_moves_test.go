package engine_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"tenure.dev/tenure/engine/karmada/bindingapi"
)

// history is a fleet in which web is put through outages, taints, sickness, edits and time.
type history struct {
	*fleet
	rapid           *rapid.T
	divided, staged bool
	replicas, image int
	waves           map[string]int
}

func drawHistory(t *rapid.T) *history {
	h := &history{fleet: newFleet(t), rapid: t, replicas: 6, image: 1, waves: map[string]int{}}
	for _, name := range members {
		h.waves[name] = rapid.IntRange(1, 3).Draw(t, "wave")
		cluster := site(name, oneOf(t, "region", "north", "south"), "z", "prod", rapid.SampledFrom([]int{12, 40}).Draw(t, "cpus"))
		cluster.SetLabels(map[string]string{"wave": strconv.Itoa(h.waves[name])})
		h.apply(cluster)
	}
	division := oneOf(t, "division", "", evenly, dynamically, packed)
	p := stagedPolicy(oneOf(t, "soak", "0s", "2m"),
		"failover: {"+join(oneOf(t, "cluster", "", "cluster: {}", "cluster: {}"), oneOf(t, "application", "", "application: {decisionConditions: {tolerationSeconds: 60}}"))+"}",
		placedBy(division, oneOf(t, "affinities", "", "", firstThenBC),
			oneOf(t, "spread", "", spreading("cluster 1 1"), spreading("cluster 1 2"), spreading("region 1 1", "cluster 1 2")),
			oneOf(t, "toleration", "", "clusterTolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: 90}]")))
	if h.divided, h.staged = division != "", rapid.Bool().Draw(t, "staged"); !h.staged {
		p.SetAnnotations(nil)
	}
	h.apply(p, deployment(web, h.replicas))
	return h
}

func (h *history) binding() *bindingapi.ResourceBinding {
	return typed[bindingapi.ResourceBinding](h.world.Get(hub, refOf(webBinding)))
}

func (h *history) step() {
	t := h.rapid
	member := oneOf(t, "member", members...)
	switch oneOf(t, "step", "down", "up", "up", "taint", "drain", "untaint", "well", "well", "well", "sick", "release", "scale", "wait", "wait", "restart", "rebalance") {
	case "down":
		h.down(member)
	case "up":
		h.up(member)
	case "taint":
		h.taint(member, noExecute)
	case "drain":
		h.drain(member)
	case "untaint":
		h.taint(member)
	case "well":
		h.say(member, true)
	case "sick":
		h.say(member, false)
	case "release":
		h.image++
		h.patch(web, fmt.Sprintf("spec: {template: {spec: {containers: [{name: app, image: v%d, resources: {requests: {cpu: '1'}}}]}}}", h.image))
	case "scale":
		h.replicas = rapid.IntRange(1, 9).Draw(t, "replicas")
		h.patch(web, fmt.Sprintf("spec: {replicas: %d}", h.replicas))
	case "wait":
		h.wait(rapid.SampledFrom([]time.Duration{time.Minute, 6 * time.Minute, time.Hour}).Draw(t, "wait"))
	case "restart":
		h.restart()
	case "rebalance":
		h.rebalance(rapid.IntRange(1, 59).Draw(t, "request"))
	}
}

func (h *history) say(member string, healthy bool) {
	if h.value(member, web, "kind") != gone {
		h.runs(member, healthy)
	}
}

// works reports whether a member's copy has all its replicas, by the member's own word. One that it has not spoken of counts, as in any dry run.
func (h *history) works(member string) bool {
	return h.value(member, web, "status") == absent || h.value(member, web, "kind") != gone &&
		h.value(member, web, "status.observedGeneration") == h.value(member, web, "metadata.generation") &&
		h.value(member, web, "status.availableReplicas") == h.value(member, web, "spec.replicas")
}

func (*history) workOf(member string) string {
	return "Work karmada-es-" + member + "/" + refOf(web).WorkName()
}

// sent returns the image in a member's Work.
func (h *history) sent(member string) string {
	return h.value(hub, h.workOf(member), "spec.workload.manifests[*]."+imagePath)
}

func (h *history) wantReplicasConserved() {
	b, total := h.binding(), 0
	for _, target := range b.Spec.Clusters {
		if total += int(target.Replicas); !h.divided && int(target.Replicas) != h.replicas {
			h.t.Fatalf("%s has %d of %d duplicated replicas", target.Name, target.Replicas, h.replicas)
		}
	}
	if unscheduled := h.value(hub, webBinding, scheduledReason) != "Success"; total == 0 || h.divided && total != h.replicas && !unscheduled {
		h.t.Fatalf("the binding has %q for %d replicas", h.bound(), h.replicas)
	}
}

// wantStagesInOrder is about the Works that had another image before: each earlier stage that is not being left must have the new one, and work.
func (h *history) wantStagesInOrder(before map[string]string) {
	targets := h.binding().Spec.Clusters
	for _, later := range targets {
		image := h.sent(later.Name)
		if was := before[later.Name]; !h.staged || was == gone || image == gone || was == image {
			continue
		}
		for _, earlier := range targets {
			switch name := earlier.Name; {
			case h.waves[name] >= h.waves[later.Name] || before[name] == gone: // It may have joined after the gate opened.
			case h.sent(name) != image:
				h.t.Fatalf("%s got %s, and the earlier %s has %s", later.Name, image, name, h.sent(name))
			case h.value(name, web, "status.availableReplicas") == "0":
				h.t.Fatalf("%s got %s, which fails in the earlier %s", later.Name, image, name)
			}
		}
	}
}

func TestMovesAndRolloutsUnderAnyHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := drawHistory(t)
		for range 25 {
			sent := map[string]string{}
			for _, name := range members {
				sent[name] = h.sent(name)
			}
			// A Work that was withdrawn before an outage takes its copy along later, by a decision that was checked then.
			working := slices.DeleteFunc(slices.Clone(members), func(m string) bool {
				return !h.works(m) || h.value(hub, h.workOf(m), "metadata.deletionTimestamp") != absent
			})
			h.step() // It fails unless planning settles.
			h.wantReplicasConserved()
			h.wantStagesInOrder(sent)
			deleted := slices.ContainsFunc(working, func(m string) bool { return h.value(m, web, "kind") == gone })
			if h.where(web) == "" || deleted && !slices.ContainsFunc(members, h.works) {
				t.Fatalf("the last healthy copy was deleted; web is in %q", h.where(web))
			}
		}
		// Left alone, it comes to rest for good.
		h.wait(24 * time.Hour)
		rested := h.bound()
		h.wait(24 * time.Hour)
		h.wantBound(rested)
	})
}
