package e2e

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tenure.dev/tenure/engine/audit"
	"tenure.dev/tenure/test/internal/testbed"
)

func TestAuditFindsAndFixes(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.hub.apply(configMapYAML("sound", "1"), configMapYAML("dropped", "2"), deploymentYAML("web", 1))
	s.policy("sound", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: sound}, {apiVersion: apps/v1, kind: Deployment}], "+toBoth)
	s.policy("moving", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: dropped}], "+toMember1)
	s.awaitApplied("configmap/sound", "configmap/dropped", "deployment/web")
	s.awaitRest()
	wantText(t, s.runOK("audit"), "No findings")

	expectFindings := func(want []string, code int, args ...string) {
		t.Helper()
		var report audit.Report
		s.runJSON(&report, code, append([]string{"audit"}, args...)...)
		var got []string
		for _, f := range report.Findings {
			got = append(got, fmt.Sprint(f.Check, " ", f.Object.Kind, " ", f.Fixed))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("findings, and whether they are fixed (-want +got):\n%s", diff)
		}
	}
	// Tenure's controller would mend all of this.
	s.whileDown(func() {
		s.policy("moving", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: other}], "+toMember1)
		s.hub.patch("deployment/web", "metadata: {annotations: {clusterpropagationpolicy.karmada.io/name: old}}")
		s.hub.apply(`
apiVersion: v1
kind: LimitRange # Only its marks name this kind.
metadata:
  name: forgotten
  labels: {app: web, propagationpolicy.karmada.io/permanent-id: gone}
  annotations: {propagationpolicy.karmada.io/name: gone, propagationpolicy.karmada.io/namespace: $NS}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
  - name: never.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: $NS, name: none}}
    rules: [{apiGroups: [work.karmada.io], apiVersions: ["*"], operations: [CREATE], resources: [clusterresourcebindings], scope: Namespaced}]
`)
		findings := func(fixed bool) []string {
			return []string{
				fmt.Sprint("NotSelected ConfigMap ", fixed), fmt.Sprint("NotSelected ResourceBinding ", fixed),
				fmt.Sprint("PolicyGone Deployment ", fixed), fmt.Sprint("PolicyGone LimitRange ", fixed),
				"WebhookScope MutatingWebhookConfiguration false",
			}
		}
		writes := follow(t, s.hub.Server, func(w testbed.Write) bool { return w.Namespace == s.ns })
		expectFindings(findings(false), 1)
		expectFindings(findings(true), 1, "--fix")
		s.eventually(func() error {
			var written []string
			for _, w := range writes() {
				written = append(written, w.Resource+"/"+w.Name)
			}
			want := []string{"configmaps/dropped", "resourcebindings/dropped-configmap", "deployments/web", "limitranges/forgotten"}
			if diff := cmp.Diff(want, written); diff != "" {
				return fmt.Errorf("writes (-want +got):\n%s", diff)
			}
			return nil
		})
		s.hub.expect("limitrange/forgotten", "metadata: {labels: {app: web, propagationpolicy.karmada.io/permanent-id: null}, annotations: {propagationpolicy.karmada.io/name: null}}")
		s.hub.expect("deployment/web", "metadata: {annotations: {propagationpolicy.karmada.io/name: sound, clusterpropagationpolicy.karmada.io/name: null}}")
		s.hub.delete("mutatingwebhookconfiguration/$NS")
		expectFindings(nil, 0)
	})
}
