package report

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// rendered prints what went into one cluster's manifest, beside what was pruned: values, and what it needs.
func (p *Printer) rendered(c model.ClusterTrace) {
	manifest := &unstructured.Unstructured{Object: c.Manifest}
	pruned := map[string]bool{}
	for _, edit := range c.Pruned {
		pruned[edit.Path] = true
	}
	for _, o := range c.Overrides {
		if !o.Override.Yes() {
			p.decided(yellow, "  without "+p.policy(o.Policy)+", which may not change the object", o.Override)
		}
	}
	for _, edit := range c.Set {
		if _, there := p.readers.get(manifest, edit.Location); there {
			p.edit("  ", edit, manifest, "")
		} else if !pruned[edit.Path] {
			p.because(red, "  - removed "+edit.Path, edit.Rule)
		}
	}
	if len(c.Needs) > 0 && !p.outline {
		var needs []string
		for _, need := range c.Needs {
			needs = append(needs, need.String())
		}
		p.because(plain, "  needs "+strings.Join(needs, ", "))
	}
	if c.Unrendered != nil {
		p.because(red, "  left as it is ("+c.Unrendered.Reason+"): "+c.Unrendered.Message)
	}
}

// health prints the verdict on a copy. A dry run's copy without a status is only taken for healthy, and gets no line.
func (p *Printer) health(c model.CopyStatus) {
	if c.Problem == nil && c.Status != nil || c.Health == workapi.Unhealthy {
		p.because(healthColours[c.Word()], "  "+c.Word()+model.Detail(c.Message), c.Rules...)
	}
	if c.Pod != nil {
		p.because(red, "  "+c.Pod.String())
	}
}

// dependants prints who needs the object. One whose claim is denied is among the warnings.
func (p *Printer) dependants(t *model.Trace) {
	for _, d := range t.Dependants {
		if d.Denied == nil {
			p.because(plain, fmt.Sprintf("needed by %s in %s", p.policy(d.Object), strings.Join(d.Clusters, ", ")))
		}
	}
}

// gathered prints what becomes of the template's status, and the rules that failed without holding up a copy.
func (p *Printer) gathered(t *model.Trace, template *unstructured.Unstructured) {
	seen := map[string]bool{}
	for _, edit := range t.Gathered {
		if _, there := edit.Location.Get(template.Object); there && !seen[edit.Path] {
			seen[edit.Path] = true
			p.edit("", edit, template, "")
		}
	}
	if t.StatusManagers != nil {
		p.because(yellow, "its status is left to "+strings.Join(t.StatusManagers, ", ")+", which writes it on the hub")
	}
	for _, failure := range t.Failures {
		if !t.StopsRendering(failure) {
			p.because(red, "its health or status is not known, because a rule failed: "+failure.Cause, failure.Rule)
		}
	}
}
