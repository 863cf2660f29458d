package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/served"
	"tenure.dev/tenure/rules"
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
	workKind            = workapi.GroupVersion.WithKind(workapi.Kind)
	bindingKind         = bindingapi.GroupVersion.WithKind(bindingapi.Kind)
	clusterBindingKind  = bindingapi.GroupVersion.WithKind(bindingapi.ClusterKind)
	policyKind          = policyapi.GroupVersion.WithKind(policyapi.Kind)
	clusterPolicyKind   = policyapi.GroupVersion.WithKind(policyapi.ClusterKind)
	overrideKind        = policyapi.GroupVersion.WithKind(policyapi.OverrideKind)
	clusterOverrideKind = policyapi.GroupVersion.WithKind(policyapi.ClusterOverrideKind)
	clusterKind         = clusterapi.GroupVersion.WithKind(clusterapi.Kind)
)

// ownGroup reports whether an API group is that of those kinds. None of it is ever a template.
func ownGroup(group string) bool {
	return group == policyKind.Group || group == workKind.Group || group == clusterKind.Group
}

// Fleet reads all that bears on propagation, also once the manifests are applied.
func (h *Hub) Fleet(ctx context.Context, manifests ...*unstructured.Unstructured) (*Snapshot, error) {
	return (&reading{Hub: h}).fleet(ctx, manifests...)
}

// Dump reads all that a dry run needs of the hub, whatever rules it is given later. It reads no member.
func (h *Hub) Dump(ctx context.Context) (*Snapshot, error) {
	r := &reading{Hub: new(*h), onlyPropagated: true}
	r.namespaces = false // All are read below.
	r.namespace(ctx, "")
	r.definitions(ctx)
	known := sets.New[model.Ref]()
	for _, object := range r.objects {
		known.Insert(model.RefOf(object))
	}
	isNew := func(object *unstructured.Unstructured) bool { return !known.Has(model.RefOf(object)) }
	r.own(ctx, query{keep: isNew}, corev1.SchemeGroupVersion.WithKind("Namespace"))
	r.own(ctx, query{namespace: rules.Namespace, labels: rules.Label, keep: isNew}, corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	// The members' credentials are among the Secrets, and no dry run needs them.
	r.objects = slices.DeleteFunc(r.objects, func(object *unstructured.Unstructured) bool {
		ref := model.RefOf(object)
		return ref.IsSecret() && ref.Reserved()
	})
	return r.snapshot()
}

// FleetWith is [Hub.Fleet] with all namespaces, and all objects of some further kinds.
func (h *Hub) FleetWith(ctx context.Context, further ...schema.GroupKind) (*Snapshot, error) {
	r := &reading{Hub: new(*h)}
	r.namespaces = false // All are read below.
	s, err := r.fleet(ctx)
	for _, kind := range append(slices.Clip(further), schema.GroupKind{Kind: "Namespace"}) {
		if k, ok := h.Kinds.Get(kind); ok && !slices.ContainsFunc(r.templates, func(read served.Kind) bool { return read.GroupKind == kind }) {
			r.some(ctx, k, query{})
		}
	}
	err = cmp.Or(err, r.err)
	if err != nil {
		return nil, err
	}
	s.Objects[dryrun.Hub] = r.objects
	s.Gaps = sets.List(sets.New(s.Gaps...).Insert(r.gaps...))
	return s, nil
}

func (r *reading) fleet(ctx context.Context, manifests ...*unstructured.Unstructured) (*Snapshot, error) {
	r.namespace(ctx, "", manifests...)
	r.definitions(ctx)
	wanted := map[model.Ref]bool{}
	for _, object := range slices.Concat(r.objects, manifests) {
		subject, _ := subjectOf(object)
		wanted[subject] = true
	}
	all := func(string) bool { return true }
	return r.withMembers(ctx, all, func(ctx context.Context, name string, member *kube.API) (copies []*unstructured.Unstructured, err error) {
		// Objects that are not Tenure's count too, as a new copy may collide with one.
		q := query{keep: func(object *unstructured.Unstructured) bool { return wanted[model.RefOf(object)] }}
		for _, k := range r.templates {
			found, err := listPages(ctx, member, inMember(member, k), q, func(seen int) { r.Progress("reading %s in %s: %d", k.Resource, name, seen) })
			if err != nil && !apierrors.IsNotFound(err) {
				return nil, err
			}
			copies = append(copies, found...)
		}
		return copies, nil
	})
}

// Status reads what the health of some templates follows from or, without any, that of a namespace or the fleet. It reads no member.
func (h *Hub) Status(ctx context.Context, namespace string, refs ...model.Ref) (*Snapshot, error) {
	r := &reading{Hub: h, onlyPropagated: true}
	if refs == nil {
		r.namespace(ctx, namespace)
		r.unclaimedOfReleases(ctx)
	} else {
		r.only(ctx, refs...)
	}
	return r.snapshot()
}

// Template reads all that bears on one template, and its copy in each member that has a Work for it.
func (h *Hub) Template(ctx context.Context, ref model.Ref) (*Snapshot, error) {
	k, ok := h.Kinds.Get(ref.GroupKind())
	if !ok {
		return nil, fmt.Errorf("the hub does not serve %s", ref.GroupKind())
	}
	r := &reading{Hub: h, templates: []served.Kind{k}}
	r.only(ctx, ref)
	r.definitions(ctx)
	withWork := sets.New[string]()
	for _, object := range r.objects {
		if cluster, isWork := karmada.ClusterOf(object.GetNamespace()); isWork && isAbout(sets.New(ref))(object) {
			withWork.Insert(cluster)
		}
	}
	return r.withMembers(ctx, withWork.Has, func(ctx context.Context, _ string, member *kube.API) ([]*unstructured.Unstructured, error) {
		found, err := member.Objects(kube.Preferred(inMember(member, k)), ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, client.IgnoreNotFound(err) // A member that lacks the kind has no copy either.
		}
		return []*unstructured.Unstructured{found}, nil
	})
}

// Claims reads the hub's records and policies, the objects of the kinds that they name and of
// some further ones, and any other object that has claim marks. It reads no member.
func (h *Hub) Claims(ctx context.Context, further ...schema.GroupKind) (*Snapshot, error) {
	r := &reading{Hub: h}
	// What names comes before what is named, or whatever is created meanwhile would seem to be missing.
	r.own(ctx, query{}, workKind, bindingKind, clusterBindingKind, clusterKind)
	named := namedKinds(r.objects)
	for _, kind := range further {
		if !slices.Contains(named, kind) {
			named = append(named, kind)
		}
	}
	for _, kind := range named {
		r.whole(ctx, kind, "")
	}
	namespaced, clusterWide := karmada.NamespacedClaim.IDLabel, karmada.ClusterWideClaim.IDLabel
	for _, k := range h.Kinds {
		if k.Can("list", "patch") && !slices.Contains(named, k.GroupKind) && !ownGroup(k.Group) {
			_ = r.some(ctx, k, query{labels: namespaced}) && r.some(ctx, k, query{labels: clusterWide + ",!" + namespaced})
		}
	}
	r.own(ctx, query{}, policyKind, clusterPolicyKind)
	return r.snapshot()
}

// subjectOf returns the template of a binding or Work. Of a template it returns false, and the template.
func subjectOf(object *unstructured.Unstructured) (model.Ref, bool) {
	typed, _ := karmada.Decode(object) // The dry run reports what does not decode.
	if work, ok := typed.(*workapi.Work); ok {
		return model.WorkSubject(work)
	}
	subject := claim.MarkSubject(object)
	return subject, subject != model.RefOf(object)
}

// namedKinds returns the kinds of the templates that policies, bindings and Works name.
func namedKinds(objects []*unstructured.Unstructured) []schema.GroupKind {
	named := map[schema.GroupKind]bool{}
	for _, object := range objects {
		var refs []model.Ref
		if subject, ok := subjectOf(object); ok {
			refs = append(refs, subject)
			for _, need := range needsOf(object) {
				refs = append(refs, need.Ref)
			}
		} else if typed, _ := karmada.Decode(object); typed != nil {
			if policy := claim.AsPolicy(typed); policy != nil {
				refs = policy.Reach()
			}
		}
		for _, ref := range refs {
			if !ownGroup(ref.Group) && ref.GroupKind() != model.AnyKind {
				named[ref.GroupKind()] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(named), func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) })
}
