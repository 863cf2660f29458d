// Package policyapi holds the types of policy.karmada.io/v1alpha1.
//
// Every field that Karmada accepts is here, including those that Tenure does
// not act on, so that manifests apply unchanged and a misspelling is caught.
//
// +groupName=policy.karmada.io
// +versionName=v1alpha1
// +kubebuilder:object:generate=true
package policyapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is where the hub serves these types.
var GroupVersion = schema.GroupVersion{Group: "policy.karmada.io", Version: "v1alpha1"}

// The two kinds of policy.
const (
	Kind        = "PropagationPolicy"
	ClusterKind = "ClusterPropagationPolicy"
)

// PropagationPolicy sends objects of its own namespace to member clusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pp,categories=karmada-io
// +kubebuilder:printcolumn:name=Conflict-Resolution,type=string,JSONPath=`.spec.conflictResolution`
// +kubebuilder:printcolumn:name=Priority,type=integer,JSONPath=`.spec.priority`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type PropagationPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              Spec `json:"spec"`
}

// ClusterPropagationPolicy sends objects of any namespace, or of none, to member clusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=cpp,categories=karmada-io
// +kubebuilder:printcolumn:name=Conflict-Resolution,type=string,JSONPath=`.spec.conflictResolution`
// +kubebuilder:printcolumn:name=Priority,type=integer,JSONPath=`.spec.priority`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterPropagationPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              Spec `json:"spec"`
}

// PropagationPolicyList is a list of PropagationPolicies.
//
// +kubebuilder:object:root=true
type PropagationPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PropagationPolicy `json:"items"`
}

// ClusterPropagationPolicyList is a list of ClusterPropagationPolicies.
//
// +kubebuilder:object:root=true
type ClusterPropagationPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterPropagationPolicy `json:"items"`
}

// Spec says which objects a policy wants and where they go.
type Spec struct {
	// The objects that the policy asks for; one matching selector is enough.
	// +kubebuilder:validation:MinItems=1
	ResourceSelectors []ResourceSelector `json:"resourceSelectors"`
	// Where the objects go.
	// +optional
	Placement Placement `json:"placement"`
	// Ranks policies that select the same object; higher is better.
	// +kubebuilder:default=0
	Priority *int32 `json:"priority,omitempty"`
	// Always lets the policy take an object that it names from a lower-ranking policy that claims it.
	// +kubebuilder:default=Never
	// +kubebuilder:validation:Enum=Always;Never
	Preemption string `json:"preemption,omitempty"`
	// Lazy delays changes of the policy until the object is next edited.
	// +kubebuilder:validation:Enum=Lazy
	ActivationPreference string `json:"activationPreference,omitempty"`
	// Overwrite takes over an object of the same name that a member already has.
	// +kubebuilder:default=Abort
	// +kubebuilder:validation:Enum=Abort;Overwrite
	ConflictResolution string `json:"conflictResolution,omitempty"`
	// Leaves the copies in place in the members when their Works are deleted.
	PreserveResourcesOnDeletion *bool `json:"preserveResourcesOnDeletion,omitempty"`
	// Pauses writes to members.
	Suspension *Suspension `json:"suspension,omitempty"`

	// Only the default is supported.
	// +kubebuilder:default=default-scheduler
	SchedulerName string `json:"schedulerName,omitempty"`
	// Nothing is sent until these OverridePolicies exist; for a cluster-wide policy, these ClusterOverridePolicies.
	DependentOverrides []string `json:"dependentOverrides,omitempty"`

	// Ignored, with a warning.
	Association bool `json:"association,omitempty"`
	// Sends along what the objects need, such as their ConfigMaps and Secrets.
	PropagateDeps bool `json:"propagateDeps,omitempty"`
	// Moves the objects away from a cluster that fails, or in which they fail.
	Failover *Failover `json:"failover,omitempty"`
	// Nothing is scheduled until the hub has the PriorityClass that this names. The priority itself is ignored, with a warning.
	SchedulePriority *SchedulePriority `json:"schedulePriority,omitempty"`
}

// Values of Spec's fields that Go acts on or fills in.
const (
	DefaultScheduler = "default-scheduler"
	Never            = "Never"
	Abort            = "Abort"
	Overwrite        = "Overwrite"
)

// ResourceSelector selects objects of one kind: by name, else by labels, else all.
// With * for both apiVersion and kind, it selects objects of any kind by labels.
//
// +kubebuilder:validation:XValidation:rule="(self.kind == '*') == (self.apiVersion == '*') && (self.kind != '*' || has(self.labelSelector) && (!has(self.name) || size(self.name) == 0))",message="* must be both apiVersion and kind, with a labelSelector and no name"
type ResourceSelector struct {
	// +kubebuilder:validation:Pattern=`^([*]|[^*]*)$`
	APIVersion string `json:"apiVersion"`
	// +kubebuilder:validation:Pattern=`^([*]|[^*]*)$`
	Kind string `json:"kind"`
	// +kubebuilder:validation:Pattern=`^[^*]*$`
	Namespace string `json:"namespace,omitempty"`
	// +kubebuilder:validation:Pattern=`^[^*]*$`
	Name          string                `json:"name,omitempty"`
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
}

// Suspension pauses writes to all members, or to some.
type Suspension struct {
	Dispatching           *bool         `json:"dispatching,omitempty"`
	DispatchingOnClusters *ClusterNames `json:"dispatchingOnClusters,omitempty"`
}

// ClusterNames names clusters.
type ClusterNames struct {
	ClusterNames []string `json:"clusterNames,omitempty"`
}
