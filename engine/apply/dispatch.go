package apply

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules/fieldpath"
)

// dispatch brings the copy into line with a live Work.
func (p *step) dispatch() {
	s := p.state
	switch answer := model.Answer(s.Work); {
	case s.Manifest == nil:
		p.report(&model.Problem{Reason: model.ReasonUnsupported, Message: model.ErrManifest.Error()})
	case !slices.Contains(s.Work.Finalizers, karmada.WorkFinalizer):
		updated := *s.Work
		updated.Finalizers = append(slices.Clip(updated.Finalizers), karmada.WorkFinalizer)
		p.plan.Writes = []model.Write{{Verb: model.Patch, Before: s.Work, After: &updated}}
	case ptr.Deref(s.Work.Spec.SuspendDispatching, false):
		p.report(&model.Problem{Reason: model.ReasonSuspended, Message: "dispatching is suspended"})
	case s.isOutage() && answer != nil && answer.Status == metav1.ConditionTrue:
		// The Cluster tells of an outage. It need not be written into every Work.
	case s.Problem != nil:
		p.report(s.Problem)
	case s.Copy == nil:
		p.create()
	case !p.mayWrite():
		p.report(&model.Problem{Reason: model.ReasonConflict, Message: fmt.Sprintf(
			"the member has a %s of this name that is not this Work's; conflictResolution: Overwrite takes it over", p.ev.Ref.Kind)})
	case s.Copy.GetDeletionTimestamp() != nil:
		p.report(&model.Problem{Reason: model.ReasonTerminating, Message: "the copy is being deleted in the member, and is sent again once it is gone"})
	default:
		handsOver := p.handCountOver()
		if !handsOver {
			p.update()
		}
	}
}

// isOutage reports whether the member cannot be asked, and nothing is known to be wrong with the copy.
func (s WorkState) isOutage() bool {
	return s.Problem != nil && s.Problem.Reason == model.ReasonUnreachable && !s.WriteFailed
}

// update brings an existing copy into line, and sends nothing if the receipt shows that it is.
func (p *step) update() {
	s, known := p.state, p.known()
	if s.applied {
		known.Shared = nil // What is there in spite of that write is the member's.
	}
	origins := newProvenance(p.manifest, known.Shared)
	matches := retainedBy(p.ev, p.manifest, s.Copy.Object, s.Cluster, origins.isDropped, s.Work)
	p.plan.Retained = eval.Edits(matches)
	retained, dropped := eval.Locations(matches), origins.toRemove(matches)
	want := p.signedAsCopy(WithRetained(encodeStringData(p.ev.Ref, p.manifest), matches))
	current := p.receiptFor(retained)

	if s.applied || len(dropped) == 0 && p.isInOrder(current, want, retained) {
		raises := p.raiseCount(want)
		if raises {
			return
		}
		last := p.compare(want)
		last.Shared = origins.shared
		p.record.Receipt = current
		p.record.LastWrite = last
		if last.Lacks != nil {
			p.success += ", but dropped " + strings.Join(last.Lacks, ", ")
			p.plan.Dropped = last.Lacks
		}
		p.report(nil)
		return
	}
	if p.plan.Send != nil {
		return // The member is asked first.
	}
	if !p.plain() {
		takesOver := p.takeOver(retained)
		if takesOver {
			return
		}
	}
	want = withEmptyLists(want, dropped)
	returns := p.returnToApply(want)
	if !returns {
		p.send(want)
	}
	p.plan.Repairs = current.UID == p.receipt.UID && current.Sent == p.receipt.Sent && model.Answer(s.Work) != nil
}

// isInOrder reports whether the copy is as the last write left it, and that write was of this manifest. It may plan a dry run instead.
func (p *step) isInOrder(current record.Receipt, want map[string]any, retained []fieldpath.Location) bool {
	recorded := p.receipt
	coversValues := recorded.Values != ""
	if !coversValues {
		recorded.Values = current.Values
	}
	marked := p.owns() && p.state.Copy.GetLabels()[karmada.ManagedLabel] == "true"
	switch {
	case current != recorded || !marked:
		return false
	case p.hadPlainWrite():
		// An update owns only what it changed, and an old server tracks nothing in a list with repeated keys.
		return p.differsOnlyAsAdmitted(want)
	case !coversValues:
		return p.verify(want, retained)
	}
	return true
}

// send writes the whole manifest.
func (p *step) send(object map[string]any) {
	object = p.signed(object)
	if p.plain() {
		p.sendPlain(object)
		return
	}
	p.sendApply(object)
	p.plan.final = true
}

func (p *step) sendApply(object map[string]any) {
	if observed := p.state.Copy; observed != nil {
		object = tree.EditMetadata(object, func(metadata map[string]any) {
			metadata["uid"] = string(observed.GetUID())
			metadata["resourceVersion"] = observed.GetResourceVersion()
		})
	}
	p.plan.Send = &model.Write{Verb: model.Apply, After: &unstructured.Unstructured{Object: object}}
}

func (p *step) sendPatch(object map[string]any) {
	p.plan.Send = &model.Write{Verb: model.Patch, Before: p.state.Copy, After: &unstructured.Unstructured{Object: object}}
}
