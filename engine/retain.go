package engine

import (
	"fmt"
	"slices"

	"tenure.dev/tenure/engine/internal/owners"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// retained returns the member's values that stand.
func (p *workPlanner) retained() []hit {
	if len(p.rules[rules.Retain]) == 0 {
		return nil
	}
	observed := p.state.Copy.Object
	f := facts{object: viewOf(p.manifest), observed: viewOf(observed), cluster: p.state.Cluster, entries: owners.Of(observed)}
	hits := slices.DeleteFunc(p.find(rules.Retain, f, observed), func(h hit) bool { return h.Value == nil || untouchable(h) })
	var paired []hit
	for _, h := range hits {
		if h.Positional() {
			// Every item of a list is the list itself. Anything else would pair items by position.
			list := h.Location[:len(h.Location)-1]
			value, _ := list.Get(observed)
			items, _ := value.([]any)
			if list.Positional() || countUnder(hits, h.rule, list) < len(items) {
				p.fail(h.rule, h.rule.Pos, fmt.Sprintf("cannot tell which of the hub's items %s belongs to; pair them by key, as in [name=*]", h.Location))
			}
			h.Match = fieldpath.Match{Location: list, Value: value}
		}
		// Nothing is retained in an item that the hub's object lacks.
		if _, ok := fieldpath.Set(p.manifest, h.Location, h.Value); ok {
			paired = append(paired, h)
		}
	}
	return slices.CompactFunc(paired, func(a, b hit) bool { return a.rule == b.rule && a.Location.Equal(b.Location) })
}

// countUnder returns how many items of a list a rule matched.
func countUnder(hits []hit, rule *compiledRule, list fieldpath.Location) int {
	count := 0
	for _, h := range hits {
		if h.rule == rule && list.Equal(h.Location[:len(h.Location)-1]) {
			count++
		}
	}
	return count
}

// withRetained returns the manifest with the member's values in it. They are
// sent, not left out, since an apply resets a field that only Tenure had set.
func (p *workPlanner) withRetained(retained []hit) map[string]any {
	tree := p.manifest
	for _, h := range retained {
		tree = with(tree, h.Location, h.Value)
	}
	if len(retained) > 0 {
		for _, mark := range ownershipMarks {
			if value, ok := mark.Get(p.manifest); ok {
				tree = with(tree, mark, value)
			}
		}
	}
	return tree
}
