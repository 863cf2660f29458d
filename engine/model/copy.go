package model

import (
	"time"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/rules/fieldpath"
)

// Phase is what a plan does with a copy.
type Phase string

// A copy starts as Wanted, Kept or Leaving. Dispatch turns Wanted into Held, and purge turns Leaving into Withdrawn.
const (
	PhaseWanted    Phase = "wanted"    // it gets what the template makes now
	PhaseHeld      Phase = "held"      // it keeps its manifest until the dispatch rules let the change through
	PhaseKept      Phase = "kept"      // it stays as it is, as no manifest can or may be made for it
	PhaseLeaving   Phase = "leaving"   // it stays as it is until the purge rules let it go
	PhaseWithdrawn Phase = "withdrawn" // its Work is to take it away
)

// Copy is one template in one cluster. The stages of a plan fill it in, from top to bottom.
// The writes to its Work, its part of the trace, its status and its item of `copies` are all made from it.
type Copy struct {
	Cluster *Cluster
	Phase   Phase
	// Stage is nil under a policy without stages.
	Stage *Stage

	// Work is as the plan has found it, or nil. Blocked is set while an earlier one has yet to go.
	Work    *workapi.Work
	Blocked bool
	// Retired is that earlier one, if its template was deleted and its stage has yet to get the change.
	Retired *workapi.Work
	// Finished is set once the copy must not run again.
	Finished bool

	// Bound is set if the cluster is among those of the binding, and Placed if place says yes too.
	Bound, Placed bool
	// Share is the replicas that fall to the cluster, if the template has a count.
	Share *int32
	// ReadyAt is where a copy says how many of them work, or nil.
	ReadyAt fieldpath.Location
	// Task is the binding's entry for a copy that is leaving.
	Task *bindingapi.EvictionTask
	// Replacing is set if it has no Work yet, and takes over from a copy that is leaving.
	Replacing bool
	// InitialReplicas is then its part of a count that a member had chosen for that one, or 0.
	InitialReplicas int32
	// RaisedReplicas is the count that a move asks of a copy which has a Work, and whose count is its member's. Else it is 0.
	RaisedReplicas int32
	// Required is set if other objects in the cluster need it, and Wishes are what follows from that for its Work.
	Required bool
	Wishes   Wishes

	Body  Body
	Edits Edits
	// Unrendered is why it has no Body, or why the hub does not store that. Outdated is set if it is Kept, and may lack an edit.
	Unrendered *Problem
	Outdated   bool
	// StandIn is set if its Work was lost and cannot be made as it was. The new one sends nothing, and only keeps hold of the copy.
	StandIn bool

	// Draft is its Work as it is to be, or nil. Changed is set if that has a new spec, so the Work's status is not about it.
	Draft   *workapi.Work
	Changed bool

	// ServedBefore is how many of its replicas served when the present move began. Shrink is set if that takes some of them.
	ServedBefore int32
	Shrink       *Shrink

	// Dispatch and Purge are nil unless they were asked, and Expedite unless it said yes.
	Dispatch, Expedite, Purge *Verdict
	// Wait is why it is Held, or still Leaving. Released is set by the plan that ends a hold.
	Wait     Wait
	Released bool
	// Begins is set if it is Released, and the rest of its application is to follow it into the cluster.
	Begins bool
	// HasFailed is set if its change is held back, and has failed in a cluster that the template has left.
	HasFailed bool
	// Replaced is set if it is leaving, and the purge rules would let it go but for the rest of its application.
	Replaced bool
	// Failure is a rule that has failed on this copy. It holds up no other.
	Failure *RuleError
}

// Shrink is the fall of a share.
type Shrink struct {
	From, To int32
	// Verdict is nil unless the rules have answered.
	Verdict *Verdict
	Wait    Wait
}

// Wishes are what a template's dependants in one cluster ask of its Work.
type Wishes struct {
	// Under is set if the cluster has the template only for the objects of these policies, such as By.
	Under []Ref
	By    Ref
	// Preserve and Overwrite count for a template that has no policy of its own.
	Preserve, Overwrite bool
	// Suspended is set if the cluster has the template only for dependants that are to get no changes there.
	Suspended bool
}

// Body is what a Work holds of a template.
type Body struct {
	// Manifest is nil if the Work keeps the one that it has.
	Manifest map[string]any
	Needs    Needs
	// Rendering goes with the Manifest, and PruneWhen completes it for a Work that may take an object over.
	Rendering Rendering
	PruneWhen func() map[string]bool
}

// Edits is how a cluster's manifest came from the template.
type Edits struct {
	Overrides   []OverrideVerdict
	Set, Pruned []Edit
	// Manifest and Needs are the result, also where that is held back.
	Manifest map[string]any
	Needs    []Need
}

// Wait is what a step waits for.
type Wait struct {
	// For completes the sentence "it waits for". It is empty if the step does not wait.
	For string
	// Since is when the wait began, and Due when time alone may end it.
	Since, Due time.Time
	// Unconfirmed are the clusters that it waits to hear from, if the rules allow the step.
	Unconfirmed []string
}

// Name returns the cluster's.
func (c *Copy) Name() string { return c.Cluster.Name() }

// Leaving reports whether the copy is on its way out, up to and including the plan that withdraws it.
// It need not have been evicted: its cluster may get no share, or no longer be chosen.
func (c *Copy) Leaving() bool { return c.Phase == PhaseLeaving || c.Phase == PhaseWithdrawn }

// KeepsCount reports whether its share has yet to fall.
func (c *Copy) KeepsCount() bool { return c.Shrink != nil && c.Shrink.Wait.For != "" }

// StageNumber is 0 under a policy without stages.
func (c *Copy) StageNumber() int64 {
	if c.Stage == nil {
		return 0
	}
	return int64(c.Stage.Number)
}

// Hold returns why a change does not go to the copy, or nil.
func (c *Copy) Hold() *Problem {
	if c.Phase != PhaseHeld {
		return nil
	}
	return &Problem{Reason: ReasonHeld, Message: c.Trace(ClusterTrace{}).Hold()}
}

// Trace returns its cluster's part of the trace, given what the placement has put there.
func (c *Copy) Trace(t ClusterTrace) ClusterTrace {
	if c.Leaving() {
		t.Purge = c.Purge
		t.WaitsFor = c.Wait.For
		t.Unconfirmed = c.Wait.Unconfirmed
		t.Since = c.Wait.Since
		t.Due = Earliest(t.Due, c.Wait.Due)
		return t
	}
	if c.Required && !c.Bound {
		t.Presence = Required
	}
	t.Overrides = c.Edits.Overrides
	t.Set = c.Edits.Set
	t.Pruned = c.Edits.Pruned
	t.Needs = c.Edits.Needs
	if t.Set != nil {
		t.Manifest = c.Edits.Manifest
	}
	t.Unrendered = c.Unrendered
	if c.Unrendered != nil && c.Unrendered.Reason == ReasonRuleFailed {
		t.RenderFailure = c.Failure
	}
	if c.Shrink != nil {
		t.Shrink = c.Shrink.Verdict
		t.ShrinkWaitsFor = c.Shrink.Wait.For
		t.Unconfirmed = append(t.Unconfirmed, c.Shrink.Wait.Unconfirmed...)
		t.Due = Earliest(t.Due, c.Shrink.Wait.Due)
	}
	t.Dispatch = c.Dispatch
	t.Expedite = c.Expedite
	t.Released = c.Released
	if c.Phase == PhaseHeld || c.Retired != nil {
		t.Held = c.Edits.Manifest
	}
	if c.Phase == PhaseHeld {
		t.HeldFor = c.Wait.For
		t.Unconfirmed = append(t.Unconfirmed, c.Wait.Unconfirmed...)
		t.Since = c.Wait.Since
		t.Due = c.Wait.Due
	}
	return t
}
