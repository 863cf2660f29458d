package snapshot

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// BindingsNamedFor looks for a template's binding under both names that it can have. It returns one, or none.
func (h *Hub) BindingsNamedFor(ctx context.Context, template model.Ref) ([]*bindingapi.ResourceBinding, error) {
	for _, name := range []string{template.BindingName(), template.WorkName()} {
		object := model.BindingObject(&bindingapi.ResourceBinding{ObjectMeta: metav1.ObjectMeta{Namespace: template.Namespace}})
		found, err := h.Live.Find(ctx, template.Namespace, name, object)
		if err != nil {
			return nil, fmt.Errorf("reading the binding of %s: %w", template, err)
		}
		if b := model.AsBinding(object); found && model.BindingSubject(b) == template {
			return []*bindingapi.ResourceBinding{b}, nil
		}
	}
	return nil, nil
}

// BindingsAround returns those of the applications that have a name, and of what they need, among some others.
// For a reader who may not list them everywhere, it returns those in the namespace, and whole is false.
func (h *Hub) BindingsAround(ctx context.Context, namespace, application string) (_ []*bindingapi.ResourceBinding, whole bool, _ error) {
	all, err := h.bindingsEverywhere(ctx, record.PartsOf(application))
	whole = !apierrors.IsForbidden(err)
	if !whole {
		all, err = h.bindingsIn(ctx, namespace, record.PartsOf(application))
	}
	if err != nil {
		return nil, false, err
	}
	unlabelled, err := h.bindingsIn(ctx, namespace, record.WithoutHistoryLabel())
	if err != nil {
		return nil, false, err
	}
	all = append(all, unlabelled...)

	dependants := map[string][]string{}
	for _, b := range all {
		if app, _, _ := record.ApplicationOf(b); app.Name == application && b.Spec.PropagateDeps && b.Namespace != "" {
			dependants[b.Namespace] = append(dependants[b.Namespace], b.Name)
		}
	}
	for namespace, names := range dependants {
		for some := range slices.Chunk(names, dependantsPerList) {
			needed, err := h.bindingsIn(ctx, namespace, record.NeededBy(some))
			if err != nil {
				return nil, false, err
			}
			all = append(all, needed...)
		}
	}
	return all, whole, nil
}

// dependantsPerList keeps a selector short enough for the address of a request.
const dependantsPerList = 100

// fromCache has a server select from its cache, where it might decode all that etcd has. The answer may be a moment old.
func fromCache(namespace string, selector labels.Selector) *client.ListOptions {
	return &client.ListOptions{Namespace: namespace, LabelSelector: selector, Raw: &metav1.ListOptions{ResourceVersion: "0"}}
}

func (h *Hub) bindingsIn(ctx context.Context, namespace string, selector labels.Selector) (all []*bindingapi.ResourceBinding, _ error) {
	var list bindingapi.ResourceBindingList
	if err := h.client.List(ctx, &list, fromCache(namespace, selector)); err != nil {
		return nil, fmt.Errorf("listing bindings: %w", err)
	}
	for i := range list.Items {
		all = append(all, &list.Items[i])
	}
	return all, nil
}

func (h *Hub) bindingsEverywhere(ctx context.Context, selector labels.Selector) ([]*bindingapi.ResourceBinding, error) {
	all, err := h.bindingsIn(ctx, metav1.NamespaceAll, selector)
	if err != nil {
		return nil, err
	}
	var list bindingapi.ClusterResourceBindingList
	if err := h.client.List(ctx, &list, fromCache(metav1.NamespaceAll, selector)); err != nil {
		return nil, fmt.Errorf("listing cluster bindings: %w", err)
	}
	for i := range list.Items {
		all = append(all, model.AsBinding(&list.Items[i]))
	}
	return all, nil
}
