package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/rules"
)

// Status is one reading of a hub.
type Status struct {
	preview.Overview
	Scope    preview.Scope
	Strays   Strays
	Rules    *rules.Set
	RuleEdit RuleEdit
	Gaps     []string
	// OnlyNamespace is set if the reader has rights in that one only.
	OnlyNamespace string
}

// Print prints the clusters in trouble, the applications, what is wrong in full, and then what is healthy as a table. In a format it prints all alike.
func (s Status) Print(w io.Writer, format string) error {
	counts := map[string]int{}
	for _, object := range s.Objects {
		counts[object.Word()]++
	}
	if format != "" {
		allWell := len(s.Objects) > 0 && counts["healthy"]+counts["applied"] == len(s.Objects)
		return Data(w, format, struct {
			Healthy       bool                  `json:"healthy"`
			OnlyNamespace string                `json:"onlyNamespace,omitempty"`
			Outages       []preview.Outage      `json:"outages,omitempty"`
			Applications  []preview.Application `json:"applications,omitempty"`
			Objects       []preview.Status      `json:"objects"`
			Gaps          []string              `json:"gaps,omitempty"`
			straysData
			RuleEdit
		}{allWell && s.Gaps == nil, s.OnlyNamespace, s.Outages, s.Applications, s.Objects, s.Gaps, s.Strays.data(), s.RuleEdit})
	}
	shown := s.Overview
	if s.Scope.Objects == nil && s.Scope.Cluster == "" {
		shown = shown.Folded()
	}
	p := To(w)
	p.outages(s.Outages, len(shown.Objects) < len(s.Objects))
	if p.ruleEdit(s.RuleEdit) {
		p.Line("")
	}
	p.applications(shown.Applications)
	var inBrief []preview.Status
	for _, object := range shown.Objects {
		if object.Health == workapi.Healthy || object.OnlyOutage && s.Scope.Objects == nil {
			inBrief = append(inBrief, object)
		} else {
			p.trouble(object, s.Rules)
		}
	}
	if err := p.objectTable(inBrief); err != nil {
		return err
	}
	p.strays(s.Strays, s.Rules)
	p.unknownKinds(shown.Objects)
	p.notSent(shown.Objects, s.Rules)
	p.withData(shown.Objects)
	if len(s.Objects) == 0 {
		p.styled(bold, "Nothing is propagated here.")
	} else {
		p.styled(bold, "%s: %s", count(len(s.Objects), "object"), tally(counts, "unhealthy", "paused", "progressing", "unknown", "applied", "healthy"))
	}
	if s.OnlyNamespace != "" {
		p.onlyNamespace(s.OnlyNamespace)
	}
	return nil
}

func (p *Printer) objectTable(all []preview.Status) error {
	if len(all) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(p.w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "OBJECT\tHEALTH\tREADY\tCLUSTERS")
	for _, s := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", escape(s.Object.String()), s.Word(), cmp.Or(fraction(s.Ready, s.Replicas), "-"), escape(whereRunning(s)))
	}
	fmt.Fprintln(table)
	return table.Flush()
}

func fraction[T int32 | int64](ready *int64, replicas *T) string {
	if ready == nil || replicas == nil {
		return ""
	}
	return fmt.Sprintf("%d/%d", *ready, *replicas)
}

func whereRunning(s preview.Status) string {
	var clusters []string
	for _, c := range s.Copies {
		if c.Leaving {
			c.Cluster += " (leaving)"
		} else if c.Replicas != nil {
			c.Cluster += fmt.Sprintf(" (%d)", *c.Replicas)
		}
		clusters = append(clusters, c.Cluster)
	}
	return strings.Join(clusters, ", ")
}

// unknownKinds names those of which no rule can tell whether they work.
func (p *Printer) unknownKinds(all []preview.Status) {
	kinds := sets.New[string]()
	for _, s := range all {
		if s.Unjudged {
			kinds.Insert(s.Object.GroupKind().String())
		}
	}
	if len(kinds) > 0 {
		p.Line("No rule knows these kinds, so they count as healthy unless their status looks wrong: %s", strings.Join(sets.List(kinds), ", "))
		p.Line("")
	}
}

var healthColours = map[string]style{"healthy": green, "unknown": yellow, "progressing": yellow, "paused": yellow, "unhealthy": red}

func withReady(word, fraction string) string {
	if fraction != "" {
		return word + ", " + fraction + " ready"
	}
	return word
}

func (p *Printer) trouble(s preview.Status, set *rules.Set) {
	p.styled(bold, "%s: %s", s.Object, withReady(s.Word(), fraction(s.Ready, s.Replicas)))
	p.stages(s.Copies)
	for _, problem := range s.Problems {
		p.because(yellow, problem.Reason+": "+problem.Message)
	}
	for _, c := range s.Copies {
		p.copyStatus(c, set)
	}
	p.Line("")
}

// copyStatus prints how a copy is doing, and why. The rules are needed only if it names some.
func (p *Printer) copyStatus(c preview.CopyStatus, set *rules.Set) {
	if c.Leaving {
		c.Cluster += " (leaving)"
	}
	state := withReady(c.Word(), fraction(c.Ready, c.Replicas))
	switch {
	case c.HeldHealth != "" && c.Generation == 0:
		state = "held back, with no copy yet"
	case c.HeldHealth != "":
		state = "held back; the previous version is " + withReady(model.HealthWord(c.HeldHealth, c.State), fraction(c.Ready, c.Replicas))
	case c.FromBinding && c.Health == workapi.Unknown && c.Problem == nil:
		state = "applied, and not healthy"
	}
	p.because(healthColours[c.Word()], c.Cluster+": "+state)
	if c.Problem != nil {
		p.because(plain, "  "+c.Problem.Reason+": "+c.Problem.Message)
	}
	if c.Health == workapi.Unhealthy && !c.FromBinding {
		p.healthRules(c.Rules, set)
	}
	if c.Message != "" {
		p.because(plain, "  "+c.Message)
	}
	if c.Pod != nil {
		p.because(red, "  "+c.Pod.String())
	}
}

func (p *Printer) healthRules(denying []string, set *rules.Set) {
	if denying == nil {
		p.because(plain, "  No healthy rule allows it.")
	}
	for _, name := range denying {
		why := ""
		if named, err := set.Named(name); err == nil {
			why = named[0].Description
		}
		p.because(plain, "  "+cmp.Or(why, "A rule denies it."), name)
	}
}
