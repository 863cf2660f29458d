package template

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/fit"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// errUnknown means that the template may or may not exist: its kind is not served, not loaded yet, or cannot be read.
var errUnknown = errors.New("the template's kind is not available")

func (r *reconciler) cachedState(ctx context.Context, rules *engine.Engine, ref model.Ref) (engine.State, error) {
	return r.withSkew(ctx, engine.Reader{
		Bindings:  r.hub.Bindings,
		Binding:   func(ref model.Ref) (*bindingapi.ResourceBinding, error) { return r.hub.Binding(ref), nil },
		Clusters:  func() ([]*model.Cluster, error) { return r.hub.Clusters(), nil },
		Works:     r.hub.Works,
		Template:  r.cachedTemplate,
		Namespace: r.cachedNamespace(ctx, rules),
		Policies:  func(engine.State) (*claim.Policies, error) { return &r.hub.Policies, nil },
		Dependants: func(_ engine.State, needs []model.Need) ([]*workapi.Work, error) {
			return r.hub.Dependants(needs), nil
		},
		HasStatus: func(s engine.State) bool {
			kind, _ := r.hub.API.Kind(s.Ref.GroupKind()) // cachedTemplate has just found it.
			return kind.HasStatus
		},
		StatusSchema: func(s engine.State) (*fit.Schema, error) {
			return r.schemas.of(ctx, s.Ref, s.Template.GroupVersionKind().Version)
		},
		Overrides:        &r.hub.Overrides,
		HasPriorityClass: r.hub.HasPriorityClass,
		Waits:            r.timing.Waits,
	}).Read(ref, time.Now())
}

func (r *reconciler) cachedTemplate(state engine.State) (*unstructured.Unstructured, []string, error) {
	if r.kinds.Trouble(state.Ref.GroupKind()) != nil && !abandoned(state) {
		return nil, nil, errUnknown // What a cache may still have is out of date.
	}
	cache := r.kinds.Get(state.Ref.GroupKind())
	loaded := cache != nil && cache.HasSynced() // Asked first, or a template that is just loading would seem to be gone.
	template, err := r.kinds.Object(state.Ref)
	if template != nil {
		// Without its versions, a holder might seem to select the template no more.
		kind, err := r.hub.API.Kind(state.Ref.GroupKind())
		return template, kind.Versions, err
	}
	if err == nil && !loaded && !abandoned(state) {
		err = errUnknown
	}
	return nil, nil, err
}

// abandoned reports whether nothing speaks for keeping the copies of a template
// that cannot be read: there are none, or a user has deleted the binding.
func abandoned(state engine.State) bool {
	bound := false
	for _, b := range state.Bindings {
		if model.BindingSubject(b) == state.Ref {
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
	for _, w := range slices.Concat(state.Works, state.Dependants) {
		objects = append(objects, w)
	}
	return objects
}

func markedOf(state engine.State) []metav1.Object {
	return objectsOf(engine.State{Template: state.Template, Bindings: state.Bindings})
}
