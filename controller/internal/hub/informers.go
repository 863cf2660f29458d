package hub

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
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

func listOf(own runtime.Object) runtime.Object {
	switch own.(type) {
	case *workapi.Work:
		return &workList{}
	case *bindingapi.ResourceBinding:
		return &bindingapi.ResourceBindingList{}
	}
	return &bindingapi.ClusterResourceBindingList{}
}

// Trim is the manager's cache transform. It drops the managedFields of those kinds and of Namespaces, which nothing reads.
// What is alike in Works and bindings is kept once.
func Trim(object any) (any, error) {
	switch object := object.(type) {
	case *workapi.Work:
		trimWork(object)
	case *bindingapi.ResourceBinding, *bindingapi.ClusterResourceBinding:
		trimBinding(model.AsBinding(object.(model.Object)))
	case *corev1.Namespace:
		object.ManagedFields = nil
	}
	return object, nil
}

// Informers makes the manager's informers.
type Informers struct {
	API *kube.API
	// Restored is called when the hub shows that it was put back to an etcd snapshot.
	Restored  func()
	namespace string // of Tenure's own kinds, or all
}

// New reads Tenure's own kinds by [kube.API.List] and [kube.API.Stream], and the others by the source given.
func (i Informers) New(source cache.ListerWatcher, empty runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
	listWatch := &cache.ListWatch{}
	if resource, own := ownResource(empty); !own {
		listWatch.ListWithContextFunc = cache.ToListerWithContext(source).ListWithContext
		listWatch.WatchFuncWithContext = cache.ToWatcherWithContext(source).WatchWithContext
	} else {
		listWatch.ListWithContextFunc = func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list := listOf(empty)
			return list, i.API.List(ctx, resource, i.namespace, options, list)
		}
		listWatch.WatchFuncWithContext = func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return i.API.Stream(ctx, resource, i.namespace, options, empty.DeepCopyObject)
		}
	}
	informer := i.API.NewInformer(listWatch, i.Restored, empty, cache.SharedIndexInformerOptions{ResyncPeriod: resync, Indexers: indexers})
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: i.noticeOlder})
	utilruntime.Must(err) // It fails only on an informer that has stopped.
	return informer
}

// noticeOlder finds a restore that has moved etcd's revision ahead. Its objects still have their old versions.
func (i Informers) noticeOlder(before, after any) {
	if kube.Older(after.(metav1.Object).GetResourceVersion(), before.(metav1.Object).GetResourceVersion()) {
		i.Restored()
	}
}
