package eval

import (
	"fmt"

	"github.com/google/cel-go/common/types"

	"tenure.dev/tenure/rules"
)

// FirstName returns the first text that is not empty, of those that an action's rules give, and its rule. Both are "" if there is none.
// An operator's rules come before the built-in ones. Two of them that give different names are a failure, so their order cannot matter.
func (ev *Evaluator) FirstName(action rules.Action, variables Variables) (name, byRule string) {
	if !ev.Has(action) {
		return "", ""
	}
	a := ev.bind(action, variables)
	for _, shipped := range []bool{false, true} {
		var first *compiledRule
		for _, rule := range ev.rules.of(action) {
			if (rule.Builtin || rule.Replaces) != shipped || !ev.applies(rule, a) {
				continue
			}
			switch text := ev.firstText(rule, a); {
			case text == "":
			case first == nil:
				first = rule
				name = text
			case text != name:
				ev.Fail(rule.Rule, rule.Pos, fmt.Sprintf("rule %q gives another name; narrow the match of one of the two", first.Name))
			}
		}
		if first != nil {
			return name, first.Name
		}
	}
	return "", ""
}

func (ev *Evaluator) firstText(rule *compiledRule, a *activation) string {
	for i, key := range rule.keys {
		if text, _ := ev.eval(rule, &rule.Keys[i], key, a).(types.String); text != "" {
			return string(text)
		}
	}
	return ""
}
