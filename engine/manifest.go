package engine

import (
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
)

func clusterOf(w *workapi.Work) string {
	cluster, _ := karmada.ClusterOf(w.Namespace)
	return cluster
}

var errManifest = errors.New("a Work must have exactly one manifest, with apiVersion, kind and name")

// decodeManifest reads a Work's one manifest into an object.
func decodeManifest(w *workapi.Work, into Object) error {
	manifests := w.Spec.Workload.Manifests
	if len(manifests) != 1 {
		return errManifest
	}
	var target any = into
	if u, ok := into.(*unstructured.Unstructured); ok {
		target = &u.Object // Its own decoder would read the text twice.
	}
	err := json.Unmarshal(manifests[0].Raw, target)
	if kind := into.GetObjectKind().GroupVersionKind(); err != nil || kind.Version == "" || kind.Kind == "" || into.GetName() == "" {
		return errManifest
	}
	return nil
}

// Manifest returns the object that a Work holds.
func Manifest(w *workapi.Work) (*unstructured.Unstructured, error) {
	manifest := &unstructured.Unstructured{}
	if err := decodeManifest(w, manifest); err != nil {
		return nil, err
	}
	return manifest, nil
}

// WorkSubject returns the template that a Work was made from. It returns false for a Work that no binding made.
func WorkSubject(w *workapi.Work) (Ref, bool) {
	var manifest metav1.PartialObjectMetadata
	if _, ok := karmada.ClusterOf(w.Namespace); !ok || decodeManifest(w, &manifest) != nil {
		return Ref{}, false
	}
	marks := karmada.BindingMarksFor(manifest.Namespace)
	_, hasID := w.Labels[marks.IDLabel]
	ref := RefOf(&manifest)
	return ref, hasID || w.Annotations[marks.NameAnnotation] != "" || w.Name == ref.WorkName()
}

func templateUID(w *workapi.Work) types.UID {
	var manifest metav1.PartialObjectMetadata
	_ = decodeManifest(w, &manifest) // A broken manifest has no UID.
	return types.UID(manifest.Annotations[karmada.TemplateUIDAnnotation])
}
