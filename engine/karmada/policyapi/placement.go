package policyapi

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Placement chooses clusters and shares replicas among them.
type Placement struct {
	// The clusters that are selected; all, if absent.
	ClusterAffinity *ClusterAffinity `json:"clusterAffinity,omitempty"`
	// The cluster taints that are tolerated.
	ClusterTolerations []corev1.Toleration `json:"clusterTolerations,omitempty"`
	// How replicas are shared; duplicated, if absent.
	ReplicaScheduling *ReplicaScheduling `json:"replicaScheduling,omitempty"`

	// Selections that are tried in turn, in place of clusterAffinity.
	ClusterAffinities []AffinityGroup `json:"clusterAffinities,omitempty"`
	// How many clusters, regions, zones, providers or values of a label are used.
	SpreadConstraints []SpreadConstraint `json:"spreadConstraints,omitempty"`
	// Unsupported.
	WorkloadAffinity *WorkloadAffinity `json:"workloadAffinity,omitempty"`
}

// ClusterAffinity selects the clusters that meet all of its parts.
type ClusterAffinity struct {
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
	FieldSelector *FieldSelector        `json:"fieldSelector,omitempty"`
	ClusterNames  []string              `json:"clusterNames,omitempty"`
	Exclude       []string              `json:"exclude,omitempty"`
}

// FieldSelector selects clusters by provider, region or zone.
type FieldSelector struct {
	MatchExpressions []corev1.NodeSelectorRequirement `json:"matchExpressions,omitempty"`
}

// ReplicaScheduling says whether each cluster runs all replicas or a share.
type ReplicaScheduling struct {
	// +kubebuilder:default=Divided
	// +kubebuilder:validation:Enum=Duplicated;Divided
	Type string `json:"replicaSchedulingType,omitempty"`
	// Aggregated fills as few clusters as it can; Weighted is the default.
	// +kubebuilder:validation:Enum=Aggregated;Weighted
	DivisionPreference string            `json:"replicaDivisionPreference,omitempty"`
	WeightPreference   *WeightPreference `json:"weightPreference,omitempty"`
}

// Values of ReplicaScheduling's fields.
const (
	Divided    = "Divided"
	Aggregated = "Aggregated"
	Weighted   = "Weighted"
)

// WeightPreference weighs clusters by free capacity, else by a list.
type WeightPreference struct {
	StaticWeightList []StaticWeight `json:"staticWeightList,omitempty"`
	// +kubebuilder:validation:Enum=AvailableReplicas
	DynamicWeight string `json:"dynamicWeight,omitempty"`
}

// StaticWeight gives each selected cluster a weight.
type StaticWeight struct {
	TargetCluster ClusterAffinity `json:"targetCluster"`
	// +kubebuilder:validation:Minimum=1
	Weight int64 `json:"weight"`
}

// AffinityGroup is one of several selections, tried in turn.
type AffinityGroup struct {
	NamedAffinity `json:",inline"`
	// Further clusters, for the replicas that do not fit into those before them.
	OverflowAffinities []NamedAffinity `json:"overflowAffinities,omitempty"`
}

// NamedAffinity is a selection of clusters with a name.
type NamedAffinity struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=32
	AffinityName    string `json:"affinityName"`
	ClusterAffinity `json:",inline"`
}

// SpreadConstraint bounds the number of cluster groups in use.
type SpreadConstraint struct {
	// +kubebuilder:validation:Enum=cluster;region;zone;provider
	SpreadByField string `json:"spreadByField,omitempty"`
	SpreadByLabel string `json:"spreadByLabel,omitempty"`
	// Unbounded, if absent.
	MaxGroups int `json:"maxGroups,omitempty"`
	// 1, if absent.
	MinGroups int `json:"minGroups,omitempty"`
}
