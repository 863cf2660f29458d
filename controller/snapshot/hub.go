// Package snapshot reads a live hub, and the copies in its members, for the
// commands that answer questions about it. It reads in pages, and no more kinds
// than the question needs. Its only write is [Hub.RemoveStaleMarks].
package snapshot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/served"
)

// requestTimeout is for one page.
const requestTimeout = time.Minute

// Hub is a live hub.
type Hub struct {
	// Kinds are those that it serves.
	Kinds served.Kinds
	// Progress is told what is being read. It may be called from several goroutines.
	Progress func(format string, args ...any)

	api    server
	client client.Client
	// markable are the kinds that can be listed and patched, and so can have marks.
	markable []served.Kind
}

// Connect asks a hub what it serves. An API group that does not answer counts as unserved.
func Connect(config *rest.Config) (*Hub, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Timeout, config.WarningHandler = -1, requestTimeout, rest.NoWarnings{}
	directory, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	groups, err := restmapper.GetAPIGroupResources(directory)
	if err != nil {
		return nil, fmt.Errorf("reaching the hub: %w", err)
	}
	h := &Hub{Progress: func(string, ...any) {}}
	for _, group := range groups {
		h.learn(group)
	}
	if h.api.Interface, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	h.client, err = client.New(config, client.Options{Mapper: restmapper.NewDiscoveryRESTMapper(groups)})
	return h, err
}

func (h *Hub) learn(group *restmapper.APIGroupResources) {
	versions := []string{group.Group.PreferredVersion.Version}
	for _, v := range group.Group.Versions {
		if v.Version != versions[0] {
			versions = append(versions, v.Version)
		}
	}
	for _, version := range versions {
		for _, r := range group.VersionedResources[version] {
			kind := schema.GroupKind{Group: group.Group.Name, Kind: r.Kind}
			if strings.Contains(r.Name, "/") {
				continue
			}
			if i := slices.IndexFunc(h.Kinds, func(k served.Kind) bool { return k.GroupKind == kind }); i >= 0 {
				h.Kinds[i].Versions = append(h.Kinds[i].Versions, version)
				continue
			}
			k := served.Kind{GroupKind: kind, Versions: []string{version}, Resource: r.Name, ShortNames: r.ShortNames, Namespaced: r.Namespaced}
			if h.Kinds = append(h.Kinds, k); slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "patch") {
				h.markable = append(h.markable, k)
			}
		}
	}
}

// Rules reads the rule ConfigMaps.
func (h *Hub) Rules(ctx context.Context) (*rulestore.Store, error) {
	return rulestore.Read(ctx, h.client)
}

// server is the API server of the hub or of a member.
type server struct{ dynamic.Interface }

func (s server) resource(k served.Kind, namespace string) dynamic.ResourceInterface {
	return s.Resource(schema.GroupVersionResource{Group: k.Group, Version: k.Versions[0], Resource: k.Resource}).Namespace(namespace)
}

// get returns nil for an object that does not exist.
func (s server) get(ctx context.Context, k served.Kind, ref engine.Ref) (*unstructured.Unstructured, error) {
	object, err := s.resource(k, ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// query is a list request, and which of the answers to keep.
type query struct {
	namespace, labels string
	keep              func(*unstructured.Unstructured) bool // nil for all
}

// list reads page by page, and tells after each how many objects it has seen.
func (s server) list(ctx context.Context, k served.Kind, q query, progress func(seen int)) ([]*unstructured.Unstructured, error) {
	var kept []*unstructured.Unstructured
	seen := 0
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		progress(seen)
		page, err := s.resource(k, q.namespace).List(ctx, options)
		if err == nil {
			seen += len(page.Items)
		}
		return page, err
	})
	err := pages.EachListItemWithAlloc(ctx, metav1.ListOptions{LabelSelector: q.labels}, func(item runtime.Object) error {
		if object := item.(*unstructured.Unstructured); q.keep == nil || q.keep(object) {
			kept = append(kept, object)
		}
		return nil
	})
	return kept, err
}

func (h *Hub) list(ctx context.Context, k served.Kind, q query) ([]*unstructured.Unstructured, error) {
	return h.api.list(ctx, k, q, func(seen int) { h.Progress("reading %s: %d", k.Resource, seen) })
}
