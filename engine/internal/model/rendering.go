package model

import (
	"encoding/json"

	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// RenderingAnnotation keeps a Work's [Rendering]. It is written with the manifest, so the two cannot disagree.
const RenderingAnnotation = "tenure.dev/rendering"

// Rendering is what was known when a manifest was made, and cannot be told from the template or the manifest later.
type Rendering struct {
	// Unwritten has, for each path of a prune rule, a hash of each value there that nobody wrote.
	Unwritten map[string][]string `json:"unwritten,omitempty"`
	// PruneWhen has whether a prune rule's `when` held for the template, where the manifest does not show it. Only a takeover needs it.
	PruneWhen map[string]bool `json:"pruneWhen,omitempty"`
	Skew      Skew            `json:"skew,omitzero"`
}

// Skew is how a member's API falls short of the hub's.
type Skew struct {
	// KubernetesVersion is the member's. The rest is forgotten when that changes.
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// Version is that of the kind at which the member gets the object, if it is not the template's own.
	Version string `json:"version,omitempty"`
	// Lacks are the paths of fields that the member does not know, with [*] for every item.
	Lacks []string `json:"lacks,omitempty"`
}

// RenderingOf returns what is noted on a Work, which may be nil.
func RenderingOf(w *workapi.Work) (r Rendering) {
	if w != nil && w.Annotations[RenderingAnnotation] != "" {
		_ = json.Unmarshal([]byte(w.Annotations[RenderingAnnotation]), &r) // The next plan writes it again.
	}
	return r
}

// SetRendering notes a rendering on a Work whose annotations the caller owns.
func SetRendering(w *workapi.Work, r Rendering) {
	delete(w.Annotations, RenderingAnnotation)
	if text := string(tree.Encode(r)); text != "{}" {
		SetKey(&w.Annotations, RenderingAnnotation, text)
	}
}
