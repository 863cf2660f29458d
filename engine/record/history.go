package record

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
)

// A binding has its history in two parts, as a write reaches either its metadata or its status.
const (
	historyKey = "tenure.dev/history"
	// historyLabel lets the bindings of one application be listed without all others.
	historyLabel = "tenure.dev/history-of"
	// ofSeveral is its value on a binding that is no application's own, unless just one other needs it.
	ofSeveral = "several"
)

// History is one part of a binding's.
type History struct {
	// Entries are in the order in which they were added.
	Entries []model.HistoryEntry
	// Seen has for some clusters the time of the last repair that was added, and SeenUntil stands in for all others.
	// Both are in milliseconds since 1970.
	Seen      map[string]int64
	SeenUntil int64
}

// storedHistory has short keys, as the hub decodes and encodes it with each write to the binding.
type storedHistory struct {
	Entries   []storedEntry    `json:"e,omitempty"`
	Seen      map[string]int64 `json:"s,omitempty"`
	SeenUntil int64            `json:"u,omitempty"`
}

type storedEntry struct {
	At           int64              `json:"t"`
	What         model.Happening    `json:"w"`
	Class        model.HistoryClass `json:"k,omitempty"`
	Times        int                `json:"n,omitempty"`
	First        int64              `json:"t0,omitempty"`
	Clusters     []string           `json:"c,omitempty"`
	MoreClusters int                `json:"c+,omitempty"`
	Why          string             `json:"y,omitempty"`
	Rules        []string           `json:"r,omitempty"`
	Reasons      []string           `json:"o,omitempty"`
	Managers     []string           `json:"m,omitempty"`
	Fields       []string           `json:"f,omitempty"`
	MoreFields   int                `json:"f+,omitempty"`
}

func decodeHistory(text string) History {
	stored := fromJSON[storedHistory](text)
	return History{Entries: slicesx.Map(stored.Entries, decodeEntry), Seen: stored.Seen, SeenUntil: stored.SeenUntil}
}

func decodeEntry(s storedEntry) model.HistoryEntry {
	e := model.HistoryEntry{
		At: time.UnixMilli(s.At).UTC(), What: s.What, Class: s.Class, Times: s.Times, Clusters: s.Clusters, MoreClusters: s.MoreClusters,
		Why: s.Why, Rules: s.Rules, Reasons: s.Reasons, Managers: s.Managers, Fields: s.Fields, MoreFields: s.MoreFields,
	}
	if s.First != 0 {
		e.First = time.UnixMilli(s.First).UTC()
	}
	return e
}

func (h History) encode() string {
	return string(tree.Encode(storedHistory{Entries: slicesx.Map(h.Entries, encodeEntry), Seen: h.Seen, SeenUntil: h.SeenUntil}))
}

func encodeEntry(e model.HistoryEntry) storedEntry {
	s := storedEntry{
		At: e.At.UnixMilli(), What: e.What, Class: e.Class, Times: e.Times, Clusters: e.Clusters, MoreClusters: e.MoreClusters,
		Why: e.Why, Rules: e.Rules, Reasons: e.Reasons, Managers: e.Managers, Fields: e.Fields, MoreFields: e.MoreFields,
	}
	if !e.First.IsZero() {
		s.First = e.First.UnixMilli()
	}
	return s
}

// HistoryInMetadata returns the part that is written with the binding's spec.
func HistoryInMetadata(b *bindingapi.ResourceBinding) History {
	return decodeHistory(b.Annotations[historyKey])
}

// HistoryInStatus returns the part that is written with its status.
func HistoryInStatus(b *bindingapi.ResourceBinding) History { return decodeHistory(b.Status.History) }

// HistoryOf returns the entries of both parts, the oldest first.
func HistoryOf(b *bindingapi.ResourceBinding) []model.HistoryEntry {
	entries := slices.Concat(HistoryInMetadata(b).Entries, HistoryInStatus(b).Entries)
	slices.SortStableFunc(entries, func(a, b model.HistoryEntry) int { return a.At.Compare(b.At) })
	return entries
}

// InMetadata returns a copy of a binding that has this part.
func (h History) InMetadata(b *bindingapi.ResourceBinding) *bindingapi.ResourceBinding {
	b = new(*b)
	b.Annotations = maps.Clone(b.Annotations)
	model.SetKey(&b.Annotations, historyKey, h.encode())
	return b
}

// InStatus returns a copy of a binding that has this part.
func (h History) InStatus(b *bindingapi.ResourceBinding) *bindingapi.ResourceBinding {
	b = new(*b)
	b.Status.History = h.encode()
	return b
}

// WithHistoryLabel returns a copy of a binding that [PartsOf] or [NeededBy] selects.
func WithHistoryLabel(b *bindingapi.ResourceBinding) *bindingapi.ResourceBinding {
	value := ofSeveral
	if app, _, claimed := ApplicationOf(b); claimed {
		value = tree.Hash(app.Name)
	} else if len(b.Spec.RequiredBy) == 1 {
		value = labelForDependant(b.Spec.RequiredBy[0].Name)
	}
	b = new(*b)
	b.Labels = maps.Clone(b.Labels)
	model.SetKey(&b.Labels, historyLabel, value)
	return b
}

func labelForDependant(binding string) string { return tree.Hash(bindingapi.Kind, binding) }

// PartsOf selects the bindings of the applications that have this name.
func PartsOf(application string) labels.Selector {
	return byHistoryLabel(selection.Equals, tree.Hash(application))
}

// NeededBy selects the unclaimed bindings that those with these names may need.
func NeededBy(bindings []string) labels.Selector {
	return byHistoryLabel(selection.In, append(slicesx.Map(bindings, labelForDependant), ofSeveral)...)
}

// WithoutHistoryLabel selects the bindings that have been left as an earlier release, or Karmada, wrote them.
func WithoutHistoryLabel() labels.Selector { return byHistoryLabel(selection.DoesNotExist) }

func byHistoryLabel(operator selection.Operator, values ...string) labels.Selector {
	requirement, err := labels.NewRequirement(historyLabel, operator, values)
	utilruntime.Must(err) // The values are hashes.
	return labels.NewSelector().Add(*requirement)
}
