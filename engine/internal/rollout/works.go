// Package rollout decides which of a template's Works advance, and which go. In go the Works that there are,
// the binding, and a target for each cluster; out come the writes to the Works.
package rollout

import (
	"cmp"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/rules/fieldpath"
)

// Works are those made from templates of one name.
type Works struct {
	// Own are the present template's, and Orphans those that an earlier one on this hub left behind.
	Own, Orphans []*workapi.Work

	template types.UID
	restored []*workapi.Work
}

// Sort puts the Works that were found in order. The template is nil if it is gone.
// Restored Works are the template's, whatever UID they name. Without it they are nobody's, and stay.
func Sort(template *unstructured.Unstructured, found, restored, orphans []*workapi.Work) Works {
	works := Works{restored: restored}
	if template != nil {
		works.template = template.GetUID()
	}
	for _, w := range slices.SortedFunc(slices.Values(found), func(a, b *workapi.Work) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}) {
		if slices.Contains(orphans, w) {
			works.Orphans = append(works.Orphans, w)
		} else if template != nil && (w.DeletionTimestamp == nil || !slices.Contains(restored, w)) {
			works.Own = append(works.Own, w)
		}
	}
	return works
}

// In returns the template's Work for a cluster, or nil. It is blocked while an earlier one has yet to go.
func (ws Works) In(cluster string) (w *workapi.Work, blocked bool) {
	in := func(w *workapi.Work) bool { return model.ClusterOf(w) == cluster }
	for _, w := range ws.Own {
		if in(w) && w.DeletionTimestamp == nil {
			return w, false
		}
	}
	return nil, slices.ContainsFunc(ws.Own, in) || slices.ContainsFunc(ws.Orphans, in) || slices.ContainsFunc(ws.restored, in)
}

// Withdrawn reports whether a cluster's Work has been told to take its copy away.
func (ws Works) Withdrawn(cluster string) bool {
	return slices.ContainsFunc(slices.Concat(ws.Own, ws.Orphans), func(w *workapi.Work) bool { return model.ClusterOf(w) == cluster && model.Withdrawn(w) })
}

// Recall adds to a binding's spec the copies of which only the Works know. They can outlive a
// deleted binding, and can be restored after a new one was made.
func (ws Works) Recall(b *bindingapi.ResourceBinding, isNew bool) {
	for _, w := range ws.Own {
		_, required := model.RequiredUnder(w)
		cluster, spec := model.ClusterOf(w), &b.Spec
		if !isNew && !slices.Contains(ws.restored, w) || required || w.DeletionTimestamp != nil || slices.Contains(model.BoundClusters(b), cluster) {
			continue
		}
		if reason := w.Annotations[model.LeavingAnnotation]; reason != "" {
			spec.GracefulEvictionTasks = append(slices.Clip(spec.GracefulEvictionTasks), bindingapi.EvictionTask{FromCluster: cluster, Reason: reason, Producer: model.FieldManager})
		} else {
			spec.Clusters = append(slices.Clip(spec.Clusters), bindingapi.TargetCluster{Name: cluster})
		}
	}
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
