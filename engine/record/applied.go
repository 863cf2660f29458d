package record

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/tree"
)

// Two facts are kept in the texts of a binding's status. That has no other place which Karmada's schema keeps too, and an annotation
// would not be written together with it. The commands of other releases read these marks, so they must not be reworded.
const (
	inputsMark = ", as of "
	outageMark = "the cluster is not ready"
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

// Stamp ends the FullyApplied condition of a status that has good news with the inputs, if there are any.
func Stamp(status *bindingapi.Status, inputs func() Inputs) {
	if applied := stamped(status); applied != nil {
		applied.Message += inputs().stamp()
	}
}

// Outdate reports whether a binding has good news that is about other inputs.
func (i Inputs) Outdate(b *bindingapi.ResourceBinding) bool {
	applied := stamped(&b.Status)
	return applied != nil && !strings.HasSuffix(applied.Message, i.stamp())
}

func (i Inputs) stamp() string {
	if i == "" {
		return ""
	}
	return inputsMark + string(i)
}

// stamped returns the condition that has the stamp, or nil. One healthy copy is good news already, as somebody may wait for only its cluster.
func stamped(status *bindingapi.Status) *metav1.Condition {
	applied := meta.FindStatusCondition(status.Conditions, bindingapi.FullyApplied)
	isHealthy := func(entry bindingapi.ClusterStatus) bool { return entry.Health == workapi.Healthy }
	if applied == nil || applied.Status != metav1.ConditionTrue && !slices.ContainsFunc(status.AggregatedStatus, isHealthy) {
		return nil
	}
	return applied
}

// MarkOutage notes in a cluster's entry of a binding's status that the cluster is not ready.
func MarkOutage(entry *bindingapi.ClusterStatus) { entry.AppliedMessage = outageMark }

// HasOutage reports whether an entry has that note.
func HasOutage(entry bindingapi.ClusterStatus) bool { return entry.AppliedMessage == outageMark }
