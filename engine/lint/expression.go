package lint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenure.dev/tenure/engine/expr"
	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/rules"
)

// value is what is known of an expression's result without evaluating it.
type value struct {
	shapes shapes
	// path is where the value was read, such as object.spec.replicas, or empty if it was computed.
	path string
	// hidden says, for the paths that its variable lacks in spite of the schema, why.
	hidden map[string]string
	// optional is set for a CEL optional, whose content shapes then describes. Reading from one never fails.
	optional bool
	// nullable is set for a policy that may be null, and doubtful for a key that may be absent, or an optional that has passed one.
	nullable, doubtful bool
	// words are all that a text, or an item of a list, can be. It is nil if that is not known.
	words *vocabulary
	// literal is a constant's value, and fallback the constant that orValue gives for an absent path.
	literal, fallback any
	// literals are the constants in a list that is written out.
	literals []any

	// risks are the reads in the expression that it does not guard itself.
	risks []risk
	// ifTrue and ifFalse are what follows from each outcome of a condition.
	ifTrue, ifFalse guards
	// ofItems is what a filter has made sure of in each item of a list, as paths that start with [*].
	ofItems guards
}

// absent is the literal of null and of optional.none().
type absent struct{}

// empty is the literal of [] and of {}.
type empty struct{}

func valueOf(form kinds.Form) value { return value{shapes: shapes{{Form: form}}} }

func condition(risks []risk) value { return value{shapes: shapes{{Form: kinds.Bool}}, risks: risks} }

func (v value) name() string { return cmp.Or(v.path, "the value") }

// walker follows one expression from its leaves up.
type walker struct {
	report func(severity Severity, node int64, message string)
	// words are by the path of the value that can be only those.
	words map[string]*vocabulary
}

// expression checks an expression that is evaluated only if given holds, and must have one of the wanted forms.
func (c *checker) expression(field string, e rules.Expression, variables scope, given guards, want ...kinds.Form) value {
	w, root := c.walker(field, e)
	result := w.expect(root, variables, want...)
	for _, r := range outermost(given.open(result.risks)) {
		w.report(Warning, r.node, r.message)
	}
	return result
}

// walker returns one that reports on an expression, and the expression's root.
func (c *checker) walker(field string, e rules.Expression) (walker, ast.Expr) {
	parsed, err := expr.Parse(e.Text)
	utilruntime.Must(err) // The engine has compiled it.
	report := func(severity Severity, node int64, message string) {
		c.report(severity, e.Pos(parsed.SourceInfo().GetStartLocation(node).Line()), "%s: %s", field, message)
	}
	return walker{report: report, words: c.words}, parsed.Expr()
}

// readAt returns an item of `variables` as if it were written out where it is read. Only there is it known what guards it.
func (v value) readAt(e ast.Expr) value {
	v.risks = slices.Clone(v.risks)
	for i := range v.risks {
		v.risks[i].node = e.ID()
	}
	return v
}

func (w walker) errorf(e ast.Expr, format string, args ...any) {
	w.report(Error, e.ID(), fmt.Sprintf(format, args...))
}

func (w walker) expect(e ast.Expr, variables scope, want ...kinds.Form) value {
	v := w.walk(e, variables)
	if !v.shapes.mayBe(want...) {
		w.errorf(e, "%s is %s, not %s", v.name(), v.shapes, either(want))
	}
	return v
}

func (w walker) walk(e ast.Expr, variables scope) value {
	switch e.Kind() {
	case ast.IdentKind:
		if v, ok := variables[e.AsIdent()]; ok {
			v.words = cmp.Or(v.words, w.words[v.path])
			return v
		}
	case ast.LiteralKind:
		return literal(e)
	case ast.SelectKind:
		if v, ok := variables[expr.DottedName(e)]; ok {
			return v.readAt(e)
		}
		s := e.AsSelect()
		if s.IsTestOnly() {
			return w.has(e, w.walk(s.Operand(), variables), s.FieldName())
		}
		return w.field(e, w.walk(s.Operand(), variables), s.FieldName(), false)
	case ast.CallKind:
		return w.call(e, variables)
	case ast.ComprehensionKind:
		return w.comprehension(e, variables)
	case ast.ListKind:
		if e.AsList().Size() == 0 {
			return value{literal: empty{}}
		}
		var list value
		for _, item := range e.AsList().Elements() {
			v := w.walk(item, variables)
			if v.optional {
				v.shapes = anything // A shape cannot say that it is optional.
			}
			list.shapes = list.shapes.or(v.shapes.listed()...)
			list.risks = slices.Concat(list.risks, v.risks)
			list.literals = append(list.literals, v.literal)
		}
		return list
	case ast.MapKind:
		if e.AsMap().Size() == 0 {
			return value{literal: empty{}} // It adds no shape to those of x in x.orValue({}).
		}
		var parts []value
		for _, entry := range e.AsMap().Entries() {
			parts = append(parts, w.walk(entry.AsMapEntry().Key(), variables), w.walk(entry.AsMapEntry().Value(), variables))
		}
		return value{shapes: anything, risks: risksOf(parts)}
	}
	return value{shapes: anything}
}

func risksOf(parts []value) (risks []risk) {
	for _, part := range parts {
		risks = append(risks, part.risks...)
	}
	return risks
}

func literal(e ast.Expr) value {
	switch constant := e.AsLiteral(); constant.(type) {
	case types.String:
		return value{shapes: shapes{{Form: kinds.Text}}, literal: constant.Value()}
	case types.Bool:
		return value{shapes: shapes{{Form: kinds.Bool}}, literal: constant.Value()}
	case types.Int, types.Uint, types.Double:
		return value{shapes: shapes{{Form: kinds.Number}}, literal: constant.Value()}
	case types.Null:
		return value{shapes: anything, literal: absent{}}
	}
	return value{shapes: anything}
}

// field reads a key. If safe is set, its absence is no failure.
func (w walker) field(e ast.Expr, of value, name string, safe bool) value {
	lacking := isMarks(of.path) || of.path != "" && of.shapes.mayLack(name)
	v := value{
		path: child(of.path, name), hidden: of.hidden, optional: safe || of.optional,
		doubtful: lacking || of.optional && of.doubtful, risks: slices.Clone(of.risks),
	}
	v.words = w.words[v.path]
	var err error
	v.shapes, err = of.shapes.field(of.name(), name)
	if err != nil {
		w.errorf(e, "%v", err)
	} else if why := of.hidden[v.path]; why != "" {
		w.errorf(e, "%s is never set: %s", v.path, why)
	} else if lacking && !v.optional {
		v.risks = append(v.risks, risk{v.path, e.ID(), fmt.Sprintf("this fails where %s lacks %q; %s", of.path, name, guardFor(of.path, name, v.shapes))})
	}
	if of.nullable && !v.optional {
		where := cmp.Or(nullWhere[of.path], "on an unclaimed object")
		v.risks = append(v.risks, risk{of.path, e.ID(), fmt.Sprintf("this fails %s, where %s is null; test for %[2]s != null", where, of.path)})
	}
	return v
}

// nullWhere says when a variable is null, if that is not for lack of a claim.
var nullWhere = map[string]string{
	rules.NamespaceObject: "on an object that is in no namespace",
	"copy":                "in a cluster that does not have the object",
	"eviction":            "in a cluster that the object was not evicted from",
}

// has tests for a key, with has() or with in.
func (w walker) has(e ast.Expr, of value, name string) value {
	field := w.field(e, of, name, true)
	v := condition(field.risks)
	v.ifTrue = field.present()
	return v
}

// index reads of[key].
func (w walker) index(e ast.Expr, of, key value, safe bool) value {
	if name, ok := key.literal.(string); ok {
		return w.field(e, of, name, safe)
	}
	v := value{shapes: of.shapes.elements(), optional: safe || of.optional, risks: slices.Concat(of.risks, key.risks)}
	if position, ok := key.literal.(int64); ok && of.path != "" {
		v.path = fmt.Sprintf("%s[%d]", of.path, position)
		if !of.shapes.mayBe(kinds.List) {
			w.errorf(e, "%s is %s, not a list", of.path, of.shapes)
			v.shapes = anything
		}
	}
	return v
}
