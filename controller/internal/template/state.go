package template

import (
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine"
)

// errUnknown means that the template may or may not exist: its kind is not served, or not loaded yet.
var errUnknown = errors.New("the template's kind is not available")

func (r *Reconciler) cachedState(ref engine.Ref) (engine.State, error) {
	state := engine.State{
		Ref: ref, Policies: &r.hub.Policies, Clusters: r.hub.Clusters(),
		Bindings: r.hub.Bindings(ref), Works: r.hub.Works(ref), HasPriorityClass: r.hub.HasPriorityClass, Now: time.Now(),
	}
	cache := r.kinds.Get(ref.GroupKind())
	if cache != nil {
		if item := cache.Get(ref.Namespace, ref.Name); item != nil {
			kind, err := r.hub.API.Kind(ref.GroupKind())
			if err != nil {
				return state, err // Without its versions, a holder might seem to select the template no more.
			}
			state.Versions = kind.Versions
			state.Template, err = item.Object(cache.Resource)
			return state, err
		}
	}
	if (cache == nil || !cache.HasSynced()) && !abandoned(state) {
		return state, errUnknown
	}
	return state, nil
}

// abandoned reports whether nothing speaks for keeping the copies of a template
// that cannot be read: there are none, or a user has deleted the binding.
func abandoned(state engine.State) bool {
	bound := false
	for _, b := range state.Bindings {
		if engine.BindingSubject(b) == state.Ref {
			bound = true
			if b.DeletionTimestamp == nil {
				return false
			}
		}
	}
	return bound || len(state.Works) == 0
}

func objectsOf(state engine.State) []metav1.Object {
	var objects []metav1.Object
	if state.Template != nil {
		objects = append(objects, state.Template)
	}
	for _, b := range state.Bindings {
		objects = append(objects, b)
	}
	for _, w := range state.Works {
		objects = append(objects, w)
	}
	return objects
}

func markedOf(state engine.State) []metav1.Object {
	return objectsOf(engine.State{Template: state.Template, Bindings: state.Bindings})
}
