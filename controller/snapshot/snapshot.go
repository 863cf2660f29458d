package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/served"
)

// Snapshot is what was read.
type Snapshot struct {
	// Objects are by cluster, [dryrun.Hub] among them. A member that was not read is not in the map.
	Objects map[string][]*unstructured.Unstructured
	// Gaps says what could not be read, and what is assumed instead.
	Gaps []string
}

// The kinds that every hub must serve.
var (
	workKind           = workapi.GroupVersion.WithKind(workapi.Kind)
	bindingKind        = bindingapi.GroupVersion.WithKind(bindingapi.Kind)
	clusterBindingKind = bindingapi.GroupVersion.WithKind(bindingapi.ClusterKind)
	policyKind         = policyapi.GroupVersion.WithKind(policyapi.Kind)
	clusterPolicyKind  = policyapi.GroupVersion.WithKind(policyapi.ClusterKind)
	clusterKind        = clusterapi.GroupVersion.WithKind(clusterapi.Kind)
)

// ownGroup reports whether an API group is that of those kinds. None of it is ever a template.
func ownGroup(group string) bool {
	return group == policyKind.Group || group == workKind.Group || group == clusterKind.Group
}

// reading gathers one Snapshot. It keeps the first error that leaves no answer, and then reads no more.
type reading struct {
	*Hub
	objects []*unstructured.Unstructured
	gaps    []string
	// templates are the kinds that were read whole.
	templates []served.Kind
	err       error
}

// Fleet reads all that bears on propagation, also once the manifests are applied.
// A kind that cannot be read is left out with its bindings and Works, which would otherwise seem to have lost their templates.
func (h *Hub) Fleet(ctx context.Context, manifests ...*unstructured.Unstructured) (*Snapshot, error) {
	r := &reading{Hub: h}
	// Templates come last: what is created meanwhile then seems new, not deleted.
	r.own(ctx, query{}, workKind, bindingKind, clusterBindingKind, policyKind, clusterPolicyKind, clusterKind)
	for _, kind := range namedKinds(slices.Concat(r.objects, manifests)) {
		if !r.whole(ctx, kind) {
			r.objects = slices.DeleteFunc(r.objects, func(object *unstructured.Unstructured) bool {
				subject, ok := subjectOf(object)
				return ok && subject.GroupKind() == kind
			})
		}
	}
	r.definitions(ctx)
	r.priorityClasses(ctx, manifests...)
	wanted := map[engine.Ref]bool{}
	for _, object := range slices.Concat(r.objects, manifests) {
		subject, _ := subjectOf(object)
		wanted[subject] = true
	}
	return r.withMembers(ctx, func(ctx context.Context, name string, member server) (copies []*unstructured.Unstructured, err error) {
		// Objects that are not Tenure's count too, as a new copy may collide with one.
		q := query{keep: func(object *unstructured.Unstructured) bool { return wanted[engine.RefOf(object)] }}
		for _, k := range r.templates {
			found, err := member.list(ctx, k, q, func(seen int) { h.Progress("reading %s in %s: %d", k.Resource, name, seen) })
			if err != nil && !apierrors.IsNotFound(err) {
				return nil, err
			}
			copies = append(copies, found...)
		}
		return copies, nil
	})
}

// Template reads all that bears on one template.
func (h *Hub) Template(ctx context.Context, ref engine.Ref) (*Snapshot, error) {
	k, ok := h.Kinds.Get(ref.GroupKind())
	if !ok {
		return nil, fmt.Errorf("the hub does not serve %s", ref.GroupKind())
	}
	r := &reading{Hub: h, templates: []served.Kind{k}}
	about := func(object *unstructured.Unstructured) bool {
		subject, _ := subjectOf(object)
		return subject == ref
	}
	if ref.Namespace == "" {
		r.own(ctx, query{keep: about}, clusterBindingKind)
	} else {
		r.own(ctx, query{namespace: ref.Namespace, keep: about}, bindingKind)
	}
	r.own(ctx, query{labels: worksSelector(ref, r.objects), keep: about}, workKind)
	if ref.Namespace != "" {
		r.own(ctx, query{namespace: ref.Namespace}, policyKind)
	}
	r.own(ctx, query{}, clusterPolicyKind, clusterKind)
	if r.err == nil {
		r.err = r.one(ctx, k, ref)
	}
	r.definitions(ctx)
	r.priorityClasses(ctx)
	return r.withMembers(ctx, func(ctx context.Context, _ string, member server) ([]*unstructured.Unstructured, error) {
		found, err := member.get(ctx, k, ref)
		if found == nil || err != nil {
			return nil, err
		}
		return []*unstructured.Unstructured{found}, nil
	})
}

// worksSelector narrows the search for a template's Works to its binding's id, where it has one.
func worksSelector(ref engine.Ref, bindings []*unstructured.Unstructured) string {
	label := karmada.BindingMarksFor(ref.Namespace).IDLabel
	if len(bindings) == 1 && bindings[0].GetLabels()[label] != "" {
		return label + "=" + bindings[0].GetLabels()[label]
	}
	return ""
}

// Marks reads what an audit needs: also the marked objects of kinds that nothing names any more, and mutating webhooks.
func (h *Hub) Marks(ctx context.Context) (*Snapshot, error) {
	r := &reading{Hub: h}
	// What names comes before what is named, or whatever is created meanwhile would seem to be missing.
	r.own(ctx, query{}, workKind, bindingKind, clusterBindingKind, clusterKind)
	named := namedKinds(r.objects)
	if webhooks := admissionv1.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration").GroupKind(); !slices.Contains(named, webhooks) {
		named = append(named, webhooks)
	}
	for _, kind := range named {
		r.whole(ctx, kind)
	}
	namespaced, clusterWide := karmada.NamespacedClaim.IDLabel, karmada.ClusterWideClaim.IDLabel
	for _, k := range h.markable {
		if !slices.Contains(named, k.GroupKind) && !ownGroup(k.Group) {
			_ = r.some(ctx, k, query{labels: namespaced}) && r.some(ctx, k, query{labels: clusterWide + ",!" + namespaced})
		}
	}
	r.own(ctx, query{}, policyKind, clusterPolicyKind)
	return r.snapshot()
}

func (r *reading) snapshot() (*Snapshot, error) {
	if r.err != nil {
		return nil, r.err
	}
	return &Snapshot{Objects: map[string][]*unstructured.Unstructured{dryrun.Hub: r.objects}, Gaps: r.gaps}, nil
}

// ownKind returns one of Karmada's kinds at the version that Tenure speaks.
func (h *Hub) ownKind(kind schema.GroupVersionKind) (served.Kind, error) {
	k, ok := h.Kinds.Get(kind.GroupKind())
	if !ok || !slices.Contains(k.Versions, kind.Version) {
		return k, fmt.Errorf("the server does not serve %s at %s; is it the hub?", kind.Kind, kind.GroupVersion())
	}
	k.Versions = []string{kind.Version}
	return k, nil
}

// own reads kinds without which there is no answer.
func (r *reading) own(ctx context.Context, q query, kinds ...schema.GroupVersionKind) {
	for _, kind := range kinds {
		k, err := r.ownKind(kind)
		if r.err = cmp.Or(r.err, err); r.err != nil {
			return
		}
		found, err := r.list(ctx, k, q)
		if r.objects = append(r.objects, found...); err != nil {
			r.err = fmt.Errorf("listing %s: %w", k.Resource, err)
		}
	}
}

// whole reads every object of a kind, and reports whether it could.
func (r *reading) whole(ctx context.Context, kind schema.GroupKind) bool {
	k, ok := r.Kinds.Get(kind)
	if !ok {
		r.gaps = append(r.gaps, fmt.Sprintf("the hub does not serve %s; its objects are left out", kind))
		return false
	}
	if ok = r.some(ctx, k, query{}); ok {
		r.templates = append(r.templates, k)
	}
	return ok
}

// some reads a kind that the hub may refuse without failing as a whole.
func (r *reading) some(ctx context.Context, k served.Kind, q query) bool {
	if r.err != nil {
		return false
	}
	found, err := r.list(ctx, k, q)
	switch {
	case err == nil:
		r.objects = append(r.objects, found...)
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err), apierrors.IsMethodNotSupported(err), apierrors.IsServiceUnavailable(err), apierrors.IsInternalError(err):
		r.gaps = append(r.gaps, fmt.Sprintf("%s cannot be read, and its objects are left out: %v", k.GroupKind, err))
	default:
		r.err = fmt.Errorf("listing %s: %w", k.Resource, err)
	}
	return err == nil
}

func (r *reading) one(ctx context.Context, k served.Kind, ref engine.Ref) error {
	object, err := r.api.get(ctx, k, ref)
	if err != nil {
		return fmt.Errorf("reading %s: %w", ref, err)
	}
	if object != nil {
		r.objects = append(r.objects, object)
	}
	return nil
}

// definitions reads the CRDs of the templates, whose schemas say how a member merges their lists.
func (r *reading) definitions(ctx context.Context) {
	crds, ok := r.Kinds.Get(apiextensionsv1.Kind("CustomResourceDefinition"))
	if !ok || r.err != nil || slices.ContainsFunc(r.templates, func(k served.Kind) bool { return k.GroupKind == crds.GroupKind }) {
		return
	}
	for _, k := range r.templates {
		if scheme.Scheme.IsGroupRegistered(k.Group) {
			continue
		}
		if err := r.one(ctx, crds, engine.Ref{Kind: crds.Kind, Name: k.Resource + "." + k.Group}); err != nil {
			r.gaps = append(r.gaps, fmt.Sprintf("the lists of a %s are taken to be replaced whole: %v", k.Kind, errors.Unwrap(err)))
		}
	}
}

// priorityClasses reads those that a policy's schedulePriority may name.
func (r *reading) priorityClasses(ctx context.Context, manifests ...*unstructured.Unstructured) {
	k, ok := r.Kinds.Get(schema.GroupKind{Group: schedulingv1.GroupName, Kind: "PriorityClass"})
	named := map[string]bool{}
	for _, object := range slices.Concat(r.objects, manifests) {
		if name, _, _ := unstructured.NestedString(object.Object, "spec", "schedulePriority", "priorityClassName"); name != "" {
			named[name] = true
		}
	}
	if ok && len(named) > 0 {
		r.some(ctx, k, query{keep: func(class *unstructured.Unstructured) bool { return named[class.GetName()] }})
	}
}

func decode(object *unstructured.Unstructured, into engine.Object) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into); err != nil {
		return fmt.Errorf("%s: %w", engine.RefOf(object), err)
	}
	return nil
}

// subjectOf returns the template of a binding or Work. Of a template it returns false, and the template.
func subjectOf(object *unstructured.Unstructured) (engine.Ref, bool) {
	if work := new(workapi.Work); object.GroupVersionKind() == workKind && decode(object, work) == nil {
		return engine.WorkSubject(work)
	}
	subject := engine.MarkSubject(object)
	return subject, subject != engine.RefOf(object)
}

// namedKinds returns the kinds of the templates that policies, bindings and Works name.
func namedKinds(objects []*unstructured.Unstructured) []schema.GroupKind {
	named := map[schema.GroupKind]bool{}
	for _, object := range objects {
		var refs []engine.Ref
		if subject, ok := subjectOf(object); ok {
			refs = append(refs, subject)
		} else if policy, err := policyOf(object); policy != nil && err == nil {
			refs = policy.Reach()
		}
		for _, ref := range refs {
			if !ownGroup(ref.Group) {
				named[ref.GroupKind()] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(named), func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) })
}

// policyOf returns nil for an object that is no policy.
func policyOf(object *unstructured.Unstructured) (*engine.Policy, error) {
	if ref := engine.RefOf(object); ref != engine.PolicyRef(ref.Namespace, ref.Name) {
		return nil, nil
	}
	var policy policyapi.PropagationPolicy
	if err := decode(object, &policy); err != nil {
		return nil, err
	}
	return engine.NewPolicy(policy.ObjectMeta, policy.Spec), nil
}
