package preview

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
)

// outcome is a settled world.
type outcome struct {
	world    *dryrun.World
	accounts map[model.Ref]*dryrun.Account
	// hasWaited is set if time has passed on the way.
	hasWaited bool
	// engine is the world's, and tally watches it.
	engine      *engine.Engine
	tally       *tally
	situational []rules.Rule
	clusters    *variants // nil until a what-if needs them
}

func (o *outcome) settle(f Fleet, p Proposal) (err error) {
	manifests := make([]*unstructured.Unstructured, len(p.Manifests))
	for i, manifest := range p.Manifests {
		manifests[i] = &unstructured.Unstructured{Object: model.Content(manifest)} // It may have come from kubectl get.
	}
	o.tally = newTally(f.Rules.Rules(), p.Rules.Rules())
	o.situational = situational(p.Rules.Rules())
	o.engine = p.Rules.Watched(o.tally.watch)
	o.world, err = f.world(o.engine, manifests...)
	if err != nil {
		return err
	}
	for _, ref := range p.Deleted {
		if err := o.world.Delete(dryrun.Hub, ref); err != nil {
			return err
		}
	}
	return o.rest(moment{})
}

// rest settles the world, and takes all that is under way to end well.
func (o *outcome) rest(at moment) error {
	o.world.OutwaitOutages()
	o.world.FinishRollouts()
	if at.recovered {
		o.world.Recover()
	}
	if at.later {
		o.world.Wait(horizon)
	}
	began := o.world.Now()
	accounts, err := o.world.Settle()
	o.hasWaited = o.world.Now().After(began)
	o.accounts = map[model.Ref]*dryrun.Account{}
	for _, a := range accounts {
		o.accounts[a.Ref] = a
	}
	return err
}

// has reports whether some account passes a test.
func (o *outcome) has(test func(*dryrun.Account) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(o.accounts)), test)
}

// side is one template in an outcome.
type side struct {
	*dryrun.Account
	world *dryrun.World
	works map[string]*workapi.Work
	// ifDeleted and ifLeft are what the delete rules would say of each copy, with its template gone and still there.
	ifDeleted, ifLeft map[string]*model.Verdict
	whatIf            *whatIf
}

func (o *outcome) side(ref model.Ref) side {
	return side{Account: cmp.Or(o.accounts[ref], &dryrun.Account{Ref: ref}), world: o.world, works: byCluster(o.world.Works(ref))}
}

// sideWithWhatIfs is a side that can also tell of other situations.
func (o *outcome) sideWithWhatIfs(ref model.Ref) side {
	s := o.side(ref)
	s.whatIf = &whatIf{outcome: o, ref: ref}
	s.ifDeleted = s.whatIf.deletions(IfDeleted, s.works)
	s.ifLeft = s.whatIf.deletions(IfLeft, s.works)
	return s
}

func (s side) failures() []*model.RuleError { return slices.Concat(s.Errors, s.Trace.Failures) }

func (s side) fails(like *model.RuleError) bool {
	return slices.ContainsFunc(s.failures(), func(e *model.RuleError) bool { return alike(e, like) })
}

func (s side) wouldFail(like *model.RuleError) bool {
	return s.fails(like) || slices.ContainsFunc(s.whatIf.failures, func(f WhatIf) bool { return alike(f.RuleError, like) })
}

func (s side) copyIn(cluster string) dryrun.Copy { return *cmp.Or(s.Copy(cluster), &dryrun.Copy{}) }

// sent returns the manifest in a cluster's Work, or nil.
func (s side) sent(cluster string) map[string]any {
	if work := s.works[cluster]; work != nil {
		if manifest, err := model.Manifest(work); err == nil {
			return manifest.Object
		}
	}
	return nil
}

// snapshots returns what two sides have of their template, in each cluster that either speaks of.
func snapshots(without, with side) (before, after Snapshot) {
	before = without.onHub()
	after = with.onHub()
	for _, cluster := range clustersOf(without.Account, with.Account) {
		ref := copyRef(cluster, without, with)
		before.Copies[cluster] = without.inMember(cluster, ref)
		after.Copies[cluster] = with.inMember(cluster, ref)
	}
	return before, after
}

// onHub returns a snapshot to which the copies are yet to be added.
func (s side) onHub() Snapshot {
	return Snapshot{Holder: holderOf(s.Account), Shares: asPlanned(s.Trace).Shares, Copies: map[string]CopyState{}}
}

func (s side) inMember(cluster string, ref model.Ref) CopyState {
	settled := s.copyIn(cluster)
	return CopyState{Object: s.world.Get(cluster, ref), Work: s.works[cluster], Problem: settled.Problem, Removal: removalOf(settled)}
}

// copyRef is the template's identity, unless the sides are about a Work that no binding made.
func copyRef(cluster string, without, with side) model.Ref {
	if !isHandWritten(with.Ref) {
		return with.Ref
	}
	for _, s := range []side{with, without} {
		if sent := s.sent(cluster); sent != nil {
			return model.RefOf(&unstructured.Unstructured{Object: sent})
		}
	}
	return with.Ref
}
