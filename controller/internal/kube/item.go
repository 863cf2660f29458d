package kube

import (
	"bytes"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/s2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
)

// Item is a cached object. Of its metadata only the identity, the versions and
// the annotations of Karmada are decoded. It is immutable.
type Item struct {
	metav1.PartialObjectMetadata
	text []byte // compressed
	keys uint64 // a hash of all labels and annotations
}

var seed = maphash.MakeSeed()

// UnmarshalJSON keeps the text.
func (i *Item) UnmarshalJSON(text []byte) error {
	var head struct {
		Metadata struct {
			Name            string            `json:"name"`
			Namespace       string            `json:"namespace"`
			UID             types.UID         `json:"uid"`
			Generation      int64             `json:"generation"`
			ResourceVersion string            `json:"resourceVersion"`
			Annotations     map[string]string `json:"annotations"`
			Labels          jsontext.Value    `json:"labels"`
		} `json:"metadata"`
	}
	if err := jsonv2.Unmarshal(text, &head, skipChecks); err != nil {
		return err
	}
	m := head.Metadata
	i.keys = maphash.Bytes(seed, m.Labels)
	for key, value := range m.Annotations {
		i.keys += maphash.Comparable(seed, [2]string{key, value})
	}
	maps.DeleteFunc(m.Annotations, func(key, _ string) bool { return !strings.Contains(key, ".karmada.io/") })
	i.ObjectMeta = metav1.ObjectMeta{
		Name: m.Name, Namespace: m.Namespace, UID: m.UID, Generation: m.Generation, ResourceVersion: m.ResourceVersion, Annotations: m.Annotations,
	}
	i.text = bytes.Clone(s2.Encode(nil, text)) // The encoder leaves room for the worst case.
	return nil
}

// SameButStatus reports whether two versions of an object have the same labels, annotations and spec.
// Of a kind without generations it cannot tell, and says no.
func (i *Item) SameButStatus(other *Item) bool {
	return i.UID == other.UID && i.Generation > 0 && i.Generation == other.Generation && i.keys == other.keys
}

// DeepCopyObject makes an Item a runtime.Object.
func (i *Item) DeepCopyObject() runtime.Object { return new(*i) }

// Object decodes the whole object.
func (i *Item) Object(r Resource) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	text, err := s2.Decode(nil, i.text)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &object.Object); err != nil {
		return nil, err
	}
	object.SetGroupVersionKind(r.GroupVersionKind) // The items of a list have none.
	return object, nil
}

type itemList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []*Item `json:"items"`
}

func (l *itemList) DeepCopyObject() runtime.Object {
	return &itemList{TypeMeta: l.TypeMeta, ListMeta: l.ListMeta, Items: slices.Clone(l.Items)}
}
