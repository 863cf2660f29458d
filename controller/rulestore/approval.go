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
	return slices.ContainsFunc(s.Sources, func(configMap corev1.ConfigMap) bool {
		return approvalOn(configMap) == revision && !slices.Contains(spent, spentAs(configMap))
	})
}

// maxSpent bounds those of deleted ConfigMaps.
const maxSpent = 500

// Spent returns [Status.Spent] as it is now. An approval stays spent while its ConfigMap is away, as that may be applied again.
func (s *Store) Spent(status Status) []string {
	spent := slices.Clone(status.Spent)
	for _, configMap := range s.Sources {
		spent = slices.DeleteFunc(spent, func(one string) bool { return strings.HasPrefix(one, configMap.Name+"=") && one != spentAs(configMap) })
		if status.Revision != "" && approvalOn(configMap) == status.Revision && !slices.Contains(spent, spentAs(configMap)) {
			spent = append(spent, spentAs(configMap))
		}
	}
	return spent[max(0, len(spent)-maxSpent):]
}

func spentAs(configMap corev1.ConfigMap) string { return configMap.Name + "=" + approvalOn(configMap) }

func approvalOn(configMap corev1.ConfigMap) string {
	return strings.TrimSpace(configMap.Annotations[rules.ApprovedAnnotation])
}
