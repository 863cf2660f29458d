// Package deliver creates, updates and withdraws a template's Works. In go the Works that there are,
// the binding, and the copies; out come a draft of each copy's Work, and the writes.
package deliver

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/restore"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules/fieldpath"
)

// Works are those made from templates of one name.
type Works struct {
	// Own are the present template's.
	Own []*workapi.Work

	template types.UID
	restored sets.Set[*workapi.Work]
	// byCluster has an entry for each cluster with any Work of that name.
	byCluster map[string]clusterWorks
}

type clusterWorks struct {
	living    *workapi.Work // the template's own, or nil
	withdrawn bool
	retired   *workapi.Work // a deleted template's that stays for now, or nil
	notEmpty  *workapi.Work // one whose removal waits for other copies to go, or nil
}

// NewWorks arranges by cluster the Works of the template that has this UID.
func NewWorks(template types.UID, records restore.Records) Works {
	works := Works{
		Own:       records.Own,
		template:  template,
		restored:  sets.New(records.Restored.Works...),
		byCluster: map[string]clusterWorks{},
	}
	own := sets.New(records.Own...)
	for _, w := range records.Works {
		cluster := model.ClusterOf(w)
		in := works.byCluster[cluster]
		if in.living == nil && own.Has(w) && w.DeletionTimestamp == nil {
			in.living = w
		}
		if record.IsWithdrawn(w) {
			in.withdrawn = true
		}
		if !own.Has(w) && record.RetirementOf(w) != nil {
			in.retired = w
		}
		if model.WaitsUntilEmpty(w) {
			in.notEmpty = w
		}
		works.byCluster[cluster] = in
	}
	return works
}

// In returns the template's Work for a cluster, or nil. It is blocked while an earlier one has yet to go.
func (ws Works) In(cluster string) (w *workapi.Work, blocked bool) {
	in, found := ws.byCluster[cluster]
	return in.living, found && in.living == nil
}

// Retired returns the Work of a deleted template that stays in a cluster for now, or nil.
func (ws Works) Retired(cluster string) *workapi.Work { return ws.byCluster[cluster].retired }

// Withdrawn reports whether a cluster's Work has been told to take its copy away.
func (ws Works) Withdrawn(cluster string) bool { return ws.byCluster[cluster].withdrawn }

// Recall adds to a binding's spec the copies of which only the Works know. They can outlive a
// deleted binding, and can be restored after a new one was made.
func (ws Works) Recall(b *bindingapi.ResourceBinding, isNew bool) {
	bound := sets.New(model.BoundClusters(b)...)
	b.Spec.Clusters = slices.Clip(b.Spec.Clusters)
	b.Spec.GracefulEvictionTasks = slices.Clip(b.Spec.GracefulEvictionTasks)
	for _, w := range ws.Own {
		r := record.OfWork(w)
		cluster := model.ClusterOf(w)
		unknownToBinding := (isNew || ws.restored.Has(w)) && !bound.Has(cluster)
		if !unknownToBinding || r.OnlyRequired() || w.DeletionTimestamp != nil {
			continue
		}
		bound.Insert(cluster)
		if r.Leaving != "" {
			task := bindingapi.EvictionTask{FromCluster: cluster, Reason: r.Leaving, Producer: model.FieldManager}
			b.Spec.GracefulEvictionTasks = append(b.Spec.GracefulEvictionTasks, task)
		} else {
			b.Spec.Clusters = append(b.Spec.Clusters, bindingapi.TargetCluster{Name: cluster})
		}
	}
}

// WithShares reads off the Works the replica counts that targets lack, because the binding
// or the replicas rule is new. Else replicas would move, or be held at zero. A count that nobody wrote is left out only where it is the total.
func (ws Works) WithShares(targets []bindingapi.TargetCluster, at fieldpath.Location, total int32) []bindingapi.TargetCluster {
	targets = slices.Clone(targets)
	for i, t := range targets {
		if w, _ := ws.In(t.Name); w != nil && at != nil && t.Replicas <= 0 {
			if manifest, err := model.Manifest(w); err == nil {
				value, sent := at.Get(manifest.Object)
				count, _ := value.(int64)
				if !sent && len(record.OfWork(w).Rendering.Unwritten[at.String()]) > 0 {
					count = int64(total)
				}
				targets[i].Replicas = int32(min(max(count, 0), math.MaxInt32))
			}
		}
	}
	return targets
}

// Required returns the template's Works that exist only for dependants.
func (ws Works) Required() []*workapi.Work {
	return slices.DeleteFunc(slices.Clone(ws.Own), func(w *workapi.Work) bool { return !record.OfWork(w).OnlyRequired() })
}

// Outside returns the template's Works that are for none of these copies.
func (ws Works) Outside(copies []*model.Copy) []*workapi.Work {
	wanted := slicesx.By(copies, (*model.Copy).Name)
	return slices.DeleteFunc(slices.Clone(ws.Own), func(w *workapi.Work) bool { return wanted[model.ClusterOf(w)] != nil })
}
