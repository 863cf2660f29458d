package lint_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"tenure.dev/tenure/engine/scenario"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

const (
	ruleSetSchema  = "ruleset.schema.json"
	scenarioSchema = "scenario.schema.json"
)

func jsonSchema(t *testing.T, location string) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../../docs/schemas/" + location)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestJSONSchemasAcceptShippedFiles(t *testing.T) {
	docs := shipped(t)
	for kind, location := range map[string]string{rules.Kind: ruleSetSchema, scenario.Kind: scenarioSchema} {
		schema := jsonSchema(t, location)
		for _, doc := range docs[kind] {
			if err := schema.Validate(doc.Value); err != nil {
				t.Errorf("%s: %v", doc.Pos(), err)
			}
		}
	}
}

// agree checks that a JSON Schema and the parser both accept, or both refuse, each text.
func agree(t *testing.T, location, prefix string, parse func(text string) error, valid map[string]bool) {
	schema := jsonSchema(t, location)
	for text, want := range valid {
		var tree any
		if err := yaml.Unmarshal([]byte(prefix+text), &tree); err != nil {
			t.Fatal(err)
		}
		if schemaErr, parseErr := schema.Validate(tree), parse(prefix+text); (schemaErr == nil) != want || (parseErr == nil) != want {
			t.Errorf("%s: want valid = %t\nschema: %v\nparser: %v", text, want, schemaErr, parseErr)
		}
	}
}

func TestRuleSetSchemaAgreesWithParser(t *testing.T) {
	agree(t, ruleSetSchema, header+"- ", func(text string) error {
		_, err := rules.Load(source.File{Name: "r.yaml", Data: []byte(text)})
		return err
	}, map[string]bool{
		"{name: events, disabled: true}":                                             true,
		"{name: a, disabled: true, claim: deny}":                                     true,
		"{name: a, when: true, prune: [a, {path: b, where: c}]}":                     true,
		"{name: a, match: {namespaces: [shop]}, set: [{path: b, to: c, where: d}]}":  true,
		"{name: a, status: [{path: status.b, to: c, keep: final, finalTypes: [D]}]}": true,
		"{name: a, status: [{path: status.b, to: c, keep: final, finalTypes: []}]}":  false,
		"{name: a, status: [{path: status.b, to: c, finalTypes: [D]}]}":              false,
		"{name: a, status: [{path: status.b, to: c, keep: first}]}":                  true,
		"{name: a, depends: [{apiVersion: v1, kind: Secret, path: b}]}":              true,
		"{name: a, match: {namespaces: ['team-*']}, healthy: deny}":                  false,
		"{name: a, set: [b]}":                                      false,
		"{name: a, set: [{path: b}]}":                              false,
		"{name: a, status: [{path: spec.b, to: c}]}":               false,
		"{name: a, status: [{path: status.b, to: c, keep: last}]}": false,
		"{name: a, depends: [{kind: Secret, path: b}]}":            false,
		"{name: a}":                                             false,
		"{name: events, disabled: false}":                       false,
		"{claim: deny}":                                         false,
		"{name: a b, claim: deny}":                              false,
		"{name: a, claim: maybe}":                               false,
		"{name: a, claim: deny, place: deny}":                   false,
		"{name: a, disabled: true, claim: deny, place: deny}":   false,
		"{name: a, claim: deny, when2: b}":                      false,
		"{name: a, claim: deny, when: ''}":                      false,
		"{name: a, claim: deny, match: {apiGroups: [apps/v1]}}": false,
		"{name: a, prune: []}":                                  false,
		"{name: a, prune: [.spec]}":                             false,
		"{name: a, prune: [{where: b}]}":                        false,
		"{name: a, replicas: {podSpec: b}}":                     false,
		"{name: a, replicas: {count: 1}}":                       true,
		"{name: a, replicas: {count: 1, path: b}}":              false,
		"{name: a, replicas: {count: 1, divisible: true}}":      false,
		"{name: policy-order, rank: [a], when: b}":              false,
	})
}

func TestScenarioSchemaAgreesWithParser(t *testing.T) {
	const object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	const expect = "expect: [{absent: " + object + "}]"
	agree(t, scenarioSchema, "apiVersion: tenure.dev/v1alpha1\nkind: Scenario\nsteps:\n- ", func(text string) error {
		_, err := scenario.Load([]string{"-"}, strings.NewReader(text))
		return err
	}, map[string]bool{
		"{rules: [], " + expect + "}":                                  true,
		"{rules: [{name: a, claim: deny}], " + expect + "}":            true,
		"{expect: [{object: " + object + ", that: 'true'}]}":           true,
		"{rules: [{name: a, claim: maybe}], " + expect + "}":           false,
		"{aply: [], " + expect + "}":                                   false,
		"{apply: [" + object + "]}":                                    false,
		"{apply: [{kind: ConfigMap}], " + expect + "}":                 false,
		"{expect: [{absent: " + object + ", that: 'true'}]}":           false,
		"{expect: [{absent: " + object + ", object: " + object + "}]}": false,
	})
}

// parserFields returns the arguments of each call of OnlyFields in the parsers, by the first of them.
func parserFields(t *testing.T) map[string][]string {
	fields := map[string][]string{}
	for _, name := range []string{"../../rules/parse.go", "../../rules/fields.go", "../../rules/named.go", "../scenario/scenario.go"} {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.CallExpr); ok {
				if method, ok := call.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "OnlyFields" {
					texts := literals(call)
					fields[texts[0]] = texts[1:]
				}
			}
		}
	}
	return fields
}

func literals(root ast.Node) (texts []string) {
	for node := range ast.Preorder(root) {
		if literal, ok := node.(*ast.BasicLit); ok {
			text, _ := strconv.Unquote(literal.Value)
			texts = append(texts, text)
		}
	}
	return texts
}

func TestJSONSchemasDescribeEveryField(t *testing.T) {
	want := parserFields(t)
	delete(want, "a ConfigMap")
	for _, action := range rules.Actions() {
		want["a rule"] = append(want["a rule"], string(action))
	}
	for _, fields := range want {
		slices.Sort(fields)
	}
	got := map[string][]string{}
	for what, location := range map[string]string{
		"a RuleSet":       ruleSetSchema,
		"a rule":          ruleSetSchema + "#/definitions/rule",
		"match":           ruleSetSchema + "#/definitions/match",
		"replicas":        ruleSetSchema + "#/definitions/replicas",
		"an item of pods": ruleSetSchema + "#/definitions/pod",
		"a variable":      ruleSetSchema + "#/definitions/variables/items",
		"a path":          ruleSetSchema + "#/definitions/filteredPath",
		"a value":         ruleSetSchema + "#/definitions/value",
		"a status field":  ruleSetSchema + "#/definitions/statusField",
		"a dependency":    ruleSetSchema + "#/definitions/dependency",
		"a Scenario":      scenarioSchema,
		"a step":          scenarioSchema + "#/definitions/step",
		"an expectation":  scenarioSchema + "#/definitions/expectation",
	} {
		properties := jsonSchema(t, location).Properties
		got[what] = slices.Sorted(maps.Keys(properties))
		for name, property := range properties {
			if property.Description == "" {
				t.Errorf("%s in %s has no description", name, what)
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("fields (-parser +schema):\n%s", diff)
	}
}

func TestRuleSetSchemaNamesEachActionsVariables(t *testing.T) {
	properties := jsonSchema(t, ruleSetSchema+"#/definitions/rule").Properties
	for _, action := range rules.Actions() {
		text := strings.ReplaceAll(properties[string(action)].Description, " (null if the object is unclaimed)", "")
		if want := "Variables: " + strings.Join(action.Variables(), ", ") + "."; !strings.HasSuffix(text, want) {
			t.Errorf("the description of %s does not end in %q", action, want)
		}
	}
}
