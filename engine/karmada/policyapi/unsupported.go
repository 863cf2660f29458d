package policyapi

// The types of fields that Tenure accepts but does not implement.

// AffinityGroup is one of several selections, tried in turn.
type AffinityGroup struct {
	NamedAffinity      `json:",inline"`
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
	MaxGroups     int    `json:"maxGroups,omitempty"`
	MinGroups     int    `json:"minGroups,omitempty"`
}

// WorkloadAffinity places workloads with, or away from, each other.
type WorkloadAffinity struct {
	Affinity     *WorkloadGroup `json:"affinity,omitempty"`
	AntiAffinity *WorkloadGroup `json:"antiAffinity,omitempty"`
}

// WorkloadGroup groups workloads by a label.
type WorkloadGroup struct {
	GroupByLabelKey string `json:"groupByLabelKey"`
}

// SchedulePriority orders a scheduler's queue.
type SchedulePriority struct {
	// +kubebuilder:validation:Enum=KubePriorityClass
	PriorityClassSource string `json:"priorityClassSource"`
	PriorityClassName   string `json:"priorityClassName"`
}

// Failover moves workloads away from failures.
type Failover struct {
	Application *ApplicationFailover `json:"application,omitempty"`
	Cluster     *ClusterFailover     `json:"cluster,omitempty"`
}

// ApplicationFailover reacts to an unhealthy workload.
type ApplicationFailover struct {
	DecisionConditions DecisionConditions `json:"decisionConditions"`
	// +kubebuilder:validation:Enum=Directly;Gracefully;Never
	PurgeMode          string             `json:"purgeMode,omitempty"`
	GracePeriodSeconds *int32             `json:"gracePeriodSeconds,omitempty"`
	StatePreservation  *StatePreservation `json:"statePreservation,omitempty"`
}

// ClusterFailover reacts to an unhealthy cluster.
type ClusterFailover struct {
	// +kubebuilder:validation:Enum=Directly;Gracefully
	PurgeMode         string             `json:"purgeMode,omitempty"`
	StatePreservation *StatePreservation `json:"statePreservation,omitempty"`
}

// DecisionConditions says how long a failure is borne.
type DecisionConditions struct {
	TolerationSeconds *int32 `json:"tolerationSeconds,omitempty"`
}

// StatePreservation carries status over to the new cluster.
type StatePreservation struct {
	Rules []StateRule `json:"rules"`
}

// StateRule turns one status field into a label.
type StateRule struct {
	AliasLabelName string `json:"aliasLabelName"`
	JSONPath       string `json:"jsonPath"`
}
