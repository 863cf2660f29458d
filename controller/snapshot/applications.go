package snapshot

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// applicationOf returns the one that a binding or a retired Work names.
func applicationOf(object *unstructured.Unstructured) (_ model.Application, found bool) {
	if !ownGroup(object.GroupVersionKind().Group) {
		return model.Application{}, false
	}
	typed, _ := karmada.Decode(object) // The dry run reports what does not decode.
	if work, isWork := typed.(*workapi.Work); isWork {
		retirement := record.RetirementOf(work)
		return ptr.Deref(retirement, model.Retirement{}).Application, retirement != nil
	}
	app, _, found := record.ApplicationOf(model.AsBinding(typed))
	return app, found
}

// restOfApplications reads the other objects of those applications of which some have been read, and what they need.
// Without them, a plan would take a part for the whole. policiesOf is the namespace whose policies have been read, or "" for all.
func (r *reading) restOfApplications(ctx context.Context, policiesOf string) {
	known, apps, scopes := sets.New[model.Ref](), sets.New[model.Application](), sets.New[string]()
	for _, object := range r.objects {
		subject, _ := subjectOf(object)
		known.Insert(subject)
		if app, found := applicationOf(object); found {
			apps.Insert(app)
			scopes.Insert(app.Policy.Namespace)
		}
	}
	if apps.Len() == 0 {
		return
	}
	bindings := r.bindingsOf(ctx, apps, scopes)
	rest := sets.New[model.Ref]()
	for _, b := range bindings {
		if subject, _ := subjectOf(b); !known.Has(subject) {
			rest.Insert(subject)
			r.objects = append(r.objects, b)
		}
	}
	if rest.Len() == 0 && !r.hasStages() {
		return
	}
	r.own(ctx, query{keep: func(work *unstructured.Unstructured) bool {
		subject, _ := subjectOf(work)
		app, retired := applicationOf(work)
		return rest.Has(subject) || retired && apps.Has(app) && !known.Has(subject)
	}}, workKind)
	r.templatesOf(ctx, rest, policiesOf)
}

// bindingsOf returns those of the applications' objects, and of their dependencies.
func (r *reading) bindingsOf(ctx context.Context, apps sets.Set[model.Application], scopes sets.Set[string]) []*unstructured.Unstructured {
	isPart := func(b *unstructured.Unstructured) bool {
		app, found := applicationOf(b)
		return found && apps.Has(app)
	}
	mayCount := func(b *unstructured.Unstructured) bool { return isPart(b) || dependantsOf(b) != nil }
	apart := &reading{Hub: r.Hub, err: r.err}
	if scopes.Has("") {
		apart.own(ctx, query{keep: mayCount}, bindingKind, clusterBindingKind)
		scopes = nil
	}
	for _, namespace := range sets.List(scopes) {
		apart.own(ctx, query{namespace: namespace, keep: mayCount}, bindingKind)
	}
	r.err = apart.err
	parts := sets.New[model.Ref]()
	for _, b := range apart.objects {
		if isPart(b) {
			parts.Insert(model.RefOf(b))
		}
	}
	return slices.DeleteFunc(apart.objects, func(b *unstructured.Unstructured) bool {
		return !parts.Has(model.RefOf(b)) && !parts.HasAny(dependantsOf(b)...)
	})
}

// dependantsOf returns the bindings that need a binding's template.
func dependantsOf(object *unstructured.Unstructured) []model.Ref {
	typed, _ := karmada.Decode(object)
	b := model.AsBinding(typed)
	if b == nil {
		return nil
	}
	var refs []model.Ref
	for _, dependant := range b.Spec.RequiredBy {
		refs = append(refs, model.BindingRef(dependant.Namespace, dependant.Name))
	}
	return refs
}

// templatesOf reads templates with one list for each kind and namespace, and the policies of those namespaces.
func (r *reading) templatesOf(ctx context.Context, refs sets.Set[model.Ref], policiesOf string) {
	lists, namespaces := sets.New[model.Ref](), sets.New[string]()
	for ref := range refs {
		lists.Insert(model.Ref{Group: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace})
		namespaces.Insert(ref.Namespace)
	}
	wanted := func(object *unstructured.Unstructured) bool { return refs.Has(model.RefOf(object)) }
	for _, list := range slices.SortedFunc(maps.Keys(lists), model.Ref.Compare) {
		if k, isServed := r.Kinds.Get(list.GroupKind()); isServed {
			r.some(ctx, k, query{namespace: list.Namespace, keep: wanted})
		}
	}
	if policiesOf == "" {
		return
	}
	for _, namespace := range sets.List(namespaces.Delete("", policiesOf)) {
		r.namespacedPolicies(ctx, namespace)
	}
}

func (r *reading) hasStages() bool {
	return slices.ContainsFunc(r.objects, func(object *unstructured.Unstructured) bool {
		return object.GroupVersionKind().Group == policyKind.Group && object.GetAnnotations()[model.RolloutByAnnotation] != ""
	})
}

// approvals reads them, if some policy has stages. A reader who may not is told what the hub would do without any.
func (r *reading) approvals(ctx context.Context) {
	isRead := slices.ContainsFunc(r.objects, func(object *unstructured.Unstructured) bool { return model.RefOf(object) == record.Approvals })
	if r.err != nil || isRead || !r.hasStages() {
		return
	}
	if err := r.one(ctx, record.Approvals); !apierrors.IsForbidden(err) {
		r.err = err
	}
}

// The labels by which the rest of a release can be found without listing everything.
const (
	managedByLabel = "app.kubernetes.io/managed-by"
	instanceLabel  = "app.kubernetes.io/instance"
)

// unclaimedOfReleases looks for what has no claim marks, and may belong to a release that has been read. What cannot be listed is passed over.
func (r *reading) unclaimedOfReleases(ctx context.Context) {
	known, selectors := sets.New[model.Ref](), sets.New[string]()
	for _, object := range r.objects {
		known.Insert(model.RefOf(object))
		switch labels := object.GetLabels(); {
		case ownGroup(object.GroupVersionKind().Group), model.NamedPolicies(object) == nil:
		case labels[managedByLabel] == "Helm":
			selectors.Insert(managedByLabel + "=Helm")
		case labels[instanceLabel] != "":
			selectors.Insert(instanceLabel + "," + managedByLabel + "!=Helm")
		}
	}
	unmarked := ",!" + karmada.NamespacedClaim.IDLabel + ",!" + karmada.ClusterWideClaim.IDLabel
	isNew := func(object *unstructured.Unstructured) bool { return !known.Has(model.RefOf(object)) }
	for _, selector := range sets.List(selectors) {
		for _, k := range r.Kinds {
			if kube.MayPropagate(k) {
				found, _ := r.list(ctx, k, query{labels: selector + unmarked, keep: isNew})
				r.objects = append(r.objects, found...)
			}
		}
	}
}
