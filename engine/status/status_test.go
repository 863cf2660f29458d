package status

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func cluster(name string, ready metav1.ConditionStatus) *model.Cluster {
	c := &clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	c.Status.Conditions = []metav1.Condition{{Type: clusterapi.Ready, Status: ready}}
	return model.NewCluster(c)
}

// copyIn returns one that is applied and healthy, after some edits.
func copyIn(name string, edits ...func(*model.Copy)) *model.Copy {
	w := &workapi.Work{ObjectMeta: metav1.ObjectMeta{Namespace: karmada.WorkNamespace(name)}}
	w.Status.Conditions = []metav1.Condition{{Type: workapi.Applied, Status: metav1.ConditionTrue}}
	w.Status.ManifestStatuses = record.Report{}.After(workapi.ManifestStatus{Health: workapi.Healthy})
	c := &model.Copy{Cluster: cluster(name, metav1.ConditionTrue), Phase: model.PhaseWanted, Work: w}
	for _, edit := range edits {
		edit(c)
	}
	return c
}

func unhealthy(c *model.Copy) { c.Work.Status.ManifestStatuses[0].Health = workapi.Unhealthy }
func changed(c *model.Copy)   { c.Changed = true }
func held(c *model.Copy)      { c.Phase = model.PhaseHeld }
func notStored(c *model.Copy) {
	c.Unrendered = &model.Problem{Reason: model.ReasonWriteFailed, Message: "the hub does not store the Work: too large"}
}

func refused(c *model.Copy) {
	c.Work.Status.Conditions[0].Status = metav1.ConditionFalse
	c.Work.Status.Conditions[0].Reason = model.ReasonRefused
}

func suspended(c *model.Copy) {
	c.Work.Status.Conditions[0].Status = metav1.ConditionFalse
	c.Work.Status.Conditions[0].Reason = model.ReasonSuspended
}

func TestOldGoodNewsDoesNotCount(t *testing.T) {
	type state struct {
		applied        bool
		health, reason string
	}
	unapplied := func(reason string) state { return state{false, workapi.Unknown, reason} }
	ruleFails := func(c *model.Copy) {
		c.Work.Status.ManifestStatuses = record.Report{Failure: &model.RuleError{Rule: "r"}}.After(workapi.ManifestStatus{Health: workapi.Healthy})
	}
	for name, c := range map[string]struct {
		edit func(*model.Copy)
		want state
	}{
		"healthy":                  {func(*model.Copy) {}, state{true, workapi.Healthy, ""}},
		"unhealthy":                {unhealthy, state{true, workapi.Unhealthy, ""}},
		"no Work":                  {func(c *model.Copy) { c.Work = nil }, unapplied(model.ReasonNotApplied)},
		"a new manifest":           {changed, unapplied(model.ReasonNotApplied)},
		"an answer to an old spec": {func(c *model.Copy) { c.Work.Generation++ }, unapplied(model.ReasonNotApplied)},
		"frozen, and outdated":     {func(c *model.Copy) { c.Outdated = true }, unapplied(model.ReasonNotApplied)},
		"a change is held back":    {held, unapplied(model.ReasonHeld)},
		"the member refuses":       {refused, unapplied(model.ReasonRefused)},
		"the hub refuses":          {notStored, unapplied(model.ReasonWriteFailed)},
		"the cluster is down":      {func(c *model.Copy) { c.Cluster = cluster("a", metav1.ConditionFalse) }, state{true, workapi.Unknown, model.ReasonUnreachable}},
		"no report yet":            {func(c *model.Copy) { c.Work.Status.ManifestStatuses = nil }, state{true, workapi.Unknown, model.ReasonHealthUnknown}},
		"a healthy rule fails":     {ruleFails, state{true, workapi.Unknown, model.ReasonRuleFailed}},
	} {
		s := statusOf(copyIn("a", c.edit))
		got := state{applied: s.Applied, health: s.Health}
		if s.Problem != nil {
			got.reason = s.Problem.Reason
		}
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func reportOf(copies ...*model.Copy) Report {
	return Report{Holder: new(model.PolicyRef("shop", "p")), Copies: copies, Statuses: Of(copies), Now: now}
}

func newBinding() *bindingapi.ResourceBinding {
	return &bindingapi.ResourceBinding{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}}
}

// written returns the binding after the one write that there must be.
func written(t *testing.T, writes []model.Write) *bindingapi.ResourceBinding {
	t.Helper()
	if len(writes) != 1 {
		t.Fatalf("got %d writes, want 1", len(writes))
	}
	return model.AsBinding(writes[0].After)
}

// reasonsOf returns those of Scheduled, FullyApplied and Healthy.
func reasonsOf(b *bindingapi.ResourceBinding) (reasons []string) {
	for _, conditionType := range []string{bindingapi.Scheduled, bindingapi.FullyApplied, bindingapi.Healthy} {
		reasons = append(reasons, meta.FindStatusCondition(b.Status.Conditions, conditionType).Reason)
	}
	return reasons
}

func TestConditionsOfABinding(t *testing.T) {
	const success, unknown = model.ReasonSuccess, model.ReasonHealthUnknown
	unmet := reportOf(copyIn("a"))
	unmet.Placement.Problem = &model.Problem{Reason: model.ReasonUnschedulable}
	for name, c := range map[string]struct {
		report Report
		want   []string
	}{
		"all is well":              {reportOf(copyIn("a"), copyIn("b")), []string{success, success, success}},
		"the worst health counts":  {reportOf(copyIn("a", refused), copyIn("b", unhealthy)), []string{success, model.ReasonNotApplied, model.ReasonUnhealthy}},
		"a change is held back":    {reportOf(copyIn("a"), copyIn("b", held)), []string{success, model.ReasonHeld, unknown}},
		"a fault outranks a hold":  {reportOf(copyIn("a", notStored), copyIn("b", held)), []string{success, model.ReasonWriteFailed, unknown}},
		"in no cluster":            {reportOf(), []string{success, model.ReasonNotApplied, unknown}},
		"the placement is not met": {unmet, []string{model.ReasonUnschedulable, success, unknown}},
	} {
		t.Run(name, func(t *testing.T) {
			b := written(t, OfBinding(newBinding(), c.report))
			if got := reasonsOf(b); !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
			c.report.Now = now.Add(time.Hour)
			if OfBinding(b, c.report) != nil {
				t.Error("it is written again at rest")
			}
		})
	}
}

func TestOnlyTheFirstStatusWaitsForAnswers(t *testing.T) {
	awaited := reportOf(copyIn("a", changed))
	if OfBinding(newBinding(), awaited) != nil {
		t.Error("a new binding gets a status before its Work has answered")
	}
	applied := written(t, OfBinding(newBinding(), reportOf(copyIn("a"))))
	if written(t, OfBinding(applied, awaited)).Status.AggregatedStatus[0].Applied {
		t.Error("the binding goes on saying that the copy is applied")
	}
}

// A tool that reads bindings may take Unhealthy for a failure, and Unknown of a copy that is not applied too.
func TestOnlyAFailureLooksLikeOne(t *testing.T) {
	applied := written(t, OfBinding(newBinding(), reportOf(copyIn("a"))))
	for name, c := range map[string]struct {
		report Report
		want   string
	}{
		"a change is on its way": {reportOf(copyIn("a", changed)), ""},
		"a change is held back":  {reportOf(copyIn("a", held)), ""},
		"it is suspended":        {reportOf(copyIn("a", suspended)), ""},
		"the member refuses it":  {reportOf(copyIn("a", refused)), workapi.Unknown},
		"it has failed":          {reportOf(copyIn("a", unhealthy)), workapi.Unhealthy},
	} {
		if got := written(t, OfBinding(applied, c.report)).Status.AggregatedStatus[0].Health; got != c.want {
			t.Errorf("%s: the health is %q, want %q", name, got, c.want)
		}
	}
}

func TestStoppedTakesGoodNewsBack(t *testing.T) {
	problem := model.Problem{Reason: model.ReasonRuleFailed}
	well := written(t, OfBinding(newBinding(), reportOf(copyIn("a"))))
	b := written(t, Stopped(well, problem, now))
	if got := reasonsOf(b); !slices.Equal(got, []string{problem.Reason, problem.Reason, model.ReasonHealthUnknown}) {
		t.Errorf("got the reasons %v", got)
	}
	if got := b.Status.AggregatedStatus[0]; got.Applied || got.Health != workapi.Unknown {
		t.Errorf("the copy is %+v", got)
	}
	if Stopped(b, problem, now.Add(time.Hour)) != nil {
		t.Error("it is written again at rest")
	}
}
