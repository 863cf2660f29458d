package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/model"
)

// summary counts objects by outcome, copies by effect, and the objects that each rule edits.
type summary struct {
	objects  int
	outcomes map[string]int
	effects  map[string]int
	edits    map[string]int
	// standing counts the unlisted objects by what might have been expected to move them.
	standing map[string]int
}

const maxStanding = 10

func newSummary() *summary {
	return &summary{outcomes: map[string]int{}, effects: map[string]int{}, edits: map[string]int{}, standing: map[string]int{}}
}

func (s *summary) add(a *dryrun.Account) {
	s.objects++
	switch {
	case len(a.Errors) > 0:
		s.outcomes["failed"]++
	case a.Changed():
		s.outcomes["changed"]++
	case a.Trace.Holder == nil && a.Trace.Dependants == nil:
		s.outcomes["unclaimed"]++
	default:
		s.outcomes["unchanged"]++
	}
	if len(problems(a)) > 0 {
		s.outcomes["with warnings"]++
	}
	if !listed(a) {
		for _, reason := range standing(&a.Trace) {
			s.standing[reason]++
		}
	}
	s.addCopies(a)
}

func (s *summary) addCopies(a *dryrun.Account) {
	edits := slices.Clone(a.Trace.Cleaned)
	for _, c := range a.Trace.Clusters {
		edits = append(append(edits, c.Set...), prunedOfInput(a, c)...)
	}
	for _, c := range a.Copies {
		s.effects[effect(c)]++
		edits = append(edits, c.Retained...)
	}
	seen := map[string]bool{}
	for _, edit := range edits {
		if !seen[edit.Rule] && a.Changed() {
			seen[edit.Rule] = true
			s.edits[edit.Rule]++
		}
	}
}

// standing returns why an object that does not change is not where its policies alone would put it.
func standing(t *model.Trace) []string {
	var reasons []string
	if c := challenger(t); c != nil {
		reasons = append(reasons, fmt.Sprintf("not taken by %s, although it ranks higher (preempt: %s)", c.Policy, c.Preempt))
	}
	if t.Holder == nil && len(t.Candidates) > 0 {
		reasons = append(reasons, fmt.Sprintf("selected, but not claimed (claim: %s)", t.Candidates[0].Claim))
	}
	if t.Waits() {
		reasons = append(reasons, "whose policy is not activated: "+whyInactive(t))
	}
	for _, c := range t.Clusters {
		if reason := keptAlthough(c); reason != "" {
			reasons = append(reasons, fmt.Sprintf("staying in %s although %s", c.Name, reason))
		}
		if c.HeldFor != "" {
			reasons = append(reasons, fmt.Sprintf("with a change for %s that waits for %s (%s)", c.Name, c.HeldFor, c.HeldBy()))
		}
	}
	return reasons
}

func (p *Printer) summary(s *summary) {
	if s.objects == 0 {
		p.styled(bold, "The input has no object to propagate.")
		return
	}
	outcomes := tally(s.outcomes, "changed", "unchanged", "unclaimed", "failed")
	if warnings := tally(s.outcomes, "with warnings"); warnings != "" {
		outcomes += "; " + warnings
	}
	p.styled(bold, "%s: %s", count(s.objects, "object"), outcomes)
	reasons := mostFirst(s.standing)
	for _, reason := range reasons[:min(len(reasons), maxStanding)] {
		p.because(yellow, fmt.Sprint(s.standing[reason], " ", reason))
	}
	if len(reasons) > maxStanding {
		p.because(faint, "… and "+count(len(reasons)-maxStanding, "more reason"))
	}
	if copies := tally(s.effects, "created", "updated", takenOver, "replaced", "deleted", leftInPlace); copies != "" {
		p.Line("copies: %s", copies)
	}
	var edits []string
	for _, rule := range mostFirst(s.edits) {
		edits = append(edits, fmt.Sprintf("%s (%d)", rule, s.edits[rule]))
	}
	if edits != nil {
		p.Line("edited by: %s", strings.Join(edits, ", "))
	}
}

func mostFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

func tally(counts map[string]int, order ...string) string {
	var parts []string
	for _, name := range order {
		if counts[name] > 0 {
			parts = append(parts, fmt.Sprint(counts[name], " ", name))
		}
	}
	return strings.Join(parts, ", ")
}
