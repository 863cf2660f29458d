package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/test/internal/testbed"
)

const toNowhere = "placement: {clusterAffinity: {clusterNames: [nowhere]}}"

// expireWarnings deletes the warnings about an object, which to a watch is the same as the end of their time to live.
func (c *cluster) expireWarnings(ref string) {
	c.s.t.Helper()
	object, list := c.locate(ref), &eventsv1.EventList{}
	must(c.s.t, c.Client.List(c.s.t.Context(), list, client.MatchingFields{
		"type": "Warning", "regarding.kind": object.GetKind(), "regarding.namespace": object.GetNamespace(), "regarding.name": object.GetName(),
	}))
	if len(list.Items) == 0 {
		c.s.t.Fatalf("%s has no warning", ref)
	}
	for _, event := range list.Items {
		must(c.s.t, c.Client.Delete(c.s.t.Context(), &event))
	}
}

// awaitRenewals has one more warning renewed. They go in order, so any that was due before has then been recorded.
func (s *sandbox) awaitRenewals() {
	s.t.Helper()
	const witness = "propagationpolicy/witness"
	s.policy("witness", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: none}], association: true, "+toMember1)
	s.hub.awaitEvent(witness, "Ignored")
	s.hub.expireWarnings(witness)
	s.hub.awaitEvent(witness, "Ignored")
}

func (c *cluster) expectEvents(ref, prefix string, want int) {
	c.s.t.Helper()
	got := slices.DeleteFunc(c.events(ref), func(event string) bool { return !strings.HasPrefix(event, prefix) })
	if len(got) != want {
		c.s.t.Fatalf("%s has the Events %q, want %d of %q", ref, got, want, prefix)
	}
}

func TestLastingWarningsAreRenewed(t *testing.T) {
	f := borrowFleet(t)
	unscheduled := func(t *testing.T) *sandbox {
		s := f.sandbox(t)
		s.hub.apply(configMapYAML("app", "1"))
		s.policy("app", selectConfigMaps+toNowhere)
		s.hub.awaitEvent(app, "NotScheduled")
		return s
	}

	t.Run("each time, and after a restart that repeats nothing", func(t *testing.T) {
		s := unscheduled(t)
		for range 2 {
			s.hub.expireWarnings(app)
			s.hub.awaitEvent(app, "NotScheduled")
		}
		s.awaitRest()
		writes := s.writes()
		s.restart()
		s.expectNone(writes())
		s.hub.expireWarnings(app)
		s.awaitRenewals()
		s.hub.expectEvents(app, "NotScheduled", 1)
	})

	t.Run("not for the Event of an earlier note", func(t *testing.T) {
		s := unscheduled(t)
		s.policy("app", selectConfigMaps+"schedulerName: other, "+toNowhere)
		s.hub.awaitEvent(app, "NotScheduled: Unsupported")
		s.hub.expireWarnings(app)
		s.awaitRenewals()
		s.hub.expectEvents(app, "NotScheduled", 1)
		s.hub.expectEvents(app, "NotScheduled: Unsupported", 1)
	})

	t.Run("not once it has ended", func(t *testing.T) {
		s := unscheduled(t)
		s.policy("app", selectConfigMaps+toMember1)
		s.awaitApplied(app)
		s.hub.expireWarnings(app)
		s.awaitRenewals()
		s.hub.expectEvents(app, "NotScheduled", 0)
	})

	t.Run("not for an object that has gone", func(t *testing.T) {
		s := f.sandbox(t)
		s.applyRules("{name: broken, when: objet, claim: deny}")
		s.hub.awaitEvent(rulesRef, "RulesRefused")
		s.hub.delete(rulesRef)
		s.eventually(func() error { return s.wantMetric(0, "tenure_rules_refused") }) // A load that is under way would warn anew.
		s.hub.expireWarnings(rulesRef)
		s.awaitRenewals()
		s.hub.expectEvents(rulesRef, "RulesRefused", 0)
	})

	t.Run("not over and over in a namespace that is being deleted", func(t *testing.T) {
		s, other := unscheduled(t), f.sandbox(t)
		s.hub.delete("namespace/$NS")
		s.eventually(func() error {
			if s.hub.trySecret() == nil {
				return errors.New("the namespace still takes new objects")
			}
			return nil
		})
		tries := follow(t, s.hub.Server, func(w testbed.Write) bool {
			return w.Resource == "events" && w.Verb == "create" && w.Namespace == s.ns
		})
		s.hub.expireWarnings(app)
		other.awaitRenewals()
		other.awaitRenewals()
		if got := tries(); len(got) > 1 {
			t.Errorf("want one try at most, got %v", got)
		}
	})
}

func TestPolicyIsToldOfDeniedClaims(t *testing.T) {
	f := borrowFleet(t)
	const (
		policy    = "clusterpropagationpolicy/$NS"
		system    = `ClaimDenied: Rule "system-namespaces"`
		elsewhere = `ClaimDenied: Rule "claimed-elsewhere"`
		selectors = "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {team: $NS}}}], "
	)
	configMap := func(namespace, name, label string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s, labels: {team: $NS, %s}}}", namespace, name, label)
	}

	t.Run("once for each rule, until its last object goes", func(t *testing.T) {
		s := f.sandbox(t)
		s.hub.apply(configMap("kube-system", "$NS-a", ""), configMap("kube-system", "$NS-b", ""),
			configMap("$NS", "app", "resourcetemplate.karmada.io/claimed-by: other"))
		s.clusterPolicy(selectors + toMember1)
		wantText(t, s.hub.awaitEvent(policy, system), "describe the hub itself", "tenure explain")
		s.hub.awaitEvent(policy, elsewhere)
		s.awaitRest()
		s.restart()
		s.awaitRenewals()
		s.hub.expectEvents(policy, "ClaimDenied", 2)

		s.hub.delete("configmap/kube-system/$NS-a")
		s.hub.apply(configMap("$NS", "app", ""))
		s.awaitApplied(app) // The watch has told of the deletion before.
		s.awaitIdle()
		s.hub.expireWarnings(policy)
		s.awaitRenewals()
		s.hub.expectEvents(policy, system, 1)
		s.hub.expectEvents(policy, elsewhere, 0)

		s.hub.delete("configmap/kube-system/$NS-b")
		s.hub.apply(configMap("$NS", "later", ""))
		s.awaitApplied("configmap/later")
		s.awaitIdle()
		s.hub.expireWarnings(policy)
		s.awaitRenewals()
		s.hub.expectEvents(policy, "ClaimDenied", 0)
	})

	t.Run("not again if its objects went while the controller was down", func(t *testing.T) {
		s := f.sandbox(t)
		s.hub.apply(configMap("kube-system", "$NS", ""))
		s.clusterPolicy(selectors + toMember1)
		s.hub.awaitEvent(policy, system)
		s.whileDown(func() { s.hub.delete("configmap/kube-system/$NS") })
		s.awaitRenewals()
		s.hub.expireWarnings(policy)
		s.awaitRenewals()
		s.hub.expectEvents(policy, system, 0)

		s.hub.apply(configMap("kube-system", "$NS", ""))
		s.hub.awaitEvent(policy, system)
	})

	t.Run("not if another policy holds the object, nor while it is being deleted", func(t *testing.T) {
		s := f.sandbox(t)
		s.setRules(`{name: not-that-one, when: "policy.metadata.name == 'denied'", claim: deny}`)
		s.policy("app", selectConfigMaps+toMember1)
		s.hub.patch("propagationpolicy/app", "metadata: {finalizers: [example.com/hold]}")
		t.Cleanup(func() { s.hub.patch("propagationpolicy/app", "metadata: {finalizers: null}") })
		s.policy("denied", selectConfigMaps+toMember1)
		s.settle()
		s.hub.apply(configMapYAML("app", "1"))
		s.awaitApplied(app)
		s.awaitRenewals()
		s.hub.expectEvents("propagationpolicy/denied", "ClaimDenied", 0)

		s.hub.delete("propagationpolicy/app")
		s.hub.awaitEvent("propagationpolicy/denied", `ClaimDenied: Rule "not-that-one"`)
		s.awaitRenewals()
		s.hub.expectEvents("propagationpolicy/app", "ClaimDenied", 0)
	})
}

func TestPolicyIsToldOfWhatIsReserved(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.clusterPolicy(`resourceSelectors: [{apiVersion: v1, kind: ConfigMap, namespace: $NS}, {apiVersion: v1, kind: ConfigMap, namespace: karmada-system},
  {apiVersion: v1, kind: Namespace, name: tenure-system}, {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster}], ` + toMember1)
	wantText(t, s.hub.awaitEvent("clusterpropagationpolicy/$NS", "Ignored: spec.resourceSelectors[1] has no effect"), "[2]", "[3]")

	s.hub.apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: tenure-system, name: $NS},
  spec: {` + selectConfigMaps + toMember1 + "}}")
	s.hub.awaitEvent("propagationpolicy/tenure-system/$NS", "Ignored: spec.resourceSelectors[0] has no effect")
}
