package history

import (
	"cmp"
	"maps"
	"slices"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// maxSeen bounds the clusters for which a history knows its last repair. A repair that is reported
// only after later ones in so many other clusters is taken for one that was seen.
const maxSeen = 64

// withRepairs has the binding's status take up the repairs that the Works report, and that it lacks.
func withRepairs(r Request, writes []model.Write) []model.Write {
	if !slices.ContainsFunc(r.Trace.Copies, func(c model.CopyStatus) bool { return c.Repairs != nil }) {
		return writes
	}
	entries := unseenRepairs(record.HistoryInStatus(r.After), r.Trace.Copies)
	if entries == nil {
		return writes
	}
	// The binding's status goes before the template's, which the hub may refuse.
	i := slices.IndexFunc(writes, isStatus)
	if i < 0 {
		i = len(writes)
	}
	if i == len(writes) || !isToBinding(writes[i]) {
		stored := model.BindingObject(r.After)
		writes = slices.Insert(writes, i, model.Write{Verb: model.PatchStatus, Before: stored, After: stored})
	}
	b := model.AsBinding(writes[i].After)
	h := markSeen(extended(record.HistoryInStatus(b), entries), entries)
	writes[i].After = model.BindingObject(h.InStatus(b))
	return writes
}

// unseenRepairs returns an entry for each, the oldest first.
func unseenRepairs(h record.History, copies []model.CopyStatus) (entries []model.HistoryEntry) {
	for _, c := range copies {
		for _, repair := range c.Repairs {
			if repair.At.UnixMilli() <= max(h.Seen[c.Cluster], h.SeenUntil) {
				continue
			}
			e := model.HistoryEntry{
				At: repair.At.UTC(), What: model.WasRepaired, Class: model.OfRepairs,
				Clusters: []string{c.Cluster}, Managers: repair.Managers, Fields: repair.Paths(),
			}
			if repair.Deleted {
				e.Why = "the copy was deleted in the member"
			}
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b model.HistoryEntry) int { return a.At.Compare(b.At) })
	return entries
}

func markSeen(h record.History, repairs []model.HistoryEntry) record.History {
	if h.Seen == nil {
		h.Seen = map[string]int64{}
	}
	for _, e := range repairs {
		h.Seen[e.Clusters[0]] = e.At.UnixMilli()
	}
	if len(h.Seen) > maxSeen {
		latestFirst := slices.SortedFunc(maps.Values(h.Seen), func(a, b int64) int { return cmp.Compare(b, a) })
		h.SeenUntil = max(h.SeenUntil, latestFirst[maxSeen])
		maps.DeleteFunc(h.Seen, func(_ string, at int64) bool { return at <= h.SeenUntil })
	}
	return h
}
