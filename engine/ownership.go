package engine

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/internal/owners"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/rules/fieldpath"
)

// ownershipMarks are those by which a copy names its Work and its template.
var ownershipMarks = []fieldpath.Location{
	label(karmada.ManagedLabel),
	annotation(karmada.WorkNameAnnotation),
	annotation(karmada.WorkNamespaceAnnotation),
	annotation(karmada.TemplateUIDAnnotation),
	annotation(karmada.ConflictResolutionAnnotation),
}

// WithoutOwnership returns a copy without the marks that name its Work.
func WithoutOwnership(object *unstructured.Unstructured) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: fieldpath.Remove(object.Object, ownershipMarks...)}
}

// ownedBy returns a manifest with the marks that make a copy the Work's own. A Work written by hand may lack them.
func ownedBy(w *workapi.Work, manifest map[string]any) map[string]any {
	if namesWork(manifest, w) && textAt(manifest, label(karmada.ManagedLabel)) == "true" {
		return manifest
	}
	return withOwnership(manifest, w)
}

// withOwnership takes further annotations as keys and values in turn.
func withOwnership(manifest map[string]any, w *workapi.Work, annotations ...string) map[string]any {
	return editMetadata(manifest, func(metadata map[string]any) {
		addMarks(metadata, "labels", karmada.ManagedLabel, "true")
		addMarks(metadata, "annotations",
			append(annotations, karmada.WorkNamespaceAnnotation, w.Namespace, karmada.WorkNameAnnotation, w.Name)...)
	})
}

func namesWork(tree map[string]any, w *workapi.Work) bool {
	return textAt(tree, annotation(karmada.WorkNameAnnotation)) == w.Name &&
		textAt(tree, annotation(karmada.WorkNamespaceAnnotation)) == w.Namespace
}

// owns reports whether the copy's marks say that it is this Work's.
func (p *workPlanner) owns() bool {
	uid := annotation(karmada.TemplateUIDAnnotation)
	theirs, ours := textAt(p.state.Copy.Object, uid), textAt(p.manifest, uid)
	return namesWork(p.state.Copy.Object, p.state.Work) && (theirs == ours || theirs == "" || ours == "")
}

func (p *workPlanner) mayWrite() bool {
	observed := p.state.Copy
	unmarked := textAt(observed.Object, annotation(karmada.WorkNameAnnotation)) == ""
	return p.owns() ||
		strings.EqualFold(textAt(p.manifest, annotation(karmada.ConflictResolutionAnnotation)), overwrite) ||
		unmarked && (p.receipt.isFor(observed) || isPlaceholder(observed))
}

// placeholderAnnotation is on a namespace that was made only to hold copies. A Work may take it over.
const placeholderAnnotation = "tenure.dev/placeholder"

// Placeholder returns what to apply to a member that lacks the namespace of a copy.
func Placeholder(namespace string, hubLabels map[string]string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
	u.SetName(namespace)
	u.SetLabels(hubLabels)
	u.SetAnnotations(map[string]string{placeholderAnnotation: "true"})
	u.Object = withoutEmptyMarks(fieldpath.Remove(u.Object, slices.Concat(claimMarks, ownershipMarks)...))
	return u
}

func isPlaceholder(object *unstructured.Unstructured) bool {
	at := annotation(placeholderAnnotation)
	return owners.Applied(owners.Of(object.Object), FieldManager).Depth(at) == len(at)
}
