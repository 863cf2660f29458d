package report

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/engine/slicesx"
)

// applications prints a table of them, and then what each lacks.
func (p *Printer) applications(all []preview.Application) {
	if len(all) == 0 {
		return
	}
	table := tabwriter.NewWriter(p.w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "APPLICATION\tHEALTH\tOBJECTS\tCLUSTERS")
	for _, app := range all {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", escape(app.String()), app.Word(), app.Objects, escape(cmp.Or(model.SomeOf(app.Clusters), "-")))
	}
	fmt.Fprintln(table)
	_ = table.Flush() // What follows fails alike.
	for _, app := range all {
		if app.HasFindings() {
			p.lacks(app)
			p.Line("")
		}
	}
}

// Incomplete prints what the applications of a dry run lack.
func (p *Printer) Incomplete(all []preview.Application) {
	for _, app := range all {
		if app.HasFindings() {
			p.Line("")
			p.lacks(app)
		}
	}
}

func (p *Printer) lacks(app preview.Application) {
	p.styled(bold, "application %s, under %s", app.Application, app.Policy)
	if app.AwaitsApproval {
		p.because(yellow, "a change waits for: tenure approve "+app.String())
	}
	if app.Split {
		p.because(yellow, "it is split over "+model.SomeOf(app.Clusters)+"; tenure rebalance of any of its objects joins it")
	}
	for _, u := range app.Unclaimed {
		why := "no policy selects it"
		if u.Denied != nil {
			why = "its claim is denied"
		}
		p.because(yellow, fmt.Sprintf("%s is left out: %s", u.Object, why), u.Denied...)
	}
	if app.MissingDefinitions != nil {
		p.because(yellow, "no policy sends the CRDs of "+strings.Join(app.MissingDefinitions, ", "))
	}
}

// Releases prints what approvals would let through. Clusters that get the same change share it.
func (p *Printer) Releases(all []preview.Release) {
	for _, r := range all {
		p.styled(bold, "%s, version %s, for the stage %s", r.Application, r.Version[:12], r.Stage)
		same := func(c preview.HeldChange) string { return c.Object.String() + strings.Join(changeOf(c), "\n") }
		for _, group := range groupBy(r.Changes, same) {
			c := group[0]
			clusters := model.SomeOf(slicesx.Map(group, func(c preview.HeldChange) string { return c.Cluster }))
			switch {
			case c.After == nil:
				p.because(red, fmt.Sprintf("%s is deleted in %s", c.Object, clusters))
			case c.Before == nil:
				p.because(green, fmt.Sprintf("%s is created in %s", c.Object, clusters))
			default:
				p.because(plain, fmt.Sprintf("%s changes in %s", c.Object, clusters))
			}
			p.wholeDiff(changeOf(c))
		}
		p.Line("")
	}
}

func changeOf(c preview.HeldChange) []string {
	if c.After == nil {
		return nil
	}
	return diffLines(cmp.Or(c.Before, &unstructured.Unstructured{Object: map[string]any{}}), c.After)
}
