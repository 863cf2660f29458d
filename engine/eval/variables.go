package eval

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/client-go/kubernetes/scheme"

	"tenure.dev/tenure/engine/expr"
	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/owners"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// Variables are the values of an action's variables, by name. Those of [ownVariables] can be left to the [Evaluator].
// A func() any is called if its variable is read.
type Variables map[string]any

var ownVariables = []string{"object", "original", "writers", "isCustom", "elapsed", rules.NamespaceObject}

// ManagersKey is no variable. Under it a stage that knows better than managedFields can give the [Managers] that answer `managers`.
const ManagersKey = " managers"

// Managers returns who wrote a match of a path.
type Managers func(fieldpath.Path, fieldpath.Match) []string

// OutcomesKey is no variable. Under it a stage can give what [Evaluator.Outcomes] returned. Those rules' `when` is not asked.
const OutcomesKey = " outcomes"

// DroppedKey is no variable either. Under it a stage can give the func(fieldpath.Match) bool that answers `dropped`, which is otherwise false.
const DroppedKey = " dropped"

// UndeclaredKey is no variable either. Under it a stage can give the places, as a []string, at which `declared` is false.
const UndeclaredKey = " undeclared"

// OnReadKey is no variable either. Under it a stage can give a func(variable string), which is told of each read of one that the stage has given.
const OnReadKey = " on read"

// activation gives CEL an action's variables, and those of the match at hand.
type activation struct {
	ev        *Evaluator
	variables Variables
	onRead    func(variable string) // may be nil
	path      fieldpath.Path
	match     fieldpath.Match
	// searched is the tree of the match. Few expressions read `managers`, so its ledger is made on demand.
	searched map[string]any
	ledger   *owners.Ledger
	specs    []podSpec // nil until a path starts with $pod

	// rule is the one whose expression runs, and named has the items of `variables` that have been read.
	rule  *compiledRule
	named map[*expr.Expr]ref.Val
}

func (*activation) Parent() cel.Activation { return nil }

func (a *activation) ResolveName(name string) (any, bool) {
	if value, ok := a.variables[name]; ok {
		if a.onRead != nil {
			a.onRead(name)
		}
		if onDemand, ok := value.(func() any); ok {
			return onDemand(), true
		}
		return value, true
	}
	switch name {
	case "object":
		return a.ev.Object, true
	case "original":
		return a.ResolveName("object")
	case rules.NamespaceObject:
		if a.ev.Namespace == nil {
			return types.NullValue, true
		}
		return a.ev.Namespace, true
	case "writers":
		return a.ev.writers(), true
	case "isCustom":
		return a.ev.isCustom(), true
	case "elapsed":
		return expr.Clock(a.ev.Elapsed), a.ev.clock != nil
	case "key":
		return a.match.Key(), true
	case "value":
		return a.match.Value, true
	case "managers":
		return a.managers(), true
	case "dropped":
		dropped, ok := a.variables[DroppedKey].(func(fieldpath.Match) bool)
		return ok && dropped(a.match), true
	case "declared":
		undeclared, _ := a.variables[UndeclaredKey].([]string)
		return !slices.Contains(undeclared, a.match.String()), true
	case "hubValue":
		value, _ := a.match.Get(a.ev.Object)
		return value, true
	}
	for _, v := range a.rule.named {
		if v.Name == name {
			return a.valueOf(v), true
		}
	}
	return nil, false
}

func (a *activation) object() map[string]any {
	value, _ := a.ResolveName("object")
	object, _ := value.(map[string]any)
	return object
}

// valueOf evaluates an item of `variables` once. Its failure is a CEL error, and so counts only where the value would have.
func (a *activation) valueOf(v expr.Named) ref.Val {
	if known, ok := a.named[v.Expr]; ok {
		return known
	}
	value, cost, err := v.Eval(a)
	a.ev.budget.cost += cost // Its time is part of the reader's, who also checks the budget.
	if err != nil {
		value = types.WrapErr(fmt.Errorf("%s: %w", v.Name, err))
	}
	if a.named == nil {
		a.named = map[*expr.Expr]ref.Val{}
	}
	a.named[v.Expr] = value
	return value
}

func (a *activation) managers() any {
	if a.ledger == nil {
		a.ledger = new(owners.LedgerOf(a.searched))
	}
	if a.ledger.Empty() {
		for ev := a.ev; ev != nil; ev = ev.parent {
			ev.unmanaged = ev.unmanaged || len(owners.Of(ev.Template)) == 0 // A binding is cleaned up without its own.
		}
		return types.NullValue
	}
	if managers, given := a.variables[ManagersKey].(Managers); given {
		return managers(a.path, a.match)
	}
	return a.ledger.Managers(a.match.Location, model.FieldManager)
}

// isCustom goes by the group first, as a later Kubernetes may have kinds that this client lacks.
func (ev *Evaluator) isCustom() bool {
	return !scheme.Scheme.IsGroupRegistered(ev.Ref.Group) && !kinds.Builtin(ev.Ref.GroupKind())
}

func (ev *Evaluator) writers() any {
	entries := owners.Of(ev.Template)
	if len(entries) == 0 {
		return types.NullValue
	}
	writers := []string{}
	for _, entry := range entries {
		if entry.Manager() != model.FieldManager && entry.Subresource() != "status" {
			writers = append(writers, entry.Manager())
		}
	}
	slices.Sort(writers)
	return slices.Compact(writers)
}

// bind fails if a stage has left out a variable of the action's row, whether or not today's rules read it.
func (ev *Evaluator) bind(action rules.Action, variables Variables) *activation {
	if all := ev.rules.of(action); len(all) > 0 {
		for _, v := range all[0].variables {
			if _, given := variables[v.Name]; !given && !slices.Contains(ownVariables, v.Name) {
				ev.Fail(all[0].Rule, all[0].Pos, fmt.Sprintf("%s was evaluated without the variable %s; this is a bug in Tenure", action, v.Name))
			}
		}
	}
	onRead, _ := variables[OnReadKey].(func(string))
	return &activation{ev: ev, variables: variables, onRead: onRead}
}
