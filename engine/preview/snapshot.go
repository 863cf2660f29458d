package preview

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// Snapshot is what one fleet has of one template. Two that are compared must have the same parts filled in.
type Snapshot struct {
	// Holder is the policy that claims the template, or nil.
	Holder *model.Ref
	// Shares are where its own policy places it.
	Shares []Share
	// Copies are by cluster. There are none if only the hub was looked at.
	Copies map[string]CopyState
}

// Share is a cluster, and its replicas if the object has any.
type Share struct {
	Cluster  string `json:"cluster"`
	Replicas int32  `json:"replicas,omitempty"`
}

// CopyState is what one member has of a template.
type CopyState struct {
	// Object is the member's, and need not be a copy. It is nil if there is none, and so is Work.
	Object *unstructured.Unstructured
	Work   *workapi.Work
	// Problem is why the member does not have what it should.
	Problem *model.Problem
	// Removal is set if the dry run has deleted the copy, replaced it or let it go on the way to this state.
	Removal dryrun.Effect
}

func (s Snapshot) placedIn(cluster string) bool {
	return slices.ContainsFunc(s.Shares, func(share Share) bool { return share.Cluster == cluster })
}

// asPlanned returns the hub's part of a snapshot, as a plan wants it.
func asPlanned(t model.Trace) Snapshot {
	s := Snapshot{Holder: t.Holder}
	for _, c := range t.Clusters {
		if c.Present() && c.Presence != model.Required {
			s.Shares = append(s.Shares, Share{c.Name, ptr.Deref(c.Replicas, 0)})
		}
	}
	return s
}

// asStored returns the hub's part of a snapshot, as it is before a plan is carried out.
func asStored(p dryrun.Planned) Snapshot {
	s := Snapshot{Holder: p.Plan.Trace.Previous}
	if b := bindingOf(p); b != nil {
		s.Shares = sharesIn(b)
	}
	return s
}

func sharesIn(b *bindingapi.ResourceBinding) []Share { return sharesOf(b.Spec.Clusters) }

func sharesOf(targets []bindingapi.TargetCluster) []Share {
	return slicesx.Map(targets, func(t bindingapi.TargetCluster) Share { return Share{t.Name, t.Replicas} })
}

// Settling returns a template's holder and copies before a world was settled, and after.
// The world no longer has the Works from before, so earlierWork looks them up by cluster.
func Settling(w *dryrun.World, a *dryrun.Account, earlierWork func(cluster string) *workapi.Work) (before, after Snapshot) {
	before = Snapshot{Holder: a.Trace.Previous, Copies: map[string]CopyState{}}
	after = Snapshot{Holder: holderOf(a), Copies: map[string]CopyState{}}
	works := byCluster(w.Works(a.Ref))
	for _, c := range a.Copies {
		before.Copies[c.Cluster] = CopyState{Object: c.Before, Work: earlierWork(c.Cluster)}
		after.Copies[c.Cluster] = CopyState{Object: c.After, Work: works[c.Cluster], Problem: c.Problem, Removal: removalOf(*c)}
	}
	return before, after
}

func removalOf(c dryrun.Copy) dryrun.Effect {
	switch c.Effect {
	case dryrun.Deleted, dryrun.Replaced, dryrun.LetGo:
		return c.Effect
	}
	return ""
}
