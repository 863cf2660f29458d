package application

import (
	"slices"
	"time"

	"tenure.dev/tenure/engine/model"
)

// Role is what a template is to an application.
type Role int

// The roles.
const (
	// Bundled templates are placed, moved and released with it.
	Bundled Role = iota
	// Apart templates are placed with it, and released by themselves. So is what only they need.
	Apart
	// Needed templates are dependencies of its objects. They go where those do, and are released with it.
	Needed
)

// RoleOf returns that of a template which a policy holds.
func RoleOf(m model.Membership) Role {
	if m.Apart {
		return Apart
	}
	return Bundled
}

// Part is how one template stands in one application after a plan.
type Part struct {
	Application model.Application
	Role        Role
	// Deleted is set if only retired copies are left of it.
	Deleted bool
	// Stopped is set if it should be somewhere, and nothing can be said of that: it has no plan, or no cluster.
	Stopped   bool
	Standings []Standing

	// Gathers is set if it is worth waiting for others, should it be the application's first.
	Gathers bool
	// Changed is set if the plan has found a change that no earlier one has held back, and Retires if that is its deletion.
	Changed, Retires bool

	// Chooses is set if its placement leaves a choice of clusters. Only then does it have the next two.
	Chooses bool
	Choice  model.Choice
	Demand  model.Demand
	// Scales is the workload that [Scaled] has returned.
	Scales string
}

// Standing is how a part stands in one cluster.
type Standing struct {
	Cluster string
	Tally
	// Since is when it last changed there.
	Since time.Time
	// LeftFor are the reasons of its eviction, for as long as its own place rules keep it away.
	LeftFor []string
	// Content is a hash of what it is to have there. It is empty under a policy without stages.
	Content string
	// Begins is set by a plan that lets a change through which was held back, if the begin rules have the other parts follow.
	Begins bool
}

// Tally counts copies in one cluster. That of a part has 0 or 1 in each field but Pods.
type Tally struct {
	// Copies are to be there, and Members are those of them that are not only needed by others.
	Copies, Members int32
	// Applied, Healthy and Held are among Copies, and so are those that have Data, and those whose change has Failed elsewhere.
	Applied, Healthy, Held, Data, Failed int32
	// Unhealthy copies have said so, and for Unrendered ones no manifest can be made or stored.
	Unhealthy, Unrendered int32
	// Retired copies are of deleted templates, and wait for their stage.
	Retired int32
	// Leaving copies wait to be withdrawn. Those that are Replaced would be, but for the application.
	Leaving, Replaced int32
	// Stuck copies are in a cluster that they should leave, and cannot. Running are workloads that are on their way out, and have not gone.
	Stuck, Running int32

	// Bound is set where the placement has the part, with so many Pods, and Barred where it cannot go.
	Bound, Barred, Pods int32
}

func (t Tally) plus(o Tally, sign int32) Tally {
	return Tally{
		Copies: t.Copies + sign*o.Copies, Members: t.Members + sign*o.Members,
		Applied: t.Applied + sign*o.Applied, Healthy: t.Healthy + sign*o.Healthy, Held: t.Held + sign*o.Held,
		Data: t.Data + sign*o.Data, Failed: t.Failed + sign*o.Failed, Retired: t.Retired + sign*o.Retired,
		Unhealthy: t.Unhealthy + sign*o.Unhealthy, Unrendered: t.Unrendered + sign*o.Unrendered,
		Leaving: t.Leaving + sign*o.Leaving, Replaced: t.Replaced + sign*o.Replaced,
		Stuck: t.Stuck + sign*o.Stuck, Running: t.Running + sign*o.Running,
		Bound: t.Bound + sign*o.Bound, Barred: t.Barred + sign*o.Barred, Pods: t.Pods + sign*o.Pods,
	}
}

// as returns what of a standing counts for an application in which the template has that role.
func (s Standing) as(role Role) Standing {
	switch role {
	case Apart:
		return Standing{Cluster: s.Cluster, Tally: Tally{Bound: s.Bound, Barred: s.Barred, Pods: s.Pods}}
	case Needed:
		s.Tally = Tally{
			Copies: s.Copies, Applied: s.Applied, Healthy: s.Healthy, Unhealthy: s.Unhealthy,
			Unrendered: s.Unrendered, Held: s.Held, Failed: s.Failed, Retired: s.Retired,
		}
		s.LeftFor = nil
	}
	return s
}

// contents returns what the part is to have, by cluster. The part may be nil.
func (p *Part) contents() (contents map[string]string) {
	if p == nil {
		return nil
	}
	for _, s := range p.Standings {
		if s.Content != "" {
			model.SetKey(&contents, s.Cluster, s.Content)
		}
	}
	return contents
}

// rewrites reports whether a part has a new version. The earlier one is nil if there is none.
// A change that is held back is found again by every plan, so under stages only its content can tell.
func (p *Part) rewrites(earlier *Part) bool {
	if p.Retires {
		return true
	}
	before := earlier.contents()
	if before == nil {
		return p.Changed
	}
	return slices.ContainsFunc(p.Standings, func(s Standing) bool {
		return s.Content != "" && before[s.Cluster] != "" && s.Content != before[s.Cluster]
	})
}

// unsettles reports whether a part is an edit of its application, after which others may follow.
// It is unknown if the ledger has never heard of its template, and alone if the application has no other part.
func (p *Part) unsettles(earlier *Part, unknown, alone bool) bool {
	switch {
	case p.Retires:
		return true
	case unknown && p.Role != Needed && !p.Deleted:
		return p.Gathers || !alone
	case earlier == nil && p.Role == Bundled && p.isUnderWay():
		return p.Gathers || !alone // After a start, the rest of its release may not have a binding yet, or may still be coming.
	}
	return !alone && p.Role != Apart && p.rewrites(earlier)
}

// isUnderWay reports whether some stage has yet to get the part, or its deletion.
func (p *Part) isUnderWay() bool {
	return slices.ContainsFunc(p.Standings, func(s Standing) bool { return s.Content != "" && s.Applied < s.Copies || s.Retired > 0 })
}
