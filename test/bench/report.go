package main

import (
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"tenure.dev/tenure/test/internal/testbed"
)

// absent fills a cell for which there is no measurement.
const absent = "–"

// A target bounds Tenure's figure: by a share of Karmada's, or else by a limit.
type target struct {
	text         string
	share, limit float64
}

// A row is one figure, taken from both systems' results by the same function.
type row struct {
	title, format string
	value         func(*backlogResult) float64
	target        target
}

func comparisonRows(n int) []row {
	perTemplate := func(writes []testbed.Write) float64 { return float64(len(writes)) / float64(n) }
	return []row{
		{"until every copy is in both members", "%.1f s",
			func(r *backlogResult) float64 { return r.start.took.Seconds() }, target{text: "a quarter", share: 1. / 4}},
		{"controller CPU", "%.1f s",
			func(r *backlogResult) float64 { return r.start.CPU.Seconds() }, target{text: "a fifth", share: 1. / 5}},
		{"peak memory", "%.0f MiB",
			func(r *backlogResult) float64 { return mebibytes(r.start.PeakRSS) }, target{text: "a third", share: 1. / 3}},
		{"hub writes for each template, Events included", "%.2f",
			func(r *backlogResult) float64 { return perTemplate(r.start.hubWrites) }, target{text: "9 or fewer", limit: 9}},
		{"writes on a restart", "%.0f",
			func(r *backlogResult) float64 { return float64(len(r.restart.hubWrites) + len(r.restart.memberWrites)) }, target{text: "0"}},
		{"one new object to both members, when idle", "%.0f ms",
			func(r *backlogResult) float64 { return 1000 * r.idle.Seconds() }, target{text: "half", share: 1. / 2}},
		{"restart until a new object has arrived", "%.2f s",
			func(r *backlogResult) float64 { return r.restart.took.Seconds() }, target{text: "half", share: 1. / 2}},
		{"member writes for each template", "%.2f",
			func(r *backlogResult) float64 { return perTemplate(r.start.memberWrites) }, target{}},
		{"one new object to both members, during the backlog", "%.2f s",
			func(r *backlogResult) float64 { return r.overtaking.took.Seconds() }, target{}},
		{"share of the backlog that it overtook", "%.0f%%",
			func(r *backlogResult) float64 { return 100 * r.overtaking.waiting }, target{}},
	}
}

func mebibytes(bytes uint64) float64 { return float64(bytes) / (1 << 20) }

func (r row) cell(result *backlogResult) string {
	if result == nil {
		return absent
	}
	return fmt.Sprintf(r.format, r.value(result))
}

func (r row) ratio(karmada, tenure *backlogResult) string {
	if karmada == nil || tenure == nil || r.value(karmada) == 0 {
		return absent
	}
	return fmt.Sprintf("%.2f", r.value(tenure)/r.value(karmada))
}

func (r row) verdict(karmada, tenure *backlogResult) string {
	if r.target.text == "" {
		return ""
	}
	if tenure == nil || r.target.share > 0 && karmada == nil {
		return absent
	}
	limit := r.target.limit
	if r.target.share > 0 {
		limit = r.target.share * r.value(karmada)
	}
	if r.value(tenure) <= limit {
		return "met"
	}
	return "**missed**"
}

func table(header []string, rows [][]string) string {
	var b strings.Builder
	for _, cells := range slices.Concat([][]string{header, slices.Repeat([]string{"---"}, len(header))}, rows) {
		b.WriteString("| " + strings.Join(cells, " | ") + " |\n")
	}
	return b.String()
}

func comparisonTable(n int, karmada, tenure *backlogResult) string {
	var rows [][]string
	for _, r := range comparisonRows(n) {
		rows = append(rows, []string{
			r.title, r.cell(karmada), r.cell(tenure), r.ratio(karmada, tenure), r.target.text, r.verdict(karmada, tenure),
		})
	}
	return table([]string{"", "Karmada", "Tenure", "ratio", "target", ""}, rows)
}

// writesTable shows where the writes of the start and of the restart go.
func writesTable(karmada, tenure *backlogResult) string {
	counts := map[string][]string{}
	var phases []phase
	for _, r := range []*backlogResult{karmada, tenure} {
		if r == nil {
			r = &backlogResult{}
		}
		phases = append(phases, r.start, r.restart)
	}
	for column, p := range phases {
		for kind, count := range p.writesByKind() {
			if counts[kind] == nil {
				counts[kind] = make([]string, len(phases))
			}
			counts[kind][column] = fmt.Sprint(count)
		}
	}
	var rows [][]string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, append([]string{kind}, counts[kind]...))
	}
	return table([]string{"writes", "Karmada, start", "Karmada, restart", "Tenure, start", "Tenure, restart"}, rows)
}

func (c cost) writesByKind() map[string]int {
	counts := map[string]int{}
	for side, writes := range map[string][]testbed.Write{"hub": c.hubWrites, "members": c.memberWrites} {
		for _, w := range writes {
			kind := fmt.Sprintf("%s: %s %s", side, path.Join(w.Resource, w.Subresource), w.Verb)
			if w.Code >= 400 {
				kind += fmt.Sprintf(" (%d)", w.Code)
			}
			counts[kind]++
		}
	}
	return counts
}

func onePolicyTable(r *onePolicyResult) string {
	cells := func(title string, p phase) []string {
		return []string{title, fmt.Sprintf("%.2f s", p.took.Seconds()), fmt.Sprintf("%.1f s", p.CPU.Seconds()),
			fmt.Sprintf("%.0f MiB", mebibytes(p.PeakRSS)), fmt.Sprint(len(p.hubWrites)), fmt.Sprint(len(p.memberWrites))}
	}
	return table([]string{"", "time", "controller CPU", "peak memory so far", "hub writes", "member writes"}, [][]string{
		cells("policy created, until every copy is in both members", r.created),
		cells("a new prune rule, until every copy has changed", r.pruned),
		cells("a new rule that changes nothing, until it is stored", r.reloaded),
		cells("policy deleted, until no template is claimed", r.deleted),
	}) + fmt.Sprintf("\nA new object during the first of these took %.2f s, and overtook %.0f%% of the backlog.\n",
		r.overtaking.took.Seconds(), 100*r.overtaking.waiting)
}

const method = `### Method

- A hub and two members share one etcd (without fsync) and %d cores with the controllers and this program.
  Each system gets fresh servers, runs as a ServiceAccount without leader election, and has its rate limits raised out of the way.
- The members are joined beforehand. Times end when a watch on the members sees the last copy.
- CPU, memory and writes are counted until the system has been idle and without writes for %s.
  CPU and peak resident memory are sums over its processes: for Karmada the controller manager, scheduler and webhook.
- Writes are the system's requests in the audit logs, refused ones included. Leases, as of leader election, are not counted,
  nor are the writes for the new objects that are timed.
- A new object's policy is there before it. The idle figure is the median of %d. During a backlog, the object is created once a tenth has arrived.
- A restart kills the controllers, and its new object is created while they are down. Karmada's webhook stays up.
`

// report renders the parts that were measured; the others are nil.
func report(o options, karmada, tenure *backlogResult, onePolicy *onePolicyResult) string {
	var sections []string
	if karmada != nil || tenure != nil {
		sections = append(sections, fmt.Sprintf("### %d Deployments with a policy each, there before the controller starts\n", o.n),
			comparisonTable(o.n, karmada, tenure), writesTable(karmada, tenure))
	}
	if onePolicy != nil {
		sections = append(sections, fmt.Sprintf("### Tenure with one policy for %d Deployments\n", o.n), onePolicyTable(onePolicy))
	}
	if len(sections) == 0 {
		return ""
	}
	return strings.Join(append(sections, fmt.Sprintf(method, runtime.NumCPU(), o.quiet, o.probes)), "\n")
}
