package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/engine/slicesx"
)

// Drill is what would happen in some failures.
type Drill struct {
	*preview.Drill
	// Gaps is what could not be read.
	Gaps []string `json:"gaps,omitempty"`
	// All lifts the limits on lines.
	All bool `json:"-"`
}

// Survives reports whether it is known that no failure strands an application which asks for failover.
func (d Drill) Survives() bool { return d.fatal() == nil && d.isComplete() }

func (d Drill) isComplete() bool { return len(d.Gaps) == 0 && d.Conclusive() }

func (d Drill) fatal() []preview.Consequence {
	return slicesx.Filter(d.Failures, func(c preview.Consequence) bool { return !c.Survived() })
}

// Print writes the drill as text, the verdict first, or in a format.
func (d Drill) Print(w io.Writer, format string) error {
	if format != "" {
		return Data(w, format, struct {
			Survives bool `json:"survives"`
			Drill
		}{d.Survives(), d})
	}
	buffered := bufio.NewWriter(w)
	p := drillPrinter{Printer: To(w), Drill: d}
	p.w = buffered
	letDown := d.casualties(preview.Impact.LetDown)
	unprotected := d.casualties(func(i preview.Impact) bool { return i.Result == preview.Stranded && !i.AsksForFailover })
	p.verdict(applicationsAmong(letDown), applicationsAmong(unprotected))
	p.stranded(red, "Stranded", letDown)
	p.stranded(yellow, "Stranded, and not asking for failover", unprotected)
	p.untried()
	p.failures()
	return buffered.Flush()
}

// casualty is one application with all the failures that strand it in the same way. The detail is that of the first.
type casualty struct {
	preview.Impact
	failures []string
}

func (d Drill) casualties(counts func(preview.Impact) bool) (all []casualty) {
	type key struct {
		app    model.Application
		remedy string
	}
	index := map[key]int{}
	for _, c := range d.Failures {
		for _, impact := range slicesx.Filter(c.Applications, counts) {
			k := key{impact.Application, impact.Remedy}
			if _, seen := index[k]; !seen {
				index[k] = len(all)
				all = append(all, casualty{Impact: impact})
			}
			all[index[k]].failures = append(all[index[k]].failures, c.Name)
		}
	}
	slices.SortStableFunc(all, func(a, b casualty) int { return a.Compare(b.Application) })
	return all
}

func applicationsAmong(all []casualty) int {
	return len(groupBy(all, func(c casualty) model.Application { return c.Application }))
}

type drillPrinter struct {
	*Printer
	Drill
}

func (p drillPrinter) verdict(letDown, unprotected int) {
	tried := "each of the " + count(len(p.Failures), "failure") + " tried"
	fatal := fmt.Sprintf("%d of the %s tried", len(p.fatal()), count(len(p.Failures), "failure"))
	if len(p.Failures) == 1 {
		tried = "the failure of " + p.Failures[0].Name
		fatal = tried
	}
	switch {
	case letDown > 0:
		p.styled(red, "The fleet does not survive %s.", fatal)
	case !p.isComplete():
		p.styled(yellow, "It is not known whether the fleet survives %s, as not everything could be read or tried.", tried)
	case unprotected > 0 && p.AskForFailover == 0:
		p.styled(yellow, "No application asks for failover, and %d would be stranded.", unprotected)
	case unprotected > 0:
		p.styled(yellow, "The fleet survives %s, except for %s without failover.", tried, count(unprotected, "application"))
	default:
		p.styled(green, "The fleet survives %s.", tried)
	}
	p.Line("%s: %d with failover, of which %d would be stranded; %d without, of which %d would be.",
		count(p.Applications, "application"), p.AskForFailover, letDown, p.Applications-p.AskForFailover, unprotected)
	if p.WithoutCapacity != nil {
		p.styled(faint, "The room in %s is not known, as no capacity is reported.", fewOf(p.WithoutCapacity, "and"))
	}
}

// fewOf lists names for a sentence.
func fewOf(names []string, conjunction string) string {
	switch last := len(names) - 1; {
	case last == 0:
		return names[0]
	case last > maxNames:
		return fmt.Sprintf("%s %s %d others", strings.Join(names[:maxNames], ", "), conjunction, len(names)-maxNames)
	default:
		return strings.Join(names[:last], ", ") + " " + conjunction + " " + names[last]
	}
}

// limited prints as many of the items as a person will read.
func limited[T any](p drillPrinter, items []T, show func(T)) {
	for i, item := range items {
		if i == maxInGroup && !p.All {
			p.because(faint, fmt.Sprintf("… and %d more; --all lists each", len(items)-i))
			return
		}
		show(item)
	}
}

// stranded prints a group for each remedy, the largest first.
func (p drillPrinter) stranded(s style, title string, all []casualty) {
	groups := groupBy(all, func(c casualty) string { return c.Remedy })
	slices.SortStableFunc(groups, func(a, b []casualty) int { return len(b) - len(a) })
	for _, group := range groups {
		p.Line("")
		p.styled(bold, "%s: %s (%d)", title, group[0].Cause, len(group))
		limited(p, group, func(c casualty) {
			p.because(s, fmt.Sprintf("%s, if %s fails", c.Application, p.alternatives(c.failures)))
			p.because(plain, fmt.Sprintf("  %s: %s", c.Object, c.Detail))
		})
		p.because(bold, "Remedy: "+group[0].Remedy)
	}
}

func (p drillPrinter) alternatives(failures []string) string {
	if p.All {
		return strings.Join(failures, " or ")
	}
	return fewOf(failures, "or")
}

func (p drillPrinter) untried() {
	if len(p.Untried) == 0 {
		return
	}
	p.Line("")
	p.styled(bold, "Not tried (%d)", len(p.Untried))
	limited(p, p.Untried, func(u preview.Untried) { p.because(yellow, fmt.Sprintf("%s: %s", u.Object, u.Why)) })
}

// failures prints the moves of each. Of many failures it prints only a line each, the worst first.
func (p drillPrinter) failures() {
	if len(p.Failures) > maxInGroup && !p.All {
		worst := slices.Clone(p.Failures)
		slices.SortStableFunc(worst, func(a, b preview.Consequence) int {
			letDown := slicesx.Count(b.Applications, preview.Impact.LetDown) - slicesx.Count(a.Applications, preview.Impact.LetDown)
			return cmp.Or(letDown, len(b.Applications)-len(a.Applications))
		})
		p.Line("")
		p.styled(bold, "Failures, the worst first (%d); --down shows where applications go", len(worst))
		limited(p, worst, func(c preview.Consequence) { p.because(plain, c.Name+": "+resultsOf(c)) })
		return
	}
	for _, c := range p.Failures {
		name := c.Name
		if len(c.Clusters) > 1 || c.Clusters[0] != name {
			name += " (" + fewOf(c.Clusters, "and") + ")"
		}
		p.Line("")
		p.styled(bold, "If %s fails: %s", name, resultsOf(c))
		limited(p, slicesx.Filter(c.Applications, func(i preview.Impact) bool { return i.Result == preview.Moves }), func(i preview.Impact) {
			p.because(green, fmt.Sprintf("%s %s %s", i.Application, destination(i), afterWait(*i.AfterSeconds)))
		})
	}
}

func resultsOf(c preview.Consequence) string {
	words := map[preview.Result]string{preview.Stranded: "stranded", preview.Moves: "moved", preview.RunsOn: "already running elsewhere"}
	counts := map[string]int{}
	for _, impact := range c.Applications {
		counts[words[impact.Result]]++
	}
	return cmp.Or(tally(counts, words[preview.Stranded], words[preview.Moves], words[preview.RunsOn]), "no application is there")
}

func destination(i preview.Impact) string {
	if i.To == nil {
		return "is left to its other clusters"
	}
	return "moves to " + fewOf(i.To, "and")
}

// afterWait says "after 5m", and not "after 5m0s".
func afterWait(seconds int64) string {
	text := (time.Duration(seconds) * time.Second).String()
	switch {
	case seconds == 0:
		return "at once"
	case seconds%3600 == 0:
		text = strings.TrimSuffix(text, "0m0s")
	case seconds%60 == 0:
		text = strings.TrimSuffix(text, "0s")
	}
	return "after " + text
}
