package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// apart has no two objects in one application, as in a release before there were any.
const apart = "{name: name-applications, disabled: true}"

// split has web in b and the rest in a, as objects were placed one by one.
func split(f *fleet) {
	f.t.Helper()
	f.compile(apart)
	f.apply(withCPUs("a", 30), withCPUs("b", 20), shopPolicy("", inOne, onOutage))
	f.ship("cache=1 front=1 settings=1")
	f.apply(withCPUs("b", 40))
	f.ship(firstChart)
	f.compile()
	f.restart()
	f.wantCharts("cache=1 front=1 settings=1", "web=1", "")
}

func (f *fleet) wantAllIn(member, chart string) {
	f.t.Helper()
	charts := map[string]string{member: chart}
	f.wantCharts(charts["a"], charts["b"], charts["c"])
}

// wantWhole returns the one member that has a chart, and fails if another has any of it.
func (f *fleet) wantWhole(chart string) string {
	f.t.Helper()
	member, _, _ := strings.Cut(f.where(web), "=")
	f.wantAllIn(member, chart)
	return member
}

func TestAnApplicationIsPlacedAsOne(t *testing.T) {
	const aThenB = "clusterAffinities: [{affinityName: first, clusterNames: [a]}, {affinityName: second, clusterNames: [b]}]"
	outcomes{
		"what has no pods goes where the pods fit": func(f *fleet) {
			f.apply(withCPUs("a", 10), withCPUs("b", 20), shopPolicy("", inOne))
			f.ship("front=1 settings=1 web=1 cache=1")
			f.wantAllIn("b", firstChart)
		},
		"an affinity is passed over if it fits each workload, but not their sum": func(f *fleet) {
			f.apply(withCPUs("a", 3), withCPUs("b", 4), shopPolicy("", placedBy(aThenB, dynamically)))
			f.ship(firstChart)
			f.wantAllIn("b", firstChart)
		},
		"what does not fit as a whole goes nowhere, until there is room": func(f *fleet) {
			f.apply(withCPUs("a", 3), withCPUs("b", 3), shopPolicy("", placedBy(spreading("cluster 1 1"), dynamically)))
			f.ship(firstChart)
			f.wantCharts("", "", "")
			f.wantScheduled("Unschedulable", "for the application default/shop")
			f.apply(withCPUs("b", 4))
			f.wantAllIn("b", firstChart)
		},
		"where replicas overflow, they have what they use": func(f *fleet) {
			f.apply(withCPUs("a", 1), withCPUs("b", 10), shopPolicy("", placedBy(dynamically,
				"clusterAffinities: [{affinityName: first, clusterNames: [a], overflowAffinities: [{affinityName: more, clusterNames: [b]}]}]")))
			f.ship("settings=1 web=1")
			f.wantIn(web, "a=1 b=1")
			f.wantIn(settings, "a b")
		},
		"it overflows when a workload grows": func(f *fleet) {
			f.apply(withCPUs("a", 2), withCPUs("b", 10), shopPolicy("", placedBy(dynamically,
				"clusterAffinities: [{affinityName: first, clusterNames: [a], overflowAffinities: [{affinityName: more, clusterNames: [b]}]}]")))
			f.ship("settings=1 web=1")
			f.wantIn(web, "a=2")
			f.apply(withCPUs("a", 0))
			f.patch(web, "spec: {replicas: 5}")
			f.wantIn(web, "a=2 b=3")
			f.wantIn(settings, "a b")
		},
		"replicas are divided among the chosen clusters": func(f *fleet) {
			f.apply(withCPUs("a", 10), withCPUs("b", 20), withCPUs("c", 30), shopPolicy("", placedBy(spreading("cluster 2 2"), evenly)))
			f.ship(firstChart)
			f.wantCharts("", firstChart, firstChart)
			f.wantIn(web, "b=1 c=1")
		},
		"a new part joins the others, although there is more room elsewhere": func(f *fleet) {
			f.inA(inOne)
			f.apply(withCPUs("b", 90))
			f.restart()
			f.ship(firstChart + " web2=1")
			f.wantAllIn("a", firstChart+" web2=1")
		},
		"a part that is made again returns to the others": func(f *fleet) {
			f.inA(inOne)
			f.apply(withCPUs("b", 90))
			f.ship("front=1")
			f.ship(firstChart)
			f.wantAllIn("a", firstChart)
		},
		"a cluster that one part may not use is avoided": func(f *fleet) {
			f.compile(`{name: r, match: {kinds: [Service]}, when: "cluster.metadata.name == 'a'", place: deny}`)
			f.restart()
			f.apply(withCPUs("a", 30), withCPUs("b", 20), shopPolicy("", inOne))
			f.ship(firstChart)
			f.wantAllIn("b", firstChart)
		},
		"an upgrade moves nothing, and a rebalancing joins the parts": func(f *fleet) {
			split(f)
			f.wait(time.Hour)
			f.wantCharts("cache=1 front=1 settings=1", "web=1", "")
			f.rebalance(1)
			f.wantWhole(firstChart)
		},
		"a new part of a split application moves nothing": func(f *fleet) {
			split(f)
			uids := f.uids()
			f.ship(firstChart + " flags=1")
			f.ship(firstChart)
			f.wantKept(uids)
		},
		"a split application is joined when a part has to move": func(f *fleet) {
			split(f)
			f.drain("b")
			f.wantAllIn("a", firstChart)
		},
		"a rebalancing of one part takes all, once": func(f *fleet) {
			f.inA(inOne)
			f.keepsServing(firstChart)
			f.apply(withCPUs("b", 90))
			f.rebalance(1)
			f.wantAllIn("b", firstChart)
			f.apply(withCPUs("c", 200))
			f.restart()
			f.wantAllIn("b", firstChart)
		},
		"unrelated Deployments under a policy for their kind are placed one by one": func(f *fleet) {
			f.apply(withCPUs("a", 30), withCPUs("b", 20), policy("p", selecting("Deployment"), inOne), deployment(web, 1))
			f.apply(withCPUs("b", 40), deployment(cache, 1))
			f.wantIn(web, "a=1")
			f.wantIn(cache, "b=1")
		},
		"an operator's rule says what belongs together": func(f *fleet) {
			f.compile(`{name: by-team, application: ["object.metadata.labels[?'team'].orValue('')"]}`)
			f.restart()
			f.apply(withCPUs("a", 30), withCPUs("b", 20), policy("p", selecting("Deployment"), inOne), deployment(web, 1, "labels: {team: x}"))
			f.apply(withCPUs("b", 40), deployment(cache, 1, "labels: {team: x, app.kubernetes.io/instance: other}"))
			f.wantIn(cache, "a=1")
		},
		"a release goes where its hook has just run": func(f *fleet) {
			f.apply(withCPUs("a", 30), withCPUs("b", 20), shopPolicy("", inOne), hook("v1"))
			f.wantIn("Deployment migrate", "a=1")
			f.unseen(func() { f.delete(hub, "Deployment migrate") })
			f.wait(time.Second)
			f.unseen(func() { f.apply(withCPUs("b", 90)) })
			f.ship(firstChart)
			f.wantAllIn("a", firstChart)
		},
		"when its cluster leaves the fleet, all goes to one other": func(f *fleet) {
			f.inA(inOne)
			f.delete(hub, "Cluster a")
			f.wantCharts(firstChart, firstChart, "")
		},
		"a hook goes where its release is": func(f *fleet) {
			f.inA(inOne)
			f.apply(withCPUs("b", 90), hook("v1"))
			f.wantIn("Deployment migrate", "a=1")
		},
	}.runControlled(t)
}

func TestAnApplicationMovesAsOne(t *testing.T) {
	thirty := func() string {
		var all []object
		for i := range 26 {
			all = append(all, chartObject(fmt.Sprintf("%s%d=1", []string{"settings", "front", "web"}[i%3], i)))
		}
		for entry := range strings.FieldsSeq(firstChart) {
			all = append(all, chartObject(entry))
		}
		return chartOf(all)
	}()
	outcomes{
		"thirty objects are drained to a member where one cannot start": func(f *fleet) {
			f.inA(inOne)
			f.ship(thirty)
			f.keepsServing(thirty)
			f.breaks("b", cache)
			f.drain("a")
			f.wait(time.Hour)
			f.wantCharts(thirty, thirty, "")
			f.mendCache("b")
			f.wantAllIn("b", thirty)
		},
		"a failover ends when the cluster is back, and all is replaced": func(f *fleet) {
			f.inA(inOne, onOutage)
			f.keepsServing(firstChart)
			f.down("a")
			f.wait(time.Hour)
			f.wantCharts(firstChart, firstChart, "")
			f.up("a")
			f.wantAllIn("b", firstChart)
		},
		"a failover that has not worked is called off for all": func(f *fleet) {
			f.inA(inOne, onOutage)
			f.keeps(firstChart, "a")
			f.breaks("b", cache)
			f.down("a")
			f.wait(time.Hour)
			f.up("a")
			f.restart()
			f.wait(time.Hour)
			f.wantAllIn("a", firstChart)
		},
		"so is a drain": func(f *fleet) {
			f.inA(inOne)
			f.keeps(firstChart, "a")
			f.breaks("b", cache)
			f.drain("a")
			f.taint("a")
			f.wantAllIn("a", firstChart)
		},
		"a drain is called off where no clusters are chosen": func(f *fleet) {
			f.apply(shopPolicy("", placedBy(evenly)))
			f.ship(firstChart)
			f.breaks("b", cache)
			f.drain("a")
			f.wantIn(web, "a=1 b=2")
			f.taint("a")
			f.wantIn(web, "a=1 b=1")
			f.wantIn(settings, "a b")
			f.want(hub, "ResourceBinding settings-configmap", leavingClusters, absent)
		},
		"one workload that fails takes all along": func(f *fleet) {
			f.breaks("a", cache)
			f.apply(withCPUs("a", 30), withCPUs("b", 20), shopPolicy("", inOne, onFailure))
			f.ship(firstChart)
			f.wait(time.Hour)
			f.wantAllIn("b", firstChart)
		},
		"a new placement waits for all": func(f *fleet) {
			f.inA(to("a"))
			f.keepsServing(firstChart)
			f.breaks("b", cache)
			f.respec(to("b"))
			f.restart()
			f.wantCharts(firstChart, firstChart, "")
			f.mendCache("b")
			f.wantAllIn("b", firstChart)
		},
		"workloads go before what they use": func(f *fleet) {
			f.inA(inOne)
			f.controller.watch = func() {
				if f.value("a", web, "kind") != gone && f.value("a", settings, "kind") == gone {
					f.t.Fatal("web has lost its settings")
				}
			}
			f.drain("a")
			f.wantAllIn("b", firstChart)
		},
		"a drain leaves all with the data, unless it is to go without": func(f *fleet) {
			f.inA(inOne)
			f.apply(inShop(dataClaim))
			f.drain("a")
			f.restart()
			f.wantAllIn("a", firstChart)
			f.taint("a", "{key: tenure.dev/drain, value: without-data, effect: NoSchedule}")
			f.wantIn(dataClaim, "a b")
			f.wantIn(web, "b=2")
		},
		"a part that cannot follow keeps all where it is": func(f *fleet) {
			f.inA(inOne)
			f.keepsServing(firstChart)
			f.compile(`{name: r, match: {kinds: [Service]}, when: "cluster.metadata.name != 'a'", place: deny}`)
			f.restart()
			f.drain("a")
			f.wait(time.Hour)
			f.wantIn("Service front", "a")
		},
		"so does one that a rule does not let leave": func(f *fleet) {
			f.inA(inOne)
			f.keepsServing(firstChart)
			f.compile(`{name: r, match: {kinds: [Service]}, evict: deny}`)
			f.restart()
			f.drain("a")
			f.wait(time.Hour)
		},
		"a finished Job keeps nothing from leaving": func(f *fleet) {
			f.inA(inOne)
			f.apply(inShop("Job seed"))
			f.report("a", "Job seed", "conditions: [{type: Complete, status: 'True'}]")
			f.controller.add(task{template: refOf("Job seed"), member: "a"})
			f.settle()
			f.drain("a")
			f.wantAllIn("b", firstChart)
			f.wantIn("Job seed", "a")
		},
		"a part that comes during a move goes to the new cluster": func(f *fleet) {
			f.inA(inOne)
			f.breaks("b", cache)
			f.drain("a")
			f.ship(firstChart + " web2=1")
			f.wantIn("Deployment web2", "b=2")
			f.mendCache("b")
			f.wantAllIn("b", firstChart+" web2=1")
		},
		"dependencies move with it": func(f *fleet) {
			f.inA(inOne, withDependencies)
			f.apply(obj("Secret pull"))
			f.patch(web, "spec: {template: {"+strings.Replace(pullsWith, "name: s", "name: pull", 1)+"}}")
			f.breaks("b", cache)
			f.drain("a")
			f.wantIn("Secret pull", "a b")
			f.mendCache("b")
			f.wantIn("Secret pull", "b")
		},
	}.runControlled(t)
}

func TestWhatAPolicyForAnApplicationClaims(t *testing.T) {
	named := func(name string) object {
		p := clusterPolicy("p", anyKind)
		p.SetAnnotations(map[string]string{"tenure.dev/application": name})
		return p
	}
	const election = "Role kube-system/election"
	outcomes{
		"all of its release, also in kube-system and outside namespaces": func(f *fleet) {
			f.apply(named("shop"), inShop(election), inShop("ClusterRole reader"), inShop(settings))
			for _, id := range []string{election, "ClusterRole reader", settings} {
				f.wantIn(id, "a b")
			}
		},
		"nothing of another release": func(f *fleet) {
			f.apply(named("blog"), inShop(election), inShop(settings))
			f.wantHolder(election, "")
			f.wantHolder(settings, "")
		},
		"nothing in kube-system that is no release's": func(f *fleet) {
			f.apply(named("p"), obj(election, "metadata: {"+byHelm+"}"))
			f.wantHolder(election, "")
		},
		"nor does a policy that names none": func(f *fleet) {
			f.apply(clusterPolicy("p", anyKind), inShop(election))
			f.wantHolder(election, "")
		},
	}.run(t)
}
