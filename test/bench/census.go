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
	var synced []cache.InformerSynced
	for _, server := range servers {
		client, err := metadata.NewForConfig(server.Config)
		if err != nil {
			return nil, err
		}
		informer := c.informer(client.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).Namespace(namespace), selector)
		go informer.RunWithContext(ctx)
		synced = append(synced, informer.HasSynced)
	}
	if !cache.WaitForCacheSync(ctx.Done(), synced...) {
		return nil, fmt.Errorf("listing Deployments with %s: %w", selector, ctx.Err())
	}
	return c, nil
}

func (c *census) informer(deployments metadata.ResourceInterface, selector string) cache.Controller {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &metav1.PartialObjectMetadata{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.LabelSelector = selector
				return deployments.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.LabelSelector = selector
				return deployments.Watch(ctx, options)
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { c.add(1) },
			DeleteFunc: func(any) { c.add(-1) },
		},
	})
	return informer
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
	config := rest.CopyConfig(server.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	clients, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &appsv1.Deployment{},
		ListerWatcher: cache.NewFilteredListWatchFromClient(clients.AppsV1().RESTClient(), "deployments", namespace,
			func(options *metav1.ListOptions) { options.LabelSelector = setLabel + "=" + loadSet }),
		Handler: cache.FilteringResourceEventHandler{
			FilterFunc: func(object any) bool { return fits(object.(*appsv1.Deployment)) },
			Handler:    cache.ResourceEventHandlerFuncs{AddFunc: func(any) { c.add(1) }, DeleteFunc: func(any) { c.add(-1) }},
		},
	})
	go informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return nil, ctx.Err()
	}
	if c.size() > 0 {
		return nil, fmt.Errorf("there are %d %s to begin with", c.size(), c.what)
	}
	return c, nil
}
