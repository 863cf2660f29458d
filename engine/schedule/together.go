package schedule

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/room"
	"tenure.dev/tenure/engine/slicesx"
)

// Where a placement leaves a choice, an application makes it once. Any of its templates can: it schedules one
// workload that needs as much as all of them, and is where the application is. It then takes its own share of the result, as the others will.

// assign gives the template its clusters and shares, among those of its application.
func (a assigner) assign(candidates []candidate) assignment {
	app := a.r.App
	if app == nil || a.r.Pending || !a.chooses() {
		return a.assignAlone(candidates)
	}
	isNew := !slices.ContainsFunc(candidates, func(c candidate) bool { return c.current != nil || c.leaving != nil })
	choice := app.LatestChoice(a.r.Notes.Choice)
	switch {
	case choice.Round > 0:
	case !app.HasCompany() && isNew && !app.MayChoose(false):
		return a.awaitingApplication()
	case !app.HasCompany():
		return a.assignAlone(candidates)
	case isNew || a.change.afresh:
		choice = app.ImpliedChoice()
	default:
		// Templates that were placed one by one stay where they are, until one of them has to move.
		alone := a.assignAlone(candidates)
		if alone.problem != nil || !slices.ContainsFunc(candidates, alone.shares.moves) {
			return alone
		}
		choice = app.ImpliedChoice()
	}

	next, promised, problem := a.chooseAgain(choice, candidates, isNew)
	switch {
	case problem != nil:
		return assignment{problem: problem}
	case len(next.Clusters) == 0:
		return a.assignAlone(candidates)
	case next.Round > choice.Round && !app.MayChoose(!isNew):
		return a.awaitingApplication()
	}
	assigned := a.follow(next, candidates)
	assigned.promised = promised
	return assigned
}

// moves reports whether the shares take the template to a cluster, or from it.
func (s shares) moves(c candidate) bool {
	if c.current == nil {
		return s.of(c) >= 0
	}
	return s.of(c) == notChosen || c.leaving != nil
}

func (a assigner) awaitingApplication() assignment {
	message := fmt.Sprintf("its clusters are chosen once the application %s has had no edit for some seconds", a.r.App.Application)
	return assignment{problem: &model.Problem{Reason: model.ReasonSettling, Message: message}}
}

// chooseAgain returns the application's choice, which is of the next round if it cannot stay as it is. Only then is room promised.
func (a assigner) chooseAgain(choice model.Choice, candidates []candidate, isNew bool) (model.Choice, []room.Promise, *model.Problem) {
	whole := a.forApplication(choice)
	deliberate := whole.change.changed || whole.change.afresh
	ofWhole := slicesx.Map(candidates, func(c candidate) candidate { return a.asApplication(c, choice, deliberate || isNew) })
	assigned := whole.assignAlone(ofWhole)
	if assigned.problem != nil {
		if deliberate || len(choice.Clusters) == 0 || slices.ContainsFunc(ofWhole, candidate.newlyEvicted) {
			assigned.problem.Message = fmt.Sprintf("for the application %s: %s", a.r.App.Application, assigned.problem.Message)
			return choice, nil, assigned.problem
		}
		return choice, nil, nil
	}

	next := model.Choice{Round: choice.Round + 1, Affinity: assigned.affinity, Rescheduled: choice.Rescheduled}
	for _, c := range ofWhole {
		if assigned.shares.of(c) != notChosen {
			next.Clusters = append(next.Clusters, c.cluster.Name())
		}
	}
	if whole.change.afresh {
		next.Rescheduled = a.r.Reschedule
	} else if slices.Equal(next.Clusters, choice.Clusters) && next.Affinity == choice.Affinity {
		return choice, nil, nil
	}
	return next, whole.promises(assigned.shares, ofWhole), nil
}

// forApplication returns an assigner of the workload that stands for the application.
// That avoids the clusters to which some part cannot go, if others will do.
func (a assigner) forApplication(choice model.Choice) assigner {
	whole := a
	whole.r.Workload = workloadFor(a.r.App.WholeDemand())
	whole.r.Counted = whole.r.Workload.Count
	whole.r.Undivided = false
	whole.r.Notes.Affinity = choice.Affinity
	whole.r.LacksKind = func(c *model.Cluster) bool {
		return !choice.Has(c.Name()) && (a.r.App.OthersIn(c.Name()).Barred > 0 || a.r.LacksKind(c))
	}
	whole.change.afresh = a.change.afresh && a.r.Reschedule.After(choice.Rescheduled)
	return whole
}

// asApplication returns a cluster as it stands to that workload.
//
// A chosen cluster that this template cannot be in stays chosen: two parts that differ on it must not undo each other's choice for ever.
// It is given up only by an eviction, or on an occasion when no part is there.
func (a assigner) asApplication(c candidate, choice model.Choice, mayGiveUp bool) candidate {
	name := c.cluster.Name()
	others := a.r.App.OthersIn(name)
	whole := candidate{cluster: c.cluster, selected: c.selected, tolerated: c.tolerated, place: c.place}
	returns := c.current != nil && c.leaving != nil && !choice.Has(name)
	abandoned := mayGiveUp && !c.place.Yes() && c.current == nil && others.Bound == 0
	if !returns && (!choice.Has(name) || abandoned) {
		return whole
	}
	whole.current = &bindingapi.TargetCluster{Name: name, Replicas: others.Pods + int32(c.running())}
	whole.taken = a.r.App.TakenByOthers(name)
	if own := a.r.App.Demand; own.Pods > 0 {
		whole.taken = whole.taken.Plus(own.Requests, float64(c.running())/float64(own.Pods))
	}
	if returns {
		whole.leaving = c.leaving
	}
	if c.current != nil {
		whole.evict = c.evict
	}
	return whole
}

// follow assigns the template among the chosen clusters.
func (a assigner) follow(choice model.Choice, candidates []candidate) assignment {
	a.within = sets.New(choice.Clusters...)
	if i := slices.IndexFunc(a.terms, func(t term) bool { return t.name == choice.Affinity }); i >= 0 {
		a.terms = a.terms[i : i+1]
	}
	assigned := a.assignAlone(candidates)
	if assigned.problem == nil && assigned.shares.clusters() == 0 {
		assigned.problem = &model.Problem{Reason: model.ReasonNoClusterFit, Message: fmt.Sprintf(
			"its application %s is in %s, where it may not go", a.r.App.Application, model.SomeOf(choice.Clusters))}
	}
	if choice.Round > 0 {
		assigned.choice = &choice
	}
	return assigned
}

// Chooses reports whether a placement may pass over a cluster that could have the template, whatever the replicas.
func Chooses(placement *policyapi.Placement) bool {
	return placement != nil && len(placement.ClusterAffinities)+len(placement.SpreadConstraints) > 0
}

// obstacles returns what the template's own rules and kind mean for the rest of its application.
func (f *filter) obstacles(notes model.Scheduling) (leftFor map[string][]string, barred []string) {
	for _, c := range f.candidates {
		name := c.cluster.Name()
		if c.ownPlace == nil {
			continue
		}
		if reasons := notes.Evictions[name].Reasons; reasons != nil && !c.ownPlace.Yes() {
			if leftFor == nil {
				leftFor = map[string][]string{}
			}
			leftFor[name] = reasons
		}
		if Chooses(f.r.Terms.Placement) && c.selected && (c.ownPlace.Denied != nil || c.ownPlace.Yes() && f.r.LacksKind(c.cluster)) {
			barred = append(barred, name)
		}
	}
	return leftFor, barred
}
