package template

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// errChanged means that what was read live need not have been true at any one moment.
var errChanged = errors.New("the hub changed while it was read")

// needsLive reports whether a plan from the caches is too grave to be carried out.
// A removal always is. So is the end of a claim, if the cache is behind on the
// holder: a claim is not given back, and the holder may have asked to preserve.
func (r *Reconciler) needsLive(ctx context.Context, state engine.State, plan *engine.Plan) (bool, error) {
	if plan.Removes || !slices.ContainsFunc(plan.Writes, endsClaim) {
		return plan.Removes, nil
	}
	_, versions, err := r.policies.named(ctx, state)
	for ref, live := range versions {
		if cached := state.Policies.Get(ref); cached == nil && live != "" || cached != nil && cached.ResourceVersion() != live {
			return true, nil
		}
	}
	return false, err
}

func endsClaim(write engine.Write) bool {
	if write.Before == nil || write.After == nil {
		return false
	}
	return slices.ContainsFunc(engine.NamedPolicies(write.Before), func(policy engine.Ref) bool {
		id := karmada.ClaimMarksFor(policy.Namespace).IDLabel
		return write.Before.GetLabels()[id] != write.After.GetLabels()[id]
	})
}

// planLive plans again without a cache, as nothing may leave a member on a cached view.
func (r *Reconciler) planLive(ctx context.Context, cached engine.State) (engine.State, *engine.Plan, error) {
	state, err := r.liveState(ctx, cached)
	if err != nil {
		return cached, nil, fmt.Errorf("reading the live state before a removal: %w", err)
	}
	rules, err := r.rules.Live(ctx)
	if err != nil {
		return cached, nil, err
	}
	plan, err := rules.Plan(state)
	return state, plan, err
}

func (r *Reconciler) liveState(ctx context.Context, state engine.State) (engine.State, error) {
	var err error
	if state.Bindings, err = r.liveBindings(ctx, state); err != nil {
		return state, err
	}
	if state.Clusters, err = r.hub.LiveClusters(ctx); err != nil {
		return state, err
	}
	if state.Works, err = r.liveWorks(ctx, state); err != nil {
		return state, err
	}
	// The template is read after its bindings, so that it is never older than they are.
	if state.Template, err = r.liveTemplate(ctx, state.Ref); err != nil && (!meta.IsNoMatchError(err) || !abandoned(state)) {
		return state, err
	}
	if state.Policies, err = r.policies.read(ctx, state); err != nil || state.Template == nil {
		return state, err
	}
	return state, r.confirm(ctx, state)
}

// confirm reads again what was read before the policies. A user who labels a
// cluster and then selects the label must not be seen to have done only the second.
func (r *Reconciler) confirm(ctx context.Context, state engine.State) error {
	clusters, err := r.hub.LiveClusters(ctx)
	if err != nil {
		return err
	}
	template, err := r.liveTemplate(ctx, state.Ref)
	if err != nil {
		return err
	}
	if template == nil || template.GetResourceVersion() != state.Template.GetResourceVersion() ||
		!slices.EqualFunc(clusters, state.Clusters, func(a, b *engine.Cluster) bool { return sameButCapacity(a.Object(), b.Object()) }) {
		return errChanged
	}
	return nil
}

func (r *Reconciler) liveTemplate(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	versions, err := r.kinds.api.Versions(ref.GroupKind())
	if err != nil {
		return nil, err
	}
	return r.kinds.api.Get(ctx, versions[0], ref.Namespace, ref.Name)
}

// liveWorks adds the Works that the bindings should have and the cache has not seen. One that
// outlived its binding could no longer learn that its copy is to be preserved.
// The others stay as cached: a write to one that has changed fails.
func (r *Reconciler) liveWorks(ctx context.Context, state engine.State) ([]*workapi.Work, error) {
	works := slices.Clone(state.Works)
	for _, b := range state.Bindings {
		for _, target := range b.Spec.Clusters {
			namespace, live := karmada.WorkNamespace(target.Name), &workapi.Work{}
			if slices.ContainsFunc(works, func(w *workapi.Work) bool { return w.Namespace == namespace && w.DeletionTimestamp == nil }) ||
				!slices.ContainsFunc(state.Clusters, func(c *engine.Cluster) bool { return c.Name() == target.Name }) {
				continue
			}
			found, err := r.hub.GetLive(ctx, namespace, state.Ref.WorkName(), live)
			if err != nil {
				return nil, err
			}
			if subject, _ := engine.WorkSubject(live); found && subject == state.Ref {
				works = append(slices.DeleteFunc(works, func(w *workapi.Work) bool { return w.Namespace == namespace && w.Name == live.Name }), live)
			}
		}
	}
	return works, nil
}

func (r *Reconciler) liveBindings(ctx context.Context, state engine.State) ([]*bindingapi.ResourceBinding, error) {
	names := []string{state.Ref.BindingName()}
	for _, b := range state.Bindings {
		names = append(names, b.Name)
	}
	slices.Sort(names)
	var bindings []*bindingapi.ResourceBinding
	for _, name := range slices.Compact(names) {
		b := &bindingapi.ResourceBinding{ObjectMeta: metav1.ObjectMeta{Namespace: state.Ref.Namespace}}
		if found, err := r.hub.GetLive(ctx, b.Namespace, name, engine.BindingObject(b)); err != nil {
			return nil, err
		} else if found {
			bindings = append(bindings, b)
		}
	}
	return bindings, nil
}

// livePolicies reads policies past the cache.
type livePolicies struct {
	hub *hub.Hub

	mu   sync.Mutex
	last *policyList
}

// policyList is the policies that can reach a namespace, at one moment.
type policyList struct {
	namespace string
	policies  engine.Policies
	versions  map[engine.Ref]string
	version   string    // of the hub
	expires   time.Time // a few times as far off as the list took
}

// read gets the policies that marks name. Unless the template is gone, any other
// could claim it, so all are listed. When thousands of templates leave a cluster
// at once, a long list serves several: those that have not changed since, nor have their holders.
func (l *livePolicies) read(ctx context.Context, state engine.State) (*engine.Policies, error) {
	named, versions, err := l.named(ctx, state)
	if err != nil || state.Template == nil {
		return named, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil || !l.last.serves(state, versions) {
		if l.last, err = l.list(ctx, state.Ref.Namespace); err != nil {
			return nil, err
		}
	}
	return &l.last.policies, nil
}

// named also returns the version of each, which is empty if it does not exist.
func (l *livePolicies) named(ctx context.Context, state engine.State) (*engine.Policies, map[engine.Ref]string, error) {
	policies, versions := &engine.Policies{}, map[engine.Ref]string{}
	for _, marked := range objectsOf(engine.State{Template: state.Template, Bindings: state.Bindings}) {
		for _, ref := range engine.NamedPolicies(marked) {
			if _, done := versions[ref]; done {
				continue
			}
			var policy client.Object = &policyapi.PropagationPolicy{}
			if ref.Namespace == "" {
				policy = &policyapi.ClusterPropagationPolicy{}
			}
			if found, err := l.hub.GetLive(ctx, ref.Namespace, ref.Name, policy); err != nil {
				return nil, nil, err
			} else if found {
				policies.Set(hub.NewPolicy(policy))
			}
			versions[ref] = policy.GetResourceVersion()
		}
	}
	return policies, versions, nil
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
			policy := hub.NewPolicy(item.(client.Object))
			result.policies.Set(policy)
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

// confirm makes sure that the cluster-wide policies still stood when the others were listed.
func (l *livePolicies) confirm(ctx context.Context, first *policyapi.ClusterPropagationPolicyList) error {
	var again policyapi.ClusterPropagationPolicyList
	if err := l.hub.Live.List(ctx, &again); err != nil {
		return err
	}
	if !slices.EqualFunc(first.Items, again.Items, func(a, b policyapi.ClusterPropagationPolicy) bool { return a.ResourceVersion == b.ResourceVersion }) {
		return errChanged
	}
	return nil
}

// longList is from how many policies on a list is worth using again.
const longList = 200

func (l *policyList) serves(state engine.State, named map[engine.Ref]string) bool {
	for ref, version := range named {
		if l.versions[ref] != version {
			return false
		}
	}
	order, err := resourceversion.CompareResourceVersion(state.Template.GetResourceVersion(), l.version)
	return l.namespace == state.Ref.Namespace && time.Now().Before(l.expires) && err == nil && order <= 0
}
