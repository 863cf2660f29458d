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
	"tenure.dev/tenure/engine/record"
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
	told := sync.OnceValue(func() []model.HistoryEntry { return record.HistoryOf(c.Before) })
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
		if !c.sameBinding || !c.repeats(shortened(e), lastChangeIn(told(), one.Name())) {
			c.note(one.Name(), e)
		}
	}
}

// repeats reports whether an entry would tell again what the last one has. The binding is written before the Works,
// so a plan that follows a failed write to a Work finds the same change, and no longer its cause.
func (c *chronicle) repeats(e, last model.HistoryEntry) bool {
	switch e.What {
	case model.WasScaled:
		return last.What == model.WasScaled || slices.Equal(last.Fields, []string{c.ReplicasAt.String()})
	case model.WasChanged:
		hadCause := last.Why != "" || last.What == model.WasDispatched
		hasNewRule := slices.ContainsFunc(e.Rules, func(rule string) bool { return !slices.Contains(last.Rules, rule) })
		return hadCause && !hasNewRule && slices.Equal(e.Fields, last.Fields)
	}
	return e.What == last.What && e.Why == last.Why
}

// lastChangeIn returns the latest entry that may be about a write to a cluster's Work, or an empty one.
func lastChangeIn(entries []model.HistoryEntry, cluster string) model.HistoryEntry {
	for _, e := range slices.Backward(entries) {
		isChange := slices.Contains([]model.Happening{model.WasChanged, model.WasScaled, model.WasHeld, model.WasDispatched}, e.What)
		if isChange && (e.MoreClusters > 0 || slices.Contains(e.Clusters, cluster)) {
			return e
		}
	}
	return model.HistoryEntry{}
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
