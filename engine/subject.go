package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/binding"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/deliver"
	"tenure.dev/tenure/engine/depends"
	"tenure.dev/tenure/engine/dispatch"
	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/override"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/restore"
	"tenure.dev/tenure/engine/room"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/status"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// subject is a template that exists. Its methods pass each stage's result to the next and into the trace, and return the writes.
type subject struct {
	State
	engine   *Engine
	plan     *Plan // whose Report it fills in
	ev       *eval.Evaluator
	binding  *bindingapi.ResourceBinding // its own, or nil
	works    deliver.Works
	restored restore.Restored

	// record is the binding's, as the last plan has left it. The stages bring it up to date, and deliver stores it.
	record record.Binding

	// What the first stages have made of it.
	holder   *claim.Claimant
	claimant *claim.Claimant // the holder, also while it has no say
	editors  claim.Editors
	marked   claim.Marks
	required depends.Requirements
	readyAt  fieldpath.Location // of a copy's count of replicas that work
	hasPods  bool
	room     *room.View
	// governor is the policy whose stages it follows, or nil, and app its place in the holder's application.
	governor *claim.Claimant
	stages   dispatch.Stages
	app      *application.Member
}

// evaluator returns one for a template that exists.
func (e *Engine) evaluator(s State) *eval.Evaluator {
	ev := e.program.For(s.Ref, claim.View(s.Template.Object)).At(s.Now, s.Since).Among(len(s.Clusters))
	if e.ReadsNamespace() {
		ev.Namespace = s.namespaceView()
	}
	return ev
}

// newSubject prepares a template that exists for the first stage.
func (e *Engine) newSubject(s State, records restore.Records, plan *Plan) subject {
	ev := e.evaluator(s)
	editors := claim.EditorsOf(ev, s.Template, e.program.Altered[rules.Edit], s.HashKey)
	ev.Template = s.Template.Object
	return subject{
		State:    s,
		engine:   e,
		plan:     plan,
		ev:       ev,
		binding:  records.Binding,
		works:    deliver.NewWorks(s.Template.GetUID(), records),
		restored: records.Restored,
		record:   record.OfBinding(records.Binding),
		editors:  editors,
	}
}

// propagate decides the claim, and goes on as far as a holder or a dependant wants the template.
func (s subject) propagate(trace *model.Trace) []model.Write {
	claimed := claim.Decide(s.ev, s.Template, s.binding, s.Versions, s.Policies, s.restored.Holders, depends.Senders(s.Dependants))
	s.holder = claimed.Holder
	s.marked = claim.Mark(s.ev, s.Template.Object, claimed.Holder)
	s.claimant = s.holder
	s.required = depends.Required(s.ev, claimed, s.Dependants, s.StillNeeded, s.Policies, func(cluster string) bool {
		w, _ := s.works.In(cluster)
		return w != nil
	})
	s.governor = s.governing()
	s.stages = dispatch.StagesOf(s.governor.View(), s.Clusters)
	trace.Previous = claimed.Previous
	trace.Candidates = claimed.Candidates
	trace.Cleaned = s.marked.Cleaned
	trace.Dependants = s.required.Dependants
	trace.Warnings = s.required.Warnings
	if s.holder != nil {
		trace.Holder = &s.holder.Ref
	}
	switch {
	case s.binding != nil && s.binding.DeletionTimestamp != nil:
		return s.unbind()
	case s.NamespaceTerminating:
		return nil // Its policies go in any order, and the terms of the last one that was meant must stand.
	case s.Template.GetDeletionTimestamp() != nil:
		return s.marked.Writes(s.Template, "")
	case s.holder != nil:
		return s.bind(trace)
	}
	return append(s.marked.Writes(s.Template, ""), s.freeze(trace)...)
}

// unbind lets a deleted binding go. A template that is wanted gets another, and its copies need not suffer.
func (s subject) unbind() (writes []model.Write) {
	if !s.NamespaceTerminating {
		writes = s.marked.Writes(s.Template, "")
	}
	cascade := binding.CascadeOf(s.Template)
	if cascade == "" && s.NamespaceTerminating {
		cascade = metav1.DeletePropagationBackground
	}
	unwanted := s.holder == nil && s.required.ByCluster == nil && !s.BindingsTerminating
	switch {
	case cascade != "" && !s.NamespaceTerminating:
		return append(writes, s.unbindDeleted(cascade)...)
	case cascade == metav1.DeletePropagationForeground && len(s.works.Own) > 0:
		return slices.Concat(writes, s.discard(s.works.Own, cascade, s.binding), s.awaitCopies())
	case cascade != "" || unwanted:
		return slices.Concat(writes, s.discard(s.works.Own, cascade, s.binding), binding.Discard(s.binding))
	}
	s.plan.Report.Stopped = true
	return slices.Concat(writes, s.works.Keep(s.works.Own), binding.Discard(s.binding))
}

// unbindDeleted retires the copies of a template that is being deleted. The binding stays while some do, or if the template is to wait for them.
func (s subject) unbindDeleted(cascade metav1.DeletionPropagation) []model.Write {
	someStay := s.engine.retire(s.State, s.plan, leftovers{works: s.works.Own, bindings: []*bindingapi.ResourceBinding{s.binding}, cascade: cascade})
	if someStay || cascade == metav1.DeletePropagationForeground && len(s.works.Own) > 0 {
		return slices.Concat(s.plan.Writes, s.awaitCopies())
	}
	return slices.Concat(s.plan.Writes, binding.Discard(s.binding))
}

func (s subject) awaitCopies() []model.Write {
	clusters := model.SomeOf(slicesx.Map(s.works.Own, model.ClusterOf))
	waits := model.Problem{Reason: model.ReasonDeleting, Message: "the object is being deleted, and waits for its copies in " + clusters}
	return status.Stopped(s.binding, waits, s.Now)
}

// bind gives a held template's binding the holder's terms, and schedules it.
func (s subject) bind(trace *model.Trace) []model.Write {
	active := claim.Activate(s.ev, s.holder, s.Template, s.editors, s.marked, s.binding, s.restored.Terms)
	trace.Activate = active.Verdict
	trace.Edited = active.Edited
	if active.Verdict != nil {
		trace.NoEdits = s.editors.Denied()
	}
	if active.Terms == nil {
		return append(s.marked.Writes(s.Template, active.LastEdit), s.freeze(trace)...)
	}
	lastEdit := ""
	if (s.binding == nil || s.binding.Spec.Placement == nil) && tree.Text(s.marked.Object, record.LastEditAt) != "" {
		lastEdit = active.LastEdit // The template keeps it until the binding does.
	}

	b, load := s.identified(trace), schedule.WorkloadOf(s.ev)
	s.readyAt = load.ReadyAt()
	s.hasPods = load.Rule != nil || len(s.ev.Pods(s.ev.Object)) > 0
	s.join(active.Terms.Placement, load, trace)
	trace.Divide = s.askDivide(active.Terms.Placement, load)
	if load.Counted() {
		trace.ReplicasRule = load.Rule.Name
		trace.ReplicasAt = load.At
	}
	if s.suspendedFromTheStart() {
		b.Spec.Clusters = nil
	}
	report := status.Report{HubVersion: s.HubVersion, Holder: &s.holder.Ref, Waits: active.Verdict != nil && !active.Verdict.Yes()}
	request := s.scheduling(b)
	request.Terms = *active.Terms
	request.Workload = load
	request.App = s.app
	request.Pending = report.Waits
	request.Undivided = trace.Divide != nil
	request.Previous = schedule.AppliedPlacement(s.binding)
	request.Current = s.works.WithShares(b.Spec.Clusters, load.At, load.Count)
	// A change that waits must neither bring a missing PriorityClass into play, nor lift the stop for one.
	if c := meta.FindStatusCondition(b.Status.Conditions, bindingapi.Scheduled); !report.Waits || c != nil && c.Reason == model.ReasonNoPriorityClass {
		request.Priority = s.holder.Spec.SchedulePriority
	}
	if !report.Waits {
		s.record.Overrides = s.holder.Spec.DependentOverrides
	}
	for _, name := range s.record.Overrides {
		if ref := override.Ref(s.holder.Ref.Namespace, name); s.Overrides.Get(ref) == nil {
			request.MissingOverrides = append(request.MissingOverrides, ref.String())
		}
	}
	s.room = s.roomView(request)
	request.Room = s.room
	report.Placement = schedule.Schedule(s.ev, request)
	b.Spec.Terms = *active.Terms
	b.Spec.Replicas = load.Count
	s.record.LastEdit = active.LastEdit
	if report.Placement.Applied != "" {
		model.SetKey(&b.Annotations, karmada.AppliedPlacementAnnotation, report.Placement.Applied)
	}
	return append(s.marked.Writes(s.Template, lastEdit), s.deliver(b, report, load.At, trace)...)
}

// suspendedFromTheStart reports whether admission has suspended the binding's scheduling as it was created.
// The clusters that it was created with have then never had the object.
func (s subject) suspendedFromTheStart() bool {
	if s.binding == nil || !s.binding.Spec.SchedulingSuspended() {
		return false
	}
	return len(s.works.Own) == 0 && len(s.binding.Status.AggregatedStatus) == 0
}

// freeze looks after a template that no policy places. The Works that one left behind keep
// their content, and go only where an evict rule says so. Those for dependants live on.
func (s subject) freeze(trace *model.Trace) []model.Write {
	onlyForDependants := s.binding == nil || s.binding.Spec.Placement == nil && s.binding.Spec.RequiredBy != nil && s.binding.Spec.Clusters == nil
	if onlyForDependants && s.required.ByCluster == nil {
		required := s.works.Required()
		frozen := slices.DeleteFunc(slices.Clone(s.works.Own), func(w *workapi.Work) bool { return slices.Contains(required, w) })
		writes := append(s.works.Keep(frozen), s.discard(required, "")...)
		if s.binding != nil {
			writes = append(writes, binding.Discard(s.binding)...)
		}
		return writes
	}
	b := s.identified(trace)
	s.readyAt = schedule.WorkloadOf(s.ev.With(s.ev.Object)).ReadyAt() // Nothing else needs the count here, so a rule that fails stops nothing.
	s.record.LastEdit = claim.Sealed(s.record.LastEdit, s.Template, s.editors)
	s.holder = nil // One that waits to be activated has no say yet.
	s.joinNone()
	placement := schedule.EvictUnclaimed(s.ev, s.scheduling(b))
	return s.deliver(b, status.Report{HubVersion: s.HubVersion, Placement: placement}, nil, trace)
}

// identified returns a copy of the binding, or a new one, with its identity and marks in order.
func (s subject) identified(trace *model.Trace) *bindingapi.ResourceBinding {
	b := s.binding
	if b == nil {
		b = binding.New(s.Ref, s.Bindings)
	}
	b, trace.CleanedBinding = binding.Identify(s.ev, *b, s.Template, s.holder)
	s.works.Recall(b, s.binding == nil)
	trace.Binding = b.Name
	return b
}

// governing returns the policy that dispatch rules see: the holder or, for a dependency that has none, a dependant's, one with stages first.
func (s subject) governing() (policy *claim.Claimant) {
	if s.holder != nil {
		return s.holder
	}
	seen := sets.New[model.Ref]()
	for _, cluster := range s.Clusters {
		for _, ref := range s.required.ByCluster[cluster.Name()].Policies {
			if seen.Has(ref) {
				continue
			}
			seen.Insert(ref)
			other := claim.OnBehalfOf(ref, s.Policies)
			if policy == nil || dispatch.Staged(other.View()) && !dispatch.Staged(policy.View()) {
				policy = other
			}
		}
	}
	return policy
}
