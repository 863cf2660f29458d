package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// report is a member's controller writing a copy's status.
func (f *fleet) report(cluster, id, status string) {
	f.t.Helper()
	f.patchAs(cluster, "controller", id, "status: {"+status+"}")
}

// health returns that of each copy, as a plan has it.
func (f *fleet) health(id string) string {
	return f.ofCopies(id, func(c model.CopyStatus) string { return c.Health })
}

// states is health with the sorts of ill health told apart.
func (f *fleet) states(id string) string {
	return f.ofCopies(id, func(c model.CopyStatus) string { return c.State })
}

func (f *fleet) ofCopies(id string, text func(model.CopyStatus) string) string {
	return strings.Join(slicesx.Map(f.world.Plan(refOf(id)).Plan.Trace.Copies, text), " ")
}

// wantCounts checks a workload's replicas, and how many are updated and available.
func (f *fleet) wantCounts(want string) {
	f.t.Helper()
	var got []string
	for _, key := range []string{"replicas", "updatedReplicas", "availableReplicas"} {
		got = append(got, strings.Replace(f.value(hub, web, "status."+key), absent, "0", 1))
	}
	if strings.Join(got, " ") != want {
		f.t.Fatalf("the hub counts %v, want %s", got, want)
	}
}

func rolledOut(replicas int) string {
	return fmt.Sprintf("observedGeneration: 1, replicas: %d, updatedReplicas: %[1]d, readyReplicas: %[1]d, availableReplicas: %[1]d, "+
		"conditions: [{type: Available, status: 'True'}]", replicas)
}

const (
	available = "status.conditions[type=Available].status"
	started   = "startTime: '2000-01-01T00:00:05Z', "
	complete  = started + "active: null, succeeded: 1, completionTime: '2000-01-01T00:00:09Z', conditions: [{type: Complete, status: 'True'}]"
)

func TestStatus(t *testing.T) {
	running := func(f *fleet, replicas, each int, spec ...string) {
		f.propagate(deployment(web, replicas), spec...)
		f.report("a", web, rolledOut(each))
		f.report("b", web, rolledOut(each))
		f.want(hub, web, "status.observedGeneration", "1")
		f.want(hub, web, available, "True")
		f.want(hub, webBinding, "status.conditions[type=Healthy].message", "healthy in a, b")
	}
	notDone := func(f *fleet) {
		f.t.Helper()
		f.want(hub, web, "status.observedGeneration", absent)
		f.want(hub, web, available, "Unknown")
		if f.value(hub, webBinding, "status.conditions[type=Healthy].status") == "True" {
			f.t.Fatal("the binding is healthy")
		}
	}
	outcomes{
		"a copy without a status is taken for healthy, and gives the template none": func(f *fleet) {
			f.propagate(deployment(web, 2))
			f.want(hub, webBinding, "status.aggregatedStatus[*].health", "Healthy Healthy")
			f.want(hub, web, "status", absent)
		},
		"a copy that has been judged is not taken for healthy once its status is gone": func(f *fleet) {
			running(f, 2, 2)
			f.patchAs("a", "controller", web, "status: null")
			f.wantStates(web, "Progressing Healthy")
			f.want(hub, webBinding, "status.aggregatedStatus[*].health", "Unknown Healthy")
		},
		"shares add up": func(f *fleet) {
			running(f, 4, 2, even)
			f.wantCounts("4 4 4")
			f.want(hub, webBinding, "status.aggregatedStatus[*].status.readyReplicas", "2 2")
		},
		"a scale-up that cannot be placed is not done": func(f *fleet) {
			for _, name := range []string{"a", "b"} {
				f.patch("Cluster "+name, "status: {resourceSummary: {allocatable: {pods: '2', cpu: '9'}}}")
			}
			running(f, 4, 2, aggregated)
			f.patch(web, "spec: {replicas: 50}")
			notDone(f)
			f.wantCounts("4 4 4")
		},
		"copies that have not reported leave no old good news": func(f *fleet) {
			f.propagate(deployment(web, 2), to("a"))
			f.report("a", web, rolledOut(2))
			f.patch("ClusterPropagationPolicy all", "spec: {"+to("b")+"}")
			f.report("b", web, "replicas: 0")
			f.want(hub, web, "status.observedGeneration", absent)
		},
		"a frozen Work that lacks an edit is not applied": func(f *fleet) {
			running(f, 2, 2)
			f.patch("ClusterPropagationPolicy all", "spec: {dependentOverrides: [typo]}")
			f.patch(web, "spec: {paused: true}")
			notDone(f)
			f.want(hub, webBinding, "status.conditions[type=FullyApplied].status", "False")
		},
		"a condition about an earlier generation is no good news": func(f *fleet) {
			const widget = "Widget w"
			f.propagate(obj(widget), to("a"))
			f.patchAs("a", "controller", widget, "metadata: {generation: 2}, status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}")
			f.wantStates(widget, "Progressing")
		},
		"a surplus hides no lack": func(f *fleet) {
			running(f, 4, 2, even)
			f.report("a", web, rolledOut(3))
			f.report("b", web, rolledOut(1))
			f.wantCounts("4 3 3")
		},
		"duplicates have the replicas of the copy that is furthest off": func(f *fleet) {
			running(f, 10, 10)
			f.report("a", web, rolledOut(9))
			f.report("b", web, rolledOut(13))
			f.want(hub, web, "status.replicas", "13")
		},
		"duplicates count as the least advanced": func(f *fleet) {
			running(f, 3, 3)
			f.wantCounts("3 3 3")
			f.report("b", web, "replicas: 4, updatedReplicas: 1")
			f.wantCounts("4 1 3")
			f.want(hub, webBinding, "status.conditions[type=Healthy].message", "progressing in b (3 of 3 serving); healthy in a")
		},
		"copies that their members scale are done at their own counts": func(f *fleet) {
			f.propagate(deployment(web, 2, retainReplicas))
			f.patchAs("a", "hpa", web, "spec: {replicas: 7}, status: {"+rolledOut(7)+"}")
			f.patchAs("b", "hpa", web, "spec: {replicas: 1}, status: {"+rolledOut(1)+"}")
			f.wantCounts("2 2 2")
			f.report("a", web, "availableReplicas: 6")
			f.wantCounts("2 2 1")
		},
		"an unreachable member is not done, until it is back": func(f *fleet) {
			running(f, 2, 2)
			f.apply(readiness("b", "False"))
			notDone(f)
			f.apply(readiness("b", "True"))
			f.want(hub, web, "status.observedGeneration", "1")
		},
		"a suspended member is not done": func(f *fleet) {
			running(f, 2, 2)
			f.patch("ClusterPropagationPolicy all", "spec: {suspension: {dispatchingOnClusters: {clusterNames: [b]}}}")
			notDone(f)
		},
		"a copy that an override holds up is not done": func(f *fleet) {
			running(f, 2, 2)
			f.apply(overridePolicy("o", "b", "plaintext: [{path: /spec/no/such, operator: add, value: 1}]"))
			notDone(f)
		},
		"frozen copies are done only until the template is edited": func(f *fleet) {
			running(f, 2, 2)
			f.delete(hub, "ClusterPropagationPolicy all")
			f.want(hub, web, available, "True")
			f.patch(web, "spec: {paused: true}")
			notDone(f)
		},
		"a condition about an earlier generation is not believed": func(f *fleet) {
			f.propagate(obj("Widget w"), to("a"))
			f.report("a", "Widget w", "conditions: [{type: Ready, status: 'True', observedGeneration: 0}]")
			f.want(hub, "Widget w", "status.conditions[type=Ready].status", "Unknown")
		},
		"a condition that one copy lacks is unknown, and bad news comes first": func(f *fleet) {
			f.propagate(obj("Widget w"))
			f.report("a", "Widget w", "conditions: [{type: Ready, status: 'True'}, {type: Stalled, status: 'True', message: no quota}]")
			f.want(hub, "Widget w", "status.conditions[*].type", "Stalled Ready")
			f.want(hub, "Widget w", "status.conditions[*].message", "a: no quota b: the copy has no such condition")
		},
		"nulls and a huge field in a status come to rest": func(f *fleet) {
			f.propagate(obj("Widget w"), to("a"))
			f.applyAs("a", "controller", obj("Widget w", "status: {conditions: null, ratio: 1.0, list: [{at: null}], log: "+strings.Repeat("x", 40000)+"}"))
			f.want(hub, "ResourceBinding w-widget", "status.aggregatedStatus[*].status", `{"list":[{}],"ratio":1}`)
			f.want(hub, "ResourceBinding w-widget", "status.aggregatedStatus[*].health", "Healthy")
		},
		"a status that somebody writes on the hub is left to them": func(f *fleet) {
			template := deployment(web, 2, "managedFields: [{manager: kube-controller-manager, operation: Update, subresource: status, "+
				"apiVersion: apps/v1, fieldsType: FieldsV1, fieldsV1: {'f:status': {'f:replicas': {}}}}]")
			template.Object["status"] = map[string]any{"replicas": int64(9)}
			f.load(map[string][]object{hub: {obj("Cluster a"), template}})
			f.apply(policy("p", selecting(web)))
			f.report("a", web, rolledOut(2))
			f.want(hub, web, "status", `{"replicas":9}`)
		},
		"a status is no edit for a Lazy policy": func(f *fleet) {
			running(f, 2, 2)
			f.patch("ClusterPropagationPolicy all", "spec: {activationPreference: Lazy, "+to("a")+"}")
			f.report("a", web, "readyReplicas: 1")
			f.wantIn(web, "a=2 b=2")
		},
		"a Job is complete once it is everywhere, and stays so": func(f *fleet) {
			f.propagate(obj("Job j"))
			f.report("a", "Job j", complete)
			f.report("b", "Job j", started+"active: 1")
			f.want(hub, "Job j", "status.conditions", absent)
			f.report("b", "Job j", complete)
			f.want(hub, "Job j", "status.conditions[*].type", "SuccessCriteriaMet Complete")
			finished := f.value(hub, "Job j", "status")
			f.report("b", "Job j", "active: 1, succeeded: 5, conditions: null, completionTime: null")
			f.want(hub, "Job j", "status", finished)
		},
		"a Job is suspended only while it is everywhere, and can still end": func(f *fleet) {
			const suspended = "conditions: [{type: Suspended, status: 'True'}]"
			f.propagate(obj("Job j"))
			f.report("a", "Job j", suspended)
			f.want(hub, "Job j", "status.conditions", absent)
			f.report("b", "Job j", suspended)
			f.want(hub, "Job j", "status.conditions[*].type", "Suspended")
			f.report("b", "Job j", "conditions: [{type: Suspended, status: 'False'}]")
			f.want(hub, "Job j", "status.conditions", absent)
			f.report("b", "Job j", suspended)
			f.report("a", "Job j", started+"conditions: [{type: Failed, status: 'True'}]")
			f.want(hub, "Job j", "status.conditions[*].type", "FailureTarget Failed")
			f.report("a", "Job j", suspended)
			f.want(hub, "Job j", "status.conditions[*].type", "FailureTarget Failed")
		},
		"a Job fails with one copy, and no count falls": func(f *fleet) {
			f.propagate(obj("Job j"))
			f.report("a", "Job j", started+"active: 1, failed: 3")
			f.report("a", "Job j", "failed: 1")
			f.report("b", "Job j", started+"failed: 1, conditions: [{type: Failed, status: 'True', message: too often}]")
			f.want(hub, "Job j", "status.conditions[*].type", "FailureTarget Failed")
			f.want(hub, "Job j", "status.conditions[type=Failed].message", "b: too often")
			f.want(hub, "Job j", "status.failed", "3")
			f.want(hub, "Job j", "status.active", absent)
		},
	}.run(t)
}

func TestAFailingHealthOrStatusRuleHoldsUpNoManifest(t *testing.T) {
	for rule, health := range map[string]string{
		"{name: broken, when: observed.nope, healthy: deny}":                         "Unknown",
		"{name: broken, status: [{path: status.x, to: object.nope}]}":                "Healthy",
		"{name: broken, status: [{path: status.x, to: object.status.replicas + 1}]}": "Healthy", // It cannot read its own output.
	} {
		t.Run(rule, func(t *testing.T) {
			f := newFleet(t, rule)
			f.mayFail = true
			f.propagate(deployment(web, 1), to("a"))
			f.report("a", web, rolledOut(1))
			f.patch(web, "metadata: {labels: {version: two}}")
			f.wantFailure("broken", "no such key")
			f.want("a", web, "metadata.labels.version", "two")
			f.want(hub, webBinding, "status.aggregatedStatus[*].health", health)
		})
	}
}

func TestACustomKindLooksDoneOnlyWhenItsCopiesAreHealthy(t *testing.T) {
	const widget = "Widget w"
	for name, c := range map[string]struct{ status, want string }{
		"it works":              {"phase: Up", absent},
		"it is starting":        {"phase: Starting", "Reconciling"},
		"it has failed":         {"phase: Down, conditions: [{type: Available, status: 'False'}]", "Reconciling Available"},
		"it is paused":          {"phase: Asleep", absent},
		"Ready says it already": {"phase: Starting, conditions: [{type: Ready, status: 'False'}]", "Ready"},
		"so does Stalled":       {"phase: Down, conditions: [{type: Stalled, status: 'True'}]", "Stalled"},
	} {
		t.Run(name, func(t *testing.T) {
			const deny = `{name: %s, match: {kinds: [Widget]}, when: "observed.?status.?phase.orValue('') == '%s'", healthy: deny, reason: %s}`
			f := newFleet(t, fmt.Sprintf(deny, "starting", "Starting", "Progressing"),
				fmt.Sprintf(deny, "down", "Down", "Failed"), fmt.Sprintf(deny, "asleep", "Asleep", "Paused"))
			f.propagate(obj(widget), to("a"))
			f.report("a", widget, c.status)
			f.want(hub, widget, "status.conditions[*].type", c.want)
		})
	}
}
