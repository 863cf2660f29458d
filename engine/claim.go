package engine

import (
	"maps"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"tenure.dev/tenure/rules"
)

// claimant is a policy as it stands to one template.
type claimant struct {
	*Policy
	Candidate
	marked bool
	rank   []ref.Val
	cached map[string]any
}

// view returns the value of `policy` or `holder`.
func (c *claimant) view() any {
	if c == nil {
		return types.NullValue
	}
	if c.cached == nil {
		c.cached = maps.Clone(c.tree())
		c.cached["id"], c.cached["specificity"] = c.id, int64(c.Specificity)
	}
	return c.cached
}

// claim returns who holds the template after this plan, or nil.
func (p *planner) claim() *claimant {
	var able, refused []*claimant
	for _, c := range p.claimants() {
		c.Claim = p.decide(rules.Claim, facts{object: p.object, policy: c})
		if c.Claim.Yes() {
			able = append(able, c)
		} else {
			refused = append(refused, c)
		}
	}
	slices.SortStableFunc(able, func(a, b *claimant) int {
		order, _ := p.compareRank(p.object, a, b)
		return order
	})
	all := slices.Concat(able, refused)
	isMarked := func(c *claimant) bool { return c.marked }
	if i := slices.IndexFunc(all, isMarked); i >= 0 {
		p.Trace.Previous = &all[i].ref
	}

	var holder *claimant
	if len(able) > 0 {
		at := p.preempt(able, max(0, slices.IndexFunc(able, isMarked)))
		holder, p.Trace.Holder = able[at], &able[at].ref
		for _, c := range able[at+1:] {
			_, c.OutrankedOn = p.compareRank(p.object, holder, c)
		}
	}
	for _, c := range all {
		p.Trace.Candidates = append(p.Trace.Candidates, c.Candidate)
	}
	return holder
}

// claimants returns the policies that select the template, and those that its marks name.
func (p *planner) claimants() []*claimant {
	if p.Ref.Reserved() {
		return nil
	}
	marked, policies := p.markedPolicies(p.Template), p.Policies.reaching(p.Ref)
	named := func(policies []*Policy, policy *Policy) bool {
		return slices.ContainsFunc(policies, func(other *Policy) bool { return other.ref == policy.ref })
	}
	for _, policy := range marked {
		if !named(policies, policy) {
			policies = append(policies, policy)
		}
	}
	versions := append([]string{p.Template.GroupVersionKind().Version}, p.Versions...)
	labels := p.Template.GetLabels()
	for _, mark := range claimMarks {
		delete(labels, mark.Key())
	}
	var all []*claimant
	for _, policy := range policies {
		candidate := Candidate{Policy: policy.ref, Specificity: policy.specificity(p.Ref, versions, labels)}
		if isMarked := named(marked, policy); isMarked || candidate.Specificity > 0 {
			all = append(all, &claimant{Policy: policy, Candidate: candidate, marked: isMarked})
		}
	}
	return all
}

// preempt returns which of the ranked claimants ends up with the template. It
// only ever moves up the ranks, so no rules can make it go round.
func (p *planner) preempt(ranked []*claimant, holder int) int {
	for i, c := range ranked[:holder] {
		c.Preempt = p.decide(rules.Preempt, facts{object: p.object, policy: c, holder: ranked[holder]})
		if c.Preempt.Yes() {
			return p.preempt(ranked, i)
		}
	}
	return holder
}
