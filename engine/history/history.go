// Package history notes on a binding what has happened to its template. In go a plan's copies, its trace and its writes;
// out come the same writes, with entries on those to the binding.
//
// An entry rides on the write that makes it true, so neither is stored without the other. No plan reads a history,
// and a dry run leaves it as it is. Only a repair, which need not change anything else on the hub, can add a write.
// On a hub that keeps no history in a binding's status, so can an entry that would have gone there.
package history

import (
	"slices"
	"time"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/rules/fieldpath"
)

// Request is what a plan has made of a template.
type Request struct {
	// Before is the binding as it was found, or nil, and After as it will be stored.
	Before, After *bindingapi.ResourceBinding
	Trace         *model.Trace
	// Copies are all of the template's, the leaving ones too.
	Copies     []*model.Copy
	ReplicasAt fieldpath.Location
	// Edit reports whether a user has changed the template since the last plan, and who is known to have.
	Edit func() (managers []string, edited bool)
	// Approvals returns those that count for the template as it is now.
	Approvals func() []model.Approval
	Now       time.Time
	// OnlyInMetadata is set if the hub would drop the part that is in the status.
	OnlyInMetadata bool
}

// News is what a plan adds to a history, but for repairs.
type News struct {
	Entries []model.HistoryEntry
	// Verb is that of the write to the binding which carries them.
	Verb model.Verb
}

// Record returns the writes with the history on them.
func Record(r Request, writes []model.Write) ([]model.Write, News) {
	writes = slices.Clone(writes)
	var news News
	if i := slices.IndexFunc(writes, isToBinding); i >= 0 {
		news.Entries = entriesOf(r, isStatus(writes[i]))
		if r.OnlyInMetadata && news.Entries != nil && isStatus(writes[i]) {
			writes = slices.Insert(writes, i, r.emptyWrite(model.Patch))
		}
		news.Verb = writes[i].Verb
		writes[i] = withEntries(writes[i], news.Entries)
	}
	return withRepairs(r, writes), news
}

// emptyWrite is one to the binding that has yet to be given a change.
func (r Request) emptyWrite(verb model.Verb) model.Write {
	stored := model.BindingObject(r.After)
	return model.Write{Verb: verb, Before: stored, After: stored}
}

func isToBinding(w model.Write) bool { return model.AsBinding(w.After) != nil }

func isStatus(w model.Write) bool { return w.Verb == model.PatchStatus }

// withEntries also has a write to the metadata bring the label up to date.
func withEntries(w model.Write, entries []model.HistoryEntry) model.Write {
	if entries != nil {
		w = withPart(w, extended(partOf(w), entries))
	}
	if !isStatus(w) {
		w.After = model.BindingObject(record.WithHistoryLabel(model.AsBinding(w.After)))
	}
	return w
}

// partOf returns the part of the history that a write to the binding reaches.
func partOf(w model.Write) record.History {
	if isStatus(w) {
		return record.HistoryInStatus(model.AsBinding(w.After))
	}
	return record.HistoryInMetadata(model.AsBinding(w.After))
}

func withPart(w model.Write, h record.History) model.Write {
	if isStatus(w) {
		w.After = model.BindingObject(h.InStatus(model.AsBinding(w.After)))
	} else {
		w.After = model.BindingObject(h.InMetadata(model.AsBinding(w.After)))
	}
	return w
}

func extended(h record.History, entries []model.HistoryEntry) record.History {
	for _, e := range entries {
		h.Entries = add(h.Entries, e)
	}
	return h
}
