package kube

import (
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

const events = `{"type":"ADDED","object":{"metadata":{"name":"a","resourceVersion":"7"},"data":{"n":9007199254740993}}}
{"type":"ERROR","object":{"kind":"Status","code":410}}
`

func TestEventsAndHowTheyEnd(t *testing.T) {
	for tail, want := range map[string]error{"": io.EOF, `{"type":"ADDED","obj`: io.ErrUnexpectedEOF} {
		d := &eventDecoder{
			decoder: jsontext.NewDecoder(strings.NewReader(events+tail), skipChecks),
			empty:   func() runtime.Object { return &Item{} },
		}
		verb, object, err := d.Decode()
		if err != nil || verb != watch.Added || object.(*Item).ResourceVersion != "7" {
			t.Fatalf("the first event is %s %v, %v", verb, object, err)
		}
		whole, err := object.(*Item).Object(Resource{})
		if err != nil || whole.Object["data"].(map[string]any)["n"] != int64(9007199254740993) {
			t.Errorf("its object is %v, %v", whole, err)
		}
		verb, object, err = d.Decode()
		if err != nil || verb != watch.Error || object.(*metav1.Status).Code != 410 {
			t.Fatalf("the second event is %s %v, %v", verb, object, err)
		}
		if _, _, err := d.Decode(); err != want { //nolint:errorlint // client-go compares in this way.
			t.Errorf("after %q: got %v, want %v", tail, err, want)
		}
	}
}
