package schedule

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules/fieldpath"
)

// DemandOf returns the room that all of a workload's replicas take. A pod spec that is not valid fails only where the room is needed.
func DemandOf(ev *eval.Evaluator, load Workload) model.Demand {
	if !load.Counted() {
		return model.Demand{}
	}
	demand := model.Demand{Pods: int64(load.Count), Requests: map[corev1.ResourceName]float64{}}
	for name, amount := range requests(ev.With(ev.Object), load) {
		demand.Requests[name] = math.Round(amount.AsApproximateFloat64()*1000) * float64(load.Count)
	}
	return demand
}

// workloadFor returns a workload of average pods that has a demand. Its count is in no real field.
func workloadFor(demand model.Demand) Workload {
	if demand.Pods <= 0 {
		return Workload{}
	}
	load := Workload{At: fieldpath.At("pods"), Count: int32(min(demand.Pods, math.MaxInt32)), needs: corev1.ResourceList{}}
	for name, thousandths := range demand.Requests {
		load.needs[name] = *resource.NewMilliQuantity(int64(thousandths/float64(demand.Pods)), resource.DecimalSI)
	}
	return load
}
