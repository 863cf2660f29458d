// Package impact tells which templates a change of a Cluster can affect. In go the Cluster before and after, the
// rules and the policies; out comes, for a template, whether its plan may differ.
//
// It knows what labels, annotations, taints and capacity are used for. Any other change affects every template, and so does doubt.
package impact

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"

	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/index"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/override"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/rules"
)

// Change is a change of one Cluster.
type Change struct {
	before, after *model.Cluster
	// What differs. With other, nothing can be ruled out.
	labels, taints, capacity, other bool

	// reading are the rules that read a field that differs, and tolerating those that read `tolerated`.
	reading, tolerating []ruleReads
	// placed and overridden have the patterns of the policies that tell the two clusters apart.
	placed, overridden index.Index[struct{}]
}

// Of compares two versions of a Cluster. The overrides may be nil.
func Of(set *rules.Set, before, after *model.Cluster, policies *claim.Policies, overrides *override.Policies) *Change {
	was, is := before.Object(), after.Object()
	c := &Change{
		before: before, after: after, labels: !maps.Equal(was.Labels, is.Labels), other: !equality.Semantic.DeepEqual(rest(*was), rest(*is)),
		taints:   !equality.Semantic.DeepEqual(was.Spec.Taints, is.Spec.Taints) || !maps.Equal(record.TaintTimes(was), record.TaintTimes(is)),
		capacity: !equality.Semantic.DeepEqual(was.Status.ResourceSummary, is.Status.ResourceSummary),
	}
	if c.other {
		return c
	}
	all := readsOf(set)
	// To deny a cluster for its taints changes nothing where no rule would admit it.
	admitsUnselected := slices.ContainsFunc(all, func(r ruleReads) bool { return r.admits && r.anywhere })
	for _, reads := range all {
		if slices.ContainsFunc(reads.paths, func(path []string) bool { return differ(model.ClusterView(before), model.ClusterView(after), path) }) {
			c.reading = append(c.reading, reads)
		}
		if c.taints && reads.taints && admitsUnselected {
			c.reading = append(c.reading, reads)
		}
		if reads.tolerated {
			c.tolerating = append(c.tolerating, reads)
		}
	}
	if c.labels || c.taints {
		for _, p := range claim.Placing(policies, func(p *policyapi.Placement) bool { return schedule.Compare(p, before, after).Any() }) {
			addPatterns(&c.placed, p.Reach())
		}
	}
	if c.labels {
		for _, p := range override.Distinguishing(overrides, before, after) {
			addPatterns(&c.overridden, p.Reach())
		}
	}
	return c
}

// rest returns a Cluster without what this package can judge, and without what no plan sees.
func rest(c clusterapi.Cluster) clusterapi.Cluster {
	c.Labels = nil
	c.Annotations = nil
	c.Spec.Taints = nil
	c.Status.ResourceSummary = nil
	c.ResourceVersion = ""
	c.Generation = 0
	c.ManagedFields = nil
	c.Kind = ""
	c.APIVersion = "" // One from a list has them, and one from a watch does not.
	// A condition is written again for each generation. Rules that read it are found by the views.
	c.Status.Conditions = slices.Clone(c.Status.Conditions)
	for i := range c.Status.Conditions {
		c.Status.Conditions[i].ObservedGeneration = 0
	}
	return c
}

// differ also counts a map on the way that only one side has, as an expression may fail on that.
func differ(a, b any, path []string) bool {
	first, isMap := a.(map[string]any)
	second, alsoMap := b.(map[string]any)
	if len(path) == 0 || !isMap || !alsoMap {
		return !reflect.DeepEqual(a, b)
	}
	return differ(first[path[0]], second[path[0]], path[1:])
}

func addPatterns(x *index.Index[struct{}], patterns []model.Ref) {
	for _, pattern := range patterns {
		x.Add(struct{}{}, index.Selecting(pattern, nil)...)
	}
}

func fits(x *index.Index[struct{}], ref model.Ref) bool {
	return !x.Empty() && x.Find(index.OfObject(ref, nil)) != nil
}

// Affects reports whether a template's plan may differ, given its bindings and Works. It takes
// a plan to be due anyway if one of those changes, or a policy or a rule does.
func (c *Change) Affects(ref model.Ref, bindings []*bindingapi.ResourceBinding, works []*workapi.Work) bool {
	switch {
	case c.other:
		return true
	case c.labels && slices.ContainsFunc(works, func(w *workapi.Work) bool { return record.RetirementOf(w) != nil }):
		return true // A label may give the stage.
	case len(bindings) == 0: // A rule may have failed, and kept it from getting one.
		return anyFor(ref, c.reading, true) || fits(&c.placed, ref) || fits(&c.overridden, ref)
	}
	hasWork := slices.ContainsFunc(works, func(w *workapi.Work) bool { return model.ClusterOf(w) == c.after.Name() })
	return slices.ContainsFunc(bindings, func(b *bindingapi.ResourceBinding) bool { return c.affectsBound(ref, b, hasWork) })
}

func (c *Change) affectsBound(ref model.Ref, b *bindingapi.ResourceBinding, hasWork bool) bool {
	scheduled := meta.FindStatusCondition(b.Status.Conditions, bindingapi.Scheduled)
	switch {
	case c.AffectsUnscheduled(b):
		return true
	case !c.labels && !c.taints && c.reading == nil:
		return false
	case slices.Contains(stopped, scheduled.Reason):
		return true
	}
	concerned, tolerated := hasWork || c.hasCopy(b), false
	for _, placement := range []*policyapi.Placement{b.Spec.Placement, schedule.AppliedPlacement(b)} {
		if placement == nil {
			continue
		}
		differs := schedule.Compare(placement, c.before, c.after)
		if differs.Selected || differs.Weight || differs.Group {
			return true
		}
		concerned = concerned || schedule.Selects(placement, c.after)
		tolerated = tolerated || differs.Tolerated
	}
	if concerned && (c.taints || c.labels && record.OfBinding(b).Rollout.Held != nil) { // A label may give the stage.
		return true
	}
	return anyFor(ref, c.reading, concerned) || tolerated && anyFor(ref, c.tolerating, false) || concerned && fits(&c.overridden, ref)
}

// AffectsUnscheduled reports whether a binding has no status yet, or waits for room that may have come. Capacity moves nothing else.
func (c *Change) AffectsUnscheduled(b *bindingapi.ResourceBinding) bool {
	scheduled := meta.FindStatusCondition(b.Status.Conditions, bindingapi.Scheduled)
	return scheduled == nil || c.capacity && (scheduled.Reason == model.ReasonUnschedulable || record.OfBinding(b).Scheduling.Stranded != nil)
}

// stopped are the reasons of a binding that does not show what the last plan was about.
var stopped = []string{model.ReasonRuleFailed, model.ReasonWriteFailed, model.ReasonRestoring}

func (c *Change) hasCopy(b *bindingapi.ResourceBinding) bool {
	name := c.after.Name()
	return model.Target(b.Spec.Clusters, name) != nil || model.Task(b.Spec.GracefulEvictionTasks, name) != nil ||
		slices.ContainsFunc(b.Spec.RequiredBy, func(d bindingapi.Dependant) bool { return model.Target(d.Clusters, name) != nil })
}

// anyFor reports whether one of the rules is for a template, in a cluster that is selected or has a copy, or else in any other.
func anyFor(ref model.Ref, all []ruleReads, concerned bool) bool {
	return slices.ContainsFunc(all, func(r ruleReads) bool {
		return (concerned || r.anywhere) && r.match.Matches(ref.GroupKind()) && (r.match.Namespaces == nil || slices.Contains(r.match.Namespaces, ref.Namespace))
	})
}

// OnlyUnscheduled reports whether the change can affect no template but those with a binding
// that waits for room or has no status yet. That is the usual case, as capacity changes all the time.
func (c *Change) OnlyUnscheduled() bool {
	return !c.other && !c.labels && !c.taints && c.reading == nil
}
