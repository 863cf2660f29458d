package work

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/timing"
)

func TestHungWorksOfOneStandInHoldUpNoOther(t *testing.T) {
	fast := timing.Default()
	fast.Stall = time.Millisecond
	fast.Pass = time.Hour
	standIns := queue.New[workKey]("stand-in", fast)
	for i := range 100 {
		standIns.Put(queue.Now, workKey{"hung", strconv.Itoa(i)})
	}
	standIns.Put(queue.Backlog, workKey{"well", "w"})

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	pass := func(ctx context.Context, key workKey) (reconcile.Result, error) {
		if key.cluster == "well" {
			stop()
		}
		defer queue.MayStall(ctx)()
		<-ctx.Done()
		return reconcile.Result{}, nil
	}
	if err := standIns.Isolating(workKey.ref).Controller(logr.Discard(), "work", 2, pass).Start(ctx); err != nil {
		t.Fatal(err)
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		t.Error("the other cluster's Work has had no pass")
	}
}
