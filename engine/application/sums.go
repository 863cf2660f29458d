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
	// takes is what the Pods request.
	takes model.Load
	// since never goes back, as a maximum cannot be subtracted from.
	since time.Time
	// leftFor counts the parts that give each reason. Clones share it, so it is never changed in place.
	leftFor map[string]int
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
		standing = standing.as(p.Role)
		t := s.clusters[standing.Cluster].plus(standing, sign)
		if p.Demand.Pods > 0 {
			t.takes = t.takes.Plus(p.Demand.Requests, float64(sign)*float64(standing.Pods)/float64(p.Demand.Pods))
		}
		s.clusters[standing.Cluster] = t
	}
}

func (t total) plus(s Standing, sign int) total {
	t.Tally = t.Tally.plus(s.Tally, int32(sign))
	if s.Since.After(t.since) {
		t.since = s.Since
	}
	if len(s.LeftFor) > 0 {
		t.leftFor = maps.Clone(t.leftFor)
	}
	for _, reason := range s.LeftFor {
		tally(&t.leftFor, reason, sign)
	}
	return t
}

// tally counts a key in or out, and keeps none whose count is 0.
func tally(counts *map[string]int, key string, sign int) {
	if *counts == nil {
		*counts = map[string]int{}
	}
	(*counts)[key] += sign
	if (*counts)[key] == 0 {
		delete(*counts, key)
	}
}

func (t total) reasons() []string {
	if len(t.leftFor) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(t.leftFor))
}

// outline is all that rules can learn of a total. While it stays the same, no other part has to be planned again.
type outline struct {
	present, leaving       bool
	applied, healthy       bool
	since                  time.Time
	retired, begun         bool
	unhealthy, unrendered  bool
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
		unhealthy:    t.Unhealthy > 0,
		unrendered:   t.Unrendered > 0,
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
