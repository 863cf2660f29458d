package snapshot

import (
	"cmp"
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/slicesx"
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
// Without them, a plan would take a part for the whole. The policies of some namespaces have been read already.
func (r *reading) restOfApplications(ctx context.Context, withPolicies sets.Set[string]) {
	known, apps := subjectsOf(r.objects), sets.New[model.Application]()
	for _, object := range r.objects {
		if app, found := applicationOf(object); found {
			apps.Insert(app)
		}
	}
	if apps.Len() == 0 {
		return
	}
	rest := r.addBound(ctx, r.otherParts(ctx, apps), known)
	rest = rest.Union(r.addBound(ctx, r.otherDependencies(ctx, apps, known.Union(rest)), known.Union(rest)))
	if r.hasStages() {
		r.retired(ctx, apps)
	}
	r.templatesOf(ctx, rest)
	namespaces := sets.New[string]()
	for ref := range rest {
		namespaces.Insert(ref.Namespace)
	}
	r.policiesIn(ctx, namespaces.Difference(withPolicies))
}

// addBound adds the bindings that are not of known templates, and their Works. It returns their templates.
func (r *reading) addBound(ctx context.Context, bindings []*unstructured.Unstructured, known sets.Set[model.Ref]) sets.Set[model.Ref] {
	bindings = slices.DeleteFunc(bindings, isAbout(known))
	templates := subjectsOf(bindings)
	r.objects = slices.Concat(r.objects, bindings, r.worksFor(ctx, templates, bindings))
	return templates
}

// otherParts returns the applications' bindings that have not been read. Only annotations tell which those are,
// so it lists the metadata of all that the applications' policies claim.
func (r *reading) otherParts(ctx context.Context, apps sets.Set[model.Application]) []*unstructured.Unstructured {
	policies, parts := sets.New[model.Ref](), sets.New[model.Ref]()
	for app := range apps {
		if app.Policy.Namespace == "" || app.Policy.Namespace != r.wholeNamespace {
			policies.Insert(app.Policy)
		}
	}
	for policy := range policies {
		for _, b := range r.claimedBy(ctx, policy) {
			if record.MayBeOf(b, apps) {
				parts.Insert(model.BindingRef(b.GetNamespace(), b.GetName()))
			}
		}
	}
	for _, object := range r.objects {
		parts.Delete(model.RefOf(object))
	}
	return slicesx.Filter(r.each(ctx, parts), isPartOf(apps))
}

func isPartOf(apps sets.Set[model.Application]) func(*unstructured.Unstructured) bool {
	return func(object *unstructured.Unstructured) bool {
		app, found := applicationOf(object)
		return found && apps.Has(app)
	}
}

// claimedBy returns the metadata of at least those bindings that a policy claims.
func (r *reading) claimedBy(ctx context.Context, policy model.Ref) (bindings []metav1.Object) {
	// The id is taken from the bindings, as the policy may be gone.
	label, ids := karmada.ClaimMarksFor(policy.Namespace).IDLabel, sets.New[string]()
	for _, object := range r.objects {
		if ownGroup(object.GroupVersionKind().Group) && slices.Contains(model.NamedPolicies(object), policy) {
			ids.Insert(object.GetLabels()[label])
		}
	}
	selector := label
	if ids.Len() == 1 && !ids.Has("") {
		selector += "=" + ids.UnsortedList()[0]
	}
	kinds := []schema.GroupVersionKind{bindingKind}
	if policy.Namespace == "" {
		kinds = append(kinds, clusterBindingKind)
	}
	for _, kind := range kinds {
		k, err := r.ownKind(kind)
		r.err = cmp.Or(r.err, err)
		if r.err != nil {
			return nil
		}
		found, err := r.api.Heads(ctx, kube.Preferred(k), policy.Namespace, selector)
		r.err = err
		bindings = append(bindings, found...)
	}
	return bindings
}

// otherDependencies returns the bindings of what the applications' objects need, unless that is known.
func (r *reading) otherDependencies(ctx context.Context, apps sets.Set[model.Application], known sets.Set[model.Ref]) []*unstructured.Unstructured {
	parts, needs := sets.New[model.Ref](), sets.New[model.Need]()
	for _, object := range r.objects {
		if object.GroupVersionKind() == workKind {
			needs.Insert(needsOf(object)...)
		} else if isPartOf(apps)(object) {
			parts.Insert(model.RefOf(object))
		}
	}
	needed := sets.New[model.Ref]()
	for need := range needs {
		k, isServed := r.Kinds.Get(need.GroupKind())
		if need.Label == "" {
			needed.Insert(need.Ref)
		} else if isServed {
			found, _ := r.list(ctx, k, query{namespace: need.Namespace, labels: need.Label + "=" + need.Name}) // What cannot be listed is passed over.
			needed = needed.Union(subjectsOf(found))
		}
	}
	return slicesx.Filter(r.bindingsFor(ctx, needed.Difference(known)), func(b *unstructured.Unstructured) bool { return parts.HasAny(dependantsOf(b)...) })
}

// retired reads the Works that deleted objects have left in the applications' later stages.
func (r *reading) retired(ctx context.Context, apps sets.Set[model.Application]) {
	isNew := isNotAmong(r.objects)
	for some := range slices.Chunk(slices.SortedFunc(maps.Keys(apps), model.Application.Compare), idsPerList) {
		r.own(ctx, query{labels: record.RetiredFrom(some), keep: isNew}, workKind)
	}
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
