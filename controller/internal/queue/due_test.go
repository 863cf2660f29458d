package queue

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/model"
)

func TestAPassThatIsAboutToComeIsCounted(t *testing.T) {
	q := New[string](t.Name(), timing.Default())
	defer q.ShutDown()
	due := &duePasses[string]{queue: q}
	for _, pass := range []struct {
		name string
		wait time.Duration
		err  error
		want float64
	}{
		{"it waits for a cache", time.Second, nil, 1},
		{"it then fails", 0, errors.New("no"), 1},
		{"it is done", 0, nil, 0},
		{"it waits for long", time.Minute, nil, 0},
	} {
		_, _ = due.counting(func(context.Context, string) (reconcile.Result, error) {
			return reconcile.Result{RequeueAfter: pass.wait}, pass.err
		})(t.Context(), "web")
		if got := testutil.ToFloat64(observe.DuePasses); got != pass.want {
			t.Errorf("%s: %v are due, want %v", pass.name, got, pass.want)
		}
	}
}

func TestAPassThatAnswersShareIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewTemplates(timing.Default())
		defer q.ShutDown()
		expect := func(when string, wantDue float64, wantQueued int) {
			t.Helper()
			synctest.Wait()
			if due := testutil.ToFloat64(observe.DuePasses); due != wantDue || q.Len() != wantQueued {
				t.Errorf("%s: %v are due and %d queued, want %v and %d", when, due, q.Len(), wantDue, wantQueued)
			}
		}
		web := model.Ref{Name: "web"}
		for range 2 { // An answer that comes after the pass gets another.
			q.EnqueueAfter(web, time.Second)
			time.Sleep(time.Second / 2)
			q.EnqueueAfter(web, time.Second)
			expect("during the first answer's wait", 1, 0)
			time.Sleep(time.Second / 2)
			expect("after it", 0, 1)
			ref, _ := q.Get()
			q.Done(ref)
		}
	})
}
