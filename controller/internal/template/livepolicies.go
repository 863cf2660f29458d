package template

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/policyapi"
)

// livePolicies reads policies past the cache.
type livePolicies struct {
	hub *hub.Hub

	mu   sync.Mutex
	last *policyList
}

// policyList is the policies that can reach a namespace, at one moment.
type policyList struct {
	namespace      string
	policies       engine.Policies
	versions       map[engine.Ref]string
	propagatesDeps bool      // one of them does
	version        string    // of the hub
	epoch          int64     // of the reconciler
	expires        time.Time // a few times as far off as the list took
}

// read gets the policies that marks name. Unless the template is gone, any other
// could claim it, so all are listed. When thousands of templates leave a cluster
// at once, a long list serves several: those that have not changed since, nor have
// their holders, and only until the cache hears of another policy.
func (l *livePolicies) read(ctx context.Context, state engine.State, epoch int64) (_ *engine.Policies, propagatesDeps bool, _ error) {
	named, versions, err := l.hub.Live.Holders(ctx, markedOf(state)...)
	if err != nil || state.Template == nil {
		return named, false, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil || !l.last.serves(state, versions, epoch) {
		if l.last, err = l.list(ctx, state.Ref.Namespace); err != nil {
			return nil, false, err
		}
		l.last.epoch = epoch
	}
	return &l.last.policies, l.last.propagatesDeps, nil
}

func (l *livePolicies) list(ctx context.Context, namespace string) (*policyList, error) {
	start, result := time.Now(), &policyList{namespace: namespace, versions: map[engine.Ref]string{}}
	lists := []client.ObjectList{&policyapi.ClusterPropagationPolicyList{}}
	if namespace != "" {
		lists = append(lists, &policyapi.PropagationPolicyList{})
	}
	for _, list := range lists {
		if err := l.hub.Live.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
		items, _ := meta.ExtractList(list)
		for _, item := range items {
			policy := engine.AsPolicy(item.(client.Object))
			result.policies.Set(policy)
			result.propagatesDeps = result.propagatesDeps || propagatesDeps(item)
			result.versions[policy.Ref()] = item.(client.Object).GetResourceVersion()
		}
	}
	if namespace != "" {
		if err := l.confirm(ctx, lists[0].(*policyapi.ClusterPropagationPolicyList)); err != nil {
			return nil, err
		}
	}
	result.version = lists[0].GetResourceVersion()
	if len(result.versions) >= longList {
		result.expires = time.Now().Add(4 * time.Since(start))
	}
	return result, nil
}

func propagatesDeps(policy runtime.Object) bool {
	if namespaced, ok := policy.(*policyapi.PropagationPolicy); ok {
		return namespaced.Spec.PropagateDeps
	}
	return policy.(*policyapi.ClusterPropagationPolicy).Spec.PropagateDeps
}

// confirm makes sure that the cluster-wide policies still stood when the others were listed.
func (l *livePolicies) confirm(ctx context.Context, first *policyapi.ClusterPropagationPolicyList) error {
	var again policyapi.ClusterPropagationPolicyList
	if err := l.hub.Live.List(ctx, &again); err != nil {
		return err
	}
	unchanged := func(a, b policyapi.ClusterPropagationPolicy) bool { return a.ResourceVersion == b.ResourceVersion }
	if !slices.EqualFunc(first.Items, again.Items, unchanged) {
		return errChanged
	}
	return nil
}

// longList is from how many policies on a list is worth using again.
const longList = 200

func (l *policyList) serves(state engine.State, named map[engine.Ref]string, epoch int64) bool {
	for ref, version := range named {
		if l.versions[ref] != version {
			return false
		}
	}
	order, err := resourceversion.CompareResourceVersion(state.Template.GetResourceVersion(), l.version)
	return l.epoch == epoch && l.namespace == state.Ref.Namespace && time.Now().Before(l.expires) && err == nil && order <= 0
}
