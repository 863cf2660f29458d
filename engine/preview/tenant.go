package preview

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/binding"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules"
)

// Tenant is a hub as somebody sees it who has rights in one namespace: its templates, bindings and policies.
// Without the Works, the Clusters and the rules in force no plan would be true, so it passes on what the controller has written.
// It only checks that this is about the namespace as it is now.
type Tenant struct {
	// Fleet has the built-in rules. They tell only which templates are about to be claimed.
	Fleet Fleet
	// Unread are the kinds whose templates may not be read.
	Unread sets.Set[schema.GroupKind]
}

// Status reports on the templates of a scope, which must be within the namespace.
func (t Tenant) Status(scope Scope) (Overview, error) {
	w, err := t.Fleet.hubWorld("")
	if err != nil {
		return Overview{}, err
	}
	all := []Status{}
	parts, outages := map[model.Application][]Status{}, map[string]Outage{}
	for _, ref := range scope.subjects(w) {
		seen := t.see(w, ref)
		s := seen.status(scope.Cluster)
		isPropagated := seen.binding != nil || seen.claimant != nil
		// What is pending may be on its way into the cluster.
		isElsewhere := scope.Cluster != "" && len(s.Copies) == 0 && !slices.ContainsFunc(s.Problems, isPending)
		if scope.Objects == nil && (!isPropagated || isElsewhere) {
			continue
		}
		all = append(all, s)
		if app, _, claimed := record.ApplicationOf(seen.binding); claimed && scope.Objects == nil {
			parts[app] = append(parts[app], s)
		}
		for _, c := range s.Copies {
			if c.Problem != nil && c.Problem.Reason == model.ReasonUnreachable {
				outages[c.Cluster] = Outage{Cluster: c.Cluster}
			}
		}
	}
	slices.SortStableFunc(all, worstFirst)
	return Overview{Outages: countOutages(outages, all, scope), Applications: applicationsFrom(parts), Objects: all}, nil
}

func isPending(p model.Problem) bool { return p.Reason == reasonPending }

func applicationsFrom(parts map[model.Application][]Status) (all []Application) {
	for _, id := range slices.SortedFunc(maps.Keys(parts), model.Application.Compare) {
		if len(parts[id]) == 1 {
			continue
		}
		clusters := sets.New[string]()
		for _, part := range parts[id] {
			for _, c := range part.Copies {
				if !c.Leaving {
					clusters.Insert(c.Cluster)
				}
			}
		}
		worst := slices.MinFunc(parts[id], worstFirst)
		all = append(all, Application{
			Application: id, Objects: len(parts[id]), Health: worst.Health, State: worst.State, Clusters: sets.List(clusters),
			parts: slicesx.Map(parts[id], func(s Status) model.Ref { return s.Object }),
		})
	}
	slices.SortStableFunc(all, func(a, b Application) int { return badness[b.Word()] - badness[a.Word()] })
	return all
}

// Record is what a namespace has on record about why a template is where it is. It holds no value of any object.
type Record struct {
	Object model.Ref `json:"object"`
	// Holder is the policy that the claim marks name, or nil.
	Holder *model.Ref `json:"holder,omitempty"`
	// Others are the namespace's other policies that select it, and Overrides its override policies that do.
	Others      []model.Ref        `json:"otherPolicies,omitempty"`
	Overrides   []model.Ref        `json:"overridePolicies,omitempty"`
	Application *model.Application `json:"application,omitempty"`
	// NeededBy are the bindings of the objects with which it is sent.
	NeededBy []string `json:"neededBy,omitempty"`
	// Conditions are its binding's.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	Status     Status             `json:"status"`
}

// HasFailure reports whether a rule or an override fails on the template.
func (r *Record) HasFailure() bool {
	return slices.ContainsFunc(r.Conditions, func(c metav1.Condition) bool {
		return c.Reason == model.ReasonRuleFailed || c.Reason == model.ReasonOverrideFailed
	})
}

// Explain returns the record of a template.
func (t Tenant) Explain(ref model.Ref) (*Record, error) {
	w, err := t.Fleet.hubWorld("")
	if err != nil {
		return nil, err
	}
	seen := t.see(w, ref)
	if seen.Template == nil && seen.binding == nil {
		return nil, ErrNotFound
	}
	r := &Record{Object: ref, Status: seen.status("")}
	if b := seen.binding; b != nil {
		r.Holder = holderIn(b)
		r.Conditions = b.Status.Conditions
		r.NeededBy = slicesx.Map(b.Spec.RequiredBy, func(d bindingapi.Dependant) string { return d.Name })
	} else {
		r.Holder = holderIn(seen.Template)
	}
	if app, _, claimed := record.ApplicationOf(seen.binding); claimed {
		r.Application = &app
	}
	if seen.Template == nil {
		return r, nil
	}
	for _, p := range seen.Overrides.OfNamespace(seen.Template.Object, seen.Versions) {
		r.Overrides = append(r.Overrides, p.Ref())
	}
	for _, c := range candidatesFor(w, ref) {
		if c.Specificity > 0 && !ptr.Equal(&c.Policy, r.Holder) {
			r.Others = append(r.Others, c.Policy)
		}
	}
	return r, nil
}

func holderIn(marked metav1.Object) *model.Ref {
	if named := model.NamedPolicies(marked); named != nil {
		return &named[0]
	}
	return nil
}

func candidatesFor(w *dryrun.World, ref model.Ref) []model.Candidate {
	if p := w.Plan(ref); p.Plan != nil {
		return p.Plan.Trace.Candidates
	}
	return nil
}

// onRecord is one template with what the namespace has of it.
type onRecord struct {
	engine.State
	// binding is nil if it has none of its own. claimant is then the policy that has claimed it or is about to, or nil.
	binding  *bindingapi.ResourceBinding
	claimant *model.Ref
	unread   bool
}

func (t Tenant) see(w *dryrun.World, ref model.Ref) onRecord {
	o := onRecord{State: w.State(ref), unread: t.Unread.Has(ref.GroupKind())}
	if o.Template == nil {
		o.binding = slicesx.Find(binding.Of(ref, o.Bindings), func(*bindingapi.ResourceBinding) bool { return true })
		return o
	}
	o.binding = binding.MadeFor(ref, o.Template, o.Bindings)
	if o.binding != nil {
		return o
	}
	o.claimant = holderIn(o.Template)
	if p := w.Plan(ref); o.claimant == nil && p.Plan != nil {
		o.claimant = p.Plan.Trace.Holder
	}
	return o
}

// status is that in one cluster or, for "", in all.
func (o onRecord) status(cluster string) Status {
	s := Status{
		Object: o.Ref, Health: workapi.Unknown, State: workapi.Unknown, Missing: o.Template == nil && !o.unread, Copies: []CopyStatus{},
	}
	if doubt := o.doubt(); doubt != nil {
		s.Problems = append(s.Problems, *doubt)
	}
	b := o.binding
	if b == nil {
		return s
	}
	for _, entry := range b.Status.AggregatedStatus {
		if cluster == "" || entry.ClusterName == cluster {
			s.Copies = append(s.Copies, copyFrom(entry))
		}
	}
	allHealthy := len(s.Copies) > 0 && !slices.ContainsFunc(s.Copies, func(c CopyStatus) bool { return c.Health != workapi.Healthy })
	slices.SortStableFunc(s.Copies, func(a, b CopyStatus) int { return badness[b.Word()] - badness[a.Word()] })
	leaving, moving := leavingFrom(b, cluster)
	scheduled := meta.FindStatusCondition(b.Status.Conditions, bindingapi.Scheduled)
	switch {
	case scheduled == nil:
	case scheduled.Status != metav1.ConditionTrue:
		s.Problems = append(s.Problems, model.Problem{Reason: scheduled.Reason, Message: scheduled.Message})
	case moving:
		s.Problems = append(s.Problems, model.Problem{Reason: reasonMoving, Message: scheduled.Message})
	}
	healthy := meta.FindStatusCondition(b.Status.Conditions, bindingapi.Healthy)
	switch {
	case allHealthy && s.Problems == nil:
		s.Health = workapi.Healthy
		s.State = workapi.Healthy
		s.Ready, s.Replicas = totals(s.Copies)
	case len(s.Copies) == 0 && cluster != "":
		s.Problems = append(s.Problems, model.Problem{Reason: model.ReasonNotApplied, Message: "it is not in " + cluster})
	case healthy != nil && !allHealthy:
		s.Problems = append(s.Problems, model.Problem{Reason: healthy.Reason, Message: healthy.Message})
		if healthy.Status == metav1.ConditionFalse {
			s.Health = workapi.Unhealthy
			s.State = stateFor(healthy.Reason)
		}
	}
	s.Copies = append(s.Copies, leaving...)
	return s
}

func stateFor(reason string) string {
	if reason == rules.ReasonProgressing || reason == rules.ReasonPaused {
		return reason
	}
	return rules.ReasonFailed
}

// doubt returns why the binding's status, if there is one, may not be about the template as it is now.
func (o onRecord) doubt() *model.Problem {
	switch {
	case o.unread:
		return &model.Problem{Reason: model.ReasonUnreadable, Message: "you may not read it, so it is not known whether its binding is up to date"}
	case o.Template == nil:
		return &model.Problem{Reason: reasonNotFound, Message: "it is not on the hub"}
	case o.Template.GetDeletionTimestamp() != nil:
		return &model.Problem{Reason: model.ReasonDeleting, Message: "it is being deleted"}
	case o.binding == nil && o.claimant == nil:
		return &model.Problem{Reason: reasonUnclaimed, Message: "no policy has claimed it"}
	case o.binding == nil:
		message := "it has no binding yet: the controller has not acted, " + o.claimant.String() + " waits for an edit, or a rule denies the claim"
		return &model.Problem{Reason: reasonPending, Message: message}
	case o.isBehind():
		return &model.Problem{Reason: reasonPending, Message: "the controller has not acted on the latest change yet"}
	}
	return nil
}

// isBehind compares the binding with the namespace's policies, its status with its spec, and what is applied with the template.
func (o onRecord) isBehind() bool {
	b := o.binding
	holder := holderIn(b)
	underOwnPolicy := holder != nil && holder.Namespace != "" && b.Spec.Placement != nil
	if underOwnPolicy && !claim.HasSeen(b, o.Policies.Get(*holder)) {
		return true
	}
	applied := meta.FindStatusCondition(b.Status.Conditions, bindingapi.FullyApplied)
	if applied == nil || applied.ObservedGeneration != b.Generation {
		return true
	}
	return o.Inputs().Outdate(b)
}

// copyFrom reads a cluster's entry in a binding. That does not tell progress from a pause: the binding's Healthy condition does.
func copyFrom(entry bindingapi.ClusterStatus) CopyStatus {
	c := CopyStatus{CopyStatus: model.CopyStatus{Cluster: entry.ClusterName, Applied: entry.Applied, Health: cmp.Or(entry.Health, workapi.Unknown)}}
	c.State = c.Health
	c.FromBinding = true
	if entry.Status != nil {
		_ = utiljson.Unmarshal(entry.Status.Raw, &c.Status) // The hub has parsed it.
	}
	switch {
	case record.HasOutage(entry):
		c.Problem = &model.Problem{Reason: model.ReasonUnreachable, Message: entry.AppliedMessage}
	case !entry.Applied:
		c.Problem = &model.Problem{Reason: model.ReasonNotApplied, Message: entry.AppliedMessage}
	case c.Health == workapi.Healthy:
		// A share would not do, as an override, a rule or the member may have chosen another count.
		if replicas, counted := c.Status["replicas"].(int64); counted {
			c.Replicas = new(int32(replicas))
		}
		if ready, counted := c.Status["readyReplicas"].(int64); counted {
			c.Ready = &ready
			c.Serving = int32(ready)
		}
	default:
		c.Message = complaint(c.Status)
	}
	if c.Health == workapi.Unhealthy {
		c.State = rules.ReasonFailed
	}
	return c
}

// leavingFrom returns a binding's leaving copies, and whether one of them is still to go by itself.
func leavingFrom(b *bindingapi.ResourceBinding, cluster string) (copies []CopyStatus, moving bool) {
	for _, task := range b.Spec.GracefulEvictionTasks {
		if cluster == "" || task.FromCluster == cluster {
			copies = append(copies, CopyStatus{CopyStatus: model.CopyStatus{Cluster: task.FromCluster, Leaving: true, Health: workapi.Unknown, State: workapi.Unknown}})
		}
	}
	return copies, copies != nil && !meta.IsStatusConditionTrue(b.Status.Conditions, bindingapi.Healthy)
}

// totals are nil unless every copy has both counts.
func totals(copies []CopyStatus) (ready, replicas *int64) {
	ready, replicas = new(int64), new(int64)
	for _, c := range copies {
		if c.Ready == nil || c.Replicas == nil {
			return nil, nil
		}
		*ready += *c.Ready
		*replicas += int64(*c.Replicas)
	}
	return ready, replicas
}
