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
	"tenure.dev/tenure/engine/karmada"
)

// Accounts prints a short account of each object that changes or has a problem, and a summary of all.
func Accounts(w io.Writer, accounts []*dryrun.Account) error {
	return printAccounts(w, accounts, false)
}

// Digest is [Accounts], but in a long list one account stands for all that are like it.
func Digest(w io.Writer, accounts []*dryrun.Account) error { return printAccounts(w, accounts, true) }

func printAccounts(w io.Writer, accounts []*dryrun.Account, fold bool) error {
	p, buffered := To(w), bufio.NewWriter(w)
	p.w = buffered
	totals := newSummary()
	var shown []*dryrun.Account
	for _, a := range accounts {
		if totals.add(a); listed(a) {
			shown = append(shown, a)
		}
	}
	groups := slices.Collect(slices.Chunk(shown, 1))
	if fold && len(shown) > maxUnfolded {
		groups = alike(shown)
	}
	for _, group := range groups {
		p.styled(bold, "%s", group[0].Ref)
		p.account(group[0])
		p.others(group[1:])
		p.Line("")
	}
	p.summary(totals)
	return buffered.Flush()
}

func listed(a *dryrun.Account) bool { return a.Changed() || len(a.Errors) > 0 || len(problems(a)) > 0 }

// Problems prints why objects do not get where they should, for output that has no room for it.
func (p *Printer) Problems(accounts []*dryrun.Account) {
	for _, a := range accounts {
		for _, problem := range problems(a) {
			p.tagged(yellow, "warning", a.Ref.String()+": "+problem)
		}
	}
}

func problems(a *dryrun.Account) []string {
	all := hubProblems(&a.Trace)
	for _, c := range a.Copies {
		if c.Problem != nil {
			all = append(all, fmt.Sprintf("not applied to %s (%s): %s", c.Cluster, c.Problem.Reason, c.Problem.Message))
		}
	}
	return all
}

func hubProblems(t *engine.Trace) []string {
	all := slices.Clone(t.Warnings)
	if problem := t.Unscheduled; problem != nil {
		all = append(all, fmt.Sprintf("not scheduled (%s): %s", problem.Reason, problem.Message))
	}
	return all
}

func (p *Printer) account(a *dryrun.Account) {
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
		p.because(yellow, "the policy is not activated: "+whyInactive(&a.Trace))
	}
	p.pruned(a)
	diffs := map[string]string{}
	for _, name := range clustersOf(a) {
		p.cluster(a, name, diffs)
	}
	for _, problem := range hubProblems(&a.Trace) {
		p.because(yellow, problem)
	}
	for _, err := range a.Errors {
		p.because(red, "left as it is, because a rule failed: "+err.Cause, err.Rule)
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
		p.because(plain, "released by "+p.policy(previous.Policy), previous.Claim.Denied...)
	}
	switch {
	case a.After == nil:
		p.because(plain, "gone from the hub")
	case holder.Claim == nil && slices.ContainsFunc(t.Clusters, engine.ClusterTrace.Present):
		p.because(plain, "unclaimed; its copies stay, and get no more changes")
	case holder.Claim == nil:
		p.because(plain, "unclaimed")
	case holder.Policy == previous.Policy:
		p.because(plain, "held by "+p.policy(holder.Policy))
	case holder.Preempt.Yes() && previous.Claim.Yes():
		p.because(plain, fmt.Sprintf("claimed by %s, preempting %s", p.policy(holder.Policy), p.policy(previous.Policy)), holder.Preempt.Rules()...)
	default:
		p.because(plain, "claimed by "+p.policy(holder.Policy)+p.runnerUp(t), holder.Claim.Rules()...)
	}
	if c := challenger(t); c != nil {
		p.because(yellow, p.policy(c.Policy)+" ranks higher, but does not preempt", c.Preempt.Denied...)
	}
}

func (p *Printer) policy(ref engine.Ref) string {
	if p.outline {
		return ref.Kind
	}
	return ref.String()
}

func (p *Printer) runnerUp(t *engine.Trace) string {
	for _, c := range t.Candidates {
		if c.OutrankedOn != "" {
			return fmt.Sprintf(", ahead of %s on %s", p.policy(c.Policy), c.OutrankedOn)
		}
	}
	return ""
}

// challenger returns the best policy that outranks the holder and leaves it the object, or nil.
func challenger(t *engine.Trace) *engine.Candidate {
	if i := slices.IndexFunc(t.Candidates, func(c engine.Candidate) bool { return c.Preempt != nil && !c.Preempt.Yes() }); i >= 0 {
		return &t.Candidates[i]
	}
	return nil
}

func (p *Printer) edit(s style, verb string, edit engine.Edit, object *unstructured.Unstructured, where string) {
	text := verb + edit.Path
	if value, ok := valueAt(object, edit.Location); ok && !p.outline {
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

// prunedOfInput leaves out the marks that Tenure itself sets, which nobody expects in a member.
func prunedOfInput(a *dryrun.Account, c engine.ClusterTrace) []engine.Edit {
	return slices.DeleteFunc(slices.Clone(c.Pruned), func(edit engine.Edit) bool {
		_, given := edit.Location.Get(a.Before.Object)
		return !given || engine.IsClaimMark(edit.Location)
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

// cluster prints what happens in one member. diffs has the first member in which each diff was printed.
func (p *Printer) cluster(a *dryrun.Account, name string, diffs map[string]string) {
	var trace engine.ClusterTrace
	if i := slices.IndexFunc(a.Trace.Clusters, func(c engine.ClusterTrace) bool { return c.Name == name }); i >= 0 {
		trace = a.Trace.Clusters[i]
	}
	c := a.Copy(name)
	if c == nil {
		c = &dryrun.Copy{Effect: dryrun.Unchanged}
	}
	parts, rules := placement(trace)
	if c.Delete != nil {
		rules = append(rules, c.Delete.Rules()...)
	}
	colour := map[dryrun.Effect]style{dryrun.Created: green, dryrun.Deleted: red, dryrun.Replaced: red}[c.Effect]
	switch {
	case c.Problem != nil && c.Effect == dryrun.Unchanged:
		parts, colour = append([]string{"not applied"}, parts...), yellow
	case trace.Presence != engine.Absent:
		parts = append([]string{effect(c)}, parts...)
	}
	p.because(colour, name+": "+strings.Join(parts, ", "), rules...)
	if c.Problem != nil {
		p.because(yellow, "  "+c.Problem.Reason+": "+c.Problem.Message)
	}
	for _, edit := range c.Retained {
		p.edit(yellow, "  = retained ", edit, c.After, "")
	}
	if c.Effect == dryrun.Updated {
		p.diffOnce(c, diffs)
	}
}

const takenOver = "taken over"

// effect tells the update of a copy from the first write to an object that was not Tenure's.
func effect(c *dryrun.Copy) string {
	if c.Effect == dryrun.Updated && c.Before.GetAnnotations()[karmada.WorkNameAnnotation] != c.After.GetAnnotations()[karmada.WorkNameAnnotation] {
		return takenOver
	}
	return string(c.Effect)
}

// diffOnce prints a copy's diff, unless the same lines change in a member that came earlier.
func (p *Printer) diffOnce(c *dryrun.Copy, diffs map[string]string) {
	before, after := c.Before, c.After
	if effect(c) == takenOver {
		before, after = engine.WithoutOwnership(before), engine.WithoutOwnership(after)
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
func placement(c engine.ClusterTrace) (parts, rules []string) {
	if c.Replicas != nil {
		parts = append(parts, count(int(*c.Replicas), "replica"))
	}
	switch c.Presence {
	case engine.Placed:
		return parts, slices.Clone(c.Place.Rules())
	case engine.Evicted:
		return append(parts, "as the object is evicted"), slices.Clone(c.Evict.Rules())
	case engine.NoShare:
		return append(parts, "as no replicas fall to it"), nil
	case engine.Leaving:
		return append(parts, "as the cluster is being unjoined"), nil
	case engine.Absent:
		if c.Place != nil && len(c.Place.Denied) == 0 && !c.Place.Yes() {
			return append(parts, "not placed, as "+obstacle(c)), nil
		} else if c.Place != nil {
			rules = slices.Clone(c.Place.Denied)
		}
		return append(parts, "not placed"), rules
	case engine.Kept:
		if reason := keptAlthough(c); reason != "" {
			return append(parts, "kept although "+reason), nil
		}
	}
	return parts, nil
}

// keptAlthough says what speaks against a cluster that keeps a held object, or "".
func keptAlthough(c engine.ClusterTrace) string {
	if c.Presence != engine.Kept || c.Place == nil || c.Evict == nil {
		return ""
	}
	return fmt.Sprintf("%s (evict: %s)", obstacle(c), c.Evict)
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
