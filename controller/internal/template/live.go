package template

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/fit"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// errChanged means that what was read live need not have been true at any one moment.
var errChanged = errors.New("the hub changed while it was read")

// needsLive reports whether a plan from the caches must be made again from live reads.
// A removal always must, and a step that has waited for fresh news. So must the end of a claim, if the cache is behind on the
// holder: a claim is not given back, and the holder may have asked to preserve.
// So it must if the holder has only been the first to go with its namespace.
func (r *reconciler) needsLive(ctx context.Context, state engine.State, plan *engine.Plan) (bool, error) {
	if plan.Removes || r.actsOnNews(state.Ref, plan) {
		return true, nil
	}
	if !slices.ContainsFunc(plan.Writes, endsClaim) {
		return false, nil
	}
	_, versions, err := r.hub.Live.Holders(ctx, markedOf(state)...)
	for ref, live := range versions {
		if cached := state.Policies.Get(ref); cached == nil && live != "" || cached != nil && cached.ResourceVersion() != live {
			return true, nil
		}
	}
	if err != nil || state.Ref.Namespace == "" {
		return false, err
	}
	return r.liveTerminating(ctx, model.NamespaceRef(state.Ref.Namespace))
}

// confirmVersions fails if a holder only seems to have stopped selecting the
// template, because its selector has moved to a version that a CRD has just gained.
func (r *reconciler) confirmVersions(state engine.State, plan *engine.Plan) error {
	if len(plan.Writes) == 0 || !slices.ContainsFunc(plan.Trace.Candidates, func(c model.Candidate) bool { return c.Specificity == 0 }) {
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

// confirmRetry fails if records are to be created, after a failure, for a template that the hub no longer has. The failure may have been
// a restore that the caches have yet to notice. A Work made then would take up the copy, and delete it as if the user had deleted the template.
func (r *reconciler) confirmRetry(ctx context.Context, state engine.State, plan *engine.Plan) error {
	creates := slices.ContainsFunc(plan.Writes, func(w model.Write) bool { return w.Verb == model.Create })
	if !creates || state.Template == nil || !r.failed.Get(state.Ref) {
		return nil
	}
	live, err := r.hub.Live.Refreshed(ctx, state.Template)
	if err != nil {
		return err
	}
	if live == nil || live.GetUID() != state.Template.GetUID() {
		return errChanged
	}
	return nil
}

func (r *reconciler) noteFailure(ref model.Ref, err error) {
	if err == nil {
		r.failed.Delete(ref)
	} else {
		r.failed.Store(ref, true)
	}
}

func endsClaim(write model.Write) bool {
	if write.Before == nil || write.After == nil {
		return false
	}
	return slices.ContainsFunc(model.NamedPolicies(write.Before), func(policy model.Ref) bool {
		id := karmada.ClaimMarksFor(policy.Namespace).IDLabel
		return write.Before.GetLabels()[id] != write.After.GetLabels()[id]
	})
}

// liveState returns a state that was true at one moment. The template and the Clusters must be the same before and after all else is read:
// a user who labels a cluster and then selects the label must not be seen to have done only the second. The cache will do for before.
func (r *reconciler) liveState(ctx context.Context, rules *engine.Engine, known engine.State) (engine.State, error) {
	for range 2 {
		state, err := r.readLive(ctx, rules, known)
		if err != nil || state.Template == nil {
			return state, err
		}
		known.Clusters, err = r.liveClusters(ctx)
		if err != nil {
			return state, err
		}
		known.Template, err = r.hub.Live.Refreshed(ctx, state.Template)
		if err != nil {
			return state, err
		}
		if known.Template == state.Template && slices.EqualFunc(known.Clusters, state.Clusters, sameButCapacity) {
			state.Clusters = known.Clusters // with the capacity as it is now
			return state, nil
		}
	}
	return known, errChanged
}

func (r *reconciler) liveClusters(ctx context.Context) ([]*model.Cluster, error) {
	return r.clusters.Read(ctx, "", func() ([]*model.Cluster, error) { return r.hub.Live.Clusters(ctx) })
}

func (r *reconciler) liveTerminating(ctx context.Context, ref model.Ref) (bool, error) {
	return r.terminating.Read(ctx, ref.String(), func() (bool, error) { return r.hub.Live.Terminating(ctx, ref) })
}

func sameButCapacity(a, b *model.Cluster) bool {
	first, second := *a.Object(), *b.Object()
	first.TypeMeta = second.TypeMeta
	first.ResourceVersion = second.ResourceVersion
	first.ManagedFields = second.ManagedFields
	first.Status.ResourceSummary = second.Status.ResourceSummary
	return equality.Semantic.DeepEqual(first, second)
}

// readLive takes from the cached state which bindings and Works to start from, what is known of the kind, and the
// overrides. If that has a template, it also takes that and the Clusters, which the caller has to confirm.
func (r *reconciler) readLive(ctx context.Context, rules *engine.Engine, cached engine.State) (engine.State, error) {
	works, err := r.liveWorks(ctx, cached)
	if err != nil {
		return cached, err
	}
	var propagatesDeps bool
	return r.withSkew(ctx, engine.Reader{
		Bindings: func(ref model.Ref) []*bindingapi.ResourceBinding {
			if ref == cached.Ref {
				return cached.Bindings
			}
			return r.hub.Bindings(ref)
		},
		Binding: func(ref model.Ref) (*bindingapi.ResourceBinding, error) {
			b := &bindingapi.ResourceBinding{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace}}
			if found, err := r.hub.Live.Find(ctx, ref.Namespace, ref.Name, model.BindingObject(b)); !found {
				return nil, err
			}
			return b, nil
		},
		Clusters: func() ([]*model.Cluster, error) {
			if cached.Template != nil {
				return cached.Clusters, nil
			}
			return r.liveClusters(ctx)
		},
		Works: func(ref model.Ref) []*workapi.Work {
			if ref == cached.Ref {
				return works
			}
			return r.hub.Works(ref)
		},
		Work: func(namespace, name string) (*workapi.Work, error) { return r.hub.Live.Work(ctx, namespace, name) },
		Template: func(s engine.State) (*unstructured.Unstructured, []string, error) {
			if s.Ref == cached.Ref && cached.Template != nil {
				return cached.Template, cached.Versions, nil
			}
			template, err := r.hub.Live.Object(ctx, s.Ref)
			if abandoned(s) {
				err = kube.IgnoreNotServed(err)
			}
			return template, cached.Versions, err
		},
		Policies: func(s engine.State) (policies *claim.Policies, err error) {
			policies, propagatesDeps, err = r.policies.read(ctx, s)
			return policies, err
		},
		Dependants: func(s engine.State, _ []model.Need) ([]*workapi.Work, error) {
			// The hub goes through all its Works for this list, so it is made only where something can need the template.
			required := slices.ContainsFunc(s.Bindings, func(b *bindingapi.ResourceBinding) bool { return b.Spec.RequiredBy != nil })
			if !required && cached.Dependants == nil && !propagatesDeps {
				return nil, nil
			}
			return r.liveDependants(ctx, s.Ref.Namespace)
		},
		Namespace:        r.liveNamespace(ctx, rules),
		Terminating:      func(ref model.Ref) (bool, error) { return r.liveTerminating(ctx, ref) },
		HasStatus:        func(engine.State) bool { return cached.HasStatus },
		StatusSchema:     func(engine.State) (*fit.Schema, error) { return cached.StatusSchema, nil },
		Overrides:        cached.Overrides,
		HasPriorityClass: cached.HasPriorityClass,
		Waits:            cached.Waits,
	}).Read(cached.Ref, cached.Now)
}

// liveWorks reads the Works again. One copy goes on the word of the others, and a binding must not go before each of its Works is told.
// Just after a restore, the cache may have a Work of the lost history, which no plan would take for that binding's.
func (r *reconciler) liveWorks(ctx context.Context, cached engine.State) (works []*workapi.Work, err error) {
	for _, w := range cached.Works {
		w, err = r.hub.Live.Work(ctx, w.Namespace, w.Name)
		if err != nil {
			return nil, err
		} else if w != nil {
			works = append(works, w)
		}
	}
	return works, nil
}

func (r *reconciler) liveDependants(ctx context.Context, namespace string) (works []*workapi.Work, err error) {
	var list workapi.WorkList
	err = r.hub.Live.List(ctx, &list, client.MatchingLabels(record.WithNeedsIn(namespace)))
	for i := range list.Items {
		works = append(works, &list.Items[i])
	}
	return works, err
}
