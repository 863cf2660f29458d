// Package expr compiles and evaluates single CEL expressions in Kubernetes' environment.
package expr

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/cel-go/cel"
	celast "github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/library"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

// The version is pinned, so that upgrading the library does not change the language.
var base = sync.OnceValue(func() *cel.Env {
	return environment.MustBaseEnvSet(version.MajorMinor(1, 34)).NewExpressionsEnv()
})

// uncounted has the part of that language which the built-in rules use. It does not count costs,
// which takes more time than the evaluation itself and cannot be switched off in Kubernetes' environment.
var uncounted = sync.OnceValue(func() *cel.Env {
	env, err := cel.NewEnv(cel.DefaultUTCTimeZone(true), cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(),
		ext.Strings(ext.StringsVersion(2)), ext.Sets(), ext.TwoVarComprehensions(), ext.Lists(ext.ListsVersion(3)), library.Lists(library.ListsVersion(0)))
	utilruntime.Must(err)
	return env
})

var envs sync.Map // by their base and their variables

// Scope is what an expression can read.
type Scope struct {
	Variables []rules.Variable
	// Named are the items of `variables` so far.
	Named []Named
	// Builtin is set for an expression that is part of the binary. It has the time limit, but no cost limit.
	Builtin bool
}

// Named is a compiled item of `variables`. Expr is nil if it has a fault, so that those who read it are still checked.
type Named struct {
	// Name is as expressions spell it.
	Name string
	*Expr
}

func (n Named) celType() *cel.Type {
	if n.Expr == nil {
		return cel.DynType
	}
	return n.gives
}

// Parse returns the syntax tree of an expression.
func Parse(text string) (*celast.AST, error) {
	parsed, issues := Scope{}.env().Parse(text)
	if err := issues.Err(); err != nil {
		return nil, err
	}
	return parsed.NativeRep(), nil
}

// DottedName returns the name that a.b spells in a parsed expression, as for an item of `variables`, or "".
func DottedName(e celast.Expr) string {
	selection := e.AsSelect()
	if e.Kind() != celast.SelectKind || selection.IsTestOnly() || selection.Operand().Kind() != celast.IdentKind {
		return ""
	}
	return selection.Operand().AsIdent() + "." + selection.FieldName()
}

func (s Scope) env() *cel.Env {
	var key strings.Builder
	fmt.Fprint(&key, s.Builtin)
	for _, v := range s.Variables {
		key.WriteString(v.Name + " " + string(v.Type) + ",")
	}
	if env, ok := envs.Load(key.String()); ok {
		return s.withNamed(env.(*cel.Env))
	}
	options := []cel.EnvOption{cel.CustomTypeAdapter(adapter{}), cel.ASTValidators(mixedLiterals{})}
	for _, v := range s.Variables {
		celType, known := celTypes[v.Type]
		if !known {
			panic(fmt.Sprintf("the variable %s has the unknown type %q", v.Name, v.Type))
		}
		options = append(options, cel.Variable(v.Name, celType))
		switch v.Type {
		case rules.TypeCopies:
			options = append(options, conditionsFunction)
		case rules.TypeClock:
			options = append(options, elapsedFunction...)
		}
	}
	language := base
	if s.Builtin {
		language = uncounted
	}
	env, err := language().Extend(options...)
	utilruntime.Must(err)
	envs.Store(key.String(), env)
	return s.withNamed(env)
}

// withNamed is not cached, as there is no bound on the names that rules come up with.
func (s Scope) withNamed(env *cel.Env) *cel.Env {
	if len(s.Named) == 0 {
		return env
	}
	env, err := env.Extend(slicesx.Map(s.Named, func(n Named) cel.EnvOption { return cel.Variable(n.Name, n.celType()) })...)
	utilruntime.Must(err)
	return env
}

var objectType = cel.MapType(cel.StringType, cel.DynType)

var celTypes = map[rules.Type]*cel.Type{
	rules.TypeBool: cel.BoolType, rules.TypeText: cel.StringType,
	rules.TypeTemplate: objectType, rules.TypeMarkedTemplate: objectType, rules.TypeManifest: objectType,
	rules.TypeCopy: objectType, rules.TypeStatus: objectType, rules.TypeCluster: objectType, rules.TypeHolder: objectType,
	rules.TypeVersionedTemplate: objectType, rules.TypeVersionedCopy: objectType, rules.TypeCopies: cel.ListType(objectType),
	rules.TypeInt: cel.IntType, rules.TypeNames: cel.ListType(cel.StringType), rules.TypeClock: clockType,
	rules.TypeData: cel.ListType(objectType), rules.TypeTakenAlong: cel.ListType(objectType),
	rules.TypeTaints: cel.ListType(objectType), rules.TypeReadiness: objectType, rules.TypeFailover: objectType, rules.TypeEviction: objectType,
	rules.TypeApp: objectType, rules.TypeAppAnywhere: objectType, rules.TypeAppName: objectType, rules.TypeEffect: objectType,
	rules.TypePolicies: cel.ListType(objectType), rules.TypeOverridePolicy: objectType,
	// CEL compares only dyn with null, and any rule may test policy != null.
	rules.TypePolicy: cel.DynType, rules.TypePolicyOrNull: cel.DynType, rules.TypeManagers: cel.DynType, rules.TypeMatch: cel.DynType,
	rules.TypeItemOfCopies: cel.DynType, rules.TypeNamespace: cel.DynType, rules.TypeEvictionOrNull: cel.DynType,
	// The times in maps are dyn, and a list must have items of one type.
	rules.TypeTime: cel.DynType,
}

// Result is the set of types that an expression may give.
type Result []*cel.Type

// What conditions, rank keys, names, counts and values give.
var (
	Text      = Result{cel.StringType}
	Count     = Result{cel.IntType}
	Value     Result     // anything that [JSON] takes
	Anything  = Result{} // for a variable, which keeps its type
	Condition = Result{cel.BoolType}
	Ordered   = Result{cel.BoolType, cel.IntType, cel.UintType, cel.DoubleType, cel.StringType, cel.TimestampType, cel.DurationType}
)

func (r Result) check(got ref.Type) error {
	if len(r) == 0 {
		return nil
	}
	names := make([]string, len(r))
	for i, t := range r {
		if t.TypeName() == got.TypeName() {
			return nil
		}
		names[i] = strings.TrimPrefix(t.TypeName(), "google.protobuf.")
	}
	return fmt.Errorf("the expression gives %s, not %s", got.TypeName(), strings.Join(names, " or "))
}

// Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	program cel.Program
	want    Result
	gives   *cel.Type
	loops   bool
	// Identifiers are the variables that it reads, and those of its loops.
	Identifiers []string
}

// Compile checks an expression. It reports each fault through errorf, with its line in text.
func (s Scope) Compile(text string, want Result, errorf func(line int, message string) error) (*Expr, error) {
	env := s.env()
	if want == nil {
		if _, issues := env.Parse(text); issues.Err() == nil {
			text = "dyn(" + text + "\n)" // See mixedLiterals.
		}
	}
	ast, issues, err := check(env, text)
	if err != nil {
		return nil, errorf(1, err.Error())
	}
	if issues.Err() != nil {
		var errs []error
		for _, issue := range issues.Errors() {
			errs = append(errs, errorf(issue.Location.Line(), s.explain(issue.Message, text)))
			if strings.HasPrefix(issue.Message, "Syntax error") {
				break // The rest follow from this one.
			}
		}
		return nil, errors.Join(errs...)
	}
	if err := want.check(ast.OutputType()); err != nil && !ast.OutputType().IsExactType(cel.DynType) {
		return nil, errorf(1, err.Error())
	}
	program, err := env.Program(ast, cel.EvalOptions(cel.OptOptimize), cel.InterruptCheckFrequency(celconfig.CheckFrequency))
	if err != nil {
		return nil, errorf(1, err.Error())
	}
	all := func(kind celast.ExprKind) []celast.NavigableExpr {
		return celast.MatchDescendants(celast.NavigateAST(ast.NativeRep()), celast.KindMatcher(kind))
	}
	return &Expr{
		program: program, want: want, gives: ast.OutputType(), loops: len(all(celast.ComprehensionKind)) > 0,
		Identifiers: slicesx.Map(all(celast.IdentKind), celast.NavigableExpr.AsIdent),
	}, nil
}

// check survives a panic in cel-go, as no rule may stop the controller. Its validator of literals has one.
func check(env *cel.Env, text string) (ast *cel.Ast, issues *cel.Issues, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("CEL's type checker crashed (%v); it does that on an optional item, such as [?x], whose type is not known", cause)
		}
	}()
	ast, issues = env.Compile(text)
	return ast, issues, nil
}

// explain adds to CEL's message about an unknown name which names there are.
func (s Scope) explain(message, text string) string {
	message = strings.TrimSuffix(message, " (in container '')")
	name, undeclared := strings.CutPrefix(message, "undeclared reference to ")
	if !undeclared {
		return message
	}
	if name == "'variables'" {
		return s.explainNamed(text)
	}
	names := slicesx.Map(s.Variables, func(v rules.Variable) string { return v.Name })
	hint := source.DidYouMean(strings.Trim(name, "'"), names)
	return fmt.Sprintf("%s (the variables here are %s)%s", message, strings.Join(names, ", "), hint)
}

// explainNamed says which item of `variables` an expression lacks. CEL knows each only by its whole name.
func (s Scope) explainNamed(text string) string {
	known := slicesx.Map(s.Named, func(n Named) string { return n.Name })
	for _, name := range rules.NamesRead(text) {
		name = rules.VariablesPrefix + name
		if !slices.Contains(known, name) {
			return name + " is not defined earlier in this rule or at the top of its file" + source.DidYouMean(name, known)
		}
	}
	return "an item of variables is read as variables.NAME"
}

// ErrCost is the failure of an expression that ran into Kubernetes' cost limit.
var ErrCost = fmt.Errorf("the expression exceeds the cost limit of %d", celconfig.PerCallLimit)

// timeLimit backs the cost limit up, as a request's deadline does in Kubernetes: cel-go takes quadratic
// time to count the cost of a long loop, and could need minutes to reach the limit. It can only make an answer unknown.
const timeLimit = 5 * time.Second

func (e *Expr) eval(variables cel.Activation) (ref.Val, *cel.EvalDetails, error) {
	if !e.loops {
		return e.program.Eval(variables)
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	defer cancel()
	value, details, err := e.program.ContextEval(ctx, variables)
	if ctx.Err() != nil {
		return nil, details, fmt.Errorf("%w, or its time limit of %s", ErrCost, timeLimit)
	}
	return value, details, err
}

// Eval returns a value of one of the types that Compile was given, and its cost. That of a built-in expression is 0.
func (e *Expr) Eval(variables cel.Activation) (ref.Val, uint64, error) {
	value, details, err := e.eval(variables)
	cost := ptr.Deref(details.ActualCost(), 0)
	if _, cancelled := errors.AsType[interpreter.EvalCancelledError](err); cancelled {
		return nil, cost, ErrCost
	}
	if err != nil {
		return nil, cost, err
	}
	return value, cost, e.want.check(value.Type())
}

// True evaluates a Condition.
func (e *Expr) True(variables cel.Activation) (bool, error) {
	value, _, err := e.Eval(variables)
	return value == types.True, err
}
