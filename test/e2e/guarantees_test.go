package e2e

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	eventsv1 "k8s.io/api/events/v1"

	"tenure.dev/tenure/test/internal/testbed"
)

func TestFailingRuleLeavesItsObjectAlone(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	const good, bad = "configmap/good", "configmap/bad"
	s.awaitReady("member1", "member2") // A wait for one would be an Event too.
	s.hub.apply(configMapYAML("good", "1"), configMapYAML("bad", "no number"))
	s.policy("app", selectConfigMaps+toMember1)
	s.awaitApplied(good, bad)
	s.setRules(`{name: numbers, match: {apiGroups: [""], kinds: [ConfigMap]}, when: "int(object.data.key) < 0", place: deny}`)
	if event := s.hub.awaitEvent(bad, "RuleFailed"); !strings.Contains(event, "numbers") {
		t.Errorf("the Event does not name the rule: %s", event)
	}
	s.awaitCounted("tenure_rule_errors_total", `rule="numbers"`)
	wantText(t, s.hub.awaitCondition(s.bindingOf(bad), "FullyApplied=False RuleFailed"), "numbers")

	s.policy("app", selectConfigMaps+toMember2)
	s.member1.awaitGone(good)
	s.awaitRest()
	s.member1.expect(bad, "")
	s.member2.expectGone(bad)
	if events := s.hub.events(bad); len(events) != 2 {
		t.Errorf("want one Event for the claim and one for the rule, got %q", events)
	}

	s.hub.apply(configMapYAML("bad", "2"))
	s.member1.awaitGone(bad)
}

func TestNothingIsWrittenWithoutRules(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	const damaged = "configmap/damaged"
	s.hub.apply(configMapYAML("damaged", "1"))
	s.policy("app", selectConfigMaps+toMember1)
	s.awaitApplied(damaged)
	s.awaitRest()

	writes := s.writes()
	s.whileDown(func() {
		s.hub.delete(rulesStatusRef)
		s.hub.apply(rulesYAML(testbed.TenureNamespace, "{name: broken}"), configMapYAML("app", "1"))
		s.member1.patch(damaged, "data: null")
	})
	s.hub.awaitEvent(rulesRef, "RulesRefused")
	s.awaitCounted("workqueue_depth", `name="template"`)
	s.awaitCounted("workqueue_depth", `name="work-member1"`)
	s.awaitCounted("controller_runtime_reconcile_total", `controller="cluster"`)
	s.expectNone(slices.DeleteFunc(writes(), func(w testbed.Write) bool {
		return w.Namespace == testbed.TenureNamespace // the report of the refusal
	}))

	s.hub.delete(rulesRef)
	s.awaitApplied(app)
	s.member1.await(damaged, `data: {key: "1"}`)
}

// In each case the controller's cache says that the copy must go, and the hub that it must not.
func TestNothingLeavesOnACachedView(t *testing.T) {
	f := borrowFleet(t)
	const (
		selectWeb = "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}], "
		follow    = "metadata: {annotations: {tenure.dev/placement: follow}}"
	)
	byLabel := func(key string) string {
		return "placement: {clusterAffinity: {labelSelector: {matchLabels: {" + key + ": x}}}}"
	}
	unlabel := func(s *sandbox) { s.hub.patch("cluster/member1", "metadata: {labels: {a: null}}") }
	expectPreserved := func(s *sandbox) {
		s.hub.delete(web)
		s.hub.awaitGone(s.workOf(web, "member1"))
		s.member1.expectLetGo(web, "spec: {replicas: 1}")
	}
	for _, test := range []struct {
		name, stale  string
		before, then func(*sandbox)
	}{{
		name: "template", stale: "deployments",
		before: func(s *sandbox) {
			s.setRules(`{name: unless-pinned, when: "!selected && !('pinned' in object.metadata.labels)", evict: allow}`)
		},
		then: func(s *sandbox) {
			s.hub.patch(web, "metadata: {labels: {pinned: x}}")
			unlabel(s)
		},
	}, {
		name: "policy", stale: "propagationpolicies",
		before: func(s *sandbox) { s.hub.patch("propagationpolicy/web", follow) },
		then: func(s *sandbox) {
			s.hub.patch("propagationpolicy/web", "metadata: {annotations: null}")
			unlabel(s)
		},
	}, {
		name: "policy that preserves", stale: "propagationpolicies",
		then: func(s *sandbox) {
			s.hub.patch("propagationpolicy/web", "spec: {preserveResourcesOnDeletion: true}")
			expectPreserved(s)
		},
	}, {
		name: "binding that preserves", stale: "resourcebindings",
		then: func(s *sandbox) {
			s.hub.patch(s.bindingOf(web), "spec: {preserveResourcesOnDeletion: true}")
			expectPreserved(s)
		},
	}, {
		name: "policy that takes over", stale: "clusterpropagationpolicies",
		before: func(s *sandbox) { s.setRules(`{name: unclaimed, when: "policy == null", evict: allow}`) },
		then: func(s *sandbox) {
			s.clusterPolicy("resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: $NS}], " + toMember1)
			s.hub.delete("propagationpolicy/web")
			s.hub.await(web, "metadata: {annotations: {clusterpropagationpolicy.karmada.io/name: $NS}}")
		},
	}, {
		name: "cluster", stale: "clusters",
		before: func(s *sandbox) { // Else the new placement would seem to select none, and evict nothing.
			s.hub.patch("cluster/member2", "metadata: {labels: {b: x}}")
			s.t.Cleanup(func() { s.hub.patch("cluster/member2", "metadata: {labels: null}") })
		},
		then: func(s *sandbox) {
			s.hub.patch("cluster/member1", "metadata: {labels: {b: x}}")
			s.policy("web", selectWeb+byLabel("b"))
			s.hub.await(s.bindingOf(web), "spec: {placement: {clusterAffinity: {labelSelector: {matchLabels: {b: x}}}}}")
		},
	}, {
		name: "rules that keep", stale: "configmaps",
		before: func(s *sandbox) { s.hub.patch("propagationpolicy/web", follow) },
		then: func(s *sandbox) {
			s.applyRules("{name: never, evict: deny}")
			unlabel(s)
			s.awaitRules()
		},
	}, {
		name: "rules that let go", stale: "configmaps",
		then: func(s *sandbox) {
			s.member1.faulty().Refuse()
			s.hub.delete(web)
			s.hub.awaitCondition(s.workOf(web, "member1"), "Applied=False Unreachable: the removal waits")
			s.hub.awaitCondition("cluster/member1", "Ready=False")
			s.applyRules("{name: never, match: {apiGroups: [apps], kinds: [Deployment]}, delete: deny}")
			must(s.t, s.member1.proxy.Heal())
			s.hub.awaitGone(s.workOf(web, "member1"))
		},
	}} {
		t.Run(test.name, func(t *testing.T) {
			s := f.sandbox(t)
			s.hub.patch("cluster/member1", "metadata: {labels: {a: x}}")
			t.Cleanup(func() { s.hub.patch("cluster/member1", "metadata: {labels: null}") })
			s.hub.apply(deploymentYAML("web", 1))
			s.policy("web", selectWeb+byLabel("a"))
			s.awaitApplied(web)
			if test.before != nil {
				test.before(s)
			}
			s.awaitRest()
			same := fmt.Sprintf("metadata: {uid: %s}", s.member1.get(web).GetUID())

			// Only a removal makes the controller read the template or the Work past its cache.
			var readLive atomic.Bool
			names, proxy := []string{"web", path.Base(s.workOf(web, "member1"))}, s.hub.faulty()
			proxy.Before(func(r *http.Request) {
				if r.Method == http.MethodGet && slices.Contains(names, path.Base(r.URL.Path)) {
					readLive.Store(true)
				}
			})
			proxy.HoldWatches(test.stale)
			test.then(s)
			s.eventually(func() error {
				s.member1.expect(web, same)
				if !readLive.Load() {
					return errors.New("the controller has not looked past its cache")
				}
				return nil
			})
			s.settle()
			s.member1.expect(web, same)
			must(t, s.heal())
			s.awaitRest()
			s.member1.expect(web, same)
		})
	}
}

func TestReplacedCopyIsNotOurs(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	const edited, deleted = "configmap/edited", "configmap/deleted"
	s.hub.apply(configMapYAML("edited", "1"), configMapYAML("deleted", "1"))
	s.policy("app", selectConfigMaps+toMember1)
	s.awaitApplied(edited, deleted)
	s.awaitRest()

	s.member1.faulty().HoldWatches("configmaps")
	s.member1.delete(edited)
	s.member1.delete(deleted)
	s.member1.apply(configMapYAML("edited", "theirs"), configMapYAML("deleted", "theirs"))
	s.hub.patch(edited, `data: {key: "2"}`)
	s.hub.delete(deleted)
	s.hub.awaitCondition(s.workOf(edited, "member1"), "Applied=False Conflict")
	s.hub.awaitGone(s.workOf(deleted, "member1"))
	s.member1.expectLetGo(edited, "data: {key: theirs}")
	s.member1.expectLetGo(deleted, "data: {key: theirs}")
}

// The copy changes after the controller's last read of it, so only the request itself can be careful.
func TestCopyChangesJustBeforeItsDeletion(t *testing.T) {
	f := borrowFleet(t)
	for name, test := range map[string]struct {
		replaced bool
		answer   int
		failures float64
	}{
		"a replacement survives": {replaced: true, answer: http.StatusConflict, failures: 1},
		"not found is done":      {answer: http.StatusNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			s := f.sandbox(t)
			s.hub.apply(configMapYAML("app", "ours"))
			s.policy("app", selectConfigMaps+toMember1)
			s.awaitApplied(app)
			s.awaitRest()
			failedDeletes := []string{`cluster="member1"`, `verb="delete"`, `result="error"`}
			failures, err := s.metric("tenure_member_writes_total", failedDeletes...)
			must(t, err)

			ours, theirs := s.member1.get(app), s.member1.locate(app)
			interfere := sync.OnceValue(func() error {
				if err := s.member1.Client.Delete(t.Context(), ours); err != nil || !test.replaced {
					return err
				}
				return s.member1.Client.Create(t.Context(), theirs)
			})
			s.member1.faulty().Before(func(r *http.Request) {
				if r.Method == http.MethodDelete {
					_ = interfere() // Its error is checked below, where the test may end.
				}
			})
			writes := s.member1.writesTo(app)
			s.hub.delete(app)
			s.hub.awaitGone(s.workOf(app, "member1"))
			must(t, interfere())
			s.awaitRest()

			if test.replaced {
				s.member1.expect(app, fmt.Sprintf("metadata: {resourceVersion: %q}", theirs.GetResourceVersion()))
			}
			if got := writes(); len(got) != 1 || got[0].Code != test.answer {
				t.Errorf("want one delete, answered with %d, got %v", test.answer, got)
			}
			must(t, s.wantMetric(failures+test.failures, "tenure_member_writes_total", failedDeletes...))
		})
	}
}

func TestForgedMarks(t *testing.T) {
	t.Parallel()
	victim, s := newSandbox(t), newSandbox(t)
	victim.hub.apply(configMapYAML("app", "victim"))
	victim.policy("all", selectConfigMaps+toMember1)
	victim.awaitApplied(app)
	original := victim.member1.get(app)
	marksOf := func(name string, from *cluster) string {
		object := from.get(app)
		metadata, _ := json.Marshal(map[string]any{"name": name, "labels": object.GetLabels(), "annotations": object.GetAnnotations()})
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: %s}", metadata)
	}

	t.Log("the marks of another namespace's policy claim nothing")
	s.hub.apply(marksOf("forged", victim.hub))
	s.hub.await("configmap/forged", unclaimed)
	s.hub.expectGone(s.bindingOf("configmap/forged"))

	t.Log("the marks of another's copy are replaced, and a selector stays in its namespace")
	s.hub.apply(marksOf("app", victim.member1))
	s.policy("grab", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: app}, {apiVersion: v1, kind: ConfigMap, name: app, namespace: "+victim.ns+"}], "+
		"preemption: Always, priority: 100, conflictResolution: Overwrite, "+toBoth)
	s.awaitApplied(app)
	s.member1.expect(app, "metadata: {annotations: {work.karmada.io/name: "+s.hub.get(s.workOf(app, "member1")).GetName()+"}}")

	t.Log("another binding's id takes none of its Works")
	const id = "resourcebinding.karmada.io/permanent-id"
	forged := fmt.Sprintf("metadata: {labels: {%s: %s}}", id, victim.hub.get(victim.bindingOf(app)).GetLabels()[id])
	s.hub.patch(s.bindingOf(app), forged)
	s.hub.await(s.workOf(app, "member1"), forged)
	s.hub.delete(app)
	s.member1.awaitGone(app)
	s.settle()
	victim.hub.expect(app, heldBy("all"))
	victim.member1.expect(app, fmt.Sprintf("metadata: {resourceVersion: %q}", original.GetResourceVersion()))
	victim.member2.expectGone(app)
}

func TestBindingReachesOnlyItsOwnNamespace(t *testing.T) {
	t.Parallel()
	victim, s := newSandbox(t), newSandbox(t)
	victim.hub.apply("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: private}}")
	s.policy("all", "resourceSelectors: [{apiVersion: v1, kind: Secret, namespace: "+victim.ns+"}], "+toMember1)
	// This one claims the Secret and, being Lazy, sends it nowhere.
	victim.clusterPolicy("resourceSelectors: [{apiVersion: v1, kind: Secret, namespace: $NS}], " + lazily + toMember1)
	uid := victim.hub.await("secret/key", "metadata: {annotations: {clusterpropagationpolicy.karmada.io/name: $NS}}").GetUID()

	for kind, name := range map[string]string{"ResourceBinding": "key", "ClusterResourceBinding": victim.ns + "/key"} {
		s.hub.apply(fmt.Sprintf(`{apiVersion: work.karmada.io/v1alpha2, kind: %s, metadata: {name: $NS},
  spec: {resource: {apiVersion: v1, kind: Secret, namespace: %s, name: %s, uid: %s}, clusters: [{name: member1}]}}`, kind, victim.ns, name, uid))
		s.hub.awaitGone(kind + "/$NS")
	}
	s.settle()
	s.hub.expectGone(victim.workOf("secret/key", "member1"))
	victim.member1.expectGone("secret/key")
	s.member1.expectGone("secret/key")
}

func TestNoRuleReachesWhatIsReserved(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.setRules(`{name: anything, when: "policy.specificity > 0", claim: allow}`,
		`{name: strip, match: {apiGroups: [""], kinds: [ConfigMap]}, prune: ["metadata.labels[*]", "metadata.annotations[*]"]}`)
	s.hub.apply(configMapYAML("app", "1"))
	s.clusterPolicy(`resourceSelectors: [{apiVersion: v1, kind: ConfigMap, namespace: $NS}, {apiVersion: v1, kind: Secret, namespace: tenure-system},
  {apiVersion: v1, kind: Namespace, name: karmada-es-member1}, {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster}], ` + toMember1)
	s.awaitApplied(app)
	s.member1.expect(app, `metadata: {labels: {karmada.io/managed: "true"}, annotations: {work.karmada.io/namespace: karmada-es-member1}}`)
	s.awaitRest()
	for _, ref := range []string{"secret/tenure-system/member2", "namespace/karmada-es-member1", "cluster/member2"} {
		s.hub.expect(ref, unclaimed)
		s.hub.expectGone(s.bindingOf(ref))
	}
}

func TestSecretValuesStayHidden(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	const value = "correct-horse-battery-staple"
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	rule := `{name: %[1]s, match: {apiGroups: [""], kinds: [Secret]}, when: "object.metadata.name == '%[1]s' && {'a': true}[object.data.key]", %s}`
	s.setRules(fmt.Sprintf(rule, "on-hub", "place: deny"), fmt.Sprintf(rule, "in-member", "retain: [data]"))
	s.member1.createNamespace()
	s.member1.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: $NS}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [secrets], resourceNames: [refused]}]},
  validations: [{expression: "false", messageExpression: "'refusing ' + string(object.data.key)"}]}}`,
		"{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: $NS}, spec: {policyName: $NS, validationActions: [Deny]}}")
	t.Cleanup(s.member1.wipe)
	secret := `{apiVersion: v1, kind: Secret, data: {key: ` + encoded + `},
  metadata: {name: %s, namespace: $NS, annotations: {kubectl.kubernetes.io/last-applied-configuration: ` + value + `}}}`
	s.eventually(func() error {
		err := s.member1.Apply(t.Context(), s.expand(fmt.Sprintf(secret, "refused")))
		if err == nil || !strings.Contains(err.Error(), encoded) && !strings.Contains(err.Error(), value) {
			return fmt.Errorf("the member does not quote the value yet: %v", err) //nolint:errorlint // It may be nil.
		}
		return nil
	})
	s.hub.apply(fmt.Sprintf(secret, "on-hub"), fmt.Sprintf(secret, "in-member"), fmt.Sprintf(secret, "refused"))
	s.policy("secrets", "resourceSelectors: [{apiVersion: v1, kind: Secret}], conflictResolution: Overwrite, "+toMember1)

	said := []any{
		s.hub.awaitEvent("secret/on-hub", "RuleFailed"),
		s.hub.awaitEvent(s.workOf("secret/in-member", "member1"), "RuleFailed"),
		s.hub.awaitEvent(s.workOf("secret/refused", "member1"), "NotApplied: Refused"),
	}
	for _, ref := range []string{"secret/in-member", "secret/refused"} {
		s.hub.awaitCondition(s.bindingOf(ref), "FullyApplied=False")
		said = append(said, s.hub.get(s.bindingOf(ref)), s.hub.get(s.workOf(ref, "member1")).Object["status"])
	}
	var events eventsv1.EventList
	must(t, s.hub.Client.List(t.Context(), &events))
	text, err := json.Marshal(append(said, events))
	must(t, err)
	for line := range strings.Lines(string(text) + "\n" + s.log()) {
		if strings.Contains(line, value) || strings.Contains(line, encoded) {
			t.Errorf("the value is in: %.500s", line)
		}
	}
}

func TestNoWritesAtRestOrOnARestart(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.member1.runControllers()
	s.member1.createNamespace()
	s.member1.apply(configMapYAML("taken", "theirs"),
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS-part, labels: {part-of: $NS}}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`)
	s.hub.apply(deploymentYAML("web", 5), configMapYAML("taken", "ours"), configMapYAML("frozen", "1"), configMapYAML("lazy", "1"), configMapYAML("nowhere", "1"), `
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: $NS}}]}}`)
	s.policy("web", `resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: v1, kind: Service}, {apiVersion: v1, kind: ServiceAccount}],
  placement: {replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted}}`)
	s.policy("job", "resourceSelectors: [{apiVersion: batch/v1, kind: Job}], "+toBoth)
	s.clusterPolicy("resourceSelectors: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: $NS}], " + toBoth)
	for name, spec := range map[string]string{
		"taken": toBoth, "frozen": toBoth, "lazy": lazily + toBoth, "nowhere": "propagateDeps: true, placement: {clusterAffinity: {clusterNames: [nowhere]}}",
	} {
		s.policy(name, "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: "+name+"}], "+spec)
	}
	s.awaitApplied(web, "service/web", "serviceaccount/web", "job/web", "clusterrole/$NS", "configmap/frozen")
	s.hub.delete("propagationpolicy/frozen")
	s.hub.awaitEvent("configmap/frozen", "Released")
	s.hub.awaitEvent(s.workOf("configmap/taken", "member1"), "NotApplied")
	s.hub.awaitEvent("configmap/nowhere", "NotScheduled")
	s.member1.await("clusterrole/$NS", "rules: [{resources: [pods]}]")
	s.member1.await(web, fmt.Sprintf(`{metadata: {annotations: {%s: "1"}}, spec: {template: {spec: {containers: [{resources: {requests: {cpu: 500m}}}]}}}}`, revisionAnnotation))
	s.awaitRest()

	writes := s.writes()
	s.settle()
	s.expectNone(writes())
	s.restart()
	s.awaitCounted("controller_runtime_reconcile_total", `controller="cluster"`)
	s.settle()
	s.expectNone(writes())
}
