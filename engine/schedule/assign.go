package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/room"
	"tenure.dev/tenure/engine/slicesx"
)

// assigner turns the rules' answers into clusters and shares. It changes nothing, so it can also tell what would happen.
type assigner struct {
	ev        *eval.Evaluator
	r         Request
	placement *policyapi.Placement
	terms     []term
	change    difference
	// strict fails rather than give replicas to a cluster that is only kept.
	strict bool
	// within are the clusters that the application has chosen, or nil.
	within sets.Set[string]
}

func newAssigner(ev *eval.Evaluator, r Request, change difference) assigner {
	return assigner{ev: ev, r: r, placement: r.Terms.Placement, terms: termsOf(r.Terms.Placement), change: change}
}

// assignment is what an assigner comes to.
type assignment struct {
	shares   shares
	affinity string
	// choice is the application's, if the shares follow one.
	choice *model.Choice
	// promised is the room for that choice, if it is new.
	promised []room.Promise
	problem  *model.Problem
	warnings []string
	// retained are those of the spread constraints' choice that have the template already.
	retained []candidate
	// spare are the members that the affinity and tier in use have no place for.
	spare []candidate
}

// member is a cluster that is to have the template, or may be chosen to.
type member struct {
	candidate
	tier int
	// outside is set for one that is only kept, and does not count for the term. otherTier, for one that is not in the tier in use.
	outside, otherTier bool
	// free is how many more replicas fit.
	free int64
	// A chosen member counts for the spread constraints, and a core one is needed to meet some minGroups.
	chosen, core bool
}

// divides reports whether there are replicas to divide.
func (a assigner) divides() bool {
	return Divided(a.placement) && a.r.Workload.At != nil && !a.r.Undivided
}

func (a assigner) chooses() bool { return Chooses(a.placement) }

// assignAlone passes over the members that lack the kind, or in which replicas would wait for a rollout, if others make up for them.
func (a assigner) assignAlone(candidates []candidate) assignment {
	// An eviction that was found to be replaceable must be replaced in that way.
	if strict := a; !a.strict && slices.ContainsFunc(candidates, candidate.newlyEvicted) {
		strict.strict = true
		if assigned := strict.assignAlone(candidates); assigned.problem == nil {
			return assigned
		}
	}
	assigned := a.assignTo(candidates, func(candidate) bool { return true })
	if !a.chooses() && !a.divides() {
		return assigned
	}
	able := func(c candidate) bool { return !c.place.Yes() || !a.r.LacksKind(c.cluster) && !a.wouldWait(c) }
	if slices.ContainsFunc(candidates, func(c candidate) bool { return !able(c) }) {
		other := a.assignTo(candidates, able)
		if n := other.shares.clusters(); other.problem == nil && n > 0 && (a.divides() || n >= assigned.shares.clusters()) {
			assigned = other
		}
	}
	// A choice lasts, so it is not made while a cluster is unknown. Nor is a division.
	adds := func(c candidate) bool {
		share := assigned.shares.of(c)
		return a.chooses() && c.current == nil && c.present() && share >= 0 || a.divides() && c.present() && max(int64(share), 0) != c.running()
	}
	unknown := slices.IndexFunc(candidates, candidate.unprobed)
	if unknown < 0 || assigned.problem == nil && assigned.shares.clusters() > 0 && !slices.ContainsFunc(candidates, adds) {
		return assigned
	}
	what := "replicas are divided"
	if a.chooses() {
		what = "clusters are chosen"
	}
	return assignment{problem: &model.Problem{Reason: model.ReasonNotProbed, Message: fmt.Sprintf(
		"%s once cluster %s has been probed", what, candidates[unknown].cluster.Name())}}
}

// wouldWait is false in a new placement, which means its clusters, and where spread constraints or affinities count them.
func (a assigner) wouldWait(c candidate) bool {
	return a.r.Holding && c.current == nil && a.divides() && !a.chooses() && !a.change.changed
}

func (c candidate) newlyEvicted() bool { return c.current != nil && c.evict.Yes() }

func (c candidate) unprobed() bool {
	_, probed := model.LastTransition(c.cluster)
	return !probed && c.selected && c.presence() == model.Absent
}

// assignTo tries the terms in turn, from the one in use on. With no cluster in any, the template is to be nowhere.
// A term that lacks room is taken only if the template is in it already, or if no other does better.
func (a assigner) assignTo(candidates []candidate, able func(candidate) bool) (failed assignment) {
	first := a.termInUse(candidates)
	var best *assignment
	var bestFit fit
	for i := range a.terms {
		t := a.terms[(first+i)%len(a.terms)]
		members := a.membersOf(t, i == 0, candidates, able)
		if !slices.ContainsFunc(members, func(m member) bool { return !m.outside }) {
			continue
		}
		assigned := a.assignIn(members, candidates)
		if assigned.problem != nil {
			if t.name != "" {
				assigned.problem.Message = fmt.Sprintf("no affinity can be met; in %s, %s", t.name, assigned.problem.Message)
			}
			failed.problem = cmp.Or(failed.problem, assigned.problem)
			continue
		}
		assigned.affinity = t.name
		assigned.shares = assigned.shares.withRestPassedOver(candidates)
		settled := i == 0 && slices.ContainsFunc(members, func(m member) bool { return !m.outside && a.inUse(m) })
		if settled || len(a.terms) == 1 {
			return assigned
		}
		fits, _ := a.fitOf(assigned.shares, candidates)
		if fits == allPodsFit {
			return assigned
		}
		if best == nil || fits > bestFit {
			best = &assigned
			bestFit = fits
		}
	}
	if best != nil {
		return *best
	}
	failed.shares = shares{}.withRestPassedOver(candidates)
	return failed
}

func (a assigner) assignIn(members []member, all []candidate) assignment {
	if len(a.placement.SpreadConstraints) > 0 {
		var problem *model.Problem
		members, problem = a.spread(members, all)
		if problem != nil {
			return assignment{problem: problem}
		}
	}
	assigned := a.share(members)
	for _, m := range members {
		if m.chosen && m.current != nil {
			assigned.retained = append(assigned.retained, m.candidate)
		}
		if m.outside || m.otherTier {
			assigned.spare = append(assigned.spare, m.candidate)
		}
	}
	return assigned
}

// membersOf returns a term's placed clusters, and all that are only kept. One that has lost its selection counts for the term in use.
func (a assigner) membersOf(t term, inUse bool, candidates []candidate, able func(candidate) bool) (members []member) {
	tierOf := firstOf(t.tiers)
	for _, c := range candidates {
		m := member{candidate: c}
		unchosen := a.within != nil && !a.within.Has(c.cluster.Name())
		if !c.present() || !able(c) || unchosen && c.place.Yes() {
			continue
		}
		// A place rule can admit a cluster that nothing selects.
		m.tier = tierOf(c.cluster)
		if m.tier < 0 {
			m.tier = len(t.tiers) - 1
			m.outside = c.selected || !inUse
		}
		if !m.outside || !c.place.Yes() {
			members = append(members, m)
		}
	}
	if len(t.tiers) == 1 || a.divides() || a.within != nil || len(members) == 0 {
		return members
	}
	// What has no replicas does not overflow: it stays in its tier, or takes the first.
	best := slices.MinFunc(members, func(x, y member) int {
		return cmp.Or(compareBools(x.outside, y.outside), compareBools(!a.inUse(x), !a.inUse(y)), cmp.Compare(x.tier, y.tier))
	})
	for i, m := range members {
		members[i].otherTier = m.tier != best.tier
	}
	return slices.DeleteFunc(members, func(m member) bool { return m.place.Yes() && m.otherTier })
}

// inUse is false, in a rebalancing, of every cluster that can be left. It is true of all that the application has chosen.
func (a assigner) inUse(m member) bool {
	if a.within.Has(m.cluster.Name()) {
		return true
	}
	return m.current != nil && (!a.change.afresh || !m.place.Yes())
}

// compareBools puts false first.
func compareBools(x, y bool) int {
	switch {
	case x == y:
		return 0
	case x:
		return 1
	}
	return -1
}

// replaceable returns those of the wanting clusters whose place or replicas others would take: all together if that works, else one by one.
func (a assigner) replaceable(candidates []candidate, wanting []int) (replaced []int) {
	if !a.chooses() && !a.divides() {
		return nil // Every cluster that may have the template has it already.
	}
	before := a.assign(candidates)
	a.strict = true
	replaces := func(leaving []int) bool {
		trial := slices.Clone(candidates)
		needed, lost := before.shares.clusters(), []candidate(nil)
		for _, i := range leaving {
			trial[i].evict = &model.Verdict{Allowed: []string{"trial"}}
			switch c := candidates[i]; {
			case before.shares.of(c) < 0:
			case slices.ContainsFunc(before.spare, func(s candidate) bool { return s.cluster == c.cluster }):
				needed--
			default:
				lost = append(lost, c)
			}
		}
		after := a.assign(trial)
		goesTo := func(c candidate) bool {
			return c.place.Yes() && after.shares.of(c) >= 0 && !model.Suspends(a.r.Terms.Suspension, c.cluster.Name())
		}
		stays := func(c candidate) bool { return c.current != nil && c.present() && after.shares.of(c) >= 0 }
		return after.problem == nil && slices.ContainsFunc(trial, goesTo) && (a.divides() || after.affinity != before.affinity ||
			!slices.ContainsFunc(trial, stays) || after.shares.clusters() >= needed-a.surplus(after.retained, lost))
	}
	if replaces(wanting) {
		return wanting
	}
	for _, i := range wanting {
		if len(wanting) > 1 && replaces(append(slices.Clip(replaced), i)) {
			replaced = append(replaced, i)
		}
	}
	return replaced
}

// whyNotChosen says why a placed cluster goes without the template.
func (a assigner) whyNotChosen(cluster *model.Cluster, notes model.Scheduling) string {
	affinity := notes.Affinity
	inUse := slicesx.Find(a.terms, func(t term) bool { return t.name == affinity })
	switch tier := slices.IndexFunc(inUse.tiers, func(tier *policyapi.ClusterAffinity) bool { return model.Selects(tier, cluster) }); {
	case a.r.LacksKind(cluster):
		return "the cluster does not serve the kind"
	case a.wouldWait(candidate{}):
		return "a change is being held back, and replicas would wait here"
	case tier < 0 && affinity != "":
		return "the affinity in use is " + affinity
	case notes.Choice != nil && !notes.Choice.Has(cluster.Name()):
		return "its application is in other clusters"
	case tier > 0 && !a.divides():
		return "only divided replicas overflow"
	}
	return "the spread constraints choose other clusters"
}
