package dryrun

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// needs finds the Works that depend on an object, and knows whose dependants have changed.
type needs struct {
	byWork  map[model.Ref][]model.Need
	works   map[model.Need]sets.Set[model.Ref]
	changed sets.Set[model.Need]
}

func (n *needs) set(work model.Ref, now []model.Need) {
	if n.byWork == nil {
		n.byWork = map[model.Ref][]model.Need{}
		n.works = map[model.Need]sets.Set[model.Ref]{}
		n.changed = sets.New[model.Need]()
	}
	for _, need := range n.byWork[work] {
		n.works[need].Delete(work)
		n.changed.Insert(need)
	}
	delete(n.byWork, work)
	for _, need := range now {
		if n.works[need] == nil {
			n.works[need] = sets.New[model.Ref]()
		}
		n.works[need].Insert(work)
		n.changed.Insert(need)
		n.byWork[work] = now
	}
}

func (w *World) dependants(_ engine.State, met []model.Need) (works []*workapi.Work, _ error) {
	for _, need := range met {
		for ref := range w.needs.works[need] {
			works = append(works, w.works.items[ref])
		}
	}
	return works, nil
}

// takeAffected returns those of the accounts whose templates' dependants or applications have changed since the last call,
// or that wait for room and may find some now.
func (w *World) takeAffected(accounts []*Account) (needed []*Account) {
	w.apps.woken.Insert(w.Room().Wake(w.now)...)
	if len(w.needs.changed)+len(w.apps.woken) == 0 {
		return nil
	}
	for _, a := range accounts {
		template := w.objects[Hub][a.Ref]
		if w.apps.woken.Has(a.Ref) || template != nil && w.needs.changed.HasAny(model.NeedsMetBy(template)...) {
			needed = append(needed, a)
		}
	}
	w.needs.changed.Clear()
	w.apps.woken.Clear()
	return needed
}
