package engine_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"tenure.dev/tenure/engine/preview"
)

func weighted(weights ...int) string {
	var list []string
	for i, weight := range weights {
		list = append(list, fmt.Sprintf("{targetCluster: {clusterNames: [%s]}, weight: %d}", members[i], weight))
	}
	return "placement: {replicaScheduling: {weightPreference: {staticWeightList: [" + join(list...) + "]}}}"
}

// serves plays a member's controller: so many of web's pods are ready.
func (f *fleet) serves(cluster string, ready int) {
	f.t.Helper()
	f.report(cluster, web, fmt.Sprintf("observedGeneration: 99, replicas: %s, updatedReplicas: %[1]s, readyReplicas: %d, availableReplicas: %[2]d",
		f.value(cluster, web, "spec.replicas"), ready))
}

func (f *fleet) wantStates(id, want string) {
	f.t.Helper()
	if got := f.states(id); got != want {
		f.t.Fatalf("the copies of %s are %q, want %q", id, got, want)
	}
}

// afterFirstReport makes a change, and has each new copy report that none of its pods is ready before
// the hub goes on. A dry run would take one without a status for healthy.
func (f *fleet) afterFirstReport(change func()) {
	f.t.Helper()
	f.setRules(`{name: pause-purges, purge: deny}`, `{name: pause-shrinking, shrink: deny}`)
	change()
	for _, member := range members {
		if f.value(member, web, "kind") != gone && f.value(member, web, "status") == absent {
			f.serves(member, 0)
		}
	}
	f.setRules()
}

func TestAMoveNeverServesLess(t *testing.T) {
	nineOfTen := func(f *fleet, spec ...string) {
		f.apply(policy("p", append(spec, selecting(web), to("a"))...), deployment(web, 10))
		f.serves("a", 9)
		f.afterFirstReport(func() { f.respec(to("b")) })
	}
	nineToOne := func(f *fleet) {
		f.apply(policy("p", selecting(web), weighted(9, 1)), deployment(web, 10))
		f.serves("a", 9)
		f.serves("b", 1)
		f.respec(weighted(1, 9))
	}
	// a has been failed over, so its copy is leaving for as long as it is down.
	outage := func(f *fleet) {
		f.apply(obj("Cluster c"), policy("p", selecting(web), onOutage, weighted(1, 1, 1)), deployment(web, 10))
		f.down("a")
		f.wait(10 * time.Minute)
		f.serves("b", 5)
		f.serves("c", 5)
	}
	outcomes{
		"a share waits for one that cannot be rendered": func(f *fleet) {
			f.apply(policy("p", selecting(web), weighted(9, 1)), deployment(web, 10))
			f.serves("a", 9)
			f.serves("b", 1)
			f.apply(overridePolicy("o", "b", "plaintext: [{path: /spec/nothing/here, operator: replace, value: 1}]"))
			f.respec(weighted(1, 9))
			f.wantIn(web, "a=9 b=1")
		},
		"a short outage gives no share away": func(f *fleet) {
			nineToOne(f)
			f.down("a")
			f.up("a")
			f.wantIn(web, "a=9 b=9")
		},
		"nor does a restore without statuses": func(f *fleet) {
			nineToOne(f)
			f.restart(func(all []object) []object {
				for _, o := range all {
					if o.GetKind() == "Work" {
						delete(o.Object, "status")
					}
				}
				return all
			})
			f.wantIn(web, "a=9 b=9")
		},
		"each move during an outage has a start of its own": func(f *fleet) {
			outage(f)
			f.respec(weighted(1, 8, 2))
			f.serves("b", 8)
			f.serves("c", 2)
			f.patch(web, "spec: {replicas: 20}")
			f.serves("b", 16)
			f.serves("c", 4)
			f.respec(weighted(1, 13, 7))
			f.want("b", web, "spec.replicas", "16")
		},
		"scaling down during an outage waits for nothing": func(f *fleet) {
			outage(f)
			f.serves("c", 1)
			f.patch(web, "spec: {replicas: 6}")
			f.want("b", web, "spec.replicas", "3")
		},
		"nor does scaling down that empties a cluster": func(f *fleet) {
			f.apply(obj("Cluster c"), policy("p", selecting(web), weighted(10, 9, 1)), deployment(web, 20))
			f.serves("a", 10)
			f.serves("b", 1)
			f.serves("c", 1)
			f.patch(web, "spec: {replicas: 6}")
			f.want("a", web, "spec.replicas", "3")
		},
		"a CronJob has no status until it first runs": func(f *fleet) {
			const cronJob = "CronJob nightly"
			o := obj("ConfigMap nightly", "spec: {schedule: '0 0 1 * *'}")
			o.SetAPIVersion("batch/v1")
			o.SetKind("CronJob")
			f.apply(o, policy("p", "resourceSelectors: [{apiVersion: batch/v1, kind: CronJob}]", to("a, b")))
			f.report("a", cronJob, "lastScheduleTime: '2020-01-01T00:00:00Z'")
			f.report("b", cronJob, "lastScheduleTime: '2020-01-01T00:00:00Z'")
			f.patchAs("b", "controller", cronJob, "status: null")
			f.respec(to("b"))
			f.wantIn(cronJob, "b")
		},
		"a copy that was silent before holds up no move": func(f *fleet) {
			const widget = "Widget w"
			f.apply(obj("Cluster c"), obj(widget), policy("p", selecting(widget), to("a, b")))
			f.report("a", widget, "size: 1")
			f.report("b", widget, "size: 1")
			f.patchAs("b", "controller", widget, "status: null")
			f.wait(time.Minute)
			f.respec(to("b, c"))
			f.report("c", widget, "size: 1")
			f.wantIn(widget, "b c")
		},
		"a copy that mostly works waits for as much": func(f *fleet) {
			nineOfTen(f)
			f.serves("b", 8)
			f.restart()
			f.wantIn(web, "a=10 b=10")
			f.serves("b", 9)
			f.wantIn(web, "b=10")
		},
		"it waits for no more than it still serves": func(f *fleet) {
			nineOfTen(f)
			f.serves("b", 3)
			f.serves("a", 3)
			f.wantIn(web, "b=10")
		},
		"an operator's own rule is a way out": func(f *fleet) {
			nineOfTen(f)
			f.setRules("{name: now, purge: allow}")
			f.wantIn(web, "b=10")
		},
		"what another cluster served before makes up for nothing": func(f *fleet) {
			f.apply(policy("p", selecting(web), even), deployment(web, 10))
			f.serves("a", 4)
			f.serves("b", 5)
			f.drain("a")
			f.serves("b", 8)
			f.wantIn(web, "a=5 b=10")
			f.serves("b", 9)
			f.wantIn(web, "b=10")
		},
		"new weights grow one share, and then shrink the other": func(f *fleet) {
			nineToOne(f)
			f.wantIn(web, "a=9 b=9")
			f.wantScheduled("Success", "a keeps its replicas, and waits for the other clusters to serve as much")
			f.serves("b", 8)
			f.restart()
			f.wantIn(web, "a=9 b=9")
			f.serves("b", 9)
			f.wantIn(web, "a=1 b=9")
			f.want(hub, webBinding, `metadata.annotations["tenure.dev/rollout"]`, absent)
		},
		"a share that is kept gets edits, and no more than the total": func(f *fleet) {
			nineToOne(f)
			f.patch(web, "metadata: {labels: {edited: 'yes'}}, spec: {replicas: 6}")
			f.want("a", web, "metadata.labels.edited", "yes")
			f.wantIn(web, "a=6 b=6")
		},
		"taking the weights back ends the wait": func(f *fleet) {
			nineToOne(f)
			f.respec(weighted(9, 1))
			f.wantIn(web, "a=9 b=1")
		},
		"scaling down alone waits for nothing": func(f *fleet) {
			f.apply(policy("p", selecting(web), even), deployment(web, 10))
			f.serves("a", 5)
			f.serves("b", 0)
			f.patch(web, "spec: {replicas: 4}")
			f.wantIn(web, "a=2 b=2")
		},
		"a copy that stays for want of a replacement counts too": func(f *fleet) {
			f.apply(obj("Cluster c"), policy("p", selecting(web), to("a, b, c")), deployment(web, 4))
			f.serves("a", 4)
			f.serves("b", 3)
			f.serves("c", 3)
			f.drain("b")
			f.respec(to("a, b"))
			f.wantIn(web, "a=4 b=4 c=4")
			f.serves("b", 4)
			f.wantIn(web, "a=4 b=4")
		},
		"a bad image fails over, and the old pods stay": func(f *fleet) {
			f.apply(policy("p", selecting(web), onFailure, placedBy(spreading("cluster 1 1"))), deployment(web, 2))
			from := f.where(web)[:1]
			f.report(from, web, "observedGeneration: 99, replicas: 3, updatedReplicas: 1, readyReplicas: 2, availableReplicas: 2")
			f.afterFirstReport(func() { f.wait(6 * time.Minute) })
			f.wantIn(web, "a=2 b=2")
			f.wait(time.Hour)
			f.want(from, web, "status.readyReplicas", "2")
		},
		"what is paused is not failed over": func(f *fleet) {
			f.apply(policy("p", selecting(web), onFailure, placedBy(spreading("cluster 1 1"))), obj(web, "spec: {replicas: 2, paused: true}"))
			before := f.where(web)
			f.report(before[:1], web, "observedGeneration: 99, replicas: 2, readyReplicas: 2, availableReplicas: 2")
			f.wait(time.Hour)
			f.wantStates(web, "Paused")
			f.wantIn(web, before)
		},
		"a copy without a status replaces none that has one": func(f *fleet) {
			const widget = "Widget w"
			f.apply(obj(widget), policy("p", selecting(widget), to("a, b")))
			f.report("a", widget, "size: 1")
			f.report("b", widget, "size: 1")
			f.patchAs("b", "controller", widget, "status: null")
			f.respec(to("b"))
			f.wantIn(widget, "a b")
			wantContains(f, f.value(hub, "ResourceBinding w-widget", scheduledMessage), "waits for the object to have a status in b")
			f.report("b", widget, "size: 1")
			f.wantIn(widget, "b")
		},
	}.run(t)
}

func TestANewCopyStartsWithTheCountThatAMemberChose(t *testing.T) {
	for name, template := range map[string]func(*fleet){
		"the manifest has no count": func(f *fleet) {
			applied := wrote("user", "Apply", "apps/v1", "'f:metadata': {'f:labels': {'f:app': {}}}")
			f.stored(obj(web, "metadata: {"+managedFields(applied)+"}", "spec: {replicas: 1}"))
		},
		"its count may be a default": func(f *fleet) { f.stored(createdWith(web, "replicas", "1")) },
		"a label hands the count over": func(f *fleet) {
			f.propagate(deployment(web, 2, "labels: {resourcetemplate.karmada.io/retain-replicas: 'true'}"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			template(f)
			f.apply(obj("Cluster a"), obj("Cluster b"))
			f.patch("ClusterPropagationPolicy all", "spec: {"+to("a")+"}")
			f.patchAs("a", "kube-controller-manager", web, "spec: {replicas: 30}")
			f.patch("ClusterPropagationPolicy all", "spec: {"+to("b")+"}")
			f.wantIn(web, "b=30")

			f.patch(web, "metadata: {labels: {edited: 'yes'}}")
			f.restart()
			f.wantIn(web, "b=30")
			f.patchAs("b", "kube-controller-manager", web, "spec: {replicas: 12}")
			f.wantIn(web, "b=12")
		})
	}
}

const countIsTheMembers = "labels: {resourcetemplate.karmada.io/retain-replicas: 'true'}"

// autoscale plays a member's autoscaler, whose pods are ready at once.
func (f *fleet) autoscale(cluster string, count int) {
	f.t.Helper()
	f.patchAs(cluster, "kube-controller-manager", web, fmt.Sprintf("spec: {replicas: %d}", count))
	f.serves(cluster, count)
}

func TestACopyThatExistsTakesOnTheCountThatAMemberChose(t *testing.T) {
	thirtyAndTwo := func(f *fleet) {
		f.apply(policy("p", selecting(web), even), deployment(web, 4, countIsTheMembers))
		f.autoscale("a", 30)
		f.serves("b", 2)
	}
	duplicated := func(f *fleet, template object) {
		f.stored(template)
		f.apply(obj("Cluster a"), obj("Cluster b"))
		f.patch("ClusterPropagationPolicy all", "spec: {"+to("a, b")+"}")
		f.serves("a", 1)
		f.serves("b", 1)
	}
	toB := func(f *fleet) { f.patch("ClusterPropagationPolicy all", "spec: {"+to("b")+"}") }
	outcomes{
		"a drain waits for the sum, and then the autoscaler has its way": func(f *fleet) {
			thirtyAndTwo(f)
			f.drain("a")
			f.serves("b", 31)
			f.restart()
			f.wantIn(web, "a=30 b=32")
			f.serves("b", 32)
			f.wantIn(web, "b=32")
			f.want(hub, webBinding, `metadata.annotations["tenure.dev/rollout"]`, absent)
			f.autoscale("b", 12)
			f.wantIn(web, "b=12")
		},
		"a count that is lowered again is not fought over, and the move says so": func(f *fleet) {
			thirtyAndTwo(f)
			f.drain("a")
			f.autoscale("b", 2)
			f.restart()
			f.wait(time.Hour)
			f.wantIn(web, "a=30 b=2")
			f.wantScheduled("Success", "leaving a waits for 32 replicas in b, whose own count is 2")
			f.autoscale("b", 20) // The load moves.
			f.patchAs("a", "kube-controller-manager", web, "spec: {replicas: 18}")
			f.wantIn(web, "b=20")
		},
		"a copy that is purged at once is made up for too": func(f *fleet) {
			thirtyAndTwo(f)
			f.setRules("{name: now, purge: allow}")
			f.drain("a")
			f.wantIn(web, "b=32")
		},
		"a share that nobody has scaled is carried too": func(f *fleet) {
			thirtyAndTwo(f)
			f.autoscale("a", 2)
			f.drain("a")
			f.wantIn(web, "a=2 b=4")
		},
		"a failover raises once, and does not wait for that when the cluster is back": func(f *fleet) {
			thirtyAndTwo(f)
			f.respec(onOutage)
			f.down("a")
			f.wait(10 * time.Minute)
			f.want("b", web, "spec.replicas", "32")
			f.autoscale("b", 20)
			f.up("a")
			f.wantIn(web, "b=20")
		},
		"a duplicate's count goes to the others, whose autoscalers have the last word": func(f *fleet) {
			duplicated(f, createdWith(web, "replicas", "1"))
			f.autoscale("a", 30)
			toB(f)
			f.wantIn(web, "a=30 b=31")
			f.autoscale("b", 3)
			f.wantIn(web, "b=3")
		},
		"a duplicate that nobody has scaled raises nothing": func(f *fleet) {
			duplicated(f, createdWith(web, "replicas", "1"))
			toB(f)
			f.wantIn(web, "b=1")
		},
		"nor is a count raised that the hub decides": func(f *fleet) {
			duplicated(f, createdWith(web, "replicas", "1"))
			f.apply(overridePolicy("o", "b", "plaintext: [{path: /spec/replicas, operator: replace, value: 3}]"))
			f.serves("b", 3)
			f.autoscale("a", 30)
			toB(f)
			f.wantIn(web, "b=3")
		},
	}.run(t)
}

func TestTheCommandsTellOfAMove(t *testing.T) {
	asItIs := func(f *fleet) preview.Fleet { return preview.Fleet{Rules: f.engine, Objects: f.list()} }
	outcomes{
		"status shows what a leaving copy serves, outside the total": func(f *fleet) {
			f.apply(policy("p", selecting(web), to("a")), deployment(web, 10))
			f.serves("a", 9)
			f.afterFirstReport(func() { f.respec(to("b")) })
			s := must(asItIs(f).Status(preview.Scope{})).Objects[0]
			if total, leaving := *s.Ready, s.Copies[1].Ready; total != 0 || leaving == nil || *leaving != 9 {
				f.t.Fatalf("got %d ready, and the leaving copy %+v", total, s.Copies[1])
			}
		},
		"a rebalance is not over while a share has yet to fall": func(f *fleet) {
			f.apply(policy("p", selecting(web), weighted(9, 1)), deployment(web, 10))
			f.serves("a", 8)
			f.serves("b", 1)
			f.respec(weighted(1, 9))
			move := must(asItIs(f).Follow([]preview.Relocation{{Object: refOf(web)}}))[0]
			if want := "the other clusters to serve as much"; move.WaitsFor != want {
				f.t.Fatalf("it waits for %q, want %q", move.WaitsFor, want)
			}
		},
	}.run(t)
}

func TestTheStateOfACopy(t *testing.T) {
	const widget = "Widget w"
	deny := func(name, more string) string { return "{name: " + name + ", healthy: deny, " + more + "}" }
	const forWidgets = "match: {kinds: [Widget]}, "
	for name, c := range map[string]struct {
		rules        []string
		status, want string
	}{
		"a rule without a reason means a failure": {[]string{deny("x", "")}, "", "Failed"},
		"a map is in no list of words":            {[]string{deny("x", "when: \"observed.status.phase in ['a', 'b']\"")}, "phase: {a: 1}", "Healthy"},
		"a condition may be true without quotes":  {nil, "conditions: [{type: Ready, status: true}]", "Healthy"},
		"a failure counts before progress":        {[]string{deny("x", "reason: Progressing"), deny("z", "")}, "", "Failed"},
		"a pause counts before a failure":         {[]string{deny("x", "reason: Failed"), deny("z", "reason: Paused")}, "", "Paused"},
		"a rule for the kind knows better":        {[]string{deny("x", "reason: Failed"), deny("z", forWidgets+"reason: Progressing")}, "", "Progressing"},
		"an earlier generation's failure is none": {[]string{deny("x", forWidgets+"reason: Failed")}, "observedGeneration: 0", "Progressing"},
		"also if that is written as text":         {[]string{deny("x", forWidgets+"reason: Failed")}, "observedGeneration: '0'", "Progressing"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, c.rules...)
			f.propagate(obj(widget), to("a"))
			f.report("a", widget, join("size: 1", c.status))
			f.wantStates(widget, c.want)
		})
	}
}

// readyIn returns how many of web's pods are ready in a member, and how many it asks for.
func (f *fleet) readyIn(member string) (ready, wanted int) {
	wanted, _ = strconv.Atoi(f.value(member, web, "spec.replicas")) // It is 0 where there is no copy.
	ready, _ = strconv.Atoi(f.value(member, web, "status.readyReplicas"))
	return min(ready, wanted), wanted
}

func (f *fleet) serving() (total int) {
	for _, member := range members {
		ready, _ := f.readyIn(member)
		total += ready
	}
	return total
}

// Only a pod that fails, or an autoscaler, lowers what may be expected. Whatever Tenure takes away must have been made up for.
func TestWhatServesNeverFallsInAMove(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := &history{fleet: newFleet(t), rapid: t, replicas: rapid.IntRange(3, 12).Draw(t, "replicas")}
		h.divided = rapid.Bool().Draw(t, "divided")
		placement := func() string {
			if !h.divided {
				return to(oneOf(t, "clusters", "a", "b", "c", "a, b", "b, c", "a, b, c"))
			}
			weight := rapid.IntRange(1, 9)
			return weighted(weight.Draw(t, "a"), weight.Draw(t, "b"), weight.Draw(t, "c"))
		}
		template := deployment(web, h.replicas)
		scaledByMembers := h.divided && rapid.Bool().Draw(t, "scaled by members")
		if scaledByMembers {
			template = deployment(web, h.replicas, countIsTheMembers)
		}
		h.apply(obj("Cluster c"), policy("p", selecting(web), placement()), template)
		for _, member := range members {
			if _, wanted := h.readyIn(member); wanted > 0 && scaledByMembers {
				h.autoscale(member, rapid.IntRange(1, 30).Draw(t, "count"))
			}
			if _, wanted := h.readyIn(member); wanted > 0 {
				h.serves(member, rapid.IntRange(0, wanted).Draw(t, "ready"))
			}
		}
		floor := h.serving()
		var story []string
		for range 20 {
			member := oneOf(t, "member", members...)
			ready, wanted := h.readyIn(member)
			step := oneOf(t, "step", "place", "drain", "undrain", "rebalance", "start", "start", "start", "fail", "restart", "wait", "autoscale")
			switch {
			case step == "place":
				h.afterFirstReport(func() { h.respec(placement()) })
			case step == "drain":
				h.afterFirstReport(func() { h.drain(member) })
			case step == "undrain":
				h.afterFirstReport(func() { h.taint(member) })
			case step == "rebalance":
				h.afterFirstReport(func() { h.rebalance(rapid.IntRange(1, 59).Draw(t, "request")) })
			case step == "start" && ready < wanted:
				h.serves(member, rapid.IntRange(ready+1, wanted).Draw(t, "ready"))
			case step == "fail" && ready > 0:
				h.serves(member, ready-1)
				floor--
			case step == "autoscale" && scaledByMembers && wanted > 0:
				count := rapid.IntRange(1, 30).Draw(t, "count")
				h.patchAs(member, "kube-controller-manager", web, fmt.Sprintf("spec: {replicas: %d}", count))
				floor -= max(wanted-count, 0)
			case step == "restart":
				h.restart()
			case step == "wait":
				h.wait(time.Hour)
			}
			total := 0
			for _, target := range h.binding().Spec.Clusters {
				total += int(target.Replicas)
			}
			if !scaledByMembers {
				floor = min(floor, total)
			}
			story = append(story, fmt.Sprintf("%s %s: %s, bound to %s, %d serve", step, member, h.where(web), h.bound(), h.serving()))
			if h.serving() < floor {
				t.Fatalf("fewer than %d serve:\n%s", floor, strings.Join(story, "\n"))
			}
			// Pods that are no longer asked for go.
			for _, member := range members {
				if ready, wanted := h.readyIn(member); wanted > 0 && strconv.Itoa(ready) != h.value(member, web, "status.readyReplicas") {
					h.serves(member, ready)
				}
			}
			if len(h.binding().Spec.GracefulEvictionTasks) == 0 && (scaledByMembers || h.where(web) == h.bound()) { // No move is under way.
				floor = h.serving()
			}
		}
	})
}
