package schedule

import (
	"fmt"
	"math"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/room"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// Workload is what the replicas rules know of a template.
type Workload struct {
	Rule  *rules.Rule        // nil if none applies
	At    fieldpath.Location // nil if no field of the template holds a count
	Count int32
	// need is set for a workload that has no template.
	need *room.Need
}

// Counted reports whether the template has a count, in a field or by computation.
func (w Workload) Counted() bool { return w.At != nil || w.computed() }

func (w Workload) computed() bool { return w.Rule != nil && w.Rule.Replicas.Count != nil }

// WorkloadOf asks the replicas rules.
func WorkloadOf(ev *eval.Evaluator) Workload {
	applying := ev.ReplicasRules(ev.Object)
	if len(applying) == 0 {
		return Workload{}
	} else if len(applying) > 1 {
		ev.Fail(applying[1], applying[1].Pos, fmt.Sprintf("rule %q also says where the replicas are; replace or disable one of the two", applying[0].Name))
	}
	load, path := Workload{Rule: applying[0]}, applying[0].Replicas.Path
	if load.computed() {
		return computedWorkload(ev, load.Rule)
	}
	if found := path.Path.Find(ev.Object); len(found) > 0 && found[0].Value != nil {
		count, ok := found[0].Value.(int64)
		if !ok || count < 0 || count > math.MaxInt32 {
			ev.Fail(load.Rule, path.Pos, fmt.Sprintf("%s is not a whole number from 0 to %d", path.Path, math.MaxInt32))
			return Workload{}
		}
		load.At = found[0].Location
		load.Count = int32(count)
	}
	return load
}

func computedWorkload(ev *eval.Evaluator, rule *rules.Rule) Workload {
	count := ev.Count(rule)
	if count < 0 || count > math.MaxInt32 {
		ev.Fail(rule, rule.Replicas.Count.Pos(1), fmt.Sprintf("the count is not from 0 to %d", math.MaxInt32))
	}
	if ev.Err() != nil {
		return Workload{}
	}
	return Workload{Rule: rule, Count: int32(count)}
}

// Place returns where the kind has its count, also if the object leaves that out. It is nil if no rule says.
func (w Workload) Place() fieldpath.Location {
	if w.Rule == nil || w.Counted() {
		return w.At
	}
	return locationOf(&w.Rule.Replicas.Path)
}

// ReadyAt returns where a copy says how many of its replicas work, or nil.
func (w Workload) ReadyAt() fieldpath.Location {
	if w.Rule == nil {
		return nil
	}
	return locationOf(w.Rule.Replicas.Ready)
}

func locationOf(field *rules.Field) fieldpath.Location {
	if field == nil {
		return nil
	}
	if targets := field.Path.Targets(map[string]any{}); len(targets) > 0 {
		return targets[0].Location
	}
	return nil
}

// undivided says why an object that seems to have replicas is duplicated under a Divided placement, or returns "".
func undivided(ev *eval.Evaluator, load Workload, clusters int) string {
	if load.computed() && clusters > 1 {
		return fmt.Sprintf("rule %s computes the replica count, so the object is duplicated, not divided: every cluster runs all of it", load.Rule.Name)
	}
	if load.Rule != nil && !load.Counted() {
		return fmt.Sprintf("%s is not set, so the object is duplicated, not divided", load.Rule.Replicas.Path.Path)
	}
	if count, _ := fieldpath.At("spec", "replicas").Get(ev.Object); load.Rule == nil && count != nil {
		return fmt.Sprintf("no replicas rule matches a %s, so it is duplicated, not divided: every cluster runs all of spec.replicas", ev.Ref.Kind)
	}
	return ""
}
