// Package observe tells operators what the controller does, in Events and Prometheus metrics.
// It keeps one Event for each warning that lasts, also across a restart, so a hub at rest gets a write only when one expires.
package observe

import (
	"errors"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/engine/model"
)

var (
	registry = promauto.With(metrics.Registry)

	decisions = registry.NewCounterVec(prometheus.CounterOpts{
		Name: "tenure_decisions_total", Help: "Decisions and edits by each rule, in plans that wrote something.",
	}, []string{"action", "rule"})
	ruleErrors = registry.NewCounterVec(prometheus.CounterOpts{
		Name: "tenure_rule_errors_total", Help: "Evaluations that failed, and left their object as it was.",
	}, []string{"rule"})
	revision = registry.NewGaugeVec(prometheus.GaugeOpts{
		Name: "tenure_rules_info", Help: "The revision of the rules in effect.",
	}, []string{"revision"})
	refused = registry.NewGauge(prometheus.GaugeOpts{
		Name: "tenure_rules_refused", Help: "1 while the rule ConfigMaps are refused.",
	})
	rulesHeld = registry.NewGauge(prometheus.GaugeOpts{
		Name: "tenure_rules_held", Help: "1 while an edit of the rules waits for an approval.",
	})
	heldEffect = registry.NewGaugeVec(prometheus.GaugeOpts{
		Name: "tenure_rules_held_effect", Help: "What that edit would do, by the tallies of effect.",
	}, []string{"effect"})
	standingStill = registry.NewGauge(prometheus.GaugeOpts{
		Name: "tenure_standing_still", Help: "1 while the controller writes nothing, because Karmada manages the hub, or it is being adopted or handed back.",
	})
	echoFailing = registry.NewGauge(prometheus.GaugeOpts{
		Name: "tenure_echo_failing", Help: "1 while the controller's own heartbeat does not get through the hub in time, so that no agent is given up.",
	})
	memberWrites = registry.NewCounterVec(prometheus.CounterOpts{
		Name: "tenure_member_writes_total", Help: "Writes sent to members.",
	}, []string{"cluster", "verb", "result"})
	evictions = registry.NewCounterVec(prometheus.CounterOpts{
		Name: "tenure_evictions_total", Help: "Copies that began to leave a cluster, by the rule that evicted them.",
	}, []string{"cluster", "rule"})
	// Alerts go by these two. No query on a counter can tell its first rise, a restart and a failed scrape apart.
	lastEviction = registry.NewGaugeVec(prometheus.GaugeOpts{
		Name: "tenure_last_eviction_timestamp_seconds", Help: "When a copy last began to leave a cluster, by the rule that evicted it.",
	}, []string{"cluster", "rule"})
	lastRuleError = registry.NewGaugeVec(prometheus.GaugeOpts{
		Name: "tenure_last_rule_error_timestamp_seconds", Help: "When an evaluation of a rule last failed.",
	}, []string{"rule"})
	fights = registry.NewGaugeVec(prometheus.GaugeOpts{
		Name: "tenure_contested_copies", Help: "Copies that somebody in the member keeps rewriting or, with no path, deleting.",
	}, []string{"cluster", "kind", "manager", "path"})

	// WaitingStatuses counts the objects whose status waits for its turn.
	WaitingStatuses = registry.NewGauge(prometheus.GaugeOpts{
		Name: "tenure_waiting_statuses", Help: "Statuses that wait to be written, because the last was written within a second, or the hub has not taken the write.",
	})
	// DuePasses counts what is not in a queue yet, and is about to be.
	DuePasses = registry.NewGauge(prometheus.GaugeOpts{
		Name: "tenure_due_passes", Help: "Templates and Works that are to be reconciled again within three seconds.",
	})
)

// ResetGauges forgets what the queues, fights and waits of a manager that has stopped left in the process's metrics.
func ResetGauges() {
	fights.Reset()
	HeldRules(nil)
	waits.byTemplate.Clear()
	health.reset()
	// controller-runtime does not export this gauge, but the registry hands it out for an equal one.
	err := metrics.Registry.Register(prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "workqueue_depth", Help: "Current depth of workqueue by workqueue and priority",
	}, []string{"name", "controller", "priority"}))
	if registered, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		registered.ExistingCollector.(*prometheus.GaugeVec).Reset()
	}
}

// Decisions counts the decisions of a plan that was carried out.
func Decisions(all []model.Decision) {
	for _, d := range all {
		decisions.WithLabelValues(string(d.Action), d.Rule).Inc()
	}
}

// Eviction counts a copy that begins to leave.
func Eviction(cluster string, rules []string) {
	evictions.WithLabelValues(cluster, strings.Join(rules, ",")).Inc()
	lastEviction.WithLabelValues(cluster, strings.Join(rules, ",")).SetToCurrentTime()
}

// Rules notes which rules are in force, if any, and whether a later edit is refused.
func Rules(inForce string, editRefused bool) {
	revision.Reset()
	if inForce != "" {
		revision.WithLabelValues(inForce).Set(1)
	}
	setFlag(refused, editRefused)
}

// HeldRules notes what a held edit would do or, with nil, that there is none.
func HeldRules(effect *facts.Effect) {
	setFlag(rulesHeld, effect != nil)
	if effect == nil {
		heldEffect.Reset()
		return
	}
	for _, t := range effect.Tallies() {
		heldEffect.WithLabelValues(t.Name).Set(float64(t.Count))
	}
}

// StandingStill notes whether the controller does.
func StandingStill(still bool) { setFlag(standingStill, still) }

// EchoFailing notes whether the silence of agents has ceased to count.
func EchoFailing(failing bool) { setFlag(echoFailing, failing) }

func setFlag(gauge prometheus.Gauge, on bool) {
	if on {
		gauge.Set(1)
	} else {
		gauge.Set(0)
	}
}

// MemberWrite counts a request to a member.
func MemberWrite(cluster string, verb model.Verb, err error) {
	result := "success"
	if err != nil {
		result = "error"
	}
	memberWrites.WithLabelValues(cluster, string(verb), result).Inc()
}

// Fight counts a fight as it starts, with 1, and as it ends, with -1. A nil fight counts for nothing.
func Fight(cluster, kind string, fight *model.Fight, delta float64) {
	if fight == nil {
		return
	}
	paths := fight.Paths()
	if fight.Deleted {
		paths = []string{""}
	}
	for _, path := range paths {
		fights.WithLabelValues(cluster, kind, strings.Join(fight.Managers, ","), path).Add(delta)
	}
}
