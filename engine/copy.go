package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/internal/owners"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// WorkState is all that bears on one Work.
type WorkState struct {
	Work *workapi.Work
	// Manifest is the Work's, as [Manifest] returns it, or nil if that fails.
	Manifest *unstructured.Unstructured
	// Cluster is nil if it is gone.
	Cluster *Cluster
	// Copy is the member's object of that name, whoever owns it, or nil.
	Copy *unstructured.Unstructured
	// Resource is the member's plural for the kind, if known.
	Resource string
	// Problem is set if the member could not be read or refused a write.
	Problem *Problem
	// Now stamps the conditions that change. Nothing is decided by it.
	Now time.Time

	applied bool // Copy is the member's answer to this manifest
}

// WorkPlan is the next step for one Work: one request to the member, or else writes to the hub.
type WorkPlan struct {
	// Send is the request. Plan again with its outcome, from [WorkState.After] or [WorkState.Refused].
	// An Apply is forced, and conditional on the uid and resourceVersion in it. Without them it must create.
	Send *Write
	// Writes are to the Work.
	Writes []Write
	// Removes is set if the plan ends the Work or its hold on the copy.
	// Carry it out only if the state was read live.
	Removes bool
	// Repairs is set if Send only undoes a change that was made in the member.
	Repairs bool

	// Retained are the fields where the member's value stands.
	Retained []Edit
	// Delete says whether the copy is deleted or let go.
	Delete *Verdict
	// Problem is why the member does not have the manifest.
	Problem *Problem
	// Unmanaged is set if the plan depends on who wrote the copy's fields, and it has no managedFields.
	Unmanaged bool

	final bool // Send applies the whole manifest
}

// Decisions returns each time that a rule decided or retained something.
func (p *WorkPlan) Decisions() []Decision {
	var all decisions
	all.edits(rules.Retain, p.Retained)
	all.verdict(rules.Delete, p.Delete)
	return all
}

// After returns the state once the member has carried out the plan's request. A Delete has a nil result.
func (s WorkState) After(plan *WorkPlan, result *unstructured.Unstructured) WorkState {
	s.Copy, s.applied = result, plan.final
	return s
}

// Refused returns the state once the member has turned a request down.
func (s WorkState) Refused(err error) WorkState {
	s.Problem = &Problem{ReasonRefused, Redact(RefOf(s.Manifest), err).Error()}
	return s
}

// Redact returns a server's error about an object without anything that could be a Secret's value.
func Redact(ref Ref, err error) error {
	if !ref.IsSecret() || err == nil {
		return err
	}
	parts := []string{"the request for the Secret failed (the message is withheld, as it may quote values)"}
	if reason := apierrors.ReasonForError(err); reason != "" {
		parts = append(parts, string(reason))
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			parts = append(parts, fmt.Sprintf("%s %s", cause.Type, cause.Field))
		}
	}
	return errors.New(strings.Join(parts, ": "))
}

// workPlanner builds one WorkPlan.
type workPlanner struct {
	*inquiry
	state WorkState
	plan  *WorkPlan
	// manifest has the Work's marks, and receipt is of the last apply.
	manifest map[string]any
	receipt  receipt
}

// PlanWork decides the next step for a Work. The only error is a [*RuleError].
func (e *Engine) PlanWork(s WorkState) (*WorkPlan, error) {
	p := &workPlanner{inquiry: &inquiry{}, state: s, plan: &WorkPlan{}, receipt: receiptOf(s.Work)}
	if s.Manifest != nil {
		p.inquiry, p.manifest = e.inquire(RefOf(s.Manifest)), withoutServerFields(ownedBy(s.Work, s.Manifest.Object))
	}
	terminating := s.Work.DeletionTimestamp != nil
	switch {
	case s.Cluster == nil || s.Manifest == nil && terminating:
		p.release()
	case terminating:
		p.withdraw()
	case s.Cluster.unjoining():
		p.plan.Writes, p.plan.Removes = []Write{{Verb: Delete, Before: s.Work}}, true
	default:
		p.dispatch()
	}
	if p.err != nil {
		return nil, p.err
	}
	p.plan.Unmanaged = p.unmanaged
	return p.plan, nil
}

// dispatch brings the copy into line with a live Work.
func (p *workPlanner) dispatch() {
	s := p.state
	switch answer := Answer(s.Work); {
	case s.Manifest == nil:
		p.report(&Problem{ReasonUnsupported, errManifest.Error()})
	case !slices.Contains(s.Work.Finalizers, karmada.WorkFinalizer):
		held := *s.Work
		held.Finalizers = append(slices.Clip(held.Finalizers), karmada.WorkFinalizer)
		p.plan.Writes = []Write{{Verb: Patch, Before: s.Work, After: &held}}
	case ptr.Deref(s.Work.Spec.SuspendDispatching, false):
		p.report(&Problem{ReasonSuspended, "dispatching is suspended"})
	case s.Problem != nil && s.Problem.Reason == ReasonUnreachable && answer != nil && answer.Status == metav1.ConditionTrue:
		// The Cluster tells of an outage. It need not be written into every Work.
	case s.Problem != nil:
		p.report(s.Problem)
	case s.Copy == nil:
		p.apply(p.manifest)
	case !p.mayWrite():
		p.report(&Problem{ReasonConflict, fmt.Sprintf(
			"the member has a %s of this name that is not this Work's; conflictResolution: Overwrite takes it over", p.ref.Kind)})
	case s.Copy.GetDeletionTimestamp() != nil:
		p.report(&Problem{ReasonTerminating, "the copy is being deleted in the member, and is sent again once it is gone"})
	default:
		p.update()
	}
}

// owns reports whether the copy's marks say that it is this Work's.
func (p *workPlanner) owns() bool {
	uid := annotation(karmada.TemplateUIDAnnotation)
	theirs, ours := textAt(p.state.Copy.Object, uid), textAt(p.manifest, uid)
	return namesWork(p.state.Copy.Object, p.state.Work) && (theirs == ours || theirs == "" || ours == "")
}

// placeholderAnnotation is on a namespace that was made only to hold copies. A Work may take it over.
const placeholderAnnotation = "tenure.dev/placeholder"

func (p *workPlanner) mayWrite() bool {
	observed := p.state.Copy
	unmarked := textAt(observed.Object, annotation(karmada.WorkNameAnnotation)) == ""
	return p.owns() ||
		strings.EqualFold(textAt(p.manifest, annotation(karmada.ConflictResolutionAnnotation)), overwrite) ||
		unmarked && (p.receipt.isFor(observed) || isPlaceholder(observed))
}

func isPlaceholder(object *unstructured.Unstructured) bool {
	at := annotation(placeholderAnnotation)
	return owners.Applied(owners.Of(object.Object), FieldManager).Depth(at) == len(at)
}

// Placeholder returns what to apply to a member that lacks the namespace of a copy.
func Placeholder(namespace string, hubLabels map[string]string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
	u.SetName(namespace)
	u.SetLabels(hubLabels)
	u.SetAnnotations(map[string]string{placeholderAnnotation: "true"})
	u.Object = withoutEmptyMarks(fieldpath.Remove(u.Object, slices.Concat(claimMarks, ownershipMarks)...))
	return u
}

// update brings an existing copy into line, and sends nothing if the receipt shows that it is.
func (p *workPlanner) update() {
	retained := p.retained()
	p.plan.Retained = edits(retained)
	current := p.receiptFor(locations(retained))
	if p.state.applied || current == p.receipt && p.owns() && p.state.Copy.GetLabels()[karmada.ManagedLabel] == "true" {
		p.receipt = current
		p.report(nil)
	} else if !p.takeOver(locations(retained)) {
		p.apply(p.withRetained(retained))
		p.plan.Repairs = current.UID == p.receipt.UID && current.Sent == p.receipt.Sent && Answer(p.state.Work) != nil
	}
}

func (p *workPlanner) apply(tree map[string]any) {
	p.sendApply(tree)
	p.plan.final = true
}

func (p *workPlanner) sendApply(tree map[string]any) {
	if observed := p.state.Copy; observed != nil {
		tree = editMetadata(tree, func(metadata map[string]any) {
			metadata["uid"], metadata["resourceVersion"] = string(observed.GetUID()), observed.GetResourceVersion()
		})
	}
	p.plan.Send = &Write{Verb: Apply, After: &unstructured.Unstructured{Object: tree}}
}

func (p *workPlanner) sendPatch(tree map[string]any) {
	p.plan.Send = &Write{Verb: Patch, Before: p.state.Copy, After: &unstructured.Unstructured{Object: tree}}
}

// withdraw deletes the copy of a terminating Work or lets it go, and then releases the Work.
func (p *workPlanner) withdraw() {
	s := p.state
	if !slices.Contains(s.Work.Finalizers, karmada.WorkFinalizer) {
		return
	}
	if s.Problem == nil && (s.Copy == nil || !p.owns() || s.Copy.GetDeletionTimestamp() != nil) {
		p.release()
		return
	}
	p.plan.Delete = p.decide(rules.Delete, facts{
		object: viewOf(s.Manifest.Object), cluster: s.Cluster,
		preserve: ptr.Deref(s.Work.Spec.PreserveResourcesOnDeletion, false), unjoining: s.Cluster.unjoining(),
	})
	switch {
	case s.Problem != nil && s.Cluster.unjoining() && !p.plan.Delete.Yes():
		p.release() // Marks that cannot be removed are no reason to keep a dead member.
	case s.Problem != nil:
		p.report(&Problem{s.Problem.Reason, "the removal waits: " + s.Problem.Message})
	case p.plan.Delete.Yes():
		p.plan.Send, p.plan.Removes = &Write{Verb: Delete, Before: s.Copy}, true
	default:
		entries := slices.DeleteFunc(owners.Of(s.Copy.Object), func(e owners.Entry) bool { return e.Manager() == FieldManager })
		p.sendPatch(owners.With(withoutEmptyMarks(fieldpath.Remove(s.Copy.Object, ownershipMarks...)), entries))
		p.plan.Removes = true
	}
}

// release ends a Work without a word to its member. The finalizer goes first:
// a Work that was seen terminating could be taken for a wish to delete the copy.
func (p *workPlanner) release() {
	w := p.state.Work
	if slices.Contains(w.Finalizers, karmada.WorkFinalizer) {
		released := *w
		released.Finalizers = without(w.Finalizers, karmada.WorkFinalizer)
		p.plan.Writes = append(p.plan.Writes, Write{Verb: Patch, Before: w, After: &released})
	}
	if w.DeletionTimestamp == nil {
		p.plan.Writes = append(p.plan.Writes, Write{Verb: Delete, Before: w})
	}
	p.plan.Removes = len(p.plan.Writes) > 0
}

// report writes the Work's status, if that changes it.
func (p *workPlanner) report(problem *Problem) {
	w := *p.state.Work
	w.Status.Conditions = setCondition(w.Status.Conditions, metav1.Condition{
		Type: workapi.Applied, Message: "the member has the manifest",
		ObservedGeneration: w.Generation, LastTransitionTime: metav1.NewTime(p.state.Now),
	}, problem)
	newReceipt := problem == nil && p.receipt != receiptOf(&w)
	if newReceipt {
		w.Status.ManifestStatuses = p.manifestStatuses()
	}
	if p.plan.Problem = problem; newReceipt || !slices.Equal(w.Status.Conditions, p.state.Work.Status.Conditions) {
		p.plan.Writes = []Write{{Verb: PatchStatus, Before: p.state.Work, After: &w}}
	}
}
