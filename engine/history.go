package engine

import (
	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/history"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// withHistory returns a delivery's writes with entries about what they do. The apps are those that the template is released with.
func (d delivery) withHistory(writes []model.Write, stored *bindingapi.ResourceBinding, copies []*model.Copy, apps []*application.View) []model.Write {
	if !d.KeepsHistory {
		return writes
	}
	approvals := func() (all []model.Approval) {
		for _, app := range apps {
			all = append(all, app.Approvals()...)
		}
		return all
	}
	writes, d.plan.History = history.Record(history.Request{
		Before: d.binding, After: stored, Trace: &d.plan.Trace, Copies: copies, ReplicasAt: d.replicasAt,
		Edit: d.lastEdit, Approvals: approvals, Now: d.Now, OnlyInMetadata: d.HistoryOnlyInMetadata,
	}, writes)
	return writes
}

// lastEdit knows of none unless a policy holds the template, as only then does the binding follow its edits.
// A restored binding cannot tell either: its hash of the template is of the earlier UID.
func (d delivery) lastEdit() (managers []string, edited bool) {
	last := record.OfBinding(d.binding).LastEdit
	canTell := d.holder != nil && last != "" && !d.restored.Binding
	if !canTell || !d.editedSinceLastPlan() {
		return nil, false
	}
	return claim.EditorsSince(last, d.editors), true
}
