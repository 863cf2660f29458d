package eval

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"tenure.dev/tenure/engine/expr"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

// Evaluator asks the rules about one object. Like a bufio.Scanner it keeps the first failure, after which
// its answers mean nothing: whoever made it must check [Evaluator.Err], and drop all that was built on them.
type Evaluator struct {
	Ref model.Ref
	// Object is the value of `object`.
	Object map[string]any
	// Template is the object as the hub stores it, from which `writers` comes, or nil.
	Template map[string]any
	// Namespace is the value of `namespaceObject`, or nil for null.
	Namespace map[string]any

	set       *rules.Set
	rules     rulesByAction
	watch     Watcher
	err       error
	unmanaged bool
	parent    *Evaluator // that it was made from, or nil
	clock     *clock
	budget    *budget
	due       time.Time
}

// With returns an evaluator for another view of the object, whose failures are its own.
func (ev *Evaluator) With(object map[string]any) *Evaluator {
	return &Evaluator{
		Ref: ev.Ref, Object: object, Template: ev.Template, Namespace: ev.Namespace,
		set: ev.set, rules: ev.rules, watch: ev.watch, parent: ev, clock: ev.clock, budget: ev.budget,
	}
}

// Failure is [Evaluator.Err] for a failure that voids only a part of a plan.
func (ev *Evaluator) Failure() *model.RuleError {
	failure, _ := errors.AsType[*model.RuleError](ev.err)
	return failure
}

// Err returns the first failure, which is a [*model.RuleError], or nil.
func (ev *Evaluator) Err() error { return ev.err }

// Unmanaged reports whether a rule has read `managers` of an object without managedFields.
func (ev *Evaluator) Unmanaged() bool { return ev.unmanaged }

// Has reports whether the object's kind has a rule for an action.
func (ev *Evaluator) Has(action rules.Action) bool { return len(ev.rules.of(action)) > 0 }

// Rules returns those rules.
func (ev *Evaluator) Rules(action rules.Action) []*rules.Rule {
	return slicesx.Map(ev.rules.of(action), func(rule *compiledRule) *rules.Rule { return rule.Rule })
}

// Reads reports whether one of those rules may read a variable.
func (ev *Evaluator) Reads(action rules.Action, variable string) bool {
	return slices.ContainsFunc(ev.rules.of(action), func(rule *compiledRule) bool { return slices.Contains(rule.reads, variable) })
}

// Fail records that a rule's answer cannot be used.
func (ev *Evaluator) Fail(rule *rules.Rule, pos source.Position, cause string) {
	if ev.err == nil {
		ev.err = &model.RuleError{Rule: rule.Name, Pos: pos, Object: ev.Ref, Cause: cause}
	}
}

// eval returns nil after a failure.
func (ev *Evaluator) eval(rule *compiledRule, written *rules.Expression, compiled *expr.Expr, a *activation) ref.Val {
	if ev.err != nil {
		return nil
	}
	a.rule = rule
	start := time.Now()
	value, cost, err := compiled.Eval(a)
	if exceeded := ev.budget.spend(cost, time.Since(start)); exceeded != nil {
		// It voids the whole plan, and the rule that used the budget up is the one to be named.
		for each := ev; each != nil; each = each.parent {
			each.Fail(rule.Rule, written.Pos(1), exceeded.Error())
		}
		return nil
	}
	switch {
	case err == nil:
		return value
	case ev.Ref.IsSecret() && !errors.Is(err, expr.ErrCost):
		ev.Fail(rule.Rule, written.Pos(1), "the expression failed (CEL's message is withheld, as it may quote the Secret)")
	default:
		ev.Fail(rule.Rule, written.Pos(1), err.Error())
	}
	return nil
}

func (ev *Evaluator) applies(rule *compiledRule, a *activation) bool {
	if !ev.inNamespace(rule) {
		return false
	}
	if rule.when == nil {
		return true
	}
	outcomes, _ := a.variables[OutcomesKey].(map[string]bool)
	if holds, known := outcomes[rule.Name]; known {
		return holds
	}
	return ev.eval(rule, rule.When, rule.when, a) == types.True
}

func (ev *Evaluator) inNamespace(rule *compiledRule) bool {
	return rule.Match.Namespaces == nil || slices.Contains(rule.Match.Namespaces, ev.Ref.Namespace)
}

// Applying returns an action's rules whose `when` holds. It asks them all, so that their order cannot hide a failure.
func (ev *Evaluator) Applying(action rules.Action, variables Variables) (applying []*rules.Rule) {
	a := ev.bind(action, variables)
	for _, rule := range ev.rules.of(action) {
		if ev.applies(rule, a) {
			applying = append(applying, rule.Rule)
		}
	}
	return applying
}

// Outcomes returns, by rule, whether `when` holds, for the rules that would fail or answer otherwise if they
// were asked of a manifest with no template at hand. Given under [OutcomesKey], they make up for that.
func (ev *Evaluator) Outcomes(action rules.Action, variables Variables, manifest map[string]any) (outcomes map[string]bool) {
	later := maps.Clone(variables)
	later["object"] = manifest
	for _, rule := range ev.rules.of(action) {
		if rule.when == nil {
			continue
		}
		first, second := ev.With(ev.Object), &Evaluator{Ref: ev.Ref, clock: ev.clock, budget: ev.budget, rules: ev.rules}
		if holds := first.applies(rule, first.bind(action, variables)); holds != second.applies(rule, second.bind(action, later)) || second.err != nil {
			if outcomes == nil {
				outcomes = map[string]bool{}
			}
			outcomes[rule.Name] = holds
		}
	}
	return outcomes
}
