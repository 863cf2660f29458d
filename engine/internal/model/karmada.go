package model

import (
	"slices"
	"strings"

	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/rules/fieldpath"
)

// IsKarmada reports whether a field manager is one under which Karmada writes copies and statuses.
func IsKarmada(manager string) bool {
	return manager == "karmada-controller-manager" || manager == "karmada-agent"
}

// The annotations in which Karmada lists the keys that it has sent.
var (
	sentLabels      = tree.Annotation("resourcetemplate.karmada.io/managed-labels")
	sentAnnotations = tree.Annotation("resourcetemplate.karmada.io/managed-annotations")
)

// WrittenByKarmada reports whether a copy has marks that only Karmada sends.
func WrittenByKarmada(object map[string]any) bool { return tree.Text(object, sentAnnotations) != "" }

// KeptByKarmada returns the labels and annotations of one of Karmada's copies that were added in the member.
func KeptByKarmada(object map[string]any) []fieldpath.Location {
	if !WrittenByKarmada(object) {
		return nil
	}
	sent := strings.Split(tree.Text(object, sentLabels)+","+tree.Text(object, sentAnnotations), ",")
	return KeysOf(object, func(key string) bool { return !slices.Contains(sent, key) && !IsMark(key) })
}

// KeysOf returns the places of those labels and annotations of an object that are wanted, in no order.
func KeysOf(object map[string]any, wanted func(key string) bool) (found []fieldpath.Location) {
	for _, section := range []string{"labels", "annotations"} {
		value, _ := fieldpath.At("metadata", section).Get(object)
		keys, _ := value.(map[string]any)
		for key := range keys {
			if wanted(key) {
				found = append(found, fieldpath.At("metadata", section, key))
			}
		}
	}
	return found
}

// IsMark reports whether a label's or an annotation's key is Karmada's or Tenure's.
func IsMark(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return strings.HasSuffix("."+domain, ".karmada.io") || domain == "tenure.dev"
}
