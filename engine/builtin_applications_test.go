package engine_test

import "tenure.dev/tenure/engine/model"

// judges gives a copy a status that only one rule objects to.
func judges(id, fields, status string) effect {
	return effect{func(f *fleet) string {
		f.propagate(obj(id, fields), to("a"))
		f.report("a", id, status)
		return f.health(id)
	}, "Unhealthy", "Healthy"}
}

// tells is judges for a rule that says more of a copy that is otherwise only progressing.
func tells(id, fields, status, state string) effect {
	return effect{func(f *fleet) string {
		f.propagate(obj(id, fields), to("a"))
		f.report("a", id, status)
		return f.states(id)
	}, state, "Progressing"}
}

// gathers gives the copies in a and b a status each, and reads the template's.
func gathers(id, fields, inA, inB, path, with, without string, spec ...string) effect {
	return effect{func(f *fleet) string {
		f.propagate(obj(id, fields), spec...)
		f.report("a", id, inA)
		f.report("b", id, inB)
		return f.value(hub, id, "status."+path)
	}, with, without}
}

func brings(id, fields, dependency string) effect {
	return effect{func(f *fleet) string {
		f.apply(obj(dependency))
		f.propagate(obj(id, fields), to("a"), withDependencies)
		return f.where(dependency)
	}, "a", ""}
}

const (
	two       = "spec: {replicas: 2}"
	pullsWith = "spec: {imagePullSecrets: [{name: s}]}"
	observed  = "observedGeneration: 1, "
)

// applicationEffects are those of the rules for health, status and dependencies.
var applicationEffects = map[string]effect{
	"healthy-by-default": {func(f *fleet) string {
		f.propagate(obj("Widget w"), to("a"))
		f.report("a", "Widget w", "anything: 1")
		return f.health("Widget w")
	}, "Healthy", "Unhealthy"},
	"workload-not-started":    judges("DaemonSet d", "", "numberReady: 0"),
	"replicas-unavailable":    judges("ReplicaSet r", two, observed+"replicas: 2, availableReplicas: 1"),
	"deployment-rolling-out":  judges(web, two, observed+"replicas: 3, updatedReplicas: 2, availableReplicas: 2"),
	"statefulset-rolling-out": judges("StatefulSet s", two, observed+"replicas: 2, updatedReplicas: 1, availableReplicas: 2"),
	"daemonset-rolling-out":   judges("DaemonSet d", "", observed+"desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1"),
	"pod-not-ready":           judges("Pod p", "", "phase: Running, conditions: [{type: Ready, status: 'False'}]"),
	"no-address":              judges("Service s", "spec: {type: LoadBalancer}", "loadBalancer: {}"),
	"claim-not-bound":         judges("PersistentVolumeClaim c", "", "phase: Pending"),
	"autoscaler-cannot-scale": judges("HorizontalPodAutoscaler h", "", "conditions: [{type: ScalingActive, status: 'False', reason: FailedGetResourceMetric}]"),
	"autoscaler-not-started":  judges("HorizontalPodAutoscaler h", "", "desiredReplicas: 0"),
	"deployment-paused":       tells(web, "spec: {replicas: 2, paused: true}", observed+"replicas: 2, availableReplicas: 2", "Paused"),
	"deployment-stuck":        tells(web, two, observed+"conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]", "Failed"),
	"pods-refused":            tells(web, two, observed+"conditions: [{type: ReplicaFailure, status: 'True'}]", "Failed"),
	"pod-failed":              tells("Pod p", "", "phase: Failed", "Failed"),
	"claim-lost":              tells("PersistentVolumeClaim c", "", "phase: Lost", "Failed"),
	"claim-waits-for-a-pod":   tells("PersistentVolumeClaim c", "spec: {storageClassName: local}", "phase: Pending", "Paused"),
	"job-failed": {func(f *fleet) string {
		f.propagate(obj("Job j"), to("a"))
		f.report("a", "Job j", "conditions: [{type: Failed, status: 'True'}]")
		return f.ofCopies("Job j", func(c model.CopyStatus) string { return c.Reason })
	}, "Failed", ""},
	"shrink-when-replaced": {func(f *fleet) string {
		f.apply(policy("p", selecting(web), weighted(3, 1)), deployment(web, 4))
		f.respec(weighted(1, 3))
		return f.where(web)
	}, "a=1 b=3", "a=3 b=3"},
	"budget-not-met": judges("PodDisruptionBudget b", "", "currentHealthy: 1, desiredHealthy: 2"),

	"observed-generation": gathers("Widget w", "", "observedGeneration: 1", "observedGeneration: 1", "observedGeneration", "1", absent),
	"gather-conditions": gathers("Widget w", "", "conditions: [{type: Ready, status: 'True'}]",
		"conditions: [{type: Ready, status: 'False', message: no disk}]", "conditions[type=Ready].message", "b: no disk", absent),
	"conditions-without-reconciling": gathers(web, two, "observedGeneration: 1", "observedGeneration: 0", "conditions[*].type", absent, "Reconciling"),
	"hub-owned-status": gathers("Namespace n", "", "conditions: [{type: X, status: 'True'}]", "conditions: [{type: X, status: 'True'}]",
		"conditions[*].type", absent, "X"),
	"divided-counts":    gathers(web, "spec: {replicas: 4}", "readyReplicas: 3", "readyReplicas: 1", "readyReplicas", "3", absent, even),
	"duplicated-counts": gathers(web, two, "readyReplicas: 2", "readyReplicas: 1", "readyReplicas", "1", absent),
	"statefulset-revisions": gathers("StatefulSet s", two, "currentRevision: new, updateRevision: new", "currentRevision: old, updateRevision: new",
		"currentRevision", "old", absent),
	"daemonset-counts":  gathers("DaemonSet d", "", "numberAvailable: 2", "numberAvailable: 3", "numberAvailable", "5", absent),
	"budget-counts":     gathers("PodDisruptionBudget b", "", "currentHealthy: 1", "disruptedPods: {p: '2000-01-01T00:00:00Z'}", `disruptedPods["b/p"]`, "2000-01-01T00:00:00Z", absent),
	"autoscaler-counts": gathers("HorizontalPodAutoscaler h", "", "currentReplicas: 2", "currentReplicas: 3", "currentReplicas", "5", absent),
	"cronjob-status":    gathers("CronJob c", "", "active: [{name: one}]", "active: [{name: two}]", "active[*].name", "one two", absent),
	"load-balancer-addresses": gathers("Ingress i", "", "loadBalancer: {ingress: [{ip: 192.0.2.1, ports: [{port: 443}]}]}",
		"loadBalancer: {ingress: [{ip: 192.0.2.1, ports: [{port: 80}]}]}", "loadBalancer.ingress[*].ports[*].port", "80 443", absent),
	"pod-status":   gathers("Pod p", "", "phase: Succeeded", "phase: Running", "phase", "Running", absent),
	"volume-phase": gathers("PersistentVolumeClaim c", "", "phase: Bound", "phase: Lost", "phase", "Lost", absent),
	"job-status":   gathers("Job j", "", "active: 1", "active: 2", "active", "3", absent),

	"workload-dependencies":       brings(web, "spec: {template: {"+pullsWith+"}}", "Secret s"),
	"cronjob-dependencies":        brings("CronJob c", "spec: {jobTemplate: {spec: {template: {"+pullsWith+"}}}}", "Secret s"),
	"pod-dependencies":            brings("Pod p", pullsWith, "Secret s"),
	"ingress-dependencies":        brings("Ingress i", "spec: {tls: [{hosts: [a]}, {secretName: s}]}", "Secret s"),
	"service-import-dependencies": brings("ServiceImport db", "", "Service derived-db"),
}
