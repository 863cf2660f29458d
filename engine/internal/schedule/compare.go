package schedule

import (
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/karmada/policyapi"
)

// Distinction is in what a placement tells two clusters apart.
type Distinction struct{ Selected, Tolerated, Weight bool }

// Any reports whether it does at all.
func (d Distinction) Any() bool { return d != Distinction{} }

// Compare has to cover all that a placement makes of labels and taints: a template is not planned again for a change that it does not see.
func Compare(placement *policyapi.Placement, a, b *model.Cluster) Distinction {
	d := Distinction{
		Selected:  model.Selects(placement.ClusterAffinity, a) != model.Selects(placement.ClusterAffinity, b),
		Tolerated: tolerates(placement.ClusterTolerations, a) != tolerates(placement.ClusterTolerations, b),
	}
	for _, weight := range staticWeights(placement) {
		d.Weight = d.Weight || model.Selects(&weight.TargetCluster, a) != model.Selects(&weight.TargetCluster, b)
	}
	return d
}
