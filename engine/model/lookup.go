package model

import (
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/slicesx"
)

// To search a list once for each cluster would take time by the square of the fleet.

// Targets returns a binding's entries by cluster.
func Targets(targets []bindingapi.TargetCluster) map[string]*bindingapi.TargetCluster {
	return slicesx.By(targets, func(t bindingapi.TargetCluster) string { return t.Name })
}

// Tasks returns a binding's entries for its leaving copies, by cluster.
func Tasks(tasks []bindingapi.EvictionTask) map[string]*bindingapi.EvictionTask {
	return slicesx.By(tasks, func(t bindingapi.EvictionTask) string { return t.FromCluster })
}

// PassedOver returns the clusters in which place says yes, and that do not get the template.
func PassedOver(clusters []ClusterTrace) (names []string) {
	for _, c := range clusters {
		if c.Presence == NotChosen {
			names = append(names, c.Name)
		}
	}
	return names
}

// Traces returns the parts of a placement by cluster.
func Traces(clusters []ClusterTrace) map[string]*ClusterTrace {
	return slicesx.By(clusters, func(c ClusterTrace) string { return c.Name })
}
