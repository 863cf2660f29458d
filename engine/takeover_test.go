package engine_test

import "testing"

func TestTakeover(t *testing.T) {
	const (
		overwrite  = "conflictResolution: Overwrite"
		containers = "spec.template.spec.containers[*].name"
		revision   = `metadata.annotations["deployment.kubernetes.io/revision"]`
	)
	stranger := obj(web, "metadata: {labels: {old: x}, annotations: {deployment.kubernetes.io/revision: '9'}}",
		"spec: {replicas: 7, template: {spec: {containers: [{name: app, image: v0}, {name: sidecar, image: v0}]}}}")
	outcomes{
		"an unrelated object is never changed and never deleted": func(f *fleet) {
			f.applyAs("a", "kubectl", stranger)
			version := f.value("a", web, "metadata.resourceVersion")
			f.propagate(deployment(web, 1))
			f.want(hub, webBinding, appliedMessage, "not applied to a, as of "+string(f.world.State(refOf(web)).Inputs()))
			f.delete(hub, web)
			f.wantIn(web, "a=7")
			f.want("a", web, "metadata.resourceVersion", version)
		},
		"an object that replaced the copy is not deleted": func(f *fleet) {
			f.propagate(deployment(web, 1))
			f.unseen(func() { f.delete("a", web); f.applyAs("a", "kubectl", stranger) })
			f.delete(hub, web)
			f.wantIn(web, "a=7")
		},
		"Overwrite removes the old owner's fields but not a controller's or pruned ones": func(f *fleet) {
			f.applyAs("a", "kubectl", stranger)
			f.patchAs("a", "mesh", web, "metadata: {labels: {mesh: x}}")
			identity := f.value("a", web, "metadata.uid")
			f.propagate(deployment(web, 1), overwrite)
			f.want("a", web, containers, "app")
			f.want("a", web, "metadata.labels", `{"karmada.io/managed":"true","mesh":"x"}`)
			f.want("a", web, revision, "9")
			f.want("a", web, "metadata.uid", identity)
		},
		"Overwrite spares retained fields": func(f *fleet) {
			f.applyAs("a", "kubectl", stranger)
			f.propagate(deployment(web, 1, retainReplicas), overwrite)
			f.wantIn(web, "a=7 b=1")
		},
		"Overwrite takes an object without managedFields": func(f *fleet) {
			f.load(map[string][]object{hub: {obj("Cluster a")}, "a": {stranger}})
			f.propagate(deployment(web, 1), overwrite)
			f.want("a", web, containers, "app")
			f.want("a", web, `metadata.annotations["tenure.dev/taking-over"]`, absent)
		},
		"the template's annotation outranks the policy": func(f *fleet) {
			f.applyAs("a", "kubectl", stranger)
			f.propagate(deployment(web, 1, "annotations: {work.karmada.io/conflict-resolution: abort}"), overwrite)
			f.wantIn(web, "a=7 b=1")
			f.patch("ClusterPropagationPolicy all", "spec: {conflictResolution: Abort}")
			f.patch(web, "metadata: {annotations: {work.karmada.io/conflict-resolution: overwrite}}")
			f.wantIn(web, "a=1 b=1")
		},
	}.run(t)
}
