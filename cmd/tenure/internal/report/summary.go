package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tenure.dev/tenure/engine/dryrun"
)

// summary counts objects by outcome, copies by effect, and the objects that each rule edits.
type summary struct {
	objects  int
	outcomes map[string]int
	effects  map[string]int
	edits    map[string]int
}

func (s *summary) add(a *dryrun.Account) {
	if s.objects++; s.objects == 1 {
		s.outcomes, s.effects, s.edits = map[string]int{}, map[string]int{}, map[string]int{}
	}
	switch {
	case len(a.Errors) > 0:
		s.outcomes["failed"]++
	case a.Changed():
		s.outcomes["changed"]++
	case a.Trace.Holder == nil:
		s.outcomes["unclaimed"]++
	default:
		s.outcomes["unchanged"]++
	}
	if len(problems(a)) > 0 {
		s.outcomes["with warnings"]++
	}
	edits := slices.Clone(a.Trace.Cleaned)
	for _, c := range a.Trace.Clusters {
		edits = append(edits, prunedOfInput(a, c)...)
	}
	for _, c := range a.Copies {
		s.effects[string(c.Effect)]++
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

func (p *Printer) summary(s *summary) {
	if s.objects == 0 {
		p.styled(bold, "The input has no object to propagate.")
		return
	}
	p.styled(bold, "%s: %s", count(s.objects, "object"), tally(s.outcomes, "changed", "unchanged", "unclaimed", "failed", "with warnings"))
	if copies := tally(s.effects, "created", "updated", "replaced", "deleted", "let go"); copies != "" {
		p.Line("copies: %s", copies)
	}
	if len(s.edits) > 0 {
		p.Line("objects edited by rules: %s", tally(s.edits, slices.Sorted(maps.Keys(s.edits))...))
	}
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
