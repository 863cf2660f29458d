package template

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/override"
	"tenure.dev/tenure/engine/record"
)

func (r *reconciler) templateChanged(ref model.Ref, before, after *kube.Item, initial bool) {
	if after == nil {
		r.events.Forget(before.UID)
	}
	if ref == model.NamespaceRef(ref.Name) {
		r.namespaceChanged(before, after)
	}
	both := before != nil && after != nil
	relisted := both && before.ResourceVersion == after.ResourceVersion
	marksChanged := both && !slices.Equal(model.NamedPolicies(before), model.NamedPolicies(after))
	if initial || relisted {
		r.epoch.Add(1) // Its kind may be served at other versions.
	}
	// A change of the marks is Tenure's own write, and no news from a user. Nor is a status.
	onlyStatus := both && before.SameButStatus(after)
	if !initial && !relisted && !marksChanged && !onlyStatus {
		r.queue.Raise(ref)
		r.ledger.Touch(ref)
	}
	r.queue.Enqueue(ref)
}

// firstOfKind is how many templates of a kind go ahead of the others at a start. Those that changed last may have done so while no controller ran.
const firstOfKind = 10

func (r *reconciler) kindLoaded(kind schema.GroupKind) {
	r.queue.EnqueueTogether(r.kinds.Latest(kind, firstOfKind))
	r.enqueueBoundOf(kind) // No event tells of a template that has gone meanwhile.
}

// kindTroubled has the bindings of a kind say that it cannot be read, or stop saying so.
func (r *reconciler) kindTroubled(kind schema.GroupKind) {
	r.epoch.Add(1)
	r.enqueueBoundOf(kind)
}

// enqueueBoundOf puts in the templates of a kind that have a binding or a Work.
func (r *reconciler) enqueueBoundOf(kind schema.GroupKind) {
	r.queue.Put(queue.Backlog, slices.DeleteFunc(r.hub.Subjects(), func(ref model.Ref) bool { return ref.GroupKind() != kind })...)
}

func (r *reconciler) policyChanged(before, after *claim.Policy, initial bool) {
	r.kinds.PolicyChanged(after, initial)
	if initial {
		return // No worker has started, and each template is enqueued when it is first seen.
	}
	r.epoch.Add(1)
	refs := r.kinds.HeldBy(cmp.Or(after, before).Ref())
	// The old reach counts too: a rule may have failed on this policy, and held those templates up.
	for _, policy := range []*claim.Policy{before, after} {
		if policy != nil {
			for _, pattern := range policy.Reach() {
				refs = append(refs, r.kinds.Find(pattern)...)
			}
		}
	}
	// Its objects' dependencies are claimed in its name.
	for _, ref := range refs {
		for _, w := range r.hub.Works(ref) {
			r.enqueueNeeds(queue.Backlog, w)
		}
	}
	r.enqueueTogether(refs)
}

func (r *reconciler) overrideChanged(before, after *override.Policy, initial bool) {
	if initial {
		return
	}
	r.epoch.Add(1)
	var refs []model.Ref
	for _, override := range []*override.Policy{before, after} {
		if override != nil {
			for _, pattern := range override.Reach() {
				refs = append(refs, r.kinds.Find(pattern)...)
			}
		}
	}
	if before == nil {
		refs = append(refs, r.unscheduledFor(model.ReasonNoOverride)...)
	}
	r.enqueueTogether(refs)
}

func (r *reconciler) enqueueTogether(refs []model.Ref) {
	slices.SortFunc(refs, model.Ref.Compare)
	r.ledger.Touch(refs...)
	r.queue.EnqueueTogether(slices.Compact(refs))
}

// unscheduledFor returns the templates that are not scheduled for a reason, and those whose bindings do not say yet.
func (r *reconciler) unscheduledFor(reason string) (refs []model.Ref) {
	for _, b := range r.hub.AllBindings() {
		if c := meta.FindStatusCondition(b.Status.Conditions, bindingapi.Scheduled); c == nil || c.Reason == reason {
			refs = append(refs, model.BindingSubject(b))
		}
	}
	return refs
}

// clusterChanged judges by cached bindings. If one is behind, its event is still to come, and finds a new epoch.
func (r *reconciler) clusterChanged(before, after *clusterapi.Cluster, initial bool) {
	if initial {
		return
	}
	e := r.rules.Engine()
	if before == nil || after == nil || e == nil {
		r.enqueueAll()
		return
	}
	r.epoch.Add(1)
	change := e.ClusterChange(model.NewCluster(before), model.NewCluster(after), &r.hub.Policies, &r.hub.Overrides)
	var refs []model.Ref
	if change.OnlyUnscheduled() {
		for _, b := range r.hub.AllBindings() {
			if change.AffectsUnscheduled(b) {
				refs = append(refs, model.BindingSubject(b))
			}
		}
	} else {
		refs = sets.New(r.kinds.All()...).Insert(r.hub.Subjects()...).UnsortedList()
	}
	refs = slices.DeleteFunc(refs, func(ref model.Ref) bool { return !change.Affects(ref, r.hub.Bindings(ref), r.hub.Works(ref)) })
	if !change.OnlyUnscheduled() {
		r.queue.LowerIfMany(refs) // In a failover, all get their new copies before any gets its old one deleted.
	}
	r.queue.Put(queue.Backlog, refs...)
}

// bindingChanged and workChanged also enqueue the template that the object was for before an edit.
func (r *reconciler) bindingChanged(before, after client.Object, initial bool) {
	if ref, ok := hub.SubjectOf(cmp.Or(after, before)); ok && before == nil && !initial {
		r.expect(ref) // The ledger knows it already, unless it comes from a backup.
	}
	r.enqueueSubjects(cmp.Or(before, after), cmp.Or(after, before))
}

func (r *reconciler) workChanged(before, after *workapi.Work, _ bool) {
	if !hub.OnlyStatusChanged(before, after) || model.KeepsRunning(after) {
		r.enqueueSubjects(cmp.Or(before, after), cmp.Or(after, before))
		for _, w := range slices.Compact([]*workapi.Work{cmp.Or(before, after), cmp.Or(after, before)}) {
			if len(record.NeedsOf(w).Objects) > 0 {
				subject, _ := model.WorkSubject(w)
				r.enqueueNeeds(r.queue.Priority(subject), w)
			}
		}
	} else if ref, ok := model.WorkSubject(after); ok {
		r.enqueueAnswer(ref)
	}
}

// enqueueNeeds puts in what a Work depends on. That must not be later than the Work, so it shares its urgency.
func (r *reconciler) enqueueNeeds(priority int, w *workapi.Work) {
	for _, need := range record.NeedsOf(w).Objects {
		r.kinds.Want(need.GroupKind()) // A new cache enqueues all that it finds.
		if need.Label != "" {
			need.Name = ""
		}
		for _, ref := range r.kinds.Find(need.Ref) {
			if priority == queue.Now {
				r.queue.Raise(ref)
			}
			r.queue.Enqueue(ref)
		}
	}
}

func (r *reconciler) enqueueSubjects(objects ...client.Object) {
	for _, object := range slices.Compact(objects) {
		if ref, ok := hub.SubjectOf(object); ok {
			r.kinds.Want(ref.GroupKind())
			r.queue.Enqueue(ref)
		}
	}
}

// rulesChanged keeps a change of manifests from passing a stage in some of an application's objects before it has reached the others.
func (r *reconciler) rulesChanged() {
	r.ledger.Touch(r.hub.Subjects()...)
	r.enqueueAll()
}

func (r *reconciler) enqueueAll() {
	r.epoch.Add(1)
	r.queue.Put(queue.Backlog, r.kinds.All()...)
	r.queue.Put(queue.Backlog, r.hub.Subjects()...)
}
