// Package preview answers two questions about a fleet by settling it in memory:
// why an object is where it is ([Fleet.Explain]), and what a change of rules or
// manifests would do ([Fleet.Diff]). It decides nothing itself: it reads the
// planner's traces, and compares the worlds that plans lead to.
//
// Deprecated: Only Tenure's own packages need this.
package preview

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/served"
)

// Fleet is a hub and its members at one moment.
type Fleet struct {
	// Rules are those in force.
	Rules *engine.Engine
	// Objects are by cluster, [dryrun.Hub] among them. A member that is not
	// in the map is taken to hold just what its Works have applied.
	Objects map[string][]*unstructured.Unstructured
	// Served is set for a live hub.
	Served served.Kinds
}

// world returns the fleet under some rules, with manifests applied to its hub.
func (f Fleet) world(e *engine.Engine, manifests ...*unstructured.Unstructured) (*dryrun.World, error) {
	objects := maps.Clone(f.Objects)
	objects[dryrun.Hub] = slices.Concat(objects[dryrun.Hub], manifests)
	w, err := dryrun.New(e, objects)
	if err == nil {
		w.Serve(f.Served)
	}
	return w, err
}

// withAllMembers writes out what is assumed of members, so that retain and delete rules are asked about them too.
func (f Fleet) withAllMembers() (Fleet, error) {
	w, err := f.world(f.Rules)
	if err != nil {
		return f, err
	}
	f.Objects = maps.Clone(f.Objects)
	for _, member := range w.Clusters() {
		if _, described := f.Objects[member]; !described {
			f.Objects[member] = w.List(member)
		}
	}
	return f, nil
}

// HasBindings reports whether anything has been propagated, which tells a dump from plain manifests.
func (f Fleet) HasBindings() bool {
	return slices.ContainsFunc(f.Objects[dryrun.Hub], func(object *unstructured.Unstructured) bool {
		return object.GroupVersionKind().Group == bindingapi.GroupVersion.Group
	})
}

// Running returns the fleet once its manifests have been propagated. What members
// were said to hold stands, as if they had changed it since, unless it was taken over.
func (f Fleet) Running() (Fleet, error) {
	w, err := f.world(f.Rules)
	if err == nil {
		_, err = w.Settle()
	}
	if err != nil {
		return f, err
	}
	objects := map[string][]*unstructured.Unstructured{dryrun.Hub: w.List(dryrun.Hub)}
	for _, member := range w.Clusters() {
		held := map[engine.Ref]*unstructured.Unstructured{}
		for _, object := range w.List(member) {
			held[engine.RefOf(object)] = object
		}
		for _, given := range f.Objects[member] {
			ref := engine.RefOf(given)
			if takenOver := standingOf(given) == unowned && standingOf(held[ref]) == owned; !takenOver {
				held[ref] = given
			}
		}
		objects[member] = slices.SortedFunc(maps.Values(held), func(a, b *unstructured.Unstructured) int {
			return engine.RefOf(a).Compare(engine.RefOf(b))
		})
	}
	f.Objects = objects
	return f, nil
}

// holderOf goes by the marks where a rule has failed, since the claim then stays as it is.
func holderOf(a *dryrun.Account) *engine.Ref {
	if len(a.Errors) > 0 && a.After != nil {
		if named := engine.NamedPolicies(a.After); len(named) > 0 {
			return &named[0]
		}
	}
	return a.Trace.Holder
}

// clustersOf returns the clusters that the accounts speak of.
func clustersOf(accounts ...*dryrun.Account) []string {
	var names []string
	for _, a := range accounts {
		for _, c := range a.Trace.Clusters {
			names = append(names, c.Name)
		}
		for _, c := range a.Copies {
			names = append(names, c.Cluster)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
