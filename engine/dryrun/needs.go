package dryrun

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// needs finds the Works that depend on an object, and knows whose dependants have changed.
type needs struct {
	byWork  map[engine.Ref][]engine.Need
	works   map[engine.Need]sets.Set[engine.Ref]
	changed sets.Set[engine.Need]
}

func (n *needs) set(work engine.Ref, now []engine.Need) {
	if n.byWork == nil {
		n.byWork, n.works, n.changed = map[engine.Ref][]engine.Need{}, map[engine.Need]sets.Set[engine.Ref]{}, sets.New[engine.Need]()
	}
	for _, need := range n.byWork[work] {
		n.works[need].Delete(work)
		n.changed.Insert(need)
	}
	delete(n.byWork, work)
	for _, need := range now {
		if n.works[need] == nil {
			n.works[need] = sets.New[engine.Ref]()
		}
		n.works[need].Insert(work)
		n.changed.Insert(need)
		n.byWork[work] = now
	}
}

func (w *World) dependants(_ engine.State, met []engine.Need) (works []*workapi.Work, _ error) {
	for _, need := range met {
		for ref := range w.needs.works[need] {
			works = append(works, w.works.items[ref])
		}
	}
	return works, nil
}

// takeNeeded returns those of the accounts whose templates' dependants have changed since the last call.
func (w *World) takeNeeded(accounts []*Account) (needed []*Account) {
	if len(w.needs.changed) == 0 {
		return nil
	}
	for _, a := range accounts {
		if template := w.objects[Hub][a.Ref]; template != nil && w.needs.changed.HasAny(model.NeedsMetBy(template)...) {
			needed = append(needed, a)
		}
	}
	w.needs.changed.Clear()
	return needed
}
