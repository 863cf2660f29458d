package model

import (
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// Edit is a field that a rule edited. It holds no value.
type Edit struct {
	Rule     string             `json:"rule"`
	Path     string             `json:"path"`
	Location fieldpath.Location `json:"-"`
	Action   rules.Action       `json:"-"` // In JSON, the name of the list says it.
	// ByOverride is set if Rule names a policy.
	ByOverride bool `json:"-"`
}

// Editors returns a function that gives the rule or policy of the last edit at, within or around a place, or "".
func Editors(edits []Edit) func(fieldpath.Location) string {
	// These count edits from 1, so that 0 is none.
	lastAt, lastWithin := map[string]int{}, map[string]int{}
	for i, edit := range edits {
		lastAt[edit.Location.String()] = i + 1
		for n := range edit.Location {
			lastWithin[edit.Location[:n].String()] = i + 1
		}
	}
	return func(at fieldpath.Location) string {
		last := lastWithin[at.String()]
		for n := range len(at) + 1 {
			last = max(last, lastAt[at[:n].String()])
		}
		if last == 0 {
			return ""
		}
		return edits[last-1].Rule
	}
}

// Trace tells how a template's plan came about.
type Trace struct {
	// Holder holds the template after the plan, and Previous is whom its marks named before.
	Holder   *Ref `json:"holder,omitempty"`
	Previous *Ref `json:"previous,omitempty"`
	// Candidates are the policies that select the template or held it, best first.
	Candidates []Candidate `json:"candidates,omitempty"`
	// Cleaned are the marks removed from the template, and CleanedBinding those from its binding.
	Cleaned        []Edit `json:"cleaned,omitempty"`
	CleanedBinding []Edit `json:"cleanedBinding,omitempty"`

	// Activate is set while binding and policy differ.
	Activate *Verdict `json:"activate,omitempty"`
	Edited   bool     `json:"edited,omitempty"`
	// NoEdits are, while Activate is set, the template's managers that do not count for Edited.
	NoEdits []NoEdit `json:"noEdits,omitempty"`

	// Application is the template's, if a policy places it. ApplicationRule has named it, unless it has the template's own name.
	Application     *Application `json:"application,omitempty"`
	ApplicationRule string       `json:"applicationRule,omitempty"`
	// Bundle is set if the rules have the template released by itself.
	Bundle *Verdict `json:"bundle,omitempty"`
	// ScalesRule has found a workload whose count the template manages.
	ScalesRule string `json:"scalesRule,omitempty"`
	// Divide is set if the rules keep its count from being divided.
	Divide *Verdict `json:"divide,omitempty"`

	// Binding is the binding's name, if there is one.
	Binding string `json:"binding,omitempty"`
	// ReplicasRule found the replica count, if there is one, at ReplicasAt. That is nil if the rule computed it.
	ReplicasRule string             `json:"replicasRule,omitempty"`
	ReplicasAt   fieldpath.Location `json:"-"`
	// Unscheduled says why the placement could not be met.
	Unscheduled      *Problem `json:"unscheduled,omitempty"`
	PlacementChanged bool     `json:"placementChanged,omitempty"`
	// Schedule is set if the rules keep the template in the clusters that it has.
	Schedule *Verdict `json:"schedule,omitempty"`
	// Affinity is the term of clusterAffinities that is in use, and PreferRule orders the clusters for spreadConstraints.
	Affinity   string         `json:"affinity,omitempty"`
	PreferRule string         `json:"preferRule,omitempty"`
	Clusters   []ClusterTrace `json:"clusters,omitempty"`
	Warnings   []string       `json:"warnings,omitempty"`

	// Dependants are the objects that need this one.
	Dependants []Dependant `json:"dependants,omitempty"`
	// Copies says how the object is doing in each cluster that has it.
	Copies []CopyStatus `json:"copies,omitempty"`
	// Gathered are the fields of the template's status that the plan changes. It changes
	// none while there are StatusManagers: others who write that status on the hub.
	Gathered       []Edit   `json:"gathered,omitempty"`
	StatusManagers []string `json:"statusManagers,omitempty"`
	// Failures are the rules that failed without voiding the plan: they hold up one copy, or only a status.
	Failures []*RuleError `json:"failures,omitempty"`

	// At is the time of the plan, and Due when some rule's answer may change by time alone, or zero.
	At, Due time.Time `json:"-"`
	// Unmanaged is set if a rule asked for `managers` of an object without managedFields.
	Unmanaged bool `json:"-"`
}

// NoEdit is a field manager whose writes are no user's edit, and the rules that deny it. With none, no rule allows it.
type NoEdit struct {
	Manager     string   `json:"manager"`
	Subresource string   `json:"subresource,omitempty"`
	Rules       []string `json:"rules,omitempty"`
}

// AddFailure adds one that is neither nil nor known.
func (t *Trace) AddFailure(failure *RuleError) {
	if failure != nil && !slices.ContainsFunc(t.Failures, func(known *RuleError) bool { return *known == *failure }) {
		t.Failures = append(t.Failures, failure)
	}
}

// StopsRendering reports whether one of the Failures keeps a cluster's manifest from being made.
func (t *Trace) StopsRendering(failure *RuleError) bool {
	return slices.ContainsFunc(t.Clusters, func(c ClusterTrace) bool { return ptr.Equal(c.RenderFailure, failure) })
}

// Waits reports whether the holder's terms have yet to reach the binding.
func (t *Trace) Waits() bool { return t.Activate != nil && !t.Activate.Yes() }

// Apart reports whether the template is released by itself, and not with its application.
func (t *Trace) Apart() bool { return t.Bundle != nil }

// Pinned reports whether the schedule rules keep the template in the clusters that it has.
func (t *Trace) Pinned() bool { return t.Schedule != nil }

// Candidate returns a policy's part in the claim. Its verdicts are nil if the policy is nil, or had no part.
func (t *Trace) Candidate(policy *Ref) Candidate {
	return slicesx.Find(t.Candidates, func(c Candidate) bool { return policy != nil && c.Policy == *policy })
}

// Cluster returns a cluster's part in the placement. It has no Presence if the cluster had no part.
func (t *Trace) Cluster(name string) ClusterTrace {
	if i := slicesx.Search(t.Clusters, name, func(c ClusterTrace) string { return c.Name }); i >= 0 {
		return t.Clusters[i]
	}
	return ClusterTrace{Name: name}
}

// Copy returns how the template is doing in a cluster. It has no Health if the template is not there.
func (t *Trace) Copy(cluster string) CopyStatus {
	if i := slicesx.Search(t.Copies, cluster, func(c CopyStatus) string { return c.Cluster }); i >= 0 {
		return t.Copies[i]
	}
	return CopyStatus{Cluster: cluster}
}

// Candidate is one policy's part in the claim.
type Candidate struct {
	Policy      Ref `json:"policy"`
	Specificity int `json:"specificity"`
	// AnyKind is set if it selects the template only by labels on objects of any kind. Rules then see a specificity of 0.5.
	AnyKind bool     `json:"anyKind,omitempty"`
	Claim   *Verdict `json:"claim"`
	// Preempt is set if it outranked a holder, and says whether it took the template.
	Preempt *Verdict `json:"preempt,omitempty"`
	// OutrankedOn is the rank key on which the holder beats it, or "name".
	OutrankedOn string `json:"outrankedOn,omitempty"`
}

// Presence is where a template stands with a cluster after the plan.
type Presence string

// A template is in the clusters whose presence is Placed, Stays or Required. One that is Evicted, NotChosen or has NoShare may still have a leaving copy.
const (
	Placed        Presence = "placed"     // place says yes
	Stays         Presence = "kept"       // it is there, and neither place nor evict says yes
	Required      Presence = "required"   // it is there only because another object needs it
	Evicted       Presence = "evicted"    // it was there, and evict says yes
	NoShare       Presence = "no-share"   // place says yes, but none of the divided replicas fall to it
	NotChosen     Presence = "not-chosen" // place says yes, but affinities or spread constraints take others
	BeingUnjoined Presence = "leaving"    // the cluster is being unjoined
	Retired       Presence = "retired"    // it was deleted, and its copy waits for that change to reach the cluster
	Absent        Presence = "absent"
)

// ClusterTrace is one cluster's part in the placement.
type ClusterTrace struct {
	Name      string   `json:"name"`
	Presence  Presence `json:"presence"`
	Selected  bool     `json:"selected"`
	Tolerated bool     `json:"tolerated"`
	Ready     bool     `json:"ready"`
	Place     *Verdict `json:"place,omitempty"`
	Evict     *Verdict `json:"evict,omitempty"`
	// Stranded is set if evict would say yes, were there a cluster to take this one's place.
	Stranded bool `json:"stranded,omitempty"`
	// LacksRoom is set by the plan that gives the template to a cluster into which its pods do not all fit.
	LacksRoom bool `json:"lacksRoom,omitempty"`
	// NotChosen says why, for that Presence.
	NotChosen string `json:"notChosen,omitempty"`
	// Dispatch is asked if the manifest would change. While the change is held, HeldFor says for what. Released is set by the plan that ends that.
	Dispatch *Verdict `json:"dispatch,omitempty"`
	HeldFor  string   `json:"heldFor,omitempty"`
	// Held is the manifest that is held back, or nil.
	Held map[string]any `json:"-"`
	// Retire is asked of the copy of a deleted template. While that stays, HeldFor says for what.
	Retire *Verdict `json:"retire,omitempty"`
	// Shrink is asked of a share that falls in a move. While the cluster keeps its count, ShrinkWaitsFor says for what.
	Shrink         *Verdict `json:"shrink,omitempty"`
	ShrinkWaitsFor string   `json:"shrinkWaitsFor,omitempty"`
	// Expedite is set for a first copy that has gone out though dispatch said no.
	Expedite *Verdict `json:"expedite,omitempty"`
	Released bool     `json:"-"`
	// Since is when the copy began to leave, or the rollout that holds it last advanced. Due is when time may change an answer.
	Since time.Time `json:"since,omitzero"`
	Due   time.Time `json:"due,omitzero"`
	// Purge is asked of a copy that is leaving. While that stays, WaitsFor says for what.
	Purge    *Verdict `json:"purge,omitempty"`
	WaitsFor string   `json:"waitsFor,omitempty"`
	// Unconfirmed are the clusters from which its eviction, its purge or its change waits for fresh news. The rules allow the step.
	Unconfirmed []string `json:"-"`
	// Suspended is set for a leaving copy in a cluster to which dispatching is suspended.
	Suspended bool `json:"-"`
	// Replicas is nil for a template without a replica count.
	Replicas *int32 `json:"replicas,omitempty"`
	// Pruned are the fields that prune and omit rules have left out.
	Pruned []Edit `json:"pruned,omitempty"`
	// Overrides are the override policies that have something for the cluster, and whether each may apply.
	Overrides []OverrideVerdict `json:"overrides,omitempty"`
	// Set are the values that overrides and set rules gave.
	Set []Edit `json:"set,omitempty"`
	// Manifest is what they are in. It is nil if there are none.
	Manifest map[string]any `json:"-"`
	// Needs is what the manifest depends on.
	Needs []Need `json:"needs,omitempty"`
	// Unrendered is why the cluster's manifest could not be made or stored. Its copy stays as it is.
	Unrendered *Problem `json:"unrendered,omitempty"`
	// RenderFailure is set if that is because a rule has failed.
	RenderFailure *RuleError `json:"-"`
}

// OverrideVerdict says whether an override policy may change a template.
type OverrideVerdict struct {
	Policy   Ref      `json:"policy"`
	Override *Verdict `json:"override"`
}

// Present reports whether the template is in the cluster.
func (c ClusterTrace) Present() bool {
	return c.Presence == Placed || c.Presence == Stays || c.Presence == Required
}

// AwaitsReplacement reports whether a copy is leaving, and would not go even if its cluster were ready.
func (c ClusterTrace) AwaitsReplacement() bool {
	return c.WaitsFor != "" && (c.Ready || c.Purge == nil || c.Purge.Allowed == nil)
}

// Hold says what a held change waits for, and by which rules.
func (c ClusterTrace) Hold() string {
	if c.Dispatch == nil && c.Retire == nil {
		return "the change waits for " + c.HeldFor
	}
	return "the change waits for " + c.HeldFor + c.Until() + " (" + c.HeldBy() + ")"
}

// HeldBy gives the action that holds a change back, and its verdict.
func (c ClusterTrace) HeldBy() string {
	if c.Retire != nil {
		return "retire: " + c.Retire.String()
	}
	return "dispatch: " + c.Dispatch.String()
}

// Until is a clause about Due, or empty.
func (c ClusterTrace) Until() string {
	if c.Due.IsZero() {
		return ""
	}
	return ", at least until " + c.Due.Format(time.RFC3339)
}

// Obstacle says why place did not say yes.
func (c ClusterTrace) Obstacle() string {
	switch {
	case c.Presence == BeingUnjoined:
		return "the cluster is being unjoined"
	case c.Place != nil && len(c.Place.Denied) > 0:
		return "place is " + c.Place.String()
	case !c.Selected:
		return "the cluster is not selected"
	case !c.Tolerated:
		return "a taint is not tolerated"
	case !c.Ready:
		return "the cluster is not ready"
	}
	return "no place rule allows it"
}

// Dependant is an object that needs another in some clusters, and what the claim rules say to that. Only a denial counts.
type Dependant struct {
	Object   Ref      `json:"object"`
	Clusters []string `json:"clusters"`
	Denied   []string `json:"denied,omitempty"`
}

// CopyStatus is how a template is doing in one cluster.
type CopyStatus struct {
	Cluster string `json:"cluster"`
	// Leaving is set for a copy that is frozen until the purge rules let it go.
	Leaving bool `json:"leaving,omitempty"`
	// Applied is set if the member holds what the template, the overrides and the rules now make of it.
	Applied bool `json:"applied"`
	// Health is Healthy or Unhealthy as the rules say, or Unknown if the copy is not applied, its cluster is not ready, or a rule failed.
	Health string `json:"health"`
	// State is Health, but for an unhealthy copy Progressing, Paused or Failed. While a change is held back, it is that of the version that is there.
	State string `json:"state"`
	// Serving is how many of its replicas work.
	Serving int32 `json:"serving"`
	// Problem is why it is Unknown, and Rules are those that decided otherwise.
	Problem *Problem `json:"problem,omitempty"`
	Rules   []string `json:"rules,omitempty"`
	// Reason and Message are what those rules give.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Pod is set for an unhealthy copy, once the member has been found to have one that does not run.
	Pod *PodTrouble `json:"pod,omitempty"`
	// Since is when the member's verdict or manifest last changed.
	Since time.Time `json:"since,omitzero"`
	// Stage is the cluster's, under a policy that has stages.
	Stage *Stage `json:"stage,omitempty"`
	// HeldHealth is set while a change is held back from the cluster. It is the health of the version that is there.
	HeldHealth string `json:"heldHealth,omitempty"`
	// Replicas is the count that the copy asks for, if it has one.
	Replicas *int32 `json:"replicas,omitempty"`
	// Data are the first of the claims and volumes that the copy is, owns or mounts.
	Data []Data `json:"data,omitempty"`
	// DataUnknown is set if there may be more, because the member does not tell.
	DataUnknown bool `json:"dataUnknown,omitempty"`
	// Finished is set if it has done its work, and is only the record of that.
	Finished bool `json:"-"`
	// Failure is the healthy rule that has failed on it.
	Failure *RuleError `json:"-"`
	// Reports is set if it has a status, or a dry run assumes that it gets one.
	Reports bool `json:"-"`
	// Stale is set if the rules say that its status is about an earlier spec.
	Stale bool `json:"-"`
	// Generation and Status are the copy's, as last reported.
	Generation int64          `json:"-"`
	Status     map[string]any `json:"-"`
}

// Word returns how the copy is doing, as people are told.
func (c CopyStatus) Word() string { return HealthWord(c.Health, c.State) }

// HealthWord returns a health in lower case, or the state of what is unhealthy without having failed.
func HealthWord(health, state string) string {
	if health == workapi.Unhealthy && (state == rules.ReasonProgressing || state == rules.ReasonPaused) {
		return strings.ToLower(state)
	}
	return strings.ToLower(health)
}

// Stage is a cluster's place in a rollout. Name has the label that gives it.
type Stage struct {
	Number int    `json:"number"`
	Name   string `json:"name"`
	// Value is that of the label, or empty.
	Value string `json:"-"`
}

// Decision is one rule's say in a plan.
type Decision struct {
	Action rules.Action
	Rule   string
}

// Decisions returns each time that a rule decided or edited something, for the metrics. A new verdict has to be added here.
func (t *Trace) Decisions() []Decision {
	var all []Decision
	for _, c := range t.Candidates {
		all = slices.Concat(all, Decided(rules.Claim, c.Claim), Decided(rules.Preempt, c.Preempt))
	}
	all = slices.Concat(all, Edited(t.Cleaned), Decided(rules.Activate, t.Activate), Decided(rules.Schedule, t.Schedule), Decided(rules.Divide, t.Divide))
	for _, m := range t.NoEdits {
		all = append(all, Decided(rules.Edit, &Verdict{Denied: m.Rules})...)
	}
	for _, c := range t.Clusters {
		all = append(all, slices.Concat(Decided(rules.Place, c.Place), Decided(rules.Evict, c.Evict), Decided(rules.Purge, c.Purge), Decided(rules.Shrink, c.Shrink))...)
		all = append(all, slices.Concat(Edited(c.Pruned), Edited(c.Set), Decided(rules.Dispatch, c.Dispatch), Decided(rules.Expedite, c.Expedite))...)
		all = append(all, Decided(rules.Retire, c.Retire)...)
		for _, o := range c.Overrides {
			all = append(all, Decided(rules.Override, o.Override)...)
		}
	}
	for _, d := range []Decision{{rules.Prefer, t.PreferRule}, {rules.Application, t.ApplicationRule}, {rules.Scales, t.ScalesRule}} {
		if d.Rule != "" {
			all = append(all, d)
		}
	}
	return slices.Concat(all, Decided(rules.Bundle, t.Bundle), Edited(t.Gathered))
}

// Decided returns the decisions behind a verdict.
func Decided(action rules.Action, v *Verdict) (all []Decision) {
	for _, rule := range v.Rules() {
		all = append(all, Decision{action, rule})
	}
	return all
}

// Edited returns the decisions behind edits.
func Edited(edits []Edit) (all []Decision) {
	for _, edit := range edits {
		if !edit.ByOverride { // There is no bound on the names of policies.
			all = append(all, Decision{edit.Action, edit.Rule})
		}
	}
	return all
}
