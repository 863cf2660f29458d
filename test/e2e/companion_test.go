package e2e

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"tenure.dev/tenure/controller/companion"
	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/test/internal/testbed"
)

// Objects, as "apiVersion kind namespace/name".
const (
	companionAdmission   = "admissionregistration.k8s.io/v1 MutatingWebhookConfiguration /" + companion.AdmissionName
	companionInterpreter = "config.karmada.io/v1alpha1 ResourceInterpreterWebhookConfiguration /" + companion.InterpreterName
	companionTrigger     = "policy.karmada.io/v1alpha1 ClusterOverridePolicy /" + companion.Name
	companionSecret      = "v1 Secret tenure-system/" + companion.SecretName
	companionWork        = "work.karmada.io/v1alpha1 Work karmada-es-one/"
	companionGone        = "not found"
)

const companionGrace = 2 * time.Second

// companionBed is a hub with Karmada's API and none of its controllers.
type companionBed struct {
	hub, host *testbed.Server
	*testbed.Companion
	first, second *testbed.Process
	secondAddress netip.AddrPort
}

// TestCompanion follows one hub through its life, so each step needs those before it.
func TestCompanion(t *testing.T) {
	bed, err := testbed.Start(t.Context(), "hub", "host")
	companionOK(t, err)
	b := &companionBed{hub: bed.Servers[0], host: bed.Servers[1]}
	t.Cleanup(func() {
		if t.Failed() && b.first != nil {
			t.Log(b.first.Tail(30))
		}
		companionOK(t, bed.Stop())
	})
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"install refuses bad options, and a hub without Karmada", b.refuses},
		{"two replicas register once, and serve one certificate", b.starts},
		{"a rule prunes existing Works and new ones", b.prunes},
		{"a failing rule keeps a new manifest out, and nothing else", b.fails},
		{"Retain answers with a patch, with none, or with a status", b.retains},
		{"what cannot work is reported", b.warns},
		{"stale marks go after the grace period, and sound ones stay", b.cleans},
		{"a restart writes nothing, and mends what came meanwhile", b.restarts},
		{"with the policy Fail, an outage stops writes and no deletion", b.failsClosed},
		{"a certificate can come from a folder", b.takesCertificate},
		{"uninstall removes all, while the companion runs", b.uninstalls},
		{"pods on a host are reached by their Service's name", b.installsOnHost},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (b *companionBed) refuses(t *testing.T) {
	for args, want := range map[string]string{
		"--companion": "does not run Karmada",
		"--companion --webhook-url=http://127.0.0.1": "https://HOST",
		"--companion --failure-policy=maybe":         "Ignore or Fail",
		"--failure-policy=Fail":                      "need --companion",
	} {
		if out, err := b.hub.Tenure(t.Context(), strings.Fields("install "+args)...); err == nil || !strings.Contains(out, want) {
			t.Errorf("install %s: got %q, want %q", args, out, want)
		}
	}
}

func companionCRD(group, kind, plural string) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural}, Scope: apiextensionsv1.ClusterScoped,
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1alpha1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
			}},
		},
	}
}

func (b *companionBed) starts(t *testing.T) {
	ctx := t.Context()
	_, err := envtest.InstallCRDs(b.hub.Config, envtest.CRDInstallOptions{MaxTime: time.Minute, CRDs: append(karmada.CRDs(),
		companionCRD("config.karmada.io", "ResourceInterpreterWebhookConfiguration", "resourceinterpreterwebhookconfigurations"),
		companionCRD("config.karmada.io", "ResourceInterpreterCustomization", "resourceinterpretercustomizations"),
		companionCRD("policy.karmada.io", "ClusterOverridePolicy", "clusteroverridepolicies"),
	)})
	companionOK(t, err)
	b.apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: karmada-es-one}}`, companionCluster("edge"),
		companionWorkOf("before", "a"), companionMarked("orphan", "gone", "1"))
	b.Companion, err = testbed.InstallCompanion(ctx, b.hub)
	companionOK(t, err)
	b.secondAddress, err = testbed.ReserveAddress()
	companionOK(t, err)
	b.first = b.start(t, b.Address)
	b.second = b.start(t, b.secondAddress)

	b.await(t, companionAdmission, `"resources":["works"]`)
	b.await(t, companionInterpreter, `"kinds":["ClusterRole"]`, `/retain"`, `!"Deployment"`, `!"Service"`, `!"HelmRelease"`)
	b.await(t, companionTrigger, companionGone)
	if !bytes.Equal(b.served(t, b.Address), b.served(t, b.secondAddress)) {
		t.Error("the replicas serve different certificates")
	}
	if out, err := b.hub.Tenure(ctx, "install", "--companion", "--webhook-url=https://"+b.Address.String()); err != nil || strings.Contains(out, "configured") {
		t.Errorf("a second install: %v\n%s", err, out)
	}
}

const companionPruneRule = `{name: no-note, when: "cluster.metadata.labels.tier == 'edge'", prune: ["metadata.annotations[*]"]}`

func (b *companionBed) prunes(t *testing.T) {
	b.await(t, companionWork+"before", `"note"`)
	b.setRules(t, companionPruneRule)
	b.await(t, companionWork+"before", `!"note"`, `"work.karmada.io/name"`, `"empty":null`, `9007199254740993`)
	b.await(t, companionTrigger, `"none.`)
	b.awaitAdmission(t)
	b.apply(t, companionWorkOf("after", "a"))
	if stored := b.read(t, companionWork+"after"); strings.Contains(stored, `"note"`) || !strings.Contains(stored, `"generation":1,`) {
		t.Errorf("not pruned at admission: %s", stored)
	}

	// Only Karmada can bring a field back, so it must hear of it.
	b.apply(t, companionCluster("core"))
	b.await(t, companionTrigger, `"generation":2`)
	b.apply(t, companionWorkOf("after", "b"))
	b.await(t, companionWork+"after", `"note"`)
	b.apply(t, companionCluster("edge"))
	b.await(t, companionWork+"after", `!"note"`)
}

func (b *companionBed) fails(t *testing.T) {
	b.setRules(t, `{name: broken, when: "object.missing == 1", prune: [metadata.labels.a]}`)
	b.awaitEvent(t, "RuleFailed", `rule "broken" failed on ConfigMap default/after`)
	if err := b.hub.Apply(t.Context(), companionWorkOf("after", "c")); err == nil || !strings.Contains(err.Error(), `rule "broken" failed`) {
		t.Errorf("a new manifest: got %v, want the rule's failure", err)
	}
	finalizer := client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"finalizers":["example.com/hold"]}}`))
	companionOK(t, b.hub.Client.Patch(t.Context(), companionNamed(companionWork+"after"), finalizer))
}

func (b *companionBed) retains(t *testing.T) {
	b.setRules(t, companionPruneRule,
		`{name: edge-scales, match: {apiGroups: [apps], kinds: [Deployment]}, when: "cluster.metadata.labels.tier == 'edge'", retain: [spec.replicas]}`,
		`{name: leaky, match: {apiGroups: [""], kinds: [Secret]}, when: "object.data[observed.data.key] == ''", retain: [data]}`)
	object := func(kind, fields string) string {
		return `{` + kind + `, metadata: {name: x, annotations: {work.karmada.io/namespace: karmada-es-one}}, ` + fields + `}`
	}
	const role, deployment = "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole", "apiVersion: apps/v1, kind: Deployment"
	large := "filler: " + strings.Repeat("x", 1400<<10)
	for name, tc := range map[string]struct{ kind, desired, observed, want, failure string }{
		"a pruned field":    {kind: role, desired: "aggregationRule: {}", observed: "rules: [a]", want: "aggregationRule: {}, rules: [a]"},
		"a rule just added": {kind: deployment, desired: "spec: {replicas: 1}", observed: "spec: {replicas: 5}", want: "spec: {replicas: 5}"},
		"large, no change":  {kind: role, desired: large, observed: large},
		"a failure":         {kind: "apiVersion: v1, kind: Secret", desired: "data: {}", observed: "data: {key: hunter2}", failure: `rule "leaky" failed`},
	} {
		desired, observed := companionJSON(t, object(tc.kind, tc.desired)), companionJSON(t, object(tc.kind, tc.observed))
		body := fmt.Sprintf(`{"request": {"uid": "u", "operation": "Retain", "object": %s, "observedObject": %s}}`, desired, observed)
		var answer struct {
			Kind     string
			Response struct {
				UID, PatchType string
				Successful     bool
				Patch          []byte
				Status         metav1.Status
			}
		}
		b.post(t, body, http.StatusOK, &answer)
		r := answer.Response
		if answer.Kind != "ResourceInterpreterContext" || r.UID != "u" || r.Successful != (tc.failure == "") || (r.PatchType == "JSONPatch") != (tc.want != "") ||
			(r.Patch != nil) != (tc.want != "") || !strings.Contains(r.Status.Message, tc.failure) || strings.Contains(r.Status.Message, "hunter2") {
			t.Errorf("%s: got %+v", name, answer)
		} else if tc.want != "" {
			patch, err := jsonpatch.DecodePatch(r.Patch)
			companionOK(t, err)
			if got, err := patch.Apply(desired); err != nil || !jsonpatch.Equal(got, companionJSON(t, object(tc.kind, tc.want))) {
				t.Errorf("%s: got %s, %v", name, got, err)
			}
		}
	}
	b.post(t, `{"request": `, http.StatusBadRequest, nil)
	b.await(t, companionInterpreter, `"kinds":["Deployment"]`, `"kinds":["Secret"]`)
	if log := b.second.Tail(100); strings.Contains(log, "hunter2") || !strings.Contains(log, "leaky") {
		t.Errorf("the log should name the rule and no value:\n%s", log)
	}
}

func (b *companionBed) warns(t *testing.T) {
	b.apply(t, `{apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: lua},
  spec: {target: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}, customizations: {retention: {luaScript: x}}}}`,
		`{apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterWebhookConfiguration, metadata: {name: other},
  webhooks: [{rules: [{operations: ["*"], apiGroups: [apiregistration.k8s.io], kinds: ["*"]}]}]}`)
	b.setRules(t, companionPruneRule, `{name: pinned, preempt: deny}`)
	b.awaitEvent(t, "RuleIneffective", `key rules.yaml, line 5: rule "pinned": Karmada makes its own preempt decisions`)
	b.awaitEvent(t, "RetainHidden", "ClusterRole")
	b.awaitEvent(t, "RetainHidden", "APIService")
	b.await(t, companionInterpreter, `!"Deployment"`)
}

func (b *companionBed) cleans(t *testing.T) {
	b.await(t, "v1 ConfigMap default/orphan", "!propagationpolicy", `"own":"label"`)
	policy := func(selectors string) string {
		return `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, spec: {placement: {}, resourceSelectors: [` + selectors + `]},
  metadata: {name: p, namespace: default, labels: {propagationpolicy.karmada.io/permanent-id: "2"}}}`
	}
	const binding = "work.karmada.io/v1alpha2 ResourceBinding default/dropped-configmap"
	b.apply(t, policy(`{apiVersion: v1, kind: ConfigMap}`), companionMarked("held", "p", "2"), companionMarked("dropped", "p", "2"),
		strings.Replace(companionMarked("dropped-configmap", "p", "2"), "apiVersion: v1, kind: ConfigMap", `apiVersion: work.karmada.io/v1alpha2,
  kind: ResourceBinding, spec: {resource: {apiVersion: v1, kind: ConfigMap, namespace: default, name: dropped}}`, 1))
	writes, changed := b.writes(t), time.Now()
	b.apply(t, policy(`{apiVersion: v1, kind: ConfigMap, name: held}`))
	b.await(t, "v1 ConfigMap default/dropped", "!propagationpolicy", `"own"`)
	b.await(t, binding, "!propagationpolicy", `"own"`)
	b.await(t, "v1 ConfigMap default/held", karmada.NamespacedClaim.IDLabel)
	for _, write := range writes() {
		if write.Namespace == "default" && write.Time.Before(changed.Add(companionGrace)) {
			t.Errorf("%s, within the grace period", write)
		}
	}
}

func (b *companionBed) restarts(t *testing.T) {
	companionOK(t, b.second.Stop())
	companionOK(t, b.first.Stop())
	b.apply(t, companionWorkOf("meanwhile", "a"))
	b.await(t, companionWork+"meanwhile", `"note"`)
	writes := b.writes(t)
	b.first = b.start(t, b.Address)
	b.await(t, companionWork+"meanwhile", `!"note"`)
	b.apply(t, companionMarked("last", "gone", "1")) // Its grace period lets any other write show.
	b.await(t, "v1 ConfigMap default/last", "!propagationpolicy")
	var names []string
	for _, write := range writes() {
		names = append(names, write.Name)
	}
	if diff := cmp.Diff([]string{"meanwhile", "last"}, names); diff != "" {
		t.Errorf("writes (-want +got):\n%s", diff)
	}
}

func (b *companionBed) failsClosed(t *testing.T) {
	companionOK(t, b.first.Stop())
	_, err := b.hub.Tenure(t.Context(), "install", "--companion", "--webhook-url=https://"+b.Address.String(), "--failure-policy=Fail")
	companionOK(t, err)
	b.eventually(t, func(ctx context.Context) error {
		if err := b.hub.Apply(ctx, companionWorkOf("meanwhile", "b")); err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
			return errors.Join(errors.New("the write was not stopped by the webhook"), err)
		}
		return nil
	})
	held := companionNamed(companionWork + "after")
	companionOK(t, b.hub.Client.Delete(t.Context(), held))
	companionOK(t, b.hub.Client.Patch(t.Context(), held, client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"finalizers":null}}`))))
	b.await(t, companionWork+"after", companionGone)
}

func (b *companionBed) takesCertificate(t *testing.T) {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	companionOK(t, err)
	dir := t.TempDir()
	for name, data := range map[string][]byte{"tls.crt": certPEM, "tls.key": keyPEM, "ca.crt": certPEM} {
		companionOK(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	b.first = b.start(t, b.Address, "--cert-dir="+dir)
	bundle, err := json.Marshal(certPEM)
	companionOK(t, err)
	b.await(t, companionInterpreter, string(bundle))
	b.await(t, companionAdmission, string(bundle))
	b.awaitAdmission(t)
}

func (b *companionBed) uninstalls(t *testing.T) {
	out, err := b.hub.Tenure(t.Context(), "uninstall")
	if err != nil || !strings.Contains(out, "clusteroverridepolicy/tenure-companion configured") {
		t.Errorf("Karmada was not told to restore its Works: %v\n%s", err, out)
	}
	for _, object := range []string{
		companionAdmission, companionInterpreter, companionTrigger, companionSecret,
		"apps/v1 Deployment tenure-system/" + companion.Name, "v1 Service tenure-system/" + companion.Name,
		"rbac.authorization.k8s.io/v1 ClusterRole /" + companion.Name, "coordination.k8s.io/v1 Lease tenure-system/" + companion.Name,
	} {
		b.await(t, object, companionGone)
	}
	b.apply(t, companionWorkOf("before", "z"))
	b.await(t, companionWork+"before", `"note"`)
	if out, err := b.hub.Tenure(t.Context(), "uninstall", "--companion"); err != nil || strings.Contains(out, "hub: ") {
		t.Errorf("a second uninstall: %v\n%s", err, out)
	}
}

func (b *companionBed) installsOnHost(t *testing.T) {
	hub, err := install.NewHub(b.hub.Config, io.Discard, io.Discard)
	companionOK(t, err)
	companionOK(t, hub.Install(t.Context(), install.Options{Image: "image", Host: b.host.Config, Companion: &install.CompanionOptions{TLSSecret: "own"}}))
	const deployment, secret = "apps/v1 Deployment tenure-system/" + companion.Name, "v1 Secret tenure-system/tenure-companion-hub"
	host := &companionBed{hub: b.host}
	b.await(t, companionAdmission, `"url":"https://tenure-companion.tenure-system.svc/prune"`, `!"rules"`)
	b.await(t, deployment, companionGone)
	host.await(t, deployment, `"secretName":"tenure-companion-hub"`, `"secretName":"own"`, "--cert-dir=/etc/tenure/tls", `"mountPath":"/etc/tenure/tls"`)
	host.await(t, secret, `"token"`)
	companionOK(t, hub.Uninstall(t.Context(), install.UninstallOptions{Host: b.host.Config}))
	host.await(t, deployment, companionGone)
	host.await(t, secret, companionGone)
}

func companionOK(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func companionJSON(t *testing.T, text string) []byte {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	companionOK(t, err)
	return data
}

func companionCluster(tier string) string {
	return `{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: one, labels: {tier: ` + tier + `}},
  spec: {syncMode: Push, apiEndpoint: "https://127.0.0.1:1", secretRef: {namespace: none, name: none}}}`
}

func companionWorkOf(name, value string) string {
	return fmt.Sprintf(`{apiVersion: work.karmada.io/v1alpha1, kind: Work,
  metadata: {name: %[1]s, namespace: karmada-es-one, labels: {resourcebinding.karmada.io/permanent-id: id}},
  spec: {workload: {manifests: [{apiVersion: v1, kind: ConfigMap, data: {key: %[2]s}, empty: null, large: 9007199254740993,
    metadata: {name: %[1]s, namespace: default, annotations: {note: hub, work.karmada.io/name: %[1]s}}}]}}}`, name, value)
}

func companionMarked(name, policy, id string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: default,
  annotations: {propagationpolicy.karmada.io/name: %s, propagationpolicy.karmada.io/namespace: default},
  labels: {own: label, propagationpolicy.karmada.io/permanent-id: %q}}}`, name, policy, id)
}

func companionNamed(object string) *unstructured.Unstructured {
	parts := strings.Fields(object)
	namespace, name, _ := strings.Cut(parts[2], "/")
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": parts[0], "kind": parts[1], "metadata": map[string]any{"namespace": namespace, "name": name},
	}}
}

func (b *companionBed) start(t *testing.T, address netip.AddrPort, args ...string) *testbed.Process {
	t.Helper()
	p, err := b.Start(t.Context(), address, append(args, "--leader-elect", "--grace="+companionGrace.String())...)
	companionOK(t, err)
	return p
}

func (b *companionBed) apply(t *testing.T, objects ...string) {
	t.Helper()
	companionOK(t, b.hub.Apply(t.Context(), strings.Join(objects, "\n---\n")))
}

func (b *companionBed) setRules(t *testing.T, rules ...string) {
	t.Helper()
	b.apply(t, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {rules.yaml: %q},
  metadata: {name: own, namespace: tenure-system, labels: {tenure.dev/rules: "true"}}}`,
		"apiVersion: tenure.dev/v1alpha1\nkind: RuleSet\nrules:\n- "+strings.Join(rules, "\n- ")))
}

// read returns an object as JSON, or the error's text.
func (b *companionBed) read(t *testing.T, object string) string {
	u := companionNamed(object)
	if err := b.hub.Client.Get(t.Context(), client.ObjectKeyFromObject(u), u); err != nil {
		return err.Error()
	}
	u.SetManagedFields(nil)
	data, err := u.MarshalJSON()
	companionOK(t, err)
	return string(data)
}

func (b *companionBed) eventually(t *testing.T, check func(context.Context) error) {
	t.Helper()
	companionOK(t, testbed.Eventually(t.Context(), time.Minute, check))
}

// await waits until an object has each text, and none that starts with "!".
func (b *companionBed) await(t *testing.T, object string, texts ...string) {
	t.Helper()
	b.eventually(t, func(context.Context) error {
		got := b.read(t, object)
		for _, want := range texts {
			if text, absent := strings.CutPrefix(want, "!"); strings.Contains(got, text) == absent || strings.HasSuffix(got, companionGone) != (want == companionGone) {
				return fmt.Errorf("want %s in %s", want, got)
			}
		}
		return nil
	})
}

// awaitAdmission waits until a dry run comes back pruned, which only the webhook can do.
func (b *companionBed) awaitAdmission(t *testing.T) {
	t.Helper()
	b.eventually(t, func(ctx context.Context) error {
		work := &unstructured.Unstructured{}
		companionOK(t, work.UnmarshalJSON(companionJSON(t, companionWorkOf("dry", "a"))))
		if err := b.hub.Client.Create(ctx, work, client.DryRunAll); err != nil || strings.Contains(fmt.Sprint(work.Object["spec"]), "note") {
			return errors.Join(err, errors.New("the dry run was not pruned"))
		}
		return nil
	})
}

func (b *companionBed) awaitEvent(t *testing.T, reason, note string) {
	t.Helper()
	b.eventually(t, func(ctx context.Context) error {
		var events eventsv1.EventList
		err := b.hub.Client.List(ctx, &events, client.MatchingFields{"reason": reason, "type": corev1.EventTypeWarning})
		if err == nil && !slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool { return strings.Contains(e.Note, note) }) {
			return fmt.Errorf("none of %d %s Events says %q", len(events.Items), reason, note)
		}
		return err
	})
}

// writes returns a function that gives the companion's writes from now on, without Leases and Events.
func (b *companionBed) writes(t *testing.T) func() []testbed.Write {
	mark, err := b.hub.Audit.Mark()
	companionOK(t, err)
	return func() []testbed.Write {
		writes, _, err := b.hub.Audit.Since(mark)
		companionOK(t, err)
		return slices.DeleteFunc(writes, func(w testbed.Write) bool {
			return w.User != b.Access.User || w.Resource == "leases" || w.Resource == "events"
		})
	}
}

// trust is what Karmada goes by: the bundle in the Retain webhook's configuration.
func (b *companionBed) trust(t *testing.T) *tls.Config {
	var configuration struct {
		Webhooks []struct{ ClientConfig struct{ CABundle []byte } }
	}
	companionOK(t, json.Unmarshal([]byte(b.read(t, companionInterpreter)), &configuration))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(configuration.Webhooks[0].ClientConfig.CABundle)
	return &tls.Config{RootCAs: roots}
}

func (b *companionBed) served(t *testing.T, address netip.AddrPort) (certificate []byte) {
	b.eventually(t, func(context.Context) error {
		conn, err := tls.Dial("tcp", address.String(), b.trust(t))
		if err != nil {
			return err
		}
		certificate = conn.ConnectionState().PeerCertificates[0].Raw
		return conn.Close()
	})
	return certificate
}

// post asks the replica that stands by.
func (b *companionBed) post(t *testing.T, body string, status int, answer any) {
	t.Helper()
	https := http.Client{Transport: &http.Transport{TLSClientConfig: b.trust(t), DisableKeepAlives: true}}
	response, err := https.Post("https://"+b.secondAddress.String()+companion.RetainPath, "application/json", strings.NewReader(body))
	companionOK(t, err)
	defer response.Body.Close()
	if response.StatusCode != status {
		t.Fatalf("got %s, want %d", response.Status, status)
	}
	if answer != nil {
		companionOK(t, json.NewDecoder(response.Body).Decode(answer))
	}
}
