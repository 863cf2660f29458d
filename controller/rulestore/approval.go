package rulestore

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

// Trial is an edit of the rules that has been tried.
type Trial struct {
	// Revision is that of the edited rules.
	Revision string `json:"revision"`
	// Of is a hash of their text and of the revision that was in force.
	Of string `json:"of"`
	engine.Judgement
}

// NewTrial returns the record of one.
func NewTrial(inForce string, edited Status, judgement *engine.Judgement) *Trial {
	return &Trial{Revision: edited.Revision, Of: tree.Hash(inForce, edited.Files), Judgement: *judgement}
}

// IsOf reports whether it was of just this edit. Any other is judged afresh.
func (t *Trial) IsOf(inForce string, edited []source.File) bool {
	return t != nil && t.Of == tree.Hash(inForce, edited)
}

// Approves reports whether a revision may take effect without a trial.
//
// An annotation in Git outlives its edit. If it still counted, deleting a later
// ConfigMap by accident could lead back to its revision. So it counts once.
func (s *Store) Approves(revision string, spent []string) bool {
	if s.Own != nil && approvalOn(*s.Own) == revision {
		return true
	}
	return slices.Contains(s.annotated(), revision) && !slices.Contains(spent, revision)
}

// Spent returns [Status.Spent] as it is now.
func (s *Store) Spent(status Status) []string {
	return slices.DeleteFunc(s.annotated(), func(revision string) bool {
		return revision != status.Revision && !slices.Contains(status.Spent, revision)
	})
}

// annotated returns the revisions that the operators' ConfigMaps approve, in order.
func (s *Store) annotated() (revisions []string) {
	for _, configMap := range s.Sources {
		if revision := approvalOn(configMap); revision != "" {
			revisions = append(revisions, revision)
		}
	}
	slices.Sort(revisions)
	return slices.Compact(revisions)
}

func approvalOn(configMap corev1.ConfigMap) string {
	return strings.TrimSpace(configMap.Annotations[rules.ApprovedAnnotation])
}
