// Package history notes on a binding what has happened to its template. In go a plan's copies, its trace and its writes;
// out come the same writes, with entries on those to the binding.
//
// An entry rides on the write that makes it true, so neither is stored without the other. No plan reads a history,
// and a dry run leaves it as it is. Only a repair, which need not change anything else on the hub, can add a write.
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
		news = News{Entries: entriesOf(r, isStatus(writes[i])), Verb: writes[i].Verb}
		writes[i] = withEntries(writes[i], news.Entries)
	}
	return withRepairs(r, writes), news
}

func isToBinding(w model.Write) bool { return model.AsBinding(w.After) != nil }

func isStatus(w model.Write) bool { return w.Verb == model.PatchStatus }

// withEntries adds entries to the part of the history that the write reaches.
func withEntries(w model.Write, entries []model.HistoryEntry) model.Write {
	b := model.AsBinding(w.After)
	switch {
	case entries == nil:
	case isStatus(w):
		b = extended(record.HistoryInStatus(b), entries).InStatus(b)
	default:
		b = extended(record.HistoryInMetadata(b), entries).InMetadata(b)
	}
	if !isStatus(w) {
		b = record.WithHistoryLabel(b)
	}
	w.After = model.BindingObject(b)
	return w
}

func extended(h record.History, entries []model.HistoryEntry) record.History {
	for _, e := range entries {
		h.Entries = add(h.Entries, e)
	}
	return h
}
