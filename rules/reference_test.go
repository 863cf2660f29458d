package rules_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"github.com/google/go-cmp/cmp"

	"tenure.dev/tenure/rules"
)

var update = flag.Bool("update", false, "rewrite the JSON Schema and the tables of the language's reference")

func TestReferenceFollowsTheTable(t *testing.T) {
	var table []rules.Definition
	for _, action := range rules.Actions() {
		table = append(table, action.Definition())
	}
	for path, generate := range map[string]func(old string) string{
		"../docs/schemas/ruleset.schema.json": func(string) string { return jsonSchema(t, table) },
		"../docs/language.md":                 func(old string) string { return withTables(old, table) },
	} {
		old, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if want := generate(string(old)); *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if diff := cmp.Diff(string(old), want); diff != "" {
			t.Errorf("%s is out of date; run make generate (-file +table):\n%s", path, diff)
		}
	}
}

func listOf(definition string) string {
	return `"type": "array", "minItems": 1, "items": {"$ref": "#/definitions/` + definition + `"}`
}

var shapeSchemas = map[rules.Shape]string{
	rules.ShapeDecision:   `"enum": ["allow", "deny"]`,
	rules.ShapeKeys:       listOf("expression"),
	rules.ShapeNames:      listOf("expression"),
	rules.ShapePaths:      listOf("field"),
	rules.ShapeMarks:      listOf("field"),
	rules.ShapeValues:     listOf("value"),
	rules.ShapeStatus:     listOf("statusField"),
	rules.ShapeReferences: listOf("dependency"),
	rules.ShapePods:       listOf("pod"),
	rules.ShapeReplicas:   `"allOf": [{"$ref": "#/definitions/replicas"}]`,
}

func jsonSchema(t *testing.T, table []rules.Definition) string {
	description := func(d rules.Definition) string {
		text := d.Doc
		if d.Shape == rules.ShapeDecision {
			text += " The answer is yes when some rule allows and none denies."
		}
		var names []string
		for _, v := range d.Variables {
			if v.Type == rules.TypePolicyOrNull {
				v.Name += " (null if the object is unclaimed)"
			}
			names = append(names, v.Name)
		}
		return strconv.Quote(strings.ReplaceAll(text, "`", "") + " Variables: " + strings.Join(names, ", ") + ".")
	}
	funcs := template.FuncMap{"description": description, "value": func(shape rules.Shape) string { return shapeSchemas[shape] }}
	var text strings.Builder
	schema := template.Must(template.New("ruleset.schema.json.tmpl").Funcs(funcs).ParseGlob("testdata/*.tmpl"))
	if err := schema.Execute(&text, table); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

var generated = regexp.MustCompile(`(?s)<!-- generated: (.*?) -->.*?<!-- end -->`)

func withTables(page string, table []rules.Definition) string {
	tables := map[string]string{
		"decisions":       "| Action | The question | When it is asked | Variables beside `object` |\n|---|---|---|---|\n",
		"actions":         "| Action | Value | Variables beside `object` |\n|---|---|---|\n",
		"variables":       "| Variable | |\n|---|---|\n",
		"match variables": "| In `where` and `to` | |\n|---|---|\n",
	}
	row := func(name string, cells ...string) { tables[name] += "| " + strings.Join(cells, " | ") + " |\n" }
	var documented []rules.Variable
	for _, d := range table {
		var names []string
		for _, v := range d.Variables {
			if v.Name != "object" {
				names = append(names, "`"+v.Name+"`")
			}
			if v.Doc != "" && !slices.Contains(documented, v) {
				documented = append(documented, v)
				row("variables", "`"+v.Name+"`", v.Doc)
			}
		}
		if action := "`" + string(d.Action) + "`"; d.Shape == rules.ShapeDecision {
			row("decisions", action, d.Doc, d.Asked, strings.Join(names, ", "))
		} else {
			row("actions", action, d.Doc, strings.Join(names, ", "))
		}
	}
	for _, v := range rules.Retain.MatchVariables() {
		row("match variables", "`"+v.Name+"`", v.Doc)
	}
	return generated.ReplaceAllStringFunc(page, func(block string) string {
		name := generated.FindStringSubmatch(block)[1]
		return fmt.Sprintf("<!-- generated: %s -->\n%s<!-- end -->", name, tables[name])
	})
}
