package preview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
)

// Status is how one template is doing. It holds no value of the template.
type Status struct {
	Object model.Ref `json:"object"`
	// Health is Healthy only if every copy is, and nothing is left to do for the template as it is now.
	Health string `json:"health"`
	// State is that of the worst copy, or Unknown where Health is.
	State string `json:"state"`
	// Unjudged is set if it is Healthy only because no rule knows anything of it.
	Unjudged bool `json:"unjudged,omitempty"`
	// Missing is set if the template is not on the hub.
	Missing bool `json:"missing,omitempty"`
	// Problems are those of the object as a whole.
	Problems []model.Problem `json:"problems,omitempty"`
	// Ready and Replicas are the true totals, if the copies have a replica count.
	Ready    *int64 `json:"readyReplicas,omitempty"`
	Replicas *int64 `json:"replicas,omitempty"`
	// Copies are worst first, and those that are leaving last.
	Copies []CopyStatus `json:"copies"`
	// NotSent is set if the schedule rules keep it from some clusters, as they do a Job that has ended.
	NotSent *NotSent `json:"notSent,omitempty"`
	// OnlyOutage is set if all that is wrong with it is that some of its clusters are not ready.
	OnlyOutage bool `json:"-"`

	failsOver bool
}

// Word returns how the template is doing, as people are told.
func (s Status) Word() string {
	if s.Unjudged {
		return "applied"
	}
	return model.HealthWord(s.Health, s.State)
}

// FailedForGood returns a copy of the template as it is now whose failure, by the rules, does not mend itself, or nil.
// One that a failover is to replace does.
func (s Status) FailedForGood() *CopyStatus {
	if s.failsOver || s.Problems != nil {
		return nil
	}
	for _, c := range s.Copies {
		// The state is Failed also without a reason, and the reason also in a status that is out of date.
		if !c.Leaving && c.State == rules.ReasonFailed && c.Reason == rules.ReasonFailed {
			return &c
		}
	}
	return nil
}

// NotSent is where a template does not go although its policy wants it there, and by which rules.
type NotSent struct {
	Clusters []string `json:"clusters"`
	Rules    []string `json:"rules,omitempty"`
}

// CopyStatus is how a template is doing in one cluster.
type CopyStatus struct {
	model.CopyStatus
	Ready *int64 `json:"readyReplicas,omitempty"`
	// Message is what the healthy rules say of an unhealthy copy or, if they have no message, what the member does.
	Message string `json:"message,omitempty"`
	// FromBinding is set if only the binding was read, which names no rules and tells only failures from other ill health.
	FromBinding bool `json:"-"`
}

// Scope narrows [Fleet.Status]. Its zero value takes all that is propagated.
type Scope struct {
	// Objects are reported even if nothing propagates them.
	Objects            []model.Ref
	Namespace, Cluster string
}

func (s Scope) subjects(w *dryrun.World) []model.Ref {
	if s.Objects != nil {
		return s.Objects
	}
	return slices.DeleteFunc(w.Subjects(), func(ref model.Ref) bool { return !s.has(ref) })
}

func (s Scope) has(ref model.Ref) bool {
	return !ref.Reserved() && (s.Namespace == "" || ref.Namespace == s.Namespace)
}

// withApplications returns the subjects and, for a namespace, those elsewhere too, as an application can reach beyond it.
func (s Scope) withApplications(w *dryrun.World) []model.Ref {
	s.Namespace = ""
	return s.subjects(w)
}

func (s Scope) hasApplication(w *dryrun.World, app Application) bool {
	parts := slices.Collect(maps.Keys(w.Ledger().Parts(app.Application)))
	return slices.ContainsFunc(parts, s.has) && (s.Cluster == "" || slices.Contains(app.Clusters, s.Cluster))
}

// The reasons of a Status's own problems, beside those of the engine.
const (
	reasonNotFound  = "NotFound"
	reasonUnclaimed = "Unclaimed"
	reasonWaiting   = "Waiting"
	reasonPending   = "Pending"
	reasonMoving    = "Moving"
)

// Overview is how a hub's applications and objects are doing, the worst first.
type Overview struct {
	Outages      []Outage
	Applications []Application
	Objects      []Status
}

// Status reports on the hub as it is. It plans each template once and makes no
// write, so a copy counts only if its Work holds what the template, overrides and rules now ask for.
func (f Fleet) Status(scope Scope) (Overview, error) {
	w, err := f.hubWorld(scope.Cluster)
	if err != nil {
		return Overview{}, err
	}
	all := []Status{}
	var seen []sighting
	for _, ref := range scope.withApplications(w) {
		planned := w.Plan(ref)
		s := statusOf(planned, scope.Cluster)
		if planned.Plan != nil {
			seen = append(seen, sighting{ref: ref, template: planned.State.Template, trace: &planned.Plan.Trace, status: &s})
		}
		s.Unjudged = s.Health == workapi.Healthy && !hasOpinion(f.Rules.Program(), ref, s.Copies)
		if scope.Objects != nil || scope.has(ref) && propagated(planned) && (scope.Cluster == "" || len(s.Copies) > 0) {
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, worstFirst)
	outages := countOutages(outagesIn(w), all, scope)
	if scope.Objects != nil {
		return Overview{Outages: outages, Objects: all}, nil
	}
	apps := applicationsOf(w, seen)
	apps = slices.DeleteFunc(apps, func(app Application) bool { return !scope.hasApplication(w, app) })
	return Overview{Outages: outages, Applications: apps, Objects: all}, nil
}

func worstFirst(a, b Status) int { return badness[b.Word()] - badness[a.Word()] }

// Settled returns the hub once nothing is left to do.
func (f Fleet) Settled() (Fleet, error) {
	w, err := f.world(f.Rules)
	if err != nil {
		return f, err
	}
	_, err = w.Settle()
	f.Objects = map[string][]*unstructured.Unstructured{dryrun.Hub: w.List(dryrun.Hub)}
	return f, err
}

var badness = map[string]int{"unknown": 1, "progressing": 2, "paused": 3, "unhealthy": 4}

// hasOpinion reports whether more is known of a custom kind than that no guess of the general rules has found fault with it:
// a rule gives a reason to call it healthy, some rule names it, or one of the operator's reads a field of its status.
func hasOpinion(program *eval.Program, ref model.Ref, copies []CopyStatus) bool {
	if kinds.Builtin(ref.GroupKind()) {
		return true
	}
	fields := sets.New[string]()
	for _, c := range copies {
		if c.Reason != "" {
			return true
		}
		fields.Insert(slices.Collect(maps.Keys(c.Status))...)
	}
	return slices.ContainsFunc(program.For(ref, nil).Rules(rules.Healthy), func(rule *rules.Rule) bool {
		return rule.Match.IsNarrow() || !rule.Builtin && slices.ContainsFunc(fields.UnsortedList(), rule.Reads)
	})
}

func shrinkWaitsFor(p dryrun.Planned, cluster string) string {
	if p.Plan == nil {
		return ""
	}
	return p.Plan.Trace.Cluster(cluster).ShrinkWaitsFor
}

func propagated(p dryrun.Planned) bool {
	return p.Failure != nil || len(p.State.Works) > 0 || p.Plan.Trace.Holder != nil || p.Plan.Trace.Binding != ""
}

func statusOf(p dryrun.Planned, cluster string) Status {
	s := Status{Object: p.State.Ref, Health: workapi.Healthy, Missing: p.State.Template == nil, Problems: problemsOf(p), Copies: []CopyStatus{}}
	var leaving []CopyStatus
	uncounted := false // A dry run takes a copy for healthy, and knows nothing of its pods.
	for _, c := range copiesOf(p) {
		if cluster != "" && c.Cluster != cluster {
			continue
		}
		reported := CopyStatus{CopyStatus: c, Ready: readyIn(c)}
		if c.Leaving { // It counts for nothing, but the object is not done until it is replaced.
			leaving = append(leaving, reported)
			if in := p.Plan.Trace.Cluster(c.Cluster); in.AwaitsReplacement() {
				s.Problems = append(s.Problems, model.Problem{Reason: reasonMoving, Message: fmt.Sprintf("the copy that is leaving %s waits for %s", c.Cluster, in.WaitsFor)})
			}
			continue
		}
		if waitsFor := shrinkWaitsFor(p, c.Cluster); waitsFor != "" {
			message := fmt.Sprintf("%s keeps its replicas, and waits for %s", c.Cluster, waitsFor)
			s.Problems = append(s.Problems, model.Problem{Reason: reasonMoving, Message: message})
		}
		if reported.Ready != nil {
			s.Ready = new(ptr.Deref(s.Ready, 0) + *reported.Ready)
		}
		if c.Replicas != nil {
			s.Replicas = new(ptr.Deref(s.Replicas, 0) + int64(*c.Replicas))
		}
		uncounted = uncounted || c.Health == workapi.Healthy && reported.Ready == nil
		if c.Health == workapi.Unhealthy {
			reported.Message = cmp.Or(c.Message, complaint(c.Status))
		}
		s.Copies = append(s.Copies, reported)
	}
	if uncounted {
		s.Ready = nil
	}
	slices.SortStableFunc(s.Copies, func(a, b CopyStatus) int { return badness[b.Word()] - badness[a.Word()] })
	if len(s.Copies) > 0 {
		s.Health = s.Copies[0].Health
	} else if s.Problems == nil {
		s.Problems = []model.Problem{{Reason: model.ReasonNotApplied, Message: "it is not in " + cmp.Or(cluster, "any cluster")}}
	}
	if s.Health == workapi.Healthy && s.Problems != nil {
		s.Health = workapi.Unknown
	}
	s.State = s.Health
	if s.Health == workapi.Unhealthy {
		s.State = s.Copies[0].State
	}
	s.failsOver = slices.ContainsFunc(p.State.Bindings, func(b *bindingapi.ResourceBinding) bool {
		return b.Spec.Failover != nil && b.Spec.Failover.Application != nil
	})
	s.Copies = append(append(s.Copies, leaving...), notEmpty(p, cluster)...)
	s.NotSent = notSent(p)
	return s
}

// readyIn returns how many of a copy's replicas are ready, or nil if its status does not tell.
func readyIn(c model.CopyStatus) *int64 {
	ready, counted := c.Status["readyReplicas"].(int64)
	_, hasTotal := c.Status["replicas"]
	switch {
	case c.Replicas == nil:
		return nil
	case !counted && c.Serving > 0 && len(c.Status) > 0: // The kind has another word for them.
		return new(int64(c.Serving))
	case counted, hasTotal, c.Status["observedGeneration"] != nil:
		return &ready
	}
	return nil
}

// notEmpty returns the copies whose removal waits for what is in them. That is no fault of the object.
func notEmpty(p dryrun.Planned, cluster string) (copies []CopyStatus) {
	for _, w := range p.State.Works {
		in := model.ClusterOf(w)
		if p.State.Template != nil && model.WaitsUntilEmpty(w) && (cluster == "" || in == cluster) {
			copies = append(copies, CopyStatus{CopyStatus: model.CopyStatus{Cluster: in, Leaving: true, Health: workapi.Unknown, State: workapi.Unknown, Problem: problemOf(w)}})
		}
	}
	return copies
}

// problemOf returns why a Work's member has not done as it says, or nil.
func problemOf(w *workapi.Work) *model.Problem {
	if answer := model.Answer(w); answer != nil && answer.Status != metav1.ConditionTrue {
		return &model.Problem{Reason: answer.Reason, Message: answer.Message}
	}
	return nil
}

func notSent(p dryrun.Planned) *NotSent {
	if p.Plan == nil || !p.Plan.Trace.Pinned() {
		return nil
	}
	clusters := model.PassedOver(p.Plan.Trace.Clusters)
	if clusters == nil {
		return nil
	}
	return &NotSent{Clusters: clusters, Rules: p.Plan.Trace.Schedule.Denied}
}

// copiesOf goes by the Works where there is no plan for them.
func copiesOf(p dryrun.Planned) (copies []model.CopyStatus) {
	if p.Plan != nil && p.Plan.Trace.Binding != "" {
		return p.Plan.Trace.Copies
	}
	for _, w := range p.State.Works {
		copies = append(copies, model.CopyStatus{Cluster: model.ClusterOf(w), Health: workapi.Unknown, State: workapi.Unknown, Problem: problemOf(w)})
	}
	return copies
}

func isHeld(c model.ClusterTrace) bool { return c.HeldFor != "" }

func problemsOf(p dryrun.Planned) (problems []model.Problem) {
	add := func(reason, message string) {
		problems = append(problems, model.Problem{Reason: reason, Message: message})
	}
	if p.Failure != nil {
		add(model.ReasonRuleFailed, p.Failure.Error())
		return problems
	}
	t := &p.Plan.Trace
	switch {
	case p.State.Template == nil && t.Application != nil:
		add(model.ReasonHeld, "it was deleted, and "+slicesx.Find(t.Clusters, isHeld).Hold())
	case p.State.Template == nil && t.Unscheduled == nil:
		add(reasonNotFound, "it is not on the hub")
	case p.State.Template != nil && p.State.Template.GetDeletionTimestamp() != nil:
		add(model.ReasonDeleting, "it is being deleted")
	case t.Unscheduled != nil:
		problems = append(problems, *t.Unscheduled)
	case t.Waits() && t.Binding == "":
		add(reasonWaiting, fmt.Sprintf("%s waits to be activated", t.Holder))
	case t.Holder == nil && t.Binding == "" && len(p.Plan.Writes) == 0:
		add(reasonUnclaimed, "no policy claims it; tenure explain says why")
	case slices.ContainsFunc(t.Clusters, func(c model.ClusterTrace) bool {
		return c.Unrendered != nil && c.Unrendered.Reason == model.ReasonWriteFailed
	}):
		// Its copies say so.
	case slices.ContainsFunc(p.Plan.Writes, func(w model.Write) bool { return w.Verb != model.PatchStatus }):
		add(reasonPending, "the controller has not acted on the latest change yet")
	}
	for _, failure := range t.Failures {
		if !toldByACopy(t, failure) {
			add(model.ReasonRuleFailed, failure.Error())
		}
	}
	return problems
}

// toldByACopy reports whether a failure is the problem of some copy. That of a held one is its hold.
func toldByACopy(t *model.Trace, failure *model.RuleError) bool {
	ofHealth := func(c model.CopyStatus) bool {
		return ptr.Equal(c.Failure, failure) && c.Problem.Reason == model.ReasonRuleFailed
	}
	return t.StopsRendering(failure) || slices.ContainsFunc(t.Copies, ofHealth)
}

// complaint returns the message of the condition that changed last, and prefers one that is not True.
func complaint(status map[string]any) string {
	var held struct {
		Conditions []metav1.Condition `json:"conditions"`
	}
	_ = json.Unmarshal(tree.Encode(status), &held) // Conditions of another form have nothing to tell here.
	conditions := slices.DeleteFunc(held.Conditions, func(c metav1.Condition) bool {
		return c.Message == "" || c.Status == metav1.ConditionTrue && (c.Type == "Ready" || c.Type == "Available") // no complaint
	})
	if len(conditions) == 0 {
		return ""
	}
	isTrue := map[metav1.ConditionStatus]int{metav1.ConditionTrue: 1}
	c := slices.MaxFunc(conditions, func(a, b metav1.Condition) int {
		return cmp.Or(isTrue[b.Status]-isTrue[a.Status], a.LastTransitionTime.Compare(b.LastTransitionTime.Time))
	})
	return cmp.Or(c.Reason, c.Type) + ": " + c.Message
}
