package template

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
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
	_, versions, err := r.hub.Live.Holders(ctx, markedOf(state)...)
	for ref, live := range versions {
		if cached := state.Policies.Get(ref); cached == nil && live != "" || cached != nil && cached.ResourceVersion() != live {
			return true, nil
		}
	}
	return false, err
}

// confirmVersions fails if a holder only seems to have stopped selecting the
// template, because its selector has moved to a version that a CRD has just gained.
func (r *Reconciler) confirmVersions(state engine.State, plan *engine.Plan) error {
	if len(plan.Writes) == 0 || !slices.ContainsFunc(plan.Trace.Candidates, func(c engine.Candidate) bool { return c.Specificity == 0 }) {
		return nil
	}
	if err := r.hub.API.Refresh(); err != nil {
		return err
	}
	kind, err := r.hub.API.Kind(state.Ref.GroupKind())
	if err == nil && !slices.Equal(kind.Versions, state.Versions) {
		return errChanged
	}
	return err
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
	if state.Clusters, err = r.hub.Live.Clusters(ctx); err != nil {
		return state, err
	}
	if state.Works, err = r.liveWorks(ctx, state); err != nil {
		return state, err
	}
	// The template is read after its bindings, so that it is never older than they are.
	if state.Template, err = r.hub.Live.Object(ctx, state.Ref); err != nil && (!meta.IsNoMatchError(err) || !abandoned(state)) {
		return state, err
	}
	if state.Policies, err = r.policies.read(ctx, state, r.echoes.epoch.Load()); err != nil || state.Template == nil {
		return state, err
	}
	return state, r.confirm(ctx, state)
}

// confirm reads again what was read before the policies. A user who labels a
// cluster and then selects the label must not be seen to have done only the second.
func (r *Reconciler) confirm(ctx context.Context, state engine.State) error {
	clusters, err := r.hub.Live.Clusters(ctx)
	if err != nil {
		return err
	}
	template, err := r.hub.Live.Object(ctx, state.Ref)
	if err != nil {
		return err
	}
	if template == nil || template.GetResourceVersion() != state.Template.GetResourceVersion() ||
		!slices.EqualFunc(clusters, state.Clusters, func(a, b *engine.Cluster) bool { return sameButCapacity(a.Object(), b.Object()) }) {
		return errChanged
	}
	return nil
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
			found, err := r.hub.Live.Find(ctx, namespace, state.Ref.WorkName(), live)
			if err != nil {
				return nil, err
			}
			if subject, _ := engine.WorkSubject(live); found && subject == state.Ref {
				works = slices.DeleteFunc(works, func(w *workapi.Work) bool { return w.Namespace == namespace && w.Name == live.Name })
				works = append(works, live)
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
		if found, err := r.hub.Live.Find(ctx, b.Namespace, name, engine.BindingObject(b)); err != nil {
			return nil, err
		} else if found {
			bindings = append(bindings, b)
		}
	}
	return bindings, nil
}
