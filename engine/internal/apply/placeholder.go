package apply

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/internal/eval"
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/owners"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// PlaceholderFor is [Placeholder] for the hub's namespace, without the labels that rules prune. The only error is a [*model.RuleError].
func PlaceholderFor(program *eval.Program, onHub *unstructured.Unstructured, cluster *model.Cluster) (*unstructured.Unstructured, error) {
	ev := program.For(model.RefOf(onHub), tree.View(onHub.Object))
	pruned := ev.Find(rules.Prune, eval.Variables{"cluster": model.ClusterView(cluster)}, onHub.Object)
	rest := &unstructured.Unstructured{Object: fieldpath.Remove(onHub.Object, eval.Locations(pruned)...)}
	return Placeholder(onHub.GetName(), rest.GetLabels()), ev.Err()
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
