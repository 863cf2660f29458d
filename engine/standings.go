package engine

import (
	"slices"

	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/contents"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/status"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

func one(holds bool) int32 {
	if holds {
		return 1
	}
	return 0
}

// standings returns how the copies are doing, as their application counts them. There is one for each.
func (s subject) standings(copies []*model.Copy, hashes map[string]string) []application.Standing {
	makesClaims := contents.MakesClaims(s.Template.Object)
	all := make([]application.Standing, len(copies))
	for i, reported := range status.Of(copies) {
		c := copies[i]
		standing := application.Standing{Cluster: c.Name()}
		switch {
		case c.Leaving():
			standing.Leaving = one(c.Phase == model.PhaseLeaving)
			standing.Replaced = one(c.Phase == model.PhaseLeaving && c.Replaced)
			standing.Running = one(s.hasPods && c.Work != nil)
		case c.Finished && !c.Placed: // It is only the record of a run, and must not keep its application there.
		default:
			standing.Tally = application.Tally{
				Copies: 1, Members: 1, Applied: one(reported.Applied), Healthy: one(reported.Health == workapi.Healthy || s.waitsByDesign(reported)),
				Held: one(c.Phase == model.PhaseHeld), Failed: one(c.HasFailed),
				Unhealthy: one(reported.Health == workapi.Unhealthy && !s.waitsByDesign(reported)), Unrendered: one(c.Unrendered != nil),
				Data:  one(len(reported.Data) > 0 || reported.DataUnknown || makesClaims),
				Bound: one(c.Bound), Pods: ptr.Deref(c.Share, 0),
			}
			standing.Since = reported.Since
			standing.Content = hashes[c.Name()]
			standing.Begins = c.Begins
		}
		all[i] = standing
	}
	return all
}

// waitsByDesign is true of a paused copy without pods, such as a claim that nothing mounts yet. It runs nothing that could fail.
func (s subject) waitsByDesign(c model.CopyStatus) bool {
	return !s.hasPods && c.Health == workapi.Unhealthy && c.State == rules.ReasonPaused
}

// allStandings adds what the placement knows, also of clusters without a copy.
func (d delivery) allStandings(copies []*model.Copy) []application.Standing {
	all := d.standings(copies, d.contents)
	placed := model.Traces(d.placement.Clusters)
	for i, standing := range all {
		if standing.Bound > 0 && d.isStuck(placed[standing.Cluster]) {
			all[i].Stuck = 1
		}
	}
	index := map[string]int{}
	for i, standing := range all {
		index[standing.Cluster] = i
	}
	in := func(cluster string) *application.Standing {
		if _, known := index[cluster]; !known {
			index[cluster] = len(all)
			all = append(all, application.Standing{Cluster: cluster})
		}
		return &all[index[cluster]]
	}
	for cluster, reasons := range d.placement.LeftFor {
		in(cluster).LeftFor = reasons
	}
	for _, cluster := range d.placement.Barred {
		in(cluster).Barred = 1
	}
	for _, w := range d.works.Own {
		if d.hasPods && record.IsWithdrawn(w) && !model.KeepsRunning(w) {
			in(model.ClusterOf(w)).Running = 1
		}
	}
	return all
}

// isStuck reports whether the template stays in a cluster only because it cannot leave.
func (d delivery) isStuck(c *model.ClusterTrace) bool {
	unwanted := c.Place != nil && c.Place.Denied != nil || c.Stranded || c.Unconfirmed != nil
	return d.placement.Pinned == nil && (d.placement.Problem != nil || c.Presence == model.Stays && unwanted)
}

// contentsOf hashes what the template makes for each cluster, whatever the replica count. Only stages need that.
// A copy that waits for a retired one to go has no Body yet, so it is rendered here.
func (d delivery) contentsOf(present []*model.Copy, r renderer) map[string]string {
	hashes := map[string]string{}
	for _, c := range present {
		if c.Retired != nil && c.Phase == model.PhaseWanted {
			scratch := *c
			c.Edits.Manifest = r.fill(&scratch, ptr.Deref(c.Share, 0), c.Bound).Manifest
		}
		if d.stages != nil && c.Edits.Manifest != nil {
			hashes[c.Name()] = d.contentOf(c)
		}
	}
	return hashes
}

func (d delivery) contentOf(c *model.Copy) string {
	if !d.Ref.IsSecret() {
		return tree.Hash(d.withoutCount(c.Edits.Manifest))
	}
	// The hash ends up in an approval, and must not let a value be guessed. So it is of what the values come from.
	sources := []any{d.Template.GetUID(), d.Template.GetResourceVersion()}
	for _, verdict := range c.Edits.Overrides {
		sources = append(sources, d.Overrides.Get(verdict.Policy).Version())
	}
	if slices.ContainsFunc(c.Edits.Set, func(e model.Edit) bool { return !e.ByOverride }) {
		sources = append(sources, d.engine.Rules().Revision())
	}
	return tree.Hash(sources, slicesx.Map(c.Edits.Pruned, func(e model.Edit) string { return e.Path }))
}

func (d delivery) withoutCount(manifest map[string]any) map[string]any {
	if d.replicasAt == nil {
		return manifest
	}
	return fieldpath.Remove(manifest, d.replicasAt)
}

// takeBack returns the writes that give the template the retired Works which hold just what it makes.
// A rollback makes again what a failed release has deleted, and the stages that never lost it must not lose it then.
func (d delivery) takeBack(present []*model.Copy) (writes []model.Write) {
	for _, c := range present {
		if c.Retired == nil || c.Edits.Manifest == nil || record.OfWork(c.Retired).Finished {
			continue
		}
		stored, err := model.Manifest(c.Retired)
		if err != nil {
			continue
		}
		old, wanted := model.WithoutOwnership(stored.Object), model.WithoutOwnership(c.Edits.Manifest)
		if tree.SameJSON(tree.Encode(d.withoutCount(old)), tree.Encode(d.withoutCount(wanted))) {
			writes = append(writes, d.works.TakeBack(c.Retired))
		}
	}
	return writes
}
