package snapshot

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine/served"
)

// query is a list request, and which of the answers to keep.
type query struct {
	namespace, labels, fields string
	keep                      func(*unstructured.Unstructured) bool // nil for all
}

// listPages reads page by page, and tells after each how many objects it has seen.
func listPages(ctx context.Context, api *kube.API, k served.Kind, q query, progress func(seen int)) ([]*unstructured.Unstructured, error) {
	var kept []*unstructured.Unstructured
	seen := 0
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		progress(seen)
		page, err := api.Objects(kube.Preferred(k), q.namespace).List(ctx, options)
		if err == nil {
			seen += len(page.Items)
		}
		return page, err
	})
	err := pages.EachListItemWithAlloc(ctx, metav1.ListOptions{LabelSelector: q.labels, FieldSelector: q.fields}, func(item runtime.Object) error {
		if object := item.(*unstructured.Unstructured); q.keep == nil || q.keep(object) {
			kept = append(kept, object)
		}
		return nil
	})
	return kept, err
}
