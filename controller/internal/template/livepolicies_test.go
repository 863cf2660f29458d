package template

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
)

func TestAListOfPoliciesServesOnlyWhileNothingIsNewer(t *testing.T) {
	holder := engine.PolicyRef("shop", "holder")
	list := policyList{
		namespace: "shop", versions: map[engine.Ref]string{holder: "5"}, version: "10", epoch: 1, expires: time.Now().Add(time.Hour),
	}
	for name, tc := range map[string]struct {
		namespace, template, holder string
		epoch                       int64
		want                        bool
	}{
		"nothing has changed":          {"shop", "9", "5", 1, true},
		"another namespace":            {"bank", "9", "5", 1, false},
		"the template is newer":        {"shop", "11", "5", 1, false},
		"its holder is newer":          {"shop", "9", "11", 1, false},
		"the cache has a newer policy": {"shop", "9", "5", 2, false},
	} {
		state := engine.State{Ref: engine.Ref{Namespace: tc.namespace}, Template: &unstructured.Unstructured{}}
		state.Template.SetResourceVersion(tc.template)
		if got := list.serves(state, map[engine.Ref]string{holder: tc.holder}, tc.epoch); got != tc.want {
			t.Errorf("%s: serves = %t, want %t", name, got, tc.want)
		}
	}
}
