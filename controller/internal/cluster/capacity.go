package cluster

import (
	"context"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	resourcehelper "k8s.io/component-helpers/resource"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// pageSize is how many nodes or pods are in memory whole.
const pageSize = 500

var unfinishedPods = fields.ParseSelectorOrDie("status.phase!=Succeeded,status.phase!=Failed")

// capacity follows a member's nodes and pods for as long as a connection lasts.
type capacity struct {
	nodes, pods *usageWatch
	late        atomic.Bool
}

// watchCapacity calls loaded once, when the capacity is known or overdue.
func watchCapacity(conn *members.Connection, loaded func()) (*capacity, error) {
	config := rest.CopyConfig(conn.Config)
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	core, err := corev1client.NewForConfigAndClient(config, conn.HTTP)
	if err != nil {
		return nil, err
	}
	c := &capacity{
		nodes: watchUsage(conn, cache.NewListWatchFromClient(core.RESTClient(), "nodes", "", fields.Everything()), &corev1.Node{}),
		pods:  watchUsage(conn, cache.NewListWatchFromClient(core.RESTClient(), "pods", "", unfinishedPods), &corev1.Pod{}),
	}
	go func() {
		err := wait.PollUntilContextTimeout(conn.Context, conn.API.Timing.Tick, conn.API.Timing.CapacityLoad, false,
			func(context.Context) (bool, error) { return c.known(), nil })
		c.late.Store(err != nil)
		loaded()
	}()
	return c, nil
}

func (c *capacity) overdue() bool { return c.late.Load() }

func (c *capacity) known() bool { return c.nodes.known() && c.pods.known() }

// summary is nil for a member without nodes, or one that does not show its nodes and pods.
func (c *capacity) summary() *clusterapi.ResourceSummary {
	if c.nodes.forbidden.Load() || c.pods.forbidden.Load() {
		return nil
	}
	return summarize(c.nodes.list(), c.pods.list())
}

// usage is all that is kept of a node or a pod: what it offers or requests.
type usage struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	resources []amount
	usable    bool           // a node is ready and schedulable
	taints    []corev1.Taint // those of a node that keep pods away
	node      string         // where a pod runs
}

// DeepCopyObject makes a usage fit into a list. It is never changed, so a copy may share its parts.
func (u *usage) DeepCopyObject() runtime.Object { return new(*u) }

// amount is an entry of a ResourceList. A few take a third of the room that a map does.
type amount struct {
	name     corev1.ResourceName
	quantity resource.Quantity
}

func amountsOf(resources corev1.ResourceList) []amount {
	amounts := make([]amount, 0, len(resources))
	for name, quantity := range resources {
		amounts = append(amounts, amount{name, quantity})
	}
	return amounts
}

func trim(obj any) (any, error) {
	switch o := obj.(type) {
	case *corev1.Node:
		ready := slices.ContainsFunc(o.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
		return &usage{ObjectMeta: identity(o), resources: amountsOf(o.Status.Allocatable), usable: ready && !o.Spec.Unschedulable, taints: repelling(o)}, nil
	case *corev1.Pod:
		requests := resourcehelper.PodRequests(o, resourcehelper.PodResourcesOptions{UseStatusResources: true})
		requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
		return &usage{ObjectMeta: identity(o), resources: amountsOf(requests), node: o.Spec.NodeName}, nil
	}
	return obj, nil
}

func identity(o metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: o.GetNamespace(), Name: o.GetName(), ResourceVersion: o.GetResourceVersion()}
}

// usageWatch is a watch on nodes or pods.
type usageWatch struct {
	informer  cache.SharedInformer
	forbidden atomic.Bool
}

func watchUsage(conn *members.Connection, source *cache.ListWatch, kind runtime.Object) *usageWatch {
	s := &usageWatch{}
	s.informer = cache.NewSharedInformer(kube.ListFirst(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list, err := listUsage(ctx, source)
			if err == nil || apierrors.IsForbidden(err) {
				s.forbidden.Store(err != nil)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			w, err := source.WatchWithContext(ctx, opts)
			if err == nil {
				s.forbidden.Store(false)
			}
			return w, err
		},
	}, conn.API.Timing), kind, 0)
	// Both fail only on an informer that has started.
	utilruntime.Must(s.informer.SetTransform(trim))
	utilruntime.Must(s.informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *cache.Reflector, err error) {
		if !apierrors.IsForbidden(err) && ctx.Err() == nil {
			cache.DefaultWatchErrorHandler(ctx, r, err)
		}
	}))
	go s.informer.RunWithContext(conn.Context)
	return s
}

// listUsage trims each page before it asks for the next. An informer's own list keeps all objects whole
// until the last has come, and names a resource version, for which a server sends everything at once.
func listUsage(ctx context.Context, source *cache.ListWatch) (runtime.Object, error) {
	all := &metainternalversion.List{}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := source.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		err = meta.EachListItem(page, func(object runtime.Object) error {
			trimmed, err := trim(object)
			all.Items = append(all.Items, trimmed.(runtime.Object))
			return err
		})
		listed := page.(metav1.ListInterface)
		all.ResourceVersion = listed.GetResourceVersion()
		options.Continue = listed.GetContinue()
		if err != nil || options.Continue == "" {
			return all, err
		}
	}
}

func (s *usageWatch) known() bool { return s.informer.HasSynced() || s.forbidden.Load() }

func (s *usageWatch) list() []*usage {
	items := s.informer.GetStore().List()
	list := make([]*usage, len(items))
	for i, item := range items {
		list[i] = item.(*usage)
	}
	return list
}
