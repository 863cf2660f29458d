package schedule

import (
	"math"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/room"
	"tenure.dev/tenure/rules/fieldpath"
)

// DemandOf returns the room that all of a workload takes. A pod spec that is not valid fails only where the room is needed.
func DemandOf(ev *eval.Evaluator, load Workload) model.Demand {
	need := NeedOf(ev.With(ev.Object), load)
	return model.Demand{Pods: int64(load.Count), Requests: need.Each.Times(float64(load.Count)), Beside: need.Beside}
}

// workloadFor returns a workload of average pods that has a demand. Its count is in no real field.
func workloadFor(demand model.Demand) Workload {
	load := Workload{need: &room.Need{Beside: demand.Beside}}
	if demand.Pods > 0 {
		load.At = fieldpath.At("pods")
		load.Count = int32(min(demand.Pods, math.MaxInt32))
		load.need.Each = demand.Requests.Times(1 / float64(demand.Pods))
	}
	return load
}
