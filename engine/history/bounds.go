package history

import (
	"cmp"
	"slices"
	"strings"

	"tenure.dev/tenure/engine/model"
)

// room is how many entries of each class a part of a history keeps.
var room = map[model.HistoryClass]int{
	model.OfChanges:   12,
	model.OfClaims:    3,
	model.OfPlacement: 6,
	model.OfFailovers: 9,
	model.OfRepairs:   6,
}

// An entry has at most maxNames items in a list, and maxText bytes in a text.
const (
	maxNames = 5
	maxText  = 200
)

// add returns the entries with one more. One that is alike, and of the same moment, only gains its clusters.
func add(entries []model.HistoryEntry, e model.HistoryEntry) []model.HistoryEntry {
	e = shortened(e)
	twin := slices.IndexFunc(entries, func(other model.HistoryEntry) bool { return other.At.Equal(e.At) && alike(other, e) })
	if twin >= 0 {
		entries[twin] = withClustersOf(entries[twin], e)
		return entries
	}
	return makeRoom(append(entries, e), e.Class)
}

// makeRoom takes one entry out of a class that has too many. Of three that are alike, the older two become one,
// so the latest stays as it is. Without any such, the oldest goes.
func makeRoom(entries []model.HistoryEntry, class model.HistoryClass) []model.HistoryEntry {
	ofClass := positions(entries, func(e model.HistoryEntry) bool { return e.Class == class })
	if len(ofClass) <= room[class] {
		return entries
	}
	for _, i := range ofClass {
		like := positions(entries, func(e model.HistoryEntry) bool { return alike(e, entries[i]) })
		if len(like) >= 3 {
			entries[like[1]] = folded(entries[like[0]], entries[like[1]])
			return slices.Delete(entries, like[0], like[0]+1)
		}
	}
	return slices.Delete(entries, ofClass[0], ofClass[0]+1)
}

func positions(entries []model.HistoryEntry, fits func(model.HistoryEntry) bool) (found []int) {
	for i, e := range entries {
		if fits(e) {
			found = append(found, i)
		}
	}
	return found
}

// alike reports whether two entries differ only in when and where.
func alike(a, b model.HistoryEntry) bool {
	sameCause := a.Why == b.Why && slices.Equal(a.Rules, b.Rules) && slices.Equal(a.Reasons, b.Reasons)
	sameEdit := slices.Equal(a.Managers, b.Managers) && slices.Equal(a.Fields, b.Fields) && a.MoreFields == b.MoreFields
	return a.What == b.What && a.Class == b.Class && sameCause && sameEdit
}

// folded returns one entry for two. A repair can be reported late, so either may be the earlier.
func folded(a, b model.HistoryEntry) model.HistoryEntry {
	both := withClustersOf(a, b)
	both.Times = max(a.Times, 1) + max(b.Times, 1)
	both.First = model.Earliest(cmp.Or(a.First, a.At), cmp.Or(b.First, b.At))
	if b.At.After(a.At) {
		both.At = b.At
	}
	return both
}

// withClustersOf cannot tell whether a cluster is among those that are only counted, and may count it twice.
func withClustersOf(e, other model.HistoryEntry) model.HistoryEntry {
	if slices.Equal(e.Clusters, other.Clusters) {
		e.MoreClusters = max(e.MoreClusters, other.MoreClusters)
		return e
	}
	all := slices.Concat(e.Clusters, other.Clusters)
	slices.Sort(all)
	named, rest := firstOf(slices.Compact(all))
	e.Clusters = named
	e.MoreClusters += other.MoreClusters + rest
	return e
}

// shortened bounds what comes from rules, from users and from agents.
func shortened(e model.HistoryEntry) model.HistoryEntry {
	fields, rest := firstOf(e.Fields)
	e.Fields = fields
	e.MoreFields += rest
	e.Why = cut(e.Why)
	e.Rules, _ = firstOf(e.Rules)
	e.Reasons, _ = firstOf(e.Reasons)
	e.Managers, _ = firstOf(e.Managers)
	return e
}

func firstOf(names []string) (first []string, rest int) {
	for _, name := range names[:min(len(names), maxNames)] {
		first = append(first, cut(name))
	}
	return first, len(names) - len(first)
}

func cut(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText-len("…")], "") + "…"
}
