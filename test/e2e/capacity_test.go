package e2e

import (
	"fmt"
	"testing"
)

// member3 has no nodes, and so gets nothing.
func TestDynamicWeight(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	for member, cpu := range map[*cluster]int{s.member1: 8, s.member2: 4} {
		member.apply("{apiVersion: v1, kind: Node, metadata: {name: node}}")
		member.patch("node/node", "spec: {taints: null}") // Admission taints a new Node as not ready.
		member.patchStatus("node/node", fmt.Sprintf(`status: {allocatable: {cpu: "%d", pods: "100"}, conditions: [{type: Ready, status: "True"}]}`, cpu))
	}
	s.member2.createNamespace()
	s.member2.apply(`{apiVersion: v1, kind: Pod, metadata: {name: busy}, spec: {nodeName: node, terminationGracePeriodSeconds: 0,
  containers: [{name: a, image: a, resources: {requests: {cpu: "2"}}}]}}`)
	t.Cleanup(func() {
		s.member1.wipe()
		s.member2.wipe()
		s.hub.await("cluster/member1", "status: {resourceSummary: null}")
		s.hub.await("cluster/member2", "status: {resourceSummary: null}")
	})
	s.hub.await("cluster/member1", `status: {resourceSummary: {allocatable: {cpu: "8"}}}`)
	s.hub.await("cluster/member2", `status: {resourceSummary: {allocatable: {cpu: "4"}, allocated: {cpu: "2"}}}`)

	s.hub.apply(deploymentYAML("web", 10), deploymentYAML("big", 24))
	s.policy("web", selectDeployments+`placement: {clusterAffinity: {clusterNames: [member1, member2, member3]},
  replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted, weightPreference: {dynamicWeight: AvailableReplicas}}}`)
	s.member1.await(web, "spec: {replicas: 8}")
	s.member2.await(web, "spec: {replicas: 2}")
	s.hub.awaitCondition(s.bindingOf("deployment/big"), "Scheduled=False Unschedulable")

	s.member2.delete("pod/busy")
	s.member2.await("deployment/big", "spec: {replicas: 8}")
	s.awaitRest()
	s.member2.expect(web, "spec: {replicas: 2}")
}
