package dryrun

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// maxRounds is far more than any template needs. Only a fault in Tenure can reach it.
const maxRounds = 100

// Settle plans and writes until nothing changes, and returns an account of each
// template, in order. Rules that fail are in the accounts, and are no error.
func (w *World) Settle() ([]*Account, error) {
	w.finishDeletions()
	defer w.finishDeletions()
	w.apps = applications{settling: true}
	defer func() { w.apps.settling = false }()
	var accounts []*Account
	for _, ref := range w.Subjects() {
		accounts = append(accounts, &Account{Ref: ref, Before: w.objects[Hub][ref], dispatched: map[string]bool{}, lastTurn: w.now})
	}
	w.needs.changed.Clear()
	clear(w.holders)
	for due := accounts; len(due) > 0; due = w.nextDue(accounts) {
		if err := w.settleWithNeeds(due, accounts); err != nil {
			return nil, err
		}
		// These wait for other templates, which have now had their turn. A Namespace may wait for a copy that waits itself.
		for _, reason := range []string{model.ReasonNotEmpty, model.ReasonKeepsRunning, model.ReasonNotEmpty} {
			if err := w.settleWithNeeds(waitingFor(reason, accounts), accounts); err != nil {
				return nil, err
			}
		}
	}
	if w.until.After(w.now) {
		w.now = w.until
	}
	if w.finishUnjoining() {
		for _, a := range accounts {
			w.settle(a, false) // A condition may name a cluster that has gone.
		}
	}
	return accounts, nil
}

// settleWithNeeds settles some templates, and then those whose dependants or applications have changed.
func (w *World) settleWithNeeds(worklist, all []*Account) error {
	for round := 0; len(worklist) > 0; round++ {
		for _, a := range worklist {
			// Once time has passed, the account tells of the plan that moves things, if none has before.
			if !w.settle(a, round == 0 && !a.Changed()) || round == maxRounds+3*len(w.clusters) {
				return notConverging(a.Ref)
			}
		}
		worklist = w.takeAffected(all)
	}
	return nil
}

// Planned is a template's state, and its plan or else the failure of a rule.
type Planned struct {
	State   engine.State
	Plan    *engine.Plan
	Failure *model.RuleError
}

// Subjects returns the templates, and whatever else bindings and Works are for.
func (w *World) Subjects() []model.Ref {
	if w.excerpt != nil {
		return w.excerpt.subjects()
	}
	refs := slices.AppendSeq(slices.Collect(maps.Values(w.bindings.subjects)), maps.Values(w.works.subjects))
	for ref := range w.objects[Hub] {
		if !ref.Reserved() {
			refs = append(refs, ref)
		}
	}
	slices.SortFunc(refs, model.Ref.Compare)
	return slices.Compact(refs)
}

// settle reports whether the template has come to rest.
func (w *World) settle(a *Account, first bool) bool {
	settled := map[model.Ref]string{}
	var workDue time.Time
	// A rollout can take a turn for each cluster.
	for round := range maxRounds + 3*len(w.clusters) {
		// As on a hub, a rule that fails on the template or on a Work holds up only that.
		writes, followed := a.Writes, a.followed
		planned := w.planTemplate(a, first && round == 0)
		a.due = workDue
		dispatched := w.settleWorks(a, settled)
		workDue = a.due
		if w.isAlone() && a.Writes-writes == a.followed-followed {
			planned = false // Only manifests have changed, and nothing waits for them.
		}
		if !planned && !dispatched && !w.assumeSuccess(a) {
			a.due = model.Earliest(a.due, a.again)
			a.After = w.objects[Hub][a.Ref]
			w.apps.woken.Delete(a.Ref)
			return true
		}
	}
	return false
}

// settleWorks reports whether it wrote to the hub. settled has the version at which each Work last had nothing to do.
func (w *World) settleWorks(a *Account, settled map[model.Ref]string) (wrote bool) {
	for _, work := range w.works.of(a.Ref) {
		ref, before := model.RefOf(work), a.Writes
		if settled[ref] == work.ResourceVersion || w.trusted[ref] {
			continue
		}
		followed := w.follow(a, work)
		if followed {
			continue
		}
		if w.settleWork(a, work) {
			wrote = true
		}
		if stored := w.works.items[ref]; stored != nil && a.Writes == before {
			settled[ref] = stored.ResourceVersion
		}
	}
	return wrote
}

// planTemplate reports whether it wrote something that bears on the next plan.
func (w *World) planTemplate(a *Account, first bool) bool {
	if IsWork(a.Ref) {
		return false
	}
	planned := w.Plan(a.Ref)
	if planned.Failure != nil {
		a.fail(planned.Failure)
		a.Trace.Due = time.Time{}
		a.again = time.Time{}
		return false
	}
	plan := planned.Plan
	a.again = plan.Again
	foundRoom := a.waitsForRoom && !plan.Room.Waits
	a.waitsForRoom = plan.Room.Waits
	if first || foundRoom || a.Trace.Binding == "" && plan.Trace.Binding != "" || !reflect.DeepEqual(a.Trace.Holder, plan.Trace.Holder) ||
		!reflect.DeepEqual(a.Trace.Dependants, plan.Trace.Dependants) {
		earlier := a.Trace
		a.Trace = plan.Trace
		a.Trace.Gathered = earlier.Gathered
		if earlier.Candidates != nil || earlier.Cleaned != nil {
			a.Trace.Previous = earlier.Previous
			a.Trace.Cleaned = append(earlier.Cleaned, plan.Trace.Cleaned...)
		}
	}
	// How the copies are doing is known only at the end.
	a.Trace.Copies = plan.Trace.Copies
	a.Trace.Failures = plan.Trace.Failures
	a.Trace.Gathered = append(a.Trace.Gathered, plan.Trace.Gathered...)
	followMoves(&a.Trace, plan.Trace)
	a.noteTurn(plan.Trace, w.now)
	before, clusters := a.Writes, model.Traces(plan.Trace.Clusters)
	w.writeAll(a, slices.DeleteFunc(plan.Writes, func(write model.Write) bool { return refused(clusters, write) }))
	return a.Writes > before
}

// refused reports whether the real hub has turned a write down, and so will again.
func refused(clusters map[string]*model.ClusterTrace, write model.Write) bool {
	work, ok := write.After.(*workapi.Work)
	if !ok {
		return false
	}
	c := clusters[model.ClusterOf(work)]
	return c != nil && c.Unrendered != nil && c.Unrendered.Reason == model.ReasonWriteFailed
}

// followMoves brings into the trace that began a move or a rollout how a later plan has ended it, or what it still waits for.
func followMoves(trace *model.Trace, later model.Trace) {
	clusters := model.Traces(later.Clusters)
	for i, c := range trace.Clusters {
		now := cmp.Or(clusters[c.Name], &model.ClusterTrace{})
		if c.WaitsFor != "" {
			c.Purge = now.Purge
			c.WaitsFor = now.WaitsFor
		}
		if c.HeldFor != "" || now.HeldFor != "" {
			c.Dispatch = cmp.Or(now.Dispatch, c.Dispatch)
			c.Retire = cmp.Or(now.Retire, c.Retire)
			c.HeldFor = now.HeldFor
		}
		c.Since = now.Since
		c.Due = now.Due
		trace.Clusters[i] = c
	}
	trace.At = later.At
	trace.Due = later.Due
}

func (w *World) writeAll(a *Account, writes []model.Write) {
	var newBinding types.UID
	for _, write := range writes {
		w.writeHub(record.WithAnchor(write, newBinding), a.Ref)
		if ref := model.RefOf(write.Object()); write.Verb == model.Create && isBinding(ref) {
			newBinding = w.bindings.items[ref].UID
		}
		if write.Verb != model.PatchStatus {
			a.Writes++
		}
	}
}

// finishUnjoining removes each terminating Cluster that has no Works left, and reports whether there was one.
func (w *World) finishUnjoining() (removed bool) {
	inUse := map[string]bool{}
	for ref := range w.works.items {
		inUse[ref.Namespace] = true
	}
	for _, cluster := range slices.Clone(w.clusters) {
		if cluster.Object().DeletionTimestamp != nil && !inUse[karmada.WorkNamespace(cluster.Name())] {
			w.remove(Hub, clusterRef(cluster.Name()))
			removed = true
		}
	}
	return removed
}

func (w *World) reader() engine.Reader {
	return engine.Reader{
		Bindings: w.bindings.of,
		Binding:  func(ref model.Ref) (*bindingapi.ResourceBinding, error) { return w.bindings.items[ref], nil },
		Clusters: func() ([]*model.Cluster, error) { return w.clusters, nil },
		Works:    w.works.of,
		Template: func(s engine.State) (*unstructured.Unstructured, []string, error) {
			return w.objects[Hub][s.Ref], w.versions(s.Ref.GroupKind()), nil
		},
		Policies:   func(engine.State) (*claim.Policies, error) { return w.policies, nil },
		Dependants: w.dependants,
		Namespace:  func(ref model.Ref) (*unstructured.Unstructured, error) { return w.objects[Hub][ref], nil },
		Terminating: func(ref model.Ref) (bool, error) {
			object := w.objects[Hub][ref]
			return object != nil && object.GetDeletionTimestamp() != nil, nil
		},
		Convert:      w.convert,
		Definition:   w.definition,
		StatusSchema: w.statusSchema,
		Overrides:    w.overrides,
		// Nothing in a dry run writes a copy's status. Unless one was given, there is nothing to gather.
		HasStatus: func(s engine.State) bool {
			if w.excerpt != nil && w.excerpt.OnlyManifestsMatter {
				return false
			}
			k, known := w.served.Get(s.Ref.GroupKind())
			return (k.HasStatus || !known || k.Verbs == nil) && slices.ContainsFunc(s.Works, func(work *workapi.Work) bool {
				reported, _ := record.Reported(work)
				return reported.Status != nil
			})
		},
		HasPriorityClass: w.hasPriorityClass,
	}
}

func (w *World) hasPriorityClass(name string) bool {
	if w.excerpt != nil {
		return w.excerpt.HasPriorityClass(name)
	}
	return w.objects[Hub][model.Ref{Group: "scheduling.k8s.io", Kind: "PriorityClass", Name: name}] != nil
}
