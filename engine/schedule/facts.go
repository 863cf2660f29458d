package schedule

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/slicesx"
)

// outageTaints are what a policy tolerates to say how long it bears an outage. Tenure never puts them on a Cluster.
var outageTaints = []corev1.Taint{
	{Key: "cluster.karmada.io/not-ready", Effect: corev1.TaintEffectNoExecute},
	{Key: "cluster.karmada.io/unreachable", Effect: corev1.TaintEffectNoExecute},
}

func tolerates(tolerations []corev1.Toleration, c *model.Cluster) bool {
	_, found := corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), c.Object().Spec.Taints, tolerations,
		func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, false)
	return !found
}

// toleratedFor returns the shortest time that a toleration of one of the taints gives, as for a Pod, and false if there is none.
func toleratedFor(tolerations []corev1.Toleration, taints ...corev1.Taint) (wait time.Duration, tolerated bool) {
	wait = eval.Forever
	for _, t := range tolerations {
		if slices.ContainsFunc(taints, func(taint corev1.Taint) bool { return t.ToleratesTaint(logr.Discard(), &taint, false) }) {
			tolerated = true
			if t.TolerationSeconds != nil && *t.TolerationSeconds < int64(wait/time.Second) {
				wait = time.Duration(max(*t.TolerationSeconds, 0)) * time.Second
			}
		}
	}
	if !tolerated {
		return 0, false
	}
	return wait, true
}

// BearsAnyOutage reports whether a placement tolerates a cluster that is down without a limit of time.
func BearsAnyOutage(placement *policyapi.Placement) bool {
	if placement == nil {
		return false
	}
	wait, _ := toleratedFor(placement.ClusterTolerations, outageTaints...)
	return wait == eval.Forever
}

// taintsView returns the value of `taints`.
func taintsView(c *model.Cluster, tolerations []corev1.Toleration, now time.Time) []any {
	return facts.Views(slicesx.Map(c.Object().Spec.Taints, func(taint corev1.Taint) facts.Taint {
		wait, _ := toleratedFor(tolerations, taint)
		since := cmp.Or(record.TaintedSince(c.Object(), taint), now)
		return facts.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect), Since: since, ToleratedFor: wait}
	}))
}

// readinessView returns the value of `readiness`. A cluster that has not been probed has never been ready.
func readinessView(c *model.Cluster, tolerations []corev1.Toleration) map[string]any {
	readiness := facts.Readiness{Since: c.Object().CreationTimestamp.UTC()}
	if since, probed := model.LastTransition(c); probed {
		readiness.Since = since
	}
	if wait, tolerated := toleratedFor(tolerations, outageTaints...); tolerated {
		readiness.ToleratedFor = &wait
	}
	return facts.View(readiness)
}

// FailoverView returns the value of `failover`.
func FailoverView(failover *policyapi.Failover) map[string]any {
	if failover == nil {
		return nil
	}
	view, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(failover.Normalized()) // It came from JSON.
	return view
}

// EvictionView returns the value of `eviction`. The task is nil once the copy has gone.
func EvictionView(ev *eval.Evaluator, eviction model.Eviction, task *bindingapi.EvictionTask) map[string]any {
	view := facts.Eviction{Rules: eviction.Rules, Reasons: eviction.Reasons, Since: eviction.Since}
	if view.Reasons == nil { // It may be from before rules had reasons.
		view.Reasons = ev.ReasonsOf(eviction.Rules)
	}
	if view.Reasons != nil {
		view.Reason = view.Reasons[0]
	}
	if task != nil {
		view.Leaving = true
		view.Since = cmp.Or(task.CreationTimestamp.UTC(), ev.Now())
		view.SuppressDeletion = task.SuppressDeletion
	}
	return facts.View(view)
}
