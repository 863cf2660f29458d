package model

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/karmada/policyapi"
)

// Selecting is [Selects] for many clusters: it goes through the affinity's lists of names, and parses its label selector, only once.
func Selecting(affinity *policyapi.ClusterAffinity) func(*Cluster) bool {
	if affinity == nil {
		return func(*Cluster) bool { return true }
	}
	named, excluded, rest := sets.New(affinity.ClusterNames...), sets.New(affinity.Exclude...), *affinity
	rest.ClusterNames = nil
	rest.Exclude = nil
	rest.LabelSelector = nil
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(affinity.LabelSelector, &metav1.LabelSelector{}))
	if err != nil {
		selector = labels.Nothing()
	}
	return func(c *Cluster) bool {
		byName := !excluded.Has(c.Name()) && (len(named) == 0 || named.Has(c.Name()))
		return byName && selector.Matches(labels.Set(c.Labels())) && Selects(&rest, c)
	}
}
