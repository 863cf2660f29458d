// Package rollout decides which of a template's Works advance, and which go. In go the Works that there are,
// the binding, and a target for each cluster; out come the writes to the Works.
package rollout

import (
	"cmp"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/rules/fieldpath"
)

// Works are those made from templates of one name.
type Works struct {
	// Own are the present template's, and Orphans those of an earlier one.
	Own, Orphans []*workapi.Work
}

// Sort tells a template's Works from those of an earlier one. The template is nil if it is gone.
func Sort(template *unstructured.Unstructured, found []*workapi.Work) (works Works) {
	for _, w := range slices.SortedFunc(slices.Values(found), func(a, b *workapi.Work) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}) {
		if model.IsTemplate(template, model.TemplateUID(w)) {
			works.Own = append(works.Own, w)
		} else {
			works.Orphans = append(works.Orphans, w)
		}
	}
	return works
}

// In returns the template's Work for a cluster, or nil. It is blocked while an earlier one has yet to take its copy away.
func (ws Works) In(cluster string) (w *workapi.Work, blocked bool) {
	in := func(w *workapi.Work) bool { return model.ClusterOf(w) == cluster }
	for _, w := range ws.Own {
		if in(w) && w.DeletionTimestamp == nil {
			return w, false
		}
	}
	return nil, slices.ContainsFunc(ws.Own, in) || slices.ContainsFunc(ws.Orphans, in)
}

// Targets returns where the Works say that its own policy put the template. They can outlive a deleted binding.
func (ws Works) Targets() (targets []bindingapi.TargetCluster) {
	for _, w := range ws.Own {
		if _, required := model.RequiredUnder(w); !required && w.DeletionTimestamp == nil && model.Target(targets, model.ClusterOf(w)) == nil {
			targets = append(targets, bindingapi.TargetCluster{Name: model.ClusterOf(w)})
		}
	}
	return targets
}

// WithShares reads off the Works the replica counts that targets lack, because the binding
// or the replicas rule is new. Else replicas would move, or be held at zero.
func (ws Works) WithShares(targets []bindingapi.TargetCluster, at fieldpath.Location) []bindingapi.TargetCluster {
	targets = slices.Clone(targets)
	for i, t := range targets {
		if w, _ := ws.In(t.Name); w != nil && at != nil && t.Replicas <= 0 {
			if manifest, err := model.Manifest(w); err == nil {
				value, _ := at.Get(manifest.Object)
				count, _ := value.(int64)
				targets[i].Replicas = int32(min(max(count, 0), math.MaxInt32))
			}
		}
	}
	return targets
}

// Required returns the template's Works that exist only for dependants.
func (ws Works) Required() []*workapi.Work {
	return slices.DeleteFunc(slices.Clone(ws.Own), func(w *workapi.Work) bool {
		_, required := model.RequiredUnder(w)
		return !required
	})
}

// Outside returns the template's Works in other clusters than these.
func (ws Works) Outside(targets []Target) []*workapi.Work {
	return slices.DeleteFunc(slices.Clone(ws.Own), func(w *workapi.Work) bool {
		return slices.ContainsFunc(targets, func(t Target) bool { return t.Cluster == model.ClusterOf(w) })
	})
}

// Discard returns the writes that delete Works. A wish to preserve that has not reached them yet is passed on first.
func Discard(works []*workapi.Work, clusters []*model.Cluster, preserve func(*workapi.Work) bool) (writes []model.Write) {
	for _, w := range works {
		if cluster := model.FindCluster(clusters, model.ClusterOf(w)); w.DeletionTimestamp != nil || cluster == nil || model.Unjoining(cluster) {
			continue // The member's loop sees to these.
		}
		if !ptr.Deref(w.Spec.PreserveResourcesOnDeletion, false) && preserve(w) {
			preserved := *w
			preserved.Spec.PreserveResourcesOnDeletion = new(true)
			writes = append(writes, model.Write{Verb: model.Patch, Before: w, After: &preserved})
		}
		writes = append(writes, model.Write{Verb: model.Delete, Before: w})
	}
	return writes
}
