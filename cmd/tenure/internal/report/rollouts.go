package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/rules"
)

// stages draws where a change stands, if the copies are in more than one stage.
func (p *Printer) stages(copies []preview.CopyStatus) {
	copies = slices.DeleteFunc(slices.Clone(copies), func(c preview.CopyStatus) bool { return c.Stage == nil || c.Leaving })
	slices.SortStableFunc(copies, func(a, b preview.CopyStatus) int { return cmp.Compare(a.Stage.Number, b.Stage.Number) })
	var boxes []string
	for _, stage := range groupBy(copies, func(c preview.CopyStatus) int { return c.Stage.Number }) {
		counts := map[string]int{}
		for _, c := range stage {
			counts[progress(c.CopyStatus)]++
		}
		state := tally(counts, "unhealthy", "paused", "in progress", heldBack, "done")
		if len(counts) == 1 {
			state = progress(stage[0].CopyStatus)
		}
		boxes = append(boxes, fmt.Sprintf("[%s: %s]", stage[0].Stage.Name, state))
	}
	if len(boxes) > 1 {
		p.because(plain, strings.Join(boxes, " -> "))
	}
}

func progress(c model.CopyStatus) string {
	switch {
	case c.HeldHealth != "":
		return heldBack
	case c.Health == workapi.Healthy:
		return "done"
	case c.Health == workapi.Unhealthy && c.State != rules.ReasonProgressing:
		return c.Word()
	}
	return "in progress"
}

// held says what a change waits for in one cluster, or when time may change where the object is.
func (p *Printer) held(c model.ClusterTrace, now time.Time) {
	wait := ""
	if !c.Due.IsZero() {
		wait = "the rules are evaluated again in " + c.Due.Sub(now).Round(time.Second).String()
	}
	if c.ShrinkWaitsFor != "" {
		p.decided(yellow, "  it keeps its replicas, and waits for "+c.ShrinkWaitsFor, c.Shrink)
	}
	switch {
	case c.Retire != nil && c.HeldFor != "":
		p.decided(yellow, "  the deleted object's copy stays, and waits for "+c.HeldFor+c.Until(), c.Retire)
	case c.HeldFor != "" && wait != "":
		p.decided(yellow, "  the change is held back, and waits for "+c.HeldFor+"; "+wait, c.Dispatch)
	case c.HeldFor != "":
		p.decided(yellow, "  the change is held back, and waits for "+c.HeldFor, c.Dispatch)
	case c.Expedite != nil:
		p.decided(plain, "  its first copy is not held back", c.Expedite)
	case wait != "":
		p.because(faint, "  "+wait)
	}
}

// order is the turns of a rollout in one line.
func order(turns []dryrun.Turn) string {
	var parts []string
	for _, turn := range turns {
		parts = append(parts, strings.Join(turn.Clusters, ", "))
		if turn.AfterSeconds > 0 {
			parts[len(parts)-1] += fmt.Sprintf(" (after %s)", time.Duration(turn.AfterSeconds)*time.Second)
		}
	}
	return strings.Join(parts, " -> ")
}

func rolloutLines(rollouts []preview.Rollout) (entries []entry) {
	for _, r := range rollouts {
		entries = append(entries, entry{object: r.Object, text: order(r.Order)})
	}
	return entries
}
