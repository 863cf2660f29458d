package hub

import (
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"tenure.dev/tenure/engine/karmada/workapi"
)

// workList trims each Work as it is decoded. A whole list as it is sent would take several times the memory of the cache.
type workList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           trimmedWorks `json:"items"`
}

func (l *workList) DeepCopyObject() runtime.Object {
	return &workList{TypeMeta: l.TypeMeta, ListMeta: l.ListMeta, Items: slices.Clone(l.Items)}
}

type trimmedWorks []*workapi.Work

func (works *trimmedWorks) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return jsonv2.UnmarshalDecode(decoder, (*[]*workapi.Work)(works)) // It is null, or an error.
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() != ']' {
		w := &workapi.Work{}
		if err := jsonv2.UnmarshalDecode(decoder, w); err != nil {
			return err
		}
		trimWork(w)
		*works = append(*works, w)
	}
	_, err := decoder.ReadToken()
	return err
}
