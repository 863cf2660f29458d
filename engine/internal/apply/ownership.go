package apply

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/owners"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/rules/fieldpath"
)

// ownedBy returns a manifest with the marks that make a copy the Work's own. A Work written by hand may lack them.
func ownedBy(w *workapi.Work, manifest map[string]any) map[string]any {
	if namesWork(manifest, w) && tree.Text(manifest, tree.Label(karmada.ManagedLabel)) == "true" {
		return manifest
	}
	return model.WithOwnership(manifest, w)
}

func namesWork(object map[string]any, w *workapi.Work) bool {
	return tree.Text(object, tree.Annotation(karmada.WorkNameAnnotation)) == w.Name &&
		tree.Text(object, tree.Annotation(karmada.WorkNamespaceAnnotation)) == w.Namespace
}

// owns reports whether the copy's marks say that it is this Work's.
func (p *step) owns() bool {
	uid := tree.Annotation(karmada.TemplateUIDAnnotation)
	theirs, ours := tree.Text(p.state.Copy.Object, uid), tree.Text(p.manifest, uid)
	return namesWork(p.state.Copy.Object, p.state.Work) && (theirs == ours || theirs == "" || ours == "")
}

func (p *step) mayWrite() bool {
	observed := p.state.Copy
	unmarked := tree.Text(observed.Object, tree.Annotation(karmada.WorkNameAnnotation)) == ""
	return p.owns() ||
		strings.EqualFold(tree.Text(p.manifest, tree.Annotation(karmada.ConflictResolutionAnnotation)), model.Overwrite) ||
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
	u.Object = tree.WithoutEmptyKeys(fieldpath.Remove(u.Object, slices.Concat(model.ClaimMarks, model.OwnershipMarks)...))
	return u
}

func isPlaceholder(object *unstructured.Unstructured) bool {
	at := tree.Annotation(placeholderAnnotation)
	return owners.Applied(owners.Of(object.Object), model.FieldManager).Depth(at) == len(at)
}
