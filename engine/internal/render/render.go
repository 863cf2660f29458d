// Package render makes one cluster's manifest. In go the template, the cluster and its share of the
// replicas; out come the manifest and the edits that made it.
//
// Rules see the template before any of them has edited it, so their order cannot matter.
package render

import (
	"slices"

	"tenure.dev/tenure/engine/internal/eval"
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// Request is what to render.
type Request struct {
	// Template has its marks, and View is its [tree.View].
	Template, View map[string]any
	Cluster        *model.Cluster
	// Replicas is the cluster's share, and the place of the count. That is nil if the template has none.
	Replicas   int32
	ReplicasAt fieldpath.Location
}

// Result is what a cluster gets.
type Result struct {
	Manifest map[string]any
	Pruned   []model.Edit
}

// Render returns what one cluster gets of a template.
func Render(ev *eval.Evaluator, r Request) Result {
	manifest := r.Template
	pruned := ev.Find(rules.Prune, eval.Variables{"object": r.View, "cluster": model.ClusterView(r.Cluster)}, manifest)
	pruned = slices.DeleteFunc(pruned, func(m eval.Match) bool { return model.Protected(m.Location) })
	if r.ReplicasAt != nil {
		manifest = tree.With(manifest, r.ReplicasAt, int64(r.Replicas))
	}
	manifest = fieldpath.Remove(manifest, append(eval.Locations(pruned), tree.Annotation(model.LastEditAnnotation))...)
	return Result{Manifest: tree.WithoutServerFields(manifest), Pruned: eval.Edits(pruned)}
}
