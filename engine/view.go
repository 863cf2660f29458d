package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenure.dev/tenure/rules/fieldpath"
)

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
