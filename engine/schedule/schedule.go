// Package schedule decides which clusters have a template, and with how many replicas. In go a binding's terms and
// present clusters, and the fleet; out come its new clusters and the reasons.
//
// It checks the placement, asks place and evict of each cluster, chooses among those that are left by affinity and spread,
// and divides the replicas. No step changes the binding, so there is nothing to undo: if one fails, the result is the placement as it was.
package schedule

import (
	"cmp"
	"encoding/json"
	"time"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/doubt"
	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/room"
	"tenure.dev/tenure/rules"
)

// Request is what to schedule.
type Request struct {
	Terms bindingapi.Terms
	// Policy is the value of `policy`.
	Policy any
	// Priority is the one that the policy asks for, or nil.
	Priority *policyapi.SchedulePriority
	Workload Workload
	// MissingOverrides are those of the policy's dependentOverrides that do not exist.
	MissingOverrides []string
	// Current is where the template is, Previous the placement that put it there, if that is known, and Counted the replicas that it had then.
	Current  []bindingapi.TargetCluster
	Previous *policyapi.Placement
	Counted  int32
	// Leaving are the copies that were on their way out after the last plan, and Notes what else they have left.
	Leaving []bindingapi.EvictionTask
	Notes   model.Scheduling
	// Reschedule is the binding's rescheduleTriggeredAt, or zero.
	Reschedule time.Time

	// App is the template in its application, or nil, and View gives the value of `app`.
	App  *application.Member
	View *application.View
	// Pending is set while the terms are not yet the policy's. They then leave the template to choose by itself.
	Pending bool
	// Undivided is set if the divide rules say no.
	Undivided bool

	Clusters []*model.Cluster
	// Room tells what was given away in them.
	Room *room.View
	// Copies returns the value of `copies`, and its items by cluster.
	Copies func() ([]any, map[string]any)
	// LacksKind reports whether a member is known to be unable to hold the template.
	LacksKind func(*model.Cluster) bool
	// Holding is set while a change is held back from some clusters. A first copy would wait too.
	Holding bool
	// HasPriorityClass may be nil, for none.
	HasPriorityClass func(name string) bool
	// Confirmed tells whose readiness and health an eviction may rest on.
	Confirmed doubt.Confirmed

	awaits []string            // the clusters to hear from before any is added
	putOff map[string][]string // the clusters that must not be left yet, each with those that it waits to hear from
}

// Result is where a template is to be.
type Result struct {
	Targets []bindingapi.TargetCluster
	// Leaving are the copies that are on their way out, those of earlier plans too. New ones have no time yet.
	Leaving []bindingapi.EvictionTask
	Notes   model.Scheduling
	// Applied is the placement as JSON, if the targets follow from it.
	Applied string
	// Problem is why the placement is not met. If Refused is set too, what is deployed must stay as it is.
	Problem *model.Problem
	Refused bool

	// Pinned is set if the schedule rules keep the template where it is.
	Pinned *model.Verdict

	// LeftFor are, by cluster, the reasons of the evictions whose cause lasts. Barred are the selected clusters that cannot have the template.
	LeftFor map[string][]string
	Barred  []string

	// Promised is the room that the application needs, if its clusters have been chosen anew.
	Promised []room.Promise

	PlacementChanged bool
	// PreferRule orders the clusters, if not all are taken.
	PreferRule string
	Clusters   []model.ClusterTrace
	Warnings   []string
}

// WaitsForRoom reports whether more room could change the result.
func (r Result) WaitsForRoom() bool {
	return r.Problem != nil && r.Problem.Reason == model.ReasonUnschedulable || r.Notes.Stranded != nil
}

// candidate is a cluster, and what the rules say of it.
type candidate struct {
	cluster             *model.Cluster
	current             *bindingapi.TargetCluster // nil if the template is not there
	leaving             *bindingapi.EvictionTask  // nil if no earlier plan has evicted it
	selected, tolerated bool
	place, evict        *model.Verdict
	// ownPlace is what place says, or would if no other part of the application had left the cluster.
	ownPlace *model.Verdict
	// stranded is set if only the lack of a replacement keeps evict from saying yes, and due is when time may change an answer.
	stranded bool
	due      time.Time
	// taken is what the running pods request, if they are an application's and so not all alike. Otherwise it is nil.
	taken model.Load
	// unconfirmed are the clusters that an eviction waits to hear from.
	unconfirmed []string
}

// schedule is one pass of [Schedule], which takes all news to be fresh but what the request puts off.
// It also returns the filter that has asked the rules, if it came to that.
func schedule(ev *eval.Evaluator, r Request) (Result, *filter) {
	r.Terms.Placement = cmp.Or(r.Terms.Placement, &policyapi.Placement{})
	if problem := check(ev.Ref, r); problem != nil {
		result := unchanged(candidatesFor(r))
		result.Problem = problem
		result.Refused = true
		result.Notes = r.Notes
		return result, nil
	}
	placement, change := r.Terms.Placement, differenceOf(r)
	f := newFilter(ev, r, change, true)
	f.place()
	if verdict := ev.Decide(rules.Schedule, f.variables); !verdict.Yes() {
		return f.pinned(verdict), f
	} else if r.awaits != nil {
		return f.awaiting(), f
	}
	if r.Terms.SchedulingSuspended() {
		result := unchanged(f.candidates)
		result.Problem = &model.Problem{Reason: model.ReasonQueued, Message: "the binding has spec.suspension.scheduling, so its clusters and their shares do not change"}
		result.Notes = r.Notes
		return result, nil
	}
	f.evict(newAssigner(ev, r, change).replaceable)
	// A change that looks like a slip, and that the rules have not acted on, stays pending. Mended, it has moved nothing.
	slip, demanded := change.slip(f.candidates), change
	if slip != nil {
		demanded = difference{afresh: change.afresh}
	}
	a := newAssigner(ev, r, demanded)
	assigned, notes := a.assign(f.candidates), r.Notes

	var result Result
	if assigned.problem != nil {
		result = a.withoutMoving(f.candidates, assigned.problem)
	} else {
		result = resultOf(f.candidates, assigned.shares, change.changed)
		notes.Affinity = assigned.affinity
		if !r.Pending {
			notes.Choice = assigned.choice
		}
		result.Promised = assigned.promised
		a.noteShortage(&result, assigned.shares, f.candidates)
		notes.Rescheduled = r.Reschedule
		result.Problem = slip
		if slip == nil {
			applied, _ := json.Marshal(placement)
			result.Applied = string(applied)
			if len(result.Targets) == 0 {
				result.Problem = &model.Problem{Reason: model.ReasonNoClusterFit, Message: whyNone(result.Clusters, namesIn(*r.Terms.Placement))}
			}
		}
	}
	result.Notes = f.noted(notes, result)
	result.LeftFor, result.Barred = f.obstacles(result.Notes)
	result.PlacementChanged = change.changed
	result.Warnings = append(result.Warnings, assigned.warnings...)
	for i, c := range result.Clusters {
		if c.Presence == model.NotChosen {
			result.Clusters[i].NotChosen = a.whyNotChosen(r.Clusters[i], notes)
		}
	}
	if len(placement.SpreadConstraints) > 0 {
		result.PreferRule = cmp.Or(ev.Ordering(rules.Prefer), &rules.Rule{}).Name
	}
	if warning := undivided(ev, r.Workload, len(result.Targets)); warning != "" && Divided(placement) {
		result.Warnings = append(result.Warnings, warning)
	}
	return result, f
}

func evictUnclaimed(ev *eval.Evaluator, r Request) (Result, *filter) {
	r.Terms.Placement = cmp.Or(r.Terms.Placement, &policyapi.Placement{})
	r.Terms.Failover = nil
	f := newFilter(ev, r, difference{}, false)
	f.evict(func([]candidate, []int) []int { return nil })
	result := resultOf(f.candidates, currentShares(f.candidates), false)
	result.Notes = f.noted(r.Notes, result)
	return result, f
}

func candidatesFor(r Request) []candidate {
	candidates := make([]candidate, len(r.Clusters))
	current, leaving := model.Targets(r.Current), model.Tasks(r.Leaving)
	for i, cluster := range r.Clusters {
		c := candidate{cluster: cluster, current: current[cluster.Name()]}
		if c.current == nil {
			c.leaving = leaving[cluster.Name()]
		}
		candidates[i] = c
	}
	return candidates
}

// withoutMoving is the result of a placement that cannot be met. If all that lacks is a choice, the clusters in use still follow the count.
func (a assigner) withoutMoving(candidates []candidate, problem *model.Problem) Result {
	result := unchanged(candidates)
	if problem.Reason == model.ReasonNoClusterFit {
		result = a.inPlace(candidates)
	}
	result.Problem = problem
	return result
}
