package eval

import (
	"slices"
	"strings"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
)

// Decide asks a decision. With no rule that allows, the answer is no.
// A rule that fails voids the plan, unless the evaluator is from [Evaluator.With] and the budget is not used up.
func (ev *Evaluator) Decide(action rules.Action, variables Variables) *model.Verdict {
	v := ev.Try(action, variables)
	if ev.watch != nil && ev.err == nil {
		ev.watch(ev.Ref, action, variables, v)
	}
	return v
}

// Try is [Evaluator.Decide] for a case that is only supposed. No watcher hears of it.
func (ev *Evaluator) Try(action rules.Action, variables Variables) *model.Verdict {
	v := &model.Verdict{}
	a := ev.bind(action, variables)
	for _, rule := range ev.rules.of(action) {
		switch {
		case !ev.applies(rule, a):
		case rule.Effect == rules.Allow:
			v.Allowed = append(v.Allowed, rule.Name)
		default:
			v.Denied = append(v.Denied, rule.Name)
		}
	}
	var messages []string
	for _, rule := range ev.rules.of(action) {
		explains := rule.Reason != "" || rule.message != nil
		if !explains || !slices.Contains(v.Rules(), rule.Name) {
			continue
		}
		v.Reasons = withWord(v.Reasons, rule.Reason)
		messages = withWord(messages, ev.messageOf(rule, a))
	}
	v.Message = strings.Join(messages, "; ")
	return v
}

// withWord adds a text that is neither empty nor known.
func withWord(known []string, text string) []string {
	if text == "" || slices.Contains(known, text) {
		return known
	}
	return append(known, text)
}

// ReadBy reports whether a no may rest on a variable: a rule that denied reads it or, if none did, any rule of the action.
func (ev *Evaluator) ReadBy(action rules.Action, no *model.Verdict, variable string) bool {
	return slices.ContainsFunc(ev.rules.of(action), func(rule *compiledRule) bool {
		counts := no.Denied == nil || slices.Contains(no.Denied, rule.Name)
		return counts && slices.Contains(rule.reads, variable)
	})
}

// ReasonsOf returns the reasons of the rules of these names, also of those that are disabled.
func (ev *Evaluator) ReasonsOf(names []string) (reasons []string) {
	for _, rule := range ev.set.Rules {
		if slices.Contains(names, rule.Name) {
			reasons = withWord(reasons, rule.Reason)
		}
	}
	return reasons
}
