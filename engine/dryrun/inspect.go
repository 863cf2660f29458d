package dryrun

import (
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/slicesx"
)

// Get returns an object of a cluster, or nil.
func (w *World) Get(cluster string, ref model.Ref) *unstructured.Unstructured {
	given := w.objects[cluster][ref]
	if b, ok := w.bindings.items[ref]; ok && cluster == Hub {
		return overlay(given, b, &bindingapi.ResourceBinding{})
	}
	if work, ok := w.works.items[ref]; ok && cluster == Hub {
		return overlay(given, work, &workapi.Work{})
	}
	return given
}

// List returns all objects of a cluster, by namespace, kind and name.
func (w *World) List(cluster string) []*unstructured.Unstructured {
	refs := slices.Collect(maps.Keys(w.objects[cluster]))
	if cluster == Hub {
		refs = slices.AppendSeq(slices.AppendSeq(refs, maps.Keys(w.bindings.items)), maps.Keys(w.works.items))
	}
	slices.SortFunc(refs, model.Ref.Compare)
	var all []*unstructured.Unstructured
	for _, ref := range slices.Compact(refs) {
		all = append(all, w.Get(cluster, ref))
	}
	return all
}

// Clusters returns the names of the hub's Clusters.
func (w *World) Clusters() []string {
	return slicesx.Map(w.clusters, (*model.Cluster).Name)
}

// Cluster returns the one of a name, or nil.
func (w *World) Cluster(name string) *model.Cluster { return model.FindCluster(w.clusters, name) }

// Targets returns where a template's own policy has placed it.
func (w *World) Targets(template model.Ref) (targets []bindingapi.TargetCluster) {
	for _, b := range w.bindings.of(template) {
		targets = append(targets, b.Spec.Clusters...)
	}
	return targets
}

func (w *World) clustersOf(template model.Ref) []string {
	return slicesx.Map(w.Targets(template), func(t bindingapi.TargetCluster) string { return t.Name })
}

// Works returns a template's Works.
func (w *World) Works(template model.Ref) []*workapi.Work { return w.works.of(template) }

// IfWithdrawn returns what the delete rules would say if the Work went now, with its template or without, or nil if
// it has no copy or the removal would wait. It changes nothing. The only error is a [*model.RuleError].
func (w *World) IfWithdrawn(work *workapi.Work, templateDeleted bool) (*model.Verdict, error) {
	r := record.OfWork(work)
	r.Withdrawn = true
	if templateDeleted {
		r.Cascade = metav1.DeletePropagationBackground
	}
	going := r.On(work)
	going.DeletionTimestamp = &metav1.Time{Time: w.now}
	cluster, _ := karmada.ClusterOf(work.Namespace)
	plan, err := w.planWork(w.workState(cluster, going))
	if err != nil {
		return nil, err
	}
	return plan.Delete, nil
}

// overlay returns a typed object as a tree, with the fields that it was given and its type lacks.
func overlay(given *unstructured.Unstructured, current, empty model.Object) *unstructured.Unstructured {
	data, result := marshal(current), &unstructured.Unstructured{}
	if given != nil {
		utilruntime.Must(fromTree(given, empty))
		patch, err := jsonpatch.CreateMergePatch(marshal(empty), data)
		utilruntime.Must(err)
		data, err = jsonpatch.MergePatch(marshal(given.Object), patch)
		utilruntime.Must(err)
	}
	utilruntime.Must(json.Unmarshal(data, &result.Object))
	if work, ok := current.(*workapi.Work); ok && given != nil && len(work.Spec.Workload.Manifests) > 0 {
		// A merge patch loses the nulls in a manifest.
		var workload map[string]any
		utilruntime.Must(json.Unmarshal(marshal(work.Spec.Workload), &workload))
		utilruntime.Must(unstructured.SetNestedMap(result.Object, workload, "spec", "workload"))
	}
	return result
}

func fromTree(object *unstructured.Unstructured, into model.Object) error {
	return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into)
}
