package eval

import (
	"slices"
	"strings"

	"tenure.dev/tenure/engine/expr"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
)

// maxMessage is in characters. A binding may repeat a message for each of its clusters.
const maxMessage = 300

// WaitsFor completes "it waits for" after a no: with the words of the rules that denied or, if none did, of those that could have allowed.
func (ev *Evaluator) WaitsFor(action rules.Action, variables Variables, no *model.Verdict) string {
	a := ev.bind(action, variables)
	var awaited []string
	for _, rule := range ev.rules.of(action) {
		counts := slices.Contains(no.Denied, rule.Name) || no.Denied == nil && rule.Effect == rules.Allow
		if !counts || rule.waitsFor == nil || !ev.inNamespace(rule) || !rule.Builtin && ev.mayQuoteSecret(rule.waitsFor) {
			continue
		}
		text, failure := ev.textOf(rule, rule.WaitsFor, rule.waitsFor, a)
		if failure != nil {
			text = "the rule " + rule.Name + ", whose waitsFor has failed: " + failure.Cause
		}
		awaited = withWord(awaited, oneLine(text))
	}
	switch {
	case awaited == nil:
		return "the " + string(action) + " rules"
	case no.Denied == nil:
		return strings.Join(awaited, ", or ")
	}
	return strings.Join(awaited, ", and ")
}

// Unworded returns a no without the rules that have a waitsFor, or nil if every rule that denied has one.
func (ev *Evaluator) Unworded(action rules.Action, no *model.Verdict) *model.Verdict {
	unworded := &model.Verdict{}
	for _, rule := range ev.rules.of(action) {
		if rule.waitsFor == nil && slices.Contains(no.Denied, rule.Name) {
			unworded.Denied = append(unworded.Denied, rule.Name)
		}
	}
	if no.Denied != nil && unworded.Denied == nil {
		return nil
	}
	return unworded
}

// messageOf returns a rule's message as one line. A decision stands though its message fails, and the message then says so.
func (ev *Evaluator) messageOf(rule *compiledRule, a *activation) string {
	if rule.message == nil || ev.err != nil {
		return ""
	}
	if ev.mayQuoteSecret(rule.message) {
		return "the message is withheld, as it may quote the Secret"
	}
	text, failure := ev.textOf(rule, rule.Message, rule.message, a)
	if failure != nil {
		text = "the message of " + rule.Name + " has failed: " + failure.Cause
	}
	return oneLine(text)
}

// textOf evaluates words for people. Their failure is not the evaluator's.
func (ev *Evaluator) textOf(rule *compiledRule, written *rules.Expression, compiled *expr.Expr, a *activation) (string, *model.RuleError) {
	own := ev.With(ev.Object)
	value := own.eval(rule, written, compiled, a)
	if value == nil {
		return "", own.Failure()
	}
	text, _ := value.Value().(string)
	return text, nil
}

func oneLine(text string) string {
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > maxMessage {
		return string(line[:maxMessage]) + "…"
	}
	return string(line)
}

// mayQuoteSecret reports whether the object is a Secret, and an expression can get at its values.
func (ev *Evaluator) mayQuoteSecret(e *expr.Expr) bool {
	return ev.Ref.IsSecret() && slices.ContainsFunc(e.Identifiers, func(name string) bool {
		name = strings.TrimPrefix(name, ".")
		return strings.HasPrefix(name, rules.VariablesPrefix) || slices.Contains([]string{"object", "observed", "value"}, name)
	})
}
