package apply

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/internal/eval"
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/owners"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/rules"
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

// takeOver prepares the first apply to an object that somebody else made, and
// reports whether that takes a request. A forced apply alone would leave the
// old owner's labels, env and sidecars in place, so their fields become
// Tenure's first, except those that rules leave to the member.
func (p *step) takeOver(retained []fieldpath.Location) bool {
	observed := p.state.Copy.Object
	entries := owners.Of(observed)
	ours := owners.Applied(entries, model.FieldManager)
	if p.receipt.isFor(p.state.Copy) || ours.Depth(tree.Annotation(karmada.WorkNameAnnotation)) > 0 || isPlaceholder(p.state.Copy) {
		return false
	}
	if len(entries) == 0 {
		// A server starts to track fields with the first apply.
		p.plan.Unmanaged = true
		first := map[string]any{"apiVersion": observed["apiVersion"], "kind": p.ev.Ref.Kind, "metadata": map[string]any{"name": p.ev.Ref.Name}}
		if p.ev.Ref.Namespace != "" {
			first = tree.With(first, fieldpath.At("metadata", "namespace"), p.ev.Ref.Namespace)
		}
		p.sendApply(tree.With(first, tree.Annotation(takeoverAnnotation), "true"))
		return true
	}

	pruned := p.ev.Find(rules.Prune, eval.Variables{"cluster": model.ClusterView(p.state.Cluster)}, observed)
	left := slices.Concat(eval.Locations(pruned), retained)
	var kept []owners.Entry
	moved := false
	for _, entry := range entries {
		if entry.AppliedBy(model.FieldManager) {
			continue
		}
		if formerOwner(entry) && entry.APIVersion() == p.state.Copy.GetAPIVersion() {
			taken, rest := entry.Fields().Split(left)
			ours, moved = ours.Union(taken), moved || len(taken) > 0
			entry = entry.WithFields(rest)
			if len(rest) == 0 {
				continue
			}
		}
		kept = append(kept, entry)
	}
	if moved {
		p.sendPatch(owners.With(observed, append(kept, owners.NewApplied(model.FieldManager, p.state.Copy.GetAPIVersion(), ours))))
	}
	return moved
}

// takeoverAnnotation gives that first apply a field to own. The next one removes it.
const takeoverAnnotation = "tenure.dev/taking-over"

// formerOwner tells those who wrote an object's content from the member's controllers, whose fields stay theirs.
func formerOwner(entry owners.Entry) bool {
	manager := entry.Manager()
	return entry.Subresource() == "" &&
		(manager == "before-first-apply" || strings.HasPrefix(manager, "kubectl") || strings.HasPrefix(manager, "karmada"))
}
