package rules

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"tenure.dev/tenure/rules/fieldpath"
	"tenure.dev/tenure/rules/source"
)

// field reads one item of an action that takes paths.
func (p *parser) field(n source.Node, action Action) (Field, bool) {
	shape := action.Definition().Shape
	_, long := n.Value.(map[string]any)
	switch shape {
	case ShapeValues:
		p.check(n.OnlyFields("a value", "path", "to", "where"))
	case ShapeStatus:
		p.check(n.OnlyFields("a status field", "path", "to", "keep", "finalTypes"))
	case ShapeReferences:
		p.check(n.OnlyFields("a dependency", "apiVersion", "kind", "path", "where", "name", "except", "label"))
	default:
		if !long {
			return p.path(n, action)
		}
		p.check(n.OnlyFields("a path", "path", "where"))
	}
	if !long {
		return Field{}, false
	}
	field, ok := p.path(n.Field("path"), action)
	field.Where = p.optionalExpression(n, "where")
	switch shape {
	case ShapeValues, ShapeStatus:
		field.To = p.expression(n.Field("to"), "to")
		field.Keep = p.keep(n.Field("keep"))
		field.FinalTypes = p.finalTypes(n.Field("finalTypes"), field.Keep)
	case ShapeReferences:
		field.To = p.optionalExpression(n, "name")
		field.Kind = p.kind(n)
		field.Label = p.label(n.Field("label"))
		if except := n.Field("except"); except.Value != nil {
			names, _ := p.path(except, action)
			field.Except = names.Path
		}
	}
	return field, ok
}

func (p *parser) replicas(n source.Node) *ReplicaFields {
	p.check(n.OnlyFields("replicas", "path", "count", "podSpec", "ready", "divisible"))
	fields := &ReplicaFields{Divisible: p.flag(n, "divisible", true), Count: p.optionalExpression(n, "count")}
	switch {
	case !slices.Contains(n.Keys(), "count"):
		fields.Path, _ = p.path(n.Field("path"), Replicas)
	case slices.Contains(n.Keys(), "path"):
		p.check(n.Field("count").Errorf("replicas takes the path of the count or an expression that computes it, not both"))
	case n.Field("divisible").Value == true:
		p.check(n.Field("divisible").Errorf("a count that is computed cannot be divided, as no field could take a share; give its path"))
	}
	if n.Field("podSpec").Value != nil {
		podSpec, _ := p.path(n.Field("podSpec"), Replicas)
		fields.PodSpec = &podSpec
	}
	if n.Field("ready").Value != nil {
		ready, ok := p.path(n.Field("ready"), Replicas)
		if ok && !ready.Path.Under("status") {
			p.check(n.Field("ready").Errorf("ready needs a path under status, such as status.readyReplicas"))
		}
		fields.Ready = &ready
	}
	return fields
}

func (p *parser) pod(n source.Node) (pod PodFields) {
	p.check(n.OnlyFields("an item of pods", "path", "count"))
	if _, isMap := n.Value.(map[string]any); !isMap {
		return pod
	}
	pod.Spec, _ = p.path(n.Field("path"), Pods)
	if n.Field("count").Value != nil {
		count, _ := p.path(n.Field("count"), Pods)
		pod.Count = &count
	}
	return pod
}

func (p *parser) keep(n source.Node) Keep {
	text, _ := n.Value.(string)
	if n.Value != nil && !slices.Contains([]Keep{KeepFirst, KeepHighest, KeepFinal}, Keep(text)) {
		p.check(n.Errorf("keep must be %s, %s or %s", KeepFirst, KeepHighest, KeepFinal))
	}
	return Keep(text)
}

func (p *parser) finalTypes(n source.Node, keep Keep) (types []string) {
	if n.Value == nil {
		return nil
	}
	if keep != KeepFinal {
		p.check(n.Errorf("finalTypes needs keep: %s", KeepFinal))
	}
	items, _ := n.Value.([]any)
	for _, item := range items {
		name, _ := item.(string)
		types = append(types, name)
	}
	if len(types) == 0 || slices.Contains(types, "") {
		p.check(n.Errorf("finalTypes must be a list of condition types, such as [Complete, Failed]"))
	}
	return types
}

func (p *parser) kind(n source.Node) schema.GroupKind {
	apiVersion, _ := n.Field("apiVersion").Value.(string)
	kind, _ := n.Field("kind").Value.(string)
	version, err := schema.ParseGroupVersion(apiVersion)
	if err != nil || version.Version == "" || kind == "" || strings.Contains(apiVersion+kind, "*") {
		p.check(n.Errorf("a dependency needs the apiVersion and the kind of what it names, such as v1 and Secret"))
	}
	return version.WithKind(kind).GroupKind()
}

func (p *parser) label(n source.Node) string {
	key, _ := n.Value.(string)
	if n.Value != nil && len(validation.IsQualifiedName(key)) > 0 {
		p.check(n.Errorf("label must be the key of a label"))
	}
	return key
}

func (p *parser) path(n source.Node, action Action) (Field, bool) {
	text, ok := n.Value.(string)
	if !ok {
		return Field{}, p.check(n.Errorf("%s needs a path, such as spec.replicas", action))
	}
	path, err := fieldpath.Parse(strings.TrimSpace(text))
	if err == nil {
		err = checkPath(path, action.Definition().Shape)
	}
	if err != nil {
		return Field{}, p.check(n.Errorf("bad path %q: %v", text, err))
	}
	return Field{Path: path, Pos: n.Pos()}, true
}

// checkPath refuses a path that the action could never act on.
func checkPath(path fieldpath.Path, shape Shape) error {
	wildcard := func(s fieldpath.Step) bool { return s.Kind == fieldpath.Every || s.Kind == fieldpath.Pair }
	inList := func(s fieldpath.Step) bool { return s.Kind != fieldpath.Field }
	inMarks := path.Under("metadata", "labels") || path.Under("metadata", "annotations")
	switch {
	case path.Under(Pod) && (shape == ShapePods || shape == ShapeReplicas):
		return errors.New(Pod + " stands for what pods and replicas rules say, so they cannot use it")
	case inMarks && len(path) > 3:
		return errors.New(`labels and annotations hold plain text; write a key that has dots as ["example.com/key"]`)
	case shape == ShapeMarks && (!inMarks || len(path) != 3):
		return errors.New(`cleanup removes only metadata.labels["key"] and metadata.annotations["key"]`)
	case shape == ShapeStatus && (!path.Under("status") || len(path) == 1 || slices.ContainsFunc(path, inList)):
		return errors.New("status needs the path of one field under status, such as status.phase; a list is written whole")
	case shape == ShapeReferences: // It only reads.
	case path.Under("apiVersion"), path.Under("kind"), path.Under("metadata", "name"), path.Under("metadata", "namespace"),
		path.Under("metadata") && len(path) == 1:
		return errors.New("rules cannot edit an object's identity")
	case shape == ShapeReplicas && slices.ContainsFunc(path, wildcard):
		return errors.New("replicas needs the path of one field, without *")
	}
	return nil
}
