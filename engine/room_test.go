package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const (
	anyWorkload = "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: batch/v1, kind: Job}, {apiVersion: batch/v1, kind: CronJob}, " +
		"{apiVersion: v1, kind: Pod}, {apiVersion: apps/v1, kind: DaemonSet}, {apiVersion: example.com/v1, kind: Widget}]"
	oneGPU       = "containers: [{name: app, resources: {limits: {example.com/gpu: 1}}}]"
	oneCPU       = "containers: [{name: app, resources: {requests: {cpu: 1}}}]"
	gpuTaint     = "{key: gpu, effect: NoSchedule}"
	toleratesGPU = "tolerations: [{key: gpu, operator: Exists}]"
)

func withSummary(name, summary string) object {
	return obj("Cluster "+name, "status: {resourceSummary: {"+summary+"}}")
}

func webWith(replicas int, podSpec ...string) object {
	return obj(web, fmt.Sprintf("spec: {replicas: %d, template: {spec: {%s}}}", replicas, join(podSpec...)))
}

func numbered(count int) (workloads []object) {
	for i := range count {
		workloads = append(workloads, deployment(fmt.Sprint("Deployment w", i), 1))
	}
	return workloads
}

// wantReplicas adds up those of all bindings, by cluster.
func (f *fleet) wantReplicas(want string) {
	f.t.Helper()
	var sums []string
	for _, member := range members {
		sum := int32(0)
		for _, ref := range f.world.Subjects() {
			sum += f.shareOf(ref, member)
		}
		if sum > 0 {
			sums = append(sums, fmt.Sprintf("%s=%d", member, sum))
		}
	}
	if got := strings.Join(sums, " "); got != want {
		f.t.Fatalf("the replicas are in %q, want %q", got, want)
	}
}

func TestRoomThatWasGivenAway(t *testing.T) {
	stories := outcomes{
		"is not given again after a restart": func(f *fleet) {
			f.apply(withCPUs("a", 4), withCPUs("b", 3), policy("p", anyWorkload, inOne), deployment(web, 3))
			f.restart()
			f.apply(deployment(cache, 3))
			f.wantReplicas("a=3 b=3")
		},
		"is not counted twice for a copy that has refused an edit": func(f *fleet) {
			job := obj("Job j", "spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 3}}}]}}}")
			f.apply(withCPUs("a", 4), withCPUs("b", 9), policy("p", anyWorkload, placedBy(aThenB)), job)
			f.apply(withSummary("a", "allocatable: {cpu: 4}, allocated: {cpu: 3}"))
			f.unseen(func() {
				f.restart(func(hub []object) []object {
					for _, work := range worksAmong(hub) {
						work.Object["status"].(map[string]any)["conditions"].([]any)[0].(map[string]any)["status"] = "False"
					}
					return hub
				})
			})
			f.apply(deployment(web, 1))
			f.wantIn(web, "a=1")
		},
		"goes by an application's own pods, and not by their average": func(f *fleet) {
			part := func(name, cpu string, replicas int) object {
				return obj("Deployment "+name, "metadata: {labels: {app.kubernetes.io/instance: shop}}",
					fmt.Sprintf("spec: {replicas: %d, template: {spec: {containers: [{name: app, resources: {requests: {cpu: %s}}}]}}}", replicas, cpu))
			}
			f.apply(withCPUs("a", 12), withCPUs("b", 11), policy("p", anyWorkload, placedBy(spreading("cluster 1 1"), packed)), part("big", "8", 1), part("tiny", "10m", 1))
			f.wantReplicas("a=2")
			f.apply(withCPUs("b", 30), part("tiny", "10m", 20))
			f.wantReplicas("a=21")
			f.apply(part("big", "8", 2))
			f.wantReplicas("b=22")
		},
		"is not counted twice once the summary shows it": func(f *fleet) {
			f.apply(withCPUs("a", 4), withCPUs("b", 9), policy("p", anyWorkload, placedBy(aThenB)), deployment(web, 2))
			f.apply(withSummary("a", "allocatable: {cpu: 4}, allocated: {cpu: 2}"))
			f.apply(deployment(cache, 2))
			f.wantReplicas("a=4")
			f.apply(numbered(1)...)
			f.wantReplicas("a=4 b=1")
		},
		"is not mistaken for the pods that were there before": func(f *fleet) {
			f.apply(withSummary("a", "allocatable: {cpu: 6}, allocated: {cpu: 3}"), withCPUs("b", 9), policy("p", anyWorkload, placedBy(aThenB)))
			f.apply(numbered(5)...)
			f.wantReplicas("a=3 b=2")
		},
		"goes to what waits, once its holder has gone": func(f *fleet) {
			f.apply(withCPUs("a", 4), withCPUs("b", 0), policy("p", anyWorkload, dynamic), deployment("Deployment zebra", 3))
			f.apply(deployment(web, 2))
			f.wantScheduled("Unschedulable")
			f.delete(hub, "Deployment zebra")
			f.wantIn(web, "a=2")
		},
		"includes what a count adds, and what an override asks for": func(f *fleet) {
			f.apply(withCPUs("a", 6), withCPUs("b", 9), policy("p", anyWorkload, placedBy(aThenB)), deployment(web, 1))
			f.patch(web, "spec: {replicas: 2}")
			f.apply(obj("OverridePolicy o", "spec: {"+selecting(web)+", overrideRules: [{overriders: {plaintext: "+
				"[{operator: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: '2'}]}}]}"))
			f.apply(numbered(3)...)
			f.wantReplicas("a=4 b=1")
		},
		"includes what goes to every cluster": func(f *fleet) {
			f.apply(withCPUs("a", 4), withCPUs("b", 9), policy("all", selecting(cache)), deployment(cache, 3))
			f.apply(policy("p", selecting(web), placedBy(aThenB)), deployment(web, 2))
			f.wantIn(web, "b=2")
		},
	}
	for name, placement := range map[string]string{"one cluster": spreading("cluster 1 1"), "dynamic weights": dynamically, "Aggregated": packed} {
		stories["counts in a failover, with "+name] = func(f *fleet) {
			f.apply(withCPUs("a", 100), withCPUs("b", 0), withCPUs("c", 0), policy("p", anyWorkload, onOutage, placedBy(placement)))
			f.apply(numbered(6)...)
			f.wantReplicas("a=6")
			f.apply(withCPUs("b", 4), withCPUs("c", 2))
			f.down("a")
			f.wait(time.Hour)
			f.wantReplicas("b=4 c=2")
		}
	}
	stories.run(t)
}

func TestADryRunFreesWhatItDeletes(t *testing.T) {
	f := newFleet(t)
	f.apply(withCPUs("a", 4), withCPUs("b", 0), policy("p", anyWorkload, dynamic), deployment(web, 4))
	f.runs("a", true)
	f.apply(withSummary("a", "allocatable: {cpu: 4}, allocated: {cpu: 4}"))
	f.restart()
	f.apply(numbered(4)...)
	f.wantReplicas("a=4")
	f.patch(web, "spec: {replicas: 3}")
	f.wantIn("Deployment w0", "a=1")
	f.wantIn("Deployment w1", "")
	f.delete(hub, web)
	f.apply(numbered(5)...)
	f.wantIn("Deployment w3", "a=1")
	f.wantIn("Deployment w4", "")
}

func TestEveryKindWithPodsHasANeed(t *testing.T) {
	const template = "template: {spec: {" + oneGPU + "}}"
	workloads := map[string]string{
		"Job j":       "spec: {" + template + "}",
		"CronJob c":   "spec: {jobTemplate: {spec: {" + template + "}}}",
		"DaemonSet d": "spec: {" + template + "}",
		"Pod p":       "spec: {" + oneGPU + "}",
	}
	for id, spec := range workloads {
		for name, placement := range map[string]string{"spread": spreading("cluster 1 1"), "affinities": aThenB} {
			t.Run(id+" by "+name, func(t *testing.T) {
				f := newFleet(t)
				f.apply(withCPUs("a", 100), withSummary("b", "allocatable: {cpu: 1, example.com/gpu: 1}"))
				f.apply(policy("p", anyWorkload, placedBy(placement)), obj(id, spec))
				f.wantIn(id, "b")
			})
		}
	}
}

func TestNeeds(t *testing.T) {
	const (
		widget  = "Widget w"
		byGroup = `{name: pods, match: {kinds: [Widget]}, pods: [{path: spec.head}, {path: "spec.groups[*].pod", count: "spec.groups[*].size"}]}`
		groups  = "spec: {head: {" + oneCPU + "}, groups: [{size: 2, pod: {containers: [{name: app, resources: {requests: {cpu: 3}}}]}}, {size: 1, pod: {" + oneCPU + "}}]}"
	)
	for name, tc := range map[string]struct {
		rules    []string
		workload object
		cpus     int
	}{
		"a pod's own limit":                    {nil, webWith(2, "resources: {limits: {cpu: 3}}, containers: [{name: app}]"), 6},
		"its containers outrank a pod's limit": {nil, webWith(2, "resources: {limits: {cpu: 3}}", oneCPU), 2},
		"a pod's own request outranks both":    {nil, webWith(2, "resources: {limits: {cpu: 3}, requests: {cpu: 2}}", oneCPU), 4},
		"each group has its count":             {[]string{byGroup}, obj(widget, groups), 8},
		"a computed count is of those groups":  {[]string{byGroup, "{name: count, match: {kinds: [Widget]}, replicas: {count: '4'}}"}, obj(widget, groups), 8},
		"or else of the largest":               {[]string{byGroup, "{name: count, match: {kinds: [Widget]}, replicas: {count: '5'}}"}, obj(widget, groups), 15},
		"groups count beside the replicas": {
			[]string{byGroup, "{name: count, match: {kinds: [Widget]}, replicas: {path: spec.heads}}"},
			obj(widget, strings.Replace(groups, "head:", "heads: 3, head:", 1)), 10,
		},
	} {
		for cpus, want := range map[int]string{tc.cpus: "a", tc.cpus - 1: "b"} {
			t.Run(fmt.Sprint(name, " in ", cpus), func(t *testing.T) {
				f := newFleet(t, tc.rules...)
				f.apply(withCPUs("a", cpus), withCPUs("b", 100), policy("p", anyWorkload, placedBy(aThenB)), tc.workload)
				f.want(hub, "ResourceBinding "+refOf(tc.workload.GetKind()+" "+tc.workload.GetName()).BindingName(), "spec.clusters[*].name", want)
			})
		}
	}
}

func TestRoomInAffinities(t *testing.T) {
	start := func(f *fleet, clusters ...object) {
		f.apply(append(clusters, policy("p", selecting(web), placedBy(aThenB)), deployment(web, 3))...)
	}
	outcomes{
		"one that reports none has enough": func(f *fleet) {
			start(f, withCPUs("b", 9))
			f.wantIn(web, "a=3")
		},
		"with too little everywhere, it is the first into which a pod fits": func(f *fleet) {
			start(f, withCPUs("a", 0), withCPUs("b", 1))
			f.wantIn(web, "b=3")
			if trace := f.accounts[0].Trace; !trace.Clusters[1].LacksRoom || len(trace.Warnings) != 1 {
				f.t.Fatalf("the trace does not tell of the lack: %+v", trace)
			}
		},
		"with none anywhere, it is the first": func(f *fleet) {
			start(f, withCPUs("a", 0), withCPUs("b", 0))
			f.wantIn(web, "a=3")
		},
		"what is placed stays until a rebalancing": func(f *fleet) {
			start(f, withCPUs("a", 3), withCPUs("b", 9))
			f.apply(withCPUs("a", 0))
			f.patch(web, "spec: {replicas: 5}")
			f.restart()
			f.wantIn(web, "a=5")
			f.rebalance(1)
			f.wantIn(web, "b=5")
		},
		"a rebalancing counts the object's own room as free": func(f *fleet) {
			start(f, withCPUs("a", 3), withCPUs("b", 9))
			f.rebalance(1)
			f.wantIn(web, "a=3")
		},
		"a pod spec that is not valid holds nothing up": func(f *fleet) {
			f.setRules("{name: pods, match: {kinds: [Widget]}, pods: [{path: spec}]}")
			f.apply(withCPUs("a", 1), policy("p", anyWorkload, placedBy(aThenB)), obj("Widget w", "spec: {containers: 1}"))
			f.wantIn("Widget w", "a")
		},
	}.run(t)
}

func TestTaintedNodes(t *testing.T) {
	const half = "allocatable: {cpu: 8}, tainted: [{taints: [" + gpuTaint + "], allocatable: {cpu: 4}}]"
	onlyTainted := withSummary("a", "allocatable: {cpu: 4}, tainted: [{taints: ["+gpuTaint+"], allocatable: {cpu: 4}}]")
	outcomes{
		"are no room for other pods": func(f *fleet) {
			f.apply(onlyTainted, withCPUs("b", 4), policy("p", anyWorkload, dynamic), deployment(web, 4))
			f.wantIn(web, "b=4")
		},
		"are room for the pods that tolerate them": func(f *fleet) {
			f.apply(onlyTainted, withCPUs("b", 4), policy("p", anyWorkload, dynamic), webWith(4, oneCPU, toleratesGPU))
			f.wantIn(web, "a=2 b=2")
		},
		"take those pods first": func(f *fleet) {
			f.apply(withSummary("a", half), withCPUs("b", 9), policy("p", anyWorkload, placedBy(aThenB)), webWith(5, oneCPU, toleratesGPU))
			f.apply(numbered(4)...)
			f.wantReplicas("a=8 b=1")
		},
	}.run(t)
}

func TestTheNeedOfAnApplication(t *testing.T) {
	const gpus = "allocatable: {cpu: 8}, tainted: [{taints: [" + gpuTaint + "], allocatable: {cpu: 6}}]"
	part := func(id string, replicas int, podSpec ...string) object {
		return inShop(id, fmt.Sprintf("spec: {replicas: %d, template: {spec: {%s}}}", replicas, join(podSpec...)))
	}
	outcomes{
		"includes what has no count": func(f *fleet) {
			f.apply(withCPUs("a", 4), withCPUs("b", 5), shopPolicy("", placedBy(aThenB)))
			f.apply(part(web, 4, oneCPU), inShop("Pod p", "spec: {"+oneCPU+"}"))
			f.wantIn(web, "b=4")
			f.wantIn("Pod p", "b")
		},
		"fits if each part does on its own nodes": func(f *fleet) {
			f.apply(withSummary("a", gpus), withCPUs("b", 9), shopPolicy("", placedBy(aThenB)))
			f.apply(part(web, 2, oneCPU), part(cache, 6, oneCPU, toleratesGPU))
			f.wantReplicas("a=8")
		},
		"does not fit by nodes that only another part may use": func(f *fleet) {
			f.apply(withSummary("a", gpus), withCPUs("b", 9), shopPolicy("", placedBy(aThenB)))
			f.apply(part(web, 3, oneCPU), part(cache, 1, oneCPU, toleratesGPU))
			f.wantReplicas("b=4")
		},
		"moves nothing when it has filled its cluster": func(f *fleet) {
			f.apply(withCPUs("a", 5), withCPUs("b", 0), shopPolicy("", placedBy(spreading("cluster 1 1"), dynamically)))
			f.apply(part(web, 4, oneCPU), inShop("Pod p", "spec: {"+oneCPU+"}"))
			f.apply(withCPUs("b", 50))
			f.restart()
			f.wantIn(web, "a=4")
			f.wantIn("Pod p", "a")
		},
	}.run(t)
}
