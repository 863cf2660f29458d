package application

import (
	"iter"
	"maps"
	"slices"
	"sync"

	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// Fleet is the clusters, in order, and their stages under the application's policy.
type Fleet struct {
	Clusters []*model.Cluster
	Stages   map[string]*model.Stage
}

// View gives the values of `app` at one point of a plan. Few plans read it, so all is made on demand.
type View struct {
	member *Member
	fleet  Fleet
	own    func() Part
	whole  func() whole
	value  func() map[string]any
}

// whole is the application with the template's part as it is now.
type whole struct {
	sums
	// rest is without that part.
	rest    sums
	settled bool
	// continues is set if the part is of the version that the ledger has.
	continues bool
	approvals []model.Approval
}

// View returns the application with the template's part as own gives it. One that is released apart sees only itself.
func (m *Member) View(fleet Fleet, own func() Part) *View {
	v := &View{member: m, fleet: fleet, own: sync.OnceValue(own)}
	v.whole = sync.OnceValue(func() whole { return m.wholeWith(v.own()) })
	v.value = sync.OnceValue(func() map[string]any { return facts.View(v.fact(nil)) })
	return v
}

func (m *Member) wholeWith(own Part) whole {
	own.Stopped = false // What stops the template itself is for its own plan to say.
	w := whole{settled: true}
	m.read = true
	o := m.others()
	if maps.Equal(o.earlier.contents(), own.contents()) {
		w.approvals = slicesx.Filter(o.approvals, func(a model.Approval) bool { return a.Apart == (own.Role == Apart) })
	}
	if own.Role == Apart {
		own.Role = Bundled
		w.add(&own, 1)
		return w
	}
	w.rest = o.sums
	w.sums = o.clone()
	w.add(&own, 1)
	w.settled = m.settled(&own)
	w.continues = !o.unknown && !own.rewrites(o.earlier)
	if !w.settled || o.pending {
		w.approvals = nil // A version takes all parts to work out, so that is not done after each edit of a release.
	}
	return w
}

// Lone returns an application that has only one part.
func Lone(fleet Fleet, only Part) *View {
	return new(Ledger).Join(model.Ref{}, only).View(fleet, func() Part { return only })
}

// Alone returns the view as it would be without the other parts.
func (v *View) Alone() *View {
	return Lone(v.fleet, v.own())
}

// HasCompany reports whether the application has other parts.
func (v *View) HasCompany() bool { return !v.member.others().alone }

// FailsIn reports whether another part is unhealthy in a cluster.
func (v *View) FailsIn(cluster string) bool {
	return v.whole().rest.clusters[cluster].outline().unhealthy
}

// Anywhere returns the value of `app` for a question that is about no one cluster.
func (v *View) Anywhere() any { return v.value() }

// In returns the value of `app` for a question about a cluster.
func (v *View) In(cluster string) any { return withHere(v.value(), v.here(cluster)) }

func withHere(app map[string]any, here facts.AppHere) map[string]any {
	app = maps.Clone(app)
	app["here"] = facts.View(here)
	return app
}

func (v *View) here(cluster string) facts.AppHere {
	w := v.whole()
	all, rest := w.clusters[cluster].outline(), w.rest.clusters[cluster].outline()
	return facts.AppHere{
		Present:    all.present || all.leaving,
		Begun:      rest.begun && w.continues,
		Failed:     rest.failed,
		Unrendered: rest.unrendered,
		Data:       rest.data,
		Replaced:   rest.replaced && w.rest.stopped == 0,
		Running:    rest.stillRunning,
	}
}

// fact returns the application as it is or, for the clusters that are in doubt, as it would be with nothing known of them.
func (v *View) fact(inDoubt func(cluster string) bool) facts.App {
	w := v.whole()
	app := facts.App{
		Name: v.member.Application.Name, Namespace: v.member.Application.Namespace, Size: int64(w.size),
		Settled: w.settled, Applied: w.stopped == 0, Healthy: w.stopped == 0,
	}
	for _, cluster := range v.fleet.Clusters {
		o := w.clusters[cluster.Name()].outline()
		app.Applied = app.Applied && !o.retired
		if !o.present {
			continue
		}
		known := w.stopped == 0 && (inDoubt == nil || !inDoubt(cluster.Name()))
		in := facts.AppCluster{
			Name: cluster.Name(), Reachable: cluster.Ready(), Applied: o.applied && known,
			Healthy: o.healthy && known && cluster.Ready(), Since: o.since,
		}
		// Nothing is known of its health during an outage, so that counts anew afterwards.
		if transition, _ := model.LastTransition(cluster); transition.After(in.Since) {
			in.Since = transition
		}
		if stage := v.fleet.Stages[in.Name]; stage != nil {
			in.Stage = int64(stage.Number)
		}
		app.Applied = app.Applied && in.Applied
		app.Healthy = app.Healthy && in.Healthy
		app.Clusters = append(app.Clusters, in)
	}
	app.Stages = v.stages(app.Clusters)
	return app
}

// stages returns all of the fleet's, also those in which the application has nothing.
func (v *View) stages(clusters []facts.AppCluster) (stages []facts.AppStage) {
	for stage, names := range v.fleet.ByStage() {
		fact := facts.AppStage{Number: int64(stage.Number), Name: stage.Value, Healthy: true, Approved: v.member.ledger.ApprovesAll}
		for _, approval := range v.whole().approvals {
			if v.covers(approval, stage, names) {
				fact.Approved = true
				fact.Urgent = approval.Urgent
			}
		}
		stages = append(stages, fact)
	}
	for _, c := range clusters {
		if c.Stage == 0 {
			continue
		}
		stage := &stages[c.Stage-1]
		stage.Clusters++
		if !c.Reachable {
			stage.Down++
			continue
		}
		stage.Healthy = stage.Healthy && c.Healthy
		if c.Since.After(stage.Since) {
			stage.Since = c.Since
		}
	}
	return stages
}

// covers reports whether an approval is for a stage, and for the version that its clusters are to get.
func (v *View) covers(approval model.Approval, stage *model.Stage, clusters []string) bool {
	return approval.Stage == stage.Name && approval.Version == v.member.ledger.Version(v.member.Application, approval.Apart, clusters)
}

// Approvals returns those that count for the application as it is now.
func (v *View) Approvals() (valid []model.Approval) {
	for stage, names := range v.fleet.ByStage() {
		valid = append(valid, slicesx.Filter(v.whole().approvals, func(a model.Approval) bool { return v.covers(a, stage, names) })...)
	}
	return valid
}

// ByStage goes through the stages in order, each with the names of its clusters.
func (f Fleet) ByStage() iter.Seq2[*model.Stage, []string] {
	var stages []*model.Stage
	names := map[*model.Stage][]string{}
	for _, cluster := range f.Clusters {
		stage := f.Stages[cluster.Name()]
		if stage != nil && names[stage] == nil {
			stages = append(stages, stage)
		}
		names[stage] = append(names[stage], cluster.Name())
	}
	slices.SortFunc(stages, func(a, b *model.Stage) int { return a.Number - b.Number })
	return func(yield func(*model.Stage, []string) bool) {
		for _, stage := range stages {
			if !yield(stage, names[stage]) {
				return
			}
		}
	}
}

// Unwell returns the clusters of earlier stages in which the application is not healthy.
func (v *View) Unwell(before int64) (clusters []string) {
	for _, c := range v.fact(nil).Clusters {
		if c.Stage < before && !c.Healthy {
			clusters = append(clusters, c.Name)
		}
	}
	return clusters
}

// Doubt is what else `app` may be in truth.
type Doubt struct {
	// Unconfirmed are the clusters in which it counts as healthy on old news.
	Unconfirmed []string

	view  *View
	value func() map[string]any
}

// Doubt returns that about the clusters for which lacksNews is true.
func (v *View) Doubt(lacksNews func(cluster string) bool) Doubt {
	d := Doubt{view: v, value: sync.OnceValue(func() map[string]any { return facts.View(v.fact(lacksNews)) })}
	for _, c := range v.fact(nil).Clusters {
		if c.Healthy && lacksNews(c.Name) {
			d.Unconfirmed = append(d.Unconfirmed, c.Name)
		}
	}
	return d
}

// In returns the value of `app` with nothing known of those clusters. Others that leave this one are then not known to be replaced.
func (d Doubt) In(cluster string) any {
	here := d.view.here(cluster)
	elsewhere := slices.ContainsFunc(d.Unconfirmed, func(name string) bool { return name != cluster })
	if elsewhere && d.view.whole().rest.clusters[cluster].Leaving > 0 {
		here.Replaced = false
	}
	return withHere(d.value(), here)
}
