package policyapi

// The types of fields that Tenure accepts but does not implement.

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

// StatePreservation carries status over to the new cluster.
type StatePreservation struct {
	Rules []StateRule `json:"rules"`
}

// StateRule turns one status field into a label.
type StateRule struct {
	AliasLabelName string `json:"aliasLabelName"`
	JSONPath       string `json:"jsonPath"`
}
