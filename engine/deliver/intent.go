package deliver

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// Withdraw returns the writes that end Works. Each is first told that this is meant, as its member's loop would
// otherwise take it for an accident and leave the copy. A wish to preserve that has not reached it yet goes along.
// The cascade says how their template was deleted, and is empty if they end for another reason.
func Withdraw(works []*workapi.Work, clusters []*model.Cluster, cascade metav1.DeletionPropagation, preserve func(*workapi.Work) bool) (writes []model.Write) {
	for _, w := range works {
		cluster := model.FindCluster(clusters, model.ClusterOf(w))
		if cluster != nil && model.Unjoining(cluster) || w.DeletionTimestamp != nil && (cluster == nil || record.IsWithdrawn(w)) {
			continue // The member's loop sees to these.
		}
		if cluster != nil { // Else the Cluster may yet be restored, and the copy is not to hear of this then.
			r := record.OfWork(w)
			r.Withdrawn = true
			r.Cascade = cascade
			withdrawn := r.On(w)
			if !ptr.Deref(w.Spec.PreserveResourcesOnDeletion, false) && preserve(w) {
				withdrawn.Spec.PreserveResourcesOnDeletion = new(true)
			}
			writes = append(writes, model.Write{Verb: model.Patch, Before: w, After: withdrawn})
		}
		if w.DeletionTimestamp == nil {
			writes = append(writes, model.Write{Verb: model.Delete, Before: w})
		}
	}
	return writes
}

// Retire returns the write by which the Work of a deleted template stays, although its binding goes. A wish to preserve goes along, as for [Withdraw].
func Retire(w *workapi.Work, retirement model.Retirement, preserve bool) []model.Write {
	r := record.OfWork(w)
	r.Retirement = &retirement
	r.Anchor = w.UID
	retired := r.On(w)
	gainsWish := preserve && !ptr.Deref(w.Spec.PreserveResourcesOnDeletion, false)
	if gainsWish {
		retired.Spec.PreserveResourcesOnDeletion = new(true)
	} else if maps.Equal(w.Annotations, retired.Annotations) {
		return nil
	}
	return []model.Write{{Verb: model.Patch, Before: w, After: retired}}
}

// TakeBack returns the write that makes a retired Work the present template's.
func (ws Works) TakeBack(w *workapi.Work) model.Write {
	r := ws.staying(w, "")
	r.Template = ws.template
	return model.Write{Verb: model.Patch, Before: w, After: r.On(w)}
}

// callOff returns the write that ends a removal which waits for other copies to go, now that its cluster is wanted again.
// They may never go. The copy is left in place instead, and the next Work takes it up.
func (ws Works) callOff(cluster string) []model.Write {
	w := ws.byCluster[cluster].notEmpty
	if w == nil || ptr.Deref(w.Spec.PreserveResourcesOnDeletion, false) {
		return nil
	}
	preserved := *w
	preserved.Spec.PreserveResourcesOnDeletion = new(true)
	return []model.Write{{Verb: model.Patch, Before: w, After: &preserved}}
}

// Keep returns the writes by which Works that stay do without a binding.
func (ws Works) Keep(works []*workapi.Work) (writes []model.Write) {
	for _, old := range works {
		w := ws.staying(old, "").On(old)
		if old.DeletionTimestamp == nil && !maps.Equal(w.Annotations, old.Annotations) {
			writes = append(writes, model.Write{Verb: model.Patch, Before: old, After: w})
		}
	}
	return writes
}

// staying returns the record of a Work that stays, as this hub's and this template's.
// It stays anchored to the binding with that UID, which is empty if there is none. Else it is its own anchor.
func (ws Works) staying(w *workapi.Work, binding types.UID) record.Work {
	r := record.OfWork(w)
	r.Withdrawn = false
	r.Cascade = ""
	r.Retirement = nil
	restored := ws.restored.Has(w)
	if restored {
		r.Template = ws.template
	}
	if restored || binding == "" || r.Anchor != binding {
		r.Anchor = w.UID
	}
	return r
}
