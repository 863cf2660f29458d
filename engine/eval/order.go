package eval

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
)

// Sortable is something that keys put in order. They are evaluated when it is first compared, so a lone one costs nothing.
type Sortable struct {
	Ref       model.Ref
	Variables Variables
	keys      []ref.Val
}

// Ordering returns the rule by which [Evaluator.Compare] goes, or nil.
func (ev *Evaluator) Ordering(action rules.Action) *rules.Rule {
	if rule := ev.ordering(action); rule != nil {
		return rule.Rule
	}
	return nil
}

// ordering lets a built-in rule give way to an operator's.
func (ev *Evaluator) ordering(action rules.Action) (found *compiledRule) {
	for _, rule := range ev.rules.of(action) {
		switch in := rule.Match.Namespaces; {
		case in != nil && !slices.Contains(in, ev.Ref.Namespace):
		case found == nil || found.Builtin:
			found = rule
		case !rule.Builtin:
			ev.Fail(rule.Rule, rule.Pos, fmt.Sprintf("rule %q also gives an order; narrow the match of one of the two", found.Name))
		}
	}
	return found
}

// Compare returns a negative number if a comes first by the action's one rule, and the key that decided, or "name".
func (ev *Evaluator) Compare(action rules.Action, a, b *Sortable) (int, string) {
	rule := ev.ordering(action)
	if rule == nil {
		return model.CompareNames(a.Ref, b.Ref), "name"
	}
	for _, s := range []*Sortable{a, b} {
		for i := len(s.keys); i < len(rule.keys); i++ {
			s.keys = append(s.keys, ev.eval(rule, &rule.Keys[i], rule.keys[i], ev.bind(action, s.Variables)))
		}
	}
	for i := 0; i < len(rule.keys) && ev.err == nil; i++ {
		order, ok := b.keys[i].(traits.Comparer).Compare(a.keys[i]).(types.Int)
		if !ok {
			ev.Fail(rule.Rule, rule.Keys[i].Pos(1), fmt.Sprintf("the values for %s and %s cannot be compared", a.Ref, b.Ref))
		} else if order != 0 {
			return int(order), rule.Keys[i].Text
		}
	}
	return model.CompareNames(a.Ref, b.Ref), "name"
}
