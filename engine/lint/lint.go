// Package lint finds, without a cluster, what would make a rule that compiles
// fail or match nothing. It follows expressions and paths through the schemas
// of Kubernetes' own kinds, of policies and Clusters, and of given CRDs.
//
// It says nothing about a value whose schema it lacks, and where a value can
// have several schemas, it objects only to what fits none of them.
package lint

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
	"tenure.dev/tenure/rules/source"
)

// Severity says how sure a finding is.
type Severity string

// An Error surely fails or matches nothing. A Warning only may.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one thing that is wrong, or may be. Rule is empty if it is about a whole file.
type Finding struct {
	Severity Severity `json:"severity"`
	source.Position
	Rule    string `json:"rule,omitempty"`
	Message string `json:"message"`
}

// String returns the position, the rule and the message.
func (f Finding) String() string {
	if f.Rule == "" {
		return f.Errorf("%s", f.Message).Error()
	}
	return f.Errorf("rule %q: %s", f.Rule, f.Message).Error()
}

// Linter checks rules against schemas. It is safe for concurrent use.
type Linter struct {
	catalog kinds.Catalog
}

// New returns a Linter that also knows the kinds that CRDs in the files define.
// It passes over other documents. The error joins every fault found.
func New(crds ...source.File) (*Linter, error) {
	l, found := &Linter{}, false
	var errs []error
	for _, file := range crds {
		docs, err := source.Parse(file)
		errs = append(errs, err)
		for _, doc := range docs {
			if doc.Field("kind").Value != kinds.CRD.Kind {
				continue
			}
			found = true
			if err := l.learn(doc); err != nil {
				errs = append(errs, doc.Errorf("not a valid %s: %v", kinds.CRD.Kind, err))
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if len(crds) > 0 && !found {
		return nil, source.Position{File: crds[0].Name}.Errorf("no %s is among the files given as CRDs", kinds.CRD.Kind)
	}
	return l, nil
}

func (l *Linter) learn(doc source.Node) error {
	if version := kinds.CRD.Group + "/v1"; doc.Field("apiVersion").Value != version {
		return fmt.Errorf("apiVersion must be %s", version)
	}
	tree, _ := doc.Value.(map[string]any)
	if err := l.catalog.Learn(&unstructured.Unstructured{Object: tree}); err != nil {
		return err
	}
	group, _ := doc.At("spec.group").Value.(string)
	kind, _ := doc.At("spec.names.kind").Value.(string)
	if group == "" || kind == "" {
		return errors.New("it needs spec.group and spec.names.kind")
	}
	_, err := l.catalog.Shapes(schema.GroupKind{Group: group, Kind: kind})
	return err
}

// Check returns the findings about the operator's rules in force, and the set's own warnings, by file and line.
func (l *Linter) Check(e *engine.Engine) []Finding {
	var all []Finding
	for _, w := range e.Rules().Warnings {
		all = append(all, Finding{Severity: Warning, Position: w.Position, Message: w.Message})
	}
	words := vocabularies(e.Rules())
	for _, rule := range e.Rules().Rules {
		if !rule.Disabled && !rule.Builtin {
			c := checker{Rule: rule, set: e.Rules(), catalog: &l.catalog, words: words}
			c.check()
			all = append(all, c.findings...)
		}
	}
	slices.SortStableFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return all
}

// checker checks one rule.
type checker struct {
	rules.Rule
	set      *rules.Set
	catalog  *kinds.Catalog
	words    map[string]*vocabulary
	findings []Finding
}

func (c *checker) report(severity Severity, pos source.Position, format string, args ...any) {
	if f := (Finding{severity, pos, c.Name, fmt.Sprintf(format, args...)}); !slices.Contains(c.findings, f) {
		c.findings = append(c.findings, f)
	}
}

func (c *checker) check() {
	object := c.matched()
	variables := variablesOf(c.Action, object, c.matchesOnlyNamespaced())
	for _, v := range c.Variables {
		name := rules.VariablesPrefix + v.Name
		w, root := c.walker(name, v.Expression)
		variables[name] = w.walk(root, variables)
	}
	var given guards
	if c.When != nil {
		given = c.expression("when", *c.When, variables, nil, kinds.Bool).ifTrue
	}
	if c.Message != nil {
		c.expression("message", *c.Message, variables, given, kinds.Text)
	}
	if c.WaitsFor != nil {
		c.expression("waitsFor", *c.WaitsFor, variables, nil, kinds.Text)
	}
	for _, key := range c.Keys {
		c.expression(string(c.Action), key, variables, nil, kinds.Bool, kinds.Number, kinds.Text)
	}
	for _, field := range c.Fields {
		c.field(field, object, variables, given)
	}
	if c.Replicas != nil {
		c.replicas(object, variables, given)
	}
	for _, pod := range c.Pods {
		c.podPaths(pod, object)
	}
}

// field checks a path, and the expressions about its matches.
func (c *checker) field(field rules.Field, object shapes, variables scope, given guards) {
	action, name := c.Action.Definition(), "to"
	var found shapes
	if action.Shape == rules.ShapeStatus || action.Shape == rules.ShapeReferences {
		found = c.path(field, object)
	} else {
		found = c.editedPath(field, object)
	}
	variables = variables.with("key", valueOf(kinds.Text)).with("value", value{shapes: found, path: "value"})
	given = slices.Concat(given, matchedAt(action, field.Path))
	if field.Where != nil {
		given = slices.Concat(given, c.expression("where", *field.Where, variables, given, kinds.Bool).ifTrue)
	}
	want := found.forms()
	if action.Shape == rules.ShapeReferences {
		c.dependency(field, found)
		// What a pod needs is written once for many kinds, and few of them have the exception.
		if field.Except != nil && !field.Path.Under(rules.Pod) {
			c.path(rules.Field{Path: field.Except, Pos: field.Pos}, object)
		}
		name = "name"
		want = []kinds.Form{kinds.Text}
	} else if found.unknown() || slices.Contains(want, kinds.Scalar) {
		want = []kinds.Form{kinds.Map, kinds.List, kinds.Text, kinds.Number, kinds.Bool}
	}
	if field.To != nil {
		c.expression(name, *field.To, variables, given, want...)
	}
}

// matchedAt returns what is known to be there once a path has a match.
func matchedAt(action rules.Definition, path fieldpath.Path) (known guards) {
	for i, step := range path {
		// A value's path may be about to be created, but only after its last wildcard.
		if action.Shape != rules.ShapeValues || step.Kind == fieldpath.Every || step.Kind == fieldpath.Pair {
			known = guards{action.PathsIn + "." + path[:i+1].String()}
		}
		if i == len(path)-1 && (step.Kind == fieldpath.Pair || step.Kind == fieldpath.Item) {
			known = append(known, child("value", step.Name))
		}
	}
	return known
}
