package dryrun

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
)

// Account tells what settling did about one template.
type Account struct {
	Ref engine.Ref
	// Before and After are the template, or nil if it is gone.
	Before, After *unstructured.Unstructured
	// Trace is of the plan that moved things, or of the one that found nothing to do.
	Trace engine.Trace
	// Writes counts those to the hub, other than to a status.
	Writes int
	Copies []*Copy
	// Errors are the rules that failed.
	Errors []*engine.RuleError
}

// Changed reports whether anything but a status was written.
func (a *Account) Changed() bool {
	return a.Writes > 0 || slices.ContainsFunc(a.Copies, func(c *Copy) bool { return c.Effect != Unchanged })
}

// Copy returns what happened in a cluster, or nil if the template had no Work for it.
func (a *Account) Copy(cluster string) *Copy {
	if i := slices.IndexFunc(a.Copies, func(c *Copy) bool { return c.Cluster == cluster }); i >= 0 {
		return a.Copies[i]
	}
	return nil
}

// maxRounds is far more than any template needs. Only a fault in Tenure can reach it.
const maxRounds = 100

// Settle plans and writes until nothing changes, and returns an account of each
// template, in order. Rules that fail are in the accounts, and are no error.
func (w *World) Settle() ([]*Account, error) {
	var accounts []*Account
	for _, ref := range w.subjects() {
		account, err := w.settle(ref)
		if err != nil {
			return nil, err
		}
		accounts = append(accounts, account)
	}
	w.finishUnjoining()
	return accounts, nil
}

// subjects returns the templates, and whatever else bindings and Works are for.
func (w *World) subjects() []engine.Ref {
	refs := slices.AppendSeq(slices.Collect(maps.Values(w.bindings.subjects)), maps.Values(w.works.subjects))
	for ref := range w.objects[Hub] {
		if !ref.Reserved() {
			refs = append(refs, ref)
		}
	}
	slices.SortFunc(refs, engine.Ref.Compare)
	return slices.Compact(refs)
}

func (w *World) settle(ref engine.Ref) (*Account, error) {
	a := &Account{Ref: ref, Before: w.objects[Hub][ref]}
	settled := map[engine.Ref]string{} // the version at which each Work last had nothing to do
	for round := range maxRounds {
		again := w.planTemplate(a, round == 0)
		if len(a.Errors) == 0 {
			for _, work := range w.works.of(ref) {
				if workRef := engine.RefOf(work); settled[workRef] != work.ResourceVersion && !w.trusted[workRef] {
					before := a.Writes
					again = w.settleWork(a, work) || again
					if work = w.works.items[workRef]; work != nil && a.Writes == before {
						settled[workRef] = work.ResourceVersion
					}
				}
			}
		}
		if !again || len(a.Errors) > 0 {
			a.After = w.objects[Hub][ref]
			return a, nil
		}
	}
	return nil, fmt.Errorf("%s did not settle in %d rounds; this is a fault in Tenure", ref, maxRounds)
}

// planTemplate reports whether it wrote something that bears on the next plan.
func (w *World) planTemplate(a *Account, first bool) bool {
	if isWork(a.Ref) {
		return false
	}
	state := engine.State{
		Ref: a.Ref, Template: w.objects[Hub][a.Ref], Versions: w.versions(a.Ref.GroupKind()),
		Policies: &w.policies, Clusters: w.clusters, Bindings: w.bindings.of(a.Ref), Works: w.works.of(a.Ref), Now: w.now,
		HasPriorityClass: w.hasPriorityClass,
	}
	if b := w.bindings.items[engine.BindingRef(a.Ref.Namespace, a.Ref.BindingName())]; b != nil && !slices.Contains(state.Bindings, b) {
		state.Bindings = append(state.Bindings, b)
	}
	plan, err := w.engine.Plan(state)
	if a.fail(err) {
		return false
	}
	if first || a.Trace.Binding == "" && plan.Trace.Binding != "" || !reflect.DeepEqual(a.Trace.Holder, plan.Trace.Holder) {
		earlier := a.Trace
		if a.Trace = plan.Trace; earlier.Candidates != nil || earlier.Cleaned != nil {
			a.Trace.Previous, a.Trace.Cleaned = earlier.Previous, append(earlier.Cleaned, plan.Trace.Cleaned...)
		}
	}
	before := a.Writes
	w.writeAll(a, plan.Writes)
	return a.Writes > before
}

func (w *World) writeAll(a *Account, writes []engine.Write) {
	for _, write := range writes {
		if w.writeHub(write, a.Ref); write.Verb != engine.PatchStatus {
			a.Writes++
		}
	}
}

func (a *Account) fail(err error) bool {
	ruleErr, failed := errors.AsType[*engine.RuleError](err)
	if failed && !slices.ContainsFunc(a.Errors, func(e *engine.RuleError) bool { return *e == *ruleErr }) {
		a.Errors = append(a.Errors, ruleErr)
	}
	return failed
}

// finishUnjoining removes each terminating Cluster that has no Works left.
func (w *World) finishUnjoining() {
	inUse := map[string]bool{}
	for ref := range w.works.items {
		inUse[ref.Namespace] = true
	}
	for _, name := range w.Clusters() {
		cluster := w.objects[Hub][clusterRef(name)]
		if cluster.GetDeletionTimestamp() != nil && !inUse[karmada.WorkNamespace(name)] {
			w.remove(Hub, clusterRef(name))
		}
	}
}

func (w *World) hasPriorityClass(name string) bool {
	return w.objects[Hub][engine.Ref{Group: "scheduling.k8s.io", Kind: "PriorityClass", Name: name}] != nil
}
