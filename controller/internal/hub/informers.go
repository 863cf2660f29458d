package hub

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// ownResource knows the kinds that Tenure makes. There are many of them, and they change often.
func ownResource(object any) (kube.Resource, bool) {
	switch object.(type) {
	case *workapi.Work:
		return kube.Resource{GroupVersionKind: workapi.GroupVersion.WithKind(workapi.Kind), Plural: "works"}, true
	case *bindingapi.ResourceBinding:
		return kube.Resource{GroupVersionKind: bindingapi.GroupVersion.WithKind(bindingapi.Kind), Plural: "resourcebindings"}, true
	case *bindingapi.ClusterResourceBinding:
		return kube.Resource{GroupVersionKind: bindingapi.GroupVersion.WithKind(bindingapi.ClusterKind), Plural: "clusterresourcebindings"}, true
	}
	return kube.Resource{}, false
}

// Trim is the manager's cache transform. It drops the managedFields of those kinds, which nothing reads.
func Trim(object any) (any, error) {
	if _, own := ownResource(object); own {
		object.(metav1.Object).SetManagedFields(nil)
	}
	return object, nil
}

// Informers makes the manager's informers. It watches those kinds by [kube.API.Stream].
func Informers(api *kube.API) func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer {
	return func(source toolscache.ListerWatcher, empty runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		if resource, own := ownResource(empty); own {
			source = &toolscache.ListWatch{
				ListWithContextFunc: toolscache.ToListerWithContext(source).ListWithContext,
				WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
					return api.Stream(ctx, resource, options, empty.DeepCopyObject)
				},
			}
		}
		return toolscache.NewSharedIndexInformer(kube.ListFirst(source), empty, resync, indexers)
	}
}
