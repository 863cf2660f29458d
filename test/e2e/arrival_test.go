package e2e

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/test/internal/testbed"
)

// createAs is a plain create, which accepts what an apply does not.
func (c *cluster) createAs(manager, manifest string) {
	c.s.t.Helper()
	object := &unstructured.Unstructured{}
	must(c.s.t, yaml.Unmarshal([]byte(c.s.expand(manifest)), &object.Object))
	c.defaultNamespace(object)
	must(c.s.t, c.Client.Create(c.s.t.Context(), object, client.FieldOwner(manager)))
	c.applied = append(c.applied, object)
}

// jsonPatch is a JSON patch, given as YAML.
func (c *cluster) jsonPatch(ref, operations string) {
	c.s.t.Helper()
	patch, err := yaml.ToJSON([]byte("#\n[" + operations + "]"))
	must(c.s.t, err)
	c.kubectl("patch", ref, "--type=json", "--patch="+string(patch))
}

// admits has the cluster apply a JSON patch to the sandbox's new objects of one resource, and waits until it does.
func (c *cluster) admits(resource, operations, probe, sign string) {
	c.s.t.Helper()
	patch, err := yaml.ToJSON([]byte("#\n[" + operations + "]"))
	must(c.s.t, err)
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch)}
			_ = json.NewEncoder(w).Encode(review)
		}
	}))
	c.s.t.Cleanup(webhook.Close)
	c.s.t.Cleanup(c.wipe)
	bundle, _ := json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw}))
	c.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}", fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration,
  metadata: {name: $NS}, webhooks: [{name: admit.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: %q, caBundle: %s},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}, rules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE], resources: [%s]}]}]}`,
		webhook.URL, bundle, resource))
	c.s.eventually(func() error {
		object := &unstructured.Unstructured{}
		must(c.s.t, yaml.Unmarshal([]byte(probe), &object.Object))
		object.SetNamespace(c.s.ns)
		must(c.s.t, c.Client.Create(c.s.t.Context(), object, client.DryRunAll))
		return c.match(resource, object, sign)
	})
}

func (s *sandbox) sendToMember1(apiVersion, kind, more string) {
	s.t.Helper()
	s.policy(strings.ToLower(kind), "resourceSelectors: [{apiVersion: "+apiVersion+", kind: "+kind+"}], "+more+toMember1)
}

// withContainer is the Deployment web, with more in its container.
func withContainer(fields string) string {
	return strings.Replace(deploymentYAML("web", 1), `resources: {requests: {cpu: "0.5"}}`, fields, 1)
}

func inContainer(fields string) string {
	return "spec: {template: {spec: {containers: [{" + fields + "}]}}}"
}

const (
	firstContainer = "/spec/template/spec/containers/0"
	tolerantPod    = `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: "app:1"}], tolerations: [{key: hub, operator: Exists}]}}`
	addToleration  = "{op: add, path: /spec/tolerations/-, value: {key: admitted, operator: Exists}}"
	// Kubernetes' own admission adds the two in the middle.
	admittedTolerations = "spec: {tolerations: [{key: hub}, {}, {}, {key: admitted}]}"
)

// arrivals are stories in which an apply cannot work. Each leaves its template applied, and returns it.
var arrivals = map[string]func(s *sandbox) string{
	"a variable that is set twice": func(s *sandbox) string {
		const web = "deployment/web"
		s.hub.createAs("user", withContainer("env: [{name: MODE, value: a}, {name: OLD, value: x}, {name: MODE, value: b}]"))
		s.sendToMember1("apps/v1", "Deployment", "")
		s.member1.await(web, inContainer("env: [{name: MODE, value: a}, {name: OLD}, {name: MODE, value: b}]"))
		s.awaitApplied(web)

		s.member1.jsonPatch(web, "{op: add, path: "+firstContainer+"/env/-, value: {name: OWN, value: x}}, {op: add, path: /metadata/labels/own, value: x},"+
			"{op: replace, path: "+firstContainer+"/env/2/value, value: meddled}")
		s.member1.await(web, inContainer("env: [{value: a}, {name: OLD}, {value: b}, {name: OWN}]"))
		s.hub.jsonPatch(web, "{op: remove, path: "+firstContainer+"/env/1}, {op: replace, path: "+firstContainer+"/image, value: 'app:2'}")
		s.member1.await(web, inContainer("image: 'app:2', env: [{value: a}, {value: b}, {name: OWN}]"))
		s.hub.jsonPatch(web, "{op: remove, path: "+firstContainer+"/env/0}")
		s.member1.await(web, inContainer("env: [{name: MODE, value: b}, {name: OWN}]"))
		s.hub.jsonPatch(web, "{op: remove, path: "+firstContainer+"/env}")
		s.member1.await(web, "metadata: {labels: {own: x}}\n"+inContainer("env: [{name: OWN}]"))
		return web
	},
	"an edit that repeats a port and a host alias": func(s *sandbox) string {
		const web = "deployment/web"
		s.hub.createAs("user", withContainer("args: [old], ports: [{name: http, containerPort: 80}]"))
		s.sendToMember1("apps/v1", "Deployment", "")
		s.awaitApplied(web)
		s.hub.jsonPatch(web, "{op: add, path: "+firstContainer+"/ports/-, value: {name: metrics, containerPort: 80}}, {op: remove, path: "+firstContainer+"/args},"+
			"{op: add, path: /spec/template/spec/hostAliases, value: [{ip: 10.0.0.1, hostnames: [a]}, {ip: 10.0.0.1, hostnames: [b]}]}")
		s.member1.await(web, "spec: {template: {spec: {hostAliases: [{hostnames: [a]}, {hostnames: [b]}], containers: [{args: null, ports: [{name: http}, {name: metrics}]}]}}}")
		return web
	},
	"a port that the member has renumbered": func(s *sandbox) string {
		const web = "service/web"
		s.hub.apply("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}")
		s.sendToMember1("v1", "Service", "")
		s.awaitApplied(web)
		s.member1.jsonPatch(web, "{op: replace, path: /spec/ports/0/port, value: 81}, {op: add, path: /spec/ports/-, value: {name: own, port: 90}},"+
			"{op: add, path: /spec/externalIPs, value: [192.0.2.1]}")
		s.member1.await(web, "spec: {externalIPs: [192.0.2.1], ports: [{name: own}, {name: http, port: 80}]}")
		s.hub.awaitEvent(s.workOf(web, "member1"), "FieldsRemoved: removed these fields from the copy, as they are invalid together with the manifest: spec.ports[port=81,protocol=TCP]")
		s.hub.patch(web, "spec: {ports: [{name: https, port: 443}]}")
		s.member1.await(web, "spec: {ports: [{name: own}, {name: https}]}")
		return web
	},
	"another installer's Service with another number": func(s *sandbox) string {
		s.member1.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}")
		s.member1.createAs("installer", "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 8080}]}}")
		before := s.member1.get("service/web")
		s.hub.apply("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}")
		s.sendToMember1("v1", "Service", "conflictResolution: Overwrite, ")
		s.member1.await("service/web", fmt.Sprintf("metadata: {uid: %s}\nspec: {ports: [{port: 80}]}", before.GetUID()))
		return "service/web"
	},
	"fields of which only one may be set": func(s *sandbox) string {
		const web = "deployment/web"
		s.hub.apply(withContainer("env: [{name: A, value: hub}], livenessProbe: {tcpSocket: {port: 80}}"))
		s.hub.patch(web, "spec: {strategy: {type: Recreate, rollingUpdate: null}, template: {spec: {volumes: [{name: data, emptyDir: {}}]}}}")
		s.sendToMember1("apps/v1", "Deployment", "")
		s.awaitApplied(web)
		s.member1.patch(web, `spec: {minReadySeconds: 7, strategy: {type: RollingUpdate}, template: {spec: {volumes: [{name: data, configMap: {name: c}}], containers: [{
  name: app, image: "app:1", workingDir: /own, env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: OWN}], livenessProbe: {exec: {command: [x]}}}]}}}`)
		s.member1.await(web, `spec: {minReadySeconds: 7, strategy: {type: Recreate, rollingUpdate: null}, template: {spec: {volumes: [{configMap: null}], containers: [{
  workingDir: /own, env: [{value: hub, valueFrom: null}, {name: OWN}], livenessProbe: {exec: null, tcpSocket: {port: 80}}}]}}}`)
		return web
	},
	"a toleration that admission added": func(s *sandbox) string {
		s.member1.admits("pods", addToleration, tolerantPod, admittedTolerations)
		s.hub.apply(tolerantPod)
		s.sendToMember1("v1", "Pod", "")
		s.awaitApplied("pod/web")
		s.hub.patch("pod/web", "metadata: {labels: {new: x}}")
		s.member1.await("pod/web", "metadata: {labels: {new: x}}\n"+admittedTolerations)
		s.hub.jsonPatch("pod/web", "{op: remove, path: /metadata/labels/new}, {op: add, path: /spec/tolerations/-, value: {key: later, operator: Exists}}")
		s.member1.await("pod/web", "metadata: {labels: {new: null}}\nspec: {tolerations: [{key: hub}, {}, {}, {key: admitted}, {key: later}]}")
		return "pod/web"
	},
	"the same, once the Work has lost its status": func(s *sandbox) string {
		s.member1.admits("pods", addToleration, tolerantPod, admittedTolerations)
		s.hub.apply(tolerantPod)
		s.sendToMember1("v1", "Pod", "")
		s.awaitApplied("pod/web")
		s.hub.patchStatus(s.workOf("pod/web", "member1"), "status: null")
		s.hub.patch("pod/web", "metadata: {labels: {new: x}}")
		s.member1.await("pod/web", "metadata: {labels: {new: x}}\n"+admittedTolerations)
		return "pod/web"
	},
	"a claim whose class admission changed": func(s *sandbox) string {
		const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {storageClassName: hub, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
		s.member1.admits("persistentvolumeclaims", "{op: replace, path: /spec/storageClassName, value: local}", claim, "spec: {storageClassName: local}")
		s.hub.apply(claim)
		s.sendToMember1("v1", "PersistentVolumeClaim", "")
		s.member1.await("persistentvolumeclaim/data", "spec: {storageClassName: local}")
		s.hub.patch("persistentvolumeclaim/data", "metadata: {labels: {new: x}}")
		s.member1.await("persistentvolumeclaim/data", "metadata: {labels: {new: x}}\nspec: {storageClassName: local}")
		return "persistentvolumeclaim/data"
	},
}

func TestWhatKubernetesAcceptsArrives(t *testing.T) {
	whole := borrowFleet(t).sandbox(t)
	var templates []model.Ref
	for name, story := range arrivals {
		s := whole.sandbox(t) // Its objects outlast the story, for the restart.
		t.Run(name, func(t *testing.T) {
			defer func(outer *testing.T) { s.t = outer }(s.t)
			s.t = t
			template := story(s)
			s.awaitApplied(template)
			templates = append(templates, model.RefOf(s.hub.locate(template)))
		})
	}
	whole.awaitRest()
	writes := whole.writes()
	whole.restart()
	whole.expectNone(writes())

	// The dry run finds the same way in.
	var p prediction
	whole.runJSON(&p, 1, "diff", "--rules", whole.tempFile(rulesYAML(testbed.TenureNamespace,
		`{name: mark, set: [{path: metadata.labels.mark, to: "'x'"}]}`)))
	for _, template := range templates {
		var paths []string
		for _, group := range p.Groups {
			for _, change := range group.Changes {
				if change.Object == template {
					paths = append(paths, change.Path)
				}
			}
		}
		if !slices.Equal(paths, []string{"metadata.labels.mark"}) {
			t.Errorf("%s: the dry run would change %q, want only the label", template, paths)
		}
	}
}

func TestNothingOfTheMembersIsRemovedInVain(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.hub.apply(deploymentYAML("web", 1))
	s.sendToMember1("apps/v1", "Deployment", "")
	s.awaitApplied("deployment/web")
	s.member1.patch("deployment/web", "spec: {minReadySeconds: 7}")
	s.hub.apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: selector}, spec: {overrideRules: [{overriders: {plaintext: [
  {path: /spec/selector/matchLabels/app, operator: replace, value: other}, {path: /spec/template/metadata/labels/app, operator: replace, value: other}]}}]}}`)
	wantText(t, s.hub.awaitCondition(s.workOf("deployment/web", "member1"), "Applied=False Refused"), "spec.selector", "immutable")
	s.member1.expect("deployment/web", "spec: {minReadySeconds: 7}")
}

func TestFieldsThatTheMemberLacksAreNamed(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.member1.admits("configmaps", "{op: remove, path: /data/key}", configMapYAML("probe", "1"), "data: null")
	s.hub.apply(deploymentYAML("web", 1), configMapYAML("settings", "1"),
		`{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: future}, spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}],
  overrideRules: [{overriders: {plaintext: [{path: `+firstContainer+`/future, operator: add, value: x}]}}]}}`)
	s.settle()
	s.policy("all", "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: v1, kind: ConfigMap}], "+toMember1)
	s.hub.awaitCondition(s.workOf("deployment/web", "member1"), "Applied=False Refused: the member does not know the field spec.template.spec.containers[0].future")
	s.member1.expectGone("deployment/web")
	s.hub.awaitCondition(s.workOf("configmap/settings", "member1"), "Applied=True Success: the member has the manifest, but dropped data")
	s.hub.awaitEvent(s.workOf("configmap/settings", "member1"), "FieldsDropped")
}
