package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/rules/source"
)

// deadWebhook refuses the sandbox's new Secrets wherever it is in force, as its Service does not exist.
func deadWebhook(kind, matchConditions string) string {
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: %s, metadata: {name: $NS}, webhooks: [{
  name: dead.example.com, admissionReviewVersions: [v1], sideEffects: None, matchConditions: [%s],
  clientConfig: {service: {namespace: $NS, name: none}}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}]}`, kind, matchConditions)
}

const selectWebhooks = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, name: $NS},
  {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, name: $NS}`

func (c *cluster) trySecret() error {
	return c.Client.Create(c.s.t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: c.s.ns, Name: "probe"}}, client.DryRunAll)
}

// expectWebhooksOnlyInMember1 takes the member's refusal as the sign that the hub has had time to load them too.
func (s *sandbox) expectWebhooksOnlyInMember1() {
	s.t.Helper()
	s.awaitApplied("validatingwebhookconfiguration/$NS", "mutatingwebhookconfiguration/$NS")
	s.settle() // which makes the namespace in the member
	s.eventually(func() error {
		if err := s.member1.trySecret(); err == nil || !strings.Contains(err.Error(), `failed calling webhook "dead.example.com"`) {
			return errors.Join(errors.New("member1 does not call the webhook"), err)
		}
		return nil
	})
	must(s.t, s.hub.trySecret())
}

// chartOf returns the folder of a chart with one manifest.
func chartOf(t *testing.T, manifest string) string {
	chart := t.TempDir()
	must(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	must(t, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("apiVersion: v2\nname: chart\nversion: 1.0.0"), 0o600))
	must(t, os.WriteFile(filepath.Join(chart, "templates", "object.yaml"), []byte("#\n"+manifest), 0o600))
	return chart
}

// The fleet is the test's own, because an APIService that is down spoils discovery for everyone.
func TestHubOnlyStores(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "member1")

	t.Run("dead webhooks and a dead APIService reach the member, and the hub works on", func(t *testing.T) {
		const service = "apiservice/v1.dead.example.com"
		s := f.sandbox(t)
		s.hub.apply(deadWebhook("ValidatingWebhookConfiguration", ""), deadWebhook("MutatingWebhookConfiguration", ""),
			`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.dead.example.com}, spec: {
  group: dead.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: $NS, name: none}}}`)
		s.clusterPolicy("resourceSelectors: [" + selectWebhooks + ", {apiVersion: apiregistration.k8s.io/v1, kind: APIService, name: v1.dead.example.com}], " + toMember1)
		s.expectWebhooksOnlyInMember1()
		for _, c := range []*cluster{s.hub, s.member1} {
			c.awaitCondition(service, "Available=False ServiceNotFound")
			s.eventually(func() error {
				if _, _, err := discovery.NewDiscoveryClientForConfigOrDie(c.Config).ServerGroupsAndResources(); !discovery.IsGroupDiscoveryFailedError(err) {
					return errors.Join(errors.New("discovery does not miss the group yet"), err)
				}
				return nil
			})
		}

		s.restart()
		s.hub.helm("install", "settings", chartOf(t, configMapYAML("settings", "1"))) // It keeps the release in a Secret, which the webhooks match.
		s.policy("settings", selectConfigMaps+toMember1)
		s.member1.await("configmap/settings", `data: {key: "1"}`)
		s.hub.helm("uninstall", "settings")
		s.member1.awaitGone("configmap/settings")
		s.hub.kubectl("delete", service)
		s.member1.awaitGone(service)
	})

	t.Run("the hub's defaults and limits touch no template", func(t *testing.T) {
		s := f.sandbox(t)
		s.hub.apply(
			`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: $NS}, spec: {validations: [{expression: "false"}],
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}}}`,
			"{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: $NS}, spec: {policyName: $NS, validationActions: [Deny]}}",
			"{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {pods: 0}}}",
			"{apiVersion: v1, kind: LimitRange, metadata: {name: small}, spec: {limits: [{type: Container, default: {cpu: 1}}]}}",
			`{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/none,
  metadata: {name: $NS, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`,
			`{apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/none},
  metadata: {name: $NS, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}}`)
		s.hub.patchStatus("resourcequota/none", "status: {hard: {pods: 0}, used: {pods: 0}}")
		s.settle()
		s.hub.apply(
			`{apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {serviceAccountName: theirs, priorityClassName: theirs, runtimeClassName: theirs,
  containers: [{name: app, image: app, securityContext: {privileged: true}}]}}`,
			"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
			"{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}")
		s.hub.expect("pod/app", "spec: {priority: null, tolerations: null, volumes: null, containers: [{resources: {limits: null}}]}")
		s.hub.expect("persistentvolumeclaim/data", "metadata: {finalizers: null}\nspec: {storageClassName: null}")
		s.hub.expect("ingress/web", "spec: {ingressClassName: null}")
		s.hub.patchStatus("persistentvolumeclaim/data", "status: {phase: Bound}")
		s.hub.patch("persistentvolumeclaim/data", "spec: {resources: {requests: {storage: 2Gi}}}")
	})
}

func TestRecipeKeepsWebhooksOffAnOrdinaryHub(t *testing.T) {
	t.Parallel()
	f := (&fleet{ordinaryHub: true}).ownedBy(t)
	must(t, f.start("member1"))
	s := f.sandbox(t)
	recipe, err := os.ReadFile("../../examples/recipes/webhooks-only-in-members/rules.yaml")
	must(t, err)
	must(t, realTarget{s}.SetRules([]source.File{{Data: recipe}}))

	const never = `{name: not-on-the-hub, expression: "false"}`
	s.hub.apply(deadWebhook("ValidatingWebhookConfiguration", never), deadWebhook("MutatingWebhookConfiguration", never))
	s.clusterPolicy("resourceSelectors: [" + selectWebhooks + "], " + toMember1)
	s.expectWebhooksOnlyInMember1()

	s.hub.apply(deadWebhook("ValidatingWebhookConfiguration", ""))
	s.eventually(func() error {
		if s.hub.trySecret() == nil {
			return errors.New("the hub calls no webhook even without the condition")
		}
		return nil
	})
}
