package engine_test

import "testing"

func TestKarmadasFinalizersHoldUpNoDeletion(t *testing.T) {
	const finalizers = "metadata.finalizers"
	outcomes{
		"a policy keeps its finalizer until it is deleted": func(f *fleet) {
			const id = "ClusterPropagationPolicy all"
			f.propagate(deployment(web, 1))
			f.patch(id, "metadata: {finalizers: [karmada.io/cluster-propagation-policy-controller]}")
			f.want(hub, id, finalizers, `["karmada.io/cluster-propagation-policy-controller"]`)
			f.delete(hub, id)
			f.want(hub, id, finalizers, gone)
			f.wantIn(web, "a=1 b=1")
		},
		"another finalizer stays": func(f *fleet) {
			const id = "PropagationPolicy p"
			f.apply(policy("p", selecting(web)))
			f.patch(id, "metadata: {finalizers: [karmada.io/propagation-policy-controller, example.com/own]}")
			f.delete(hub, id)
			f.want(hub, id, finalizers, `["example.com/own"]`)
		},
		"a binding goes with its template": func(f *fleet) {
			f.propagate(deployment(web, 1))
			f.patch(webBinding, "metadata: {finalizers: [karmada.io/binding-controller, karmada.io/binding-dependencies-distributor]}")
			f.delete(hub, web)
			f.want(hub, webBinding, finalizers, gone)
		},
	}.run(t)
}
