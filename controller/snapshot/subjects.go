package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/slicesx"
)

const (
	// parallelism is how many single objects are asked for at once.
	parallelism = 16
	// idsPerList keeps a selector well within what servers and proxies take in a URL.
	idsPerList = 100
)

// only reads what bears on some templates. That includes the objects that need them, or those would seem to be gone.
// It asks for bindings and templates by name, and for Works by their binding's id, so the size of the hub hardly matters.
func (r *reading) only(ctx context.Context, refs ...model.Ref) {
	subjects := sets.New(refs...)
	bindings := r.bindingsFor(ctx, subjects)
	dependants := r.dependantsFor(ctx, subjects, bindings).Difference(subjects)
	bindings = append(bindings, r.bindingsFor(ctx, dependants)...)
	subjects = subjects.Union(dependants)
	r.objects = slices.Concat(r.objects, bindings, r.worksFor(ctx, subjects, bindings))

	namespaces := sets.New[string]()
	for ref := range subjects {
		namespaces.Insert(ref.Namespace)
	}
	r.sharedPolicies(ctx)
	r.policiesIn(ctx, namespaces)
	r.objects = append(r.objects, r.each(ctx, subjects)...)
	r.restOfApplications(ctx, namespaces)
	r.approvals(ctx)
	r.priorityClasses(ctx)
	r.namespacesOfObjects(ctx)
}

// each returns those of some objects that exist, in order.
func (r *reading) each(ctx context.Context, refs sets.Set[model.Ref]) []*unstructured.Unstructured {
	if r.err != nil {
		return nil
	}
	found, err := r.fetch(ctx, refs)
	r.err = err
	return found
}

func (h *Hub) fetch(ctx context.Context, refs sets.Set[model.Ref]) ([]*unstructured.Unstructured, error) {
	found := make([]*unstructured.Unstructured, refs.Len())
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for i, ref := range slices.SortedFunc(maps.Keys(refs), model.Ref.Compare) {
		group.Go(func() (err error) {
			found[i], err = h.Live.Object(ctx, ref)
			if err != nil {
				return fmt.Errorf("reading %s: %w", ref, err)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(found, func(object *unstructured.Unstructured) bool { return object == nil }), err
}

// bindingsFor returns the bindings of some templates. A binding has one of two names.
func (r *reading) bindingsFor(ctx context.Context, templates sets.Set[model.Ref]) []*unstructured.Unstructured {
	if r.err == nil {
		_, r.err = r.ownKind(bindingKind)
	}
	names := sets.New[model.Ref]()
	for ref := range templates {
		for _, name := range []string{ref.BindingName(), ref.WorkName()} {
			if len(validation.IsDNS1123Subdomain(name)) == 0 {
				names.Insert(model.BindingRef(ref.Namespace, name))
			}
		}
	}
	return slicesx.Filter(r.each(ctx, names), isAbout(templates))
}

func isAbout(templates sets.Set[model.Ref]) func(*unstructured.Unstructured) bool {
	return func(object *unstructured.Unstructured) bool {
		subject, _ := subjectOf(object)
		return templates.Has(subject)
	}
}

func subjectsOf(objects []*unstructured.Unstructured) sets.Set[model.Ref] {
	subjects := sets.New[model.Ref]()
	for _, object := range objects {
		subject, _ := subjectOf(object)
		subjects.Insert(subject)
	}
	return subjects
}

// dependantsFor returns the templates that need some. Only their Works tell: a binding's requiredBy lacks those whose claim is denied,
// and names no template once that is deleted.
func (r *reading) dependantsFor(ctx context.Context, templates sets.Set[model.Ref], bindings []*unstructured.Unstructured) sets.Set[model.Ref] {
	unneeded := subjectsOf(slicesx.Filter(bindings, func(b *unstructured.Unstructured) bool { return dependantsOf(b) == nil }))
	mayBeNeeded := map[string][]model.Ref{}
	for ref := range templates {
		if ref.Namespace != "" && (!unneeded.Has(ref) || slices.Contains(r.neededKinds, ref.GroupKind())) {
			mayBeNeeded[ref.Namespace] = append(mayBeNeeded[ref.Namespace], ref)
		}
	}
	dependants := sets.New[model.Ref]()
	for namespace, refs := range mayBeNeeded {
		needsOne := func(work *unstructured.Unstructured) bool {
			return slices.ContainsFunc(needsOf(work), func(need model.Need) bool { return mayMeet(refs, need) })
		}
		works := r.find(ctx, query{labels: labels.FormatLabels(record.WithNeedsIn(namespace)), keep: needsOne}, workKind)
		dependants = dependants.Union(subjectsOf(works))
	}
	return dependants
}

// worksFor returns the Works of some templates by the ids of their bindings. Where there is no binding, or a Work is missing,
// it also asks by name: the Works of a deleted template have the id of a binding that has gone.
func (r *reading) worksFor(ctx context.Context, templates sets.Set[model.Ref], bindings []*unstructured.Unstructured) (works []*unstructured.Unstructured) {
	idsByLabel := map[string][]string{}
	for _, b := range bindings {
		label := karmada.BindingMarksFor(b.GetNamespace()).IDLabel
		if id := b.GetLabels()[label]; id != "" {
			idsByLabel[label] = append(idsByLabel[label], id)
		}
	}
	for label, ids := range idsByLabel {
		for some := range slices.Chunk(sets.List(sets.New(ids...)), idsPerList) {
			works = append(works, r.find(ctx, query{labels: label + " in (" + strings.Join(some, ",") + ")", keep: isAbout(templates)}, workKind)...)
		}
	}
	isNew := isNotAmong(works)
	names := r.namesOfWorks(ctx, templates.Difference(subjectsOf(bindings)))
	for ref := range templates.Difference(withAllWorks(bindings, works)) {
		names.Insert(ref.WorkName())
	}
	for name := range names {
		named := r.find(ctx, query{fields: fields.OneTermEqualSelector("metadata.name", name).String(), keep: isNew}, workKind)
		works = append(works, slicesx.Filter(named, isAbout(templates))...)
	}
	return works
}

// namesOfWorks returns those of the Works that name the lost bindings of some templates. Karmada's keep their own names after an adoption.
func (r *reading) namesOfWorks(ctx context.Context, unbound sets.Set[model.Ref]) sets.Set[string] {
	names := sets.New[string]()
	k, err := r.ownKind(workKind)
	r.err = cmp.Or(r.err, err)
	if r.err != nil || unbound.Len() == 0 {
		return names
	}
	works, err := r.api.Heads(ctx, kube.Preferred(k), "", "")
	r.err = err
	for ref := range unbound {
		marks, binding := karmada.BindingMarksFor(ref.Namespace), ref.BindingName()
		for _, w := range works {
			if notes := w.GetAnnotations(); notes[marks.NameAnnotation] == binding && notes[marks.NamespaceAnnotation] == ref.Namespace {
				names.Insert(w.GetName())
			}
		}
	}
	return names
}

// withAllWorks returns the templates that have a Work in each cluster that their binding names.
func withAllWorks(bindings, works []*unstructured.Unstructured) sets.Set[model.Ref] {
	namespaces := map[model.Ref][]string{}
	for _, work := range works {
		subject, _ := subjectOf(work)
		namespaces[subject] = append(namespaces[subject], work.GetNamespace())
	}
	complete := sets.New[model.Ref]()
	for _, object := range bindings {
		typed, _ := karmada.Decode(object) // The dry run reports what does not decode.
		b := model.AsBinding(typed)
		if b == nil {
			continue
		}
		found := sets.New(namespaces[model.BindingSubject(b)]...)
		if found.Len() > 0 && found.HasAll(slicesx.Map(model.BoundClusters(b), karmada.WorkNamespace)...) {
			complete.Insert(model.BindingSubject(b))
		}
	}
	return complete
}

func isNotAmong(objects []*unstructured.Unstructured) func(*unstructured.Unstructured) bool {
	known := sets.New(slicesx.Map(objects, func(object *unstructured.Unstructured) model.Ref { return model.RefOf(object) })...)
	return func(object *unstructured.Unstructured) bool { return !known.Has(model.RefOf(object)) }
}

// templatesOf reads templates by name. A kind that the hub refuses leaves a gap.
func (r *reading) templatesOf(ctx context.Context, refs sets.Set[model.Ref]) {
	all := refs.UnsortedList()
	for _, k := range r.Kinds {
		ofKind := slicesx.Filter(all, func(ref model.Ref) bool { return ref.GroupKind() == k.GroupKind })
		if ofKind != nil && r.err == nil {
			found, err := r.fetch(ctx, sets.New(ofKind...))
			r.take(k, found, err)
		}
	}
}

// policiesIn reads those of some namespaces. There are none in "".
func (r *reading) policiesIn(ctx context.Context, namespaces sets.Set[string]) {
	for _, namespace := range sets.List(namespaces) {
		if namespace != "" {
			r.namespacedPolicies(ctx, namespace)
		}
	}
}
