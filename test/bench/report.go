package main

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"tenure.dev/tenure/test/internal/testbed"
)

// absent fills a cell for which there is no measurement.
const absent = "–"

// A target bounds Tenure's figure by a share of Karmada's, or else by a number. If it has a multiple of the limit's too, either is enough.
type target struct {
	text                 string
	share, times, atMost float64
}

var (
	aThird   = target{text: "a third", share: 1. / 3}
	aQuarter = target{text: "a quarter", share: 1. / 4}
)

// comparison has one part's results. Those that were not measured are nil.
type comparison struct{ karmada, tenure, limit *backlogResult }

// A row is one figure, taken from each result by the same function. The limit has only the time and the hub's CPU.
type row struct {
	title, format string
	value         func(*backlogResult) float64
	target        target
}

func took(r *backlogResult) float64   { return r.start.took.Seconds() }
func hubCPU(r *backlogResult) float64 { return r.start.hubCPU.Seconds() }
func cpu(r *backlogResult) float64    { return r.start.CPU.Seconds() }

func backlogRows(n int, memory target) []row {
	return []row{
		{"until all are ready", "%.1f s", took, target{text: "a fifth, or 1.2 times the limit", share: 1. / 5, times: 1.2}},
		{"the hub's and etcd's CPU", "%.1f s", hubCPU, target{text: "a fifth", share: 1. / 5}},
		{"the controller's CPU", "%.1f s", cpu, target{text: "a sixth", share: 1. / 6}},
		{"peak memory", "%.0f MiB", func(r *backlogResult) float64 { return mebibytes(r.start.PeakRSS) }, memory},
		{"from a restart to a new object", "%.2f s", func(r *backlogResult) float64 { return r.restart.took.Seconds() }, aQuarter},
		{"writes on a restart", "%.0f",
			func(r *backlogResult) float64 { return float64(len(r.restart.hubWrites) + len(r.restart.memberWrites)) }, target{text: "0"}},
		{"hub writes for each template, Events included", "%.1f", func(r *backlogResult) float64 { return float64(len(r.start.hubWrites)) / float64(n) }, target{}},
		{"one new object, when idle", "%.0f ms", func(r *backlogResult) float64 { return 1000 * r.idle.Seconds() }, target{}},
		{"one new object during the backlog", "%.2f s", func(r *backlogResult) float64 { return r.overtaking.took.Seconds() }, target{}},
		{"share of the backlog that it overtook", "%.0f%%", func(r *backlogResult) float64 { return 100 * r.overtaking.waiting }, target{}},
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

func (r row) verdict(c comparison) string {
	t := r.target
	if t.text == "" {
		return ""
	}
	if c.tenure == nil || t.share > 0 && c.karmada == nil || t.times > 0 && c.limit == nil {
		return absent
	}
	bound := t.atMost
	if t.share > 0 {
		bound = t.share * r.value(c.karmada)
	}
	if t.times > 0 {
		bound = max(bound, t.times*r.value(c.limit))
	}
	if r.value(c.tenure) <= bound {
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

func comparisonTable(rows []row, c comparison) string {
	var cells [][]string
	for _, r := range rows {
		limit := ""
		if c.limit != nil && r.value(c.limit) > 0 {
			limit = r.cell(c.limit)
			if c.tenure != nil {
				limit += fmt.Sprintf(" (Tenure: %.2f times)", r.value(c.tenure)/r.value(c.limit))
			}
		}
		cells = append(cells, []string{r.title, r.cell(c.karmada), r.cell(c.tenure), limit, r.ratio(c.karmada, c.tenure), r.target.text, r.verdict(c)})
	}
	return table([]string{"", "Karmada", "Tenure", "limit", "ratio", "target", ""}, cells)
}

// writesTable shows where the writes go, for each of n templates.
func writesTable(n int, karmada, tenure *backlogResult) string {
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
			counts[kind][column] = fmt.Sprintf("%.3f", float64(count)/float64(n))
		}
	}
	var rows [][]string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, append([]string{kind}, counts[kind]...))
	}
	return table([]string{"writes for each template", "Karmada, until ready", "on a restart", "Tenure, until ready", "on a restart"}, rows)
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

- A hub and its members share one etcd (without fsync) and %d cores with the controllers and this program.
  Each system gets fresh servers, runs as a ServiceAccount without leader election, and has its rate limits raised out of the way.
- The members are joined beforehand, and run no controllers. In the backlog and the fan-out, this program gives each copy a status that says it is ready, as it arrives.
- A Deployment is ready once its status on the hub is of its present generation, has all pods updated, ready and available, and came after all its copies were ready.
  The time is from the controllers' start to the last change of any such status. At rest, the bindings must report every copy as healthy.
- Other times end when a watch on the members sees the last copy.
- CPU, memory and writes are counted until the system has been idle and without writes for %s.
  CPU and peak resident memory are sums over its processes: for Karmada the controller manager, scheduler and webhook.
  The hub's CPU is its API server's. That of etcd includes the members' writes.
- Writes are the system's requests in the audit logs, refused ones included. Leases, as of leader election, are not counted,
  nor are the writes for the new objects that are timed.
- A new object's policy is there before it. The idle figure is the median of %d. During a backlog, the object is created once a tenth has arrived.
- The limit is this program making the fewest writes that leave all ready, for 32 Deployments at a time, with no controller and no watch.
- A failover lasts from a NoExecute taint on one member until the other has all replicas.
- A restart kills the controllers, and its new object is created while they are down. Karmada's webhook stays up.
- With many clusters there are no members, and the controller has its default rate limits. This program sends each agent's heartbeats,
  and gives each new Work one status that says its copy is ready. It does so as the admin, from one watch, and those writes are not counted.
- Each command runs once, as the admin, beside the controller and the heartbeats. Its standard error is a terminal, and its memory is read every 10 ms.
  A question about one object or application should take under a second, and no command should go two seconds without a line of progress.
`

// The reports are empty for a part that was not measured.

func backlogReport(o options, rows []row, c comparison) string {
	if c == (comparison{}) {
		return ""
	}
	text := fmt.Sprintf("### %d Deployments with a policy each, to %d members\n\n%s\n", o.n, o.memberCount, comparisonTable(rows, c))
	if o.pull && c.tenure != nil {
		text += fmt.Sprintf("Each agent has used %.1f s of CPU and %.0f MiB until the hub was at rest.\n\n",
			c.tenure.agents.CPU.Seconds()/float64(o.memberCount), mebibytes(c.tenure.agents.PeakRSS)/float64(o.memberCount))
	}
	return text + writesTable(o.n, c.karmada, c.tenure) + "\n"
}

func failoverReport(o options, karmada, tenure *phase) string {
	result := func(p *phase) *backlogResult {
		if p == nil {
			return nil
		}
		return &backlogResult{start: *p}
	}
	if karmada == nil && tenure == nil {
		return ""
	}
	return fmt.Sprintf("### Failover of %d divided Deployments\n\n%s\n", o.n, comparisonTable([]row{
		{"until the other member has all replicas", "%.1f s", took, aQuarter},
		{"the hub's and etcd's CPU", "%.1f s", hubCPU, target{}},
		{"the controller's CPU", "%.1f s", cpu, target{}},
	}, comparison{karmada: result(karmada), tenure: result(tenure)}))
}

func onePolicyReport(o options, r *onePolicyResult) string {
	if r == nil {
		return ""
	}
	return fmt.Sprintf("### Tenure with one policy for %d Deployments\n\n%s\n", o.n, onePolicyTable(r))
}
