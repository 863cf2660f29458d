package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
)

// clustersOf returns the clusters that the object is in, leaves, or is wanted in.
func clustersOf(a *dryrun.Account) []string {
	var names []string
	for _, c := range a.Trace.Clusters {
		if c.Present() || c.Presence == model.Evicted || c.Presence == model.Retired || c.WaitsFor != "" || c.Selected && c.Place != nil && !c.Place.Yes() {
			names = append(names, c.Name)
		}
	}
	for _, c := range a.Copies {
		names = append(names, c.Cluster)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// cluster prints what happens in one member. diffs has the first member in which each diff was printed.
func (p *Printer) cluster(a *dryrun.Account, name string, diffs map[string]string) {
	trace := a.Trace.Cluster(name)
	c := a.Copy(name)
	if c == nil {
		c = &dryrun.Copy{Effect: dryrun.Unchanged}
	}
	parts, rules := placement(trace)
	if trace.WaitsFor != "" {
		p.because(yellow, name+": leaving, "+strings.Join(parts, ", "), rules...)
		p.move(trace)
		p.held(trace, a.Trace.At)
		return
	}
	rules = append(rules, c.Delete.Rules()...)
	colour := map[dryrun.Effect]style{dryrun.Created: green, dryrun.Deleted: red, dryrun.Replaced: red}[c.Effect]
	switch {
	case trace.HeldFor != "" && c.Effect == dryrun.Unchanged:
		parts = append([]string{heldBack}, parts...)
		colour = yellow
	case cmp.Or(c.Problem, trace.Unrendered) != nil && c.Effect == dryrun.Unchanged:
		parts = append([]string{"not applied"}, parts...)
		colour = yellow
	case trace.Presence != model.Absent:
		parts = append([]string{effect(c)}, parts...)
	}
	p.because(colour, name+": "+strings.Join(parts, ", "), rules...)
	if c.Problem != nil {
		p.because(yellow, "  "+c.Problem.Reason+": "+c.Problem.Message)
	}
	p.held(trace, a.Trace.At)
	if trace.HeldFor == "" {
		p.rendered(trace)
	}
	for _, edit := range c.Retained {
		p.edit("  ", edit, c.After, "")
	}
	if c.Effect == dryrun.Updated {
		p.diffOnce(a, c, diffs)
	}
	p.health(a.Trace.Copy(name))
}

// move says what a leaving copy waits for.
func (p *Printer) move(c model.ClusterTrace) {
	if c.WaitsFor != "" {
		p.decided(yellow, "  the copy stays as it is, and waits for "+c.WaitsFor, c.Purge)
	}
}

const takenOver = "taken over"

// isTakeover tells the first write to an object that was not Tenure's from the update of a copy.
func isTakeover(c *dryrun.Copy) bool {
	if c.Effect != dryrun.Updated {
		return false
	}
	delta := preview.Comparer{}.CompareCopy(c.Cluster, preview.CopyState{Object: c.Before}, preview.CopyState{Object: c.After})
	return delta.Fate == preview.FateTakenOver
}

func effect(c *dryrun.Copy) string {
	if isTakeover(c) {
		return takenOver
	}
	return inWords(c.Effect)
}

// diffOnce prints a copy's diff, unless the same lines change in a member that came earlier.
func (p *Printer) diffOnce(a *dryrun.Account, c *dryrun.Copy, diffs map[string]string) {
	before, after := c.Before, c.After
	if isTakeover(c) {
		before, after = preview.Takeover(a.Before, before, after)
	}
	lines := diffLines(before, after)
	changes := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line[0] != '+' && line[0] != '-' })
	key := strings.Join(changes, "\n")
	switch first, seen := diffs[key]; {
	case p.outline:
		p.Line("%s", key)
	case seen && len(changes) > 0:
		p.because(faint, "  the same change as in "+first)
	default:
		diffs[key] = c.Cluster
		p.diff(lines)
	}
}

// placement says where an object stands with a cluster, and by which rules.
func placement(c model.ClusterTrace) (parts, rules []string) {
	if c.Replicas != nil {
		parts = append(parts, count(int(*c.Replicas), "replica"))
	}
	switch c.Presence {
	case model.Placed:
		return parts, slices.Clone(c.Place.Rules())
	case model.Evicted:
		return append(parts, "as the object is evicted"), slices.Clone(cmp.Or(c.Evict, c.Purge).Rules())
	case model.Required:
		return append(parts, "as a dependency"), nil
	case model.NoShare:
		return append(parts, "as it gets no replicas"), nil
	case model.NotChosen:
		return append(parts, "as "+c.NotChosen), nil
	case model.BeingUnjoined:
		return append(parts, "as the cluster is being unjoined"), nil
	case model.Absent:
		if c.Place != nil && len(c.Place.Denied) == 0 && !c.Place.Yes() {
			return append(parts, "not placed, as "+c.Obstacle()), nil
		} else if c.Place != nil {
			rules = slices.Clone(c.Place.Denied)
		}
		return append(parts, "not placed"), rules
	case model.Stays:
		if reason := keptAlthough(c); reason != "" {
			return append(parts, "stays although "+reason), nil
		}
	}
	return parts, nil
}

// keptAlthough says what speaks against a cluster that keeps a claimed object, or "".
func keptAlthough(c model.ClusterTrace) string {
	if c.Presence != model.Stays || c.Place == nil || c.Evict == nil {
		return ""
	}
	return fmt.Sprintf("%s (evict: %s)", c.Obstacle(), c.Evict)
}
