// Package eval asks the rules. In go an action and the values of its variables; out comes a
// decision, the places that paths match, the values for them, or an order. It knows no action by name: what each
// takes is in the table of package rules.
package eval

import (
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenure.dev/tenure/engine/expr"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
)

// Program is a compiled rule set. It is safe for concurrent use.
type Program struct {
	Set *rules.Set
	// Altered has, for each action of which a built-in rule is replaced or disabled, a hash of how.
	Altered map[rules.Action]string

	// ReadsNamespace is set if a rule in force needs [Evaluator.Namespace].
	ReadsNamespace bool

	own    map[string]*compiledRule // the operator's rules, by name
	byKind sync.Map                 // schema.GroupKind to rulesByAction
	watch  Watcher
}

// rulesByAction compiles the built-in rules of an action when that is first asked, as most runs of the CLI need few.
type rulesByAction map[rules.Action]func() []*compiledRule

func (r rulesByAction) of(action rules.Action) []*compiledRule {
	if get, ok := r[action]; ok {
		return get()
	}
	return nil
}

type compiledRule struct {
	*rules.Rule
	variables []rules.Variable
	named     []expr.Named // one for each of Rule.Variables
	when      *expr.Expr   // nil for always
	message   *expr.Expr   // nil for none
	waitsFor  *expr.Expr   // likewise
	count     *expr.Expr   // likewise
	keys      []*expr.Expr // one for each of Rule.Keys
	where     []*expr.Expr // one for each of Rule.Fields, nil for always
	to        []*expr.Expr // likewise, nil for none
	reads     []string     // the identifiers in all of them
}

// Compile compiles a set. The error joins every fault in every rule of the operator's, disabled ones too.
func Compile(set *rules.Set) (*Program, error) {
	p := &Program{Set: set, Altered: map[rules.Action]string{}, own: map[string]*compiledRule{}}
	var errs []error
	for i := range set.Rules {
		rule := &set.Rules[i]
		if rule.Replaces || rule.Builtin && rule.Disabled {
			p.Altered[rule.Action] = tree.Hash([]any{p.Altered[rule.Action], rule.Name, rule.Disabled, rule.Written})
		}
		if rule.Builtin {
			p.ReadsNamespace = p.ReadsNamespace || rule.Reads(rules.NamespaceObject)
			continue
		}
		compiled, err := compileRule(rule)
		errs = append(errs, err)
		p.own[rule.Name] = compiled
		p.ReadsNamespace = p.ReadsNamespace || !rule.Disabled && slices.Contains(compiled.reads, rules.NamespaceObject)
	}
	return p, errors.Join(errs...)
}

// builtins has each built-in rule that was compiled, by its position. They never change, and are most of the cost of a reload.
var builtins sync.Map

// compileBuiltin compiles a rule that is part of the binary. A test compiles them all, so none has a fault.
func compileBuiltin(rule *rules.Rule) *compiledRule {
	known, ok := builtins.Load(rule.Pos)
	if !ok {
		compiled, err := compileRule(rule)
		utilruntime.Must(err)
		known, _ = builtins.LoadOrStore(rule.Pos, compiled)
	}
	compiled := *known.(*compiledRule)
	compiled.Rule = rule
	return &compiled
}

func compileRule(rule *rules.Rule) (*compiledRule, error) {
	c := &compiledRule{Rule: rule, variables: rule.Action.Definition().Variables}
	if rule.Action == "" {
		return c, nil
	}
	var errs []error
	compile := func(field string, e *rules.Expression, want expr.Result, more ...rules.Variable) *expr.Expr {
		if e == nil {
			return nil
		}
		scope := expr.Scope{Variables: slices.Concat(c.variables, more), Named: c.named, Builtin: rule.Builtin}
		compiled, err := scope.Compile(e.Text, want, func(line int, message string) error {
			return e.Pos(line).Errorf("rule %q: %s: %s", rule.Name, field, message)
		})
		if err != nil {
			errs = append(errs, err)
			return nil
		}
		c.reads = append(c.reads, compiled.Identifiers...)
		return compiled
	}
	for _, v := range rule.Variables {
		name := rules.VariablesPrefix + v.Name
		compiled := compile(name, &v.Expression, expr.Anything)
		c.named = append(c.named, expr.Named{Name: name, Expr: compiled})
	}
	c.when = compile("when", rule.When, expr.Condition)
	c.message = compile("message", rule.Message, expr.Text)
	c.waitsFor = compile("waitsFor", rule.WaitsFor, expr.Text)
	if rule.Replicas != nil {
		c.count = compile("count", rule.Replicas.Count, expr.Count)
	}
	ofKeys := expr.Ordered
	if rule.Action.Definition().Shape == rules.ShapeNames {
		ofKeys = expr.Text
	}
	for _, key := range rule.Keys {
		c.keys = append(c.keys, compile(string(rule.Action), &key, ofKeys))
	}
	name, want := "to", expr.Value
	if rule.Action.Definition().Shape == rules.ShapeReferences {
		name = "name"
		want = expr.Text
	}
	for _, field := range rule.Fields {
		c.where = append(c.where, compile("where", field.Where, expr.Condition, rule.Action.MatchVariables()...))
		c.to = append(c.to, compile(name, field.To, want, rule.Action.MatchVariables()...))
	}
	return c, errors.Join(errs...)
}

// For returns an evaluator of the rules for one object, given its [tree.View].
func (p *Program) For(ref model.Ref, object map[string]any) *Evaluator {
	return &Evaluator{Ref: ref, Object: object, set: p.Set, rules: p.rulesFor(ref.GroupKind()), watch: p.watch, budget: &budget{}}
}

// rulesFor sorts the rules out once for each kind, so that those for other kinds cost nothing.
func (p *Program) rulesFor(kind schema.GroupKind) rulesByAction {
	if found, ok := p.byKind.Load(kind); ok {
		return found.(rulesByAction)
	}
	matching := map[rules.Action][]*rules.Rule{}
	for i := range p.Set.Rules {
		if rule := &p.Set.Rules[i]; !rule.Disabled && rule.Match.Matches(kind) {
			matching[rule.Action] = append(matching[rule.Action], rule)
		}
	}
	for _, rule := range p.Set.Library(kind) {
		matching[rule.Action] = append(matching[rule.Action], &rule)
	}
	byAction := rulesByAction{}
	for action, all := range matching {
		byAction[action] = sync.OnceValue(func() []*compiledRule { return slicesx.Map(all, p.compiled) })
	}
	p.byKind.Store(kind, byAction)
	return byAction
}

func (p *Program) compiled(rule *rules.Rule) *compiledRule {
	if rule.Builtin {
		return compileBuiltin(rule)
	}
	return p.own[rule.Name]
}
