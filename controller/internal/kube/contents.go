package kube

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/pager"

	"tenure.dev/tenure/engine/contents"
)

// Contents returns the server for reading what hangs on a copy. Its requests end with ctx.
func (a *API) Contents(ctx context.Context) contents.Member { return liveContents{ctx, a} }

type liveContents struct {
	ctx context.Context
	api *API
}

// Kinds fails if some group does not answer, since its objects would be overlooked.
func (c liveContents) Kinds(all bool) (kinds []schema.GroupKind, err error) {
	if err := c.api.Refresh(); err != nil {
		return nil, err
	}
	served, err := c.api.Kinds()
	for _, k := range served {
		if k.Can("list", "delete") && (all || k.Namespaced) {
			kinds = append(kinds, k.GroupKind)
		}
	}
	return kinds, err
}

func (c liveContents) Serves(kind schema.GroupKind) bool {
	_, err := c.api.Kind(kind)
	return err == nil
}

func (c liveContents) List(kind schema.GroupKind, namespace string) ([]metav1.Object, error) {
	k, err := c.api.Kind(kind)
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if !k.Namespaced {
		namespace = ""
	}
	return c.api.Heads(c.ctx, Preferred(k), namespace, "")
}

// Heads returns the metadata of the objects that a label selector matches, read in pages and without managedFields.
func (a *API) Heads(ctx context.Context, r Resource, namespace, selector string) (objects []metav1.Object, err error) {
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return a.metadata.Resource(r.path()).Namespace(namespace).List(ctx, options)
	}
	err = pager.New(list).EachListItemWithAlloc(ctx, metav1.ListOptions{LabelSelector: selector}, func(item runtime.Object) error {
		object := item.(*metav1.PartialObjectMetadata)
		object.ManagedFields = nil
		objects = append(objects, object)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", r.Plural, err)
	}
	return objects, nil
}

func (c liveContents) EachPod(namespace string, visit func(*unstructured.Unstructured)) error {
	pods := c.api.Objects(Resource{GroupVersionKind: contents.Pods.WithVersion("v1"), Plural: "pods"}, namespace)
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return pods.List(ctx, options)
	}
	return pager.New(list).EachListItem(c.ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		visit(item.(*unstructured.Unstructured))
		return nil
	})
}
