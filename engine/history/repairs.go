package history

import (
	"cmp"
	"maps"
	"slices"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// maxSeen bounds the clusters for which a history knows its last repair. A repair that is reported
// only after later ones in so many other clusters is taken for one that was seen.
const maxSeen = 64

// withRepairs has the binding take up the repairs that the Works report, and that it lacks.
func withRepairs(r Request, writes []model.Write) []model.Write {
	if !slices.ContainsFunc(r.Trace.Copies, func(c model.CopyStatus) bool { return c.Repairs != nil }) {
		return writes
	}
	entries := unseenRepairs(r.After, r.Trace.Copies)
	if entries == nil {
		return writes
	}
	writes, i := carrierOfRepairs(r, writes)
	writes[i] = withPart(writes[i], markSeen(extended(partOf(writes[i]), entries), entries))
	return writes
}

// carrierOfRepairs returns the position of the write that is to have them, and adds one if need be.
func carrierOfRepairs(r Request, writes []model.Write) ([]model.Write, int) {
	if r.OnlyInMetadata {
		if i := slices.IndexFunc(writes, isToBinding); i >= 0 && !isStatus(writes[i]) {
			return writes, i
		}
		return slices.Insert(writes, 0, r.emptyWrite(model.Patch)), 0 // After a Work that the hub refuses, it would not be made.
	}
	// The binding's status goes before the template's, which the hub may refuse.
	i := slices.IndexFunc(writes, isStatus)
	if i < 0 {
		i = len(writes)
	}
	if i == len(writes) || !isToBinding(writes[i]) {
		writes = slices.Insert(writes, i, r.emptyWrite(model.PatchStatus))
	}
	return writes, i
}

// unseenRepairs returns an entry for each, the oldest first.
func unseenRepairs(b *bindingapi.ResourceBinding, copies []model.CopyStatus) (entries []model.HistoryEntry) {
	inStatus, inMetadata := record.HistoryInStatus(b), record.HistoryInMetadata(b)
	for _, c := range copies {
		seen := max(inStatus.Seen[c.Cluster], inStatus.SeenUntil, inMetadata.Seen[c.Cluster], inMetadata.SeenUntil)
		for _, repair := range c.Repairs {
			if repair.At.UnixMilli() <= seen {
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
