package preview

import (
	"maps"
	"slices"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/model"
)

// baseline is a fleet before any failure.
type baseline struct {
	world        *dryrun.World
	applications []*placedApplication
	untried      []Untried
}

// placedApplication has those of its templates that are in some cluster, the workloads first.
type placedApplication struct {
	model.Application
	parts []placedPart
}

// placedPart is one template before any failure.
type placedPart struct {
	ref    model.Ref
	before Snapshot
	copies []model.CopyStatus
	// replicas is the count of a whole copy.
	replicas int32
	// asksForFailover is set if its policy does, or the terms that it still has of an earlier one.
	asksForFailover bool
	// lacksRoom are the clusters to which the dry run has sent it although it does not fit.
	lacksRoom []string
}

func (a *placedApplication) asksForFailover() bool {
	return slices.ContainsFunc(a.parts, func(p placedPart) bool { return p.asksForFailover })
}

func (p placedPart) copyIn(cluster string) model.CopyStatus {
	return (&model.Trace{Copies: p.copies}).Copy(cluster)
}

func baselineOf(w *dryrun.World, settled []*dryrun.Account) baseline {
	base, apps := baseline{world: w}, map[model.Application]*placedApplication{}
	for _, a := range settled {
		ref := a.Ref
		p := w.Plan(ref)
		if p.Failure != nil {
			base.untried = append(base.untried, Untried{Object: ref, Why: p.Failure.Error(), MayAskForFailover: true})
			continue
		}
		b, trace := bindingOf(p), p.Plan.Trace
		if b == nil {
			continue
		}
		part := placedPart{
			ref: ref, before: asStored(p), copies: trace.Copies, replicas: b.Spec.Replicas,
			asksForFailover: failsOver(b.Spec.Failover) || policyFailsOver(p),
		}
		for _, c := range a.Trace.Clusters {
			if c.LacksRoom {
				part.lacksRoom = append(part.lacksRoom, c.Name)
			}
		}
		if len(part.before.Shares) == 0 {
			if trace.Unscheduled != nil && !trace.Pinned() {
				why := "it is in no cluster: " + trace.Unscheduled.Message
				base.untried = append(base.untried, Untried{Object: ref, Why: why, MayAskForFailover: part.asksForFailover})
			}
			continue
		}
		id := model.OwnMembership(ref).Under(model.Ref{})
		if trace.Application != nil {
			id = *trace.Application
		}
		if apps[id] == nil {
			apps[id] = &placedApplication{Application: id}
		}
		apps[id].parts = append(apps[id].parts, part)
	}
	for _, id := range slices.SortedFunc(maps.Keys(apps), model.Application.Compare) {
		slices.SortStableFunc(apps[id].parts, func(a, b placedPart) int { return int(b.replicas) - int(a.replicas) })
		base.applications = append(base.applications, apps[id])
	}
	return base
}
