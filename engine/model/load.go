package model

import (
	"maps"
	"math"

	corev1 "k8s.io/api/core/v1"
)

// Load is what some pods request, in thousandths. No integer holds that many of a fleet's bytes. A Load is never changed.
type Load map[Request]float64

// Request is a resource, as asked for by pods that may use the same nodes.
type Request struct {
	Resource corev1.ResourceName
	// Tolerations are the pods', as JSON, or empty.
	Tolerations string
}

// negligible is what rounding may leave of a difference that should be zero.
const negligible = 1e-3

// Plus returns the sum of a load and a multiple of another.
func (l Load) Plus(other Load, factor float64) Load {
	if len(other) == 0 || factor == 0 {
		return l
	}
	sum := make(Load, max(len(l), len(other)))
	maps.Copy(sum, l)
	for request, amount := range other {
		sum[request] += factor * amount
		if math.Abs(sum[request]) < negligible {
			delete(sum, request)
		}
	}
	return sum
}

// Times returns a multiple of a load.
func (l Load) Times(factor float64) Load { return Load(nil).Plus(l, factor) }

// Beyond returns by how much a load exceeds another, in each request where it does. It is nil if there is none.
func (l Load) Beyond(other Load) (excess Load) {
	for request, amount := range l {
		more := amount - other[request]
		if more < negligible {
			continue
		}
		if excess == nil {
			excess = Load{}
		}
		excess[request] = more
	}
	return excess
}

// Demand is the room that some workloads take.
type Demand struct {
	// Pods counts their replicas, and Requests are those of all the replicas.
	Pods     int64
	Requests Load
	// Beside is what they take in each of their clusters, whatever its share of the replicas.
	Beside Load
}

// Plus returns the sum of two demands or, with a sign of -1, their difference.
func (d Demand) Plus(other Demand, sign int) Demand {
	return Demand{
		Pods:     d.Pods + int64(sign)*other.Pods,
		Requests: d.Requests.Plus(other.Requests, float64(sign)),
		Beside:   d.Beside.Plus(other.Beside, float64(sign)),
	}
}
