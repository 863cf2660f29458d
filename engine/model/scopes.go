package model

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/slicesx"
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

// Target returns a cluster's entry in a binding's list, or nil.
func Target(targets []bindingapi.TargetCluster, cluster string) *bindingapi.TargetCluster {
	if i := slicesx.Search(targets, cluster, func(t bindingapi.TargetCluster) string { return t.Name }); i >= 0 {
		return &targets[i]
	}
	return nil
}

// DefinitionOf identifies the CRD of a binding or a Work.
func DefinitionOf(record Ref) Ref {
	return Ref{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: strings.ToLower(record.Kind) + "s." + record.Group}
}

// Task returns a cluster's entry in a binding's list of leaving copies, or nil.
func Task(tasks []bindingapi.EvictionTask, cluster string) *bindingapi.EvictionTask {
	if i := slices.IndexFunc(tasks, func(t bindingapi.EvictionTask) bool { return t.FromCluster == cluster }); i >= 0 {
		return &tasks[i]
	}
	return nil
}

// BoundClusters returns the clusters in which a binding has a copy, be it leaving.
func BoundClusters(b *bindingapi.ResourceBinding) (names []string) {
	for _, target := range b.Spec.Clusters {
		names = append(names, target.Name)
	}
	for _, task := range b.Spec.GracefulEvictionTasks {
		names = append(names, task.FromCluster)
	}
	return names
}

// IsTemplate reports whether a UID that a binding or Work gives is that of a template, which may be nil.
// A missing UID is taken to be: in doubt, nothing is deleted.
func IsTemplate(template *unstructured.Unstructured, uid types.UID) bool {
	return template != nil && (uid == "" || uid == template.GetUID())
}
