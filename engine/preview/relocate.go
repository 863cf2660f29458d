package preview

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// Relocation is what a drain or a rebalancing does to one object.
type Relocation struct {
	Object model.Ref `json:"object"`
	From   []Share   `json:"from,omitempty"`
	To     []Share   `json:"to,omitempty"`
	// With is set for a dependency, which goes where that object does.
	With *model.Ref `json:"with,omitempty"`
	// Stays is why it does not move. Else WaitsFor is what the move has yet to see, and is empty once it is over.
	Stays    string `json:"stays,omitempty"`
	WaitsFor string `json:"waitsFor,omitempty"`
	// Data are the claims and volumes that it has in the cluster which is drained. They stay there, whether or not it does.
	Data []model.Data `json:"data,omitempty"`

	// Binding is the object's.
	Binding model.Ref `json:"-"`
	healthy bool      // beforehand
}

const waitsForController = "the controller to act"

func bindingOf(p dryrun.Planned) *bindingapi.ResourceBinding {
	return slicesx.Find(p.State.Bindings, func(b *bindingapi.ResourceBinding) bool { return b.Name == p.Plan.Trace.Binding })
}

func patchSpec(w *dryrun.World, object *unstructured.Unstructured, field string, value any) error {
	patch := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{field: value}}}
	patch.SetGroupVersionKind(object.GroupVersionKind())
	patch.SetNamespace(object.GetNamespace())
	patch.SetName(object.GetName())
	return w.Patch(dryrun.Hub, patch, "tenure-cli")
}

// Rebalance returns the objects of a scope that move if they are chosen and divided afresh, and those named in it that cannot be.
func (f Fleet) Rebalance(scope Scope) ([]Relocation, error) {
	w, err := f.hubWorld("")
	if err != nil {
		return nil, err
	}
	for _, ref := range scope.Objects {
		if p := w.Plan(ref); p.State.Template == nil {
			return nil, fmt.Errorf("there is no %s", ref)
		} else if p.Failure != nil {
			return nil, p.Failure
		} else if p.Plan.Trace.Holder == nil {
			return nil, fmt.Errorf("no policy claims %s, so it has no placement to follow", ref)
		}
	}
	// Any time will do that is later than all that a binding has been given.
	trigger := metav1.NewTime(time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)).ToUnstructured()
	return relocations(w, scope.subjects(w), func(all []Relocation) (err error) {
		for _, r := range all {
			err = cmp.Or(err, patchSpec(w, w.Get(dryrun.Hub, r.Binding), "rescheduleTriggeredAt", trigger))
		}
		return err
	})
}

// relocations plans the templates before an edit and after it, and returns those whose clusters or shares differ.
func relocations(w *dryrun.World, refs []model.Ref, edit func([]Relocation) error) ([]Relocation, error) {
	var placed []Relocation
	before := map[model.Ref]Snapshot{}
	for _, ref := range refs {
		p := w.Plan(ref)
		if p.Plan == nil || p.Plan.Trace.Holder == nil || bindingOf(p) == nil {
			continue
		}
		before[ref] = asPlanned(p.Plan.Trace)
		placed = append(placed, Relocation{
			Object:  ref,
			Binding: model.BindingRef(ref.Namespace, p.Plan.Trace.Binding),
			healthy: statusOf(p, "").Health == workapi.Healthy,
		})
	}
	if err := edit(placed); err != nil {
		return nil, err
	}
	moving := placed[:0]
	for _, r := range placed {
		var after Snapshot
		if p := w.Plan(r.Object); p.Failure != nil {
			r.Stays = p.Failure.Error()
		} else {
			after = asPlanned(p.Plan.Trace)
			r.WaitsFor = waitsForController
		}
		delta := Comparer{}.Compare(before[r.Object], after)
		if delta.Moves() {
			r.From = delta.Before.Shares
			r.To = delta.After.Shares
			moving = append(moving, r)
		}
	}
	return moving, nil
}

// Follow returns the relocations, each with what it waits for now.
func (f Fleet) Follow(all []Relocation) ([]Relocation, error) {
	return f.follow(all, Relocation.waitsFor)
}

// FollowStart is [Fleet.Follow] for relocations that count as over once the controller has begun them.
func (f Fleet) FollowStart(all []Relocation) ([]Relocation, error) {
	return f.follow(all, Relocation.waitsToStart)
}

func (f Fleet) follow(all []Relocation, waitsFor func(Relocation, dryrun.Planned) string) ([]Relocation, error) {
	w, err := f.hubWorld("")
	if err != nil {
		return nil, err
	}
	return slicesx.Map(all, func(r Relocation) Relocation {
		if r.Stays == "" {
			r.WaitsFor = waitsFor(r, w.Plan(r.Object))
		}
		return r
	}), nil
}

func (Relocation) waitsToStart(p dryrun.Planned) string {
	switch {
	case p.Failure != nil:
		return "the rule " + p.Failure.Rule + " to stop failing"
	case slices.ContainsFunc(p.Plan.Writes, func(w model.Write) bool { return w.Verb != model.PatchStatus }):
		return waitsForController
	}
	return ""
}

// waitsFor asks for health only of an object that had it.
func (r Relocation) waitsFor(p dryrun.Planned) string {
	if waitsFor := r.waitsToStart(p); waitsFor != "" {
		return waitsFor
	}
	for _, c := range p.Plan.Trace.Copies {
		switch {
		case c.Leaving:
			if in := p.Plan.Trace.Cluster(c.Cluster); in.AwaitsReplacement() {
				return in.WaitsFor
			}
		case r.healthy && c.Health != workapi.Healthy && c.HeldHealth != workapi.Healthy:
			return "the object to be healthy in " + c.Cluster
		case c.Problem != nil && c.Problem.Reason == model.ReasonNotApplied:
			return "the object to be applied in " + c.Cluster
		}
	}
	for _, c := range p.Plan.Trace.Clusters {
		if c.ShrinkWaitsFor != "" {
			return c.ShrinkWaitsFor
		}
	}
	return ""
}
