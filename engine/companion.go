package engine

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenure.dev/tenure/engine/internal/owners"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

func (e *Engine) compileBeside() *Engine {
	beside, err := compileSet(e.set.BesideKarmada(), nil)
	utilruntime.Must(err) // The operators' rules have compiled once.
	return beside
}

// RulesBesideKarmada returns the rules by which [Engine.PruneManifest] and [Engine.RetainObserved] go.
func (e *Engine) RulesBesideKarmada() *rules.Set { return e.beside().set }

// PruneManifest returns the manifest of one of Karmada's Works without what the
// rules prune for its cluster. The only error is a [*RuleError].
func (e *Engine) PruneManifest(manifest *unstructured.Unstructured, cluster *Cluster) (*unstructured.Unstructured, []Edit, error) {
	q := e.beside().inquire(RefOf(manifest))
	hits := sparingKarmada(q.find(rules.Prune, facts{object: View(manifest), cluster: cluster}, manifest.Object))
	if q.err != nil {
		return nil, nil, q.err
	}
	return &unstructured.Unstructured{Object: fieldpath.Remove(manifest.Object, locations(hits)...)}, edits(hits), nil
}

// RetainObserved returns what Karmada is to write over a member's object: the
// desired one with the member's values that stand. Karmada replaces the whole
// object, so those include the pruned fields that the member has set.
// The only error is a [*RuleError].
func (e *Engine) RetainObserved(desired, observed *unstructured.Unstructured, cluster *Cluster) (*unstructured.Unstructured, []Edit, error) {
	observed = withKarmadaAsTenure(observed)
	p := &workPlanner{inquiry: e.beside().inquire(RefOf(desired)), state: WorkState{Copy: observed, Cluster: cluster}, manifest: desired.Object}
	hits := sparingKarmada(append(p.prunedButSet(), p.retained()...))
	if p.err != nil {
		return nil, nil, p.err
	}
	return &unstructured.Unstructured{Object: p.withRetained(hits)}, edits(hits), nil
}

// prunedButSet returns the member's own values in places that are pruned. A
// value that Karmada sent before the rule existed is not the member's own.
// Labels and annotations are left to Karmada, which keeps the member's.
func (p *workPlanner) prunedButSet() []hit {
	observed := p.state.Copy.Object
	ledger, manifest := owners.LedgerOf(observed), fieldpath.NewReader(p.manifest)
	hits := p.find(rules.Prune, facts{object: viewOf(p.manifest), cluster: p.state.Cluster}, observed)
	return slices.DeleteFunc(hits, func(h hit) bool {
		sent, _ := manifest.Get(h.Location)
		onlyKarmadas := slices.Equal(ledger.Managers(h.Location, ""), []string{FieldManager})
		return h.Value == nil || sent != nil || !manifest.CanSet(h.Location) || onlyKarmadas || h.Positional() || h.Under("metadata")
	})
}

// withKarmadaAsTenure renames Karmada in a copy's managedFields, so that `managers`
// leaves it out. Its name varies with the binary: it is whoever marked the copy.
func withKarmadaAsTenure(observed *unstructured.Unstructured) *unstructured.Unstructured {
	entries := owners.Of(observed.Object)
	names := owners.LedgerOf(observed.Object).Managers(annotation(karmada.WorkNameAnnotation), "")
	if len(names) == 0 {
		return observed
	}
	for i, entry := range entries {
		if slices.Contains(names, entry.Manager()) {
			entries[i] = maps.Clone(entry)
			entries[i]["manager"] = FieldManager
		}
	}
	return &unstructured.Unstructured{Object: owners.With(observed.Object, entries)}
}

// sparingKarmada drops the hits on Karmada's bookkeeping. One on all labels or all annotations becomes one on each other key.
func sparingKarmada(hits []hit) []hit {
	var spared []hit
	for _, h := range hits {
		switch marks, _ := h.Value.(map[string]any); {
		case !h.Under("metadata", "labels") && !h.Under("metadata", "annotations"):
			spared = append(spared, h)
		case len(h.Location) == 2:
			for _, key := range slices.Sorted(maps.Keys(marks)) {
				each := fieldpath.Match{Location: fieldpath.At("metadata", h.Key(), key), Value: marks[key]}
				spared = append(spared, sparingKarmada([]hit{{each, h.rule}})...)
			}
		case !isBookkeeping(h.Location):
			spared = append(spared, h)
		}
	}
	return slices.DeleteFunc(spared, untouchable)
}

// isBookkeeping reports whether a label or annotation is Karmada's own. Claim marks are not: nothing reads them in a member.
func isBookkeeping(mark fieldpath.Location) bool {
	domain, _, _ := strings.Cut(mark.Key(), "/")
	return strings.HasSuffix("."+domain, ".karmada.io") && !oneOf(mark, claimMarks)
}
