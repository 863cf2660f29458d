package template

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/model"
)

// One step waits for a member that never answers. Meanwhile another becomes due, and rests on b.
func TestALongWaitConfirmsNothingByOldNews(t *testing.T) {
	q := queue.NewTemplates(timing.Default())
	t.Cleanup(q.ShutDown)
	for name, test := range map[string]struct {
		first sets.Set[string]
		age   time.Duration // of b's last answer
	}{
		"b has not been asked": {sets.New("silent"), time.Second},
		"b was asked long ago": {sets.New("silent", "b"), time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := &reconciler{members: members.NewPool(), queue: q, timing: timing.Default(), ledger: &application.Ledger{}}
				state := engine.State{Clusters: []*model.Cluster{connected(t.Context(), r.members, "silent"), connected(t.Context(), r.members, "b")}}
				answer := func() {
					time.Sleep(time.Second)
					r.members.Evidence.Answered("b", time.Now())
				}
				r.ask(state, test.first)
				answer()
				time.Sleep(test.age)
				if r.confirmed(t.Context(), state)("b") {
					t.Error("an answer from before the step confirms it")
				}
				r.ask(state, sets.New("silent", "b"))
				answer()
				r.ask(state, sets.New("silent", "b")) // A late answer has all asked again.
				answer()
				if !r.confirmed(t.Context(), state)("b") {
					t.Error("a new answer does not confirm it")
				}
			})
		})
	}
}

func connected(ctx context.Context, pool *members.Pool, name string) *model.Cluster {
	go pool.Set(ctx, name, &members.Connection{}, nil)
	<-pool.Changed
	cluster := &clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	cluster.Status.Conditions = []metav1.Condition{{Type: clusterapi.Ready, Status: metav1.ConditionTrue}}
	return model.NewCluster(cluster)
}
