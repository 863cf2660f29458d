package preview

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// Proposal is a change to a hub.
type Proposal struct {
	// Rules take the place of those in force.
	Rules *engine.Engine
	// Manifests are applied, as kubectl apply would.
	Manifests []*unstructured.Unstructured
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
	// Outlook is what changes nothing in a member now, but in what happens next.
	Outlook []Change `json:"outlook,omitempty"`
	// Failures are the rules that fail only with the proposal.
	Failures []*engine.RuleError `json:"failures,omitempty"`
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
	Scaled      Effect = "scaled"
	Edited      Effect = "edited"

	OnlyKept     Effect = "only kept"
	PlacedAgain  Effect = "placed again"
	DeletedLater Effect = "deleted when its Work goes"
	LetGoLater   Effect = "let go when its Work goes"
	Waits        Effect = "waits for activation"
	Activated    Effect = "activated"
	Blocked      Effect = "blocked"
	Unblocked    Effect = "no longer blocked"
)

// Change is an effect on an object, in one member unless Cluster is empty.
type Change struct {
	Object  engine.Ref      `json:"object"`
	Cluster string          `json:"cluster,omitempty"`
	Effect  Effect          `json:"effect"`
	Rules   []string        `json:"rules,omitempty"`
	Problem *engine.Problem `json:"problem,omitempty"`
}

// Move is a claim that passes from one policy to another. Either can be nil, for none.
type Move struct {
	Object engine.Ref  `json:"object"`
	From   *engine.Ref `json:"from"`
	To     *engine.Ref `json:"to"`
	Rules  []string    `json:"rules,omitempty"`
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
	var without, with outcome
	var both errgroup.Group
	both.Go(func() error { return without.settle(f, Proposal{Rules: f.Rules}) })
	both.Go(func() error { return with.settle(f, p) })
	if err := both.Wait(); err != nil {
		return nil, err
	}
	d := &Diff{Objects: len(with.accounts)}
	for _, ref := range slices.SortedFunc(maps.Keys(with.accounts), engine.Ref.Compare) {
		size := d.size()
		if (comparison{d, ref, without.side(ref), with.side(ref)}).run(); d.size() > size {
			d.Changed++
		}
	}
	return d, nil
}

// outcome is a settled world.
type outcome struct {
	world    *dryrun.World
	accounts map[engine.Ref]*dryrun.Account
}

func (o *outcome) settle(f Fleet, p Proposal) (err error) {
	manifests := make([]*unstructured.Unstructured, len(p.Manifests))
	for i, manifest := range p.Manifests {
		manifests[i] = &unstructured.Unstructured{Object: engine.Content(manifest)} // It may have come from kubectl get.
	}
	if o.world, err = f.world(p.Rules, manifests...); err != nil {
		return err
	}
	o.world.OutwaitOutages()
	accounts, err := o.world.Settle()
	o.accounts = map[engine.Ref]*dryrun.Account{}
	for _, a := range accounts {
		o.accounts[a.Ref] = a
	}
	return err
}

// side is one template in an outcome.
type side struct {
	*dryrun.Account
	world *dryrun.World
	works map[string]*workapi.Work
	// ifWithdrawn is what the delete rules would say of each copy, and failures include theirs.
	ifWithdrawn map[string]*engine.Verdict
	failures    []*engine.RuleError
}

func (o *outcome) side(ref engine.Ref) side {
	s := side{
		Account: cmp.Or(o.accounts[ref], &dryrun.Account{Ref: ref}),
		world:   o.world, works: byCluster(o.world.Works(ref)), ifWithdrawn: map[string]*engine.Verdict{},
	}
	s.failures = slices.Clone(s.Errors)
	for _, cluster := range slices.Sorted(maps.Keys(s.works)) {
		verdict, err := o.world.IfWithdrawn(s.works[cluster])
		if failure, ok := errors.AsType[*engine.RuleError](err); ok && !s.fails(failure) {
			s.failures = append(s.failures, failure)
		}
		s.ifWithdrawn[cluster] = verdict
	}
	return s
}

func (s side) fails(like *engine.RuleError) bool {
	return slices.ContainsFunc(s.failures, func(e *engine.RuleError) bool { return e.Rule == like.Rule && e.Cause == like.Cause })
}

func (s side) copyIn(cluster string) dryrun.Copy { return *cmp.Or(s.Copy(cluster), &dryrun.Copy{}) }

// comparison adds one template's differences to a Diff.
type comparison struct {
	*Diff
	ref      engine.Ref
	old, new side
}

func (c comparison) run() {
	for _, failure := range c.new.failures {
		if !c.old.fails(failure) {
			c.Failures = append(c.Failures, failure)
		}
	}
	if from, to := holderOf(c.old.Account), holderOf(c.new.Account); !reflect.DeepEqual(from, to) {
		c.Claims = append(c.Claims, Move{Object: c.ref, From: from, To: to, Rules: whyMoved(&c.new.Trace, from)})
	}
	if c.answered() {
		c.cleanups()
		c.activation()
		c.blockage("", c.old.Trace.Unscheduled, c.new.Trace.Unscheduled)
	}
	for _, cluster := range clustersOf(c.old.Account, c.new.Account) {
		c.member(cluster)
	}
}

// answered reports whether both sides have a whole trace.
func (c comparison) answered() bool { return len(c.old.Errors)+len(c.new.Errors) == 0 }

// whyMoved returns the rules that ended the old claim, or else those that made the new one.
func whyMoved(t *engine.Trace, from *engine.Ref) (rules []string) {
	for _, c := range t.Candidates {
		switch {
		case from != nil && c.Policy == *from && len(c.Claim.Denied) > 0:
			return c.Claim.Denied
		case t.Holder != nil && c.Policy == *t.Holder && c.Preempt.Yes():
			rules = c.Preempt.Rules()
		case t.Holder != nil && c.Policy == *t.Holder:
			rules = c.Claim.Rules()
		}
	}
	return rules
}

func rulesOf(verdicts ...*engine.Verdict) (rules []string) {
	for _, v := range verdicts {
		if v != nil {
			rules = append(rules, v.Rules()...)
		}
	}
	return rules
}

func (c comparison) add(list *[]Change, cluster string, effect Effect, verdicts ...*engine.Verdict) {
	*list = append(*list, Change{Object: c.ref, Cluster: cluster, Effect: effect, Rules: rulesOf(verdicts...)})
}

func (c comparison) activation() {
	switch was, is := waiting(c.old.Account), waiting(c.new.Account); {
	case is && !was:
		c.add(&c.Outlook, "", Waits, c.new.Trace.Activate)
	case was && !is && c.new.Trace.Activate != nil:
		c.add(&c.Outlook, "", Activated, c.new.Trace.Activate)
	}
}

func (c comparison) blockage(cluster string, was, is *engine.Problem) {
	switch {
	case is != nil && (was == nil || was.Reason != is.Reason):
		c.Outlook = append(c.Outlook, Change{Object: c.ref, Cluster: cluster, Effect: Blocked, Problem: is})
	case is == nil && was != nil:
		c.Outlook = append(c.Outlook, Change{Object: c.ref, Cluster: cluster, Effect: Unblocked, Problem: was})
	}
}

// standing is what a member has of a template.
type standing int

const (
	nothing standing = iota
	unowned
	owned
)

func standingOf(object *unstructured.Unstructured) standing {
	switch {
	case object == nil:
		return nothing
	case object.GetAnnotations()[karmada.WorkNameAnnotation] == "":
		return unowned
	}
	return owned
}

func (c comparison) member(cluster string) {
	before, after := c.old.world.Get(cluster, c.ref), c.new.world.Get(cluster, c.ref)
	oldCopy, newCopy, trace := c.old.copyIn(cluster), c.new.copyIn(cluster), traceOf(c.new.Account, cluster)
	if c.answered() && c.new.works[cluster] != nil {
		c.blockage(cluster, oldCopy.Problem, newCopy.Problem)
	}
	switch was, is := standingOf(before), standingOf(after); {
	case was == owned && is == owned:
		c.fields(cluster, before, after)
		c.outlook(cluster)
	case was == is, c.old.works[cluster] == nil && oldCopy.Delete == nil && c.new.works[cluster] == nil:
	case is == owned && oldCopy.Delete != nil:
		c.add(&c.Additions, cluster, Spared, trace.Place, trace.Evict)
	case is == owned && was == unowned:
		c.add(&c.Additions, cluster, TakenOver, trace.Place)
	case is == owned:
		c.add(&c.Additions, cluster, Created, trace.Place)
	case newCopy.Delete == nil:
		c.add(&c.Removals, cluster, NotCreated, trace.Place)
	case is == unowned:
		c.add(&c.Removals, cluster, LetGo, trace.Evict, newCopy.Delete)
	default:
		c.add(&c.Removals, cluster, Deleted, trace.Evict, newCopy.Delete)
	}
}

// outlook is for a copy that stays.
func (c comparison) outlook(cluster string) {
	switch was, is := traceOf(c.old.Account, cluster), traceOf(c.new.Account, cluster); {
	case was.Place.Yes() && is.Place != nil && !is.Place.Yes():
		c.add(&c.Outlook, cluster, OnlyKept, is.Place)
	case is.Place.Yes() && was.Place != nil && !was.Place.Yes():
		c.add(&c.Outlook, cluster, PlacedAgain, is.Place)
	}
	switch was, is := c.old.ifWithdrawn[cluster], c.new.ifWithdrawn[cluster]; {
	case was == nil || is == nil || was.Yes() == is.Yes():
	case is.Yes():
		c.add(&c.Outlook, cluster, DeletedLater, is)
	default:
		c.add(&c.Outlook, cluster, LetGoLater, is)
	}
}
