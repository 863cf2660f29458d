package application

import (
	"maps"
	"slices"
	"time"

	"tenure.dev/tenure/engine/model"
)

// sums are the parts of one application, added up.
type sums struct {
	// size counts the bundled parts that exist, and placed the apart ones too.
	size, placed int
	stopped      int
	demand       model.Demand
	clusters     map[string]total
}

// total is the standings in one cluster, added up.
type total struct {
	Tally
	// since never goes back, as a maximum cannot be subtracted from.
	since time.Time
	// leftFor has a reason once for each part that gives it. It is in order, and never changed in place.
	leftFor []string
	// begun is set while a release has reached some of the parts there, and not all.
	begun bool
}

func (s sums) clone() sums {
	s.clusters = maps.Clone(s.clusters)
	return s
}

// add counts a part in or, with a sign of -1, out.
func (s *sums) add(p *Part, sign int) {
	if p.Role != Needed && !p.Deleted {
		s.placed += sign
	}
	if p.Role == Bundled && !p.Deleted {
		s.size += sign
	}
	if p.Stopped && p.Role != Apart {
		s.stopped += sign
	}
	s.demand = s.demand.Plus(p.Demand, sign)
	if s.clusters == nil && len(p.Standings) > 0 {
		s.clusters = make(map[string]total, len(p.Standings))
	}
	for _, standing := range p.Standings {
		s.clusters[standing.Cluster] = s.clusters[standing.Cluster].plus(standing.as(p.Role), sign)
	}
}

func (t total) plus(s Standing, sign int) total {
	t.Tally = t.Tally.plus(s.Tally, int32(sign))
	if s.Since.After(t.since) {
		t.since = s.Since
	}
	for _, reason := range s.LeftFor {
		at, _ := slices.BinarySearch(t.leftFor, reason)
		if sign > 0 {
			t.leftFor = slices.Concat(t.leftFor[:at], []string{reason}, t.leftFor[at:])
		} else {
			t.leftFor = slices.Concat(t.leftFor[:at], t.leftFor[at+1:])
		}
	}
	return t
}

func (t total) reasons() []string { return slices.Compact(slices.Clone(t.leftFor)) }

// outline is all that rules can learn of a total. While it stays the same, no other part has to be planned again.
type outline struct {
	present, leaving       bool
	applied, healthy       bool
	since                  time.Time
	retired, begun         bool
	failed, data           bool
	replaced, stillRunning bool
}

func (t total) outline() outline {
	o := outline{
		present:      t.Members > 0,
		leaving:      t.Leaving > 0,
		applied:      t.Applied == t.Copies && t.Retired == 0,
		healthy:      t.Healthy == t.Copies && t.Retired == 0,
		retired:      t.Retired > 0,
		begun:        t.begun,
		failed:       t.Failed > 0,
		data:         t.Data > 0,
		replaced:     t.Replaced == t.Leaving && t.Stuck == 0,
		stillRunning: t.Running > 0,
	}
	if o.present && o.healthy {
		o.since = t.since
	}
	return o
}
