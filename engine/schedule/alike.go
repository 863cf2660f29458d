package schedule

import (
	"slices"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/rules"
)

// looks is all that the place rules know of an ordinary cluster, unless they read a variable that tells clusters apart.
type looks struct{ ready, selected, tolerated, hasCopy bool }

// sameAmongAlike are the variables of place that have one value for all ordinary clusters with the same looks.
var sameAmongAlike = []string{
	"policy", "failover", "copies", "ready", "selected", "tolerated", "taints", "eviction", "applicationLeftFor",
}

// isOrdinary reports whether a cluster has no taints, and neither the template nor its application has left it.
func (f *filter) isOrdinary(c *candidate) bool {
	_, evicted := f.eviction(*c)
	untouched := !evicted && c.leaving == nil && len(f.leftFor(c)) == 0
	return untouched && len(c.cluster.Object().Spec.Taints) == 0
}

// askPlace asks once for all the clusters that the rules do not tell apart. In a large fleet that is most of them, and most of a plan's cost.
func (f *filter) askPlace(c *candidate, answered map[looks]*candidate) {
	if f.ev.IsWatched() || !f.isOrdinary(c) {
		c.place = f.ask(rules.Place, c)
		c.ownPlace = f.ownPlace(c)
		return
	}
	key := looks{ready: c.cluster.Ready(), selected: c.selected, tolerated: c.tolerated, hasCopy: c.current != nil}
	if alike := answered[key]; alike != nil {
		c.place = alike.place
		c.ownPlace = alike.place
		c.due = alike.due
		return
	}
	toldApart := false
	f.variables[eval.OnReadKey] = func(variable string) {
		isNull := variable == "copy" && !key.hasCopy
		toldApart = toldApart || !isNull && !slices.Contains(sameAmongAlike, variable)
	}
	c.place = f.ask(rules.Place, c)
	c.ownPlace = c.place
	delete(f.variables, eval.OnReadKey)
	if !toldApart {
		answered[key] = c
	}
}
