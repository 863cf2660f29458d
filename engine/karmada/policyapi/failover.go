package policyapi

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

// DecisionConditions says how long a failure is tolerated.
type DecisionConditions struct {
	TolerationSeconds *int32 `json:"tolerationSeconds,omitempty"`
}
