package template

import (
	"slices"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// awaitsTrial reports whether a plan must wait until an edit of the rules has been judged:
// it removes something, or sends a first copy to where the edited rules would not.
func (r *reconciler) awaitsTrial(state engine.State, plan *engine.Plan) bool {
	proposed := r.rules.OnTrial(state.Ref.GroupKind())
	switch {
	case proposed == nil:
		return false
	case plan.Removes:
		return true
	case !slices.ContainsFunc(plan.Writes, createsWork):
		return false
	}
	other, err := proposed.Plan(state)
	return err != nil || !slices.Equal(newWorks(plan), newWorks(other))
}

func newWorks(plan *engine.Plan) []model.Ref {
	return slicesx.Map(slicesx.Filter(plan.Writes, createsWork), func(w model.Write) model.Ref { return model.RefOf(w.After) })
}

func createsWork(w model.Write) bool {
	_, isWork := w.After.(*workapi.Work)
	return isWork && w.Verb == model.Create
}
