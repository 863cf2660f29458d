// Package apply plans one Work for its member. In go the Work, its Cluster and the member's copy; out
// comes one request to the member or, once none is needed, the writes to the Work. It asks the
// retain, prune, takeover, recreate, replicas, healthy and delete rules, and needs nothing else of the hub.
//
// Unlike most appliers it does not compare the copy with the manifest, whose values a server may store in another form.
// It keeps a receipt of the last write, with the values as they were stored, and sends nothing while that still holds.
//
// Where the member refuses an apply, it falls back on a plain create or update.
package apply

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/contents"
	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/merge"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
)

// WorkState is all that bears on one Work.
type WorkState struct {
	Work *workapi.Work
	// Manifest is the Work's, as [model.Manifest] returns it, or nil if that fails.
	Manifest *unstructured.Unstructured
	// Cluster is nil if it is gone.
	Cluster *model.Cluster
	// Copy is the member's object of that name, whoever owns it, or nil.
	Copy *unstructured.Unstructured
	// Deleted is the copy as it was last seen, if its deletion was watched. Its status may be newer than the Work's.
	Deleted *unstructured.Unstructured
	// Resource is the member's plural for the kind, if known.
	Resource string
	// ExpectsStatus is set if the member has a status subresource for the kind.
	ExpectsStatus bool
	// Problem is set if the member could not be read or refused a write.
	Problem *model.Problem
	// WriteFailed is set if the Problem is that of a write, so the member is known to lack the manifest.
	WriteFailed bool
	// Swept is set if the Work is being deleted with its namespace or its CRD. It matters only to one that was written by hand.
	Swept bool
	// Now stamps what changes, and is the time of `elapsed`. Since, if set, gives a timestamp's age in its place.
	Now   time.Time
	Since *func(time.Time) time.Duration
	// AssumeHealthy takes a copy with no status and no earlier verdict for healthy, as a dry run must: it has no controllers to write one.
	AssumeHealthy bool

	// WorkFor returns the cluster's Work for another object, or nil.
	WorkFor func(model.Ref) *workapi.Work
	// DataUnknown is set if the member does not tell of its claims, volumes or pods.
	DataUnknown bool

	// What was read in the member, or nil.
	data, owned *[]model.Data
	along       *[]contents.Along
	pods        *contents.Troubles

	applied  bool      // Copy is the member's answer to this manifest
	raised   bool      // the count that the Work asks for has been sent
	fallback *fallback // set once a write of this manifest has been refused
	lacks    *[]string // the fields for which it was
	serves   *[]string // the kind's versions in the member, if the manifest's is not among them

	acceptsApply bool          // a dry run has shown so, for a copy that had plain updates
	verification *verification // what dry runs have shown of the copy's values
}

// WorkPlan is the next step for one Work: one request to the member, or else writes to the hub.
type WorkPlan struct {
	// Send is the request. Plan again with its outcome, from [WorkState.After] or [WorkState.AfterRefusal].
	// An Apply is forced, and conditional on the uid and resourceVersion in it. Without them it must create.
	// A Create or an Update must be sent with strict field validation.
	Send *model.Write
	// DryRun is set if Send only asks whether the member would accept it.
	DryRun bool
	// Survey is what to read in the member before planning again. The plan then has nothing else.
	Survey *Survey
	// Cascade is how to send a Delete. In the foreground, its outcome is what is left of the copy.
	Cascade metav1.DeletionPropagation
	// Writes are to the Work.
	Writes []model.Write
	// Removes is set if the plan ends the Work or its hold on the copy.
	// Carry it out only if the state was read live.
	Removes bool
	// Repairs is set if Send only undoes a change that was made in the member.
	Repairs bool

	// Again is when to plan again although nothing has changed, or zero.
	Again time.Time

	// Retained are the fields where the member's value stands.
	Retained []model.Edit
	// Removed are the member's own fields that Send takes out, as the object is invalid with them.
	Removed []string
	// Dropped are the fields of the manifest that the member has accepted, and not kept.
	Dropped []string
	// Delete says whether the copy is deleted or let go.
	Delete *model.Verdict
	// Stale says whether the copy's status is about an earlier spec.
	Stale *model.Verdict
	// Healthy says whether the copy works. If a rule failed on that question, HealthFailure is set instead.
	Healthy       *model.Verdict
	HealthFailure *model.RuleError
	// WantsPods is set if the copy is not healthy, and of a kind that has pods. Plan again [WorkState.WithPods] once those have been read.
	WantsPods bool
	// Problem is why the member does not have the manifest.
	Problem *model.Problem
	// Unmanaged is set if the plan depends on who wrote the copy's fields, and it has no managedFields.
	Unmanaged bool

	verdicts     []model.Decision
	merged       merge.Result // of a Create or an Update
	hasAdditions bool         // the Update would differ with [merge.Request.KeepAdditions]
	final        bool         // Send writes the whole manifest
	raises       bool         // Send raises the count
	question     question     // what a dry run is to show
}

// question is what a dry run asks the member.
type question int

const (
	isUpdateAccepted question = iota
	isApplyAccepted
	areValuesRight
)

// ask makes Send a dry run.
func (p *WorkPlan) ask(q question) {
	p.DryRun = true
	p.question = q
}

// Decisions returns each time that a rule decided or retained something.
func (p *WorkPlan) Decisions() []model.Decision {
	return slices.Concat(model.Edited(p.Retained), p.verdicts, model.Decided(rules.Delete, p.Delete),
		model.Decided(rules.Stale, p.Stale), model.Decided(rules.Healthy, p.Healthy))
}

// After returns the state once the member has carried out the plan's request. A Delete has a nil result.
func (s WorkState) After(plan *WorkPlan, result *unstructured.Unstructured) WorkState {
	switch {
	case !plan.DryRun:
		s.Copy = result
		s.applied = plan.final
		s.raised = s.raised || plan.raises
	case plan.question == areValuesRight:
		s.verification = s.verification.with(plan, s.Copy.GetResourceVersion(), answer{object: result})
	case plan.question == isApplyAccepted:
		s.acceptsApply = true
	default:
		s.fallback = s.fallback.passed()
	}
	return s
}

// Refused returns the state once the member has turned a request down, and nothing else is to be tried.
func (s WorkState) Refused(err error) WorkState {
	s.Problem = &model.Problem{Reason: model.ReasonRefused, Message: model.Redact(model.RefOf(s.Manifest), err).Error()}
	return s
}

// NotServed returns the state of a member that lacks the manifest's kind at its version, and has it at those given, if any.
// If the hub serves one of them too, the next plan of the template sends that.
func (s WorkState) NotServed(versions []string) WorkState {
	message := "the member does not serve " + s.Manifest.GetAPIVersion() + " " + s.Manifest.GetKind()
	if len(versions) > 0 {
		message += ", only " + strings.Join(versions, ", ")
	}
	s.Problem = &model.Problem{Reason: model.ReasonNotServed, Message: message}
	s.serves = &versions
	return s
}

// Failed returns the state in which a rule's failure is put on the Work. It returns
// false if there is nothing to plan: the Work is going, or has another problem to tell.
func (s WorkState) Failed(err *model.RuleError) (WorkState, bool) {
	if s.Problem != nil || s.Work.DeletionTimestamp != nil {
		return s, false
	}
	s.Problem = &model.Problem{Reason: model.ReasonRuleFailed, Message: err.Error()}
	return s, true
}

// step builds one WorkPlan.
type step struct {
	ev    *eval.Evaluator
	state WorkState
	plan  *WorkPlan
	// manifest has the Work's marks, and receipt is of the last write.
	manifest map[string]any
	receipt  record.Receipt
	// admitted are the copy's differences from the manifest that are the member's doing.
	admitted []string
	// record is the Work's, until the copy is found to be in order. success is what the Work then says.
	record  record.Report
	success string
	// parsed is set by [step.managedCopy].
	parsed *managed
}

// Plan decides the next step for a Work. The only error is a [*model.RuleError].
func Plan(program *eval.Program, s WorkState) (*WorkPlan, error) {
	p := &step{ev: &eval.Evaluator{}, state: s, plan: &WorkPlan{}, record: record.ReportOf(s.Work), success: hasManifest}
	p.receipt = p.record.Receipt
	p.admitted = p.known().Admitted
	if s.Manifest != nil {
		p.manifest = tree.WithoutServerFields(ownedBy(s.Work, s.Manifest.Object))
		p.ev = program.For(model.RefOf(s.Manifest), tree.View(p.manifest)).At(s.Now, ptr.Deref(s.Since, nil))
	}
	terminating := s.Work.DeletionTimestamp != nil
	switch {
	case s.Cluster == nil && !terminating && len(s.Work.Status.Conditions) == 0:
		// It has never met its Cluster, which may be about to be restored.
	case s.Cluster == nil || s.Manifest == nil && terminating:
		p.release()
	case terminating && !s.MeansCopy():
		// The copy keeps its marks, for the next Work to resume. The write is conditional, so a cached view will do.
		p.plan.Writes = model.Release(s.Work, karmada.WorkFinalizer)
	case terminating:
		p.withdraw()
	case model.Unjoining(s.Cluster):
		p.plan.Writes = []model.Write{{Verb: model.Delete, Before: s.Work}}
		p.plan.Removes = true
	default:
		p.dispatch()
	}
	if err := p.ev.Err(); err != nil {
		return nil, err
	}
	p.plan.Unmanaged, p.plan.Again = p.plan.Unmanaged || p.ev.Unmanaged(), p.ev.Due()
	return p.plan, nil
}

// MeansCopy reports whether the deletion of the Work is about its copy, and no accident.
func (s WorkState) MeansCopy() bool {
	if _, bound := model.WorkSubject(s.Work); !bound {
		return !s.Swept
	}
	return record.IsWithdrawn(s.Work) || model.Unjoining(s.Cluster)
}

// report writes the Work's status, if that changes it.
func (p *step) report(problem *model.Problem) {
	w, shown := *p.state.Work, problem
	if problem == nil {
		shown = contested(record.ReportOf(&w).Fight)
	}
	setApplied(&w, p.success, shown, p.state.Now)
	var changed bool
	if problem != nil {
		p.record.Lacks = ptr.Deref(p.state.lacks, nil)
	}
	if p.state.serves != nil || problem == nil {
		p.record.Serves = ptr.Deref(p.state.serves, nil)
	}
	if p.state.Copy != nil && (problem == nil || p.stillRuns()) {
		var statuses []workapi.ManifestStatus
		statuses, changed = p.observe()
		if changed {
			w.Status.ManifestStatuses = statuses
		}
	} else if old := record.ReportOf(&w); !slices.Equal(p.record.Lacks, old.Lacks) || !slices.Equal(p.record.Serves, old.Serves) {
		changed = true
		w.Status.ManifestStatuses = p.record.After(p.lastStatusOfCopy())
	}
	p.plan.Problem = problem
	if changed || !slices.Equal(w.Status.Conditions, p.state.Work.Status.Conditions) {
		p.plan.Writes = []model.Write{{Verb: model.PatchStatus, Before: p.state.Work, After: &w}}
	}
}

// stillRuns reports whether a copy that cannot have the new manifest runs an earlier one of this Work's. Its status is then still news.
func (p *step) stillRuns() bool {
	isOwn := p.receipt.IsFor(p.state.Copy) || p.receipt.UID == "" && p.owns()
	return isOwn && p.state.Work.DeletionTimestamp == nil
}

const hasManifest = "the member has the manifest"

func setApplied(w *workapi.Work, success string, problem *model.Problem, now time.Time) {
	w.Status.Conditions = model.SetCondition(w.Status.Conditions, metav1.Condition{
		Type: workapi.Applied, Message: success, ObservedGeneration: w.Generation, LastTransitionTime: metav1.NewTime(now),
	}, problem)
}
