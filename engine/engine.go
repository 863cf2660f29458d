// Package engine turns compiled rules and a state into a plan. It has no
// client, clock or randomness: the controller carries plans out on API
// servers, and package dryrun in memory.
//
// [Engine.Plan] decides one template's claim, binding, placement and Works.
// [Engine.PlanWork] decides what one Work means for its member. Both give the
// writes to make, and a trace of the rules that asked for them. Neither changes
// its input, and results share memory with it, so treat both as read-only.
//
// Where Karmada does the planning, [Engine.PruneManifest], [Engine.RetainObserved]
// and [Engine.StaleMarks] ask the three kinds of rule that can still apply.
package engine

import (
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenure.dev/tenure/engine/internal/expr"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

// FieldManager is the name under which Tenure writes.
const FieldManager = "tenure"

// Engine is a compiled rule set. It is safe for concurrent use.
type Engine struct {
	set    *rules.Set
	rules  []*compiledRule
	byKind sync.Map // schema.GroupKind to rulesByAction
	// beside is the engine for the rules as they apply beside Karmada.
	beside func() *Engine
}

type rulesByAction map[rules.Action][]*compiledRule

type compiledRule struct {
	*rules.Rule
	when  *expr.Expr   // nil for always
	rank  []*expr.Expr // one for each of Rule.Rank
	where []*expr.Expr // one for each of Rule.Fields, nil for always
}

// Compile layers rule files over the built-in rules and compiles them. The
// error joins every fault in every file; [source.Errors] takes it apart.
func Compile(files ...source.File) (*Engine, error) {
	return compileSet(rules.Load(files...))
}

func compileSet(set *rules.Set, loadErr error) (*Engine, error) {
	e, errs := &Engine{set: set}, []error{loadErr}
	e.beside = sync.OnceValue(e.compileBeside)
	for i := range set.Rules {
		rule, err := compileRule(&set.Rules[i])
		errs = append(errs, err)
		if !rule.Disabled {
			e.rules = append(e.rules, rule)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return e, nil
}

func compileRule(rule *rules.Rule) (*compiledRule, error) {
	var errs []error
	compile := func(field string, e *rules.Expression, variables []string, want expr.Result) *expr.Expr {
		if e == nil || rule.Action == "" {
			return nil
		}
		compiled, err := expr.Compile(e.Text, variables, want, func(line int, message string) error {
			return e.Pos(line).Errorf("rule %q: %s: %s", rule.Name, field, message)
		})
		errs = append(errs, err)
		return compiled
	}
	variables := rule.Action.Variables()
	c := &compiledRule{Rule: rule, when: compile("when", rule.When, variables, expr.Condition)}
	for _, key := range rule.Rank {
		c.rank = append(c.rank, compile("rank", &key, variables, expr.Ordered))
	}
	for _, field := range rule.Fields {
		c.where = append(c.where, compile("where", field.Where, slices.Concat(variables, []string{"key", "value", "managers"}), expr.Condition))
	}
	return c, errors.Join(errs...)
}

// Rules returns the rules as they were written.
func (e *Engine) Rules() *rules.Set { return e.set }

// rulesFor sorts the rules out once for each kind, so that those for other kinds cost nothing.
func (e *Engine) rulesFor(kind schema.GroupKind) rulesByAction {
	if found, ok := e.byKind.Load(kind); ok {
		return found.(rulesByAction)
	}
	byAction := rulesByAction{}
	for _, rule := range e.rules {
		if rule.Match.Matches(kind) {
			byAction[rule.Action] = append(byAction[rule.Action], rule)
		}
	}
	e.byKind.Store(kind, byAction)
	return byAction
}
