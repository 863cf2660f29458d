package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
)

// Accounts prints a short account of each object that changes or has a problem, and a summary of all.
func Accounts(w io.Writer, accounts []*dryrun.Account) error {
	p, buffered := To(w), bufio.NewWriter(w)
	p.w = buffered
	var totals summary
	for _, a := range accounts {
		if totals.add(a); a.Changed() || len(a.Errors) > 0 || len(problems(a)) > 0 {
			p.account(a)
			p.Line("")
		}
	}
	p.summary(&totals)
	return buffered.Flush()
}

// Problems prints why objects do not get where they should, for output that has no room for it.
func (p *Printer) Problems(accounts []*dryrun.Account) {
	for _, a := range accounts {
		for _, problem := range problems(a) {
			p.tagged(yellow, "warning", a.Ref.String()+": "+problem)
		}
	}
}

func problems(a *dryrun.Account) []string {
	all := slices.Clone(a.Trace.Warnings)
	if problem := a.Trace.Unscheduled; problem != nil {
		all = append(all, fmt.Sprintf("not scheduled (%s): %s", problem.Reason, problem.Message))
	}
	for _, c := range a.Copies {
		if c.Problem != nil {
			all = append(all, fmt.Sprintf("not applied to %s (%s): %s", c.Cluster, c.Problem.Reason, c.Problem.Message))
		}
	}
	return all
}

func (p *Printer) account(a *dryrun.Account) {
	p.styled(bold, "%s", a.Ref)
	if len(a.Errors) == 0 || a.Changed() {
		p.claim(a)
	}
	for _, edit := range a.Trace.Cleaned {
		p.edit(red, "- cleaned ", edit, a.Before, "")
	}
	for _, edit := range a.Trace.CleanedBinding {
		if !slices.ContainsFunc(a.Trace.Cleaned, func(e engine.Edit) bool { return e.Path == edit.Path }) {
			p.because(red, "- cleaned "+edit.Path+" from the binding", edit.Rule)
		}
	}
	if v := a.Trace.Activate; v != nil && !v.Yes() {
		p.because(yellow, "the policy is not activated: "+whyInactive(&a.Trace), v.Denied...)
	}
	p.pruned(a)
	for _, name := range clustersOf(a) {
		p.cluster(a, name)
	}
	for _, problem := range problems(a) {
		p.because(yellow, problem)
	}
	for _, err := range a.Errors {
		p.because(red, "left as it is, because a rule failed", err.Rule)
	}
}

func whyInactive(t *engine.Trace) string {
	if len(t.Activate.Denied) > 0 || t.Edited {
		return t.Activate.String()
	}
	return "it waits for the next edit of the object"
}

func (p *Printer) claim(a *dryrun.Account) {
	t := &a.Trace
	var holder, previous engine.Candidate
	for _, c := range t.Candidates {
		if t.Holder != nil && c.Policy == *t.Holder {
			holder = c
		}
		if t.Previous != nil && c.Policy == *t.Previous {
			previous = c
		}
	}
	if previous.Claim != nil && !previous.Claim.Yes() {
		p.because(plain, "released by "+previous.Policy.String(), previous.Claim.Denied...)
	}
	switch {
	case a.After == nil:
		p.because(plain, "not on the hub")
	case holder.Claim == nil && t.Binding != "":
		p.because(plain, "unclaimed; its Works are frozen")
	case holder.Claim == nil:
		p.because(plain, "unclaimed")
	case holder.Policy == previous.Policy:
		p.because(plain, "held by "+holder.Policy.String())
	case holder.Preempt.Yes() && previous.Claim.Yes():
		p.because(plain, fmt.Sprintf("claimed by %s, preempting %s", holder.Policy, previous.Policy), holder.Preempt.Rules()...)
	default:
		p.because(plain, "claimed by "+holder.Policy.String()+runnerUp(t), holder.Claim.Rules()...)
	}
}

func runnerUp(t *engine.Trace) string {
	for _, c := range t.Candidates {
		if c.OutrankedOn != "" {
			return fmt.Sprintf(", ahead of %s on %s", c.Policy, c.OutrankedOn)
		}
	}
	return ""
}

func (p *Printer) edit(s style, verb string, edit engine.Edit, object *unstructured.Unstructured, where string) {
	text := verb + edit.Path
	if value, ok := valueAt(object, edit.Location); ok {
		text += ": " + value
	}
	p.because(s, text+where, edit.Rule)
}

// pruned prints each field once, with its clusters unless that is all of them.
func (p *Printer) pruned(a *dryrun.Account) {
	var edits []engine.Edit
	clusters, present := map[string][]string{}, 0
	for _, c := range a.Trace.Clusters {
		if c.Present() {
			present++
		}
		for _, edit := range prunedOfInput(a, c) {
			key := edit.Rule + " " + edit.Path
			if clusters[key] = append(clusters[key], c.Name); len(clusters[key]) == 1 {
				edits = append(edits, edit)
			}
		}
	}
	for _, edit := range edits {
		where := ""
		if names := clusters[edit.Rule+" "+edit.Path]; len(names) < present {
			where = " for " + strings.Join(names, ", ")
		}
		p.edit(red, "- pruned ", edit, a.Before, where)
	}
}

// prunedOfInput leaves out the marks that this very run has set, which nobody expects in a member.
func prunedOfInput(a *dryrun.Account, c engine.ClusterTrace) []engine.Edit {
	return slices.DeleteFunc(slices.Clone(c.Pruned), func(edit engine.Edit) bool {
		_, given := edit.Location.Get(a.Before.Object)
		return !given
	})
}

// clustersOf returns the clusters that the object is in, leaves, or is wanted in.
func clustersOf(a *dryrun.Account) []string {
	var names []string
	for _, c := range a.Trace.Clusters {
		if c.Present() || c.Presence == engine.Evicted || c.Selected && c.Place != nil && !c.Place.Yes() {
			names = append(names, c.Name)
		}
	}
	for _, c := range a.Copies {
		names = append(names, c.Cluster)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p *Printer) cluster(a *dryrun.Account, name string) {
	var trace engine.ClusterTrace
	if i := slices.IndexFunc(a.Trace.Clusters, func(c engine.ClusterTrace) bool { return c.Name == name }); i >= 0 {
		trace = a.Trace.Clusters[i]
	}
	c := a.Copy(name)
	if c == nil {
		c = &dryrun.Copy{Effect: dryrun.Unchanged}
	}
	parts, rules := placement(trace)
	if trace.Presence != engine.Absent && (c.Problem == nil || c.Effect != dryrun.Unchanged) {
		parts = append([]string{string(c.Effect)}, parts...)
	}
	if c.Delete != nil {
		rules = append(rules, c.Delete.Rules()...)
	}
	if len(parts) == 0 {
		parts = []string{"not applied"}
	}
	colours := map[dryrun.Effect]style{dryrun.Created: green, dryrun.Deleted: red, dryrun.Replaced: red}
	p.because(colours[c.Effect], name+": "+strings.Join(parts, ", "), rules...)
	for _, edit := range c.Retained {
		p.edit(yellow, "  = retained ", edit, c.After, "")
	}
	if c.Effect == dryrun.Updated {
		p.diff(c.Before, c.After)
	}
}

// placement says where an object stands with a cluster, and by which rules.
func placement(c engine.ClusterTrace) (parts, rules []string) {
	if c.Replicas != nil {
		parts = append(parts, count(int(*c.Replicas), "replica"))
	}
	switch c.Presence {
	case engine.Placed:
		return parts, c.Place.Rules()
	case engine.Evicted:
		return append(parts, "evicted"), slices.Clone(c.Evict.Rules())
	case engine.NoShare:
		return append(parts, "as no replicas fall to it"), nil
	case engine.Leaving:
		return append(parts, "as the cluster is being unjoined"), nil
	case engine.Absent:
		return append(parts, "not placed, as "+obstacle(c)), c.Place.Denied
	case engine.Kept:
		if c.Place != nil && c.Evict != nil {
			return append(parts, fmt.Sprintf("kept although %s (evict: %s)", obstacle(c), c.Evict)), nil
		}
	}
	return parts, nil
}

// obstacle says why place said no.
func obstacle(c engine.ClusterTrace) string {
	switch {
	case len(c.Place.Denied) > 0:
		return "place is " + c.Place.String()
	case !c.Selected:
		return "the cluster is not selected"
	case !c.Tolerated:
		return "a taint is not tolerated"
	case !c.Ready:
		return "the cluster is not ready"
	}
	return "no place rule allows it"
}
