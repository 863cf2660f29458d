package schedule

import (
	"slices"
	"sync"
	"time"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
)

// filter asks place and evict of the clusters.
type filter struct {
	ev         *eval.Evaluator
	r          Request
	change     difference
	claimed    bool
	candidates []candidate
	variables  eval.Variables
	copies     func() ([]any, map[string]any)
	// asked is whom the variables are about. Few objects have rules that read more than its flags, so the rest is made on demand.
	asked *candidate
}

func newFilter(ev *eval.Evaluator, r Request, change difference, claimed bool) *filter {
	f := &filter{ev: ev, r: r, change: change, claimed: claimed, candidates: candidatesFor(r)}
	placement := r.Terms.Placement
	selects := selecting(placement)
	for i := range f.candidates {
		c := &f.candidates[i]
		c.selected = selects(c.cluster)
		c.tolerated = tolerates(placement.ClusterTolerations, c.cluster)
	}
	f.copies = sync.OnceValues(r.Copies)
	f.variables = eval.Variables{
		"policy": r.Policy, "placementChanged": change.changed, "namesUnknown": change.unknown != nil, "failover": FailoverView(r.Terms.Failover),
		"copies":    func() any { all, _ := f.copies(); return all },
		"copy":      func() any { _, byCluster := f.copies(); return byCluster[f.asked.cluster.Name()] },
		"app":       func() any { return r.View.In(f.asked.cluster.Name()) },
		"taints":    func() any { return taintsView(f.asked.cluster, placement.ClusterTolerations, ev.Now()) },
		"readiness": func() any { return readinessView(f.asked.cluster, placement.ClusterTolerations) },
		"eviction": func() any {
			if eviction, known := f.eviction(*f.asked); known || f.asked.leaving != nil {
				return EvictionView(ev, eviction, f.asked.leaving)
			}
			return nil
		},
	}
	return f
}

// eviction returns what is remembered of an eviction. Once it is over, a new placement or a rebalancing makes a clean start.
func (f *filter) eviction(c candidate) (model.Eviction, bool) {
	eviction, known := f.r.Notes.Evictions[c.cluster.Name()]
	return eviction, known && (c.leaving != nil || !f.change.changed && !f.change.afresh)
}

// turnTo makes the variables be about a cluster.
func (f *filter) turnTo(c *candidate) {
	f.asked = c
	f.variables["cluster"] = model.ClusterView(c.cluster)
	f.variables["ready"] = c.cluster.Ready()
	f.variables["selected"] = c.selected
	f.variables["tolerated"] = c.tolerated
	f.variables["applicationLeftFor"] = f.leftFor(c)
}

func (f *filter) leftFor(c *candidate) []string {
	if f.r.App == nil {
		return nil
	}
	return f.r.App.LeftFor(c.cluster.Name())
}

func (f *filter) ask(action rules.Action, c *candidate) *model.Verdict {
	f.turnTo(c)
	f.ev.TakeDue()
	verdict := f.ev.Decide(action, f.variables)
	c.due = model.Earliest(c.due, f.ev.TakeDue())
	return verdict
}

func (f *filter) place() {
	answered := map[looks]*candidate{}
	for i := range f.candidates {
		c := &f.candidates[i]
		if !model.Unjoining(c.cluster) {
			f.askPlace(c, answered)
		}
		if c.leaving != nil && !passedOver(c.leaving) && c.place.Yes() { // The eviction is called off.
			c.current = &bindingapi.TargetCluster{Name: c.cluster.Name(), Replicas: c.leaving.Replicas}
		}
	}
}

// ownPlace keeps two parts from holding each other away from a cluster, once the cause has gone for both.
func (f *filter) ownPlace(c *candidate) *model.Verdict {
	if len(f.leftFor(c)) == 0 {
		return c.place
	}
	f.variables["applicationLeftFor"] = []string(nil)
	return f.ev.Try(rules.Place, f.variables)
}

// evict is asked where the template is present and not placed. Whether a cluster can be replaced depends on which others
// go too. So it is asked both ways, and replaceable says for which of those where that matters it is true.
func (f *filter) evict(replaceable func(all []candidate, wanting []int) []int) {
	f.variables["hasDestination"] = slices.ContainsFunc(f.candidates, candidate.isDestination)
	others := f.placedSince()
	var wanting []int
	ifReplaced := map[int]*model.Verdict{}
	for i := range f.candidates {
		c := &f.candidates[i]
		// While nobody holds the template, a move that was under way goes on only if evict still says so.
		if c.place.Yes() || model.Unjoining(c.cluster) || c.current == nil && (c.leaving == nil || f.claimed) {
			continue
		}
		c.unconfirmed = f.r.putOff[c.cluster.Name()]
		if c.unconfirmed != nil {
			continue
		}
		noteDenials(f.variables, c.place)
		f.variables["othersReadySince"] = others
		f.variables["replaceable"] = true
		hopeful := f.ask(rules.Evict, c)
		f.variables["replaceable"] = false
		c.evict = f.ev.Try(rules.Evict, f.variables)
		c.due = model.Earliest(c.due, f.ev.TakeDue())
		if c.evict.Yes() == hopeful.Yes() {
			c.evict = hopeful
		} else {
			wanting = append(wanting, i)
			ifReplaced[i] = hopeful
			c.stranded = hopeful.Yes()
		}
	}
	if wanting != nil {
		for _, i := range replaceable(f.candidates, wanting) {
			f.candidates[i].evict = ifReplaced[i]
			f.candidates[i].stranded = false
		}
	}
}

// noteDenials tells the evict rules what the place rules have denied, if those were asked.
func noteDenials(variables eval.Variables, place *model.Verdict) {
	var by, reasons []string
	if place != nil && place.Denied != nil {
		by = place.Denied
		reasons = place.Reasons
	}
	variables["deniedBy"] = by
	variables["deniedFor"] = reasons
}

// placedSince returns since when the hub has been reaching some cluster that may have the template, or zero.
func (f *filter) placedSince() time.Time {
	var times []time.Time
	for _, c := range f.candidates {
		if since, _ := model.LastTransition(c.cluster); c.place.Yes() && c.cluster.Ready() {
			times = append(times, since)
		}
	}
	if times == nil {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}

// noted returns the notes with the evictions that are worth remembering.
func (f *filter) noted(notes model.Scheduling, result Result) model.Scheduling {
	notes.Evictions = map[string]model.Eviction{}
	notes.Stranded = nil
	leaving := model.Tasks(result.Leaving)
	for _, c := range f.candidates {
		name := c.cluster.Name()
		eviction, known := f.eviction(c)
		switch task := leaving[name]; {
		case task != nil && c.leaving == nil && c.evict.Yes():
			notes.Evictions[name] = model.Eviction{Rules: c.evict.Allowed, Reasons: c.evict.Reasons, Since: f.ev.Now()}
		case known && (task != nil && !passedOver(task) || c.current == nil && c.place != nil && c.place.Denied != nil):
			notes.Evictions[name] = eviction
		case c.stranded:
			notes.Stranded = append(notes.Stranded, name)
		}
	}
	return notes
}

func (c candidate) isDestination() bool { return IsDestination(c.selected, c.place) }

// IsDestination reports whether a cluster takes the template, or may once it is ready and untainted.
func IsDestination(selected bool, place *model.Verdict) bool {
	return place.Yes() || selected && place != nil && len(place.Denied) == 0
}
