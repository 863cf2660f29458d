// Package purge ends moves. In go the placement, with the copies that are leaving, and how every copy
// is doing; out come the copies that stay for now, and what each waits for.
//
// A leaving copy keeps its Work, frozen, and with it all that it depends on.
package purge

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/internal/apply"
	"tenure.dev/tenure/engine/internal/eval"
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/schedule"
	"tenure.dev/tenure/engine/internal/status"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/rules"
)

// Request is what to decide.
type Request struct {
	// Policy is the value of `policy`, which is null unless the template is Held.
	Policy    any
	Held      bool
	Placement schedule.Result
	// Copies are all of the template's, the leaving ones too.
	Copies []status.Copy
	// WereHealthy is the last plan's.
	WereHealthy []string
	Now         time.Time
}

// Result is the outcome of [Decide].
type Result struct {
	Staying []bindingapi.EvictionTask
	// WereHealthy are those of their clusters in which the copy has been healthy. A later fault must not end the wait.
	WereHealthy []string
	ByCluster   map[string]Outcome
}

// Outcome is what becomes of one leaving copy. It goes if it waits for nothing.
type Outcome struct {
	Verdict  *model.Verdict
	WaitsFor string
	// Failure holds up only this copy, so that a fix still reaches the others.
	Failure *model.RuleError
}

// Decide asks the purge rules of each leaving copy.
func Decide(ev *eval.Evaluator, r Request) (result Result) {
	if len(r.Placement.Leaving) == 0 {
		return result
	}
	statuses, _ := status.Copies(r.Copies)
	variables := eval.Variables{"policy": r.Policy, "copies": status.Views(r.Copies, statuses, r.Placement.Problem == nil)}
	tasks, traces, wereHealthy := model.Evictions(r.Placement.Leaving), model.Traces(r.Placement.Clusters), sets.New(r.WereHealthy...)
	variables["hasDestination"] = slices.ContainsFunc(r.Placement.Clusters, func(c model.ClusterTrace) bool {
		return schedule.IsDestination(c.Selected, c.Place) && tasks[c.Name] == nil
	})
	result.ByCluster = map[string]Outcome{}
	for _, c := range r.Copies {
		if !c.Leaving {
			continue
		}
		task, health := *tasks[c.Cluster], workapi.Unknown
		if wereHealthy.Has(c.Cluster) {
			health = workapi.Healthy
		} else if c.Work != nil {
			reported, _ := apply.Reported(c.Work)
			health = reported.Health
		}
		var outcome Outcome
		placed := traces[c.Cluster]
		switch selected := placed.Selected; {
		case c.Withdrawn:
		case c.Work == nil: // Only a Work can take the copy away.
			outcome.WaitsFor = "its Work to be made again"
		case r.Placement.Refused:
			outcome.WaitsFor = "the placement to be mended"
		case !r.Held && !placed.Evict.Yes():
			outcome.WaitsFor = "a policy to hold the object"
		default:
			variables["cluster"], variables["ready"], variables["selected"] = model.ClusterView(c.Member), c.Member.Ready(), selected
			variables["placementChanged"] = task.Reason == bindingapi.PlacementChanged || r.Placement.PlacementChanged
			variables["wasHealthy"] = health != workapi.Unhealthy
			own := ev.With(ev.Object)
			if verdict := own.Decide(rules.Purge, variables); own.Failure() != nil {
				outcome.Failure, outcome.WaitsFor = own.Failure(), "the rule "+own.Failure().Rule+" to stop failing"
			} else if outcome.Verdict = verdict; !verdict.Yes() {
				outcome.WaitsFor = waitsFor(verdict, selected && !c.Member.Ready(), statuses)
			}
		}
		if result.ByCluster[c.Cluster] = outcome; outcome.WaitsFor != "" {
			task.CreationTimestamp = cmp.Or(task.CreationTimestamp, metav1.NewTime(r.Now).Rfc3339Copy())
			result.Staying = append(result.Staying, task)
			if health == workapi.Healthy {
				result.WereHealthy = append(result.WereHealthy, c.Cluster)
			}
		}
	}
	return result
}

// waitsFor puts into words what most likely keeps the rules from saying yes.
func waitsFor(verdict *model.Verdict, unreachable bool, copies []model.CopyStatus) string {
	var others, unapplied, unhealthy []string
	for _, c := range copies {
		if c.Leaving {
			continue
		}
		if others = append(others, c.Cluster); !c.Applied {
			unapplied = append(unapplied, c.Cluster)
		} else if c.Health != workapi.Healthy {
			unhealthy = append(unhealthy, c.Cluster)
		}
	}
	switch denied := len(verdict.Denied) > 0; {
	case denied && unreachable:
		return "its cluster to be ready"
	case denied:
	case others == nil:
		return "another cluster to take the object"
	case unapplied != nil:
		return "the object to be applied in " + strings.Join(unapplied, ", ")
	case unhealthy != nil:
		return "the object to be healthy in " + strings.Join(unhealthy, ", ")
	}
	return "the purge rules"
}
