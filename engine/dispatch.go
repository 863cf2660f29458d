package engine

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada"
)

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
