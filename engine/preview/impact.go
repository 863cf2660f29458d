package preview

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// Result is what becomes of an application in a failure.
type Result string

// The results.
const (
	Moves    Result = "moves"
	RunsOn   Result = "runs on" // it does not move, and other clusters have all of it already
	Stranded Result = "stranded"
)

// Impact is what one failure does to one application.
type Impact struct {
	model.Application
	AsksForFailover bool   `json:"asksForFailover"`
	Result          Result `json:"result"`
	// Stranding is set for that result.
	*Stranding
	// To are the clusters that get copies or replicas, and AfterSeconds how long after the failure was noticed the last of its objects leaves.
	// One that is stranded has them too, if some of it moves.
	To           []string `json:"to,omitempty"`
	AfterSeconds *int64   `json:"afterSeconds,omitempty"`
	// Objects are those of its objects that are in the clusters that fail.
	Objects []ObjectImpact `json:"objects"`
}

// LetDown reports whether the application asks for failover, and would be stranded.
func (i Impact) LetDown() bool { return i.AsksForFailover && i.Result == Stranded }

// ObjectImpact is where one object is placed before a failure and after it.
type ObjectImpact struct {
	Object model.Ref `json:"object"`
	From   []Share   `json:"from"`
	// To is nil if that stays as it is.
	To []Share `json:"to,omitempty"`
}

// judge reads the aftermath of one failure.
type judge struct {
	dryrun.Aftermath
	base        baseline
	failed      sets.Set[string]
	withoutData bool
	// roomy returns the clusters without their capacity.
	roomy func() []*model.Cluster
}

func (b baseline) impacts(outages *dryrun.Outages, failure Failure, withoutData bool) ([]Impact, error) {
	aftermath, err := outages.Of(failure.Clusters)
	if err != nil {
		return nil, err
	}
	j := judge{Aftermath: aftermath, base: b, failed: sets.New(failure.Clusters...), withoutData: withoutData}
	j.roomy = sync.OnceValue(func() []*model.Cluster {
		return slicesx.Map(j.World.Clusters(), func(name string) *model.Cluster {
			object := *j.World.Cluster(name).Object()
			object.Status.ResourceSummary = nil
			return model.NewCluster(&object)
		})
	})
	impacts := []Impact{}
	for _, app := range b.applications {
		if hit := slicesx.Filter(app.parts, j.hits); hit != nil {
			impacts = append(impacts, j.application(app, hit))
		}
	}
	return impacts, nil
}

// hits is also true of a part that is on its way out of a cluster, while the old copy still works.
func (j judge) hits(part placedPart) bool {
	stillWorks := func(c model.CopyStatus) bool {
		return c.Leaving && j.failed.Has(c.Cluster) && (c.Serving > 0 || c.Health == workapi.Healthy)
	}
	return j.lost(part, part.before) != nil || slices.ContainsFunc(part.copies, stillWorks)
}

// lost returns those of a part's clusters that have failed. A copy that has done its work is no loss.
func (j judge) lost(part placedPart, s Snapshot) (clusters []string) {
	for _, share := range s.Shares {
		if j.failed.Has(share.Cluster) && !part.copyIn(share.Cluster).Finished {
			clusters = append(clusters, share.Cluster)
		}
	}
	return clusters
}

// application gives the result of its worst part. The workloads come first, so that the cause is theirs.
func (j judge) application(app *placedApplication, hit []placedPart) Impact {
	impact := Impact{Application: app.Application, AsksForFailover: app.asksForFailover(), Result: RunsOn}
	to := sets.New[string]()
	var after time.Duration
	for _, part := range hit {
		p := j.follow(part)
		object := ObjectImpact{Object: part.ref, From: part.before.Shares}
		if p.delta.Moves() {
			object.To = p.delta.After.Shares
		}
		if p.hasLeft() {
			impact.Result = Moves
			after = max(after, j.Left[part.ref])
			impact.AfterSeconds = new(int64(after / time.Second))
		}
		to.Insert(p.gaining()...)
		impact.Objects = append(impact.Objects, object)
		impact.AsksForFailover = impact.AsksForFailover || p.rulesWantItMoved()
		impact.Stranding = cmp.Or(impact.Stranding, p.stranding())
	}
	if to.Len() > 0 {
		impact.To = sets.List(to)
	}
	if impact.Stranding != nil {
		impact.Result = Stranded
	}
	return impact
}

// struckPart is one template after a failure.
type struckPart struct {
	placedPart
	judge
	planned dryrun.Planned
	// trace is empty if a rule has failed.
	trace model.Trace
	delta Delta
}

func (j judge) follow(part placedPart) struckPart {
	p := struckPart{placedPart: part, judge: j, planned: j.Plans[part.ref]}
	if p.planned.Plan != nil {
		p.trace = p.planned.Plan.Trace
	}
	after := Snapshot{Holder: part.before.Holder, Shares: sharesOf(j.World.Targets(part.ref))}
	p.delta = Comparer{}.Compare(part.before, after)
	return p
}

// stuckIn returns the failed clusters in which it is still placed.
func (p struckPart) stuckIn() []string { return p.lost(p.placedPart, p.delta.After) }

// wasLeaving is true if it had begun to leave the clusters before they failed.
func (p struckPart) wasLeaving() bool { return p.lost(p.placedPart, p.before) == nil }

func (p struckPart) hasLeft() bool { return !p.wasLeaving() && p.stuckIn() == nil }

// gaining returns the clusters that get a copy, or more replicas.
func (p struckPart) gaining() (clusters []string) {
	for _, share := range p.delta.After.Shares {
		hadAsMany := func(was Share) bool { return was.Cluster == share.Cluster && was.Replicas >= share.Replicas }
		if !slices.ContainsFunc(p.before.Shares, hadAsMany) {
			clusters = append(clusters, share.Cluster)
		}
	}
	return clusters
}

// rulesWantItMoved is how an application asks for failover under rules of the operator's that need no spec.failover.
func (p struckPart) rulesWantItMoved() bool {
	return slices.ContainsFunc(p.lost(p.placedPart, p.before), func(cluster string) bool {
		c := p.trace.Cluster(cluster)
		return c.Stranded || c.Presence == model.Evicted
	})
}

// upWith returns the clusters that are up, and in which it is placed with at least so many replicas.
func (p struckPart) upWith(replicas int32) (clusters []string) {
	for _, share := range p.delta.After.Shares {
		if share.Replicas >= replicas && p.isUp(share.Cluster) {
			clusters = append(clusters, share.Cluster)
		}
	}
	return clusters
}

func (j judge) isUp(name string) bool {
	cluster := j.World.Cluster(name)
	return cluster != nil && cluster.Ready()
}
