package main

import (
	"context"
	"fmt"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"tenure.dev/tenure/test/internal/testbed"
)

// A census is a count that can be waited for.
type census struct {
	what    string
	count   atomic.Int64
	changed chan struct{}
}

func newCensus(what string) *census { return &census{what: what, changed: make(chan struct{}, 1)} }

// startCensus counts the Deployments that match a label selector, summed over some servers. It returns once the count
// is current, and keeps it so until ctx ends. It watches only metadata, to take little CPU from what is measured.
func startCensus(ctx context.Context, selector string, servers ...*testbed.Server) (*census, error) {
	c := newCensus("Deployments with " + selector)
	for _, server := range servers {
		deployments, err := deploymentsIn(server)
		if err != nil {
			return nil, err
		}
		if err := watchMetadata(ctx, deployments, selector, c.counter()); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func deploymentsIn(server *testbed.Server) (metadata.ResourceInterface, error) {
	client, err := metadata.NewForConfig(server.Config)
	if err != nil {
		return nil, err
	}
	return client.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).Namespace(namespace), nil
}

// watchMetadata returns once the handler has had all that match the selector, and goes on until ctx ends.
func watchMetadata(ctx context.Context, resource metadata.ResourceInterface, selector string, handler cache.ResourceEventHandler) error {
	return follow(ctx, cache.InformerOptions{
		ObjectType: &metav1.PartialObjectMetadata{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.LabelSelector = selector
				return resource.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.LabelSelector = selector
				return resource.Watch(ctx, options)
			},
		},
		Handler: handler,
	})
}

// watchDeployments is watchMetadata for the whole Deployments of one set.
func watchDeployments(ctx context.Context, server *testbed.Server, set string, handler cache.ResourceEventHandler) error {
	config := rest.CopyConfig(server.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	clients, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	return follow(ctx, cache.InformerOptions{
		ObjectType: &appsv1.Deployment{},
		ListerWatcher: cache.NewFilteredListWatchFromClient(clients.AppsV1().RESTClient(), "deployments", namespace,
			func(options *metav1.ListOptions) { options.LabelSelector = setLabel + "=" + set }),
		Handler: handler,
	})
}

func follow(ctx context.Context, options cache.InformerOptions) error {
	options.Transform = func(object any) (any, error) {
		object.(metav1.Object).SetManagedFields(nil)
		return object, nil
	}
	_, informer := cache.NewInformerWithOptions(options)
	go informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return fmt.Errorf("starting a watch: %w", ctx.Err())
	}
	return nil
}

// onGenerations calls added for each new object, and changed for that and for each later generation.
func onGenerations(added, changed func(metav1.Object)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) {
			added(object.(metav1.Object))
			changed(object.(metav1.Object))
		},
		UpdateFunc: func(old, now any) {
			if old.(metav1.Object).GetGeneration() != now.(metav1.Object).GetGeneration() {
				changed(now.(metav1.Object))
			}
		},
	}
}

func (c *census) counter() cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{AddFunc: func(any) { c.add(1) }, DeleteFunc: func(any) { c.add(-1) }}
}

func (c *census) add(delta int64) {
	c.count.Add(delta)
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *census) size() int { return int(c.count.Load()) }

// startTally counts those of the load's Deployments on a server that have come to fit, from now until ctx ends.
func startTally(ctx context.Context, server *testbed.Server, fits func(*appsv1.Deployment) bool) (*census, error) {
	c := newCensus("Deployments in the state that is waited for")
	err := watchDeployments(ctx, server, loadSet, cache.FilteringResourceEventHandler{
		FilterFunc: func(object any) bool { return fits(object.(*appsv1.Deployment)) },
		Handler:    c.counter(),
	})
	if err != nil {
		return nil, err
	}
	if c.size() > 0 {
		return nil, fmt.Errorf("there are %d %s to begin with", c.size(), c.what)
	}
	return c, nil
}
