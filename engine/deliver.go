package engine

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine/binding"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/deliver"
	"tenure.dev/tenure/engine/dispatch"
	"tenure.dev/tenure/engine/drafts"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/purge"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/engine/shrink"
	"tenure.dev/tenure/engine/status"
	"tenure.dev/tenure/rules/fieldpath"
)

// delivery is a subject with its placement, on the way to its Works.
type delivery struct {
	subject
	// next is the binding as it is to be.
	next       *bindingapi.ResourceBinding
	placement  schedule.Result
	replicasAt fieldpath.Location
	drafter    deliver.Drafter
	// contents are, by cluster, hashes of what the template makes now. There are none under a policy without stages.
	contents map[string]string
}

// deliver takes the template's copies through the stages, and returns the writes to the binding, the Works and the statuses.
func (s subject) deliver(b *bindingapi.ResourceBinding, report status.Report, replicasAt fieldpath.Location, trace *model.Trace) []model.Write {
	if s.onlyPlacement {
		tracePlacement(trace, report.Placement)
		return nil
	}
	d := delivery{
		subject: s, next: b, placement: report.Placement, replicasAt: replicasAt,
		drafter: deliver.Drafter{Template: s.Template, Binding: b, Works: s.works},
	}
	b.Spec.Clusters = d.placement.Targets
	b.Spec.RequiredBy = s.required.RequiredBy

	renderer := d.renderer()
	present := d.presentCopies()
	leaving := d.leavingCopies(present)
	all := slices.Concat(present, leaving)
	d.findReplacements(present)
	scaled := d.carryCounts(present, leaving)
	raised := d.raiseCounts(present, leaving)
	for _, c := range present {
		renderer.render(c)
		d.drafter.Draft(c)
	}
	d.contents = d.contentsOf(present, renderer)
	needed := d.joinDependants(present)
	drafted := d.drafted(all)
	served := shrink.Decide(d.ev, shrink.Request{Set: drafted, Served: d.record.Rollout.Served})
	rollout := dispatch.Decide(d.ev, dispatch.Request{Set: drafted, Apps: d.releasedWith(needed, all), Earlier: d.record.Rollout, Editors: d.editors})
	rollout.Scaled = scaled
	rollout.Raised = raised
	refused := d.noteRefusals(present)
	wereHealthy := d.purge(all)
	waiting := slices.DeleteFunc(slices.Clone(leaving), func(c *model.Copy) bool { return c.Phase == model.PhaseWithdrawn })
	for _, c := range waiting {
		renderer.standIn(c, c.Task.Replicas)
		d.drafter.Draft(c)
	}
	if len(waiting) > 0 || slices.ContainsFunc(present, (*model.Copy).KeepsCount) {
		rollout.Served = served
	}
	d.trace(trace, all)
	d.plan.Room = d.claimRoom(all)
	report.App = d.reportParts(needed, all).Anywhere

	s.record.PreviousKind = claim.KindToRemember(b, s.binding)
	s.record.Scheduling = d.placement.Notes
	s.record.Rollout = rollout
	s.record.WereHealthy = wereHealthy
	s.record.Refused = refused
	s.record.Store(b)

	withdrawn := s.works.Outside(slices.Concat(present, waiting))
	bindingWrites, stored := binding.Store(s.binding, b)
	report.Copies = present
	report.Placement.Clusters = trace.Clusters
	writes := slices.Concat(
		bindingWrites,
		d.drafter.Writes(d.withWayMade(present, withdrawn)),
		d.drafter.Writes(waiting),
		d.takeBack(present),
		s.discard(withdrawn, "", stored),
		s.report(stored, report, trace),
	)
	trace.Copies = append(trace.Copies, status.Of(waiting)...)
	return writes
}

// drafted returns the copies for the stages that may give one another Body.
func (d delivery) drafted(copies []*model.Copy) drafts.Set {
	return drafts.Set{
		Policy:     d.governor.View(),
		Copies:     copies,
		Met:        d.placement.Problem == nil,
		Replicas:   d.next.Spec.Replicas,
		ReplicasAt: d.replicasAt,
		Confirmed:  d.Confirmed,
		Draft:      d.drafter.Draft,
	}
}

// noteRefusals says where the hub has turned down the Work that this plan is going to write again, and returns those clusters.
func (d delivery) noteRefusals(copies []*model.Copy) (clusters []string) {
	for _, c := range copies {
		message := d.refusalOf(c)
		if message != "" {
			c.Unrendered = &model.Problem{Reason: model.ReasonWriteFailed, Message: message}
			clusters = append(clusters, c.Name())
		}
	}
	return clusters
}

// refusalOf returns why the hub does not store a copy's Work, or "". After a restart, and in a dry run, only the binding tells.
func (d delivery) refusalOf(c *model.Copy) string {
	cause, refused := d.Refusals[c.Name()]
	switch {
	case !c.Changed:
		return ""
	case refused:
		return "the hub does not store the Work: " + cause
	case !slices.Contains(d.record.Refused, c.Name()), d.editedSinceLastPlan():
		return ""
	}
	for _, entry := range d.next.Status.AggregatedStatus {
		if entry.ClusterName == c.Name() {
			return entry.AppliedMessage
		}
	}
	return ""
}

// purge withdraws the leaving copies that may go, and notes the others in the binding.
func (d delivery) purge(copies []*model.Copy) (wereHealthy []string) {
	terms := d.terms()
	wereHealthy = purge.Decide(d.ev, purge.Request{
		Policy:      d.holder.View(),
		Claimed:     d.holder != nil,
		Placement:   d.placement,
		Failover:    terms.Failover,
		Suspension:  terms.Suspension,
		Copies:      copies,
		App:         d.viewOf(d.app, copies),
		HasPods:     d.hasPods,
		WereHealthy: d.record.WereHealthy,
		Confirmed:   d.Confirmed,
	})
	d.next.Spec.GracefulEvictionTasks = nil
	for _, c := range copies {
		if c.Phase != model.PhaseLeaving {
			continue
		}
		task := *c.Task
		if task.CreationTimestamp.IsZero() {
			task.CreationTimestamp = metav1.NewTime(c.Wait.Since)
		}
		d.next.Spec.GracefulEvictionTasks = append(d.next.Spec.GracefulEvictionTasks, task)
	}
	return wereHealthy
}

// editedSinceLastPlan reports whether a user has changed the template since its binding was last stored.
func (d delivery) editedSinceLastPlan() bool {
	return claim.EditedSince(record.OfBinding(d.binding).LastEdit, d.Template, d.editors)
}

// terms are the binding's, and count only while a policy claims the template.
func (d delivery) terms() bindingapi.Terms {
	if d.holder == nil {
		return bindingapi.Terms{}
	}
	return d.next.Spec.Terms
}

// withWayMade leaves out the first copies that replace one which has been purged already, until that has gone.
// A member that cannot remove it holds up nothing.
func (d delivery) withWayMade(copies []*model.Copy, withdrawn []*workapi.Work) []*model.Copy {
	aboutToGo := func(w *workapi.Work) bool {
		cluster := model.FindCluster(d.Clusters, model.ClusterOf(w))
		if cluster == nil || !cluster.Ready() || model.Unjoining(cluster) {
			return false
		}
		answer := model.Answer(w)
		stuck := w.DeletionTimestamp != nil && answer != nil && answer.Status == metav1.ConditionFalse
		return !stuck
	}
	if !slices.ContainsFunc(withdrawn, aboutToGo) {
		return copies
	}
	return slices.DeleteFunc(slices.Clone(copies), func(c *model.Copy) bool { return c.Replacing && !c.Blocked })
}

func tracePlacement(t *model.Trace, placement schedule.Result) {
	t.Schedule = placement.Pinned
	t.Unscheduled = placement.Problem
	t.PlacementChanged = placement.PlacementChanged
	t.Affinity = placement.Notes.Affinity
	t.PreferRule = placement.PreferRule
	t.Clusters = placement.Clusters
}

// trace records the placement, and what the stages have made of each copy.
func (d delivery) trace(t *model.Trace, copies []*model.Copy) {
	tracePlacement(t, d.placement)
	t.Warnings = slices.Concat(t.Warnings, d.placement.Warnings, d.drafter.Warnings(), dispatch.Warnings(d.governor.View(), d.Clusters))
	t.Clusters = slices.Clone(t.Clusters)
	byName := model.Traces(t.Clusters)
	for _, c := range copies {
		cluster := byName[c.Name()]
		*cluster = c.Trace(*cluster)
		cluster.Suspended = c.Leaving() && model.Suspends(d.terms().Suspension, c.Name())
		t.AddFailure(c.Failure)
	}
}

// report writes the statuses. They come last, so that one which the hub refuses holds up no manifest.
func (s subject) report(b *bindingapi.ResourceBinding, report status.Report, trace *model.Trace) []model.Write {
	report.Statuses = status.Of(report.Copies)
	report.Now = s.Now
	report.Inputs = s.Inputs
	var gathered status.Gathered
	if s.HasStatus {
		gathered = status.OfTemplate(s.ev, s.Template, s.StatusSchema, report)
	}
	trace.Copies = report.Statuses
	trace.Gathered = gathered.Edits
	trace.StatusManagers = gathered.Managers
	trace.Warnings = append(trace.Warnings, gathered.Warnings...)
	for _, c := range report.Statuses {
		trace.AddFailure(c.Failure)
	}
	trace.AddFailure(gathered.Failure)
	return append(status.OfBinding(b, report), gathered.Writes...)
}
