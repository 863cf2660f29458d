package engine_test

import (
	"fmt"
	"testing"
)

const (
	quota   = "ResourceQuota pods"
	barrier = "NetworkPolicy barrier"
)

var limits = []string{quota, barrier, "LimitRange small", "Role reader", "RoleBinding readers"}

// labelling is an override policy of either kind that labels all it reaches with its own kind.
func labelling(kind string) object {
	return obj(kind+" labelling", "spec: {overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {by: "+kind+"}}]}}]}")
}

func isOverridden(id, with, without string) effect {
	return effect{func(f *fleet) string {
		f.propagate(obj(id))
		f.apply(labelling("OverridePolicy"))
		return f.value("a", id, "metadata.labels.by")
	}, with, without}
}

var tenantEffects = map[string]effect{
	"override-selected":      isOverridden(settings, "OverridePolicy", absent),
	"no-overrides-of-access": isOverridden(quota, absent, "OverridePolicy"),
	"no-overrides-of-limits": isOverridden(barrier, absent, "OverridePolicy"),
	"no-claims-of-limits": {func(f *fleet) string {
		f.propagate(obj(barrier))
		f.apply(policy("mine", selecting(barrier), preempting, to("b")))
		return f.where(barrier)
	}, "a b", "b"},
	"take-limits-back-at-once": {func(f *fleet) string {
		f.apply(policy("mine", selecting(barrier), to("b")), obj(barrier))
		f.apply(clusterPolicy("limits", selecting(barrier), lazy))
		return f.where(barrier)
	}, "a b", "b"},
}

func TestANamespaceCannotLiftItsLimits(t *testing.T) {
	const labelled = "metadata: {labels: {team: a}}"
	for _, id := range limits {
		operators := clusterPolicy("limits", selecting(id))
		tenants := policy("mine", selecting(id), preempting, to("b"), "priority: 100", "suspension: {dispatching: true}")
		anyKind := policy("mine", "resourceSelectors: [{apiVersion: '*', kind: '*', labelSelector: {matchLabels: {team: a}}}]", to("b"))
		broken := obj("OverridePolicy broken", "spec: {overrideRules: [{overriders: {plaintext: [{operator: replace, path: /no/such, value: 1}]}}]}")
		invalid := obj("OverridePolicy invalid", "spec: {overrideRules: [{overriders: {plaintext: [{operator: add, path: nowhere, value: 1}]}}]}")
		limit := obj(id, labelled)
		for name, order := range map[string][]object{
			"by preempting":                    {operators, limit, tenants},
			"by waiting for the object":        {tenants, operators, limit},
			"by claiming before the operator":  {tenants, limit, operators},
			"by selecting any kind":            {anyKind, limit, operators},
			"with an override":                 {operators, limit, labelling("OverridePolicy")},
			"with an override that came first": {labelling("OverridePolicy"), tenants, limit, operators},
			"with an override that fails":      {broken, operators, limit},
			"with an override that is invalid": {invalid, operators, limit},
		} {
			t.Run(id+" "+name, func(t *testing.T) {
				f := newFleet(t)
				for _, o := range order {
					f.apply(o)
				}
				f.wantHolder(id, "limits")
				f.patch(id, "metadata: {labels: {edited: later}}")
				for _, member := range []string{"a", "b"} {
					f.want(member, id, "metadata.labels.edited", "later")
					f.want(member, id, "metadata.labels.by", absent)
				}
			})
		}
	}
}

func TestALimitThatLosesItsClusterPolicy(t *testing.T) {
	const (
		note    = `metadata.annotations["tenure.dev/previous-kind"]`
		binding = "ResourceBinding barrier-networkpolicy"
	)
	operators := clusterPolicy("limits", selecting(barrier), to("a"))
	for name, lose := range map[string]func(*fleet){
		"to a typo":     func(f *fleet) { f.apply(clusterPolicy("limits", selecting("NetworkPolicy barier"), to("a"))) },
		"to a deletion": func(f *fleet) { f.delete(hub, "ClusterPropagationPolicy limits") },
	} {
		start := func(f *fleet) {
			f.apply(operators, obj(barrier))
			f.apply(policy("mine", selecting(barrier), to("b")))
			lose(f)
			f.wantHolder(barrier, "")
			f.wantIn(barrier, "a")
		}
		outcomes{
			name + " stays until that is back": func(f *fleet) {
				start(f)
				f.apply(operators)
				f.wantHolder(barrier, "limits")
				f.want(hub, binding, note, absent)
			},
			name + " can be handed over": func(f *fleet) {
				start(f)
				f.patch(binding, "metadata: {annotations: {tenure.dev/previous-kind: null}}")
				f.wantHolder(barrier, "mine")
				f.wantIn(barrier, "b")
			},
		}.run(t)
	}
}

func TestWhatLimitsLeaveToOthers(t *testing.T) {
	outcomes{
		"the operator overrides a quota": func(f *fleet) {
			f.propagate(obj(quota))
			f.apply(labelling("ClusterOverridePolicy"), labelling("OverridePolicy"))
			f.want("a", quota, "metadata.labels.by", "ClusterOverridePolicy")
		},
		"a namespace sends and overrides its own network policy, and only sends its own role": func(f *fleet) {
			f.apply(policy("network", selecting(barrier)), policy("role", selecting("Role")), obj(barrier), obj("Role r"), labelling("OverridePolicy"))
			f.want("a", barrier, "metadata.labels.by", "OverridePolicy")
			f.want("a", "Role r", "metadata.labels.by", absent)
		},
		"a cluster policy that may not claim stands in nobody's way": func(f *fleet) {
			f.setRules(`{name: only-mine, when: "policy.metadata.name != 'mine'", claim: deny}`)
			f.apply(clusterPolicy("limits", selecting(barrier)), policy("mine", selecting(barrier)), obj(barrier))
			f.wantHolder(barrier, "mine")
		},
	}.run(t)
}

func TestLimitsAsDependencies(t *testing.T) {
	const role = "Role web"
	needsRole := "{name: roles, match: {kinds: [Deployment]}, depends: [{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, path: metadata.name}]}"
	outcomes{
		"a namespace's workload takes the operator's role to no other cluster": func(f *fleet) {
			f.setRules(needsRole)
			f.propagate(obj(role), to("a"))
			f.apply(policy("mine", selecting(web), "propagateDeps: true"), deployment(web, 1))
			f.wantIn(role, "a")
		},
		"a namespace cannot claim the role of the operator's workload": func(f *fleet) {
			f.setRules(needsRole)
			f.propagate(deployment(web, 1), to("a"), "propagateDeps: true")
			f.apply(obj(role), policy("mine", selecting(role), to("b")))
			f.wantIn(role, "a")
			f.wantHolder(role, "")
			f.delete(hub, "ClusterPropagationPolicy all")
			f.wantHolder(role, "")
		},
	}.run(t)
}

func TestAFailingOverrideRuleHoldsUpOneCopy(t *testing.T) {
	f := newFleet(t, fmt.Sprintf("{name: r, override: deny, when: %q}", "cluster.metadata.name == 'a' && object.missing == 1"))
	f.mayFail = true
	f.apply(labelling("OverridePolicy"))
	f.propagate(obj(settings))
	f.wantFailure("r", "missing")
	f.wantIn(settings, "b")
}

func TestACapOutlastsAHeldChangeThatRemovesTheCount(t *testing.T) {
	f := newFleet(t, `{name: cap, match: {kinds: [Deployment]}, set: [{path: spec.replicas, where: "value != null && value > 2", to: "2"}]}`)
	staged(f, "1h")
	f.wantIn(web, "a=2 b=2 c=2")
	f.unseen(func() { f.release("v2") })
	f.apply(obj("OverridePolicy uncounted", "spec: {overrideRules: [{overriders: {plaintext: [{operator: remove, path: /spec/replicas}]}}]}"))
	f.want("b", web, "spec.replicas", "2")
}
