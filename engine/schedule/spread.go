package schedule

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/spread"
	"tenure.dev/tenure/rules"
)

const byCluster = "cluster"

// fieldOf returns what a constraint groups by, or "" for a label.
func fieldOf(c policyapi.SpreadConstraint) string {
	if c.SpreadByLabel != "" {
		return c.SpreadByField
	}
	return cmp.Or(c.SpreadByField, byCluster)
}

// constraintsOf returns a placement's constraints, with that of clusters first.
func constraintsOf(placement *policyapi.Placement) []policyapi.SpreadConstraint {
	all := slices.Clone(placement.SpreadConstraints)
	if i := slices.IndexFunc(all, func(c policyapi.SpreadConstraint) bool { return fieldOf(c) == byCluster }); i >= 0 {
		return slices.Concat(all[i:i+1], all[:i], all[i+1:])
	}
	return slices.Insert(all, 0, policyapi.SpreadConstraint{})
}

func limitOf(c policyapi.SpreadConstraint) spread.Limit {
	return spread.Limit{Min: max(c.MinGroups, 1), Max: cmp.Or(c.MaxGroups, math.MaxInt32)}
}

// groupsOf returns a cluster's groups by a constraint. It can be in several zones.
func groupsOf(c *model.Cluster, by policyapi.SpreadConstraint) []string {
	if value, has := c.Labels()[by.SpreadByLabel]; has {
		return []string{value}
	} else if fieldOf(by) == byCluster {
		return []string{c.Name()}
	}
	return slices.Compact(slices.Sorted(slices.Values(model.FieldValues(c, by.SpreadByField))))
}

func optionOf(c candidate, constraints []policyapi.SpreadConstraint) *spread.Option {
	groups := slicesx.Map(constraints, func(by policyapi.SpreadConstraint) []string { return groupsOf(c.cluster, by) })
	return &spread.Option{Groups: groups, Room: c.running(), Fixed: !c.place.Yes()}
}

// surplus counts the lost clusters that need no replacement, as some maxGroups has no room for them beside the retained ones.
// A failover that is called off leaves such a cluster, if its destination is only kept by then.
func (a assigner) surplus(retained, lost []candidate) int {
	constraints := constraintsOf(a.placement)
	option := func(c candidate) *spread.Option { return optionOf(c, constraints) }
	return spread.Surplus(slicesx.Map(constraints, limitOf), slicesx.Map(retained, option), slicesx.Map(lost, option))
}

// chooser has the members of one term as options.
type chooser struct {
	assigner
	constraints []policyapi.SpreadConstraint
	limits      []spread.Limit
	options     []*spread.Option
	members     map[*spread.Option]member
}

// spread returns the members that are chosen, and those that are only kept.
func (a assigner) spread(members []member, all []candidate) ([]member, *model.Problem) {
	c, replicas := a.chooserOf(a.withRoom(members))
	// A failover may open another group, so as not to end with fewer clusters.
	count := 0
	if !a.change.changed && slices.ContainsFunc(all, candidate.newlyEvicted) {
		count = slicesx.Count(all, candidate.newlyEvicted) + slicesx.Count(members, func(m member) bool { return !m.outside && m.current != nil })
	}
	chosen := c.choose(count, replicas)
	if chosen != nil && roomOf(chosen) < replicas && !c.change.afresh {
		c.change.afresh = true // The groups in use are too small, and others may not be.
		if other := c.choose(count, replicas); roomOf(other) >= replicas {
			chosen = other
		}
	}
	if chosen == nil {
		return nil, &model.Problem{Reason: model.ReasonNoClusterFit, Message: c.whyUnmet()}
	}
	slices.SortStableFunc(chosen, func(x, y *spread.Option) int {
		return compareBools(c.members[x].running() == 0, c.members[y].running() == 0)
	})
	core, taken := slicesx.By(spread.Core(c.limits, chosen), (*spread.Option).Name), slicesx.By(chosen, (*spread.Option).Name)
	members = slices.DeleteFunc(slices.Clone(members), func(m member) bool { return m.place.Yes() && taken[m.cluster.Name()] == nil })
	for i, m := range members {
		members[i].chosen = taken[m.cluster.Name()] != nil
		members[i].core = core[m.cluster.Name()] != nil
	}
	return members, nil
}

// chooserOf also returns how many replicas must fit into the chosen clusters.
func (a assigner) chooserOf(members []member) (c chooser, replicas int64) {
	c = chooser{assigner: a, constraints: constraintsOf(a.placement), members: map[*spread.Option]member{}}
	c.limits = slicesx.Map(c.constraints, limitOf)
	weightOf := weighing(a.placement)
	weighed := a.divides() && !byCapacity(a.placement) && slices.ContainsFunc(members, func(m member) bool { return weightOf(m.cluster) > 0 })
	if a.divides() && byCapacity(a.placement) {
		replicas = int64(a.r.Workload.Count)
	}
	for _, m := range members {
		o := optionOf(m.candidate, c.constraints)
		if !o.Fixed {
			o.Room += m.free
		}
		// A cluster that loses a label stays chosen, as it stays selected. One without a weight would get no replicas.
		fits := !slices.ContainsFunc(o.Groups, func(groups []string) bool { return len(groups) == 0 }) && (!weighed || weightOf(m.cluster) > 0)
		if m.outside {
			replicas -= m.running()
		} else if fits || a.inUse(m) && (o.Fixed || !a.change.changed) {
			c.options = append(c.options, o)
			c.members[o] = m
		}
	}
	return c, replicas
}

func (c chooser) choose(count int, replicas int64) []*spread.Option {
	keep := c.ordered(slices.DeleteFunc(slices.Clone(c.options), func(o *spread.Option) bool { return !c.inUse(c.members[o]) }), nil)
	// A cluster whose eviction is called off goes first, and one that is only kept must not push out one that works.
	slices.SortStableFunc(keep, func(x, y *spread.Option) int {
		return cmp.Or(compareBools(x.Fixed, y.Fixed), compareBools(c.members[x].leaving == nil, c.members[y].leaving == nil))
	})
	return spread.Choose(spread.Request{
		Limits: c.limits, Options: c.options, Keep: keep, Count: count, Replicas: replicas,
		ByCluster: sync.OnceValue(func() []*spread.Option { return c.ordered(c.options, nil) }),
		ByGroup:   sync.OnceValue(func() []*spread.Option { return c.ordered(c.options, c.groupFits()) }),
	})
}

// ordered sorts by tier, and then by the prefer rule.
func (c chooser) ordered(options []*spread.Option, fits map[*spread.Option]int64) []*spread.Option {
	keys := map[*spread.Option]*eval.Sortable{}
	for _, o := range options {
		m := c.members[o]
		keys[o] = &eval.Sortable{Ref: model.Ref{Kind: "Cluster", Name: o.Name()}, Variables: eval.Variables{
			"policy": c.r.Policy, "cluster": model.ClusterView(m.cluster), "inUse": c.inUse(m), "room": o.Room, "groupFit": fits[o],
		}}
	}
	return slices.SortedStableFunc(slices.Values(options), func(x, y *spread.Option) int {
		if byTier := cmp.Compare(c.members[x].tier, c.members[y].tier); byTier != 0 {
			return byTier
		}
		order, _ := c.ev.Compare(rules.Prefer, keys[x], keys[y])
		return order
	})
}

// groupFits returns the values of `groupFit`, by the first constraint that is not of clusters.
func (c chooser) groupFits() map[*spread.Option]int64 {
	if len(c.limits) == 1 {
		return nil
	}
	total, least := int64(c.r.Workload.Count), int64(c.limits[1].Min)
	if !c.r.Workload.Counted() {
		total = 1
	}
	ofGroup, fits := map[string]int64{}, map[*spread.Option]int64{}
	for _, o := range c.options {
		for _, group := range o.Groups[1] {
			if c.divides() {
				ofGroup[group] = min(ofGroup[group]+o.Room, (total+least-1)/least)
			} else if o.Room >= total {
				ofGroup[group]++
			}
		}
	}
	for _, o := range c.options {
		for _, group := range o.Groups[1] {
			fits[o] = max(fits[o], ofGroup[group])
		}
	}
	return fits
}

func roomOf(options []*spread.Option) (room int64) {
	for _, o := range options {
		room += o.Room
	}
	return room
}

func (c chooser) whyUnmet() string {
	for i, constraint := range slices.Backward(c.constraints) {
		var groups []string
		for _, o := range c.options {
			groups = append(groups, o.Groups[i]...)
		}
		slices.Sort(groups)
		groups = slices.Compact(groups)
		if len(groups) < c.limits[i].Min {
			has := "none"
			if groups != nil {
				has = "only " + strings.Join(groups, ", ")
			}
			return fmt.Sprintf("spreadConstraints ask for at least %d by %s, and the clusters that may have the object give %s",
				c.limits[i].Min, cmp.Or(fieldOf(constraint), "the label "+constraint.SpreadByLabel), has)
		}
	}
	return "no choice among the clusters that may have the object meets all spreadConstraints at once"
}
