package dryrun

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/owners"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules/fieldpath"
)

// NewCluster returns a Cluster with nothing but a name. In a dry run it is ready.
func NewCluster(name string) *unstructured.Unstructured {
	cluster := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"syncMode": "Push"}}}
	cluster.SetGroupVersionKind(clusterapi.GroupVersion.WithKind(clusterapi.Kind))
	cluster.SetName(name)
	return cluster
}

var clusterNames = func() (paths []fieldpath.Path) {
	for _, text := range []string{
		"spec.placement.clusterAffinity.clusterNames[*]",
		"spec.placement.clusterAffinity.exclude[*]",
		"spec.placement.clusterAffinities[*].clusterNames[*]",
		"spec.placement.clusterAffinities[*].overflowAffinities[*].clusterNames[*]",
		"spec.placement.replicaScheduling.weightPreference.staticWeightList[*].targetCluster.clusterNames[*]",
		"spec.suspension.dispatchingOnClusters.clusterNames[*]",
		"spec.clusters[*].name",
	} {
		path, _ := fieldpath.Parse(text)
		paths = append(paths, path)
	}
	return paths
}()

// AssumedClusters returns the clusters to add to an input that has no Cluster:
// the members, and those that its policies, bindings and Works name, or else member1.
func AssumedClusters(hub []*unstructured.Unstructured, members []string) []string {
	names := sets.New(members...)
	for _, object := range hub {
		switch ref := model.RefOf(object); {
		case isCluster(ref):
			return nil
		case IsWork(ref):
			if name, ok := karmada.ClusterOf(ref.Namespace); ok {
				names.Insert(name)
			}
		case isPolicy(ref), isBinding(ref):
			for _, path := range clusterNames {
				for _, match := range path.Find(object.Object) {
					name, _ := match.Value.(string)
					names.Insert(name)
				}
			}
		}
	}
	if names.Delete("").Len() == 0 {
		return []string{"member1"}
	}
	return sets.List(names)
}

// KindsLeftOut returns the kinds that bindings are for and of which there is no object, as in a dump that forgot them.
func KindsLeftOut(hub []*unstructured.Unstructured) []string {
	bound, present := sets.New[string](), sets.New[string]()
	for _, object := range hub {
		bound.Insert(claim.MarkSubject(object).GroupKind().String())
		present.Insert(model.RefOf(object).GroupKind().String())
	}
	return sets.List(bound.Difference(present))
}

// DefaultReplicas gives each template of Kubernetes' own kinds that leaves its count out the 1 that a hub would. As there, nobody has written that.
func (w *World) DefaultReplicas() error {
	for _, ref := range w.Subjects() {
		template := w.objects[Hub][ref]
		if template == nil || !kinds.Builtin(ref.GroupKind()) {
			continue
		}
		at := w.engine.ReplicasAt(template)
		if _, counted := model.CountIn(template.Object, at); at == nil || counted {
			continue
		}
		applied, err := w.apply(Hub, nil, &unstructured.Unstructured{Object: model.Content(template)}, "kubectl")
		if err != nil {
			return fmt.Errorf("%s: %w", ref, err)
		}
		tracked := owners.With(template.Object, owners.Of(applied.Object))
		if err := w.put(Hub, &unstructured.Unstructured{Object: tree.With(tracked, at, int64(1))}); err != nil {
			return err
		}
	}
	return nil
}
