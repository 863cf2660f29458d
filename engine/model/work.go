package model

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/tree"
)

// ClusterOf returns the name of the cluster that a Work is for.
func ClusterOf(w *workapi.Work) string {
	cluster, _ := karmada.ClusterOf(w.Namespace)
	return cluster
}

// ErrManifest is the fault of a Work that Tenure cannot apply.
var ErrManifest = errors.New("a Work must have exactly one manifest, with apiVersion, kind and name")

// Manifest returns the object that a Work holds.
func Manifest(w *workapi.Work) (*unstructured.Unstructured, error) {
	manifest := &unstructured.Unstructured{}
	if all := w.Spec.Workload.Manifests; len(all) != 1 || json.Unmarshal(ManifestJSON(all[0]), &manifest.Object) != nil || !identified(manifest) {
		return nil, ErrManifest
	}
	return manifest, nil
}

// manifestHead returns nil unless the Work has one manifest, which names an object.
func manifestHead(w *workapi.Work) *ManifestHead {
	all := w.Spec.Workload.Manifests
	if len(all) != 1 {
		return nil
	}
	if shared, ok := all[0].Object.(*SharedManifest); ok {
		return shared.Head
	}
	raw := all[0].Raw
	if len(raw) == 0 {
		return nil
	}
	return DecodeOnce(w, &raw[0], len(raw), func() *ManifestHead { return decodeHead(raw) })
}

func identified(object Object) bool {
	kind := object.GetObjectKind().GroupVersionKind()
	return kind.Version != "" && kind.Kind != "" && object.GetName() != ""
}

// WorkSubject returns the template that a Work was made from. It returns false for a Work that no binding made.
func WorkSubject(w *workapi.Work) (Ref, bool) {
	manifest := manifestHead(w)
	if _, ok := karmada.ClusterOf(w.Namespace); !ok || manifest == nil {
		return Ref{}, false
	}
	ref := manifest.Ref
	marks := karmada.BindingMarksFor(ref.Namespace)
	_, hasID := w.Labels[marks.IDLabel]
	return ref, hasID || w.Annotations[marks.NameAnnotation] != "" || w.Name == ref.WorkName()
}

// SameSpec compares Works' specs, and their manifests as JSON.
func SameSpec(a, b workapi.Spec) bool {
	return ptr.Deref(a.SuspendDispatching, false) == ptr.Deref(b.SuspendDispatching, false) &&
		ptr.Deref(a.PreserveResourcesOnDeletion, false) == ptr.Deref(b.PreserveResourcesOnDeletion, false) &&
		slices.EqualFunc(a.Workload.Manifests, b.Workload.Manifests, func(a, b runtime.RawExtension) bool {
			return tree.SameJSON(ManifestJSON(a), ManifestJSON(b))
		})
}

// Overwrites reports whether a Work may take over a member's own object.
func Overwrites(w *workapi.Work) bool {
	manifest := manifestHead(w)
	return manifest != nil && manifest.Overwrites
}

// ManifestUID returns the template's UID as the Work's manifest, and so its copy, has it.
func ManifestUID(w *workapi.Work) types.UID {
	if manifest := manifestHead(w); manifest != nil {
		return manifest.TemplateUID
	}
	return ""
}

// Suspends reports whether a binding's suspension, which may be nil, stops dispatching to a cluster.
func Suspends(s *bindingapi.Suspension, cluster string) bool {
	return s != nil && (ptr.Deref(s.Dispatching, false) || s.DispatchingOnClusters != nil && slices.Contains(s.DispatchingOnClusters.ClusterNames, cluster))
}
