package work

import (
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus/testutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/engine/karmada/workapi"
)

func TestAReportThatWaitsIsCountedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(Config{}, "member1")
		defer l.queue.ShutDown()
		l.reports.countSend()
		w := &workapi.Work{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
		expect := func(when string, want float64) {
			t.Helper()
			if got := testutil.ToFloat64(observe.WaitingStatuses); got != want {
				t.Errorf("%s, %v statuses wait, want %v", when, got, want)
			}
		}

		l.reports.postpone(&pendingReport{work: w})
		expect("with no backlog", 0)
		for range longBacklog {
			l.reports.countSend()
		}
		l.reports.postpone(&pendingReport{work: w})
		expect("in a backlog", 1)
		l.reports.keep(w)
		expect("after a write that failed", 1)
		l.reports.forget(w.Name)
		l.reports.forget(w.Name)
		expect("after it was written", 0)
	})
}
