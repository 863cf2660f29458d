package engine_test

import "testing"

const preempting = "preemption: Always"

func TestClaims(t *testing.T) {
	byLabel := func(key string) string { return selecting("Deployment", "labelSelector: {matchLabels: {"+key+": x}}") }
	outcomes{
		"the other policy claims when the holder's label is removed": func(f *fleet) {
			f.apply(policy("one", byLabel("one"), to("a")), policy("two", byLabel("two"), to("b")), deployment(web, 1, "labels: {one: x, two: x}"))
			f.wantHolder(web, "one")
			f.patch(web, "metadata: {labels: {one: null}}")
			f.wantHolder(web, "two")
			f.wantIn(web, "b=1")
		},
		"a claim outlasts a better policy": func(f *fleet) {
			f.apply(policy("first", selecting("Deployment")), deployment(web, 1))
			f.apply(policy("better", selecting(web), "priority: 9"))
			f.wantHolder(web, "first")
		},
		"a closer selector wins, and then the first name": func(f *fleet) {
			f.apply(policy("a", selecting("Deployment")), policy("b", byLabel("one")), policy("d", selecting(web)), policy("c", selecting(web)),
				deployment(web, 1, "labels: {one: x}"))
			for _, next := range []string{"c", "d", "b", "a"} {
				f.wantHolder(web, next)
				f.delete(hub, "PropagationPolicy "+next)
			}
		},
		"the second preemptor takes over when the first is lowered": func(f *fleet) {
			f.apply(policy("five", selecting(web), preempting, "priority: 5"), policy("four", selecting(web), preempting, "priority: 4"), deployment(web, 1))
			f.wantHolder(web, "five")
			f.patch("PropagationPolicy five", "spec: {priority: 3}")
			f.wantHolder(web, "four")
		},
		"preemption keeps the binding and leaves no mark of the loser": func(f *fleet) {
			f.propagate(deployment(web, 1), "priority: 10")
			identity := f.value(hub, webBinding, "metadata.uid")
			f.apply(policy("own", selecting(web), preempting, to("b")))
			f.wantHolder(web, "own")
			f.wantHolder(webBinding, "own")
			f.want(hub, webBinding, "metadata.uid", identity)
			f.wantIn(web, "b=1")
		},
		"claims of a policy deleted while down are released at start": func(f *fleet) {
			f.propagate(deployment(web, 1))
			f.unseen(func() { f.delete(hub, "ClusterPropagationPolicy all") })
			f.restart()
			f.want(hub, web, "metadata.labels", absent)
			f.want(hub, web, "metadata.annotations", absent)
			f.wantHolder(webBinding, "")
		},
		"unclaimed Works are frozen until the template goes": func(f *fleet) {
			f.propagate(deployment(web, 1))
			f.delete(hub, "ClusterPropagationPolicy all")
			f.patch(web, "spec: {replicas: 5}")
			f.wantIn(web, "a=1 b=1")
			f.delete(hub, web)
			f.wantIn(web, "")
			f.want(hub, webBinding, "kind", gone)
		},
		"marks with another id name no holder": func(f *fleet) {
			f.apply(policy("named", selecting("Deployment")), policy("better", selecting(web)), deployment(web, 1,
				"labels: {propagationpolicy.karmada.io/permanent-id: old}", "annotations: {propagationpolicy.karmada.io/name: named}"))
			f.wantHolder(web, "better")
		},
		"a selector for another version selects nothing": func(f *fleet) {
			f.apply(policy("p", "resourceSelectors: [{apiVersion: apps/v1beta1, kind: Deployment}]"), deployment(web, 1))
			f.wantHolder(web, "")
		},
	}.run(t)
}
