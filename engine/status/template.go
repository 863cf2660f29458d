package status

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/fit"
	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/owners"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// Gathered is the outcome of [OfTemplate].
type Gathered struct {
	Writes []model.Write
	Edits  []model.Edit
	// Managers are others who write the template's status, which is then left to them.
	Managers []string
	// Failure leaves the status as it is, and holds up nothing else.
	Failure *model.RuleError
	// Warnings say what the kind's schema does not accept.
	Warnings []string
}

// OfTemplate asks the status rules, and returns the write that brings a template's status up to date.
// The schema is that of a custom kind, or nil.
func OfTemplate(ev *eval.Evaluator, template *unstructured.Unstructured, schema *fit.Schema, r Report) (g Gathered) {
	g.Managers = otherManagers(template)
	if g.Managers != nil || !ev.Has(rules.Status) {
		return g
	}
	copies := Views(r.Copies, r.Statuses, r.Placement.Problem == nil)
	object := tree.VersionedView(fieldpath.Remove(template.Object, append(slices.Clone(record.TemplateMarks), fieldpath.At("status"))...))
	old := map[string]any{"apiVersion": template.GetAPIVersion(), "kind": template.GetKind(), "status": template.Object["status"]}
	ev = ev.With(object)
	asked := ev.Values(rules.Status, eval.Variables{"copies": copies, "app": r.App, "hubVersion": r.HubVersion}, old)
	values := withoutKept(slices.Clone(asked), old)
	g.Failure = ev.Failure()
	if g.Failure != nil {
		return g
	}

	var removed []fieldpath.Location
	values = slices.DeleteFunc(values, func(v eval.Value) bool {
		was, _ := v.Get(old)
		return isEmpty(was) && isEmpty(v.Value)
	})
	for i, v := range values {
		was, _ := v.Get(old)
		if v.Key() == "conditions" {
			values[i].Value = stamped(v.Value, was, r.Now)
		}
		if isEmpty(v.Value) {
			removed = append(removed, v.Location)
		}
	}
	updated := fieldpath.Remove(eval.Set(old, values), removed...)
	if schema != nil {
		return draft{template: template, old: old, updated: updated, asked: asked, values: values}.fitted(schema, r)
	}
	if reflect.DeepEqual(updated, old) {
		return g
	}
	// A server drops zeros and unknown fields. To compare them would be to write for ever.
	old = kinds.AsStored(old)
	updated = kinds.AsStored(updated)
	g.Edits = editsBetween(old, updated, values)
	if g.Edits != nil {
		after := &unstructured.Unstructured{Object: tree.With(template.Object, fieldpath.At("status"), updated["status"])}
		g.Writes = []model.Write{{Verb: model.PatchStatus, Before: template, After: after}}
	}
	return g
}

// editsBetween returns those of the values that make a difference between two objects.
func editsBetween(old, updated map[string]any, values []eval.Value) (edits []model.Edit) {
	for _, v := range values {
		was, _ := v.Get(old)
		is, _ := v.Get(updated)
		if !reflect.DeepEqual(was, is) {
			edits = append(edits, v.Edit())
		}
	}
	return edits
}

// otherManagers returns who else has written a status, such as a controller of the hub. Two writers would never come to rest.
// Karmada does not count: Tenure stands still while that runs.
// Nor does one who stopped before Tenure began, as a renamed Karmada is known only while its marks last.
func otherManagers(template *unstructured.Unstructured) (managers []string) {
	writers := slices.DeleteFunc(owners.Of(template.Object), func(e owners.Entry) bool {
		return e.Subresource() != "status" || !e.Owns(fieldpath.At("status"))
	})
	ours := slicesx.Find(writers, func(e owners.Entry) bool { return e.Manager() == model.FieldManager })
	for _, entry := range writers {
		stopped := entry.Time().Before(ours.Time())
		if entry.Manager() != model.FieldManager && !stopped && !slices.Contains(model.KarmadaInTemplate(template.Object), entry.Manager()) {
			managers = append(managers, entry.Manager())
		}
	}
	return managers
}

func isEmpty(value any) bool {
	list, isList := value.([]any)
	fields, isMap := value.(map[string]any)
	return value == nil || isList && len(list) == 0 || isMap && len(fields) == 0
}

// withoutKept drops the values against which the hub's stand. Each way of keeping only ever moves forward, so none can oscillate.
func withoutKept(values []eval.Value, old map[string]any) []eval.Value {
	final := map[*rules.Rule]bool{}
	for _, v := range values {
		if was, _ := v.Get(old); v.Field.Keep == rules.KeepFinal && isFinal(was, v.Field.FinalTypes) {
			final[v.Rule] = true
		}
	}
	return slices.DeleteFunc(values, func(v eval.Value) bool {
		was, _ := v.Get(old)
		oldCount, _ := was.(int64)
		count, _ := v.Value.(int64)
		return v.Skip || final[v.Rule] || v.Field.Keep == rules.KeepFirst && !isEmpty(was) || v.Field.Keep == rules.KeepHighest && oldCount > count
	})
}

// isFinal reports whether a value is set or, given types, whether it has a true condition of one of them.
func isFinal(value any, types []string) bool {
	if types == nil {
		return !isEmpty(value)
	}
	conditions, _ := value.([]any)
	return slices.ContainsFunc(conditions, func(item any) bool {
		condition, _ := item.(map[string]any)
		conditionType, _ := condition["type"].(string)
		return slices.Contains(types, conditionType) && tree.Same(condition["status"], "True")
	})
}

// stamped gives each condition that a rule has made up its lastTransitionTime, as rules cannot tell the time.
func stamped(value, old any, now time.Time) any {
	conditions, _ := value.([]any)
	earlier, _ := old.([]any)
	for _, item := range conditions {
		condition, ok := item.(map[string]any)
		if !ok || condition["lastTransitionTime"] != nil {
			continue
		}
		condition["lastTransitionTime"] = now.UTC().Format(time.RFC3339)
		for _, item := range earlier {
			if was, _ := item.(map[string]any); tree.Same(was["type"], condition["type"]) && tree.Same(was["status"], condition["status"]) {
				condition["lastTransitionTime"] = cmp.Or(was["lastTransitionTime"], condition["lastTransitionTime"])
			}
		}
	}
	return value
}
