package cluster

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	resourcehelper "k8s.io/component-helpers/resource"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// capacityTimeout is how long Ready waits for a member's nodes and pods to load.
const capacityTimeout = 30 * time.Second

var unfinishedPods = fields.ParseSelectorOrDie("status.phase!=Succeeded,status.phase!=Failed")

// capacity follows a member's nodes and pods for as long as a connection lasts.
type capacity struct {
	nodes, pods *usageWatch
	overdue     atomic.Bool
}

// watchCapacity calls loaded once, when the capacity is known or overdue.
func watchCapacity(conn *members.Connection, loaded func()) (*capacity, error) {
	core, err := corev1client.NewForConfigAndClient(conn.Config, conn.HTTP)
	if err != nil {
		return nil, err
	}
	c := &capacity{
		nodes: watchUsage(conn.Context, cache.NewListWatchFromClient(core.RESTClient(), "nodes", "", fields.Everything()), &corev1.Node{}),
		pods:  watchUsage(conn.Context, cache.NewListWatchFromClient(core.RESTClient(), "pods", "", unfinishedPods), &corev1.Pod{}),
	}
	go func() {
		err := wait.PollUntilContextTimeout(conn.Context, 10*time.Millisecond, capacityTimeout, false,
			func(context.Context) (bool, error) { return c.known(), nil })
		c.overdue.Store(err != nil)
		loaded()
	}()
	return c, nil
}

func (c *capacity) known() bool { return c.nodes.known() && c.pods.known() }

// summary is nil for a member without nodes, or one that does not show its nodes and pods.
func (c *capacity) summary() *clusterapi.ResourceSummary {
	if c.nodes.forbidden.Load() || c.pods.forbidden.Load() {
		return nil
	}
	return summarize(c.nodes.list(), c.pods.list())
}

func summarize(nodes, pods []*usage) *clusterapi.ResourceSummary {
	if len(nodes) == 0 {
		return nil
	}
	sum := &clusterapi.ResourceSummary{
		// A member whose nodes are all down says that it has no room.
		Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")},
		Allocating:  corev1.ResourceList{},
		Allocated:   corev1.ResourceList{},
	}
	usable := map[string]bool{}
	for _, node := range nodes {
		usable[node.Name] = node.usable
		if node.usable {
			add(sum.Allocatable, node.resources)
		}
	}
	for _, pod := range pods {
		if pod.node == "" {
			add(sum.Allocating, pod.resources)
		} else if usable[pod.node] {
			add(sum.Allocated, pod.resources)
		}
	}
	return sum
}

func add(sum, more corev1.ResourceList) {
	for name, quantity := range more {
		total := sum[name]
		total.Add(quantity)
		sum[name] = total
	}
}

// usage is all that is kept of a node or a pod: what it offers or requests.
type usage struct {
	metav1.ObjectMeta
	resources corev1.ResourceList
	usable    bool   // a node is ready and schedulable
	node      string // where a pod runs
}

func trim(obj any) (any, error) {
	switch o := obj.(type) {
	case *corev1.Node:
		ready := slices.ContainsFunc(o.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
		return &usage{ObjectMeta: identity(o), resources: o.Status.Allocatable, usable: ready && !o.Spec.Unschedulable}, nil
	case *corev1.Pod:
		requests := resourcehelper.PodRequests(o, resourcehelper.PodResourcesOptions{UseStatusResources: true})
		requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
		return &usage{ObjectMeta: identity(o), resources: requests, node: o.Spec.NodeName}, nil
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

func watchUsage(ctx context.Context, source *cache.ListWatch, kind runtime.Object) *usageWatch {
	s := &usageWatch{}
	s.informer = cache.NewSharedInformer(kube.ListFirst(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			list, err := source.ListWithContext(ctx, opts)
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
	}), kind, 0)
	// Both fail only on an informer that has started.
	utilruntime.Must(s.informer.SetTransform(trim))
	utilruntime.Must(s.informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *cache.Reflector, err error) {
		if !apierrors.IsForbidden(err) && ctx.Err() == nil {
			cache.DefaultWatchErrorHandler(ctx, r, err)
		}
	}))
	go s.informer.RunWithContext(ctx)
	return s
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
