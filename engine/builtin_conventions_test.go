package engine_test

import (
	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// verdictOn judges the copy of a Widget as a real member would: the kind has a status subresource, and nothing is assumed.
func verdictOn(f *fleet, status string) *model.Verdict {
	const id = "Widget w"
	f.propagate(obj(id), to("a"))
	if status != "" {
		f.report("a", id, status)
	}
	work := typed[workapi.Work](f.works()[0])
	plan := must(f.engine.PlanWork(apply.WorkState{
		ExpectsStatus: true, Now: f.now(), Work: work, Manifest: must(model.Manifest(work)), Copy: f.world.Get("a", refOf(id)),
		Cluster: model.NewCluster(typed[clusterapi.Cluster](f.world.Get(hub, refOf("Cluster a")))),
	}))
	return plan.Healthy
}

// decides tells which rules decide the health of a Widget with this status.
func decides(status, with, without string) effect {
	return effect{func(f *fleet) string { return join(verdictOn(f, status).Rules()...) }, with, without}
}

// conventionEffects are those of the rules for kinds that no rule names.
var conventionEffects = map[string]effect{
	"generation-not-observed":   judges("Widget w", "", "observedGeneration: '0'"),
	"condition-not-ready":       judges("Widget w", "", "conditions: [{type: Ready, status: 'False'}]"),
	"condition-not-ready-yet":   judges("Widget w", "", "conditions: [{type: Ready, status: 'False', reason: Creating}]"),
	"condition-reconciling":     judges("Widget w", "", "conditions: [{type: Reconciling, status: 'True'}]"),
	"condition-abnormal":        judges("Widget w", "", "conditions: [{type: Degraded, status: 'True'}]"),
	"condition-reports-trouble": judges("Widget w", "", "ancestors: [{conditions: [{type: Accepted, status: 'False'}]}]"),
	"condition-pending":         judges("Widget w", "", "conditions: [{type: Synced, status: 'False', reason: Pending}]"),
	"phase-failed":              judges("Widget w", "", "state: ERROR"),
	"part-failed":               judges("Widget w", "", "lastOperation: {state: Failed}"),
	"phase-in-progress":         judges("Widget w", "", "phase: Provisioning"),
	"paused-on-purpose":         judges("Widget w", "spec: {suspend: true}", "anything: 1"),
	"error-in-status":           judges("Widget w", "", "error: {message: no disk}"),
	"too-few-ready":             judges("Widget w", two, "readyReplicas: 1"),
	"fraction-not-ready":        judges("Widget w", "", "ready: 1/3"),
	"part-in-progress":          judges("Widget w", "", "lastOperation: {state: Processing}"),
	"earlier-generation":        judges("Widget w", "", "conditions: [{type: Ready, status: 'True', observedGeneration: 0}]"),

	"condition-stalled": decides("conditions: [{type: Stalled, status: 'True'}]", "condition-abnormal, condition-stalled", "condition-abnormal"),
	"no-status-yet":     decides("", "no-status-yet", "healthy-by-default"),
	"condition-ready":   decides("conditions: [{type: Ready, status: 'True'}]", "condition-ready, healthy-by-default", "healthy-by-default"),
}
