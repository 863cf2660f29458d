package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/policyapi"
)

const (
	onOutage  = "failover: {cluster: {}}"
	onFailure = "failover: {application: {decisionConditions: {tolerationSeconds: 60}}}"
	oneOfThem = "spreadConstraints: [{maxGroups: 1}]"
	oneSite   = "spreadConstraints: [{spreadByLabel: site, maxGroups: 1}]"

	aThenB          = "clusterAffinities: [{affinityName: first, clusterNames: [a]}, {affinityName: second, clusterNames: [b]}]"
	aOverflowingToB = "clusterAffinities: [{affinityName: own, clusterNames: [a], overflowAffinities: [{affinityName: rented, clusterNames: [b]}]}]"

	noExecute  = "{key: fire, effect: NoExecute}"
	noSchedule = "{key: fire, effect: NoSchedule}"
)

// withFailover returns a fleet of a, b and c, in which web has six replicas.
func withFailover(f *fleet, failover string, placement ...string) {
	f.apply(dryrun.NewCluster("c"))
	f.apply(policy("p", selecting(web), failover, placedBy(placement...)), deployment(web, 6))
}

func (f *fleet) down(clusters ...string) { f.setReady("False", clusters) }

func (f *fleet) up(clusters ...string) { f.setReady("True", clusters) }

func (f *fleet) setReady(status string, clusters []string) {
	f.t.Helper()
	for _, name := range clusters {
		f.patch("Cluster "+name, "status: {conditions: [{type: Ready, status: '"+status+"'}]}")
	}
}

func (f *fleet) taint(cluster string, taints ...string) {
	f.t.Helper()
	f.patch("Cluster "+cluster, "spec: {taints: ["+join(taints...)+"]}")
}

func (f *fleet) drain(cluster string) {
	f.taint(cluster, "{key: tenure.dev/drain, effect: NoSchedule}")
}

// runs plays a member's controller: web has all its replicas available, or none.
func (f *fleet) runs(cluster string, healthy bool) {
	f.t.Helper()
	replicas, available := f.value(cluster, web, "spec.replicas"), "0"
	if healthy {
		available = replicas
	}
	generation := strings.Replace(f.value(cluster, web, "metadata.generation"), absent, "1", 1)
	f.patchAs(cluster, "controller", web, fmt.Sprintf("metadata: {generation: %s}, "+
		"status: {observedGeneration: %[1]s, replicas: %s, updatedReplicas: %[2]s, availableReplicas: %s}", generation, replicas, available))
}

// refusing has a cluster turn web down, so that it is never replaced there.
func (f *fleet) refusing(clusters ...string) {
	for _, name := range clusters {
		f.applyAs(name, "stranger", deployment(web, 1))
	}
}

// atSites labels a, b and so on.
func (f *fleet) atSites(sites ...string) {
	for i, site := range sites {
		f.patch("Cluster "+members[i], "metadata: {labels: {site: "+site+"}}")
	}
}

// taintAll gives clusters the same taints at the same moment.
func (f *fleet) taintAll(clusters []string, taints ...string) {
	f.unseen(func() {
		for _, name := range clusters {
			f.taint(name, taints...)
		}
	})
	f.settle()
}

// startsAtSites has web start at one site, as the clusters of the other are cordoned. Those will turn it down.
func startsAtSites(f *fleet, sites, others []string) {
	f.apply(dryrun.NewCluster("c"))
	f.atSites(sites...)
	f.taintAll(others, noSchedule)
	withFailover(f, onOutage, oneSite)
	f.refusing(others...)
	f.taintAll(others)
}

// troubleChangesSides calls a failover off at the moment when its destination fails.
func troubleChangesSides(placement ...string) func(*fleet) {
	return func(f *fleet) {
		f.atSites("east", "west")
		f.apply(policy("p", selecting(web), onOutage, placedBy(placement...)), deployment(web, 6))
		f.refusing("b")
		f.taint("a", noExecute)
		f.wantBound("b=6")
		f.taint("b", noExecute)
		f.taint("a")
		f.wantBound("a=6")
	}
}

func TestClusterFailover(t *testing.T) {
	tolerating := func(toleration string) string { return "clusterTolerations: [" + toleration + "]" }
	outcomes{
		"after five minutes, and for good": func(f *fleet) {
			withFailover(f, onOutage, evenly)
			f.down("a")
			f.wait(4 * time.Minute)
			f.restart()
			f.wantBound("a=2 b=2 c=2")
			f.wait(5 * time.Minute)
			f.wantIn(web, "a=2 b=3 c=3")
			f.up("a")
			f.wait(time.Hour)
			f.wantIn(web, "b=3 c=3")
		},
		"a toleration sets another time": func(f *fleet) {
			withFailover(f, onOutage, oneOfThem, tolerating("{key: cluster.karmada.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}"))
			f.down("a")
			f.wait(29 * time.Second)
			f.wantBound("a=6")
			f.wait(time.Second)
			f.wantBound("b=6")
		},
		"a toleration without a time is for ever": func(f *fleet) {
			withFailover(f, onOutage, oneOfThem, tolerating("{operator: Exists}"))
			f.down("a")
			f.taint("a", noExecute)
			f.wait(1000 * time.Hour)
			f.wantBound("a=6")
		},
		"a taint evicts at once, or when its toleration runs out": func(f *fleet) {
			withFailover(f, onOutage, oneOfThem, tolerating("{key: smoke, operator: Exists, tolerationSeconds: 60}"))
			f.taint("a", noSchedule)
			f.wantIn(web, "a=6")
			f.taint("a", noExecute)
			f.wantIn(web, "b=6")
			f.taint("b", "{key: smoke, effect: NoExecute}")
			f.wait(50 * time.Second)
			f.taint("b", "{key: other, effect: PreferNoSchedule}", "{key: smoke, effect: NoExecute}")
			f.wantIn(web, "b=6")
			f.wait(9 * time.Second)
			f.wantIn(web, "c=6")
		},
		"trouble that changes sides in the middle of a failover": troubleChangesSides(oneOfThem),
		"the same with one group of clusters":                    troubleChangesSides(oneSite),
		"the same with a second affinity":                        troubleChangesSides(aThenB),
		"the same with a second affinity, and room for both":     troubleChangesSides(aThenB, spreading("cluster 1 2")),
		"the same with an overflow, for what has no replicas": func(f *fleet) {
			f.apply(policy("p", selecting(settings), onOutage, placedBy(aOverflowingToB, dynamically)), obj(settings))
			f.applyAs("b", "stranger", obj(settings, "data: {k: theirs}"))
			f.taint("a", noExecute)
			f.want(hub, "ResourceBinding settings-configmap", "spec.clusters", `[{"name":"b"}]`)
			f.taint("b", noExecute)
			f.taint("a")
			f.want(hub, "ResourceBinding settings-configmap", "spec.clusters", `[{"name":"a"}]`)
		},
		"the same beside a cluster that is only kept": func(f *fleet) {
			withFailover(f, onOutage, spreading("cluster 2 2"))
			f.refusing("c")
			f.taint("b", noSchedule)
			f.taint("a", noExecute)
			f.wantBound("b=6 c=6")
			f.taint("c", noExecute)
			f.taint("a")
			f.wantBound("a=6 b=6")
		},
		"the same if the destination is the larger group": func(f *fleet) {
			startsAtSites(f, []string{"east", "east", "west"}, []string{"a", "b"})
			f.taint("c", noExecute)
			f.wantBound("a=6 b=6")
			f.down("a")
			f.taint("c")
			f.wait(time.Hour)
			f.wantBound("c=6")
		},
		"a cluster of the group that stays still needs a replacement": func(f *fleet) {
			startsAtSites(f, []string{"east", "west", "west"}, []string{"a"})
			f.taintAll([]string{"b", "c"}, noExecute)
			f.taint("a", noSchedule)
			f.taintAll([]string{"b", "c"})
			f.wantBound("a=6 b=6 c=6")
			f.taintAll([]string{"a", "c"}, noExecute)
			f.wantBound("b=6 c=6")
		},
		"nothing is evicted to nowhere": func(f *fleet) {
			withFailover(f, onOutage)
			f.down("a")
			f.taint("b", noExecute)
			f.wait(time.Hour)
			f.wantBound("a=6 b=6 c=6")
			f.wantScheduled("Success", "stay-without-a-replacement")
		},
		"nor from a cluster that has also lost its label": func(f *fleet) {
			f.apply(inWave("a", "1"))
			withFailover(f, onOutage, "clusterAffinity: {labelSelector: {matchLabels: {wave: '1'}}}")
			f.patch("Cluster a", "metadata: {labels: null}")
			f.down("a")
			f.wait(time.Hour)
			f.wantBound("a=6")
		},
		"one spare replaces one of two": func(f *fleet) {
			withFailover(f, onOutage, spreading("cluster 2 2"))
			f.down("a", "b")
			f.wait(time.Hour)
			f.wantBound("b=6 c=6")
		},
		"replicas that fit nowhere stay until there is room": func(f *fleet) {
			f.apply(withCPUs("a", 4), withCPUs("b", 2))
			f.apply(policy("p", selecting(web), onOutage, placedBy(dynamically)), deployment(web, 6))
			f.down("a")
			f.wait(time.Hour)
			f.wantBound("a=4 b=2")
			f.apply(withCPUs("b", 6))
			f.wantBound("b=6")
		},
		"the next affinity takes over once all of the first are down, and keeps the object": func(f *fleet) {
			withFailover(f, onOutage, "clusterAffinities: [{affinityName: first, clusterNames: [a, b]}, {affinityName: second, clusterNames: [c]}]")
			f.down("a")
			f.wait(time.Hour)
			f.wantBound("a=6 b=6")
			f.down("b")
			f.wait(time.Hour)
			f.up("a", "b")
			f.wantIn(web, "c=6")
			f.taint("c", noExecute)
			f.wantIn(web, "a=6 b=6")
		},
		"a hub that was cut off moves nothing as the members come back one by one": func(f *fleet) {
			withFailover(f, onOutage, evenly)
			f.down("a", "b", "c")
			f.wait(time.Hour)
			for _, name := range members {
				f.up(name)
				f.wait(time.Minute)
			}
			f.wait(time.Hour)
			f.wantIn(web, "a=2 b=2 c=2")
		},
		"a member that flaps is left once, at most": func(f *fleet) {
			withFailover(f, onOutage, oneOfThem)
			for _, outage := range []time.Duration{4, 4, 4, 6, 6} {
				f.down("a")
				f.wait(outage * time.Minute)
				f.up("a")
				f.wantIn(web, map[time.Duration]string{4: "a=6", 6: "b=6"}[outage])
			}
		},
		"the old copy stays if its cluster is back and the new one is down": func(f *fleet) {
			f.apply(policy("p", selecting(web), onOutage, placedBy(oneOfThem)), deployment(web, 6))
			uid := f.value("a", web, "metadata.uid")
			f.down("a")
			f.wait(time.Hour)
			f.down("b")
			f.up("a")
			f.wait(time.Hour)
			f.want("a", web, "metadata.uid", uid)
			f.wantBound("a=6")
			f.up("b")
			f.wantIn(web, "a=6")
			f.want(hub, webBinding, leavingClusters, absent)
		},
		"nothing moves back, however short the toleration": func(f *fleet) {
			withFailover(f, onOutage, evenly, tolerating("{operator: Exists, tolerationSeconds: 0}"))
			f.down("a")
			f.wait(time.Minute)
			f.up("a")
			f.wantIn(web, "b=3 c=3")
		},
		"a suspended cluster replaces nothing": func(f *fleet) {
			withFailover(f, "failover: {cluster: {purgeMode: Directly}}, suspension: {dispatchingOnClusters: {clusterNames: [b, c]}}", oneOfThem)
			f.taint("a", noExecute)
			f.wantIn(web, "a=6")
		},
		"to call a drain off is to return to the affinity": func(f *fleet) {
			f.refusing("b")
			withFailover(f, "", "clusterAffinities: [{affinityName: own, clusterNames: [a]}, {affinityName: spare, clusterNames: [b]}]")
			f.drain("a")
			f.wantBound("b=6")
			f.taint("a")
			f.wantBound("a=6")
		},
		"no other cluster loses replicas": func(f *fleet) {
			f.apply(policy("p", selecting(web), onOutage, placedBy(evenly)), deployment(web, 12))
			f.apply(dryrun.NewCluster("c"), dryrun.NewCluster("d"))
			f.taint("a", noExecute)
			f.wantBound("b=6 c=3 d=3")
		},
		"dependencies go along": func(f *fleet) {
			f.apply(obj(settings), policy("p", selecting(web), onOutage, "propagateDeps: true", placedBy(oneOfThem)),
				obj(web, "spec: {replicas: 1, template: {spec: {containers: [{name: app, envFrom: [{configMapRef: {name: settings}}]}]}}}"))
			f.down("a")
			f.wait(time.Hour)
			f.up("a")
			f.wantIn(settings, "b")
		},
		"a Lazy policy's failover waits like its other changes": func(f *fleet) {
			withFailover(f, "", oneOfThem)
			f.patch("PropagationPolicy p", "spec: {activationPreference: Lazy, "+onOutage+"}")
			f.taint("a", noExecute)
			f.wantIn(web, "a=6")
			f.patch(web, "metadata: {labels: {edit: x}}")
			f.wantIn(web, "b=6")
		},
	}.run(t)
}

func TestApplicationFailover(t *testing.T) {
	outcomes{
		"it tries each cluster once": func(f *fleet) {
			withFailover(f, onFailure, oneOfThem)
			for _, name := range members {
				f.wantBound(name + "=6")
				f.runs(name, false)
				f.wait(time.Minute)
			}
			f.wait(100 * time.Hour)
			f.wantIn(web, "c=6")
		},
		"a recovery starts the time anew": func(f *fleet) {
			withFailover(f, onFailure, oneOfThem)
			for range 3 {
				f.runs("a", false)
				f.wait(50 * time.Second)
				f.runs("a", true)
			}
			f.wantIn(web, "a=6")
		},
		"scaling does not": func(f *fleet) {
			withFailover(f, onFailure, oneOfThem)
			f.runs("a", false)
			f.wait(50 * time.Second)
			f.patch(web, "spec: {replicas: 7}")
			f.wait(10 * time.Second)
			f.wantBound("b=7")
		},
		"the grace period does not end the only copy": func(f *fleet) {
			f.refusing("b")
			withFailover(f, onFailure, oneOfThem)
			f.runs("a", false)
			f.wait(time.Hour)
			f.want("a", web, "spec.replicas", "6")
		},
		"an outage does not count": func(f *fleet) {
			withFailover(f, onFailure, oneOfThem)
			f.runs("a", false)
			f.down("a")
			f.wait(time.Hour)
			f.up("a")
			f.wantIn(web, "a=6")
		},
		"after ten good minutes it may return": func(f *fleet) {
			withFailover(f, onFailure, oneOfThem)
			f.runs("a", false)
			f.wait(12 * time.Minute)
			f.want(hub, webBinding, `metadata.annotations["tenure.dev/scheduling"]`, absent)
			f.runs("b", false)
			f.wait(time.Minute)
			f.wantIn(web, "a=6")
		},
		"what fails in all of its clusters stays": func(f *fleet) {
			withFailover(f, onFailure, evenly)
			for _, name := range members {
				f.runs(name, false)
			}
			f.wait(time.Hour)
			f.wantIn(web, "a=2 b=2 c=2")
		},
		"a copy that Never keeps goes when it is let go": func(f *fleet) {
			withFailover(f, "failover: {application: {decisionConditions: {}, purgeMode: Never}}", oneOfThem)
			f.runs("a", false)
			f.wait(100 * time.Hour)
			f.wantIn(web, "a=6 b=6")
			f.patch(webBinding, "spec: {gracefulEvictionTasks: [{fromCluster: a, reason: Evicted, producer: tenure, suppressDeletion: false}]}")
			f.wantIn(web, "b=6")
		},
	}.run(t)
}

func TestElapsed(t *testing.T) {
	outcomes{
		"in a set rule": func(f *fleet) {
			f.setRules(`{name: r, set: [{path: data.old, to: "string(elapsed(object.metadata.creationTimestamp, duration('1h')))"}]}`)
			f.propagate(obj(settings))
			f.wait(59 * time.Minute)
			f.want("a", settings, "data.old", "false")
			f.wait(time.Minute)
			f.want("a", settings, "data.old", "true")
		},
		"in a healthy rule": func(f *fleet) {
			f.setRules(`{name: expired, when: "elapsed(timestamp(observed.status.notAfter), duration('0s'))", healthy: deny}`)
			f.propagate(obj("Widget w"))
			f.patchAs("a", "controller", "Widget w", "status: {notAfter: '2000-01-02T00:00:00Z'}")
			f.want(hub, "ResourceBinding w-widget", "status.aggregatedStatus[*].health", "Healthy Healthy")
			f.wait(24 * time.Hour)
			f.want(hub, "ResourceBinding w-widget", "status.aggregatedStatus[*].health", "Unhealthy Healthy")
		},
	}.run(t)
}

// after is an effect on where web is once something has happened to it in a, and some time has passed.
func after(failover string, event func(*fleet), wait time.Duration, with, without string) effect {
	return effect{func(f *fleet) string {
		withFailover(f, failover, oneOfThem)
		event(f)
		f.wait(wait)
		return f.bound() + ", leaving " + f.value(hub, webBinding, leavingClusters)
	}, with, without}
}

var failoverEffects = func() map[string]effect {
	const inA, inB, moving = "a=6, leaving " + absent, "b=6, leaving " + absent, "b=6, leaving a"
	down, tainted := func(f *fleet) { f.down("a") }, func(f *fleet) { f.taint("a", noExecute) }
	fails, drained := func(f *fleet) { f.runs("a", false) }, func(f *fleet) { f.drain("a") }
	unreplaced := func(event func(*fleet)) func(*fleet) { return func(f *fleet) { f.refusing("b"); event(f) } }
	failsInB := func(f *fleet) { fails(f); f.wait(time.Minute); f.runs("b", false) }
	return map[string]effect{
		"cluster-order": {func(f *fleet) string {
			f.apply(withCPUs("a", 10), withCPUs("b", 20))
			f.apply(policy("p", selecting(web), placedBy(oneOfThem)), deployment(web, 1))
			return f.where(web)
		}, "b=1", "a=1"},
		"failover-when-not-ready":    after(onOutage, down, 5*time.Minute, moving, inA),
		"toleration-runs-out":        after(onOutage, tainted, 0, inB, inA),
		"failover-when-tainted":      after(onOutage, tainted, 0, inB, inA),
		"unhealthy-too-long":         after(onFailure, fails, time.Minute, inB, inA),
		"failover-when-unhealthy":    after(onFailure, fails, time.Minute, inB, inA),
		"draining":                   after("", drained, 0, inB, inA),
		"evict-when-drained":         after("", drained, 0, inB, inA),
		"stay-without-a-replacement": after("", func(f *fleet) { f.down("b", "c"); drained(f) }, 0, inA, ", leaving a"),
		"finished-pods-stay": {func(f *fleet) string {
			f.propagate(obj("Pod p", perCluster), placedBy(oneOfThem))
			f.patchAs("a", "kubelet", "Pod p", "status: {phase: Succeeded}")
			f.drain("a")
			return f.where("Pod p")
		}, "a", "b"},
		"purge-once-it-is-back": after(onOutage, down, time.Hour, moving, inB),
		"finished-jobs-stay": {func(f *fleet) string {
			f.propagate(obj("Job j", perCluster), placedBy(oneOfThem))
			f.patchAs("a", "controller", "Job j", "status: {conditions: [{type: Complete, status: 'True'}]}")
			f.drain("a")
			return f.where("Job j")
		}, "a", "b"},
		"no-return-while-flapping": after(onOutage, unreplaced(func(f *fleet) { down(f); f.wait(5 * time.Minute); f.up("a") }), time.Minute, moving, inA),
		"no-return-to-a-failure":   after(onFailure, failsInB, time.Minute, "c=6, leaving "+absent, inA),
		"purge-directly":           after("failover: {cluster: {purgeMode: Directly}}", unreplaced(tainted), 0, inB, moving),
		"wait-out-the-grace-period": {func(f *fleet) string {
			withFailover(f, onFailure, evenly)
			f.runs("b", true)
			fails(f)
			f.wait(time.Minute) // b has yet to start its third replica.
			return f.where(web)
		}, "a=2 b=3 c=3", "b=3 c=3"},
		"purge-after-the-grace-period": {func(f *fleet) string {
			f.refusing("c")
			withFailover(f, onFailure, evenly)
			fails(f)
			f.wait(11 * time.Minute)
			return f.value(hub, webBinding, leavingClusters)
		}, absent, "a"},
		"never-purge-on-request": after("failover: {application: {decisionConditions: {}, purgeMode: Never}}", fails, time.Hour, moving, inB),
	}
}()

func TestWhatWouldDoNothingInAnOutageIsWarnedOf(t *testing.T) {
	for want, p := range map[string]object{
		"spec.failover moves nothing":                 policy("p", selecting(web), onOutage),
		`did you mean "cluster.karmada.io/not-ready"`: policy("p", selecting(web), placedBy("clusterTolerations: [{key: cluster.karmada.io/notready}]")),
		`did you mean "tenure.dev/rollout-by"`:        obj("PropagationPolicy p", "metadata: {annotations: {tenure.dev/rollout_by: wave}}"),
	} {
		if got := claim.AsPolicy(typed[policyapi.PropagationPolicy](p)).Warnings(); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("the warnings are %q, want one with %q", got, want)
		}
	}
}
