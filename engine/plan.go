package engine

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/binding"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/deliver"
	"tenure.dev/tenure/engine/fit"
	"tenure.dev/tenure/engine/history"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/override"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/restore"
	"tenure.dev/tenure/engine/room"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/status"
	"tenure.dev/tenure/engine/tree"
)

// State is all that bears on one template.
type State struct {
	Ref model.Ref
	// Template is nil only if it is known to be gone.
	Template *unstructured.Unstructured
	// Namespace is the template's. It is needed only if [Engine.ReadsNamespace].
	Namespace *unstructured.Unstructured
	// Versions are further versions of its kind that the hub serves, and that a selector may name.
	Versions []string
	// Conversions are, by version, for the members that do not serve the template's own. Without one, such a member's Work stays as it is.
	Conversions map[string]Conversion
	// Definition is the hub's CRD of the kind. It is needed only while a member lacks a field.
	Definition *apiextensionsv1.CustomResourceDefinition
	Policies   *claim.Policies
	// Overrides may be nil, for none.
	Overrides *override.Policies
	// Clusters are all there are, by name.
	Clusters []*model.Cluster
	// Bindings are those for which [model.BindingSubject] is Ref, and whichever has
	// the name Ref.BindingName. One without a namespace is a ClusterResourceBinding.
	Bindings []*bindingapi.ResourceBinding
	// Works are those for which [WorkSubject] is Ref.
	Works []*workapi.Work
	// Dependants are the Works of other templates whose [model.Needs] this one meets.
	Dependants []*workapi.Work
	// StillNeeded are those of its Works that are for a dependant which has lost its own Work, and is to get another.
	StillNeeded []*workapi.Work
	// NamespaceTerminating is set if the template is about to go with its namespace, and BindingsTerminating if the CRD
	// of its binding is being deleted. They matter only to a plan that removes something or ends a claim.
	NamespaceTerminating, BindingsTerminating bool
	// Refusals are, by cluster, why the hub has just turned down a write of the template's Work.
	Refusals map[string]string
	// LastRestored is the latest Restored of any plan so far. With the zero time, no plan waits for a binding or Work to be restored.
	LastRestored time.Time
	// HasStatus is set if the hub keeps a status for the kind. Without it, the status rules are not asked.
	HasStatus bool
	// StatusSchema is what the CRD of a custom kind says of its status. Without it, a status is written as it is gathered.
	StatusSchema *fit.Schema
	// HubVersion is the hub's version of Kubernetes, such as v1.34.3, or empty. Only the status rules need it.
	HubVersion string
	// HasPriorityClass reports whether the hub has one of that name. Nil stands for none.
	HasPriorityClass func(name string) bool
	// GettingDefinition are the clusters to which the template's CRD is sent. They are needed only while a member lacks the kind.
	GettingDefinition []string
	// Applications tells how the rest of the template's application stands. Without it, each template is one by itself.
	Applications *application.Ledger
	// Room tells what was given away, and does not show in the Clusters yet. Without it, they have all the room that they report.
	Room *room.Account
	// Confirmed reports whether a cluster's readiness, and its Work's report, are known to be true now. An eviction,
	// a purge or a stage that rests on any others waits, and [ClusterTrace] names them. Nil confirms all.
	Confirmed func(cluster string) bool
	// HashKey keeps the hashes of Secrets, on bindings and templates, from telling their values. Without it, only
	// managedFields tell whether a Secret was edited, and two edits within a second count as one.
	HashKey []byte
	// KeepsHistory has the writes to the binding carry entries for its history. Without it, that stays as it is.
	KeepsHistory bool
	// HistoryOnlyInMetadata is set if the hub's CRDs have no place for it in a binding's status.
	HistoryOnlyInMetadata bool
	// Waits are [model.DefaultWaits] if they are zero.
	Waits model.Waits
	// Now stamps what changes, and is the time of `elapsed`. Since, if set, gives a timestamp's age in its place.
	Now   time.Time
	Since func(time.Time) time.Duration

	// onlyPlacement ends the plan before the stages that work on copies.
	onlyPlacement bool
}

// Plan is what should happen on the hub for one template.
type Plan struct {
	// Writes are in the order in which to make them. The template is settled when there are none.
	Writes []model.Write
	// Removes is set if the writes would take the template from a cluster.
	// Carry them out only if State was read live.
	Removes bool
	// Again is when to plan again although nothing has changed, or zero.
	Again time.Time
	// Restored is when the last of the objects that the plan is about came from a backup, or zero.
	Restored time.Time
	// Report is for the ledger of applications, which says whether the writes may be made yet.
	Report application.Report
	// History is what the writes add to the binding's.
	History history.News
	// Room is for the account of room, which has to grant it first.
	Room  room.Claim
	Trace model.Trace
}

// Plan decides a template's claim, binding, placement, Works and status. The only error is a [*model.RuleError].
func (e *Engine) Plan(s State) (*Plan, error) {
	s.Waits = cmp.Or(s.Waits, model.DefaultWaits())
	records := restore.Classify(restore.Found{Ref: s.Ref, Template: s.Template, Bindings: s.Bindings, Works: s.Works, Policies: s.Policies})

	// What an earlier template of this name left behind goes first, in a plan of its own.
	plan := &Plan{}
	if s.hasLeftovers(records) {
		e.discardLeftovers(s, records, plan)
	} else {
		var err error
		plan, err = e.planTemplate(s, records)
		if err != nil {
			return nil, err
		}
		e.retire(s, plan, leftovers{works: notWrittenBy(plan, records.Orphans)})
	}
	plan.Room.Stopped = plan.Report.Stopped
	plan.Removes = slices.ContainsFunc(plan.Writes, removes)
	return plan, nil
}

// Place is [Engine.Plan] as far as the placement, for a look at where a template would be. The plan has only its Trace, without copies, and Again.
func (e *Engine) Place(s State) (*Plan, error) {
	s.onlyPlacement = true
	plan, err := e.Plan(s)
	if err != nil {
		return nil, err
	}
	return &Plan{Trace: plan.Trace, Again: plan.Again}, nil
}

// hasLeftovers reports whether a binding or a Work that is not the template's has yet to hear so.
func (s State) hasLeftovers(records restore.Records) bool {
	unaware := slicesx.Filter(records.Orphans, func(w *workapi.Work) bool { return record.RetirementOf(w) == nil })
	stays := func(b *bindingapi.ResourceBinding) bool { return len(binding.Discard(b)) > 0 }
	return len(s.discard(unaware, "")) > 0 || slices.ContainsFunc(records.Stale, stays)
}

// discardLeftovers removes those bindings, and retires those Works.
func (e *Engine) discardLeftovers(s State, records restore.Records, plan *Plan) {
	plan.Report.Stopped = s.Template != nil
	e.retire(s, plan, leftovers{works: records.Orphans, bindings: records.Stale, cascade: binding.CascadeLeftIn(records.Stale), replaced: s.Template != nil})
	for _, b := range records.Stale {
		plan.Writes = append(plan.Writes, binding.Discard(b)...)
	}
}

// notWrittenBy leaves out the Works that a plan has taken back.
func notWrittenBy(plan *Plan, works []*workapi.Work) []*workapi.Work {
	return slicesx.Filter(works, func(w *workapi.Work) bool {
		return !slices.ContainsFunc(plan.Writes, func(write model.Write) bool { return write.Before == model.Object(w) })
	})
}

// planTemplate takes the template, if there is one, through the stages. The result may have to wait for a restore.
func (e *Engine) planTemplate(s State, records restore.Records) (*Plan, error) {
	plan := &Plan{}
	var editors claim.Editors
	if s.Template != nil {
		template := e.newSubject(s, records, plan)
		editors = template.editors
		plan.Writes = template.propagate(&plan.Trace)
		if err := template.ev.Err(); err != nil {
			return nil, err
		}
		plan.Trace.Unmanaged = template.ev.Unmanaged()
		plan.Trace.At = s.Now
		plan.Trace.Due = template.ev.Due()
	}
	if s.awaitsConversion() {
		plan.Again = s.Now.Add(s.Waits.Conversion)
	} else if s.StillNeeded != nil {
		plan.Again = s.Now.Add(s.Waits.LostWork)
	}
	plan.Again = model.Earliest(plan.Again, plan.Trace.Due)
	return s.awaitRestore(plan, records, editors), nil
}

// namespaceView returns the value of `namespaceObject`. A namespace that a dry run was not given is as if it had just been created.
func (s State) namespaceView() map[string]any {
	switch name := s.Ref.Namespace; {
	case name == "":
		return nil
	case s.Namespace != nil:
		return claim.View(s.Namespace.Object)
	default:
		metadata := map[string]any{"name": name, "labels": map[string]any{corev1.LabelMetadataName: name}}
		return tree.View(map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
	}
}

// awaitRestore returns the plan or, if it must wait for the rest of a restore, one that only has the binding say so.
func (s State) awaitRestore(plan *Plan, records restore.Records, editors claim.Editors) *Plan {
	held := restore.Hold(restore.Request{
		Records:         records,
		Template:        editors.OnlyEdits(s.Template),
		Policies:        s.Policies,
		Clusters:        s.Clusters,
		Holder:          plan.Trace.Holder,
		Writes:          plan.Writes,
		AwaitsDependant: s.StillNeeded != nil,
		Waits:           s.Waits,
		LastRestored:    s.LastRestored,
		Now:             s.Now,
	})
	if held.Expired {
		return &Plan{Writes: binding.Discard(records.Binding)}
	}
	if held.Problem == nil {
		plan.Restored = held.Restored
		return plan
	}
	t := plan.Trace
	waiting := &Plan{
		Again:    held.Until,
		Restored: held.Restored,
		Report:   application.Report{Stopped: s.Template != nil || records.Binding != nil}, // Works alone may wait for ever.
		Trace:    model.Trace{Holder: t.Holder, Previous: t.Previous, Candidates: t.Candidates, Unscheduled: held.Problem},
	}
	if records.Binding != nil {
		waiting.Writes = status.Stopped(records.Binding, *held.Problem, s.Now)
	}
	return waiting
}

// Stopped returns the write by which the template's binding, if it has one, says that there is no plan for it, or that
// the plan cannot be carried out. Without it, the binding would go on saying that all is applied and healthy.
func (s State) Stopped(problem model.Problem) []model.Write {
	if own := binding.MadeFor(s.Ref, s.Template, s.Bindings); own != nil {
		return status.Stopped(own, problem, s.Now)
	}
	return nil
}

// Unreadable is [State.Stopped] for a template of which it is not known whether it exists, and so which binding is its own.
func (s State) Unreadable(cause error) (writes []model.Write) {
	for _, b := range s.Bindings {
		if model.BindingSubject(b) == s.Ref {
			writes = append(writes, status.Stopped(b, model.Problem{Reason: model.ReasonUnreadable, Message: cause.Error()}, s.Now)...)
		}
	}
	return writes
}

// removes reports whether a write deletes or withdraws something, lets a binding go, or drops one of its clusters.
func removes(w model.Write) bool {
	if work, ok := w.After.(*workapi.Work); ok {
		return record.IsWithdrawn(work)
	}
	before, after := model.AsBinding(w.Before), model.AsBinding(w.After)
	if before != nil && after != nil && !binding.IsOwned(before) {
		return true // It may have been orphaned just now, and to give it its owner back would have the copies' pods deleted.
	}
	dropped := func(t bindingapi.TargetCluster) bool { return model.Target(after.Spec.Clusters, t.Name) == nil }
	return w.Verb == model.Delete || before != nil && (len(after.Finalizers) < len(before.Finalizers) || slices.ContainsFunc(before.Spec.Clusters, dropped))
}

// discard withdraws Works. Their copies stay if one of the bindings wants that, or a policy for whose objects they were sent.
// The cascade says how their template was deleted, and is empty if it was not.
func (s State) discard(works []*workapi.Work, cascade metav1.DeletionPropagation, bindings ...*bindingapi.ResourceBinding) []model.Write {
	return deliver.Withdraw(works, s.Clusters, cascade, func(w *workapi.Work) bool { return s.preserves(w, bindings) })
}

func (s State) preserves(w *workapi.Work, bindings []*bindingapi.ResourceBinding) bool {
	return slices.ContainsFunc(bindings, func(b *bindingapi.ResourceBinding) bool { return claim.Preserves(b, s.Policies) }) ||
		slices.ContainsFunc(record.OfWork(w).RequiredUnder, func(ref model.Ref) bool {
			return ptr.Deref(claim.OnBehalfOf(ref, s.Policies).Spec.PreserveResourcesOnDeletion, false)
		})
}
