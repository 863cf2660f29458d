package observe

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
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
