package e2e

import "testing"

const (
	policyFinalizer        = "karmada.io/propagation-policy-controller"
	clusterPolicyFinalizer = "karmada.io/cluster-propagation-policy-controller"
)

func TestKarmadasFinalizersHoldUpNoDeletion(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const policy, clusterPolicy, shared = "propagationpolicy/app", "clusterpropagationpolicy/$NS", "propagationpolicy/shared"
	const selectNothing = "resourceSelectors: [{apiVersion: v1, kind: ConfigMap, namespace: $NS, name: none}], "
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+toMember1)
	s.policy("shared", selectNothing+toMember1)
	s.clusterPolicy(selectNothing + toMember1)
	s.awaitApplied(app)
	binding, writes := s.bindingOf(app), s.hub.writesTo(policy)
	s.hub.patch(policy, "metadata: {finalizers: ["+policyFinalizer+"]}")
	s.hub.patch(shared, "metadata: {finalizers: ["+policyFinalizer+", karmada.io/other]}")
	s.hub.patch(clusterPolicy, "metadata: {finalizers: ["+clusterPolicyFinalizer+"]}")
	s.hub.patch(binding, "metadata: {finalizers: [karmada.io/binding-controller, karmada.io/binding-dependencies-distributor]}")

	s.hub.delete(clusterPolicy)
	s.hub.awaitGone(clusterPolicy)
	s.hub.delete(shared)
	s.hub.await(shared, "metadata: {finalizers: [karmada.io/other]}")
	s.hub.patch(shared, "metadata: {finalizers: null}")
	s.expectNone(writes())

	s.hub.delete(policy)
	s.hub.awaitGone(policy)
	s.hub.await(app, unclaimed)
	s.member1.expect(app, "")
	s.hub.delete(app)
	s.hub.awaitGone(binding)
}

// leavesFinalizers takes the cleaning of later marks as the sign that the deletion was seen.
func (b *companionBed) leavesFinalizers(*testing.T) {
	const policy = "propagationpolicy/default/leaving"
	b.hub.apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: leaving, namespace: default, finalizers: [` + policyFinalizer + `]},
  spec: {placement: {}, resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: none}]}}`)
	b.hub.delete(policy)
	b.hub.apply(companionMarked("later", "gone", "3"))
	b.awaitCleaned("configmap/later")
	b.hub.expect(policy, "metadata: {finalizers: ["+policyFinalizer+"]}")
	b.hub.patch(policy, "metadata: {finalizers: null}")
}
