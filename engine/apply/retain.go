package apply

import (
	"fmt"
	"slices"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// Retained returns the member's values that stand.
func Retained(ev *eval.Evaluator, manifest, observed map[string]any, cluster *model.Cluster) []eval.Match {
	return retainedBy(ev, manifest, observed, cluster, func(fieldpath.Match) bool { return false }, nil)
}

// RetainedPlaces returns at least the places at which a plan would leave the copy's values. The only error is a [*model.RuleError].
func RetainedPlaces(program *eval.Program, s WorkState) ([]fieldpath.Location, error) {
	manifest := tree.WithoutServerFields(ownedBy(s.Work, s.Manifest.Object))
	ev := program.For(model.RefOf(s.Manifest), tree.View(manifest))
	matches := retainedBy(ev, manifest, s.Copy.Object, s.Cluster, func(fieldpath.Match) bool { return false }, s.Work)
	return eval.Locations(matches), ev.Err()
}

// retainedBy is [Retained] with what a Work knows, to answer `dropped` and `declared`. The Work may be nil.
func retainedBy(
	ev *eval.Evaluator, manifest, observed map[string]any, cluster *model.Cluster, dropped func(fieldpath.Match) bool, work *workapi.Work,
) []eval.Match {
	if !ev.Has(rules.Retain) {
		return nil
	}
	matches := ev.Find(rules.Retain, eval.Variables{
		"observed": tree.View(observed), "cluster": model.ClusterView(cluster),
		eval.DroppedKey: dropped, eval.UndeclaredKey: record.OfWork(work).Rendering.Undeclared,
	}, observed)
	matches = slices.DeleteFunc(matches, func(m eval.Match) bool { return m.Value == nil || model.Protected(m.Location) })
	// Nothing is retained in an item that the hub's object lacks.
	sent := fieldpath.NewReader(manifest)
	return slices.DeleteFunc(wholeLists(ev, matches, observed), func(m eval.Match) bool { return !sent.CanSet(m.Location) })
}

// wholeLists puts a list in the place of all its items. Any other use of a
// position is a failure, as it would pair the hub's items with strangers.
func wholeLists(ev *eval.Evaluator, matches []eval.Match, object map[string]any) []eval.Match {
	observed := fieldpath.NewReader(object)
	var paired []eval.Match
	for len(matches) > 0 {
		m, run := matches[0], 1
		if m.Positional() {
			list := m.Location[:len(m.Location)-1]
			value, _ := observed.Get(list)
			items, _ := value.([]any)
			run = len(items)
			if list.Positional() || run > len(matches) || !allItems(matches[:run], m.Rule, list) {
				ev.Fail(m.Rule, m.Rule.Pos, fmt.Sprintf(
					"cannot tell which of the hub's items %s belongs to; pair them by key, as in [name=*]", m.Location))
				return nil
			}
			m.Match = fieldpath.Match{Location: list, Value: value}
		}
		paired = append(paired, m)
		matches = matches[run:]
	}
	return paired
}

// allItems reports whether the matches are one rule's, and each a different item of the list.
func allItems(matches []eval.Match, rule *rules.Rule, list fieldpath.Location) bool {
	seen := map[string]bool{}
	for _, m := range matches {
		if m.Rule == rule && m.Positional() && list.Equal(m.Location[:len(m.Location)-1]) {
			seen[m.String()] = true
		}
	}
	return len(seen) == len(matches)
}

// WithRetained returns the manifest with the member's values in it. They are
// sent, not left out, since an apply resets a field that only Tenure had set.
func WithRetained(manifest map[string]any, retained []eval.Match) map[string]any {
	if len(retained) == 0 {
		return manifest
	}
	values := slicesx.Map(retained, func(m eval.Match) fieldpath.Match { return m.Match })
	var marks []fieldpath.Match
	for _, mark := range model.OwnershipMarks {
		if value, ok := mark.Get(manifest); ok {
			marks = append(marks, fieldpath.Match{Location: mark, Value: value})
		}
	}
	return fieldpath.SetAll(fieldpath.SetAll(manifest, values), marks)
}
