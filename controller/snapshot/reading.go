package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	schedulingv1 "k8s.io/api/scheduling/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/served"
)

// reading gathers one Snapshot. It keeps the first error that leaves no answer, and then reads no more.
type reading struct {
	*Hub
	// onlyPropagated makes it no gap that a policy names a kind which the hub does not serve.
	onlyPropagated bool
	// onlyAllowed is set for a reader with rights in one namespace.
	onlyAllowed bool
	// wholeNamespace is one whose bindings have all been read, or "".
	wholeNamespace string
	objects        []*unstructured.Unstructured
	gaps           []string
	// templates are the kinds that were read whole.
	templates []served.Kind
	err       error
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
		r.objects = append(r.objects, r.find(ctx, q, kind)...)
	}
}

// find is [reading.own] for objects that may not become part of the snapshot.
func (r *reading) find(ctx context.Context, q query, kind schema.GroupVersionKind) []*unstructured.Unstructured {
	k, err := r.ownKind(kind)
	r.err = cmp.Or(r.err, err)
	if r.err != nil {
		return nil
	}
	found, err := r.list(ctx, k, q)
	if err != nil {
		r.err = fmt.Errorf("listing %s: %w", k.Resource, err)
	}
	return found
}

// whole reads every object of a kind in a namespace, or in all for "", and reports whether it could.
func (r *reading) whole(ctx context.Context, kind schema.GroupKind, namespace string) bool {
	k, ok := r.Kinds.Get(kind)
	if !ok {
		r.gaps = append(r.gaps, fmt.Sprintf("the hub does not serve %s; its objects are left out", kind))
		return false
	}
	if namespace != "" && !k.Namespaced {
		return true
	}
	ok = r.some(ctx, k, query{namespace: namespace})
	if ok {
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
	return r.take(k, found, err)
}

// take adds what was read of such a kind, or notes why there is nothing.
func (r *reading) take(k served.Kind, found []*unstructured.Unstructured, err error) bool {
	switch {
	case err == nil:
		r.objects = append(r.objects, found...)
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err), apierrors.IsMethodNotSupported(err),
		apierrors.IsServiceUnavailable(err), apierrors.IsInternalError(err):
		r.gaps = append(r.gaps, fmt.Sprintf("%s cannot be read, and its objects are left out: %v", k.GroupKind, err))
	default:
		r.err = fmt.Errorf("listing %s: %w", k.Resource, err)
	}
	return err == nil
}

func (r *reading) one(ctx context.Context, ref model.Ref) error {
	object, err := r.Live.Object(ctx, ref)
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
		if err := r.one(ctx, model.Ref{Group: crds.Group, Kind: crds.Kind, Name: k.Resource + "." + k.Group}); err != nil {
			r.gaps = append(r.gaps, fmt.Sprintf("the lists of a %s are assumed to be replaced as a whole: %v", k.Kind, errors.Unwrap(err)))
		}
	}
}

// namespacesOfObjects reads the Namespaces that are not there yet, if the rules need them.
func (r *reading) namespacesOfObjects(ctx context.Context, manifests ...*unstructured.Unstructured) {
	if !r.namespaces {
		return
	}
	missing := sets.New[string]()
	for _, object := range slices.Concat(r.objects, manifests) {
		if !ownGroup(object.GroupVersionKind().Group) && object.GetNamespace() != "" {
			missing.Insert(object.GetNamespace())
		}
	}
	for _, object := range r.objects {
		if model.RefOf(object) == model.NamespaceRef(object.GetName()) {
			missing.Delete(object.GetName())
		}
	}
	for _, name := range sets.List(missing) {
		if r.err == nil {
			r.err = r.one(ctx, model.NamespaceRef(name))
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
