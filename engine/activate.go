package engine

import (
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/rules"
)

// activate returns the terms that the binding is to have, or false if there is to be no binding yet.
func (p *planner) activate(holder *claimant, edited bool) (bindingapi.Terms, bool) {
	terms := holder.terms()
	if p.binding != nil && same(terms, p.binding.Spec.Terms) {
		return terms, true
	}
	p.Trace.Edited = edited
	p.Trace.Activate = p.decide(rules.Activate, facts{object: p.object, policy: holder, edited: edited})
	if !p.Trace.Activate.Yes() && p.binding != nil {
		return p.binding.Spec.Terms, true
	}
	return terms, p.Trace.Activate.Yes()
}
