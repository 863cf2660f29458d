package preview

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// Outage is a cluster that is not ready.
type Outage struct {
	Cluster string `json:"cluster"`
	// Reason, Message and Since are of its Ready condition, if it has one that could be read.
	Reason  string    `json:"reason,omitempty"`
	Message string    `json:"message,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Objects counts those that should run in it, and NowhereElse those of them that are healthy in no other cluster.
	Objects     int `json:"objects"`
	NowhereElse int `json:"nowhereElse"`
}

// outagesIn returns those of a world, by cluster.
func outagesIn(w *dryrun.World) map[string]Outage {
	outages := map[string]Outage{}
	for _, name := range w.Clusters() {
		cluster := w.Cluster(name)
		if cluster.Ready() {
			continue
		}
		outage := Outage{Cluster: name}
		if ready := meta.FindStatusCondition(cluster.Object().Status.Conditions, clusterapi.Ready); ready != nil {
			outage.Reason = ready.Reason
			outage.Message = ready.Message
			outage.Since = ready.LastTransitionTime.UTC()
		}
		outages[name] = outage
	}
	return outages
}

// countOutages returns those that bear on a scope, and marks the objects of which there is nothing else to tell.
func countOutages(outages map[string]Outage, objects []Status, scope Scope) (counted []Outage) {
	for i, s := range objects {
		elsewhere := slices.ContainsFunc(s.Copies, func(c CopyStatus) bool { return c.Health == workapi.Healthy })
		for _, c := range s.Copies {
			outage, down := outages[c.Cluster]
			if !down || c.Leaving {
				continue
			}
			outage.Objects++
			if !elsewhere && scope.Cluster == "" {
				outage.NowhereElse++
			}
			outages[c.Cluster] = outage
		}
		objects[i].OnlyOutage = onlyOutage(s, outages)
	}
	wholeFleet := scope.Objects == nil && scope.Namespace == "" && scope.Cluster == ""
	for _, name := range slices.Sorted(maps.Keys(outages)) {
		if wholeFleet || outages[name].Objects > 0 || name == scope.Cluster {
			counted = append(counted, outages[name])
		}
	}
	return counted
}

// onlyOutage reports whether an object would be healthy, as far as is known, if its clusters were ready.
func onlyOutage(s Status, outages map[string]Outage) bool {
	down, up := 0, 0
	for _, c := range s.Copies {
		_, isDown := outages[c.Cluster]
		switch {
		case c.Leaving:
		case isDown && c.Problem != nil && c.Problem.Reason == model.ReasonUnreachable:
			down++
		case c.Health == workapi.Healthy:
			up++
		default:
			return false
		}
	}
	isOwn := func(p model.Problem) bool {
		followsFromOutage := p.Reason == model.ReasonHealthUnknown || up == 0 && p.Reason == model.ReasonNoClusterFit
		return !followsFromOutage
	}
	return down > 0 && !slices.ContainsFunc(s.Problems, isOwn)
}

// Folded leaves out the objects and applications of which an outage tells all.
func (o Overview) Folded() Overview {
	folded, troubled := sets.New[model.Ref](), sets.New[model.Ref]()
	for _, s := range o.Objects {
		if s.OnlyOutage {
			folded.Insert(s.Object)
		} else if s.Health != workapi.Healthy {
			troubled.Insert(s.Object)
		}
	}
	o.Objects = slicesx.Filter(o.Objects, func(s Status) bool { return !s.OnlyOutage })
	o.Applications = slicesx.Filter(o.Applications, func(app Application) bool {
		return app.HasFindings() || troubled.HasAny(app.parts...) || !folded.HasAny(app.parts...)
	})
	return o
}
