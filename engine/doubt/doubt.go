// Package doubt tells whether a rule's yes rests on old news. In go the value of `copies`, and which members have
// confirmed what the hub stores about them; out come the members that an eviction, a purge or a stage has to wait for.
//
// The rules are first asked with what is stored, so a plan that takes no such step is the same before and after a restart.
// A yes is then put to them again, with each unconfirmed copy supposed to be unwell. It stands if they still say yes.
package doubt

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
)

// Confirmed reports whether a cluster's readiness, and its Work's report, are known to be true now. Nil confirms all.
type Confirmed func(cluster string) bool

// Lacks reports whether a cluster is not confirmed.
func (c Confirmed) Lacks(cluster string) bool { return c != nil && !c(cluster) }

// Copies are what else `copies` may be in truth.
type Copies struct {
	// Unconfirmed are the clusters whose items are in doubt.
	Unconfirmed []string
	// Cases are values of `copies`. In one nothing is known of those items, and in the other they have failed.
	Cases [2][]any

	index map[string]int // of each cluster's item
}

// Item returns a cluster's item in one of the Cases, or nil.
func (c Copies) Item(supposed []any, cluster string) any {
	if i, ok := c.index[cluster]; ok {
		return supposed[i]
	}
	return nil
}

// About returns the doubts about a value of `copies`. An item that tells nothing leaves none.
func (c Confirmed) About(copies []any) Copies {
	unknown, failed := slices.Clone(copies), slices.Clone(copies)
	var unconfirmed []string
	index := make(map[string]int, len(copies))
	for i, view := range copies {
		item := view.(map[string]any)
		cluster := clusterOf(item)
		index[cluster] = i
		tells := item["applied"] == true || item["health"] != workapi.Unknown || item["serving"] != int64(0)
		if !tells || !c.Lacks(cluster) {
			continue
		}
		unconfirmed = append(unconfirmed, cluster)
		unknown[i] = supposing(item, workapi.Unknown, workapi.Unknown, false)
		failed[i] = supposing(item, workapi.Unhealthy, rules.ReasonFailed, item["applied"] == true)
	}
	return Copies{Unconfirmed: unconfirmed, Cases: [2][]any{unknown, failed}, index: index}
}

func supposing(item map[string]any, health, state string, applied bool) map[string]any {
	item = maps.Clone(item)
	maps.Copy(item, map[string]any{
		"health": health, "state": state, "applied": applied, "healthy": false, "current": false,
		"status": map[string]any{}, "serving": int64(0), "gained": int64(0),
	})
	if item["leaving"] == true {
		item["givesUp"] = item["desired"] // Here the worst is that it has recovered.
	}
	return item
}

// clusterOf returns the name of the cluster that an item of `copies` is about.
func clusterOf(item any) string {
	name, _, _ := unstructured.NestedString(item.(map[string]any), "cluster", "metadata", "name")
	return name
}

// With returns the clusters in doubt, and one more.
func (c Copies) With(cluster string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(slices.Clone(c.Unconfirmed), cluster))))
}

// And returns the doubts with more clusters in doubt, of which `copies` tells nothing.
func (c Copies) And(clusters []string) Copies {
	if clusters != nil {
		c.Unconfirmed = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Unconfirmed, clusters))))
	}
	return c
}

// Allow reports whether the rules say yes in every case.
func (c Copies) Allow(ev *eval.Evaluator, action rules.Action, variables eval.Variables) bool {
	variables = maps.Clone(variables)
	for _, copies := range c.Cases {
		variables["copies"] = copies
		if !Suppose(ev, action, variables).Yes() {
			return false
		}
	}
	return true
}

// Suppose asks about a case that may not be true. A rule that fails on it gives no answer, and voids no plan.
func Suppose(ev *eval.Evaluator, action rules.Action, variables eval.Variables) *model.Verdict {
	own := ev.With(ev.Object)
	verdict := own.Try(action, variables)
	if own.Failure() != nil {
		return nil
	}
	return verdict
}

// WaitsFor puts the wait for some clusters into words.
func WaitsFor(unconfirmed []string) string { return "fresh news from " + model.SomeOf(unconfirmed) }
