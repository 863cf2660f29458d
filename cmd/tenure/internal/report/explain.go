package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
)

// Explanation prints why an object is where it is, as text or in a format.
func Explanation(w io.Writer, format string, x *preview.Explanation, gaps []string) error {
	if format != "" {
		return Data(w, format, struct {
			*preview.Explanation
			Gaps []string `json:"gaps,omitempty"`
		}{x, gaps})
	}
	p := To(w)
	p.styled(bold, "%s", x.Object)
	for _, err := range x.Errors {
		p.because(red, fmt.Sprintf("left as it is, because a rule failed at %s: %s", err.Pos, err.Cause), err.Rule)
	}
	p.holder(x)
	p.application(x)
	for _, c := range x.Candidates {
		if x.Holder == nil || c.Policy != *x.Holder {
			p.loser(c)
		}
	}
	for _, edit := range x.Cleaned {
		p.edit("", edit, x.Account.Before, "")
	}
	if x.Waiting {
		p.decided(yellow, waitsFor(x), x.Activate)
		for _, m := range x.NoEdits {
			if m.Subresource != "status" {
				p.because(plain, "  what "+m.Manager+" writes does not count as an edit", m.Rules...)
			}
		}
	}
	for _, problem := range hubProblems(&x.Trace) {
		p.because(yellow, problem)
	}
	p.dependants(&x.Trace)
	for _, m := range x.Clusters {
		p.member(x, m)
	}
	p.gathered(&x.Trace, x.Account.After)
	p.suggestion(x.Suggestion)
	return nil
}

var selections = []string{"does not select it", "selects it by kind", "selects it by labels", "selects it by name"}

func (p *Printer) holder(x *preview.Explanation) {
	c := x.Candidate(x.Holder)
	switch {
	case x.Gone:
		p.because(plain, "deleted from the hub")
	case c.Claim != nil:
		selection := selections[c.Specificity]
		if c.AnyKind {
			selection = "selects any kind by labels"
		}
		p.decided(green, fmt.Sprintf("claimed by %s, which %s", c.Policy, selection), c.Claim)
		if c.Preempt.Yes() && x.Previous != nil {
			p.decided(plain, "  it preempts "+x.Previous.String(), c.Preempt)
		}
	case x.Holder != nil:
		p.because(plain, "marked as claimed by "+x.Holder.String())
	case len(x.Errors) > 0:
	case x.Binding != "" && x.Dependants == nil:
		p.because(plain, "unclaimed; its copies get no more changes")
	case len(x.Candidates) == 0:
		p.because(plain, "unclaimed: no policy selects it")
	default:
		p.because(plain, "unclaimed")
	}
}

// application is silent about an object that no rule has put into one.
func (p *Printer) application(x *preview.Explanation) {
	switch app := x.Application; {
	case app == nil:
	case x.Apart():
		p.decided(plain, "placed with the application "+app.String()+", and released by itself", x.Bundle)
	case x.ApplicationRule != "":
		p.because(plain, "part of the application "+app.String(), x.ApplicationRule)
	}
	p.undivided(&x.Trace)
}

func (p *Printer) undivided(t *model.Trace) {
	if t.Divide != nil {
		p.decided(plain, "its replicas are not divided", t.Divide)
	}
}

func (p *Printer) loser(c model.Candidate) {
	lost := func(why string, rules ...string) {
		p.because(plain, fmt.Sprintf("not %s: %s", c.Policy, why), rules...)
	}
	switch {
	case len(c.Claim.Denied) > 0:
		lost("its claim is denied"+messageOf(c.Claim), c.Claim.Denied...)
	case !c.Claim.Yes() && c.Specificity == 0:
		lost("it no longer selects the object")
	case !c.Claim.Yes():
		lost("no claim rule allows it")
	case c.OutrankedOn == "name":
		lost("it ranks the same, and its name comes later")
	case c.OutrankedOn != "":
		lost("it ranks lower on " + c.OutrankedOn)
	case c.Preempt != nil && len(c.Preempt.Denied) > 0:
		lost("it ranks higher, but may not preempt"+messageOf(c.Preempt), c.Preempt.Denied...)
	default:
		lost("it ranks higher, but no preempt rule allows it")
	}
}

func waitsFor(x *preview.Explanation) string {
	meanwhile := "there is no binding"
	if x.Binding != "" {
		meanwhile = "the binding keeps its earlier settings"
	}
	if len(x.Activate.Denied) > 0 || x.Edited {
		return "the policy waits until the activate rules allow it; until then " + meanwhile
	}
	return "the policy waits for the object's next edit; until then " + meanwhile
}

func (p *Printer) member(x *preview.Explanation, m preview.Member) {
	text, rules := presence(x, m.ClusterTrace)
	name := m.Name
	if m.Replicas != nil {
		name += " (" + count(int(*m.Replicas), "replica") + ")"
	}
	if m.Delete != nil {
		text += map[bool]string{true: "; the copy is deleted", false: "; the copy is left in place"}[m.Delete.Yes()] + messageOf(m.Delete)
		rules = slices.Concat(rules, m.Purge.Rules(), m.Delete.Rules())
	}
	p.because(map[model.Presence]style{model.Placed: green, model.Required: green, model.Stays: yellow, model.Evicted: red}[m.Presence], name+": "+text, rules...)
	p.move(m.ClusterTrace)
	p.held(m.ClusterTrace, x.At)
	p.rendered(m.ClusterTrace)
	for _, edit := range m.Pruned {
		if !model.IsClaimMark(edit.Location) {
			p.edit("  ", edit, x.Account.After, "")
		}
	}
	for _, edit := range m.Retained {
		p.edit("  ", edit, x.Account.Copy(m.Name).After, "")
	}
	p.health(x.Copy(m.Name))
	if m.Problem != nil {
		p.because(yellow, fmt.Sprintf("  not applied (%s): %s", m.Problem.Reason, m.Problem.Message))
	}
	if m.Fight != nil {
		p.because(red, "  ! fight: "+m.Fight.String())
	}
}

// presence says why an object is in a cluster or not, and by which rules.
func presence(x *preview.Explanation, c model.ClusterTrace) (string, []string) {
	switch {
	case c.Presence == model.NoShare && c.WaitsFor != "":
		return "leaving, as it gets no replicas", nil
	case c.Presence == model.NotChosen && c.WaitsFor != "":
		return "leaving, as " + c.NotChosen, nil
	case c.Presence == model.NotChosen && x.PreferRule != "":
		return "not there, as " + c.NotChosen, []string{x.PreferRule}
	case c.Presence == model.NotChosen:
		return "not there, as " + c.NotChosen, nil
	case c.WaitsFor != "":
		return "leaving, as " + against(x, c) + messageOf(c.Evict), c.Evict.Rules()
	case c.Presence == model.Placed:
		return "placed" + messageOf(c.Place), c.Place.Rules()
	case c.Presence == model.Required:
		return "there as a dependency", nil
	case c.Presence == model.Retired:
		return "still there", nil
	case c.Presence == model.BeingUnjoined:
		return "not there, as the cluster is being unjoined", nil
	case c.Presence == model.NoShare:
		return "not there, as it gets no replicas", nil
	case c.Presence == model.Evicted:
		return "evicted, as " + against(x, c) + messageOf(c.Evict), c.Evict.Rules()
	case c.Presence == model.Stays && c.Evict != nil:
		return fmt.Sprintf("not eligible, but not evicted: %s (evict: %s)", against(x, c), c.Evict), nil
	case c.Presence == model.Stays:
		return "not eligible, but not evicted: " + against(x, c), nil
	case c.Presence == model.Absent:
		return "not there, as " + against(x, c), nil
	}
	return "it has a Work", nil
}

// against says what keeps a cluster from being placed.
func against(x *preview.Explanation, c model.ClusterTrace) string {
	switch {
	case x.Holder == nil:
		return "the object is unclaimed"
	case c.Place == nil || c.Place.Yes():
		return "the placement cannot be met"
	}
	return c.Obstacle()
}

// suggestion is not indented, so that it can be pasted into a file.
func (p *Printer) suggestion(rules *preview.RuleSet) {
	if rules == nil {
		return
	}
	p.Line("")
	p.styled(bold, "# These rules would end the fight. Widen `when` to cover more objects.")
	for line := range strings.Lines(string(rules.YAML())) {
		p.Line("%s", strings.TrimSuffix(line, "\n"))
	}
}
