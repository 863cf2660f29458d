package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"tenure.dev/tenure/engine/internal/kinds"
	"tenure.dev/tenure/rules/fieldpath"
)

// call follows an operator or a function.
func (w walker) call(e ast.Expr, variables scope) value {
	call := e.AsCall()
	test := func(i int) value { return w.expect(call.Args()[i], variables, kinds.Bool) }
	switch call.FunctionName() {
	case operators.LogicalNot:
		return not(test(0))
	case operators.LogicalAnd:
		return and(test(0), test(1))
	case operators.LogicalOr:
		return or(test(0), test(1))
	case operators.Conditional:
		return choose(test(0), w.walk(call.Args()[1], variables), w.walk(call.Args()[2], variables))
	}
	var args []value
	if call.IsMemberFunction() {
		args = append(args, w.walk(call.Target(), variables))
	}
	for _, arg := range call.Args() {
		args = append(args, w.walk(arg, variables))
	}
	return w.apply(e, call.FunctionName(), args)
}

// apply returns what a function makes of its arguments, of which a receiver is the first.
func (w walker) apply(e ast.Expr, function string, args []value) value {
	result := value{shapes: anything, risks: risksOf(args)}
	switch function {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		return w.index(e, args[0], args[1], function != operators.Index)
	case operators.Equals:
		return w.equals(e, args[0], args[1])
	case operators.NotEquals:
		return not(w.equals(e, args[0], args[1]))
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		w.compare(e, args[0], args[1], "cannot be compared with")
	case operators.In:
		return w.in(e, args[0], args[1])
	case operators.Add:
		result.shapes = args[0].shapes.or(args[1].shapes...)
		if len(result.shapes.only(kinds.List)) < len(result.shapes) {
			result.shapes = anything
		}
		return result
	case "hasValue":
		result.ifTrue = args[0].present()
		return result
	case "orValue":
		return orValue(args[0], args[1])
	case "value":
		return unwrap(e, args[0])
	case "none":
		result.literal = absent{}
	}
	// Some other test of x.orValue(y), such as startsWith, is taken to be false of y.
	for _, arg := range args {
		if arg.fallback != nil {
			result.ifTrue = slices.Concat(result.ifTrue, arg.present())
		}
	}
	return result
}

// compare objects to two values that are surely of different types.
func (w walker) compare(e ast.Expr, a, b value, consequence string) {
	if b.optional || !a.optional && a.path == "" {
		a, b = b, a
	}
	switch {
	case b.optional || b.shapes.unknown():
	case a.optional:
		w.errorf(e, "%s is read with ?, so it is an optional and %s %s; add .orValue(…)", a.name(), consequence, b.shapes)
	case !a.shapes.mayBe(b.shapes.forms()...) && !b.shapes.mayBe(a.shapes.forms()...):
		w.errorf(e, "%s is %s, so it %s %s", a.name(), a.shapes, consequence, b.shapes)
	}
}

func (w walker) in(e ast.Expr, item, of value) value {
	lists := of.shapes.only(kinds.List)
	if name, ok := item.literal.(string); ok && len(lists) == 0 {
		return w.has(e, of, name)
	}
	if len(lists) == len(of.shapes) && !of.optional {
		element := value{shapes: lists.elements()}
		if of.path != "" {
			element.path = "an item of " + of.path
		}
		w.compare(e, item, element, "never equals")
	}
	result := condition(slices.Concat(item.risks, of.risks))
	if item.fallback != nil && slices.Contains(of.literals, item.fallback) {
		result.ifFalse = item.present()
	} else if item.fallback != nil {
		result.ifTrue = item.present()
	}
	if of.fallback != nil {
		result.ifTrue = slices.Concat(result.ifTrue, of.present())
	}
	return result
}

func (w walker) equals(e ast.Expr, a, b value) value {
	w.compare(e, a, b, "never equals")
	ofA, ofB := equal(a, b), equal(b, a)
	result := condition(slices.Concat(a.risks, b.risks))
	result.ifTrue, result.ifFalse = slices.Concat(ofA.ifTrue, ofB.ifTrue), slices.Concat(ofA.ifFalse, ofB.ifFalse)
	return result
}

func orValue(optional, fallback value) value {
	v := value{
		shapes: optional.shapes.or(fallback.shapes...), path: optional.path, hidden: optional.hidden,
		fallback: fallback.literal, risks: slices.Concat(optional.risks, fallback.risks),
	}
	switch fallback.literal {
	case false:
		v.ifTrue = optional.present()
	case true:
		v.ifFalse = optional.present()
	}
	return v
}

// unwrap is optional.value(), which fails just as a plain read does.
func unwrap(e ast.Expr, v value) value {
	v.optional = false
	if v.mark {
		v.risks = append(slices.Clone(v.risks), risk{v.path, e.ID(), fmt.Sprintf("value() fails where %s is absent; use orValue", v.path)})
	}
	return v
}

// risk is a read that fails if path is absent or null.
type risk struct {
	path    string
	node    int64
	message string
}

// guards are paths that are known to have a value.
type guards []string

// cover reports whether a path has a value, as it does if something below it has.
func (g guards) cover(path string) bool {
	return slices.ContainsFunc(g, func(guard string) bool {
		rest, ok := strings.CutPrefix(guard, path)
		return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// open returns the risks that the guards leave.
func (g guards) open(risks []risk) []risk {
	return slices.DeleteFunc(slices.Clone(risks), func(r risk) bool { return g.cover(r.path) })
}

// common returns what holds if one of two sets does.
func (g guards) common(other guards) guards {
	return slices.DeleteFunc(slices.Concat(g, other), func(path string) bool { return !g.cover(path) || !other.cover(path) })
}

// present returns what is known once the value is known to be there.
func (v value) present() guards {
	if v.path == "" {
		return nil
	}
	root, _, _ := strings.Cut(strings.ReplaceAll(v.path, "[", "."), ".")
	return guards{root, v.path}
}

func not(v value) value {
	result := condition(v.risks)
	result.ifTrue, result.ifFalse = v.ifFalse, v.ifTrue
	return result
}

// and lets each side guard the other, since in CEL a false on either side outweighs an error.
func and(a, b value) value {
	result := condition(slices.Concat(b.ifTrue.open(a.risks), a.ifTrue.open(b.risks)))
	result.ifTrue, result.ifFalse = slices.Concat(a.ifTrue, b.ifTrue), a.ifFalse.common(slices.Concat(a.ifTrue, b.ifFalse))
	return result
}

func or(a, b value) value { return not(and(not(a), not(b))) }

// choose is test ? a : b.
func choose(test, a, b value) value {
	result := value{
		shapes:   a.shapes.or(b.shapes...),
		optional: a.optional || b.optional,
		risks:    slices.Concat(test.risks, test.ifTrue.open(a.risks), test.ifFalse.open(b.risks)),
	}
	given := func(outcome bool, ofA, ofB guards) guards {
		ofA, ofB = slices.Concat(test.ifTrue, ofA), slices.Concat(test.ifFalse, ofB)
		switch {
		case a.literal == !outcome:
			return ofB
		case b.literal == !outcome:
			return ofA
		}
		return ofA.common(ofB)
	}
	result.ifTrue, result.ifFalse = given(true, a.ifTrue, b.ifTrue), given(false, a.ifFalse, b.ifFalse)
	return result
}

// equal is v == other, for what it tells of v.
func equal(v, other value) value {
	result := condition(nil)
	switch {
	case other.literal == absent{}:
		result.ifFalse = v.present()
	case other.literal == true && v.fallback == nil:
		result.ifTrue, result.ifFalse = v.ifTrue, v.ifFalse
	case other.literal == false && v.fallback == nil:
		result.ifTrue, result.ifFalse = v.ifFalse, v.ifTrue
	case v.fallback != nil && v.fallback == other.literal:
		result.ifFalse = v.present()
	case v.fallback != nil, v.optional:
		result.ifTrue = v.present()
	}
	return result
}

// isMarks reports whether a path is that of some object's labels or annotations.
func isMarks(path string) bool {
	return strings.HasSuffix(path, ".metadata.labels") || strings.HasSuffix(path, ".metadata.annotations")
}

// child returns the path of a key. What was computed has no path, and nor have its keys.
func child(path, key string) string {
	if path == "" {
		return ""
	}
	return fieldpath.Join(path, key)
}
