package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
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

const (
	companionAdmission   = "mutatingwebhookconfiguration/" + companion.AdmissionName
	companionInterpreter = "resourceinterpreterwebhookconfiguration/" + companion.InterpreterName
	companionTrigger     = "clusteroverridepolicy/" + companion.Name
	companionDeployment  = "deployment/tenure-system/" + companion.Name
	companionWork        = "work/karmada-es-one/"

	companionGrace = 2 * time.Second
)

// What a Work of these tests has, before and after the prune rule.
const (
	unpruned = "spec: {workload: {manifests: [{metadata: {annotations: {note: hub}}}]}}"
	pruned   = "spec: {workload: {manifests: [{metadata: {annotations: {note: null}}}]}}"
)

// companionBed is a hub with Karmada's API and none of its controllers. Its one member is a host for pods.
type companionBed struct {
	*sandbox      // of the present step
	installed     *testbed.Companion
	first, second *testbed.Process
	secondAddress netip.AddrPort
}

// TestCompanion follows one hub through its life, so each step needs those before it.
func TestCompanion(t *testing.T) {
	f, b := &fleet{}, &companionBed{}
	t.Cleanup(func() {
		if t.Failed() && b.first != nil {
			t.Log(b.first.Tail(30))
		}
		must(t, f.stop())
	})
	must(t, f.startServers(t.Context(), "host"))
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
		passed := t.Run(step.name, func(t *testing.T) {
			b.sandbox = f.view(t, metav1.NamespaceDefault)
			step.run(t)
		})
		if !passed {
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

func (b *companionBed) starts(t *testing.T) {
	ctx := t.Context()
	_, err := envtest.InstallCRDs(b.hub.Config, envtest.CRDInstallOptions{MaxTime: time.Minute, CRDs: append(karmada.CRDs(),
		testbed.SchemalessCRD("config.karmada.io", "ResourceInterpreterWebhookConfiguration", "resourceinterpreterwebhookconfigurations"),
		testbed.SchemalessCRD("config.karmada.io", "ResourceInterpreterCustomization", "resourceinterpretercustomizations"),
		testbed.SchemalessCRD("policy.karmada.io", "ClusterOverridePolicy", "clusteroverridepolicies"),
	)})
	must(t, err)
	b.hub.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: karmada-es-one}}`, companionCluster("edge"),
		companionWorkOf("before", "a"), companionMarked("orphan", "gone", "1"))
	b.installed, err = testbed.InstallCompanion(ctx, b.hub.Server)
	must(t, err)
	b.secondAddress, err = testbed.ReserveAddress()
	must(t, err)
	b.first = b.startReplica(t, b.installed.Address)
	b.second = b.startReplica(t, b.secondAddress)

	b.hub.await(companionAdmission, "webhooks: [{rules: [{resources: [works]}]}]")
	b.hub.await(companionInterpreter, fmt.Sprintf(`webhooks: [{clientConfig: {url: "https://%s/retain"}}]`, b.installed.Address))
	b.awaitRetained(map[string]bool{"ClusterRole": true, "Deployment": false, "Service": false, "HelmRelease": false})
	b.hub.awaitGone(companionTrigger)
	if !bytes.Equal(b.served(t, b.installed.Address), b.served(t, b.secondAddress)) {
		t.Error("the replicas serve different certificates")
	}
	if out, err := b.hub.Tenure(ctx, "install", "--companion", "--webhook-url=https://"+b.installed.Address.String()); err != nil || strings.Contains(out, "configured") {
		t.Errorf("a second install: %v\n%s", err, out)
	}
}

const companionPruneRule = `{name: no-note, when: "cluster.metadata.labels.tier == 'edge'", prune: ["metadata.annotations[*]"]}`

func (b *companionBed) prunes(t *testing.T) {
	b.hub.await(companionWork+"before", unpruned)
	b.applyRules(companionPruneRule)
	wantText(t, b.asJSON(b.hub.await(companionWork+"before", pruned)), `"work.karmada.io/name"`, `"empty":null`, `9007199254740993`)
	wantText(t, b.asJSON(b.hub.await(companionTrigger, "")), `"none.`)
	b.awaitAdmission(t)
	b.hub.apply(companionWorkOf("after", "a"))
	b.hub.expect(companionWork+"after", "{metadata: {generation: 1}, "+pruned+"}") // at admission, that is

	// Only Karmada can bring a field back, so it must hear of it.
	b.hub.apply(companionCluster("core"))
	b.hub.await(companionTrigger, "metadata: {generation: 2}")
	b.hub.apply(companionWorkOf("after", "b"))
	b.hub.await(companionWork+"after", unpruned)
	b.hub.apply(companionCluster("edge"))
	b.hub.await(companionWork+"after", pruned)
}

func (b *companionBed) fails(t *testing.T) {
	b.applyRules(`{name: broken, when: "object.missing == 1", prune: [metadata.labels.a]}`)
	wantText(t, b.hub.awaitEvent(companionWork+"after", "RuleFailed"), `rule "broken" failed on ConfigMap default/after`)
	if err := b.hub.Apply(t.Context(), companionWorkOf("after", "c")); err == nil || !strings.Contains(err.Error(), `rule "broken" failed`) {
		t.Errorf("a new manifest: got %v, want the rule's failure", err)
	}
	b.hub.patch(companionWork+"after", "metadata: {finalizers: [example.com/hold]}")
}

func (b *companionBed) retains(t *testing.T) {
	b.applyRules(companionPruneRule,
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
			must(t, err)
			if got, err := patch.Apply(desired); err != nil || !jsonpatch.Equal(got, companionJSON(t, object(tc.kind, tc.want))) {
				t.Errorf("%s: got %s, %v", name, got, err)
			}
		}
	}
	b.post(t, `{"request": `, http.StatusBadRequest, nil)
	b.awaitRetained(map[string]bool{"Deployment": true, "Secret": true})
	if log := b.second.Tail(100); strings.Contains(log, "hunter2") || !strings.Contains(log, "leaky") {
		t.Errorf("the log should name the rule and no value:\n%s", log)
	}
}

func (b *companionBed) warns(t *testing.T) {
	b.hub.apply(`{apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: lua},
  spec: {target: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}, customizations: {retention: {luaScript: x}}}}`,
		`{apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterWebhookConfiguration, metadata: {name: other},
  webhooks: [{rules: [{operations: ["*"], apiGroups: [apiregistration.k8s.io], kinds: ["*"]}]}]}`)
	b.applyRules(companionPruneRule, `{name: pinned, preempt: deny}`)
	b.hub.awaitEvent(rulesRef, `RuleIneffective: key rules.yaml, line 5: rule "pinned": Karmada makes its own preempt decisions`)
	wantText(t, b.hub.awaitEvent("resourceinterpretercustomization/lua", "RetainHidden"), "ClusterRole")
	wantText(t, b.hub.awaitEvent("resourceinterpreterwebhookconfiguration/other", "RetainHidden"), "APIService")
	b.awaitRetained(map[string]bool{"Deployment": false})
}

func (b *companionBed) cleans(t *testing.T) {
	b.awaitCleaned("configmap/orphan")
	policy := func(selectors string) string {
		return `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, spec: {placement: {}, resourceSelectors: [` + selectors + `]},
  metadata: {name: p, namespace: default, labels: {propagationpolicy.karmada.io/permanent-id: "2"}}}`
	}
	b.hub.apply(policy(`{apiVersion: v1, kind: ConfigMap}`), companionMarked("held", "p", "2"), companionMarked("dropped", "p", "2"),
		strings.Replace(companionMarked("dropped-configmap", "p", "2"), "apiVersion: v1, kind: ConfigMap", `apiVersion: work.karmada.io/v1alpha2,
  kind: ResourceBinding, spec: {resource: {apiVersion: v1, kind: ConfigMap, namespace: default, name: dropped}}`, 1))
	writes, changed := b.ownWrites(t), time.Now()
	b.hub.apply(policy(`{apiVersion: v1, kind: ConfigMap, name: held}`))
	b.awaitCleaned("configmap/dropped")
	b.awaitCleaned("resourcebinding/dropped-configmap")
	b.hub.expect("configmap/held", heldBy("p"))
	for _, write := range writes() {
		if write.Namespace == "default" && write.Time.Before(changed.Add(companionGrace)) {
			t.Errorf("%s, within the grace period", write)
		}
	}
}

func (b *companionBed) restarts(t *testing.T) {
	must(t, b.second.Stop())
	must(t, b.first.Stop())
	b.hub.apply(companionWorkOf("meanwhile", "a"))
	b.hub.await(companionWork+"meanwhile", unpruned)
	writes := b.ownWrites(t)
	b.first = b.startReplica(t, b.installed.Address)
	b.hub.await(companionWork+"meanwhile", pruned)
	b.hub.apply(companionMarked("last", "gone", "1")) // Its grace period lets any other write show.
	b.awaitCleaned("configmap/last")
	var names []string
	for _, write := range writes() {
		names = append(names, write.Name)
	}
	if diff := cmp.Diff([]string{"meanwhile", "last"}, names); diff != "" {
		t.Errorf("writes (-want +got):\n%s", diff)
	}
}

func (b *companionBed) failsClosed(t *testing.T) {
	must(t, b.first.Stop())
	_, err := b.hub.Tenure(t.Context(), "install", "--companion", "--webhook-url=https://"+b.installed.Address.String(), "--failure-policy=Fail")
	must(t, err)
	b.eventually(func() error {
		if err := b.hub.Apply(t.Context(), companionWorkOf("meanwhile", "b")); err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
			return errors.Join(errors.New("the write was not stopped by the webhook"), err)
		}
		return nil
	})
	b.hub.delete(companionWork + "after")
	b.hub.patch(companionWork+"after", "metadata: {finalizers: null}")
	b.hub.awaitGone(companionWork + "after")
}

func (b *companionBed) takesCertificate(t *testing.T) {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	dir := t.TempDir()
	for name, data := range map[string][]byte{"tls.crt": certPEM, "tls.key": keyPEM, "ca.crt": certPEM} {
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	b.first = b.startReplica(t, b.installed.Address, "--cert-dir="+dir)
	trusted := fmt.Sprintf("webhooks: [{clientConfig: {caBundle: %s}}]", base64.StdEncoding.EncodeToString(certPEM))
	b.hub.await(companionInterpreter, trusted)
	b.hub.await(companionAdmission, trusted)
	b.awaitAdmission(t)
}

func (b *companionBed) uninstalls(t *testing.T) {
	out, err := b.hub.Tenure(t.Context(), "uninstall")
	if err != nil || !strings.Contains(out, "clusteroverridepolicy/tenure-companion configured") {
		t.Errorf("Karmada was not told to restore its Works: %v\n%s", err, out)
	}
	for _, object := range []string{
		companionAdmission, companionInterpreter, companionTrigger, companionDeployment, "secret/tenure-system/" + companion.SecretName,
		"service/tenure-system/" + companion.Name, "clusterrole/" + companion.Name, "lease/tenure-system/" + companion.Name,
	} {
		b.hub.awaitGone(object)
	}
	b.hub.apply(companionWorkOf("before", "z"))
	b.hub.await(companionWork+"before", unpruned)
	if out, err := b.hub.Tenure(t.Context(), "uninstall", "--companion"); err != nil || strings.Contains(out, "hub: ") {
		t.Errorf("a second uninstall: %v\n%s", err, out)
	}
}

func (b *companionBed) installsOnHost(t *testing.T) {
	hub, err := install.NewHub(b.hub.Config, io.Discard, io.Discard)
	must(t, err)
	must(t, hub.Install(t.Context(), install.Options{Image: "image", Host: b.member1.Config, Companion: &install.CompanionOptions{TLSSecret: "own"}}))
	const secret = "secret/tenure-system/tenure-companion-hub"
	host := b.member1
	b.hub.expect(companionAdmission, `webhooks: [{clientConfig: {url: "https://tenure-companion.tenure-system.svc/prune"}, rules: null}]`)
	b.hub.expectGone(companionDeployment)
	wantText(t, b.asJSON(host.expect(companionDeployment, "")),
		`"secretName":"tenure-companion-hub"`, `"secretName":"own"`, "--cert-dir=/etc/tenure/tls", `"mountPath":"/etc/tenure/tls"`)
	wantText(t, b.asJSON(host.expect(secret, "")), `"token"`)
	must(t, hub.Uninstall(t.Context(), install.UninstallOptions{Host: b.member1.Config}))
	host.awaitGone(companionDeployment)
	host.awaitGone(secret)
}

func companionJSON(t *testing.T, text string) []byte {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	must(t, err)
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

func (b *companionBed) startReplica(t *testing.T, address netip.AddrPort, args ...string) *testbed.Process {
	t.Helper()
	p, err := b.installed.Start(t.Context(), address, append(args, "--leader-elect", "--grace="+companionGrace.String())...)
	must(t, err)
	return p
}

// awaitAdmission waits until a dry run comes back pruned, which only the webhook can do.
func (b *companionBed) awaitAdmission(t *testing.T) {
	t.Helper()
	b.eventually(func() error {
		work := &unstructured.Unstructured{}
		must(t, work.UnmarshalJSON(companionJSON(t, companionWorkOf("dry", "a"))))
		if err := b.hub.Client.Create(t.Context(), work, client.DryRunAll); err != nil || strings.Contains(fmt.Sprint(work.Object["spec"]), "note") {
			return errors.Join(err, errors.New("the dry run was not pruned"))
		}
		return nil
	})
}

// trust is what Karmada goes by: the bundle in the Retain webhook's configuration.
func (b *companionBed) trust(t *testing.T) *tls.Config {
	var configuration struct {
		Webhooks []struct{ ClientConfig struct{ CABundle []byte } }
	}
	must(t, json.Unmarshal([]byte(b.asJSON(b.hub.get(companionInterpreter))), &configuration))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(configuration.Webhooks[0].ClientConfig.CABundle)
	return &tls.Config{RootCAs: roots}
}

func (b *companionBed) served(t *testing.T, address netip.AddrPort) (certificate []byte) {
	b.eventually(func() error {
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
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != status {
		t.Fatalf("got %s, want %d", response.Status, status)
	}
	if answer != nil {
		must(t, json.NewDecoder(response.Body).Decode(answer))
	}
}

// ownWrites returns a function that gives the companion's writes from now on, without Leases and Events.
func (b *companionBed) ownWrites(t *testing.T) func() []testbed.Write {
	return follow(t, b.hub.Server, func(w testbed.Write) bool {
		return w.User == b.installed.Access.User && w.Resource != "leases" && w.Resource != "events"
	})
}

// awaitCleaned waits until an object from companionMarked has lost its marks, and only those.
func (b *companionBed) awaitCleaned(ref string) {
	b.t.Helper()
	b.hub.await(ref, unclaimed)
	b.hub.expect(ref, "metadata: {labels: {own: label}}")
}

// awaitRetained waits until Karmada is to ask the companion about the kinds that are true, and not about the others.
func (b *companionBed) awaitRetained(kinds map[string]bool) {
	b.t.Helper()
	b.eventually(func() error {
		configuration := b.asJSON(b.hub.await(companionInterpreter, ""))
		for kind, want := range kinds {
			if strings.Contains(configuration, `"kinds":["`+kind+`"]`) != want {
				return fmt.Errorf("want %t for %s in %s", want, kind, configuration)
			}
		}
		return nil
	})
}
