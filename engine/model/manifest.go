package model

import (
	"bytes"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"tenure.dev/tenure/engine/karmada"
)

// ManifestHead is what every event of a Work needs of its manifest.
type ManifestHead struct {
	Ref         Ref
	TemplateUID types.UID
	Overwrites  bool
}

// decodeHead returns nil for a manifest that names no object.
func decodeHead(manifest []byte) *ManifestHead {
	object := &metav1.PartialObjectMetadata{}
	if jsonv2.Unmarshal(manifest, object, jsontext.AllowDuplicateNames(true)) != nil || !identified(object) {
		return nil
	}
	return &ManifestHead{
		Ref:         RefOf(object),
		TemplateUID: types.UID(object.Annotations[karmada.TemplateUIDAnnotation]),
		Overwrites:  object.Annotations[karmada.ConflictResolutionAnnotation] == Overwrite,
	}
}

// SharedManifest takes the place of a manifest's Raw in a cached Work, and encodes to the same JSON. Read either with [ManifestJSON].
// The Works of a template mostly differ only in the mark that names their namespace, so they can share the rest. It is immutable.
type SharedManifest struct {
	*ManifestText
	Namespace string
}

// ManifestText is a manifest's JSON before and after the namespace in that mark.
type ManifestText struct {
	Before, After []byte
	Head          *ManifestHead
}

// CutNamespace returns a manifest's text around the Work's namespace, and false if it has no such mark.
func CutNamespace(manifest []byte, namespace string) (before, after []byte, found bool) {
	const key = `"` + karmada.WorkNamespaceAnnotation + `":"`
	at := bytes.Index(manifest, []byte(key+namespace+`"`))
	if at < 0 {
		return nil, nil, false
	}
	at += len(key)
	return manifest[:at], manifest[at+len(namespace):], true
}

// NewManifestText returns the text of a manifest of which [CutNamespace] has returned these parts.
func NewManifestText(manifest, before, after []byte) *ManifestText {
	return &ManifestText{Before: before, After: after, Head: decodeHead(manifest)}
}

func (m *SharedManifest) json() []byte { return slices.Concat(m.Before, []byte(m.Namespace), m.After) }

// MarshalJSON returns the whole manifest.
func (m *SharedManifest) MarshalJSON() ([]byte, error) { return m.json(), nil }

// GetObjectKind makes it a runtime.Object.
func (*SharedManifest) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject returns the same, as it never changes.
func (m *SharedManifest) DeepCopyObject() runtime.Object { return m }

// ManifestJSON returns the text of one of a Work's manifests, which must not be changed.
func ManifestJSON(manifest runtime.RawExtension) []byte {
	if shared, ok := manifest.Object.(*SharedManifest); ok {
		return shared.json()
	}
	return manifest.Raw
}
