package apply

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// Cause is why a member is written to. The words are in the log.
type Cause string

// The causes. The last two are of writes to a namespace that is made to hold copies.
const (
	NewCopy          Cause = "NewCopy"
	ManifestChanged  Cause = "ManifestChanged"
	TakenOver        Cause = "TakenOver"
	CountRaised      Cause = "CountRaised"
	CopyEdited       Cause = "CopyEdited"
	CopyDeleted      Cause = "CopyDeleted"
	TemplateDeleted  Cause = "TemplateDeleted"
	Withdrawn        Cause = "Withdrawn"
	Unjoining        Cause = "Unjoining"
	NamespaceMissing Cause = "NamespaceMissing"
	NamespaceLabels  Cause = "NamespaceLabels"
)

// CauseOf returns why a plan that was made from this state sends something.
func (s WorkState) CauseOf(plan *WorkPlan) Cause {
	switch {
	case plan.Removes && model.Unjoining(s.Cluster):
		return Unjoining
	case plan.Removes && s.cascade() != "":
		return TemplateDeleted
	case plan.Removes:
		return Withdrawn
	case plan.Repairs && s.Copy == nil:
		return CopyDeleted
	case plan.Repairs:
		return CopyEdited
	case s.Copy == nil:
		return NewCopy
	case plan.raises:
		return CountRaised
	case !record.ReportOf(s.Work).IsFor(s.Copy):
		return TakenOver
	}
	return ManifestChanged
}

// maxRepairs is how many a Work's report keeps, for a hub that is slow to take them into the binding's history.
const maxRepairs = 3

// repairs returns those of the last report, and any that has just been made.
// Those of a fight are left out: the Work tells of that already, and each would cost the hub a write.
func (s WorkState) repairs(last record.Report) []model.Repair {
	if s.Repaired == nil || last.Fight != nil {
		return last.Repairs
	}
	// The history tells a copy's repairs apart by their times, so these must rise whatever the clock does.
	at := s.Now.Truncate(time.Millisecond)
	if n := len(last.Repairs); n > 0 && !at.After(last.Repairs[n-1].At.Time) {
		at = last.Repairs[n-1].At.Add(time.Millisecond)
	}
	all := append(slices.Clip(last.Repairs), model.Repair{At: metav1.NewMicroTime(at), Fight: *s.Repaired})
	return all[max(len(all)-maxRepairs, 0):]
}
