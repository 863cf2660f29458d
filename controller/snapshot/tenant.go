package snapshot

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/engine/model"
)

// Namespaced is what was read with rights in one namespace.
type Namespaced struct {
	Objects []*unstructured.Unstructured
	// Unread are the kinds that policies or bindings name, and whose templates could not be read. Gaps says why.
	Unread sets.Set[schema.GroupKind]
	Gaps   []string
}

// Namespace reads a namespace's bindings, policies and templates, or only what bears on some of those. It reads nothing outside it.
func (h *Hub) Namespace(ctx context.Context, namespace string, refs ...model.Ref) (*Namespaced, error) {
	r := &reading{Hub: h, onlyAllowed: true}
	unread := sets.New[schema.GroupKind]()
	// Templates and policies come last, so that no edit is missed which the bindings have yet to show.
	if refs != nil {
		r.objects = r.bindingsFor(ctx, sets.New(refs...))
		r.namespacedPolicies(ctx, namespace)
		for _, ref := range refs {
			k, _ := r.Kinds.Get(ref.GroupKind())
			found, err := r.fetch(ctx, sets.New(ref))
			if r.err == nil && !r.take(k, found, err) {
				unread.Insert(k.GroupKind)
			}
		}
		return &Namespaced{Objects: r.objects, Unread: unread, Gaps: r.gaps}, r.err
	}
	r.own(ctx, query{namespace: namespace}, bindingKind)
	r.namespacedPolicies(ctx, namespace)
	own := slices.Clone(r.objects)
	kinds := namedKinds(own)
	for _, kind := range kinds {
		if _, served := r.Kinds.Get(kind); served && !r.whole(ctx, kind, namespace) {
			unread.Insert(kind)
		}
	}
	r.labelled(ctx, namespace, own, kinds)
	return &Namespaced{Objects: r.objects, Unread: unread, Gaps: r.gaps}, r.err
}

// Warnings returns the controller's warning Events about some objects of a namespace, oldest first. They outlast their causes by a while.
func (h *Hub) Warnings(ctx context.Context, namespace string, about ...model.Ref) ([]corev1.Event, error) {
	var list corev1.EventList
	ownWarnings := client.MatchingFields{"reportingComponent": observe.Reporter, "type": corev1.EventTypeWarning}
	if err := h.client.List(ctx, &list, client.InNamespace(namespace), ownWarnings); err != nil {
		return nil, fmt.Errorf("listing events: %w", err)
	}
	events := slices.DeleteFunc(list.Items, func(e corev1.Event) bool {
		kind := e.InvolvedObject.GroupVersionKind()
		return !slices.Contains(about, model.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: e.InvolvedObject.Name})
	})
	slices.SortStableFunc(events, func(a, b corev1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
	return events, nil
}

// passesOver reports whether a search of all kinds goes on without a gap. A tenant may list only some, and can have made no object of the others.
func (r *reading) passesOver(err error) bool { return r.onlyAllowed && apierrors.IsForbidden(err) }
