// Package bindingapi holds the types of work.karmada.io/v1alpha2.
//
// Only the fields that Tenure uses are modelled. The CRDs keep all others, and
// so does Tenure, which writes merge patches.
//
// +groupName=work.karmada.io
// +versionName=v1alpha2
// +kubebuilder:object:generate=true
package bindingapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada/policyapi"
)

// GroupVersion is where the hub serves these types.
var GroupVersion = schema.GroupVersion{Group: "work.karmada.io", Version: "v1alpha2"}

// The two kinds of binding.
const (
	Kind        = "ResourceBinding"
	ClusterKind = "ClusterResourceBinding"
)

// The types of a binding's conditions.
const (
	Scheduled    = "Scheduled"
	FullyApplied = "FullyApplied"
	Healthy      = "Healthy"
)

// ResourceBinding records where a namespaced object is placed.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=rb,categories=karmada-io
// +kubebuilder:printcolumn:name=Scheduled,type=string,JSONPath=`.status.conditions[?(@.type=="Scheduled")].status`
// +kubebuilder:printcolumn:name=FullyApplied,type=string,JSONPath=`.status.conditions[?(@.type=="FullyApplied")].status`
// +kubebuilder:printcolumn:name=Healthy,type=string,JSONPath=`.status.conditions[?(@.type=="Healthy")].status`
// +kubebuilder:printcolumn:name=Clusters,type=string,JSONPath=`.status.conditions[?(@.type=="Healthy")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ResourceBinding struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitempty,omitzero"`
}

// ClusterResourceBinding records where a cluster-scoped object is placed.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=crb,categories=karmada-io
// +kubebuilder:printcolumn:name=Scheduled,type=string,JSONPath=`.status.conditions[?(@.type=="Scheduled")].status`
// +kubebuilder:printcolumn:name=FullyApplied,type=string,JSONPath=`.status.conditions[?(@.type=="FullyApplied")].status`
// +kubebuilder:printcolumn:name=Healthy,type=string,JSONPath=`.status.conditions[?(@.type=="Healthy")].status`
// +kubebuilder:printcolumn:name=Clusters,type=string,JSONPath=`.status.conditions[?(@.type=="Healthy")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterResourceBinding struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitempty,omitzero"`
}

// ResourceBindingList is a list of ResourceBindings.
//
// +kubebuilder:object:root=true
type ResourceBindingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ResourceBinding `json:"items"`
}

// ClusterResourceBindingList is a list of ClusterResourceBindings.
//
// +kubebuilder:object:root=true
type ClusterResourceBindingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterResourceBinding `json:"items"`
}

// Spec joins an object to the clusters that it is placed on.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Spec struct {
	// The object on the hub.
	Resource Resource `json:"resource"`
	// The object's replica count, if it has one.
	Replicas int32 `json:"replicas,omitempty"`
	// Where the object is.
	Clusters []TargetCluster `json:"clusters,omitempty"`
	// The bindings of the objects that depend on this one. It is also sent to their clusters.
	RequiredBy []Dependant `json:"requiredBy,omitempty"`
	// The clusters that the object is leaving. Each keeps its copy until the purge rules allow its removal.
	GracefulEvictionTasks []EvictionTask `json:"gracefulEvictionTasks,omitempty"`
	// Changing this value chooses the clusters and divides the replicas again, from scratch.
	RescheduleTriggeredAt *metav1.Time `json:"rescheduleTriggeredAt,omitempty"`

	Terms `json:",inline"`
}

// Terms are what a policy hands to a binding when it is activated.
type Terms struct {
	Placement     *policyapi.Placement `json:"placement,omitempty"`
	SchedulerName string               `json:"schedulerName,omitempty"`
	// +kubebuilder:default=Abort
	// +kubebuilder:validation:Enum=Abort;Overwrite
	ConflictResolution string `json:"conflictResolution,omitempty"`
	// +kubebuilder:pruning:PreserveUnknownFields
	Suspension                  *Suspension         `json:"suspension,omitempty"`
	PreserveResourcesOnDeletion *bool               `json:"preserveResourcesOnDeletion,omitempty"`
	PropagateDeps               bool                `json:"propagateDeps,omitempty"`
	Failover                    *policyapi.Failover `json:"failover,omitempty"`
}

// Suspension is the policy's, and what only a binding can suspend.
type Suspension struct {
	policyapi.Suspension `json:",inline"`
	// While it is true, the clusters and their shares stay as they are, and a new object goes nowhere. A queue such as Volcano's sets it.
	Scheduling *bool `json:"scheduling,omitempty"`
}

// SchedulingSuspended reports whether the binding waits in somebody's queue.
func (t Terms) SchedulingSuspended() bool {
	return t.Suspension != nil && ptr.Deref(t.Suspension.Scheduling, false)
}

// Dependant is a binding whose object needs another, and the clusters in which it does.
type Dependant struct {
	Namespace string          `json:"namespace,omitempty"`
	Name      string          `json:"name"`
	Clusters  []TargetCluster `json:"clusters,omitempty"`
}

// EvictionTask is a copy that is leaving its cluster.
//
// +kubebuilder:pruning:PreserveUnknownFields
type EvictionTask struct {
	FromCluster string `json:"fromCluster"`
	// The replicas that it had, and gets back if its cluster is placed again.
	Replicas int32 `json:"replicas,omitempty"`
	// PlacementChanged, Evicted, NoShare or NotChosen.
	Reason   string `json:"reason"`
	Producer string `json:"producer"`
	// When it began to leave.
	CreationTimestamp metav1.Time `json:"creationTimestamp,omitempty,omitzero"`
	// Set it to false to remove a copy that the purgeMode Never keeps.
	SuppressDeletion *bool `json:"suppressDeletion,omitempty"`
}

// Why a copy leaves.
const (
	PlacementChanged = "PlacementChanged" // evict said yes under a new placement
	Evicted          = "Evicted"          // evict said yes for any other reason
	NoShare          = "NoShare"          // none of the divided replicas fall to it any more
	NotChosen        = "NotChosen"        // affinities or spread constraints have chosen other clusters
)

// Resource names an object on the hub.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Resource struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid,omitempty"`
}

// TargetCluster is a cluster and its share of the replicas.
type TargetCluster struct {
	Name     string `json:"name"`
	Replicas int32  `json:"replicas,omitempty"`
	// Tenure leaves it unchanged.
	Components []runtime.RawExtension `json:"components,omitempty"`
}

// Status says how far placement and dispatch have progressed.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Status struct {
	Conditions       []metav1.Condition `json:"conditions,omitempty"`
	AggregatedStatus []ClusterStatus    `json:"aggregatedStatus,omitempty"`
	// The term of clusterAffinities that is in use.
	AffinityName string `json:"schedulerObservingAffinityName,omitempty"`
	// Part of what tenure history prints.
	History string `json:"history,omitempty"`
}

// ClusterStatus says whether one cluster has the object, or why not, and how the copy is.
type ClusterStatus struct {
	ClusterName    string `json:"clusterName"`
	Applied        bool   `json:"applied,omitempty"`
	AppliedMessage string `json:"appliedMessage,omitempty"`
	// Healthy, Unhealthy or Unknown.
	Health string `json:"health,omitempty"`
	// The copy's status.
	Status *runtime.RawExtension `json:"status,omitempty"`
}
