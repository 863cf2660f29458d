package e2e

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// partCRD defines parts, with versions from [partVersion].
func partCRD(conversion string, versions ...string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: parts.$NS.example.com}, spec: {
  group: $NS.example.com, scope: Namespaced, names: {kind: Part, plural: parts}, conversion: ` + conversion + `, versions: [` + strings.Join(versions, ", ") + "]}}"
}

func partVersion(name, state, fields string) string {
	return "{name: " + name + ", " + state + ", subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {" +
		"spec: {type: object, properties: {" + fields + "}}, status: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}"
}

const (
	noConversion  = "{strategy: None}"
	storedVersion = "served: true, storage: true"
)

// renamingWebhook converts between spec.count in v1beta1 and spec.size in v1, and returns a CRD's conversion.
func renamingWebhook(t *testing.T) string {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review apiextensionsv1.ConversionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID}
		review.Response.Result.Status = "Success"
		from, to := "size", "count"
		if strings.HasSuffix(review.Request.DesiredAPIVersion, "/v1") {
			from, to = to, from
		}
		for _, raw := range review.Request.Objects {
			part := &unstructured.Unstructured{}
			if err := part.UnmarshalJSON(raw.Raw); err != nil {
				t.Error(err)
			}
			if spec, _ := part.Object["spec"].(map[string]any); spec[from] != nil {
				part.Object["spec"] = map[string]any{to: spec[from]}
			}
			part.SetAPIVersion(review.Request.DesiredAPIVersion)
			review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: part})
		}
		_ = json.NewEncoder(w).Encode(review) // The hub has gone.
	}))
	t.Cleanup(server.Close)
	bundle := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	return fmt.Sprintf("{strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %s}}}", server.URL, bundle)
}

func TestAMemberGetsTheVersionThatItServes(t *testing.T) {
	t.Parallel()
	webhook := renamingWebhook(t) // It outlasts the sandbox.
	s := newSandbox(t)
	const part, size, count = "parts.$NS.example.com/gear", "size: {type: integer}", "count: {type: integer}"
	both := func(beta string) string {
		return partCRD(webhook, partVersion("v1", storedVersion, size), partVersion("v1beta1", beta+", storage: false", count))
	}
	write := func(name string, n int) {
		s.hub.apply(fmt.Sprintf("{apiVersion: $NS.example.com/v1beta1, kind: Part, metadata: {name: %s}, spec: {count: %d}}", name, n))
	}
	s.hub.apply(both("served: true"))
	s.member1.apply(partCRD(noConversion, partVersion("v1beta1", storedVersion, count)))
	s.member2.apply(partCRD(noConversion, partVersion("v1", storedVersion, size)))
	write("gear", 1)
	write("cog", 1)
	s.policy("parts", "resourceSelectors: [{apiVersion: $NS.example.com/v1beta1, kind: Part}], "+toBoth)
	identity := s.member1.await(part, "spec: {count: 1}").GetUID()
	s.member1.await("parts.$NS.example.com/cog", "spec: {count: 1}")
	s.hub.delete("parts.$NS.example.com/cog")
	s.member1.awaitGone("parts.$NS.example.com/cog")

	write("gear", 2)
	s.member1.await(part, "spec: {count: 2}")
	s.member2.await(part, "spec: {size: 2}")
	for _, member := range []*cluster{s.member1, s.member2} {
		member.patchStatus(part, "status: {conditions: [{type: Ready, status: 'True'}]}")
	}
	s.hub.awaitCondition(part, "Ready=True")
	s.eventually(func() error {
		var explained struct{ Settled bool }
		if s.runJSON(&explained, 0, "explain", s.expand(part), "-n", s.ns); !explained.Settled {
			return fmt.Errorf("explain expects more writes:\n%s", s.runOK("explain", s.expand(part), "-n", s.ns))
		}
		return nil
	})

	s.member1.apply(both("served: true"))
	write("gear", 3)
	s.member1.await(part, "spec: {count: 3}")
	s.settle() // Only the end of the watch is left to wake the Work.
	s.member1.apply(both("served: false"))
	s.eventually(func() error {
		if s.member1.mapper.Reset(); s.member1.locate(part).GroupVersionKind().Version != "v1" {
			return errors.New("member1 still serves v1beta1")
		}
		return nil
	})
	s.hub.await(s.workOf(part, "member1"), "spec: {workload: {manifests: [{apiVersion: $NS.example.com/v1}]}}")
	write("gear", 4)
	s.member1.await(part, fmt.Sprintf("metadata: {uid: %s}\nspec: {size: 4}", identity))
}

func TestAMemberGoesWithoutTheHubsNewDefault(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const size = "size: {type: integer}"
	newer := partCRD(noConversion, partVersion("v1", storedVersion, size+", mode: {type: string, default: fast}"))
	s.hub.apply(newer)
	s.member1.apply(partCRD(noConversion, partVersion("v1", storedVersion, size)))
	s.member2.apply(newer)
	s.hub.apply("{apiVersion: $NS.example.com/v1, kind: Part, metadata: {name: applied}, spec: {size: 1}}")
	s.hub.kubectl("create", "--filename="+s.tempFile("#\n{apiVersion: $NS.example.com/v1, kind: Part, metadata: {name: created}, spec: {size: 1}}"))
	s.policy("parts", "resourceSelectors: [{apiVersion: $NS.example.com/v1, kind: Part}], "+toBoth)
	for name, rule := range map[string]string{"applied": "omit-", "created": "omit-crd-defaults"} {
		part := "parts.$NS.example.com/" + name
		s.member1.await(part, "spec: {size: 1}")
		s.hub.patch(part, "spec: {size: 2}")
		s.member1.await(part, "spec: {size: 2}")
		s.member2.await(part, "spec: {size: 2, mode: fast}")
		s.awaitApplied(part)
		wantText(t, s.runOK("explain", s.expand(part), "-n", s.ns), "omitted spec.mode", rule)

		s.hub.patch(part, "spec: {mode: slow}")
		wantText(t, s.hub.awaitCondition(s.workOf(part, "member1"), "Applied=False Refused"), "spec.mode")
	}
}

// A member of the hub's version has these fields. TESTBED_MEMBER_ASSETS gives older ones.
func TestMinimalWorkloadsArriveHoweverTheyWereCreated(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.policy("all", "resourceSelectors: [{apiVersion: batch/v1, kind: Job}, {apiVersion: apps/v1, kind: StatefulSet}], "+toMember1)
	for name, command := range map[string]string{"created": "create", "client": "apply", "server": "apply --server-side"} {
		s.hub.kubectl(append(strings.Fields(command), "--filename="+s.tempFile(fmt.Sprintf(`#
{apiVersion: batch/v1, kind: Job, metadata: {name: %[1]s}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: %[1]s}, spec: {serviceName: a, selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}`, name)))...)
		for _, ref := range []string{"job/" + name, "statefulset/" + name} {
			s.eventually(func() error {
				if applied := s.hub.awaitCondition(s.workOf(ref, "member1"), "Applied=True"); !strings.HasSuffix(applied, "the member has the manifest") {
					return errors.New(applied)
				}
				return nil
			})
		}
	}
}
