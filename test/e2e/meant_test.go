package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/scenario"
	"tenure.dev/tenure/rules/source"
)

func nodePortYAML(name string, port int) string {
	return fmt.Sprintf("#\n{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {type: NodePort, ports: [{name: http, port: %d}]}}", name, port)
}

func nodePortOf(service *unstructured.Unstructured) any {
	ports, _, _ := unstructured.NestedSlice(service.Object, "spec", "ports")
	return ports[0].(map[string]any)["nodePort"]
}

func TestANodePortOutlastsAChangeOfItsPort(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.policy("services", "resourceSelectors: [{apiVersion: v1, kind: Service}], "+toMember1)
	file := func(name string, port int) string { return "--filename=" + s.tempFile(nodePortYAML(name, port)) }
	replace := func(name string) {
		// The controller may write the Service between the two commands.
		s.eventually(func() error {
			dump := s.hub.kubectl("get", "service", name, "--output=yaml")
			edited := s.tempFile(strings.Replace(dump, " port: 80", " port: 81", 1))
			_, err := s.hub.Kubectl(t.Context(), "--namespace="+s.ns, "replace", "--filename="+edited)
			return err
		})
	}
	for name, way := range map[string]struct {
		create string
		change func(name string)
	}{
		"patch": {"create", func(name string) {
			s.hub.kubectl("patch", "service", name, "--type=json", `--patch=[{"op": "replace", "path": "/spec/ports/0/port", "value": 81}]`)
		}},
		"replace":         {"create", replace},
		"replace-applied": {"apply", replace},
		"client-side":     {"apply", func(name string) { s.hub.kubectl("apply", file(name, 81)) }},
		"server-side":     {"apply --server-side", func(name string) { s.hub.kubectl("apply", "--server-side", file(name, 81)) }},
	} {
		ref := "service/" + name
		s.hub.kubectl(append(strings.Fields(way.create), file(name, 80))...)
		own := nodePortOf(s.member1.await(ref, "spec: {ports: [{port: 80}]}"))
		way.change(name)
		if now := nodePortOf(s.member1.await(ref, "spec: {ports: [{port: 81}]}")); now != own {
			t.Errorf("%s: the member's node port %v became %v", name, own, now)
		}
	}
	// Servers allocate the lowest ports of their range last.
	// A server that has to try a patch again, for a status that came between, finds the port taken by its own first try.
	// The port can stay taken, so each attempt asks for another.
	port := 30060
	s.eventually(func() error {
		port++
		patch := s.hub.mergePatch(fmt.Sprintf("spec: {ports: [{name: http, port: 81, nodePort: %d}]}", port))
		return s.hub.Client.Patch(t.Context(), s.hub.locate("service/patch"), patch, client.FieldOwner(scenario.PatchManager))
	})
	s.member1.await("service/patch", fmt.Sprintf("spec: {ports: [{nodePort: %d}]}", port))
}

func TestMembersScaleWhatTheHubOnlyDefaulted(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.policy("web", selectDeployments+toBoth)
	for name, sideFlag := range map[string]string{"client": "--server-side=false", "server": "--server-side=true"} {
		ref := "deployment/" + name
		apply := func(image string) {
			s.hub.kubectl("apply", sideFlag, "--filename="+s.tempFile(strings.NewReplacer("  replicas: 1\n", "", "app:1", image).Replace(deploymentYAML(name, 1))))
		}
		apply("app:1")
		s.member1.await(ref, "spec: {replicas: 1}")
		s.member1.kubectl("scale", ref, "--replicas=3")
		apply("app:2")
		for member, count := range map[*cluster]int{s.member1: 3, s.member2: 1} {
			running := member.await(ref, `spec: {template: {spec: {containers: [{image: "app:2"}]}}}`)
			member.expect(ref, fmt.Sprintf("spec: {replicas: %d}", count))
			member.patchStatus(ref, fmt.Sprintf(`status: {observedGeneration: %d, replicas: %[2]d, updatedReplicas: %[2]d, readyReplicas: %[2]d, availableReplicas: %[2]d,
  conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}`, running.GetGeneration(), count))
		}
		s.awaitDone(ref)
		s.hub.kubectl("scale", ref, "--replicas=2")
		s.member1.await(ref, "spec: {replicas: 2}")
	}
}

// The fleet is the test's own, as its hub runs controllers.
func TestWhatTheHubGeneratesStaysThere(t *testing.T) {
	t.Parallel()
	s := newFleet(t, "member1").sandbox(t)
	_, err := s.hub.StartControllerManager("deployment", "replicaset", "statefulset", "endpoint", "endpointslice", "serviceaccount")
	must(t, err)
	s.hub.apply(deploymentYAML("web", 1),
		"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}",
		`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`)
	var selectors []string
	for _, kind := range []string{
		"apps/v1 ReplicaSet", "apps/v1 ControllerRevision", "v1 Pod", "v1 PersistentVolumeClaim", "v1 Endpoints", "discovery.k8s.io/v1 EndpointSlice", "v1 ServiceAccount",
	} {
		apiVersion, name, _ := strings.Cut(kind, " ")
		selectors = append(selectors, "{apiVersion: "+apiVersion+", kind: "+name+"}")
		s.eventually(func() error {
			if names := s.hub.kubectl("get", name, "--output=name"); !strings.Contains("\n"+names, "\n"+strings.ToLower(name)) {
				return fmt.Errorf("the hub has generated no %s", name)
			}
			return nil
		})
	}
	s.policy("all", "resourceSelectors: ["+strings.Join(selectors, ", ")+"], "+toMember1)
	s.hub.apply("{apiVersion: v1, kind: Pod, metadata: {name: written}, spec: {containers: [{name: a, image: a}]}}")
	s.member1.await("pod/written", "{}")
	for _, rule := range []string{"generated-by-workloads", "generated-endpoints", "generated-by-the-hub", "default-service-accounts"} {
		s.hub.awaitEvent("propagationpolicy/all", fmt.Sprintf("ClaimDenied: Rule %q", rule))
	}
	s.settle()
	if got := strings.Fields(s.hub.kubectl("get", "resourcebindings", "--output=jsonpath={.items[*].metadata.name}")); strings.Join(got, " ") != "sentinel-podtemplate written-pod" {
		t.Errorf("the bindings are %v", got)
	}
}

func TestRulesOnEditsAndOnPrunedFields(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	setRules := func(rules string) {
		must(t, realTarget{s}.SetRules([]source.File{{Data: []byte("apiVersion: tenure.dev/v1alpha1\nkind: RuleSet\nrules: [" + rules + "]")}}))
	}
	const pruneFoo = `{name: foo, match: {kinds: [ConfigMap]}, when: "has(object.data) && has(object.data.foo)", prune: [data.foo]}`
	s.hub.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {foo: hub, key: '1'}}")
	s.hub.patchAs("bot", "configmap/settings", "metadata: {labels: {seen: '1'}}")
	s.settle()
	s.member1.kubectl("create", "configmap", "settings", "--from-literal=foo=mine", "--from-literal=old=x")
	s.policy("settings", selectConfigMaps+"activationPreference: Lazy, conflictResolution: Overwrite, "+toMember1)
	claimed := s.hub.await("configmap/settings", "metadata: {annotations: {propagationpolicy.karmada.io/name: settings}}")

	setRules(pruneFoo + `, {name: no-bots, when: "manager == 'bot'", edit: deny}`)
	s.eventually(func() error {
		if s.hub.get("configmap/settings").GetAnnotations()["tenure.dev/last-edit"] == claimed.GetAnnotations()["tenure.dev/last-edit"] {
			return errors.New("the rule has not reached the template")
		}
		return nil
	})
	s.hub.patchAs("bot", "configmap/settings", "metadata: {labels: {seen: '2'}}")
	s.settle()
	s.hub.expectGone(s.bindingOf("configmap/settings"))
	wantText(t, s.runOK("explain", "configmap/settings", "-n", s.ns), "what bot writes does not count as an edit", "no-bots")

	s.hub.patch("configmap/settings", "data: {key: '2'}")
	s.member1.await("configmap/settings", "data: {key: '2', foo: mine, old: null}")
}
