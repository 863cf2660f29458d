package lint

import (
	"cmp"
	"fmt"
	"slices"

	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
	"tenure.dev/tenure/rules/source"
)

// editedPath checks a path of cleanup, prune or retain, and returns the shapes of what it matches.
func (c *checker) editedPath(field rules.Field, object shapes) shapes {
	for i := range min(len(field.Path), 2) {
		if start := field.Path[:i+1].String(); slices.Contains(unsent(), start) {
			c.reportPath(Error, field, "%s is never sent to a member, so this has no effect", start)
			return anything
		}
	}
	if len(field.Path) == 3 && c.Action.Definition().Shape != rules.ShapeMarks && !model.Editable(field.Path) {
		c.reportPath(Error, field, "no rule can edit a copy's ownership marks, so this has no effect")
	}
	return c.path(field, object)
}

func (c *checker) replicas(object shapes, variables scope, given guards) {
	if computed := c.Replicas.Count; computed != nil {
		c.expression("count", *computed, variables, given, kinds.Number)
	} else if count := c.editedPath(c.Replicas.Path, object); !count.mayBe(kinds.Number) {
		c.reportPath(Error, c.Replicas.Path, "this is %s, not a number", count)
	}
	if spec := c.Replicas.PodSpec; spec != nil {
		c.podPaths(rules.PodFields{Spec: *spec}, object)
	}
}

func (c *checker) podPaths(pod rules.PodFields, object shapes) {
	found := c.path(pod.Spec, object)
	if _, err := found.field("", "containers"); err != nil {
		hint := ""
		if inner, err := found.field("", "spec"); err == nil && !inner.unknown() {
			hint = fmt.Sprintf("; did you mean %q?", child(pod.Spec.Path.String(), "spec"))
		}
		c.reportPath(Error, pod.Spec, "this is not a pod spec, as it has no containers%s", hint)
	}
	if pod.Count == nil {
		return
	}
	if count := c.path(*pod.Count, object); !count.mayBe(kinds.Number) {
		c.reportPath(Error, *pod.Count, "this is %s, not a number", count)
	}
}

// checkHasPods warns of a kind that the rule names, and in which $pod leads nowhere.
func (c *checker) checkHasPods(field rules.Field) {
	for _, kind := range c.Match.Kinds {
		saysWhere := func(r rules.Rule) bool {
			hasPods := r.Pods != nil || r.Replicas != nil && r.Replicas.PodSpec != nil
			return hasPods && !r.Disabled && (r.Match.Kinds == nil || slices.Contains(r.Match.Kinds, kind))
		}
		if !slices.ContainsFunc(c.set.Rules, saysWhere) {
			c.report(Warning, field.Pos, "%s matches nothing in a %s, as no pods rule says where that has its pods", rules.Pod, kind)
		}
	}
}

// dependency checks that a depends rule leads to a name, and to a kind that can travel with an object.
func (c *checker) dependency(field rules.Field, found shapes) {
	if field.To == nil && !found.mayBe(kinds.Text) {
		c.reportPath(Error, field, "this is %s, not a name", found)
	}
	switch namespaced, known := c.catalog.Namespaced(field.Kind); {
	case known && !namespaced:
		c.reportPath(Error, field, "a %s is in no namespace, and a dependency is always in the namespace of the object that needs it", field.Kind.Kind)
	case !known:
		hint := source.DidYouMean(field.Kind.Kind, kindNames(filter(c.catalog.Known(), rules.Match{APIGroups: []string{field.Kind.Group}})))
		c.reportPath(Warning, field, "no schema covers the kind %q (see --crds)%s", field.Kind, hint)
	}
}

func (c *checker) reportPath(severity Severity, field rules.Field, format string, args ...any) {
	c.report(severity, field.Pos, "%s %s: %s", c.Action, field.Path, fmt.Sprintf(format, args...))
}

// path follows a path up to its first fault.
func (c *checker) path(field rules.Field, at shapes) shapes {
	for i, step := range field.Path {
		if i == 0 && field.Path.Under(rules.Pod) {
			c.checkHasPods(field)
			at = podSpecShapes()
			continue
		}
		if c.Action.Definition().PathsIn == "observed" && step.Kind == fieldpath.Every && !at.mayBe(kinds.Map) && at.mayBe(kinds.List) {
			c.retainedList(field, i, at)
		}
		var err error
		at, err = follow(at, cmp.Or(field.Path[:i].String(), "the object"), step)
		if err != nil {
			c.reportPath(Error, field, "%v", err)
			return anything
		}
	}
	return at
}

func follow(at shapes, subject string, step fieldpath.Step) (shapes, error) {
	switch {
	case at.unknown():
		return anything, nil
	case step.Kind == fieldpath.Field && !at.mayBe(kinds.Map) && at.mayBe(kinds.List):
		return nil, fmt.Errorf("%s is a list; choose its items first, as in %s%s", subject, subject, everyItem(at))
	case step.Kind == fieldpath.Field:
		return at.field(subject, step.Name)
	case step.Kind == fieldpath.Every && !at.mayBe(kinds.Map, kinds.List):
		return nil, fmt.Errorf("%s is %s, so it has no keys or items", subject, at)
	case step.Kind == fieldpath.Every:
		return at.elements(), nil
	case !at.mayBe(kinds.List):
		return nil, fmt.Errorf("%s is %s, not a list", subject, at)
	}
	items := at.only(kinds.List).elements()
	key, err := items.field("an item of "+subject, step.Name)
	if !key.mayBe(kinds.Text, kinds.Number, kinds.Bool) {
		return nil, fmt.Errorf("%q is %s, and cannot be the key of the items of %s", step.Name, key, subject)
	}
	return items, err
}

// retainedList checks a [*] over a list, which does not say which of the hub's items a member's item belongs to.
func (c *checker) retainedList(field rules.Field, index int, list shapes) {
	advice := "retain the whole list"
	if step := everyItem(list); step != "[*]" {
		advice = "pair them by key, as in " + field.Path[:index].String() + step
	}
	if index < len(field.Path)-1 {
		c.reportPath(Error, field, "[*] cannot tell which of the hub's items a member's item belongs to; %s", advice)
	} else if field.Where != nil {
		c.reportPath(Warning, field, "this fails if where keeps only some of the items; %s", advice)
	}
}

// everyItem returns the step for all items of a list, by key if they have one.
func everyItem(list shapes) string {
	for _, shape := range list.only(kinds.List) {
		if len(shape.Keys) > 0 {
			return "[" + shape.Keys[0] + "=*]"
		}
		if shape.Element.Fields["name"] != nil {
			return "[name=*]"
		}
	}
	return "[*]"
}
