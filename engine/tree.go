package engine

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/rules/fieldpath"
)

// The functions here return new object trees that share what they did not change.

func label(key string) fieldpath.Location      { return fieldpath.At("metadata", "labels", key) }
func annotation(key string) fieldpath.Location { return fieldpath.At("metadata", "annotations", key) }

func textAt(tree map[string]any, location fieldpath.Location) string {
	value, _ := location.Get(tree)
	text, _ := value.(string)
	return text
}

func with(tree map[string]any, location fieldpath.Location, value any) map[string]any {
	tree, _ = fieldpath.Set(tree, location, value)
	return tree
}

// withMarks returns the tree with more labels or annotations, given as keys and values in turn.
func withMarks(tree map[string]any, section string, pairs ...string) map[string]any {
	return editMetadata(tree, func(metadata map[string]any) {
		old, _ := metadata[section].(map[string]any)
		marks := make(map[string]any, len(old)+len(pairs)/2)
		maps.Copy(marks, old)
		for pair := range slices.Chunk(pairs, 2) {
			marks[pair[0]] = pair[1]
		}
		metadata[section] = marks
	})
}

// editMetadata returns the tree after edit has changed a copy of its metadata.
func editMetadata(tree map[string]any, edit func(metadata map[string]any)) map[string]any {
	old, _ := tree["metadata"].(map[string]any)
	metadata := writable(old)
	edit(metadata)
	tree = writable(tree)
	tree["metadata"] = metadata
	return tree
}

// writable returns a copy of a map that may be nil.
func writable(fields map[string]any) map[string]any {
	if fields == nil {
		return map[string]any{}
	}
	return maps.Clone(fields)
}

// View returns an object as expressions see it: with labels, annotations and a
// namespace, if empty, and without what every write changes, or a rule could react to its own effect.
func View(object *unstructured.Unstructured) map[string]any { return viewOf(object.Object) }

func viewOf(tree map[string]any) map[string]any {
	return editMetadata(tree, func(metadata map[string]any) {
		delete(metadata, "managedFields")
		delete(metadata, "resourceVersion")
		delete(metadata, "generation")
		for _, key := range []string{"labels", "annotations"} {
			if metadata[key] == nil {
				metadata[key] = map[string]any{}
			}
		}
		if metadata["namespace"] == nil {
			metadata["namespace"] = ""
		}
	})
}

func viewOfTyped(kind schema.GroupVersionKind, object Object) map[string]any {
	tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	utilruntime.Must(err)
	tree["apiVersion"], tree["kind"] = kind.ToAPIVersionAndKind()
	return viewOf(tree)
}

// serverMetadata is what an API server sets. Leaving it out, like status, is no judgement.
var serverMetadata = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
	"deletionGracePeriodSeconds", "managedFields", "selfLink",
}

func withoutServerFields(tree map[string]any) map[string]any {
	tree = editMetadata(tree, func(metadata map[string]any) {
		for _, key := range serverMetadata {
			delete(metadata, key)
		}
	})
	delete(tree, "status")
	return tree
}

// Content returns an object without its status and the metadata that an API server sets.
func Content(object *unstructured.Unstructured) map[string]any {
	return withoutEmptyMarks(withoutServerFields(object.Object))
}

var (
	claimMarks = []fieldpath.Location{
		label(karmada.NamespacedClaim.IDLabel),
		annotation(karmada.NamespacedClaim.NameAnnotation),
		annotation(karmada.NamespacedClaim.NamespaceAnnotation),
		label(karmada.ClusterWideClaim.IDLabel),
		annotation(karmada.ClusterWideClaim.NameAnnotation),
	}
	ownershipMarks = []fieldpath.Location{
		label(karmada.ManagedLabel),
		annotation(karmada.WorkNameAnnotation),
		annotation(karmada.WorkNamespaceAnnotation),
		annotation(karmada.TemplateUIDAnnotation),
		annotation(karmada.ConflictResolutionAnnotation),
	}
)

// IsClaimMark reports whether a place in a template holds one of the marks that name its policy.
func IsClaimMark(l fieldpath.Location) bool {
	return len(l) == 3 && slices.ContainsFunc(claimMarks, func(mark fieldpath.Location) bool { return l.Under("metadata", mark[1].Key, mark[2].Key) })
}

// WithoutOwnership returns a copy without the marks that name its Work.
func WithoutOwnership(object *unstructured.Unstructured) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: fieldpath.Remove(object.Object, ownershipMarks...)}
}

func hasAny(tree map[string]any, locations []fieldpath.Location) bool {
	return slices.ContainsFunc(locations, func(l fieldpath.Location) bool {
		_, ok := l.Get(tree)
		return ok
	})
}

// untouchable reports whether a wildcard has matched what no rule may edit.
func untouchable(h hit) bool {
	switch l := h.Location; {
	case len(l) == 1:
		return slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, l.Key())
	case l.Under("status"):
		return true
	case l.Under("metadata"):
		return l[1].Key == "name" || l[1].Key == "namespace" || slices.Contains(serverMetadata, l[1].Key) || oneOf(l, ownershipMarks)
	}
	return false
}

// Editable reports whether rules can edit the field that a path without wildcards names.
func Editable(path fieldpath.Path) bool {
	keys := make([]string, len(path))
	for i, step := range path {
		keys[i] = step.Name
	}
	return !untouchable(hit{Match: fieldpath.Match{Location: fieldpath.At(keys...)}})
}

// oneOf reports whether a location is one of the given labels and annotations.
func oneOf(l fieldpath.Location, marks []fieldpath.Location) bool {
	return slices.ContainsFunc(marks, func(mark fieldpath.Location) bool { return l.Under(mark[0].Key, mark[1].Key, mark[2].Key) })
}
