package rules

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"tenure.dev/tenure/rules/source"
)

// MaxFileSize is the limit on a rule file. A ConfigMap holds 1 MiB, and its manifest is longer.
const MaxFileSize = 4 << 20

// parser gathers rules and errors. It keeps the sound parts of a faulty rule,
// so that the engine can report the faults in its expressions in the same run.
type parser struct {
	rules    []Rule
	warnings []*source.Error
	errs     []error
}

// check records an error, and reports whether there was none.
func (p *parser) check(err error) bool {
	if err != nil {
		p.errs = append(p.errs, err)
	}
	return err == nil
}

func (p *parser) file(file source.File) {
	if len(file.Data) > MaxFileSize {
		p.check(source.Position{File: file.Name}.Errorf("larger than the limit of %d MiB for a rule file", MaxFileSize>>20))
		return
	}
	docs, err := source.Parse(file)
	p.check(err)
	for _, doc := range docs {
		switch doc.Field("kind").Value {
		case Kind:
			p.ruleSet(doc)
		case "ConfigMap":
			p.configMap(doc)
		case "Scenario": // The tests of rules lie beside them.
		default:
			p.check(doc.Field("kind").Errorf("expected kind: %s, or a ConfigMap that holds one", Kind))
		}
	}
}

func (p *parser) configMap(doc source.Node) {
	p.check(doc.OnlyFields("a ConfigMap", "apiVersion", "kind", "metadata", "data", "binaryData", "immutable"))
	metadata := doc.Field("metadata")
	name := p.text(metadata.Field("name"), "metadata.name")
	namespace := metadata.Field("namespace").Value
	if metadata.Field("labels").Field(Label).Value != "true" || namespace != nil && namespace != Namespace {
		p.warnings = append(p.warnings, metadata.Pos().Errorf(
			"a hub would ignore ConfigMap %q: it needs the label %s: \"true\" and the namespace %s", name, Label, Namespace))
	}
	for _, section := range []string{"data", "binaryData"} {
		data := doc.Field(section)
		if _, ok := data.Value.(map[string]any); !ok && data.Value != nil {
			p.check(data.Errorf("%s must be a map of file names to text", section))
		}
		for _, key := range data.Keys() {
			p.text(data.Field(key), section+"."+key)
			file := data.Field(key).File()
			if section == "binaryData" {
				var err error
				file.Data, err = base64.StdEncoding.AppendDecode(nil, file.Data)
				if err != nil {
					p.check(data.Field(key).Errorf("%v", err))
					continue
				}
			}
			p.file(file)
		}
	}
}

func (p *parser) ruleSet(doc source.Node) {
	p.check(doc.OnlyFields("a RuleSet", "apiVersion", "kind", "metadata", "variables", "rules"))
	if version := doc.Field("apiVersion"); version.Value != APIVersion {
		p.check(version.Errorf("apiVersion must be %s", APIVersion))
	}
	variables := p.variables(doc, nil)
	first := len(p.rules)
	if list := doc.Field("rules"); list.Value != nil {
		if _, ok := list.Value.([]any); !ok {
			p.check(list.Errorf("rules must be a list"))
		}
		for _, item := range list.Items() {
			p.rule(item, variables)
		}
	}
	p.warnOfUnread(variables, p.rules[first:])
}

var ruleName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._/-]{0,252}$`)

func (p *parser) rule(n source.Node, ofFile []Named) {
	var actions []string
	for _, action := range Actions() {
		actions = append(actions, string(action))
	}
	given := slices.DeleteFunc(n.Keys(), func(key string) bool { return !slices.Contains(actions, key) })
	unknown := source.Errors(n.OnlyFields("a rule", append([]string{"name", "description", "match", "variables", "when", "reason", "message", "waitsFor", "disabled"}, actions...)...))
	written, ok := n.Value.(map[string]any)
	for _, err := range unknown {
		if ok && len(given) == 0 { // Then it is most likely meant as the action.
			err.Message += " (the actions are " + strings.Join(actions, ", ") + ")"
		}
		p.check(err)
	}
	if !ok {
		return
	}
	r := Rule{Pos: n.Pos(), Written: written}
	r.Name, _ = written["name"].(string)
	if !ruleName.MatchString(r.Name) {
		p.check(n.Field("name").Errorf("a rule needs a name of letters, digits and . _ / -, at most 253 long"))
	}
	if written["description"] != nil {
		r.Description = strings.TrimSpace(p.text(n.Field("description"), "description"))
	}
	r.Disabled = p.flag(n, "disabled", false)
	r.Variables = p.variables(n, ofFile)
	r.When = p.optionalExpression(n, "when")
	if _, ok := written["match"]; ok {
		r.Match = p.match(n.Field("match"))
	}

	switch {
	case len(given) == 1:
		r.Action = Action(given[0])
		p.action(&r, n.Field(given[0]))
		p.explanation(&r, n)
	case len(given) > 1:
		p.check(n.Errorf("rule %q has the actions %s; a rule has exactly one", r.Name, strings.Join(given, " and ")))
	case !r.Disabled && unknown == nil:
		p.check(n.Errorf("rule %q needs one action of %s", r.Name, strings.Join(actions, ", ")))
	}
	r.borrow(ofFile)
	p.rules = append(p.rules, r)
}

var reasonWord = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,62}$`)

// explanation reads a rule's reason, message and waitsFor.
func (p *parser) explanation(r *Rule, n source.Node) {
	if slices.Contains(n.Keys(), "waitsFor") && !slices.Contains([]Action{Purge, Shrink, Dispatch, Retire}, r.Action) {
		p.check(n.Field("waitsFor").Errorf("only a purge, shrink, dispatch or retire rule takes waitsFor; any rule that allows or denies takes a message"))
		return
	}
	r.WaitsFor = p.optionalExpression(n, "waitsFor")
	for _, key := range []string{"reason", "message"} {
		if slices.Contains(n.Keys(), key) && r.Action.Definition().Shape != ShapeDecision {
			p.check(n.Field(key).Errorf("only a rule that allows or denies takes a %s, and %s does neither", key, r.Action))
			return
		}
	}
	r.Message = p.optionalExpression(n, "message")
	r.Reason, _ = n.Field("reason").Value.(string)
	if slices.Contains(n.Keys(), "reason") && !reasonWord.MatchString(r.Reason) {
		p.check(n.Field("reason").Errorf("reason must be one word that starts with a capital, such as Outage; a sentence belongs in message"))
		return
	}
	isOfHealth := slices.Contains([]string{"", ReasonProgressing, ReasonPaused, ReasonFailed}, r.Reason)
	if r.Action == Healthy && n.Field(string(Healthy)).Value == string(Deny) && !isOfHealth {
		p.check(n.Field("reason").Errorf("the reason of healthy: deny must be %s, %s or %s", ReasonProgressing, ReasonPaused, ReasonFailed))
	}
}

func (p *parser) action(r *Rule, n source.Node) {
	switch r.Action.Definition().Shape {
	case ShapeKeys:
		if r.Action == Rank && (r.When != nil || r.Written["match"] != nil) {
			p.check(n.Errorf("a rank rule orders the policies of every object, so it takes no when or match"))
		} else if r.When != nil {
			p.check(n.Errorf("a %s rule orders all the clusters of an object, so it takes no when; use match, or a condition as its first key", r.Action))
		}
		r.Keys = p.expressions(n, r.Action)
	case ShapeNames:
		r.Keys = p.expressions(n, r.Action)
	case ShapePaths, ShapeMarks, ShapeValues, ShapeStatus, ShapeReferences:
		for _, item := range p.list(n, string(r.Action)) {
			if field, ok := p.field(item, r.Action); ok || field.Where != nil || field.To != nil {
				r.Fields = append(r.Fields, field)
			}
		}
	case ShapeReplicas:
		r.Replicas = p.replicas(n)
	case ShapePods:
		for _, item := range p.list(n, string(r.Action)) {
			r.Pods = append(r.Pods, p.pod(item))
		}
	case ShapeDecision:
		if r.Action == Accept && r.Written["match"] != nil {
			p.check(n.Field("match").Errorf("an accept rule is about the whole fleet, so it takes no match; the tallies in effect have kinds and namespaces"))
		}
		effect, _ := n.Value.(string)
		r.Effect = Effect(effect)
		if r.Effect != Allow && r.Effect != Deny {
			p.check(n.Errorf("%s must be allow or deny", r.Action))
		}
	}
}

var groupPattern = regexp.MustCompile(`^\*(\.[a-z0-9-]+){2,}$`)

func (p *parser) match(n source.Node) Match {
	p.check(n.OnlyFields("match", "apiGroups", "kinds", "namespaces"))
	names := func(key string) (names []string) {
		if !slices.Contains(n.Keys(), key) {
			return nil
		}
		for _, item := range p.list(n.Field(key), key) {
			name := p.text(item, "an item of "+key)
			isPattern := key == "apiGroups" && groupPattern.MatchString(name)
			if key == "namespaces" {
				if len(validation.IsDNS1123Label(name)) > 0 {
					p.check(item.Errorf("%q in namespaces would match nothing: give whole names, and use when for a pattern", name))
				}
			} else if (strings.ContainsAny(name, "*/") || name == "v1") && !isPattern {
				p.check(item.Errorf(
					`%q in %s would match nothing: give no version, "" for the core group, and leave the list out to match all`, name, key))
			}
			names = append(names, name)
		}
		return names
	}
	return Match{APIGroups: names("apiGroups"), Kinds: names("kinds"), Namespaces: names("namespaces"), Pos: n.Pos()}
}

func (p *parser) expressions(n source.Node, action Action) (all []Expression) {
	for _, item := range p.list(n, string(action)) {
		if e := p.expression(item, "an item of "+string(action)); e != nil {
			all = append(all, *e)
		}
	}
	return all
}

func (p *parser) optionalExpression(parent source.Node, key string) *Expression {
	if !slices.Contains(parent.Keys(), key) {
		return nil
	}
	return p.expression(parent.Field(key), key)
}

func (p *parser) expression(n source.Node, what string) *Expression {
	switch n.Value.(type) {
	case string, bool, int64, float64:
		if text := fmt.Sprint(n.Value); strings.TrimSpace(text) != "" {
			return &Expression{Text: text, first: n.TextPos(1), second: n.TextPos(2)}
		}
	}
	p.check(n.Errorf(`%s must be a CEL expression; put quotes around one that starts with ! [ { or contains ": "`, what))
	return nil
}

func (p *parser) text(n source.Node, what string) string {
	text, ok := n.Value.(string)
	if !ok {
		p.check(n.Errorf("%s must be text", what))
	}
	return text
}

func (p *parser) flag(parent source.Node, key string, unset bool) bool {
	n := parent.Field(key)
	if value, ok := n.Value.(bool); ok {
		return value
	}
	if n.Value != nil {
		p.check(n.Errorf("%s must be true or false", key))
	}
	return unset
}

func (p *parser) list(n source.Node, what string) []source.Node {
	items := n.Items()
	if len(items) == 0 {
		p.check(n.Errorf("%s must be a list of at least one item", what))
	}
	return items
}
