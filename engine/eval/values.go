package eval

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/expr"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// Value is what a rule gives for a place. Its Match has the new value.
type Value struct {
	Match
	Field *rules.Field
	// Skip is set for optional.none(): the place stays as it is, also against a rule that this one outranks.
	Skip bool
}

// Names returns the text at each of the action's paths that is wanted, or what the field's expression makes of it.
func (ev *Evaluator) Names(action rules.Action, variables Variables, object map[string]any, wanted func(*rules.Field) bool) (names []Value) {
	excepted := map[*rules.Field]sets.Set[string]{}
	ev.visit(action, variables, object, wanted, fieldpath.Path.Find, func(rule *compiledRule, i int, a *activation) {
		v := Value{Match: Match{a.match, rule.Rule}, Field: &rule.Fields[i]}
		if v.Field.To != nil {
			name, _ := ev.eval(rule, v.Field.To, rule.to[i], a).(types.String)
			v.Value = string(name)
		}
		if v.Field.Except != nil && excepted[v.Field] == nil {
			excepted[v.Field] = a.textsAt(v.Field.Except)
		}
		if name, isText := v.Value.(string); !isText && v.Value != nil {
			ev.Fail(rule.Rule, v.Field.Pos, fmt.Sprintf("%s is not text, and so names nothing", v.Location))
		} else if name != "" && !excepted[v.Field].Has(name) {
			names = append(names, v)
		}
	})
	return names
}

func (a *activation) textsAt(path fieldpath.Path) sets.Set[string] {
	texts := sets.New[string]()
	for _, match := range a.matches(path, fieldpath.Path.Find) {
		if text, ok := match.Value.(string); ok {
			texts.Insert(text)
		}
	}
	return texts
}

// Values returns what the action's rules give for places in a tree. A rule whose match names the kind outranks
// one whose match does not, and any of an operator's outranks the library. Any other two values for one place are a failure, so the order of rules cannot matter.
func (ev *Evaluator) Values(action rules.Action, variables Variables, object map[string]any) []Value {
	var general, specific, operators, library []Value
	ev.visit(action, variables, object, EveryField, fieldpath.Path.Targets, func(rule *compiledRule, i int, a *activation) {
		v := ev.value(rule, i, a)
		switch {
		case rule.Library:
			library = append(library, v)
		case outranks(rule.Rule):
			specific = append(specific, v)
		default:
			general = append(general, v)
		}
		if !rule.Builtin {
			operators = append(operators, v)
		}
	})
	if len(library) > 0 && len(operators) > 0 { // A release may add a rule after the operator has written theirs.
		library = slices.DeleteFunc(library, coveredBy(operators, object))
	}
	specific = append(specific, library...)
	if len(general) > 0 && len(specific) > 0 {
		general = slices.DeleteFunc(general, coveredBy(specific, object))
	}
	ev.checkAgreement(general, object)
	ev.checkAgreement(specific, object)
	return append(general, specific...)
}

func outranks(rule *rules.Rule) bool { return len(rule.Match.Kinds) > 0 || rule.Library }

func (ev *Evaluator) value(rule *compiledRule, i int, a *activation) Value {
	v := Value{Match: Match{a.match, rule.Rule}, Field: &rule.Fields[i]}
	result := ev.eval(rule, v.Field.To, rule.to[i], a)
	if optional, ok := result.(*types.Optional); ok && optional.HasValue() {
		result = optional.GetValue()
	} else if ok || result == nil {
		v.Skip = true
		return v
	}
	var err error
	v.Value, err = expr.JSON(result)
	if err != nil {
		ev.Fail(rule.Rule, v.Field.To.Pos(1), fmt.Sprintf("%s: %v", v.Location, err))
	}
	// A new item has to carry the key by which the path knows it.
	if item, isMap := v.Value.(map[string]any); isMap && v.Location[len(v.Location)-1].By != "" {
		if last := v.Location[len(v.Location)-1]; item[last.By] == nil {
			item[last.By] = last.Key
		}
	}
	return v
}

// coveredBy returns a test for a value that lies at or within the place of one of the others. Paths can
// spell one place in several ways, so it marks the places in the tree and looks for the marks.
func coveredBy(others []Value, object map[string]any) func(Value) bool {
	type taken struct{}
	marks := make([]fieldpath.Match, len(others))
	for i, other := range others {
		marks[i] = fieldpath.Match{Location: other.Location, Value: taken{}}
		if last := other.Location[len(other.Location)-1]; last.By != "" {
			marks[i].Value = map[string]any{last.By: last.Key, "": taken{}} // The item must still be found by its key.
		}
	}
	marked := fieldpath.NewReader(fieldpath.SetAll(object, marks))
	return func(v Value) bool {
		for i := range v.Location {
			found, _ := marked.Get(v.Location[:i+1])
			if item, isMap := found.(map[string]any); isMap {
				found = item[""]
			}
			if _, covered := found.(taken); covered {
				return true
			}
		}
		return false
	}
}

// checkAgreement sets all the values, and looks for one that did not stick.
func (ev *Evaluator) checkAgreement(values []Value, object map[string]any) {
	values = slices.DeleteFunc(slices.Clone(values), func(v Value) bool { return v.Skip })
	if len(values) < 2 || ev.err != nil {
		return
	}
	holds := func(object fieldpath.Reader, v Value) bool {
		found, ok := object.Get(v.Location)
		return !ok && v.Value == nil || reflect.DeepEqual(found, v.Value)
	}
	result := fieldpath.NewReader(Set(object, values))
	for _, v := range values {
		if holds(result, v) {
			continue
		}
		alone := tree.With(object, v.Location, v.Value)
		if !holds(fieldpath.NewReader(alone), v) {
			continue // It changes the key by which its own item is known.
		}
		for _, other := range values {
			if !holds(fieldpath.NewReader(tree.With(alone, other.Location, other.Value)), v) {
				ev.Fail(v.Rule, v.Field.Pos, fmt.Sprintf("rule %q gives another value for %s", other.Rule.Name, v.Location))
				return
			}
		}
	}
}

// Set returns a tree with values in it.
func Set(object map[string]any, values []Value) map[string]any {
	var general, specific []fieldpath.Match
	for _, v := range values {
		switch {
		case v.Skip:
		case outranks(v.Rule):
			specific = append(specific, v.Match.Match)
		default:
			general = append(general, v.Match.Match)
		}
	}
	return fieldpath.SetAll(fieldpath.SetAll(object, general), specific)
}

// Edit returns a value as the trace has it.
func (v Value) Edit() model.Edit { return Edits([]Match{v.Match})[0] }
