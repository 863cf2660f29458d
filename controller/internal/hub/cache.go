// Package hub holds the hub's policies, clusters, bindings and Works in the form
// that the engine takes, and carries out a plan's writes to them.
package hub

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	schedulingv1 "k8s.io/api/scheduling/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/live"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// Hub is a cached hub. What it returns is shared, and must not be changed.
type Hub struct {
	// Live reads past the cache.
	Live live.Hub
	// API reaches objects of any kind.
	API      *kube.API
	Policies engine.Policies

	// Listeners hear of each change after the Hub has taken it in. Add them before the manager starts.
	OnPolicy        []func(before, after *engine.Policy, object client.Object, initial bool)
	OnCluster       []kube.Handler[*clusterapi.Cluster]
	OnBinding       []kube.Handler[*bindingapi.ResourceBinding]
	OnWork          []kube.Handler[*workapi.Work]
	OnPriorityClass []func()

	priorityClasses sync.Map // by name
	synced          []toolscache.DoneChecker
	bindings        map[bool]toolscache.Indexer // by whether they are namespaced
	works           toolscache.Indexer

	mu       sync.Mutex
	byName   map[string]*engine.Cluster
	clusters atomic.Pointer[[]*engine.Cluster]
}

const bySubject = "subject"

func subjectKey(ref engine.Ref) string {
	return ref.Group + "/" + ref.Kind + "/" + ref.Namespace + "/" + ref.Name
}

// New adds the informers to the manager's cache.
func New(ctx context.Context, mgr manager.Manager) (*Hub, error) {
	api, err := kube.New(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	h := &Hub{Live: live.New(mgr.GetAPIReader(), api), API: api, byName: map[string]*engine.Cluster{}, bindings: map[bool]toolscache.Indexer{}}
	h.clusters.Store(new([]*engine.Cluster))
	var errs []error
	follow := func(kind client.Object, handle kube.Handler[client.Object], subject func(client.Object) (engine.Ref, bool)) toolscache.Indexer {
		indexer, err := h.follow(ctx, mgr, kind, handle, subject)
		errs = append(errs, err)
		return indexer
	}
	bindingSubject := func(b client.Object) (engine.Ref, bool) { return engine.BindingSubject(engine.AsBinding(b)), true }
	follow(&policyapi.PropagationPolicy{}, h.policyChanged, nil)
	follow(&policyapi.ClusterPropagationPolicy{}, h.policyChanged, nil)
	follow(&clusterapi.Cluster{}, h.clusterChanged, nil)
	follow(&schedulingv1.PriorityClass{}, h.priorityClassChanged, nil)
	h.bindings[true] = follow(&bindingapi.ResourceBinding{}, h.bindingChanged, bindingSubject)
	h.bindings[false] = follow(&bindingapi.ClusterResourceBinding{}, h.bindingChanged, bindingSubject)
	h.works = follow(&workapi.Work{}, h.workChanged, func(w client.Object) (engine.Ref, bool) { return engine.WorkSubject(w.(*workapi.Work)) })
	return h, cmp.Or(errs...)
}

func (h *Hub) follow(ctx context.Context, mgr manager.Manager, kind client.Object, handle kube.Handler[client.Object],
	subject func(client.Object) (engine.Ref, bool),
) (toolscache.Indexer, error) {
	informer, err := mgr.GetCache().GetInformer(ctx, kind)
	if err != nil {
		return nil, err
	}
	indexed, ok := informer.(toolscache.SharedIndexInformer)
	if !ok {
		return nil, errors.New("the manager's cache must cover all namespaces")
	}
	registration, err := informer.AddEventHandler(handle.Events())
	if err != nil {
		return nil, err
	}
	h.synced = append(h.synced, registration.HasSyncedChecker())
	if subject == nil {
		return nil, nil
	}
	return indexed.GetIndexer(), informer.AddIndexers(toolscache.Indexers{bySubject: func(object any) ([]string, error) {
		if ref, ok := subject(object.(client.Object)); ok {
			return []string{subjectKey(ref)}, nil
		}
		return nil, nil
	}})
}

// WaitForSync returns false if ctx ends before the Hub has taken in all that there is.
func (h *Hub) WaitForSync(ctx context.Context) bool { return toolscache.WaitFor(ctx, "", h.synced...) }

func (h *Hub) policyChanged(before, after client.Object, initial bool) {
	var old, current *engine.Policy
	if after == nil {
		old = h.Policies.Delete(engine.PolicyRef(before.GetNamespace(), before.GetName()))
	} else {
		current = engine.AsPolicy(after)
		old = h.Policies.Set(current)
	}
	for _, listener := range h.OnPolicy {
		listener(old, current, cmp.Or(after, before), initial)
	}
}

func (h *Hub) clusterChanged(beforeObject, afterObject client.Object, initial bool) {
	before, _ := beforeObject.(*clusterapi.Cluster)
	after, _ := afterObject.(*clusterapi.Cluster)
	h.mu.Lock()
	if after == nil {
		delete(h.byName, before.Name)
	} else {
		h.byName[after.Name] = engine.NewCluster(after)
	}
	h.clusters.Store(new(slices.SortedFunc(maps.Values(h.byName), (*engine.Cluster).Compare)))
	h.mu.Unlock()
	for _, listener := range h.OnCluster {
		listener(before, after, initial)
	}
}

func (h *Hub) bindingChanged(before, after client.Object, initial bool) {
	for _, listener := range h.OnBinding {
		listener(engine.AsBinding(before), engine.AsBinding(after), initial)
	}
}

func (h *Hub) workChanged(beforeObject, afterObject client.Object, initial bool) {
	before, _ := beforeObject.(*workapi.Work)
	after, _ := afterObject.(*workapi.Work)
	for _, listener := range h.OnWork {
		listener(before, after, initial)
	}
}

// OnlyAnswered reports whether a change of a Work leaves all but its status as it was.
func OnlyAnswered(before, after *workapi.Work) bool {
	return before != nil && after != nil && before.UID == after.UID && before.Generation == after.Generation &&
		maps.Equal(before.Labels, after.Labels) && maps.Equal(before.Annotations, after.Annotations) &&
		slices.Equal(before.Finalizers, after.Finalizers)
}

func (h *Hub) priorityClassChanged(before, after client.Object, _ bool) {
	if after == nil {
		h.priorityClasses.Delete(before.GetName())
	} else {
		h.priorityClasses.Store(after.GetName(), true)
	}
	for _, listener := range h.OnPriorityClass {
		listener()
	}
}
