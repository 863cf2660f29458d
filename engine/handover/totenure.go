package handover

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules/fieldpath"
)

// ToTenure is the [Conversion] of a hub that Karmada has stopped working on. It leaves to the first plans all that they can do safely.
func ToTenure(hub []*unstructured.Unstructured) (writes []model.Write, err error) {
	r, err := recordsOf(hub)
	if err != nil {
		return nil, err
	}
	needs := r.needs()
	for _, object := range hub {
		switch typed := r.typed[object].(type) {
		case *workapi.Work:
			writes = append(writes, r.adoptWork(object, typed, needs[typed])...)
		case *clusterapi.Cluster:
			writes = append(writes, adoptCluster(object)...)
		default:
			if b := model.AsBinding(typed); b != nil {
				writes = append(writes, adoptBinding(object, b)...)
			}
		}
	}
	return writes, nil
}

// karmadasOwn reports whether Karmada has made a Work for a purpose of its own, such as a namespace. One that a user wrote has no owner and no mark.
func karmadasOwn(w *workapi.Work) bool {
	_, bound := model.WorkSubject(w)
	marked := func(key string) bool { return model.IsMark(key) && key != karmada.WorkIDLabel }
	return !bound && (len(w.OwnerReferences) > 0 || slices.ContainsFunc(slices.Collect(maps.Keys(w.Labels)), marked))
}

// needs turns Karmada's record of dependencies, which is on the binding of what is needed, into Tenure's, on the Work that needs it.
func (r records) needs() map[*workapi.Work][]model.Need {
	needs := map[*workapi.Work][]model.Need{}
	for template, works := range r.works {
		for _, cluster := range slicesx.Map(works, model.ClusterOf) {
			for _, dependant := range r.dependants(template, cluster) {
				w := r.workIn(model.BindingSubject(dependant), cluster)
				needs[w] = append(needs[w], model.Need{Ref: template})
			}
		}
	}
	return needs
}

func (r records) adoptWork(object *unstructured.Unstructured, w *workapi.Work, needs []model.Need) []model.Write {
	template, bound := model.WorkSubject(w)
	cluster := model.ClusterOf(w)
	b := r.bindings[template]
	stored := record.OfWork(w)
	switch {
	case karmadasOwn(w), bound && r.workIn(template, cluster) != w: // A Karmada that came back has made a second one.
		return letGo(object)
	case bound && w.DeletionTimestamp != nil && stored.Anchor == "":
		// Karmada has decided that the copy goes, and may wait for a member that is down. Tenure would take that for an accident.
		stored.Withdrawn = true
		return withMetadata(object, stored.On(w))
	case !bound || b == nil:
		return nil
	}
	if needs != nil {
		stored.Needs = model.Needs{Policy: cmp.Or(stored.Needs.Policy, holderOf(b)), Objects: model.SortNeeds(slices.Concat(stored.Needs.Objects, needs))}
	}
	if dependants := r.dependants(template, cluster); dependants != nil && model.Target(b.Spec.Clusters, cluster) == nil {
		stored.RequiredUnder = slicesx.Map(dependants, holderOf)
		stored.RequiredBy = model.BindingSubject(dependants[0])
	}
	return withMetadata(object, stored.On(w))
}

// withMetadata returns the write, if any, that gives an object the labels and annotations of another.
func withMetadata(object *unstructured.Unstructured, from metav1.Object) []model.Write {
	if maps.Equal(object.GetLabels(), from.GetLabels()) && maps.Equal(object.GetAnnotations(), from.GetAnnotations()) {
		return nil
	}
	after := object.DeepCopy()
	after.SetLabels(from.GetLabels())
	after.SetAnnotations(from.GetAnnotations())
	return patch(model.Patch, object, after.Object)
}

// holderOf returns the policy that a binding's marks name, or the zero Ref.
func holderOf(b *bindingapi.ResourceBinding) model.Ref { return cmp.Or(model.NamedPolicies(b)...) }

// adoptBinding notes what Karmada's scheduler has in the status: the affinity in use, and that a rebalancing is done.
// It also notes why the copies that Karmada has evicted are leaving.
func adoptBinding(object *unstructured.Unstructured, b *bindingapi.ResourceBinding) []model.Write {
	stored := record.OfBinding(b)
	notes := &stored.Scheduling
	notes.Affinity = b.Status.AffinityName
	notes.Evictions = withKarmadasEvictions(notes.Evictions, b.Spec.GracefulEvictionTasks)
	scheduled, _ := time.Parse(time.RFC3339, tree.Text(object.Object, fieldpath.At("status", "lastScheduledTime")))
	if at := b.Spec.RescheduleTriggeredAt; at != nil && !at.After(scheduled) {
		notes.Rescheduled = at.UTC()
	}
	b = b.DeepCopy()
	stored.Store(b)
	return withMetadata(object, b)
}

// evictRules are, by the reason that Karmada gives for an eviction, the built-in rules that evict for the same.
var evictRules = map[string]string{"ApplicationFailure": "failover-when-unhealthy", "TaintUntolerated": "failover-when-tainted"}

// withKarmadasEvictions adds the failovers that are under way. Else their purgeMode would not count, and the object would go straight back.
func withKarmadasEvictions(known map[string]model.Eviction, tasks []bindingapi.EvictionTask) map[string]model.Eviction {
	evictions := map[string]model.Eviction{}
	for _, task := range tasks {
		if rule, found := evictRules[task.Reason]; found {
			evictions[task.FromCluster] = model.Eviction{Rules: []string{rule}, Since: task.CreationTimestamp.UTC()}
		}
	}
	maps.Copy(evictions, known)
	return evictions
}

// healthTaints are those that Karmada puts on a Cluster for as long as it is down.
var healthTaints = []any{"cluster.karmada.io/not-ready", "cluster.karmada.io/unreachable"}

// adoptCluster removes what nobody would keep true: those taints, and the list of the member's APIs.
func adoptCluster(object *unstructured.Unstructured) []model.Write {
	at := fieldpath.At("spec", "taints")
	value, _ := at.Get(object.Object)
	taints, _ := value.([]any)
	others := slices.DeleteFunc(slices.Clone(taints), func(item any) bool {
		taint, _ := item.(map[string]any)
		return slices.Contains(healthTaints, taint["key"])
	})
	if len(others) < len(taints) {
		return patch(model.Patch, object, tree.With(object.Object, at, others))
	}
	return patch(model.PatchStatus, object, fieldpath.Remove(object.Object, fieldpath.At("status", "apiEnablements")))
}
