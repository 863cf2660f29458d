package rollout

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// Result is the outcome of [Advance].
type Result struct {
	Writes []model.Write
	// Copies has an entry for each of the binding's clusters.
	Copies   []Copy
	Warnings []string
}

// Copy is where one cluster's Work stands after the writes.
type Copy struct {
	Cluster string
	// Work is nil unless there is one whose spec stays, so that its status is still about it.
	Work *workapi.Work
	// Blocked is set while an earlier Work has yet to take its copy away.
	Blocked bool
}

// Advance gives each of the binding's clusters a Work with its manifest. Where there is no
// manifest, the Work is frozen: only its marks are mended, and a missing one stays missing.
func Advance(template *unstructured.Unstructured, b *bindingapi.ResourceBinding, works Works, manifests map[string]map[string]any) (r Result) {
	resolution, warnings := conflictResolution(template, b)
	for _, target := range b.Spec.Clusters {
		old, blocked := works.In(target.Name)
		c, manifest := Copy{Cluster: target.Name, Blocked: blocked}, manifests[target.Name]
		if !blocked && (old != nil || manifest != nil) {
			w := identified(b, old, target.Name)
			if manifest != nil {
				manifest = model.WithOwnership(manifest, w,
					karmada.TemplateUIDAnnotation, string(template.GetUID()), karmada.ConflictResolutionAnnotation, resolution)
				w.Spec, r.Warnings = specOf(b, target.Name, manifest), warnings
			}
			if old != nil && sameSpec(old.Spec, w.Spec) {
				c.Work, w.Spec = old, old.Spec
			}
			if old == nil {
				r.Writes = append(r.Writes, model.Write{Verb: model.Create, After: w})
			} else if c.Work == nil || !model.SameMetadata(&old.ObjectMeta, &w.ObjectMeta) {
				r.Writes = append(r.Writes, model.Write{Verb: model.Patch, Before: old, After: w})
			}
		}
		r.Copies = append(r.Copies, c)
	}
	return r
}

// identified returns a copy of the Work, or a new one, with its marks in order.
func identified(b *bindingapi.ResourceBinding, old *workapi.Work, cluster string) *workapi.Work {
	w := &workapi.Work{}
	if old != nil {
		*w = *old
		w.Labels, w.Annotations = maps.Clone(old.Labels), maps.Clone(old.Annotations)
	} else {
		w.TypeMeta = metav1.TypeMeta{APIVersion: workapi.GroupVersion.String(), Kind: workapi.Kind}
		w.Namespace, w.Name = karmada.WorkNamespace(cluster), model.BindingSubject(b).WorkName()
	}
	marks := karmada.BindingMarksFor(b.Namespace)
	model.SetKey(&w.Labels, marks.IDLabel, b.Labels[marks.IDLabel])
	model.SetKey(&w.Annotations, marks.NameAnnotation, b.Name)
	model.SetKey(&w.Annotations, marks.NamespaceAnnotation, b.Namespace)
	if !slices.Contains(w.Finalizers, karmada.WorkFinalizer) {
		w.Finalizers = append(slices.Clip(w.Finalizers), karmada.WorkFinalizer)
	}
	return w
}

func specOf(b *bindingapi.ResourceBinding, cluster string, manifest map[string]any) workapi.Spec {
	spec := workapi.Spec{Workload: workapi.Workload{Manifests: []runtime.RawExtension{{Raw: tree.Encode(manifest)}}}}
	if ptr.Deref(b.Spec.PreserveResourcesOnDeletion, false) {
		spec.PreserveResourcesOnDeletion = new(true)
	}
	if s := b.Spec.Suspension; s != nil && (ptr.Deref(s.Dispatching, false) ||
		s.DispatchingOnClusters != nil && slices.Contains(s.DispatchingOnClusters.ClusterNames, cluster)) {
		spec.SuspendDispatching = new(true)
	}
	return spec
}

// conflictResolution lets a template's own annotation outrank its policy, as Karmada does.
func conflictResolution(template *unstructured.Unstructured, b *bindingapi.ResourceBinding) (resolution string, warnings []string) {
	own := strings.ToLower(tree.Text(template.Object, tree.Annotation(karmada.ConflictResolutionAnnotation)))
	if own == model.Abort || own == model.Overwrite {
		return own, nil
	} else if own != "" {
		warnings = []string{fmt.Sprintf("the annotation %s is neither %s nor %s, and is ignored", karmada.ConflictResolutionAnnotation, model.Abort, model.Overwrite)}
	}
	if b.Spec.ConflictResolution == policyapi.Overwrite {
		return model.Overwrite, warnings
	}
	return model.Abort, warnings
}

func sameSpec(a, b workapi.Spec) bool {
	return ptr.Deref(a.SuspendDispatching, false) == ptr.Deref(b.SuspendDispatching, false) &&
		ptr.Deref(a.PreserveResourcesOnDeletion, false) == ptr.Deref(b.PreserveResourcesOnDeletion, false) &&
		slices.EqualFunc(a.Workload.Manifests, b.Workload.Manifests, func(a, b runtime.RawExtension) bool { return sameJSON(a.Raw, b.Raw) })
}

func sameJSON(a, b []byte) bool {
	var first, second any
	return bytes.Equal(a, b) || json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}
