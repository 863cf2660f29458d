package observe

import (
	"testing"

	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestAListRenewsWhatExpiredWhileTheWatchWasDown(t *testing.T) {
	for name, tc := range map[string]struct {
		warning
		renewals int
	}{
		"it is missing":             {warning{event: "gone", version: "9", asserted: true}, 1},
		"it is listed":              {warning{event: "listed", version: "9", asserted: true}, 0},
		"it is newer than the list": {warning{event: "new", version: "11", asserted: true}, 0},
		"it has yet to be sent":     {warning{event: "pending", asserted: true}, 0},
		"it was only recalled":      {warning{event: "gone", version: "9"}, 0},
	} {
		e := &Events{pendingWarnings: make(chan *pendingEvent, 2), warnings: map[types.UID]map[topic]*warning{}}
		e.remember(&tc.warning)
		err := deletions{e}.Replace([]any{&eventsv1.Event{ObjectMeta: metav1.ObjectMeta{Name: "listed"}}}, "10")
		if got := len(e.pendingWarnings); err != nil || got != tc.renewals {
			t.Errorf("%s: got %d renewals and the error %v, want %d", name, got, err, tc.renewals)
		}
	}
}
