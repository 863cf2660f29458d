package engine

import (
	"fmt"
	"slices"

	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// retained returns the member's values that stand.
func (p *workPlanner) retained() []hit {
	if len(p.rules[rules.Retain]) == 0 {
		return nil
	}
	observed := p.state.Copy.Object
	f := facts{object: viewOf(p.manifest), observed: viewOf(observed), cluster: p.state.Cluster}
	hits := slices.DeleteFunc(p.find(rules.Retain, f, observed), func(h hit) bool { return h.Value == nil || untouchable(h) })
	// Nothing is retained in an item that the hub's object lacks.
	manifest := fieldpath.NewReader(p.manifest)
	return slices.DeleteFunc(p.wholeLists(hits), func(h hit) bool { return !manifest.CanSet(h.Location) })
}

// wholeLists puts a list in the place of all its items. Any other use of a
// position is a failure, as it would pair the hub's items with strangers.
func (p *workPlanner) wholeLists(hits []hit) []hit {
	observed := fieldpath.NewReader(p.state.Copy.Object)
	var paired []hit
	for len(hits) > 0 {
		h, run := hits[0], 1
		if h.Positional() {
			list := h.Location[:len(h.Location)-1]
			value, _ := observed.Get(list)
			items, _ := value.([]any)
			run = len(items)
			if list.Positional() || run > len(hits) || !allItems(hits[:run], h.rule, list) {
				p.fail(h.rule, h.rule.Pos, fmt.Sprintf(
					"cannot tell which of the hub's items %s belongs to; pair them by key, as in [name=*]", h.Location))
				return nil
			}
			h.Match = fieldpath.Match{Location: list, Value: value}
		}
		paired, hits = append(paired, h), hits[run:]
	}
	return paired
}

// allItems reports whether the hits are one rule's, and each a different item of the list.
func allItems(hits []hit, rule *compiledRule, list fieldpath.Location) bool {
	seen := map[string]bool{}
	for _, h := range hits {
		if h.rule == rule && h.Positional() && list.Equal(h.Location[:len(h.Location)-1]) {
			seen[h.String()] = true
		}
	}
	return len(seen) == len(hits)
}

// withRetained returns the manifest with the member's values in it. They are
// sent, not left out, since an apply resets a field that only Tenure had set.
func (p *workPlanner) withRetained(retained []hit) map[string]any {
	if len(retained) == 0 {
		return p.manifest
	}
	var values, marks []fieldpath.Match
	for _, h := range retained {
		values = append(values, h.Match)
	}
	for _, mark := range ownershipMarks {
		if value, ok := mark.Get(p.manifest); ok {
			marks = append(marks, fieldpath.Match{Location: mark, Value: value})
		}
	}
	return fieldpath.SetAll(fieldpath.SetAll(p.manifest, values), marks)
}
