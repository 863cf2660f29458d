package engine_test

import "testing"

func TestAComputedCount(t *testing.T) {
	const (
		id      = "Widget w"
		binding = "ResourceBinding w-widget"
		counted = "{name: counted, match: {kinds: [Widget]}, replicas: {count: 1 + object.spec.workers}}"
	)
	outcomes{
		"is in the binding, and is not divided": func(f *fleet) {
			f.setRules(counted)
			f.propagate(obj(id, "spec: {workers: 3}"), weighted(1, 1))
			f.want(hub, binding, "spec.replicas", "4")
			f.want(hub, binding, "spec.clusters[*].replicas", "4 4")
			f.want("b", id, "spec.workers", "3")
		},
		"follows the template": func(f *fleet) {
			f.setRules(counted)
			f.propagate(obj(id, "spec: {workers: 3}"), to("a"))
			f.patch(id, "spec: {workers: 1}")
			f.want(hub, binding, "spec.clusters[*].replicas", "2")
		},
		"must not be negative": func(f *fleet) {
			f.setRules(counted)
			f.propagate(obj(id, "spec: {workers: 3}"), to("a"))
			f.mayFail = true
			f.patch(id, "spec: {workers: -2}")
			f.want("a", id, "spec.workers", "3")
		},
		"must be a whole number": func(f *fleet) {
			f.setRules("{name: counted, match: {kinds: [Widget]}, replicas: {count: object.spec.workers}}")
			f.propagate(obj(id, "spec: {workers: 3}"), to("a"))
			f.mayFail = true
			f.patch(id, "spec: {workers: many}")
			f.want("a", id, "spec.workers", "3")
		},
		"that a member has raised holds up no move": func(f *fleet) {
			f.setRules(counted, "{name: scaled, match: {kinds: [Widget]}, retain: [spec.workers]}")
			f.apply(policy("p", selecting(id), to("a")), obj(id, "spec: {workers: 3}"))
			f.patchAs("a", "autoscaler", id, "spec: {workers: 9}")
			f.respec(to("b"))
			f.want("a", id, "kind", gone)
			f.want("b", id, "spec.workers", "3")
		},
	}.run(t)
}

func TestAStaleStatus(t *testing.T) {
	const id = "Widget w"
	outcomes{
		"is not so for a kind whose rule denies it": func(f *fleet) {
			f.setRules("{name: lazy, match: {kinds: [Widget]}, stale: deny}")
			f.propagate(obj(id), to("a"))
			f.report("a", id, "observedGeneration: 0")
			f.wantStates(id, "Healthy")
			f.want(hub, id, "status.observedGeneration", "1")
		},
		"makes a failure count as progress": func(f *fleet) {
			f.setRules("{name: hashed, match: {kinds: [Widget]}, when: \"observed.?status.?seen.orValue('') != 'new'\", stale: allow}")
			f.propagate(obj(id), to("a"))
			f.report("a", id, "seen: old, phase: Failed")
			f.wantStates(id, "Progressing")
			f.report("a", id, "seen: new")
			f.wantStates(id, "Failed")
		},
		"leaves the health unknown if its rule fails": func(f *fleet) {
			f.setRules("{name: broken, match: {kinds: [Widget]}, when: observed.status.missing, stale: allow}")
			f.propagate(obj(id), to("a"))
			f.mayFail = true
			f.report("a", id, "phase: Ready")
			f.wantStates(id, "Unknown")
		},
	}.run(t)
}
