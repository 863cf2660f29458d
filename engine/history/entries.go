package history

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// chronicle gathers the entries of one plan.
type chronicle struct {
	Request
	// was and is are the records of the binding before and after the plan.
	was, is record.Binding
	entries []model.HistoryEntry
	// sameBinding is set if the plan leaves the binding's spec and metadata as they are.
	sameBinding bool

	// left are the clusters that this plan takes out of the binding, and moveClass is for what follows from that.
	left      []string
	moveClass model.HistoryClass
}

// entriesOf tells what a plan does, from how the binding and the Works change.
func entriesOf(r Request, sameBinding bool) []model.HistoryEntry {
	r.Before = cmp.Or(r.Before, &bindingapi.ResourceBinding{})
	r.Now = r.Now.Truncate(time.Millisecond)
	c := &chronicle{Request: r, was: record.OfBinding(r.Before), is: record.OfBinding(r.After), sameBinding: sameBinding, moveClass: model.OfPlacement}
	c.noteClaim()
	c.noteDepartures()
	c.noteArrivals()
	c.noteDependants()
	c.noteChanges()
	c.noteHolds()
	c.notePurges()
	return c.entries
}

// note adds an entry that is about one cluster or, with "", about none.
func (c *chronicle) note(cluster string, e model.HistoryEntry) {
	e.At = cmp.Or(e.At, c.Now)
	if cluster != "" {
		e.Clusters = []string{cluster}
	}
	c.entries = add(c.entries, e)
}

func (c *chronicle) noteClaim() {
	before, after := model.NamedPolicies(c.Before), model.NamedPolicies(c.After)
	switch {
	case len(after) > 0 && !slices.Contains(before, after[0]):
		winner := c.Trace.Candidate(&after[0])
		e := model.HistoryEntry{What: model.WasClaimed, Class: model.OfClaims, Why: "by " + after[0].String(), Rules: winner.Claim.Rules()}
		if len(before) > 0 {
			e.Why += ", from " + before[0].String()
		}
		if winner.Preempt.Yes() {
			e.Rules = winner.Preempt.Rules()
		}
		c.note("", e)
	case len(before) > 0 && c.Trace.Holder == nil && len(after) == 0:
		denied := c.Trace.Candidate(&before[0]).Claim.Rules()
		c.note("", model.HistoryEntry{What: model.WasReleased, Class: model.OfClaims, Why: "by " + before[0].String() + ", and no policy claims it", Rules: denied})
	}
}

func (c *chronicle) noteDepartures() {
	stays := model.Targets(c.After.Spec.Clusters)
	for _, target := range c.Before.Spec.Clusters {
		if stays[target.Name] != nil {
			continue
		}
		e := c.departure(c.Trace.Cluster(target.Name))
		if e.Class == model.OfFailovers {
			c.moveClass = e.Class
		}
		c.left = append(c.left, target.Name)
		c.note(target.Name, e)
	}
	wereStranded := sets.New(c.was.Scheduling.Stranded...)
	for _, name := range c.is.Scheduling.Stranded {
		if !wereStranded.Has(name) {
			t := c.Trace.Cluster(name)
			why := t.Obstacle() + ", and no other would take its place"
			c.note(name, model.HistoryEntry{What: model.WasStranded, Class: model.OfFailovers, Why: why, Rules: t.Evict.Rules()})
		}
	}
}

func (c *chronicle) departure(t model.ClusterTrace) model.HistoryEntry {
	e := model.HistoryEntry{What: model.WasDropped, Class: model.OfPlacement}
	switch {
	case t.Presence == "":
		e.Why = "the Cluster is gone"
	case t.Presence == model.BeingUnjoined:
		e.Why = t.Obstacle()
	case t.Evict.Yes():
		e.What = model.WasEvicted
		e.Why = t.Obstacle() + model.Detail(t.Evict.Message)
		e.Rules = t.Evict.Rules()
		e.Reasons = t.Evict.Reasons
		if !c.Trace.PlacementChanged {
			e.Class = model.OfFailovers
		}
	case t.Presence == model.NoShare:
		e.Why = "none of the replicas fall to it"
	default:
		e.Why = cmp.Or(t.NotChosen, "other clusters were chosen")
	}
	return e
}

func (c *chronicle) noteArrivals() {
	were, leaving := model.Targets(c.Before.Spec.Clusters), model.Tasks(c.Before.Spec.GracefulEvictionTasks)
	why := c.whyMoved()
	for _, target := range c.After.Spec.Clusters {
		if were[target.Name] != nil {
			continue
		}
		e := model.HistoryEntry{What: model.WasPlaced, Class: c.moveClass, Why: why, Rules: c.Trace.Cluster(target.Name).Place.Rules()}
		if task := leaving[target.Name]; task != nil {
			e.What = model.WasReturned
			e.Class = classOf(task)
		}
		c.note(target.Name, e)
	}
}

// whyMoved says why clusters get the template, or more of its replicas. It is empty if they only happen to fit now.
func (c *chronicle) whyMoved() string {
	switch {
	case len(model.BoundClusters(c.Before)) == 0:
		return ""
	case c.Trace.PlacementChanged:
		return "the placement has changed"
	case !c.is.Scheduling.Rescheduled.Equal(c.was.Scheduling.Rescheduled):
		return "it was rebalanced"
	case c.left != nil:
		return "it takes over from " + model.SomeOf(c.left)
	}
	return ""
}

// noteDependants is about the clusters that have the template only because others need it.
func (c *chronicle) noteDependants() {
	before, after := neededIn(c.Before), neededIn(c.After)
	for _, name := range sets.List(after.Difference(before).Delete(model.BoundClusters(c.Before)...)) {
		c.note(name, model.HistoryEntry{What: model.WasPlaced, Class: model.OfPlacement, Why: "another object needs it"})
	}
	for _, name := range sets.List(before.Difference(after).Delete(model.BoundClusters(c.After)...)) {
		c.note(name, model.HistoryEntry{What: model.WasDropped, Class: model.OfPlacement, Why: "nothing needs it any more"})
	}
}

func neededIn(b *bindingapi.ResourceBinding) sets.Set[string] {
	clusters := sets.New[string]()
	for _, dependant := range b.Spec.RequiredBy {
		for _, target := range dependant.Clusters {
			clusters.Insert(target.Name)
		}
	}
	return clusters.Delete(model.BoundClusters(b)...)
}

func (c *chronicle) notePurges() {
	wereBound := sets.New(model.BoundClusters(c.Before)...)
	for _, leaving := range c.Copies {
		if leaving.Phase == model.PhaseWithdrawn && leaving.Purge.Yes() && wereBound.Has(leaving.Name()) {
			c.note(leaving.Name(), model.HistoryEntry{What: model.WasPurged, Class: classOf(leaving.Task), Why: leaving.Purge.Message, Rules: leaving.Purge.Rules()})
		}
	}
}

// classOf returns the class in which a move has begun.
func classOf(task *bindingapi.EvictionTask) model.HistoryClass {
	if task.Reason == bindingapi.Evicted {
		return model.OfFailovers
	}
	return model.OfPlacement
}
