package record

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules/fieldpath"
)

const (
	lastEditKey     = "tenure.dev/last-edit"
	overridesKey    = "tenure.dev/dependent-overrides"
	previousKindKey = "tenure.dev/previous-kind"
	schedulingKey   = "tenure.dev/scheduling"
	rolloutKey      = "tenure.dev/rollout"
	wereHealthyKey  = "tenure.dev/leaving-healthy"
	membershipKey   = "tenure.dev/member-of"
	refusedKey      = "tenure.dev/refused"
)

// Binding is what one plan leaves on a binding for the next. It is in annotations, as a status would not survive a restore.
type Binding struct {
	// LastEdit is what `edited` is made from. While there is no binding, it is on the template, at [LastEditAt].
	LastEdit string
	// Overrides are the dependentOverrides that are in force, also while a change of the policy waits.
	Overrides []string
	// PreviousKind is, while no policy claims the template, the kind of the one that did last.
	PreviousKind string
	// Membership is zero for a template that is an application of its own name, or that no policy places.
	Membership model.Membership
	Scheduling model.Scheduling
	Rollout    model.Rollout
	// WereHealthy are the clusters whose copies have been healthy while they were leaving.
	WereHealthy []string
	// Refused are the clusters whose Work the hub has turned down. The binding's status has its words.
	Refused []string
}

// OfBinding returns a binding's record. That of nil is empty.
func OfBinding(b *bindingapi.ResourceBinding) Binding {
	if b == nil {
		return Binding{}
	}
	return Binding{
		LastEdit:     b.Annotations[lastEditKey],
		Overrides:    fromWords(b.Annotations[overridesKey]),
		PreviousKind: b.Annotations[previousKindKey],
		Membership:   fromJSON[model.Membership](b.Annotations[membershipKey]),
		Scheduling:   fromJSON[model.Scheduling](b.Annotations[schedulingKey]),
		Rollout:      fromJSON[model.Rollout](b.Annotations[rolloutKey]),
		WereHealthy:  fromWords(b.Annotations[wereHealthyKey]),
		Refused:      fromWords(b.Annotations[refusedKey]),
	}
}

// Store puts the record on a binding whose annotations the caller owns.
func (r Binding) Store(b *bindingapi.ResourceBinding) {
	annotations := keys{&b.Annotations}
	annotations.setText(lastEditKey, r.LastEdit)
	annotations.setWords(overridesKey, r.Overrides)
	annotations.setText(previousKindKey, r.PreviousKind)
	annotations.setJSON(membershipKey, r.Membership)
	annotations.setJSON(schedulingKey, r.Scheduling)
	annotations.setJSON(rolloutKey, r.Rollout)
	annotations.setWords(wereHealthyKey, r.WereHealthy)
	annotations.setWords(refusedKey, r.Refused)
}

var (
	// BindingPlaces are where a binding has its record.
	BindingPlaces = append(slicesx.Map([]string{
		lastEditKey, overridesKey, previousKindKey, membershipKey, schedulingKey, rolloutKey, wereHealthyKey, refusedKey, historyKey,
	}, tree.Annotation), tree.Label(historyLabel))
	// LastEditAt is where a template has the one part that it can have.
	LastEditAt = tree.Annotation(lastEditKey)
	// TemplateMarks are all that Tenure puts into a template's metadata.
	TemplateMarks = append(slices.Clone(model.ClaimMarks), LastEditAt)
)

// WithoutMarks returns a template without what Tenure has put on it.
func WithoutMarks(template *unstructured.Unstructured) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: fieldpath.Remove(template.Object, TemplateMarks...)}
}
