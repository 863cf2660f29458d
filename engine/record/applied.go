package record

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/tree"
)

// Inputs is a hash of what a namespace has put into a template's copies: the template, and its own override policies that select it.
// A binding's status names those that are applied. Whoever may not read Works can tell old good news from new only by that.
type Inputs string

// InputsOf takes a digest of each override policy. Of a Secret it takes the version, so that no value can be guessed.
func InputsOf(template *unstructured.Unstructured, overrides []string) Inputs {
	var content any = template.GetResourceVersion()
	if !model.RefOf(template).IsSecret() {
		fields := tree.Content(WithoutMarks(template))
		delete(fields, "apiVersion")
		content = fields
	}
	return Inputs(tree.Hash(content, overrides)[:12])
}

// AppliedMessage is that of a true FullyApplied condition. A status has no other place that Karmada's schema keeps too,
// and an annotation would not be written together with it.
func (i Inputs) AppliedMessage() string {
	if i == "" {
		return "applied to every cluster"
	}
	return "applied to every cluster, as of " + string(i)
}

// AppliedIn reports whether a binding says that these are in every cluster.
func (i Inputs) AppliedIn(b *bindingapi.ResourceBinding) bool {
	applied := meta.FindStatusCondition(b.Status.Conditions, bindingapi.FullyApplied)
	return applied != nil && applied.Message == i.AppliedMessage()
}
