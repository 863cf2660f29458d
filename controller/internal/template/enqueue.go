package template

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/rules"
)

func (r *reconciler) templateChanged(ref engine.Ref, before, after *kube.Item, initial bool) {
	if after == nil {
		r.events.Forget(before.UID)
	}
	both := before != nil && after != nil
	relisted := both && before.ResourceVersion == after.ResourceVersion
	marksChanged := both && !slices.Equal(engine.NamedPolicies(before), engine.NamedPolicies(after))
	if initial || relisted {
		r.epoch.Add(1) // Its kind may be served at other versions.
	}
	// A change of the marks is Tenure's own write, and no news from a user.
	if !initial && !relisted && !marksChanged {
		r.queue.Raise(ref)
	}
	r.queue.Enqueue(ref)
}

func (r *reconciler) policyChanged(before, after *engine.Policy, initial bool) {
	r.kinds.PolicyChanged(after, initial)
	if initial {
		return // No worker has started, and each template is enqueued when it is first seen.
	}
	r.epoch.Add(1)
	refs := r.kinds.HeldBy(cmp.Or(after, before).Ref())
	// The old reach counts too: a rule may have failed on this policy, and held those templates up.
	for _, policy := range []*engine.Policy{before, after} {
		if policy != nil {
			for _, pattern := range policy.Reach() {
				refs = append(refs, r.kinds.Find(pattern)...)
			}
		}
	}
	slices.SortFunc(refs, engine.Ref.Compare)
	r.queue.EnqueueTogether(slices.Compact(refs))
}

func (r *reconciler) clusterChanged(before, after *clusterapi.Cluster, _ bool) {
	// Capacity changes all the time, and moves nothing that is placed, unless a rule reads it.
	e, readsCapacity := r.rules.Engine(), func(rule rules.Rule) bool { return rule.Reads("resourceSummary") }
	if before == nil || after == nil || !sameButCapacity(before, after) || e != nil && slices.ContainsFunc(e.Rules().Rules, readsCapacity) {
		r.enqueueAll()
		return
	}
	r.epoch.Add(1)
	for _, b := range r.hub.AllBindings() {
		if c := meta.FindStatusCondition(b.Status.Conditions, bindingapi.Scheduled); c == nil || c.Reason == engine.ReasonUnschedulable {
			r.queue.Put(queue.Backlog, engine.BindingSubject(b))
		}
	}
}

func sameButCapacity(a, b *clusterapi.Cluster) bool {
	first, second := *a, *b
	first.ResourceVersion, first.ManagedFields, first.Status.ResourceSummary = b.ResourceVersion, b.ManagedFields, b.Status.ResourceSummary
	return equality.Semantic.DeepEqual(first, second)
}

// bindingChanged and workChanged also enqueue the template that the object was for before an edit.
func (r *reconciler) bindingChanged(before, after client.Object, _ bool) {
	r.enqueueSubjects(cmp.Or(before, after), cmp.Or(after, before))
}

func (r *reconciler) workChanged(before, after *workapi.Work, _ bool) {
	if !hub.OnlyStatusChanged(before, after) {
		r.enqueueSubjects(cmp.Or(before, after), cmp.Or(after, before))
	} else if ref, ok := engine.WorkSubject(after); ok {
		r.queue.EnqueueSoon(ref) // One plan sums up the answers of all members.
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

func (r *reconciler) enqueueAll() {
	r.epoch.Add(1)
	r.queue.Put(queue.Backlog, r.kinds.All()...)
	r.queue.Put(queue.Backlog, r.hub.Subjects()...)
}
