package handover

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// replacement is the action that takes the place of one of a customization's scripts.
type replacement struct {
	action  rules.Action
	script  string
	without string
	// read returns the rule's body, if the script is plain enough. Else example stands in.
	read    func(lua string) string
	example string
}

const (
	countedExample  = "replicas: {count: 'object.?spec.?FIELD.orValue(1)'}"
	gatheredExample = "status: [{path: status.FIELD, to: 'copies.map(c, c.status.?FIELD.orValue(0)).sum()'}]"
)

// unread is for a script that has no usual lines.
func unread(string) string { return "" }

// Where one rule takes the place of several scripts, the one that tells most comes first.
var replacements = []replacement{
	{rules.Retain, "retention", "the hub's values overwrite the member's", retained, "retain: [spec.FIELD]"},
	{rules.Replicas, "replicaRevision", "replicas are not divided", replicas, "replicas: {path: spec.FIELD}"},
	{rules.Replicas, "replicaResource", "its need for room is not weighed", unread, countedExample},
	{rules.Replicas, "componentResource", "its need for room is not weighed", unread, countedExample},
	{rules.Healthy, "healthInterpretation", "health is based only on conditions", health, "when: observed.?status.?FIELD.orValue('') != 'VALUE'\nhealthy: deny"},
	{rules.Status, "statusAggregation", "the hub's status gets only conditions", sums, gatheredExample},
	{rules.Status, "statusReflection", "the hub's status gets only conditions", unread, gatheredExample},
	{rules.Depends, "dependencyInterpretation", "its dependencies are not sent", unread, "depends: [{apiVersion: v1, kind: Secret, path: spec.FIELD}]"},
}

func (job replacement) cause() string {
	return "Tenure runs no Lua. Unless a " + string(job.action) + " rule is for the kind, " + job.without + "."
}

// hasRule reports whether an operator's rule of an action names a kind.
func hasRule(set *rules.Set, action rules.Action, kind schema.GroupKind) bool {
	return slices.ContainsFunc(set.Rules, func(rule rules.Rule) bool {
		return !rule.Builtin && !rule.Disabled && rule.Action == action && slices.Contains(rule.Match.Kinds, kind.Kind) && rule.Match.Matches(kind)
	})
}

const readOff = "This rule was derived from the script. Compare the two, and add it:"

// scripts has a finding for each job of a customization for which the operator has no rule yet. Nothing here runs Lua: it only reads the usual lines.
func (r *Review) scripts(object *unstructured.Unstructured, set *rules.Set) {
	text := func(keys ...string) string { return tree.Text(object.Object, fieldpath.At(keys...)) }
	kind := schema.FromAPIVersionAndKind(text("spec", "target", "apiVersion"), text("spec", "target", "kind")).GroupKind()
	drafted := map[rules.Action]string{} // the script for which each has a draft
	for _, job := range replacements {
		lua := text("spec", "customizations", job.script, "luaScript")
		if lua == "" || hasRule(set, job.action, kind) {
			continue
		}
		subject := job.script + " for " + kind.String()
		if first := drafted[job.action]; first != "" {
			r.add(LuaScript, model.RefOf(object), "", subject, Advice{Cause: job.cause(), Remedy: "The rule for " + first + " takes its place too."})
			continue
		}
		drafted[job.action] = job.script
		remedy, body := readOff, job.read("\n"+luaComment.ReplaceAllString(lua, ""))
		if body == "" {
			remedy = "Write the script as a rule of this form:"
			body = job.example
		}
		r.add(LuaScript, model.RefOf(object), "", subject, Advice{
			Cause: job.cause(), Remedy: remedy, Rule: draft(kind, string(job.action), "", body),
		})
	}
}

// luaField is a field of a variable, such as obj.spec.size, and captures its path.
const luaField = `\b\w+\.((?:spec|status|metadata|data)(?:\.\w+)+)`

var (
	luaComment = regexp.MustCompile(`--.*`)
	luaCopy    = regexp.MustCompile(luaField + `\s*=\s*` + luaField)
	// luaStore is a function that only stores its second argument in a field.
	luaStore = regexp.MustCompile(`^\s*function \w+\(\w+,\s*(\w+)\)\s*` + luaField + `\s*=\s*(\w+)\s+return \w+\s+end\s*$`)
	luaSum   = regexp.MustCompile(`\+\s*\w+\[\w+\]\.status\.(\w+)\s`)
	// luaTest is a function that only compares a field with another, or with a constant.
	luaTest = regexp.MustCompile(`^\s*function \w+\(\w+\)\s*return\s+` + luaField + `\s*([=~]=)\s*(?:` + luaField + `|("\w*"|'\w*'|\d+|true|false))\s*end\s*$`)
)

func retained(lua string) string {
	var paths []string
	for _, m := range luaCopy.FindAllStringSubmatch(lua, -1) {
		if m[1] == m[2] && !slices.Contains(paths, m[1]) {
			paths = append(paths, m[1])
		}
	}
	if paths == nil {
		return ""
	}
	return "retain: " + quoted(paths...)
}

func replicas(lua string) string {
	if m := luaStore.FindStringSubmatch(lua); m != nil && m[1] == m[3] {
		return replicasAt(m[2])
	}
	return ""
}

func health(lua string) string {
	m := luaTest.FindStringSubmatch(lua)
	if m == nil {
		return ""
	}
	optional := func(path string) string { return "observed.?" + strings.ReplaceAll(path, ".", ".?") }
	other := "optional.of(" + strings.ReplaceAll(m[4], `"`, "'") + ")"
	if m[3] != "" {
		other = optional(m[3])
	}
	return "when: " + strconv.Quote(optional(m[1])+map[string]string{"==": " != ", "~=": " == "}[m[2]]+other) + "\nhealthy: deny"
}

func sums(lua string) string {
	lines := slicesx.Map(luaSum.FindAllStringSubmatch(lua, -1), func(m []string) string {
		return "\n  - {path: status." + m[1] + ", to: 'copies.map(c, c.status.?" + m[1] + ".orValue(0)).sum()'}"
	})
	if len(lines) == 0 {
		return ""
	}
	return "status:" + strings.Join(slices.Compact(lines), "")
}
