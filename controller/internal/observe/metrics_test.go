package observe

import (
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"tenure.dev/tenure/engine/model"
)

func TestAStoppedQueueLeavesNoDepth(t *testing.T) {
	depth := func() (sum float64) {
		families, err := metrics.Registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		for _, family := range families {
			for _, series := range family.GetMetric() {
				if family.GetName() == "workqueue_depth" {
					sum += series.GetGauge().GetValue()
				}
			}
		}
		return sum
	}
	q := priorityqueue.New[string]("stopped")
	q.Add("left")
	if q.Len() != 1 || depth() != 1 {
		t.Fatalf("the depth of a queue with one key is %v", depth())
	}
	q.ShutDown()
	if ResetGauges(); depth() != 0 {
		t.Errorf("the depth is %v, want 0", depth())
	}
}

func TestAStoppedManagerLeavesNoWaits(t *testing.T) {
	Waits(model.Ref{Name: "web"}, []model.ClusterTrace{{Name: "a", Stranded: true}})
	if got := testutil.CollectAndCount(waits); got != 1 {
		t.Fatalf("one stranded copy gives %d series", got)
	}
	if ResetGauges(); testutil.CollectAndCount(waits) != 0 {
		t.Error("the copy still counts as stranded")
	}
}

func TestCopiesAreCountedByState(t *testing.T) {
	ResetGauges()
	web, db := model.Ref{Name: "web"}, model.Ref{Name: "db"}
	Health(web, []model.CopyStatus{{Cluster: "a", State: "Progressing"}, {Cluster: "gone", State: "Healthy"}})
	Health(web, []model.CopyStatus{{Cluster: "a", State: "Failed", Replicas: new(int32(3)), Serving: 1}, {Cluster: "b", State: "Failed", Leaving: true}})
	Health(db, []model.CopyStatus{{Cluster: "a", State: "Healthy"}})
	HealthUnknown(db)
	const want = `
# HELP tenure_copies Copies by their state.
# TYPE tenure_copies gauge
tenure_copies{cluster="a",state="Failed"} 1
tenure_copies{cluster="a",state="Unknown"} 1
tenure_copies{cluster="b",state="Leaving"} 1
# HELP tenure_missing_replicas Replicas that those copies ask for, and that do not serve.
# TYPE tenure_missing_replicas gauge
tenure_missing_replicas{cluster="a"} 2
`
	if err := testutil.CollectAndCompare(health, strings.NewReader(want), "tenure_copies", "tenure_missing_replicas"); err != nil {
		t.Error(err)
	}
	Health(web, nil)
	Health(db, nil)
	if got := testutil.CollectAndCount(health); got != 0 {
		t.Errorf("templates that have gone leave %d series", got)
	}
}
