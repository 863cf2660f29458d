package e2e

import (
	"fmt"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// TestOtherToolsAndVersions has a hub of Kubernetes 1.30, with member1 in push mode and member2 in pull mode.
// Its stories count all writes, so they take turns.
func TestOtherToolsAndVersions(t *testing.T) {
	t.Parallel()
	f := (&fleet{hubVersion: "1.30"}).ownedBy(t)
	must(t, f.start("member1", "member2"))
	s := f.sandbox(t)
	s.awaitReady("member2") // Until then join cannot tell that it is the same member.
	s.pull(s.member2)
	for _, story := range []struct {
		name string
		run  func(*sandbox)
	}{
		{"a Job ends on the hub", jobsEnd},
		{"a queue holds a binding back", queueHoldsABinding},
		{"an autoscaler outranks a count that may be a default", autoscalersOutrankADefault},
		{"a count that was meant is kept", meantCountsAreKept},
		{"a hash in a Service's selector stays", selectorHashStays},
		{"what AKS adds to a webhook stays", aksSelectorsStay},
		{"an override arrives in spite of the hub's defaults", overridesOutrankDefaults},
		{"defaults in a map that was applied empty have no manager", emptyMapsOwnNothing},
		{"Immediately deletes the old copy first", immediatelyDeletesFirst},
	} {
		t.Run(story.name, func(t *testing.T) { story.run(f.sandbox(t)) })
	}
}

// create is a create that owns the defaults that it gets, as Helm 3's does.
func (c *cluster) create(manager, manifest string) {
	c.s.t.Helper()
	object := &unstructured.Unstructured{}
	must(c.s.t, yaml.Unmarshal([]byte("#\n"+c.s.expand(manifest)), &object.Object))
	c.defaultNamespace(object)
	c.applied = append(c.applied, object)
	must(c.s.t, c.Client.Create(c.s.t.Context(), object, client.FieldOwner(manager)))
}

// autoscale writes a count as the controller of HorizontalPodAutoscalers does.
func (c *cluster) autoscale(ref string, replicas int) {
	c.s.t.Helper()
	patch := c.mergePatch(fmt.Sprintf("spec: {replicas: %d}", replicas))
	scale := &unstructured.Unstructured{}
	scale.SetGroupVersionKind(autoscalingv1.SchemeGroupVersion.WithKind("Scale"))
	must(c.s.t, c.Client.SubResource("scale").Patch(c.s.t.Context(), c.locate(ref), patch,
		client.WithSubResourceBody(scale), client.FieldOwner("kube-controller-manager")))
}

// expectQuietRestart fails if the controller or the agent writes to a member after a restart.
func (s *sandbox) expectQuietRestart() {
	s.t.Helper()
	s.awaitRest()
	one, two := s.member1.writes(), s.member2.writes()
	must(s.t, s.agent.process.Stop())
	must(s.t, s.agent.process.Start())
	s.restart()
	s.expectNone(append(one(), two()...))
}

func jobsEnd(s *sandbox) {
	const (
		started  = `startTime: "2026-01-01T00:00:00Z"`
		complete = "status: {" + started + `, completionTime: "2026-01-01T00:00:01Z", succeeded: 1,
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`
		failed = "status: {" + started + `, failed: 1,
  conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True", reason: BackoffLimitExceeded}]}`
	)
	s.policy("jobs", "resourceSelectors: [{apiVersion: batch/v1, kind: Job}], "+toBoth)
	for name, spec := range map[string]string{"plain": "", "indexed": "completionMode: Indexed, completions: 1,", "failing": ""} {
		s.hub.apply("{apiVersion: batch/v1, kind: Job, metadata: {name: " + name + "}, spec: {" + spec +
			" template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}")
		s.awaitApplied("job/" + name)
	}
	for _, ref := range []string{"job/plain", "job/indexed"} {
		for _, member := range s.members {
			member.patchStatus(ref, complete)
		}
		s.hub.awaitCondition(ref, "Complete=True")
		s.hub.expect(ref, `status: {succeeded: 2, completionTime: "2026-01-01T00:00:01Z"}`)
	}
	s.member1.patchStatus("job/failing", complete)
	s.member2.patchStatus("job/failing", failed)
	s.hub.awaitCondition("job/failing", "Failed=True BackoffLimitExceeded: member2")
	s.awaitRest()
}

func unscaledYAML(name string) string {
	return strings.Replace(deploymentYAML(name, 1), "  replicas: 1\n", "", 1)
}

func autoscalersOutrankADefault(s *sandbox) {
	s.policy("web", selectDeployments+toBoth)
	s.hub.create("helm", unscaledYAML("helm"))
	s.hub.kubectl("create", "--filename="+s.tempFile(unscaledYAML("kubectl")))
	refs := []string{"deployment/helm", "deployment/kubectl"}
	s.awaitApplied(refs...)
	for _, ref := range refs {
		for _, member := range s.members {
			member.autoscale(ref, 8)
		}
		s.hub.kubectl("set", "image", ref, "app=app:2")
		for _, member := range s.members {
			member.await(ref, `spec: {template: {spec: {containers: [{image: "app:2"}]}}}`)
			member.expect(ref, "spec: {replicas: 8}")
		}
	}
	s.expectQuietRestart()
	for _, member := range s.members {
		member.expect("deployment/helm", "spec: {replicas: 8}")
	}
	for _, count := range []int{3, 1} {
		s.hub.patchAs("helm", "deployment/helm", fmt.Sprintf("spec: {replicas: %d}", count))
		for _, member := range s.members {
			member.await("deployment/helm", fmt.Sprintf("spec: {replicas: %d}", count))
		}
	}
}

func meantCountsAreKept(s *sandbox) {
	s.policy("web", selectDeployments+toBoth)
	s.hub.create("helm", deploymentYAML("created", 1))
	s.hub.apply(deploymentYAML("applied", 1))
	s.awaitApplied("deployment/created", "deployment/applied")
	for _, member := range s.members {
		member.kubectl("scale", "deployment/created", "--replicas=5")
		member.await("deployment/created", "spec: {replicas: 1}")
		member.autoscale("deployment/applied", 5)
		member.await("deployment/applied", "spec: {replicas: 1}")
	}
}

func selectorHashStays(s *sandbox) {
	const ref = "service/web"
	service := func(selector string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {" + selector + "}, ports: [{port: 80}]}}"
	}
	s.policy("web", "resourceSelectors: [{apiVersion: v1, kind: Service}], "+toBoth)
	s.hub.apply(service("app: web, tier: old"))
	s.awaitApplied(ref)
	for _, member := range s.members {
		member.patchAs("rollouts-controller", ref, "spec: {selector: {rollouts-pod-template-hash: one}}")
	}
	s.expectQuietRestart()
	s.hub.apply(service("app: shop"))
	for _, member := range s.members {
		member.await(ref, "spec: {selector: {app: shop, tier: null}}")
		member.expect(ref, "spec: {selector: {rollouts-pod-template-hash: one}}")
		member.patchAs("rollouts-controller", ref, "spec: {selector: {rollouts-pod-template-hash: two}}")
		member.patch(ref, "spec: {selector: {app: drifted}}")
		member.await(ref, "spec: {selector: {app: shop, rollouts-pod-template-hash: two}}")
	}
	s.awaitRest()
}

func aksSelectorsStay(s *sandbox) {
	const (
		ref   = "validatingwebhookconfiguration/$NS"
		own   = "{key: team, operator: Exists}"
		older = "{key: control-plane, operator: DoesNotExist}"
		added = `{key: control-plane, operator: NotIn, values: ["true"]}, {key: kubernetes.azure.com/managedby, operator: NotIn, values: [aks]}`
	)
	selector := func(expressions ...string) string {
		return "namespaceSelector: {matchExpressions: [" + strings.Join(expressions, ", ") + "]}"
	}
	hook := func(expressions ...string) string {
		return `webhooks: [{name: guard.example.com, admissionReviewVersions: [v1], sideEffects: None,
  clientConfig: {service: {namespace: $NS, name: guard}}, ` + selector(expressions...) + "}]"
	}
	apply := func(expressions ...string) {
		s.hub.apply("{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS}, " + hook(expressions...) + "}")
	}
	awaitInMembers := func(expressions ...string) {
		s.t.Helper()
		for _, member := range s.members {
			member.await(ref, "webhooks: [{"+selector(expressions...)+"}]")
		}
	}
	s.clusterPolicy("resourceSelectors: [{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, name: $NS}], " + toBoth)
	apply(older) // Many charts have it, so two items share a key.
	s.awaitApplied(ref)
	for _, member := range s.members {
		member.patchAs("admissionsenforcer", ref, "{"+hook(older, added)+"}")
	}
	s.expectQuietRestart()
	apply(older, own)
	awaitInMembers(older, own, added)
	apply(own)
	awaitInMembers(own, added)
	for _, member := range s.members {
		member.patch(ref, "{"+hook(own, added, "{key: nobody, operator: Exists}")+"}")
	}
	awaitInMembers(own, added)
	s.awaitRest()
}

func overridesOutrankDefaults(s *sandbox) {
	const (
		pods     = "selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {serviceAccountName: robot, containers: [{name: a, image: a}]}}"
		balancer = "type: LoadBalancer, ports: [{port: 80}]"
		job      = "template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}"
	)
	add := func(path, value string) string {
		return "{operator: add, path: /spec/" + path + ", value: " + value + "}"
	}
	cases := []struct{ kind, spec, override, want string }{
		{"v1 Service", balancer, add("type", "NodePort"), "type: NodePort"},
		{"v1 Service", balancer, add("type", "ClusterIP"), "type: ClusterIP"},
		{"v1 Service", balancer + ", externalTrafficPolicy: Local, loadBalancerClass: example.com/own", add("type", "ClusterIP"), "type: ClusterIP"},
		{"v1 Service", balancer, add("type", "ExternalName") + ", " + add("externalName", "example.com"), "type: ExternalName"},
		{"v1 Service", "ports: [{port: 80}], sessionAffinity: ClientIP", add("sessionAffinity", "None"), "sessionAffinity: None"},
		{"apps/v1 Deployment", pods, add("strategy/type", "Recreate"), "strategy: {type: Recreate}"},
		{"apps/v1 StatefulSet", "serviceName: a, " + pods, add("updateStrategy/type", "OnDelete"), "updateStrategy: {type: OnDelete}"},
		// What follows cannot be changed in a copy, or shows only to a server-side apply.
		{"v1 Service", "ports: [{port: 80}]", add("clusterIP", "None"), "clusterIPs: [None]"},
		{"batch/v1 Job", job, add("podFailurePolicy", "{rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget, status: 'True'}]}]}"), "podReplacementPolicy: Failed"},
		{"apps/v1 Deployment", pods, "{operator: remove, path: /spec/template/spec/serviceAccountName}", "template: {spec: {serviceAccountName: null}}"},
	}
	const changeable = 7
	s.policy("all", "resourceSelectors: [{apiVersion: v1, kind: Service}, {apiVersion: apps/v1, kind: Deployment}, "+
		"{apiVersion: apps/v1, kind: StatefulSet}, {apiVersion: batch/v1, kind: Job}], "+toBoth)
	for i, c := range cases {
		apiVersion, kind, _ := strings.Cut(c.kind, " ")
		manifest := func(name string) string {
			return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}", apiVersion, kind, name, c.spec)
		}
		running, fresh := fmt.Sprint("running-", i), fmt.Sprint("new-", i)
		refs := []string{kind + "/" + fresh}
		if i < changeable {
			refs = append(refs, kind+"/"+running)
			s.hub.create("helm", manifest(running))
			s.awaitApplied(kind + "/" + running)
		}
		s.hub.apply(fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: %[3]s}, spec: {
  resourceSelectors: [{apiVersion: %[1]s, kind: %[2]s, name: %[3]s}, {apiVersion: %[1]s, kind: %[2]s, name: %[4]s}],
  overrideRules: [{overriders: {plaintext: [%[5]s]}}]}}`, apiVersion, kind, fresh, running, c.override))
		s.settle()
		s.hub.apply(manifest(fresh))
		for _, ref := range refs {
			for _, member := range s.members {
				member.await(ref, "spec: {"+c.want+"}")
				if message := s.hub.awaitCondition(s.workOf(ref, member.Name), "Applied=True"); strings.Contains(message, "dropped") {
					s.t.Errorf("%s: %s", ref, message)
				}
			}
		}
	}
	s.awaitRest()
}

func emptyMapsOwnNothing(s *sandbox) {
	s.applyRules(`{name: unwritten, match: {kinds: [Deployment]}, prune: [
  {path: spec.strategy.rollingUpdate, where: "managers == []"}, {path: "spec.selector.matchLabels[*]", where: "managers == []"}]}`)
	s.policy("web", selectDeployments+toBoth)
	s.hub.apply(strings.Replace(deploymentYAML("web", 1), "spec:\n", "spec:\n  strategy: {}\n", 1))
	s.awaitApplied(web)
	for _, member := range s.members {
		s.hub.await(s.workOf(web, member.Name), "spec: {workload: {manifests: [{spec: {strategy: {rollingUpdate: null}, selector: {matchLabels: {app: web}}}}]}}")
	}
}

func immediatelyDeletesFirst(s *sandbox) {
	s.settle() // It makes the namespace in the members.
	for _, order := range [][]*cluster{{s.member1, s.member2}, {s.member2, s.member1}} {
		first, second := order[0], order[1]
		ref := "deployment/" + first.Name
		second.apply(deploymentYAML(first.Name, 1)) // It is in the way, so the copy is never replaced.
		s.policy(first.Name, fmt.Sprintf(`resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: %[1]s}],
  failover: {application: {decisionConditions: {tolerationSeconds: 1}, purgeMode: Immediately}},
  placement: {clusterAffinities: [{affinityName: first, clusterNames: [%[1]s]}, {affinityName: second, clusterNames: [%[2]s]}]}`, first.Name, second.Name))
		s.hub.apply(deploymentYAML(first.Name, 1))
		s.hub.await(s.bindingOf(ref), "spec: {clusters: [{name: "+second.Name+"}]}")
		first.awaitGone(ref)
	}
}
