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

func (r *Reconciler) listen() {
	r.hub.OnPolicy = append(r.hub.OnPolicy, r.policyChanged)
	r.hub.OnCluster = append(r.hub.OnCluster, r.clusterChanged)
	r.hub.OnBinding = append(r.hub.OnBinding, r.bindingChanged)
	r.hub.OnWork = append(r.hub.OnWork, r.workChanged)
	r.hub.OnPriorityClass = append(r.hub.OnPriorityClass, r.enqueueAll)
	r.rules.OnChange(r.enqueueAll)
}

func (r *Reconciler) templateChanged(ref engine.Ref, before, after *kube.Item, initial bool) {
	if after == nil {
		r.events.Forget(before.UID)
	}
	both := before != nil && after != nil
	relisted := both && before.ResourceVersion == after.ResourceVersion
	remarked := both && !slices.Equal(engine.NamedPolicies(before), engine.NamedPolicies(after))
	if initial || relisted {
		r.echoes.epoch.Add(1) // Its kind may be served at other versions.
	}
	if !initial && !relisted && !remarked {
		r.queue.Raise(ref)
	}
	r.queue.Enqueue(ref)
}

func (r *Reconciler) policyChanged(before, after *engine.Policy, object client.Object, initial bool) {
	r.echoes.epoch.Add(1)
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
	refs = slices.Compact(refs)
	if initial {
		r.queue.Put(queue.Backlog, refs...)
	} else {
		r.queue.EnqueueTogether(refs)
	}
	r.warnings.note(object, after)
}

func (r *Reconciler) clusterChanged(before, after *clusterapi.Cluster, _ bool) {
	if before == nil || after == nil || !sameButCapacity(before, after) {
		r.enqueueAll()
		return
	}
	// Capacity changes all the time, and moves nothing that is placed, unless a rule reads it.
	readsCapacity := func(rule rules.Rule) bool { return rule.Reads("resourceSummary") }
	if e := r.rules.Engine(); e != nil && slices.ContainsFunc(e.Rules().Rules, readsCapacity) {
		r.enqueueAll()
		return
	}
	r.echoes.epoch.Add(1)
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

func (r *Reconciler) bindingChanged(before, after *bindingapi.ResourceBinding, _ bool) {
	for _, b := range []*bindingapi.ResourceBinding{before, after} {
		if b != nil {
			r.enqueueSubject(engine.BindingSubject(b))
		}
	}
}

func (r *Reconciler) workChanged(before, after *workapi.Work, _ bool) {
	if hub.OnlyAnswered(before, after) {
		// One plan sums up the answers of all members.
		if ref, ok := engine.WorkSubject(after); ok {
			r.queue.EnqueueSoon(ref)
		}
		return
	}
	for _, w := range []*workapi.Work{before, after} {
		if w == nil {
			continue
		}
		if ref, ok := engine.WorkSubject(w); ok {
			r.enqueueSubject(ref)
		}
	}
}

func (r *Reconciler) enqueueSubject(ref engine.Ref) {
	r.kinds.Want(ref.GroupKind())
	r.queue.Enqueue(ref)
}

func (r *Reconciler) enqueueAll() {
	r.echoes.epoch.Add(1)
	r.queue.Put(queue.Backlog, r.kinds.All()...)
	r.queue.Put(queue.Backlog, r.hub.Subjects()...)
}
