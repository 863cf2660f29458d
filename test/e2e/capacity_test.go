package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/karmada/bindingapi"
)

const (
	byRoom       = "replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}"
	oneByOne     = "clusterAffinities: [{affinityName: first, clusterNames: [member1]}, {affinityName: second, clusterNames: [member2]}]"
	oneCPU       = `containers: [{name: app, image: app, resources: {requests: {cpu: "1"}}}]`
	reservedNode = "{key: reserved, effect: NoSchedule}"
)

// offers gives a member one node with these resources until the test ends.
func (c *cluster) offers(resources string, taints ...string) {
	c.s.t.Helper()
	if c.get("node/node") == nil {
		c.apply("{apiVersion: v1, kind: Node, metadata: {name: node}}")
		c.s.t.Cleanup(func() {
			c.delete("node/node")
			c.s.hub.await("cluster/"+c.Name, "status: {resourceSummary: null}")
		})
	}
	c.patch("node/node", "spec: {taints: ["+strings.Join(taints, ", ")+"]}") // Admission has tainted it as not ready.
	c.patchStatus("node/node", `status: {allocatable: {pods: "100", `+resources+`}, conditions: [{type: Ready, status: "True"}]}`)
}

// awaitOffer waits until the hub knows of a member's resources.
func (c *cluster) awaitOffer(resources string) {
	c.s.t.Helper()
	c.s.hub.await("cluster/"+c.Name, "status: {resourceSummary: {allocatable: {"+resources+"}}}")
}

// offer gives member1, member2 and so on so many CPUs.
func (s *sandbox) offer(cpus ...int) {
	s.t.Helper()
	for i, n := range cpus {
		s.members[i].offers(fmt.Sprintf(`cpu: "%d"`, n))
	}
	for i, n := range cpus {
		s.members[i].awaitOffer(fmt.Sprintf(`cpu: "%d"`, n))
	}
}

// runsPod has a pod take CPUs on a member's node, and waits until the hub knows. Nothing else makes pods in these members.
func (c *cluster) runsPod(name string, cpus int) {
	c.s.t.Helper()
	c.createNamespace()
	c.apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {nodeName: node, terminationGracePeriodSeconds: 0,
  containers: [{name: a, image: a, resources: {requests: {cpu: "%d"}}}]}}`, name, cpus))
	c.s.t.Cleanup(func() {
		must(c.s.t, client.IgnoreNotFound(c.Client.Delete(context.Background(), c.locate("pod/"+name))))
	})
	c.s.hub.await("cluster/"+c.Name, fmt.Sprintf(`status: {resourceSummary: {allocated: {cpu: "%d"}}}`, cpus))
}

func workloadYAML(name, app string, replicas int, podSpec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, labels: {app.kubernetes.io/instance: %[2]q}},
  spec: {replicas: %[3]d, selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%[4]s}}}}`, name, app, replicas, podSpec)
}

// workloads returns Deployments of one CPU, of which so many in a row make an application.
func workloads(count, together int) (all []string) {
	for i := range count {
		all = append(all, workloadYAML(fmt.Sprint("w", i), fmt.Sprint("app", i/together), 1, oneCPU))
	}
	return all
}

// awaitReplicas waits until the sandbox's bindings have so many in member1, member2 and member3.
func (s *sandbox) awaitReplicas(want [3]int32) {
	s.t.Helper()
	s.eventually(func() error {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(bindingapi.GroupVersion.WithKind("ResourceBindingList"))
		if err := s.hub.Client.List(s.t.Context(), list, client.InNamespace(s.ns)); err != nil {
			return err
		}
		var bindings bindingapi.ResourceBindingList
		must(s.t, runtime.DefaultUnstructuredConverter.FromUnstructured(list.UnstructuredContent(), &bindings))
		var got [3]int32
		for _, b := range bindings.Items {
			for _, target := range b.Spec.Clusters {
				got[target.Name[len("member")]-'1'] += target.Replicas
			}
		}
		if got != want {
			return fmt.Errorf("the members have %v replicas, want %v", got, want)
		}
		return nil
	})
}

// member3 has no nodes, and so gets nothing.
func TestDynamicWeight(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.offer(8, 4)
	s.member2.runsPod("busy", 2)

	s.hub.apply(deploymentYAML("web", 10))
	s.policy("web", selectDeployments+"placement: {"+byRoom+"}")
	s.member1.await(web, "spec: {replicas: 8}")
	s.member2.await(web, "spec: {replicas: 2}")
	s.hub.apply(deploymentYAML("big", 14))
	s.hub.awaitCondition(s.bindingOf("deployment/big"), "Scheduled=False Unschedulable")

	s.member2.delete("pod/busy")
	s.member2.await("deployment/big", "spec: {replicas: 6}")
	s.awaitRest()
	s.member2.expect(web, "spec: {replicas: 2}")
}

// The controller has its default of eight workers.
func TestRoom(t *testing.T) {
	f := borrowFleet(t)
	t.Run("a failover fills each cluster and no more", func(t *testing.T) { failoversCountRoom(f.sandbox(t)) })
	t.Run("what was given away outlasts a restart, and not its holder", func(t *testing.T) { roomOutlastsARestart(f.sandbox(t)) })
	t.Run("room is given back if no pods come", func(t *testing.T) { unusedRoomIsGivenBack(f.sandbox(t)) })
	t.Run("all pods have a need", func(t *testing.T) { allPodsHaveANeed(f.sandbox(t)) })
}

func failoversCountRoom(s *sandbox) {
	s.offer(4, 2, 900)
	for _, story := range []struct {
		placement string
		together  int
	}{{oneOfAll, 1}, {byRoom, 1}, {oneOfAll, 2}} {
		s.policy("all", selectDeployments+onOutage+"placement: {"+story.placement+"}")
		s.hub.apply(workloads(6, story.together)...)
		s.awaitReplicas([3]int32{0, 0, 6})
		s.taint("member3", "{key: broken, effect: NoExecute}")
		s.awaitReplicas([3]int32{4, 2, 0})

		s.hub.wipe()
		s.awaitReplicas([3]int32{})
		s.hub.patch("cluster/member3", "spec: {taints: null}")
		s.awaitRest()
	}
}

func roomOutlastsARestart(s *sandbox) {
	s.offer(4, 2)
	s.policy("all", selectDeployments+"placement: {"+oneByOne+", "+byRoom+"}")
	s.hub.apply(workloadYAML("first", "first", 3, oneCPU))
	s.awaitApplied("deployment/first")
	s.awaitRest()
	writes := s.writes()
	s.restart()
	s.expectNone(writes())

	s.whileDown(func() { s.hub.apply(workloads(8, 1)...) })
	s.awaitRest()
	s.awaitReplicas([3]int32{4, 2, 0})

	// No summary changes, so only the account can tell those that wait.
	s.hub.delete("deployment/first")
	s.hub.awaitGone("resourcebinding/first-deployment")
	s.awaitReplicas([3]int32{4, 2, 0})
}

func unusedRoomIsGivenBack(s *sandbox) {
	s.offer(1)
	s.policy("all", "resourceSelectors: [{apiVersion: batch/v1, kind: CronJob}, {apiVersion: apps/v1, kind: Deployment}], "+
		"placement: {clusterAffinity: {clusterNames: [member1]}, "+byRoom+"}")
	s.hub.apply(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: yearly}, spec: {schedule: "@yearly",
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, ` + oneCPU + `}}}}}}`)
	s.awaitApplied("cronjob/yearly")
	s.hub.apply(workloadYAML("web", "web", 1, oneCPU))
	s.hub.awaitCondition(s.bindingOf(web), "Scheduled=False Unschedulable")
	s.member1.await(web, "spec: {replicas: 1}")
}

func allPodsHaveANeed(s *sandbox) {
	const gpu = `example.com/gpu: "1"`
	s.member2.offers(`cpu: "8", ` + gpu)
	s.offer(10, 8)
	place := func(kind, name, placement string) {
		s.policy(name, fmt.Sprintf("resourceSelectors: [{%s, name: %s}], placement: {%s}", kind, name, placement))
	}
	const deployment = "apiVersion: apps/v1, kind: Deployment"

	s.hub.apply(`{apiVersion: batch/v1, kind: Job, metadata: {name: train}, spec: {template: {spec: {restartPolicy: Never,
  containers: [{name: app, image: app, resources: {limits: {` + gpu + `}}}]}}}}`)
	// By default a Job is deleted with a finalizer, which no controller of this hub would take off.
	deleteJob := func() {
		err := s.hub.Client.Delete(context.Background(), s.hub.locate("job/train"), client.PropagationPolicy(metav1.DeletePropagationBackground))
		must(s.t, client.IgnoreNotFound(err))
	}
	s.t.Cleanup(deleteJob)
	place("apiVersion: batch/v1, kind: Job", "train", oneOfAll)
	s.hub.await("resourcebinding/train-job", "spec: {clusters: [{name: member2}]}")

	s.hub.apply(workloadYAML("limited", "limited", 4, `resources: {limits: {cpu: "2"}}, containers: [{name: app, image: app}]`))
	place(deployment, "limited", oneByOne)
	s.hub.await("resourcebinding/limited-deployment", "spec: {clusters: [{name: member1}]}")

	// That has left two CPUs in member1.
	s.hub.apply(workloadYAML("large", "large", 1, `containers: [{name: app, image: app, resources: {requests: {cpu: "3"}}}]`))
	place(deployment, "large", oneByOne)
	s.hub.await("resourcebinding/large-deployment", "spec: {clusters: [{name: member2}]}")

	deleteJob()
	s.hub.wipe()
	s.awaitReplicas([3]int32{})
	taintedNodesAreNoRoom(s)
}

func taintedNodesAreNoRoom(s *sandbox) {
	s.member1.offers(`cpu: "16"`)
	s.member2.offers(`cpu: "16"`, reservedNode)
	s.member1.awaitOffer(`cpu: "16"`)
	s.hub.await("cluster/member2", `status: {resourceSummary: {tainted: [{taints: [`+reservedNode+`], allocatable: {cpu: "16"}}]}}`)
	s.policy("by-room", "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: plain}, {apiVersion: apps/v1, kind: Deployment, name: tolerant}], "+
		"placement: {"+byRoom+"}")
	s.hub.apply(workloadYAML("plain", "plain", 8, oneCPU))
	s.hub.await("resourcebinding/plain-deployment", "spec: {clusters: [{name: member1, replicas: 8}]}")
	s.hub.apply(workloadYAML("tolerant", "tolerant", 6, oneCPU+", tolerations: [{key: reserved, operator: Exists}]"))
	s.hub.await("resourcebinding/tolerant-deployment", "spec: {clusters: [{name: member1, replicas: 2}, {name: member2, replicas: 4}]}")
	s.hub.delete("deployment/plain")
	s.hub.delete("deployment/tolerant")
	s.hub.delete("propagationpolicy/by-room")
	s.member1.awaitGone("deployment/plain")
	s.member2.awaitGone("deployment/tolerant")
}
