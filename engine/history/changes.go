package history

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules/fieldpath"
)

// noteChanges is about the manifests that this plan puts into Works which exist, or lets out of a hold.
func (c *chronicle) noteChanges() {
	sent := slicesx.Filter(c.Copies, func(one *model.Copy) bool {
		return one.Changed && one.Unrendered == nil && (one.Work != nil || one.Released)
	})
	if sent == nil && c.is.Rollout.Held == nil {
		return
	}
	edit := model.HistoryEntry{What: model.WasChanged}
	managers, edited := c.Edit()
	if edited {
		edit.Why = "the template was edited"
		edit.Managers = managers
	}
	waits := slices.ContainsFunc(c.Copies, func(one *model.Copy) bool {
		return one.Phase == model.PhaseHeld || one.Released || isSuspended(one.Draft)
	})
	if edited && waits {
		c.note("", edit)
	}
	approvals, whyScaled := sync.OnceValue(c.Approvals), cmp.Or(c.whyMoved(), "its share of the replicas has changed")
	for _, one := range sent {
		changed := changesOf(one)
		e := edit
		e.Fields = slicesx.Map(changed, fieldpath.Location.String)
		e.Rules = editorsOf(one, changed)
		onlyCount := len(changed) == 1 && e.Fields[0] == c.ReplicasAt.String()
		switch {
		case isSuspended(one.Draft):
			e = model.HistoryEntry{What: model.WasHeld, Why: "dispatching is suspended"}
		case isSuspended(one.Work):
			e = model.HistoryEntry{What: model.WasDispatched, Why: "dispatching is resumed"}
		case one.Released:
			c.noteApproval(one, approvals())
			e = model.HistoryEntry{What: model.WasDispatched, Fields: e.Fields, Rules: slices.Concat(one.Dispatch.Rules(), e.Rules)}
		case changed == nil:
			continue
		case onlyCount && !edited && e.Rules == nil:
			e = model.HistoryEntry{What: model.WasScaled, Why: whyScaled}
			if c.left != nil {
				e.Class = c.moveClass
			}
		}
		c.note(one.Name(), e)
	}
}

func isSuspended(w *workapi.Work) bool {
	return w != nil && ptr.Deref(w.Spec.SuspendDispatching, false)
}

// changesOf returns the places in which a copy's draft has another manifest than its Work.
func changesOf(one *model.Copy) []fieldpath.Location {
	if one.Work == nil {
		return nil
	}
	before, err := model.Manifest(one.Work)
	if err != nil {
		return nil
	}
	after, err := model.Manifest(one.Draft)
	if err != nil {
		return nil
	}
	return tree.Differences(before.Object, after.Object)
}

// editorsOf returns the rules and override policies that set or prune any of these places.
func editorsOf(one *model.Copy, changed []fieldpath.Location) []string {
	editorOf := model.Editors(slices.Concat(one.Edits.Pruned, one.Edits.Set))
	var editors []string
	for _, at := range changed {
		if editor := editorOf(at); editor != "" && !slices.Contains(editors, editor) {
			editors = append(editors, editor)
		}
	}
	return editors
}

// noteApproval dates the entry from when the approval was given, which may be long before its stage is reached.
func (c *chronicle) noteApproval(one *model.Copy, approvals []model.Approval) {
	for _, approval := range approvals {
		if one.Stage == nil || approval.Stage != one.Stage.Name {
			continue
		}
		why := fmt.Sprintf("version %s, for the stage %s", approval.Version, approval.Stage)
		if approval.Urgent {
			why += ", ahead of earlier ones"
		}
		c.note(one.Name(), model.HistoryEntry{At: approval.At.Truncate(time.Millisecond), What: model.WasApproved, Why: why})
	}
}

// noteHolds names the stage that is next. Later ones get their entry when it is their turn.
func (c *chronicle) noteHolds() {
	if c.is.Rollout.Held == nil || slices.Equal(c.is.Rollout.Held, c.was.Rollout.Held) {
		return
	}
	held := slicesx.Filter(c.Copies, func(one *model.Copy) bool { return one.Phase == model.PhaseHeld })
	next := slices.Min(slicesx.Map(held, (*model.Copy).StageNumber))
	for _, one := range held {
		if one.StageNumber() == next {
			verdict := cmp.Or(one.Dispatch, &model.Verdict{})
			why := "it waits for " + one.Wait.For + model.Detail(verdict.Message)
			c.note(one.Name(), model.HistoryEntry{What: model.WasHeld, Why: why, Rules: verdict.Denied, Reasons: verdict.Reasons})
		}
	}
}
