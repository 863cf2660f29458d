package engine

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
)

// Policies and bindings each come as a namespaced and a cluster-scoped kind.
// Past this file they are one type, and the namespace tells which.

// PolicyRef identifies a PropagationPolicy or, with no namespace, a ClusterPropagationPolicy.
func PolicyRef(namespace, name string) Ref {
	ref := Ref{Group: policyapi.GroupVersion.Group, Kind: policyapi.Kind, Namespace: namespace, Name: name}
	if namespace == "" {
		ref.Kind = policyapi.ClusterKind
	}
	return ref
}

// AsPolicy prepares a policy of either kind. It returns nil for any other object.
func AsPolicy(object Object) *Policy {
	switch policy := object.(type) {
	case *policyapi.PropagationPolicy:
		return NewPolicy(policy.ObjectMeta, policy.Spec)
	case *policyapi.ClusterPropagationPolicy:
		return NewPolicy(policy.ObjectMeta, policy.Spec)
	}
	return nil
}

// BindingRef identifies a ResourceBinding or, with no namespace, a ClusterResourceBinding.
func BindingRef(namespace, name string) Ref {
	ref := Ref{Group: bindingapi.GroupVersion.Group, Kind: bindingapi.Kind, Namespace: namespace, Name: name}
	if namespace == "" {
		ref.Kind = bindingapi.ClusterKind
	}
	return ref
}

// BindingObject returns a binding as the kind that it is on the hub.
func BindingObject(b *bindingapi.ResourceBinding) Object {
	if b.Namespace == "" {
		return (*bindingapi.ClusterResourceBinding)(b)
	}
	return b
}

// AsBinding is the reverse of [BindingObject]. It returns nil for any other object.
func AsBinding(object Object) *bindingapi.ResourceBinding {
	if clusterScoped, ok := object.(*bindingapi.ClusterResourceBinding); ok {
		return (*bindingapi.ResourceBinding)(clusterScoped)
	}
	b, _ := object.(*bindingapi.ResourceBinding)
	return b
}

// BindingSubject returns the template that a binding is for. That is always in
// the binding's own namespace, whichever its spec names.
func BindingSubject(b *bindingapi.ResourceBinding) Ref {
	kind := schema.FromAPIVersionAndKind(b.Spec.Resource.APIVersion, b.Spec.Resource.Kind)
	return Ref{Group: kind.Group, Kind: kind.Kind, Namespace: b.Namespace, Name: b.Spec.Resource.Name}
}
