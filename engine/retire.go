package engine

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/deliver"
	"tenure.dev/tenure/engine/dispatch"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/retire"
	"tenure.dev/tenure/engine/slicesx"
)

// leftovers are what a deleted template has on the hub.
type leftovers struct {
	works    []*workapi.Work
	bindings []*bindingapi.ResourceBinding
	// cascade is how it was deleted, unless its Works know.
	cascade metav1.DeletionPropagation
	// replaced is set if there is a new template of its name, which has not been planned yet.
	replaced bool
}

// retire adds to a plan the withdrawal of a deleted template's Works. It reports whether the retire rules keep some for now.
func (e *Engine) retire(s State, plan *Plan, old leftovers) (someStay bool) {
	retirement, known := s.retirementOf(old)
	// A stage has got a deletion only when its copy has gone. The ending Works have yet to see to that.
	var asked, ending []*workapi.Work
	for _, w := range old.works {
		cluster := model.FindCluster(s.Clusters, model.ClusterOf(w))
		inFleet := cluster != nil && !model.Unjoining(cluster)
		if known && inFleet && w.DeletionTimestamp == nil && !record.IsWithdrawn(w) {
			asked = append(asked, w)
			continue
		}
		plan.Writes = append(plan.Writes, s.discard([]*workapi.Work{w}, retirement.Cascade, old.bindings...)...)
		if inFleet && cluster.Ready() && !model.WaitsUntilEmpty(w) && !model.KeepsRunning(w) {
			ending = append(ending, w)
		}
	}
	if asked == nil {
		s.awaitEnding(plan, ending)
		return false
	}

	policy := claim.OnBehalfOf(retirement.Application.Policy, s.Policies).View()
	fleet := application.Fleet{Clusters: s.Clusters, Stages: dispatch.StagesOf(policy, s.Clusters)}
	member := plan.Report.Member(retirement.Application)
	isListed := member != nil
	if !isListed {
		member = s.Applications.Join(s.Ref, application.Part{Application: retirement.Application, Deleted: !old.replaced, Stopped: old.replaced})
	}
	before := member.Part
	before.Retires = slices.ContainsFunc(asked, func(w *workapi.Work) bool { return record.RetirementOf(w) == nil })
	before.Standings = slices.Concat(before.Standings, retiredStandings(slices.Concat(asked, ending), retirement, old.replaced))
	ev := e.program.For(s.Ref, nil).At(s.Now, s.Since).Among(len(s.Clusters))
	answers := retire.Decide(ev, retire.Request{
		Policy: policy, Fleet: fleet, Works: asked, Confirmed: s.Confirmed,
		App: member.View(fleet, func() application.Part { return before }),
	})

	var staying, going []*workapi.Work
	var begun []application.Standing
	for i, w := range asked {
		traceRetirement(&plan.Trace, model.ClusterOf(w), answers[i])
		if answers[i].Wait.For != "" {
			staying = append(staying, w)
			continue
		}
		going = append(going, w)
		begun = append(begun, application.Standing{Cluster: model.ClusterOf(w), Begins: answers[i].Begins})
		if model.FindCluster(s.Clusters, model.ClusterOf(w)).Ready() {
			retirement.From = model.ClusterOf(w)
			retirement.Since = ev.Now()
		}
	}
	// Those that stay are told first: they have to know of the others' going, and must not be lost with the binding.
	for _, w := range staying {
		plan.Writes = append(plan.Writes, deliver.Retire(w, retirement, s.preserves(w, old.bindings))...)
	}
	plan.Writes = append(plan.Writes, s.discard(going, retirement.Cascade, old.bindings...)...)
	if staying != nil {
		plan.Trace.Application = cmp.Or(plan.Trace.Application, &retirement.Application)
	}
	plan.Trace.At = s.Now
	plan.Trace.Due = model.Earliest(plan.Trace.Due, ev.Due())
	plan.Again = model.Earliest(plan.Again, ev.Due())
	if fleet.Stages == nil && staying == nil {
		return false
	}

	member.Retires = before.Retires && staying != nil
	member.Standings = slices.Concat(member.Standings, retiredStandings(slices.Concat(asked, ending), retirement, old.replaced))
	member.Standings = append(member.Standings, begun...)
	if !isListed {
		plan.Report.Members = append(plan.Report.Members, member)
	}
	return staying != nil
}

// awaitEnding keeps a deleted template in its application until its last copies have gone, as later stages may wait with other changes.
func (s State) awaitEnding(plan *Plan, ending []*workapi.Work) {
	if ending == nil || s.Template != nil {
		return
	}
	app, found := s.Applications.ApplicationOf(s.Ref, application.Bundled)
	if found && dispatch.Staged(claim.OnBehalfOf(app.Policy, s.Policies).View()) {
		part := application.Part{Application: app, Deleted: true, Standings: retiredStandings(ending, model.Retirement{}, false)}
		plan.Report.Members = append(plan.Report.Members, s.Applications.Join(s.Ref, part))
	}
}

// retirementOf returns how a template was deleted, and whether it was released with an application whose policy still exists.
func (s State) retirementOf(old leftovers) (r model.Retirement, known bool) {
	r.Cascade = cmp.Or(old.cascade, metav1.DeletePropagationBackground)
	for _, w := range old.works {
		if noted := record.RetirementOf(w); noted != nil && (!known || noted.Since.After(r.Since)) {
			r = *noted
			known = true
		}
	}
	if !known {
		r.Application, known = s.lastApplication(old)
	}
	return r, known && s.Policies.Get(r.Application.Policy) != nil
}

// lastApplication returns the one that a deleted template had or, if it was only a dependency, that of an object which needs it.
func (s State) lastApplication(old leftovers) (_ model.Application, found bool) {
	for _, b := range old.bindings {
		if app, m, claimed := record.ApplicationOf(b); claimed {
			return app, !m.Apart
		}
	}
	for _, w := range old.works {
		if app, found := s.Applications.ApplicationOf(record.OfWork(w).RequiredBy, application.Bundled); found {
			return app, true
		}
	}
	return model.Application{}, false
}

// retiredStandings counts the Works that are left. A template that replaces theirs is taken to go where they are.
func retiredStandings(works []*workapi.Work, retirement model.Retirement, replaced bool) []application.Standing {
	standings := slicesx.Map(works, func(w *workapi.Work) application.Standing {
		return application.Standing{Cluster: model.ClusterOf(w), Tally: application.Tally{Retired: 1, Copies: one(replaced), Members: one(replaced)}}
	})
	if retirement.From != "" {
		standings = append(standings, application.Standing{Cluster: retirement.From, Since: retirement.Since})
	}
	return standings
}

func traceRetirement(t *model.Trace, cluster string, a retire.Answer) {
	t.AddFailure(a.Failure)
	if a.Wait.For == "" {
		return
	}
	i, found := slices.BinarySearchFunc(t.Clusters, cluster, func(c model.ClusterTrace, name string) int { return cmp.Compare(c.Name, name) })
	if !found {
		t.Clusters = slices.Insert(t.Clusters, i, model.ClusterTrace{Name: cluster, Presence: model.Retired})
	}
	in := &t.Clusters[i]
	in.Retire = a.Verdict
	in.HeldFor = a.Wait.For
	in.Unconfirmed = a.Wait.Unconfirmed
	in.Due = model.Earliest(in.Due, a.Wait.Due)
}
