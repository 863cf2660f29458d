package dispatch

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/tree"
)

// heldBody returns what a copy's Work has, but with the replica count that is wanted. It returns false if that is no less than its Body.
// A copy without a Work gets none.
func (d *dispatcher) heldBody(c *model.Copy) (_ model.Body, holdsBack bool) {
	if c.Work == nil {
		return model.Body{}, true
	}
	stored, err := model.Manifest(c.Work)
	if err != nil || c.Body.Manifest == nil {
		return c.Body, false
	}
	old := model.WithoutOwnership(stored.Object)
	wanted := model.WithoutOwnership(c.Body.Manifest)
	if at := d.ReplicasAt; at != nil && c.Share != nil {
		count, has := at.Get(wanted)
		_, had := at.Get(old)
		// A count that nobody wrote is left out while it is the total. The old manifest has it from then on.
		if !has {
			count = int64(*c.Share)
		}
		// One that an override has removed is part of the change. No set rule has seen the share, which may be above a cap.
		removed := slices.ContainsFunc(c.Edits.Set, func(e model.Edit) bool { return e.Location.Equal(at) })
		if has || had && !removed {
			old = tree.With(old, at, count)
			wanted = tree.With(wanted, at, count)
		}
	}
	if tree.SameJSON(tree.Encode(old), tree.Encode(wanted)) {
		return c.Body, false
	}
	r := record.OfWork(c.Work)
	return model.Body{Manifest: old, Needs: r.Needs, Rendering: r.Rendering}, true
}

// keepCounts lets no share shrink while replicas wait in a held cluster that has no copy yet, and so run nowhere.
func (d *dispatcher) keepCounts(held []string) {
	isHeld := sets.New(held...)
	hasIdleReplicas := func(c *model.Copy) bool {
		return isHeld.Has(c.Name()) && c.Work == nil && c.Share != nil && *c.Share > 0 && *c.Share < d.Replicas
	}
	if !slices.ContainsFunc(d.Copies, hasIdleReplicas) {
		return
	}
	for _, c := range d.Copies {
		had, _ := model.CountOf(c.Work, d.ReplicasAt)
		if wanted, has := model.CountIn(c.Body.Manifest, d.ReplicasAt); has && wanted < had {
			c.Body.Manifest = tree.With(c.Body.Manifest, d.ReplicasAt, int64(had))
			d.Draft(c)
		}
	}
}
