// Package hub caches the hub's policies, clusters, bindings and Works in the form that
// the engine takes, offers their changes as Sources, and executes a plan's writes.
//
// A Source never runs ahead of a look-up. Look-ups read the informers' stores, which are
// updated before any handler runs, except for Policies, which [PolicySource] itself updates.
package hub

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	schedulingv1 "k8s.io/api/scheduling/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/live"
	"tenure.dev/tenure/controller/internal/queue"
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
	API *kube.API
	// Policies is empty until a [PolicySource] fills it.
	Policies engine.Policies

	policies, clusterPolicies, bindings, clusterBindings, works, clusters, priorityClasses toolscache.SharedIndexInformer

	prepared sync.Map // a cluster's name to the *engine.Cluster last made of it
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
	informer := func(kind client.Object) toolscache.SharedIndexInformer {
		found, failure := mgr.GetCache().GetInformer(ctx, kind)
		indexed, ok := found.(toolscache.SharedIndexInformer)
		if !ok {
			err = cmp.Or(err, failure, errors.New("the manager's cache must cover all namespaces"))
		}
		return indexed
	}
	h := &Hub{
		Live: live.New(mgr.GetAPIReader(), api), API: api,
		policies: informer(&policyapi.PropagationPolicy{}), clusterPolicies: informer(&policyapi.ClusterPropagationPolicy{}),
		bindings: informer(&bindingapi.ResourceBinding{}), clusterBindings: informer(&bindingapi.ClusterResourceBinding{}),
		works: informer(&workapi.Work{}), clusters: informer(&clusterapi.Cluster{}), priorityClasses: informer(&schedulingv1.PriorityClass{}),
	}
	if err != nil {
		return nil, err
	}
	index := toolscache.Indexers{bySubject: subjectKeys}
	return h, errors.Join(h.bindings.AddIndexers(index), h.clusterBindings.AddIndexers(index), h.works.AddIndexers(index))
}

func subjectKeys(object any) ([]string, error) {
	if ref, ok := SubjectOf(object.(client.Object)); ok {
		return []string{subjectKey(ref)}, nil
	}
	return nil, nil
}

// SubjectOf returns the template that a binding or a Work is for, if any.
func SubjectOf(object client.Object) (engine.Ref, bool) {
	if w, ok := object.(*workapi.Work); ok {
		return engine.WorkSubject(w)
	}
	return engine.BindingSubject(engine.AsBinding(object)), true
}

// PolicySource puts each change of a policy into Policies, and then hands it on. Start only one for a Hub.
func PolicySource[Key comparable](h *Hub, handle func(before, after *engine.Policy, object client.Object, initial bool)) source.TypedSource[Key] {
	update := func(before, after client.Object, initial bool) {
		if after == nil {
			handle(h.Policies.Delete(engine.PolicyRef(before.GetNamespace(), before.GetName())), nil, before, initial)
		} else {
			current := engine.AsPolicy(after)
			handle(h.Policies.Set(current), current, after, initial)
		}
	}
	return queue.InformerSource[Key](kube.Handler[client.Object](update).Events(), h.policies, h.clusterPolicies)
}

// ClusterSource reports the changes of Clusters.
func ClusterSource[Key comparable](h *Hub, handle kube.Handler[*clusterapi.Cluster]) source.TypedSource[Key] {
	return queue.InformerSource[Key](handle.Events(), h.clusters)
}

// BindingSource reports the changes of bindings of both kinds.
func BindingSource[Key comparable](h *Hub, handle kube.Handler[client.Object]) source.TypedSource[Key] {
	return queue.InformerSource[Key](handle.Events(), h.bindings, h.clusterBindings)
}

// WorkSource reports the changes of Works.
func WorkSource[Key comparable](h *Hub, handle kube.Handler[*workapi.Work]) source.TypedSource[Key] {
	return queue.InformerSource[Key](handle.Events(), h.works)
}

// PriorityClassSource reports the changes of PriorityClasses.
func PriorityClassSource[Key comparable](h *Hub, handle kube.Handler[client.Object]) source.TypedSource[Key] {
	return queue.InformerSource[Key](handle.Events(), h.priorityClasses)
}

// OnlyStatusChanged reports whether a change of a Work leaves all but its status as it was.
func OnlyStatusChanged(before, after *workapi.Work) bool {
	return before != nil && after != nil && before.UID == after.UID && before.Generation == after.Generation &&
		maps.Equal(before.Labels, after.Labels) && maps.Equal(before.Annotations, after.Annotations) &&
		slices.Equal(before.Finalizers, after.Finalizers)
}
