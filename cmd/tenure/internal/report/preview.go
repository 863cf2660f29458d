package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/rules"
)

// Preview is what a change would do.
type Preview struct {
	*preview.Diff
	// Revision is that of the rules in force, and Proposed that of the rules afterwards.
	Revision string `json:"revision"`
	Proposed string `json:"proposedRevision"`
	// Gaps is what could not be read.
	Gaps []string `json:"gaps,omitempty"`
	// All lifts the limit on the lines of a group.
	All bool `json:"-"`
}

// maxInGroup is as many lines as show what a group is about. Removals are never cut short.
const maxInGroup = 10

// fieldGroup is the fields on which one rule has one effect.
type fieldGroup struct {
	Rule    string         `json:"rule,omitempty"`
	Effect  preview.Effect `json:"effect"`
	Objects int            `json:"objects"`
	Changes []fieldValues  `json:"changes"`
}

// fieldValues is a field's change, with a Secret's values masked.
type fieldValues struct {
	Object  model.Ref `json:"object"`
	Cluster string    `json:"cluster,omitempty"`
	Path    string    `json:"path"`
	Before  any       `json:"before,omitempty"`
	After   any       `json:"after,omitempty"`

	change preview.FieldChange
}

func fieldGroups(changes []preview.FieldChange) []fieldGroup {
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b preview.FieldChange) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Effect, b.Effect))
	})
	var groups []fieldGroup
	var r readers
	for i, c := range changes {
		if i == 0 || c.Rule != changes[i-1].Rule || c.Effect != changes[i-1].Effect {
			groups = append(groups, fieldGroup{Rule: c.Rule, Effect: c.Effect})
		}
		g := &groups[len(groups)-1]
		if len(g.Changes) == 0 || c.Object != changes[i-1].Object {
			g.Objects++
		}
		g.Changes = append(g.Changes, fieldValues{c.Object, c.Cluster, c.Path, r.maskedAt(c.Before, c.Location), r.maskedAt(c.After, c.Location), c})
	}
	return groups
}

// Print writes the preview as text, the gravest first, or in a format.
func (v Preview) Print(w io.Writer, format string) error {
	groups := fieldGroups(v.Fields)
	if format == "markdown" {
		return v.printMarkdown(w, v.sections(groups))
	} else if format != "" {
		return Data(w, format, struct {
			Preview
			Fields []fieldGroup `json:"fields,omitempty"`
		}{v, groups})
	}
	p, buffered := To(w), bufio.NewWriter(w)
	p.w = buffered
	for _, s := range v.sections(groups) {
		p.section(s.style, s.title, s.entries, s.limit)
	}
	p.styled(bold, "%s", v.conclusion())
	if v.Guard.Held() {
		p.Line("")
		p.styled(bold, "A hub would hold the new rules until they are approved.")
		p.judgement(v.Guard)
		p.Line(`To approve them, annotate a rule ConfigMap with %s: "%s", or run tenure approve rules.`, rules.ApprovedAnnotation, v.Proposed)
	} else if v.Guard != nil {
		p.Line("The new rules would take effect without an approval.")
	}
	return buffered.Flush()
}

// previewSection is one sort of effect. A limit of 0 shows all of it.
type previewSection struct {
	style   style
	title   string
	entries []entry
	limit   int
}

func (v Preview) sections(groups []fieldGroup) (all []previewSection) {
	limit := maxInGroup
	if v.All {
		limit = 0
	}
	add := func(s style, title string, entries []entry, limit int) {
		if len(entries) > 0 {
			all = append(all, previewSection{s, fmt.Sprintf("%s (%d)", title, len(entries)), entries, limit})
		}
	}
	add(red, "Removed from members", changeLines(v.Removals), 0)
	add(yellow, "Claims that move", moveLines(v.Claims), limit)
	add(green, "Added to members", changeLines(v.Additions), limit)
	for _, g := range groups {
		all = append(all, previewSection{plain, g.title(), g.lines(), limit})
	}
	add(plain, "Order of clusters, if the change is healthy in each", rolloutLines(v.Rollouts), limit)
	add(yellow, "Later effects", changeLines(v.outlook()), limit)
	add(red, "Rules that would fail, and leave the object as it is", failureLines(v.presentFailures()), limit)
	add(red, "What if: rules that do not fail now, but would later", whatIfLines(v.WhatIfs), limit)
	add(yellow, "New allow rules that have no effect, because another rule denies", outvotedLines(v.Outvoted), limit)
	return all
}

func (v Preview) conclusion() string {
	switch {
	case v.Changed > 0:
		return fmt.Sprintf("%d of %s would change.", v.Changed, count(v.Objects, "object"))
	case v.Guard.Held():
		return fmt.Sprintf("No differences in %s as they are now.", count(v.Objects, "object"))
	case len(v.Outvoted) > 0:
		return fmt.Sprintf("No differences in %s. To lift a deny, narrow or disable its rule.", count(v.Objects, "object"))
	}
	return fmt.Sprintf("No differences in %s.", count(v.Objects, "object"))
}

// outlook leaves out that a takeover ends a conflict, which goes without saying.
func (v Preview) outlook() []preview.Change {
	type place struct {
		object  model.Ref
		cluster string
	}
	taken := map[place]bool{}
	for _, c := range v.Additions {
		taken[place{c.Object, c.Cluster}] = c.Effect == preview.TakenOver
	}
	return slices.DeleteFunc(slices.Clone(v.Outlook), func(c preview.Change) bool {
		return c.Effect == preview.Unblocked && taken[place{c.Object, c.Cluster}]
	})
}

// presentFailures are those that are no what-if.
func (v Preview) presentFailures() []*model.RuleError {
	later := map[*model.RuleError]bool{}
	for _, w := range v.WhatIfs {
		later[w.RuleError] = true
	}
	return slices.DeleteFunc(slices.Clone(v.Failures), func(failure *model.RuleError) bool { return later[failure] })
}

// entry is a line about an object. Those that differ only in the cluster are printed as one.
type entry struct {
	object        model.Ref
	cluster, text string
	rules         []string
}

// section prints at most limit lines, or all for 0.
func (p *Printer) section(s style, title string, entries []entry, limit int) {
	if len(entries) > 0 {
		p.entries(s, title, entries, limit)
		p.Line("")
	}
}

func (p *Printer) entries(s style, title string, entries []entry, limit int) {
	distinct := groupBy(entries, func(e entry) string { return fmt.Sprint(e.object.Group, e.object, e.text, e.rules) })
	p.styled(bold, "%s", title)
	for i, same := range distinct {
		if limit > 0 && i == limit {
			p.because(faint, fmt.Sprintf("… and %d more; --all lists each", len(distinct)-i))
			break
		}
		var clusters []string
		for _, e := range same {
			clusters = append(clusters, e.cluster)
		}
		e := same[0]
		subject := e.object.String()
		if e.cluster != "" {
			subject += " in " + strings.Join(clusters, ", ")
		}
		p.because(s, subject+": "+e.text, e.rules...)
	}
}

func changeLines(changes []preview.Change) (entries []entry) {
	for _, c := range changes {
		text := inWords(c.Effect) + dataRemoved(c)
		if c.Problem != nil {
			text += fmt.Sprintf(" (%s): %s", c.Problem.Reason, c.Problem.Message)
		}
		entries = append(entries, entry{c.Object, c.Cluster, text, c.Rules})
	}
	return entries
}

func moveLines(moves []preview.Move) (entries []entry) {
	name := func(policy *model.Ref) string {
		if policy == nil {
			return "unclaimed"
		}
		return policy.String()
	}
	for _, m := range moves {
		entries = append(entries, entry{object: m.Object, text: name(m.From) + " -> " + name(m.To), rules: m.Rules})
	}
	return entries
}

func failureLines(failures []*model.RuleError) (entries []entry) {
	for _, f := range failures {
		entries = append(entries, entry{object: f.Object, text: fmt.Sprintf("%s: %s", f.Pos, f.Cause), rules: []string{f.Rule}})
	}
	return entries
}

func whatIfLines(failures []preview.WhatIf) (entries []entry) {
	for _, f := range failures {
		entries = append(entries, entry{object: f.Object, text: fmt.Sprintf("if %s: %s: %s", inWords(f.If), f.Pos, f.Cause), rules: []string{f.Rule}})
	}
	return entries
}

func outvotedLines(all []preview.Outvoted) (entries []entry) {
	for _, o := range all {
		text := fmt.Sprintf("%s is allowed by %s, but denied by %s", o.Action, o.Rule, strings.Join(o.Denied, ", "))
		if o.If != "" {
			text = fmt.Sprintf("if %s: %s", inWords(o.If), text)
		}
		entries = append(entries, entry{object: o.Object, cluster: o.Cluster, text: text})
	}
	return entries
}

func (g fieldGroup) title() string {
	by := " by " + g.Rule
	if g.Rule == "" {
		by = ""
	}
	return fmt.Sprintf("Fields %s%s (%d in %s)", g.Effect, by, len(g.Changes), count(g.Objects, "object"))
}

func (g fieldGroup) lines() (entries []entry) {
	var r readers
	for _, values := range g.Changes {
		c := values.change
		was, is := r.valuesAt(c.Before, c.After, c.Location)
		text := fmt.Sprintf("%s: %s -> %s", c.Path, was, is)
		if r.same(c.Before, c.After, c.Location) {
			text = fmt.Sprintf("%s: stays %s", c.Path, is)
		}
		entries = append(entries, entry{object: c.Object, cluster: c.Cluster, text: text})
	}
	return entries
}
