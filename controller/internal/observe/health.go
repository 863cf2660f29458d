package observe

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

var (
	allCopies       = prometheus.NewDesc("tenure_copies", "Copies by their state.", []string{"cluster", "state"}, nil)
	unwellCopies    = prometheus.NewDesc("tenure_unwell_copies", "Copies that are not healthy, by their state.", []string{"cluster", "state"}, nil)
	missingReplicas = prometheus.NewDesc("tenure_missing_replicas", "Replicas that those copies ask for, and that do not serve.", []string{"cluster"}, nil)

	health = &healthCollector{byTemplate: map[model.Ref][]countedCopy{}, tallies: map[clusterState]*tally{}}
)

func init() { metrics.Registry.MustRegister(health) }

// stateLeaving stands in for the state of a copy that is on its way out.
const stateLeaving = "Leaving"

// healthCollector keeps running sums, so a scrape costs the same however many copies there are.
type healthCollector struct {
	mu         sync.Mutex
	byTemplate map[model.Ref][]countedCopy
	tallies    map[clusterState]*tally
}

type clusterState struct{ cluster, state string }

type tally struct {
	clusterState
	copies, missing int
}

// countedCopy is what one copy has added to a tally.
type countedCopy struct {
	tally   *tally
	missing int
}

// Health replaces what is known of how a template's copies are doing.
func Health(template model.Ref, copies []model.CopyStatus) {
	health.mu.Lock()
	defer health.mu.Unlock()
	counted := make([]countedCopy, len(copies))
	for i, c := range copies {
		state := c.State
		if c.Leaving {
			state = stateLeaving
		}
		counted[i] = health.count(clusterState{c.Cluster, state}, int(ptr.Deref(c.Replicas, 0)-c.Serving))
	}
	health.replace(template, counted)
}

// HealthUnknown notes that a template has no plan, so that nothing is known of its copies any more.
func HealthUnknown(template model.Ref) {
	health.mu.Lock()
	defer health.mu.Unlock()
	var counted []countedCopy
	for _, c := range health.byTemplate[template] {
		counted = append(counted, health.count(clusterState{c.tally.cluster, workapi.Unknown}, c.missing))
	}
	health.replace(template, counted)
}

// count and replace need the lock.
func (h *healthCollector) count(key clusterState, missing int) countedCopy {
	t := h.tallies[key]
	if t == nil {
		t = &tally{clusterState: key}
		h.tallies[key] = t
	}
	t.copies++
	t.missing += missing
	return countedCopy{t, missing}
}

func (h *healthCollector) replace(template model.Ref, counted []countedCopy) {
	for _, old := range h.byTemplate[template] {
		old.tally.copies--
		old.tally.missing -= old.missing
		if old.tally.copies == 0 {
			delete(h.tallies, old.tally.clusterState)
		}
	}
	if len(counted) == 0 {
		delete(h.byTemplate, template)
	} else {
		h.byTemplate[template] = counted
	}
}

func (h *healthCollector) reset() {
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(h.byTemplate)
	clear(h.tallies)
}

func (h *healthCollector) snapshot() []tally {
	h.mu.Lock()
	defer h.mu.Unlock()
	all := make([]tally, 0, len(h.tallies))
	for _, t := range h.tallies {
		all = append(all, *t)
	}
	return all
}

func (*healthCollector) Describe(out chan<- *prometheus.Desc) {
	out <- allCopies
	out <- unwellCopies
	out <- missingReplicas
}

func (h *healthCollector) Collect(out chan<- prometheus.Metric) {
	missing := map[string]int{}
	for _, t := range h.snapshot() {
		out <- prometheus.MustNewConstMetric(allCopies, prometheus.GaugeValue, float64(t.copies), t.cluster, t.state)
		if t.state != workapi.Healthy && t.state != stateLeaving {
			out <- prometheus.MustNewConstMetric(unwellCopies, prometheus.GaugeValue, float64(t.copies), t.cluster, t.state)
			missing[t.cluster] += t.missing
		}
	}
	for cluster, count := range missing {
		out <- prometheus.MustNewConstMetric(missingReplicas, prometheus.GaugeValue, float64(count), cluster)
	}
}
