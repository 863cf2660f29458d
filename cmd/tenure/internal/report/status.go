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

// Status prints the applications, what is wrong in full, and then what is healthy as a table. In a format it prints all alike.
func Status(w io.Writer, format string, overview preview.Overview, strays Strays, set *rules.Set, edit RuleEdit, gaps []string) error {
	all := overview.Objects
	counts := map[string]int{}
	for _, s := range all {
		counts[s.Word()]++
	}
	wrong := len(all) - counts["healthy"] - counts["applied"]
	if format != "" {
		return Data(w, format, struct {
			Healthy      bool                  `json:"healthy"`
			Applications []preview.Application `json:"applications,omitempty"`
			Objects      []preview.Status      `json:"objects"`
			Gaps         []string              `json:"gaps,omitempty"`
			straysData
			RuleEdit
		}{len(all) > 0 && wrong == 0 && gaps == nil, overview.Applications, all, gaps, strays.data(), edit})
	}
	p, table := To(w), tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	if p.ruleEdit(edit) {
		p.Line("")
	}
	p.applications(overview.Applications)
	for _, s := range all[:wrong] {
		p.trouble(s, set)
	}
	if wrong < len(all) {
		fmt.Fprintln(table, "OBJECT\tHEALTH\tREADY\tCLUSTERS")
		for _, s := range all[wrong:] {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", escape(s.Object.String()), s.Word(), cmp.Or(fraction(s.Ready, s.Replicas), "-"), escape(whereRunning(s)))
		}
		fmt.Fprintln(table)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	p.strays(strays, set)
	if len(all) == 0 {
		p.styled(bold, "Nothing is propagated here.")
		return nil
	}
	p.unknownKinds(all)
	p.notSent(all, set)
	p.withData(all)
	p.styled(bold, "%s: %s", count(len(all), "object"), tally(counts, "unhealthy", "paused", "progressing", "unknown", "applied", "healthy"))
	return nil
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
		if c.Leaving {
			c.Cluster += " (leaving)"
		}
		state := withReady(c.Word(), fraction(c.Ready, c.Replicas))
		if c.HeldHealth != "" && c.Generation == 0 {
			state = "held back, with no copy yet"
		} else if c.HeldHealth != "" {
			state = "held back; the previous version is " + withReady(model.HealthWord(c.HeldHealth, c.State), fraction(c.Ready, c.Replicas))
		}
		p.because(healthColours[c.Word()], c.Cluster+": "+state)
		if c.Problem != nil {
			p.because(plain, "  "+c.Problem.Reason+": "+c.Problem.Message)
		}
		if c.Health != workapi.Unhealthy {
			continue
		}
		if c.Rules == nil {
			p.because(plain, "  No healthy rule allows it.")
		}
		for _, name := range c.Rules {
			why := ""
			if named, err := set.Named(name); err == nil {
				why = named[0].Description
			}
			p.because(plain, "  "+cmp.Or(why, "A rule denies it."), name)
		}
		if c.Message != "" {
			p.because(plain, "  "+c.Message)
		}
	}
	p.Line("")
}
