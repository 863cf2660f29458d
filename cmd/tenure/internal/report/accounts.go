package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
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
		totals.add(a)
		if listed(a) {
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

func listed(a *dryrun.Account) bool {
	return a.Changed() || len(a.Errors)+len(a.Trace.Failures)+len(problems(a)) > 0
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
	all := hubProblems(&a.Trace)
	for _, c := range a.Trace.Clusters {
		if c.Unrendered != nil {
			all = append(all, fmt.Sprintf("not sent to %s (%s): %s", c.Name, c.Unrendered.Reason, c.Unrendered.Message))
		}
	}
	for _, c := range a.Trace.Copies {
		if c.Health == workapi.Unhealthy {
			all = append(all, fmt.Sprintf("%s in %s (%s)", c.Word(), c.Cluster, cmp.Or(strings.Join(c.Rules, ", "), "no healthy rule allows it"))+model.Detail(c.Message))
		}
	}
	for _, c := range a.Copies {
		if c.Problem != nil {
			all = append(all, fmt.Sprintf("not applied to %s (%s): %s", c.Cluster, c.Problem.Reason, c.Problem.Message))
		}
	}
	return all
}

func hubProblems(t *model.Trace) []string {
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
		p.edit("", edit, a.Before, "")
	}
	for _, edit := range a.Trace.CleanedBinding {
		if !slices.ContainsFunc(a.Trace.Cleaned, func(e model.Edit) bool { return e.Path == edit.Path }) {
			p.because(red, "- cleaned "+edit.Path+" from the binding", edit.Rule)
		}
	}
	if a.Trace.Waits() {
		p.because(yellow, "the policy is not activated: "+whyInactive(&a.Trace))
	}
	p.undivided(&a.Trace)
	p.dependants(&a.Trace)
	p.pruned(a)
	diffs := map[string]string{}
	for _, name := range clustersOf(a) {
		p.cluster(a, name, diffs)
	}
	if len(a.Order) > 1 {
		p.because(plain, "in this order: "+order(a.Order))
	}
	p.gathered(&a.Trace, a.After)
	for _, problem := range hubProblems(&a.Trace) {
		p.because(yellow, problem)
	}
	for _, err := range a.Errors {
		p.because(red, "left as it is, because a rule failed: "+err.Cause, err.Rule)
	}
}

func whyInactive(t *model.Trace) string {
	if len(t.Activate.Denied) > 0 || t.Edited {
		return t.Activate.String()
	}
	return "it waits for the next edit of the object"
}

func (p *Printer) claim(a *dryrun.Account) {
	t := &a.Trace
	holder, previous := t.Candidate(t.Holder), t.Candidate(t.Previous)
	if previous.Claim != nil && !previous.Claim.Yes() {
		p.decided(plain, "released by "+p.policy(previous.Policy), previous.Claim)
	}
	switch {
	case a.After == nil:
		p.because(plain, "deleted from the hub")
	case holder.Claim == nil && slices.ContainsFunc(t.Clusters, func(c model.ClusterTrace) bool { return c.Presence == model.Stays }):
		p.because(plain, "unclaimed; its copies stay, and get no more changes")
	case holder.Claim == nil:
		p.because(plain, "unclaimed")
	case holder.Policy == previous.Policy:
		p.because(plain, "still claimed by "+p.policy(holder.Policy))
	case holder.Preempt.Yes() && previous.Claim.Yes():
		p.decided(plain, "claimed by "+p.policy(holder.Policy)+", preempting "+p.policy(previous.Policy), holder.Preempt)
	default:
		p.decided(plain, "claimed by "+p.policy(holder.Policy)+p.runnerUp(t), holder.Claim)
	}
	if c := challenger(t); c != nil {
		p.because(yellow, p.policy(c.Policy)+" ranks higher, but does not preempt"+model.Detail(c.Preempt.Message), c.Preempt.Denied...)
	}
}

func (p *Printer) policy(ref model.Ref) string {
	if p.outline {
		return ref.Kind
	}
	return ref.String()
}

func (p *Printer) runnerUp(t *model.Trace) string {
	for _, c := range t.Candidates {
		if c.OutrankedOn != "" {
			return fmt.Sprintf(", ahead of %s on %s", p.policy(c.Policy), c.OutrankedOn)
		}
	}
	return ""
}

// challenger returns the best policy that outranks the holder and leaves it the object, or nil.
func challenger(t *model.Trace) *model.Candidate {
	if i := slices.IndexFunc(t.Candidates, func(c model.Candidate) bool { return c.Preempt != nil && !c.Preempt.Yes() }); i >= 0 {
		return &t.Candidates[i]
	}
	return nil
}

// edit prints what a rule did to a field, and the field's value in an object.
func (p *Printer) edit(indent string, edit model.Edit, object *unstructured.Unstructured, where string) {
	action, s, sign := edit.Action.Definition(), red, "- "
	if action.PathsIn == "observed" { // The member's value stands.
		s = yellow
		sign = "= "
	} else if action.Shape == rules.ShapeValues || action.Shape == rules.ShapeStatus {
		s = green
		sign = "+ "
	}
	text := indent + sign + action.Edited + " " + edit.Path
	if value, ok := p.readers.valueAt(object, edit.Location); ok && !p.outline {
		text += ": " + value
	}
	p.because(s, text+where, edit.Rule)
}

// pruned prints each field once, with its clusters unless that is all of them.
func (p *Printer) pruned(a *dryrun.Account) {
	var edits []model.Edit
	clusters, present := map[string][]string{}, 0
	for _, c := range a.Trace.Clusters {
		if c.Present() {
			present++
		}
		for _, edit := range prunedOfInput(a, c) {
			key := edit.Rule + " " + edit.Path
			clusters[key] = append(clusters[key], c.Name)
			if len(clusters[key]) == 1 {
				edits = append(edits, edit)
			}
		}
	}
	for _, edit := range edits {
		where := ""
		if names := clusters[edit.Rule+" "+edit.Path]; len(names) < present {
			where = " for " + strings.Join(names, ", ")
		}
		p.edit("", edit, a.Before, where)
	}
}

// prunedOfInput leaves out the marks that Tenure itself sets, which nobody expects in a member.
func prunedOfInput(a *dryrun.Account, c model.ClusterTrace) []model.Edit {
	var input readers
	return slices.DeleteFunc(slices.Clone(c.Pruned), func(edit model.Edit) bool {
		_, given := input.get(a.Before, edit.Location)
		return !given || model.IsClaimMark(edit.Location)
	})
}
