package history

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func second(n int) time.Time { return start.Add(time.Duration(n) * time.Second) }

func cluster(n int) string { return fmt.Sprintf("member%04d", n) }

func TestChangesPushNoFailoverOut(t *testing.T) {
	entries := add(nil, model.HistoryEntry{At: start, What: model.WasEvicted, Class: model.OfFailovers})
	for i := range 500 {
		entries = add(entries, model.HistoryEntry{At: second(i), What: model.WasChanged, Fields: []string{fmt.Sprint("data.key", i)}})
		entries = add(entries, model.HistoryEntry{At: second(i), What: model.WasDropped, Class: model.OfPlacement, Why: fmt.Sprint(i)})
	}
	if want := 1 + room[model.OfChanges] + room[model.OfPlacement]; len(entries) != want || entries[0].What != model.WasEvicted {
		t.Errorf("got %d entries, want %d with the eviction first: %v", len(entries), want, entries)
	}
}

func TestLikeEntriesMakeRoomForOthers(t *testing.T) {
	entries := add(nil, model.HistoryEntry{At: start, What: model.WasChanged, Managers: []string{"person"}})
	for i := 1; i <= 100; i++ {
		entries = add(entries, model.HistoryEntry{At: second(i), What: model.WasChanged, Managers: []string{"autoscaler"}})
	}
	times := 0
	for _, e := range entries[1:] {
		times += max(e.Times, 1)
	}
	last := entries[len(entries)-1]
	if entries[0].Managers[0] != "person" || times != 100 || !entries[1].First.Equal(second(1)) || last.Times != 0 {
		t.Errorf("want the person's edit, and 100 others of which the last is not folded: %v", entries)
	}
}

func TestAnEntryIsBounded(t *testing.T) {
	long := slices.Repeat([]string{strings.Repeat("ü", 5000)}, 100)
	var entries []model.HistoryEntry
	for i := range 1000 {
		entries = add(entries, model.HistoryEntry{At: start, Clusters: []string{cluster(i)}, Why: long[0], Rules: long, Managers: long, Fields: long})
	}
	stored := record.History{Entries: entries}.InStatus(&bindingapi.ResourceBinding{})
	got := record.HistoryOf(stored)
	if len(got) != 1 || got[0].MoreClusters != 995 || got[0].MoreFields != 95 || len(stored.Status.History) > 4000 {
		t.Errorf("got %d entries in %d bytes: %v", len(got), len(stored.Status.History), got)
	}
}

func repairedAt(name string, at time.Time) model.CopyStatus {
	fight := model.Fight{Rewritten: []string{"data.key"}, Managers: []string{"script"}}
	return model.CopyStatus{Cluster: name, Repairs: []model.Repair{{At: metav1.NewMicroTime(at), Fight: fight}}}
}

// gather returns the binding after a plan that has nothing else to write. A second such plan must write nothing.
func gather(t *testing.T, b *bindingapi.ResourceBinding, copies ...model.CopyStatus) *bindingapi.ResourceBinding {
	t.Helper()
	plan := func() []model.Write {
		writes, _ := Record(Request{Before: b, After: b, Trace: &model.Trace{Copies: copies}}, nil)
		return writes
	}
	writes := plan()
	if len(writes) != 1 || writes[0].Verb != model.PatchStatus {
		t.Fatalf("got the writes %v, want one of the status", writes)
	}
	b = model.AsBinding(writes[0].After)
	if again := plan(); again != nil {
		t.Fatalf("the repairs are taken up again: %v", again)
	}
	return b
}

func TestRepairsInAThousandClustersStaySmall(t *testing.T) {
	var copies []model.CopyStatus
	for i := range 1000 {
		copies = append(copies, repairedAt(cluster(i), second(i)))
	}
	b := gather(t, gather(t, &bindingapi.ResourceBinding{}, copies[:400]...), copies...)
	clusters := 0
	for _, e := range record.HistoryOf(b) {
		clusters += len(e.Clusters) + e.MoreClusters
	}
	if clusters != 1000 || len(b.Status.History) > 3000 {
		t.Errorf("it tells of %d clusters in %d bytes: %s", clusters, len(b.Status.History), b.Status.History)
	}
}

func TestARepairThatIsReportedLateCounts(t *testing.T) {
	b := gather(t, &bindingapi.ResourceBinding{}, repairedAt("a", second(60)))
	b = gather(t, b, repairedAt("a", second(60)), repairedAt("b", second(1)))
	if got := record.HistoryOf(b); len(got) != 2 || got[0].Clusters[0] != "b" {
		t.Errorf("want b's repair, and then a's: %v", got)
	}
}

func TestARepairGoesWhereTheHubKeepsIt(t *testing.T) {
	b, trace := &bindingapi.ResourceBinding{}, &model.Trace{Copies: []model.CopyStatus{repairedAt("a", start)}}
	writes, _ := Record(Request{Before: b, After: b, Trace: trace, OnlyInMetadata: true}, nil)
	if len(writes) != 1 || writes[0].Verb != model.Patch {
		t.Fatalf("got the writes %v, want one of the metadata", writes)
	}
	b = model.AsBinding(writes[0].After)
	if got := record.HistoryInMetadata(b).Entries; len(got) != 1 {
		t.Errorf("want the repair: %v", got)
	}
	for _, stillPrunes := range []bool{true, false} {
		if again, _ := Record(Request{Before: b, After: b, Trace: trace, OnlyInMetadata: stillPrunes}, nil); again != nil {
			t.Errorf("the repair is taken up again: %v", again)
		}
	}
}

func TestASpoiltHistoryStartsAgain(t *testing.T) {
	b := gather(t, &bindingapi.ResourceBinding{Status: bindingapi.Status{History: `{"e":[{"t":"`}}, repairedAt("a", start))
	if got := record.HistoryOf(b); len(got) != 1 {
		t.Errorf("want the repair: %v", got)
	}
}
