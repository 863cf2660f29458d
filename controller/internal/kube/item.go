package kube

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
)

// Item is a cached object. Of its metadata only the identity, the version and
// the annotations of Karmada are decoded. It is immutable.
type Item struct {
	metav1.PartialObjectMetadata
	text []byte
}

// UnmarshalJSON keeps the text.
func (i *Item) UnmarshalJSON(text []byte) error {
	var head struct {
		Metadata struct {
			Name            string            `json:"name"`
			Namespace       string            `json:"namespace"`
			UID             types.UID         `json:"uid"`
			ResourceVersion string            `json:"resourceVersion"`
			Annotations     map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	if err := jsonv2.Unmarshal(text, &head, skipChecks); err != nil {
		return err
	}
	m := head.Metadata
	maps.DeleteFunc(m.Annotations, func(key, _ string) bool { return !strings.Contains(key, ".karmada.io/") })
	i.ObjectMeta = metav1.ObjectMeta{
		Name: m.Name, Namespace: m.Namespace, UID: m.UID, ResourceVersion: m.ResourceVersion, Annotations: m.Annotations,
	}
	i.text = bytes.Clone(text)
	return nil
}

// DeepCopyObject makes an Item a runtime.Object.
func (i *Item) DeepCopyObject() runtime.Object { return new(*i) }

// Object decodes the whole object.
func (i *Item) Object(r Resource) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	if err := json.Unmarshal(i.text, &object.Object); err != nil {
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
