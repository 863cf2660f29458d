// Package render makes one cluster's manifest. In go the template, the cluster and its share of the
// replicas; out come the manifest, the edits that made it, and what it depends on.
//
// The order is replicas, overrides, set, prune, so that the operator's rules have the last word over a tenant's
// overrides. Rules see the object before any of them has edited it, so their own order cannot matter.
package render

import (
	"reflect"
	"slices"

	"tenure.dev/tenure/engine/internal/depends"
	"tenure.dev/tenure/engine/internal/eval"
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/override"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// Request is what to render.
type Request struct {
	// Template has its marks, and View is its [tree.View].
	Template, View map[string]any
	// Versions are further versions of its kind that an override may name.
	Versions  []string
	Overrides *override.Policies
	Cluster   *model.Cluster
	// Replicas is the cluster's share, and the place of the count. That is nil if the template has none.
	Replicas   int32
	ReplicasAt fieldpath.Location
	// Dependencies asks for Needs.
	Dependencies bool
}

// Result is what a cluster gets.
type Result struct {
	Manifest    map[string]any
	Set, Pruned []model.Edit
	Needs       []model.Need
	// Problem is set, and nothing else but a Failure, if an override or a set or depends rule has failed. That holds up only this cluster.
	Problem *model.Problem
	Failure *model.RuleError
}

// Render returns what one cluster gets of a template.
func Render(ev *eval.Evaluator, r Request) Result {
	scaled := r.Template
	if r.ReplicasAt != nil {
		scaled = tree.With(scaled, r.ReplicasAt, int64(r.Replicas))
	}
	steps, err := override.Apply(r.Overrides, scaled, r.Versions, r.Cluster)
	if err != nil {
		return Result{Problem: &model.Problem{Reason: model.ReasonOverrideFailed, Message: err.Error()}}
	}
	var result Result
	overridden := scaled
	for _, step := range steps {
		overridden = step.After
		for _, at := range tree.Differences(step.Before, step.After) {
			result.Set = append(result.Set, model.Edit{Action: rules.SetField, Rule: step.Policy.String(), Path: at.String(), Location: at})
		}
	}

	own := ev.With(nil)
	manifest, edits := set(own, overridden, r.Cluster)
	result.Set = lastEdits(append(result.Set, edits...))
	pruned := prune(ev, r, scaled, overridden, manifest, len(result.Set) > 0)
	manifest = fieldpath.Remove(manifest, append(eval.Locations(pruned), tree.Annotation(model.LastEditAnnotation))...)
	result.Manifest, result.Pruned = tree.WithoutServerFields(manifest), eval.Edits(pruned)
	if r.Dependencies {
		result.Needs = depends.Find(own, result.Manifest, r.Cluster)
	}
	if failure := own.Failure(); failure != nil {
		return Result{Problem: &model.Problem{Reason: model.ReasonRuleFailed, Message: failure.Error()}, Failure: failure}
	}
	return result
}

// lastEdits keeps, of several edits at one path, the one whose value stands.
func lastEdits(edits []model.Edit) (standing []model.Edit) {
	last := map[string]int{}
	for i, edit := range edits {
		last[edit.Path] = i
	}
	for i, edit := range edits {
		if last[edit.Path] == i {
			standing = append(standing, edit)
		}
	}
	return standing
}

// prune asks of the overridden object, but with the template's own replica count unless an override has given another.
func prune(ev *eval.Evaluator, r Request, scaled, overridden, final map[string]any, edited bool) []eval.Match {
	object, variables := r.Template, eval.Variables{"object": r.View, "cluster": model.ClusterView(r.Cluster)}
	if edited {
		object = overridden
		if count, _ := r.ReplicasAt.Get(object); r.ReplicasAt != nil && count == int64(r.Replicas) {
			total, _ := r.ReplicasAt.Get(r.Template)
			object = tree.With(object, r.ReplicasAt, total)
		}
		before, after := fieldpath.NewReader(scaled), fieldpath.NewReader(final)
		variables["object"] = tree.View(object)
		variables[eval.EditedKey] = func(at fieldpath.Location) bool {
			was, _ := before.Get(at)
			is, _ := after.Get(at)
			return !reflect.DeepEqual(was, is)
		}
	}
	return slices.DeleteFunc(ev.Find(rules.Prune, variables, object), func(m eval.Match) bool { return model.Protected(m.Location) })
}
