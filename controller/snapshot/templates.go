package snapshot

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// namespace reads what bears on the templates of a namespace or, for "", on all, also once the manifests are applied.
// A kind that cannot be read is left out with its bindings and Works, which would otherwise seem to have lost their templates.
func (r *reading) namespace(ctx context.Context, namespace string, manifests ...*unstructured.Unstructured) {
	// Templates come last: what is created meanwhile then seems new, not deleted.
	r.own(ctx, query{keep: func(work *unstructured.Unstructured) bool {
		return namespace == "" || subjectIn(work, namespace)
	}}, workKind)
	r.own(ctx, query{namespace: namespace}, bindingKind)
	if namespace == "" {
		r.own(ctx, query{}, clusterBindingKind)
	}
	r.namespacedPolicies(ctx, namespace)
	r.sharedPolicies(ctx)
	all := slices.Concat(r.objects, manifests)
	kinds := namedKinds(all)
	if slices.ContainsFunc(policySpecs(all), func(spec policyapi.Spec) bool { return spec.PropagateDeps }) {
		for _, kind := range r.dependencies {
			if !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	for _, kind := range kinds {
		ofKind := func(object *unstructured.Unstructured) bool {
			subject, ok := subjectOf(object)
			return ok && subject.GroupKind() == kind
		}
		if _, served := r.Kinds.Get(kind); !served && r.onlyPropagated && !slices.ContainsFunc(r.objects, ofKind) {
			continue
		}
		if !r.whole(ctx, kind, namespace) {
			r.objects = slices.DeleteFunc(r.objects, ofKind)
		}
	}
	r.labelled(ctx, namespace, all, kinds)
	if namespace != "" {
		r.wholeNamespace = namespace
		r.restOfApplications(ctx, sets.New(namespace))
	}
	r.approvals(ctx)
	r.priorityClasses(ctx, manifests...)
	r.namespacesOfObjects(ctx, manifests...)
}

func subjectIn(object *unstructured.Unstructured, namespace string) bool {
	subject, _ := subjectOf(object)
	return subject.Namespace == namespace
}

// sharedPolicies reads the clusters, and the cluster-wide policies of both sorts.
func (r *reading) sharedPolicies(ctx context.Context) {
	r.own(ctx, query{}, clusterPolicyKind, clusterKind)
	if r.hasOverrides() {
		r.own(ctx, query{}, clusterOverrideKind)
	}
}

func (r *reading) namespacedPolicies(ctx context.Context, namespace string) {
	r.own(ctx, query{namespace: namespace}, policyKind)
	if r.hasOverrides() {
		r.own(ctx, query{namespace: namespace}, overrideKind)
	}
}

// hasOverrides is false of a hub that an earlier Tenure installed.
func (r *reading) hasOverrides() bool {
	_, err := r.ownKind(overrideKind)
	return err == nil
}

func policySpecs(objects []*unstructured.Unstructured) (specs []policyapi.Spec) {
	for _, object := range objects {
		var policy policyapi.PropagationPolicy
		if kind := object.GroupVersionKind(); kind == policyKind || kind == clusterPolicyKind {
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &policy) // The dry run reports what does not decode.
			specs = append(specs, policy.Spec)
		}
	}
	return specs
}

// labelled reads what the policies among the objects select by labels alone, of the kinds that were not read whole.
func (r *reading) labelled(ctx context.Context, namespace string, objects []*unstructured.Unstructured, whole []schema.GroupKind) {
	selectors := sets.New[string]()
	for _, spec := range policySpecs(objects) {
		for _, s := range spec.ResourceSelectors {
			if labels, err := metav1.LabelSelectorAsSelector(s.LabelSelector); s.Kind == model.AnyKind.Kind && err == nil && !labels.Empty() {
				selectors.Insert(labels.String())
			}
		}
	}
	selectors.Delete("")
	for _, k := range r.Kinds {
		if !kube.MayPropagate(k) || slices.Contains(whole, k.GroupKind) || namespace != "" && !k.Namespaced {
			continue
		}
		before := len(r.objects)
		for _, labels := range sets.List(selectors) {
			if r.err != nil {
				return
			}
			found, err := r.list(ctx, k, query{namespace: namespace, labels: labels})
			if !r.passesOver(err) {
				r.take(k, found, err)
			}
		}
		if len(r.objects) > before {
			r.templates = append(r.templates, k)
		}
	}
}

// mayMeet reports whether one of the templates can be what is needed. Their labels are not known yet.
func mayMeet(templates []model.Ref, need model.Need) bool {
	return slices.ContainsFunc(templates, func(ref model.Ref) bool {
		return ref == need.Ref || need.Label != "" && ref.GroupKind() == need.GroupKind() && ref.Namespace == need.Namespace
	})
}

func needsOf(object *unstructured.Unstructured) []model.Need {
	return record.NeedsOf(&workapi.Work{ObjectMeta: metav1.ObjectMeta{Annotations: object.GetAnnotations()}}).Objects
}
