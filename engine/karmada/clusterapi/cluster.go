// Package clusterapi holds the types of cluster.karmada.io/v1alpha1.
//
// +groupName=cluster.karmada.io
// +versionName=v1alpha1
// +kubebuilder:object:generate=true
package clusterapi

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is where the hub serves these types.
var GroupVersion = schema.GroupVersion{Group: "cluster.karmada.io", Version: "v1alpha1"}

// Kind is the kind of a Cluster.
const Kind = "Cluster"

// Ready is the type of the condition that says whether the member answers.
const Ready = "Ready"

// DrainTaint is the key of the taint that tenure drain sets.
const DrainTaint = "tenure.dev/drain"

// The keys of the Secret that Spec.SecretRef names.
const (
	TokenKey    = "token"
	CABundleKey = "caBundle"
)

// Cluster is a member cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=karmada-io
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Taints,type=string,JSONPath=`.spec.taints`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// +optional
	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitempty,omitzero"`
}

// Drain is how far a cluster is emptied.
type Drain int

// The drains.
const (
	NotDrained Drain = iota
	// Drained leaves what has data where it is.
	Drained
	// DrainedWithoutData moves that too, and its data stays behind.
	DrainedWithoutData
)

// SetDrain adds, changes or removes the [DrainTaint].
func (c *Cluster) SetDrain(drain Drain) {
	c.Spec.Taints = slices.DeleteFunc(c.Spec.Taints, func(t corev1.Taint) bool { return t.Key == DrainTaint })
	taint := corev1.Taint{Key: DrainTaint, Effect: corev1.TaintEffectNoSchedule}
	if drain == DrainedWithoutData {
		taint.Value = "without-data"
	}
	if drain != NotDrained {
		c.Spec.Taints = append(c.Spec.Taints, taint)
	}
}

// ClusterList is a list of Clusters.
//
// +kubebuilder:object:root=true
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Cluster `json:"items"`
}

// The values of [Spec.SyncMode].
const (
	Push = "Push"
	Pull = "Pull"
)

// Spec says how to reach a member, and what placements can select it by.
type Spec struct {
	// In Push mode the controller writes to the member, and in Pull mode an agent there does.
	// +kubebuilder:validation:Enum=Push;Pull
	SyncMode string `json:"syncMode,omitempty"`
	// The URL of the member's API server. Without a scheme, it is https.
	APIEndpoint string `json:"apiEndpoint,omitempty"`
	// A Secret on the hub with the keys token and caBundle.
	SecretRef                   *corev1.SecretReference `json:"secretRef,omitempty"`
	InsecureSkipTLSVerification bool                    `json:"insecureSkipTLSVerification,omitempty"`
	// A proxy through which the member is reached.
	ProxyURL string `json:"proxyURL,omitempty"`

	Provider string   `json:"provider,omitempty"`
	Region   string   `json:"region,omitempty"`
	Zones    []string `json:"zones,omitempty"`
	// NoSchedule and NoExecute taints keep new objects away, unless tolerated.
	Taints []corev1.Taint `json:"taints,omitempty"`

	// The UID of the member's namespace kube-system. If empty, it is recorded at first contact.
	// The cluster is not ready while apiEndpoint points to a member with another UID.
	ID string `json:"id,omitempty"`
	// Counts as one of zones.
	Zone string `json:"zone,omitempty"`
	// Headers for the proxy at proxyURL. Commas separate a header's values.
	ProxyHeader map[string]string `json:"proxyHeader,omitempty"`
	// Unused.
	ImpersonatorSecretRef *corev1.SecretReference `json:"impersonatorSecretRef,omitempty"`
	// Unused.
	ResourceModels []runtime.RawExtension `json:"resourceModels,omitempty"`
}

// Status is what the controller last learnt from the member.
type Status struct {
	KubernetesVersion string             `json:"kubernetesVersion,omitempty"`
	Conditions        []metav1.Condition `json:"conditions,omitempty"`
	// Absent for a member without nodes.
	ResourceSummary *ResourceSummary `json:"resourceSummary,omitempty"`

	// Tenure does not write it. If it is set and does not list a kind, the cluster is skipped for objects of that kind.
	APIEnablements []runtime.RawExtension `json:"apiEnablements,omitempty"`
	// Unused.
	NodeSummary *runtime.RawExtension `json:"nodeSummary,omitempty"`
	// Unused.
	RemedyActions []string `json:"remedyActions,omitempty"`
}

// ResourceSummary gives a member's free capacity: allocatable, minus allocating and allocated.
type ResourceSummary struct {
	// What the schedulable nodes offer.
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
	// What pods that wait for a node request.
	Allocating corev1.ResourceList `json:"allocating,omitempty"`
	// What pods on those nodes request.
	Allocated corev1.ResourceList `json:"allocated,omitempty"`
	// The parts of allocatable and allocated that are on nodes with NoSchedule or NoExecute taints.
	Tainted []TaintedNodes `json:"tainted,omitempty"`
	// Unused.
	AllocatableModelings []runtime.RawExtension `json:"allocatableModelings,omitempty"`
}

// MaxTaintedNodes bounds [ResourceSummary.Tainted], as each node can have a taint of its own. Further nodes offer no room.
const MaxTaintedNodes = 50

// TaintedNodes are the schedulable nodes that have the same taints.
type TaintedNodes struct {
	Taints []corev1.Taint `json:"taints"`
	// What they offer.
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
	// What pods on them request.
	Allocated corev1.ResourceList `json:"allocated,omitempty"`
}
