package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/binding"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/owners"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/rules"
)

// Expected returns the part that a plan would give a template in its own application, with nothing yet known of how it stands.
// It costs only the claim.
func (e *Engine) Expected(s State) (_ application.Part, claimed bool) {
	if s.Template == nil {
		return application.Part{}, false
	}
	ev := e.evaluator(s)
	ev.Template = s.Template.Object
	holder := claim.Decide(ev, s.Template, binding.MadeFor(s.Ref, s.Template, s.Bindings), s.Versions, s.Policies, nil, nil).Holder
	if holder == nil {
		return application.Part{}, false
	}
	named, _ := application.Of(ev, holder.Ref, holder.View())
	return application.Part{Application: named.Under(holder.Ref), Role: application.RoleOf(named.Membership)}, ev.Err() == nil
}

// join makes the template a member of the application that it has under its holder.
func (s *subject) join(placement *policyapi.Placement, load schedule.Workload, trace *model.Trace) {
	named, bundle := application.Of(s.ev, s.holder.Ref, s.holder.View())
	m := named.Membership
	own := model.OwnMembership(s.Ref)
	part := application.Part{Application: m.Under(s.holder.Ref), Role: application.RoleOf(m), Chooses: schedule.Chooses(placement)}
	part.Scales, trace.ScalesRule = application.Scaled(s.ev)
	// A workload with no other name is most likely all there is. What only serves one is not.
	part.Gathers = m != own && (s.stages != nil || part.Chooses) || part.Chooses && !s.hasPods
	if part.Chooses {
		part.Demand = schedule.DemandOf(s.ev, load)
	}
	if earlier, _, _ := record.ApplicationOf(s.binding); earlier != part.Application {
		s.record.Scheduling.Choice = nil // It was another application's.
	}
	s.record.Membership = m
	if m == own {
		s.record.Membership = model.Membership{}
	}
	s.app = s.Applications.Join(s.Ref, part)
	trace.Application = &part.Application
	trace.ApplicationRule = named.Rule
	if m.Apart {
		trace.Bundle = bundle
	}
}

// joinNone has the rules see a template that no policy places as an application by itself.
func (s *subject) joinNone() {
	s.record.Membership = model.Membership{}
	s.app = new(application.Ledger).Join(s.Ref, application.Part{Application: model.OwnMembership(s.Ref).Under(model.Ref{})})
}

// askDivide returns the verdict of the divide rules, if that is no.
func (s *subject) askDivide(placement *policyapi.Placement, load schedule.Workload) *model.Verdict {
	wasDefaulted := s.record.Scheduling.Defaulted
	s.record.Scheduling.Defaulted = false
	if load.At == nil || placement == nil || !schedule.Divided(placement) {
		return nil
	}
	// Without this, an upgrade would move what earlier releases have divided.
	if load.Count == 1 && (wasDefaulted || s.isPlacedAnew(placement)) {
		authors := owners.AuthorsOf(s.Template.Object, s.Definition)
		s.record.Scheduling.Defaulted = authors.Known() && !authors.Declared(load.At)
	}
	verdict := s.ev.Decide(rules.Divide, eval.Variables{
		"policy": s.holder.View(), "defaulted": s.record.Scheduling.Defaulted, "autoscaled": func() any { return s.app.IsScaled() },
	})
	if verdict.Yes() {
		return nil
	}
	return verdict
}

// isPlacedAnew reports whether the template is new or edited, has another placement, or is being rebalanced.
func (s subject) isPlacedAnew(placement *policyapi.Placement) bool {
	if s.binding == nil || len(s.binding.Spec.Clusters) == 0 {
		return len(s.works.Own) == 0
	}
	request := schedule.Request{Previous: schedule.AppliedPlacement(s.binding), Notes: s.record.Scheduling, Clusters: s.Clusters}
	request.Terms.Placement = placement
	if at := s.binding.Spec.RescheduleTriggeredAt; at != nil {
		request.Reschedule = at.UTC()
	}
	return schedule.StartsOver(request) || claim.EditedSince(s.record.LastEdit, s.Template, s.editors)
}

// joinDependants makes the template a member of each other application that needs it. All members learn whether it has changed.
func (d delivery) joinDependants(present []*model.Copy) (needed []*application.Member) {
	held := sets.New(d.record.Rollout.Held...)
	d.app.Changed = slices.ContainsFunc(present, func(c *model.Copy) bool { return c.Changed && c.Work != nil && !held.Has(c.Name()) })
	joined := sets.New(d.app.Application)
	join := func(ofDependant, own application.Role) {
		for _, dependant := range d.required.Dependants {
			app, found := d.Applications.ApplicationOf(dependant.Object, ofDependant)
			if found && dependant.Denied == nil && !joined.Has(app) {
				joined.Insert(app)
				needed = append(needed, d.Applications.Join(d.Ref, application.Part{Application: app, Role: own, Changed: d.app.Changed}))
			}
		}
	}
	join(application.Bundled, application.Needed)
	if d.holder == nil {
		join(application.Apart, application.Apart)
	}
	return needed
}

// releasedWith returns the applications that have to let a change through: the template's own or, if no policy places it, those that need it.
func (d delivery) releasedWith(needed []*application.Member, copies []*model.Copy) (apps []*application.View) {
	for _, m := range needed {
		if d.holder == nil && d.governor != nil && m.Application.Policy == d.governor.Ref {
			apps = append(apps, d.viewOf(m, copies))
		}
	}
	if apps == nil {
		return []*application.View{d.viewOf(d.app, copies)}
	}
	return apps
}

// reportParts completes the template's parts, and returns its own application with them.
func (d delivery) reportParts(needed []*application.Member, copies []*model.Copy) *application.View {
	standings := d.allStandings(copies)
	d.app.Standings = standings
	if d.holder != nil {
		d.app.Stopped = d.isStopped()
		d.app.Choice = d.choice()
		d.plan.Report.Members = append(d.plan.Report.Members, d.app)
	}
	for _, m := range needed {
		m.Standings = standings
	}
	d.plan.Report.Members = append(d.plan.Report.Members, needed...)
	return d.view(d.app, func() []application.Standing { return standings })
}

// isStopped is false for a template that the rules keep out of every cluster, as that is meant.
func (d delivery) isStopped() bool {
	p := d.placement
	placeable := slices.ContainsFunc(p.Clusters, func(c model.ClusterTrace) bool { return c.Place.Yes() })
	return p.Refused || p.Problem != nil && p.Pinned == nil && len(p.Targets) == 0 && placeable
}

// choice returns the one that the template has followed or, without one, where it has gone by itself.
func (d delivery) choice() model.Choice {
	notes := d.placement.Notes
	switch {
	case !d.app.Chooses:
		return model.Choice{}
	case notes.Choice != nil:
		return *notes.Choice
	}
	own := model.Choice{Affinity: notes.Affinity}
	for _, target := range d.placement.Targets {
		own.Clusters = append(own.Clusters, target.Name)
	}
	return own
}

// viewOf returns an application with the template's copies as they are when a rule first asks.
func (d delivery) viewOf(m *application.Member, copies []*model.Copy) *application.View {
	return d.view(m, func() []application.Standing { return d.standings(copies, d.contents) })
}

func (s subject) view(m *application.Member, standings func() []application.Standing) *application.View {
	return m.View(application.Fleet{Clusters: s.Clusters, Stages: s.stages}, func() application.Part {
		part := m.Part
		part.Standings = standings()
		return part
	})
}
