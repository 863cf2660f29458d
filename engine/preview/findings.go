package preview

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules/fieldpath"
)

// maxSamples is for each tally.
const maxSamples = 3

// heading names a tally of [facts.Effect].
type heading int

const (
	deleted heading = iota
	evicted
	created
	changed
	reconfigured
	restarted
	emptied
	replicasLost
	sent
	unclaimed
	failing
	untried
)

func (h heading) in(e *facts.Effect) *facts.Tally {
	return [...]*facts.Tally{
		deleted: &e.Deleted, evicted: &e.Evicted, created: &e.Created, changed: &e.Changed, reconfigured: &e.Reconfigured, restarted: &e.Restarted,
		emptied: &e.Emptied, replicasLost: &e.ReplicasLost, sent: &e.Sent, unclaimed: &e.Unclaimed, failing: &e.Failing, untried: &e.Untried,
	}[h]
}

// finding is one thing that an edit of the rules does to a copy or, without a cluster, to a template.
type finding struct {
	heading heading
	cluster string
	count   int64
}

// findings are by template.
type findings map[model.Ref][]finding

func (f findings) compare(without, with *outcome) {
	for ref, a := range with.accounts {
		if isEventful(a) {
			f.add(ref, templateFindings(without.side(ref), with.side(ref))...)
		}
	}
}

// isEventful reports whether anything was written, or some rule has failed. Without that, there is nothing to find.
func isEventful(a *dryrun.Account) bool {
	return a.Changed() || len(a.Errors)+len(a.Trace.Failures) > 0
}

// add passes over what is known already.
func (f findings) add(ref model.Ref, more ...finding) {
	earlier := f[ref]
	for _, one := range more {
		if !slices.ContainsFunc(earlier, func(known finding) bool { return known.heading == one.heading && known.cluster == one.cluster }) {
			f[ref] = append(f[ref], one)
		}
	}
}

// templateFindings returns what happens to a template only with the edit.
func templateFindings(without, with side) (found []finding) {
	if slices.ContainsFunc(with.failures(), func(failure *model.RuleError) bool { return !without.fails(failure) }) {
		found = append(found, finding{failing, "", 1})
	}
	before, after := snapshots(without, with)
	before.Shares = without.boundShares()
	after.Shares = with.boundShares()
	delta := Comparer{}.Compare(before, after)
	for _, d := range delta.Copies {
		settled := cmp.Or(with.Copy(d.Cluster), &dryrun.Copy{Effect: dryrun.Unchanged, Before: d.After.Object})
		wouldStay := standingOf(settled.Before) == owned && standingOf(d.Before.Object) == owned
		if wouldStay && (delta.Leaves(d.Cluster) || d.Fate == FateLetGo) {
			found = append(found, finding{evicted, d.Cluster, 1})
		}
		// The two sides also differ where the edit only keeps something from happening, or shapes a copy that is made in any case.
		madeAnyway := settled.Before == nil && d.Before.Object != nil
		if settled.Effect != dryrun.Unchanged && !madeAnyway {
			found = append(found, copyFindings(d, without)...)
		}
	}
	// A claim may wait for the template's next edit, or for a cluster.
	claimed := before.Holder == nil && after.Holder != nil
	keptOnHub := len(without.works) == 0 && len(without.failures()) == 0
	if keptOnHub && (claimed || slices.ContainsFunc(found, func(f finding) bool { return f.heading == created })) {
		found = append(found, finding{sent, "", 1})
	}
	if before.Holder != nil && after.Holder == nil && len(after.Shares) > 0 {
		found = append(found, finding{unclaimed, "", 1})
	}
	return found
}

// boundShares are those that the binding has in the end. A trace has none where a rule has failed.
func (s side) boundShares() (shares []Share) {
	for _, b := range s.world.Records(s.Ref).Bindings {
		shares = append(shares, sharesIn(b)...)
	}
	return shares
}

// copyFindings goes by what the rules in force know of the kind, so an edit cannot hide its effect by changing that.
func copyFindings(d CopyDelta, without side) (found []finding) {
	note := func(h heading, count int64) {
		if count > 0 {
			found = append(found, finding{h, d.Cluster, count})
		}
	}
	noteIf := func(h heading, test func(fieldpath.Location) bool) {
		if slices.ContainsFunc(d.Fields, test) {
			note(h, 1)
		}
	}
	inForce, before, after := without.world.Rules(), d.Before.Object, d.After.Object
	if d.Fate == FateDeleted || d.Removal == dryrun.Replaced {
		note(deleted, 1)
	}
	if d.Fate == FateCreated || d.Fate == FateTakenOver || d.Removal == dryrun.Replaced {
		note(created, 1)
	}
	if d.Fate == FateChanged {
		note(changed, 1)
		noteIf(reconfigured, isContent)
		noteIf(emptied, func(at fieldpath.Location) bool {
			return isContent(at) && !hollow(before.Object[at[0].Key]) && hollow(after.Object[at[0].Key])
		})
	}
	hasOtherContent := d.Fate == FateChanged && slices.ContainsFunc(d.Fields, isContent)
	if hasOtherContent {
		pods := inForce.PodTemplates(before)
		noteIf(restarted, func(at fieldpath.Location) bool { return slices.ContainsFunc(pods, at.Overlaps) })
	}
	if hasOtherContent || d.Fate == FateDeleted {
		at := inForce.ReplicasAt(before)
		note(replicasLost, replicasOf(before, at)-replicasOf(after, at))
	}
	return found
}

// isContent reports whether a place is anything but labels and annotations.
func isContent(at fieldpath.Location) bool {
	return !at.Under("metadata", "labels") && !at.Under("metadata", "annotations")
}

// replicasOf takes a count that is left out for 1, as Kubernetes does.
func replicasOf(object *unstructured.Unstructured, at fieldpath.Location) int64 {
	if object == nil || at == nil {
		return 0
	}
	if count, found := model.CountIn(object.Object, at); found {
		return int64(count)
	}
	return 1
}

// effect adds the findings up.
func (f findings) effect() (e facts.Effect) {
	for _, ref := range slices.SortedFunc(maps.Keys(f), model.Ref.Compare) {
		slices.SortStableFunc(f[ref], func(a, b finding) int { return cmp.Compare(a.cluster, b.cluster) })
		for _, one := range f[ref] {
			t := one.heading.in(&e)
			t.Count += one.count
			t.Kinds = withName(t.Kinds, ref.Kind)
			t.Namespaces = withName(t.Namespaces, ref.Namespace)
			if one.cluster != "" {
				t.Clusters = withName(t.Clusters, one.cluster)
			}
			if len(t.Samples) < maxSamples {
				t.Samples = append(t.Samples, facts.Sample{APIGroup: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Cluster: one.cluster})
			}
		}
	}
	return e
}

// withName keeps the names in order, each once.
func withName(names []string, name string) []string {
	if i, found := slices.BinarySearch(names, name); !found {
		return slices.Insert(names, i, name)
	}
	return names
}
