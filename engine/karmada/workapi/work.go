// Package workapi holds the types of work.karmada.io/v1alpha1.
//
// +groupName=work.karmada.io
// +versionName=v1alpha1
// +kubebuilder:object:generate=true
package workapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is where the hub serves these types.
var GroupVersion = schema.GroupVersion{Group: "work.karmada.io", Version: "v1alpha1"}

// Kind is the kind of a Work.
const Kind = "Work"

// The types of a Work's conditions.
const (
	Applied   = "Applied"   // whether the member has the manifest
	Contested = "Contested" // present while somebody in the member keeps undoing it
)

// The health of a copy.
const (
	Healthy   = "Healthy"
	Unhealthy = "Unhealthy"
	Unknown   = "Unknown"
)

// Work is one object as one member cluster should have it. Its namespace names the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=wk,categories=karmada-io
// +kubebuilder:printcolumn:name=Workload-Kind,type=string,JSONPath=`.spec.workload.manifests[*].kind`
// +kubebuilder:printcolumn:name=Applied,type=string,JSONPath=`.status.conditions[?(@.type=="Applied")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Applied")].reason`
// +kubebuilder:printcolumn:name=Health,type=string,JSONPath=`.status.manifestStatuses[0].health`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Work struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitempty,omitzero"`
}

// WorkList is a list of Works.
//
// +kubebuilder:object:root=true
type WorkList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Work `json:"items"`
}

// Spec is the manifest and how to treat it.
type Spec struct {
	// +optional
	Workload Workload `json:"workload"`
	// Pauses writes to the member.
	SuspendDispatching *bool `json:"suspendDispatching,omitempty"`
	// Leaves the copy in place in the member when the Work is deleted.
	PreserveResourcesOnDeletion *bool `json:"preserveResourcesOnDeletion,omitempty"`
}

// Workload holds the manifests. Tenure applies Works that have exactly one.
type Workload struct {
	Manifests []runtime.RawExtension `json:"manifests,omitempty"`
}

// Status says what became of the manifest.
type Status struct {
	Conditions       []metav1.Condition `json:"conditions,omitempty"`
	ManifestStatuses []ManifestStatus   `json:"manifestStatuses,omitempty"`
}

// ManifestStatus describes a copy in the member. It is followed by an entry of the kind Receipt, which is Tenure's own record of the copy.
type ManifestStatus struct {
	Identifier Identifier `json:"identifier"`
	// The copy's status.
	Status *runtime.RawExtension `json:"status,omitempty"`
	// Healthy, Unhealthy or Unknown.
	Health string `json:"health,omitempty"`
}

// Identifier names a copy in the member.
type Identifier struct {
	Ordinal   int    `json:"ordinal"`
	Group     string `json:"group,omitempty"`
	Version   string `json:"version"`
	Kind      string `json:"kind"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}
