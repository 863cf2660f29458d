package preview

import (
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/model"
)

// Proposal is a change to a hub.
type Proposal struct {
	// Rules take the place of those in force.
	Rules *engine.Engine
	// Manifests are applied, as kubectl apply would.
	Manifests []*unstructured.Unstructured
	// Deleted are objects that the hub has, and loses.
	Deleted []model.Ref
}

// Diff is how the fleet ends up with a proposal, against how it ends up without. Each list is by object.
type Diff struct {
	// Objects counts the templates that were compared, and Changed those that differ.
	Objects int `json:"objects"`
	Changed int `json:"changed"`

	// Removals are the copies that members lose, or that Tenure lets go.
	Removals []Change `json:"removals,omitempty"`
	Claims   []Move   `json:"claims,omitempty"`
	// Additions are the copies that members gain.
	Additions []Change `json:"additions,omitempty"`
	// Fields hold values, and so are not for JSON as they are.
	Fields []FieldChange `json:"-"`
	// Rollouts are the changes that do not reach all their clusters at once.
	Rollouts []Rollout `json:"rollouts,omitempty"`
	// Outlook is what changes nothing in a member now, but in what happens next.
	Outlook []Change `json:"outlook,omitempty"`
	// Failures are the rules that fail only with the proposal. WhatIfs are those of them that do not fail yet.
	Failures []*model.RuleError `json:"failures,omitempty"`
	WhatIfs  []WhatIf           `json:"whatIfs,omitempty"`
	// Outvoted is where a new rule has no effect. That is no difference.
	Outvoted []Outvoted `json:"outvoted,omitempty"`
	// Guard is what the rules in force say of the proposal's, if those differ.
	Guard *engine.Judgement `json:"guard,omitempty"`
}

// Effect is what a proposal does to a copy, a field or an object.
type Effect string

// The effects.
const (
	Deleted    Effect = "deleted"
	LetGo      Effect = "let go"
	NotCreated Effect = "not created" // it was about to be

	Created   Effect = "created"
	TakenOver Effect = "taken over"
	Spared    Effect = "spared" // it was about to go

	Pruned      Effect = "pruned"
	NotPruned   Effect = "no longer pruned"
	Retained    Effect = "retained"
	NotRetained Effect = "no longer retained"
	Cleaned     Effect = "cleaned"
	NotCleaned  Effect = "no longer cleaned"
	Set         Effect = "set"
	NotSet      Effect = "no longer set"
	Gathered    Effect = "gathered"
	Scaled      Effect = "scaled"
	Edited      Effect = "edited"

	OnlyKept     Effect = "only kept"
	Leaving      Effect = "leaving"
	PlacedAgain  Effect = "placed again"
	DeletedLater Effect = "deleted when its Work goes"
	LetGoLater   Effect = "let go when its Work goes"
	Healthy      Effect = "counts as healthy"
	Unhealthy    Effect = "counts as unhealthy"
	Waits        Effect = "waits for activation"
	Activated    Effect = "activated"
	Held         Effect = "held"
	Released     Effect = "no longer held"
	Blocked      Effect = "blocked"
	Unblocked    Effect = "no longer blocked"
)

// Change is an effect on an object, in one member unless Cluster is empty.
type Change struct {
	Object  model.Ref      `json:"object"`
	Cluster string         `json:"cluster,omitempty"`
	Effect  Effect         `json:"effect"`
	Rules   []string       `json:"rules,omitempty"`
	Problem *model.Problem `json:"problem,omitempty"`
	// Data is set for the removal of a copy that is, owns or mounts claims or volumes.
	Data []model.Data `json:"data,omitempty"`
}

// Rollout is the order in which clusters get an object's change, if it is healthy in each.
type Rollout struct {
	Object model.Ref     `json:"object"`
	Order  []dryrun.Turn `json:"order"`
}

// Move is a claim that passes from one policy to another. Either can be nil, for none.
type Move struct {
	Object model.Ref  `json:"object"`
	From   *model.Ref `json:"from"`
	To     *model.Ref `json:"to"`
	Rules  []string   `json:"rules,omitempty"`
}

// Fails reports whether a rule or an override would fail that does not without the proposal.
func (d *Diff) Fails() bool {
	byOverride := func(c Change) bool {
		return c.Effect == Blocked && c.Problem != nil && c.Problem.Reason == model.ReasonOverrideFailed
	}
	return len(d.Failures) > 0 || slices.ContainsFunc(slices.Concat(d.Outlook, d.Removals), byOverride)
}

// Dropped returns what old manifests have and new ones lack. It passes over what Tenure writes itself, and what is spared.
// Clusters are seldom kept with the manifests, so they count only if the new ones have some.
func Dropped(old, updated []*unstructured.Unstructured, spared func(model.Ref) bool) (dropped []model.Ref) {
	stays := sets.New[model.Ref]()
	withClusters := false
	for _, object := range updated {
		stays.Insert(model.RefOf(object))
		withClusters = withClusters || object.GroupVersionKind().Group == clusterapi.GroupVersion.Group
	}
	for _, object := range old {
		ref := model.RefOf(object)
		isRecord := ref.Group == bindingapi.GroupVersion.Group || ref.Group == clusterapi.GroupVersion.Group && !withClusters
		if !stays.Has(ref) && !isRecord && !spared(ref) {
			stays.Insert(ref) // The old ones may have it twice.
			dropped = append(dropped, ref)
		}
	}
	return dropped
}

func (d *Diff) size() int {
	return len(d.Removals) + len(d.Claims) + len(d.Additions) + len(d.Fields) + len(d.Outlook) + len(d.Failures)
}

// Diff settles the fleet with and without a proposal, and compares the two. What
// the hub has yet to do happens on both sides, and so is no difference.
func (f Fleet) Diff(p Proposal) (*Diff, error) {
	f, err := f.withAllMembers()
	if err != nil {
		return nil, err
	}
	without, with := &outcome{}, &outcome{}
	var both errgroup.Group
	both.Go(func() error { return without.settle(f, Proposal{Rules: f.Rules}) })
	both.Go(func() error { return with.settle(f, p) })
	if err := both.Wait(); err != nil {
		return nil, err
	}
	d := &Diff{Objects: len(with.accounts)}
	for _, ref := range slices.SortedFunc(maps.Keys(with.accounts), model.Ref.Compare) {
		size := d.size()
		d.add(without.sideWithWhatIfs(ref), with.sideWithWhatIfs(ref))
		if d.size() > size {
			d.Changed++
			if order := with.accounts[ref].Order; len(order) > 1 {
				d.Rollouts = append(d.Rollouts, Rollout{ref, order})
			}
		}
		d.Outvoted = append(d.Outvoted, with.tally.outvoted[ref]...)
	}
	if len(p.Manifests)+len(p.Deleted) > 0 {
		without, with = nil, nil // A hub judges rules by themselves, whatever is applied beside them.
	}
	d.Guard, err = f.judge(p.Rules, without, with)
	return d, err
}
