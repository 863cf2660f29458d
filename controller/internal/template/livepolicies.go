package template

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// livePolicies reads policies as they are on the hub. Each answer rests on requests that started after it was asked for.
type livePolicies struct {
	hub *hub.Hub

	lists       queue.SharedReads[*policyList] // by namespace
	clusterWide atomic.Pointer[policyList]
}

// policyList is the policies of one namespace, or the cluster-wide ones, at one moment.
type policyList struct {
	policies       map[string]*claim.Policy // by name
	propagatesDeps bool                     // one of them does
}

// read gets the policies that marks name. Unless the template is gone, any other could claim it, so all are listed.
// They are also for Works whose deletion may be staged by a policy that no mark names.
func (l *livePolicies) read(ctx context.Context, state engine.State) (_ *claim.Policies, propagatesDeps bool, _ error) {
	if state.Template == nil && !slices.ContainsFunc(state.Works, hasUnnamedPolicy) {
		named, _, err := l.hub.Live.Holders(ctx, markedOf(state)...)
		return named, false, err
	}
	lists, err := l.reaching(ctx, state.Ref.Namespace)
	if err != nil {
		return nil, false, err
	}
	policies := &claim.Policies{}
	for _, list := range lists {
		propagatesDeps = propagatesDeps || list.propagatesDeps
		for _, policy := range list.policies {
			policies.Set(policy)
		}
	}
	return policies, propagatesDeps, nil
}

// hasUnnamedPolicy is true of a retired Work, whose binding is gone, and of one that is only a dependency.
func hasUnnamedPolicy(w *workapi.Work) bool {
	return record.RetirementOf(w) != nil || record.OfWork(w).RequiredBy != model.Ref{}
}

// reaching returns the lists that bear on a namespace. They were true at the
// same moment, because one of them is found the same before and after the other.
func (l *livePolicies) reaching(ctx context.Context, namespace string) ([]*policyList, error) {
	if namespace == "" {
		clusterWide, err := l.current(ctx, "")
		return []*policyList{clusterWide}, err
	}
	before := l.clusterWide.Load()
	own, err := l.current(ctx, namespace)
	if err != nil {
		return nil, err
	}
	clusterWide, err := l.current(ctx, "")
	if err != nil {
		return nil, err
	}
	l.clusterWide.Store(clusterWide)
	if !clusterWide.same(before) {
		if again, err := l.current(ctx, namespace); err != nil || !own.same(again) {
			return nil, cmp.Or(err, errChanged)
		}
	}
	return []*policyList{own, clusterWide}, nil
}

// current lists names and versions first. The cache mostly has just those, and then nothing needs decoding again.
func (l *livePolicies) current(ctx context.Context, namespace string) (*policyList, error) {
	return l.lists.Read(ctx, namespace, func() (*policyList, error) {
		if list, err := l.confirmCached(ctx, namespace); list != nil || err != nil {
			return list, err
		}
		return l.listWhole(ctx, namespace)
	})
}

// confirmCached returns nil unless the cache has every policy at the version that the hub has.
func (l *livePolicies) confirmCached(ctx context.Context, namespace string) (*policyList, error) {
	versions := &metav1.PartialObjectMetadataList{}
	versions.SetGroupVersionKind(policyapi.GroupVersion.WithKind(model.PolicyRef(namespace, "").Kind + "List"))
	if err := l.hub.Live.List(ctx, versions, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	result := &policyList{policies: make(map[string]*claim.Policy, len(versions.Items))}
	for _, live := range versions.Items {
		ref := model.PolicyRef(namespace, live.Name)
		policy, object := l.hub.Policies.Get(ref), l.hub.Policy(ref)
		if policy == nil || object == nil || policy.ResourceVersion() != live.ResourceVersion || object.GetResourceVersion() != live.ResourceVersion {
			return nil, nil
		}
		result.add(object, policy)
	}
	return result, nil
}

func (l *livePolicies) listWhole(ctx context.Context, namespace string) (*policyList, error) {
	var list client.ObjectList = &policyapi.PropagationPolicyList{}
	if namespace == "" {
		list = &policyapi.ClusterPropagationPolicyList{}
	}
	if err := l.hub.Live.List(ctx, list, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	items, err := meta.ExtractList(list)
	result := &policyList{policies: make(map[string]*claim.Policy, len(items))}
	for _, item := range items {
		object := item.(client.Object)
		result.add(object, claim.AsPolicy(object))
	}
	return result, err
}

func (l *policyList) add(object client.Object, policy *claim.Policy) {
	l.policies[object.GetName()] = policy
	l.propagatesDeps = l.propagatesDeps || propagatesDeps(object)
}

func (l *policyList) same(other *policyList) bool {
	sameVersion := func(a, b *claim.Policy) bool { return a.ResourceVersion() == b.ResourceVersion() }
	return other != nil && maps.EqualFunc(l.policies, other.policies, sameVersion)
}

func propagatesDeps(policy client.Object) bool {
	if namespaced, ok := policy.(*policyapi.PropagationPolicy); ok {
		return namespaced.Spec.PropagateDeps
	}
	return policy.(*policyapi.ClusterPropagationPolicy).Spec.PropagateDeps
}
