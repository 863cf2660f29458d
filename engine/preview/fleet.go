// Package preview answers two questions about a fleet by settling it in memory:
// why an object is where it is ([Fleet.Explain]), and what a change of rules or
// manifests would do ([Fleet.Diff]). It decides nothing itself: it reads the
// planner's traces, and compares the worlds that plans lead to.
//
// There is one [Comparer]. It takes a [Snapshot] of a template from each of two
// fleets, and returns a [Delta]. A diff, a drain and a handover's review differ
// in where their snapshots come from, and in how they explain the result.
package preview

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/served"
	"tenure.dev/tenure/rules/source"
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
	// Now is the real time. Without it, that is just after the latest in the objects.
	Now time.Time
}

// FleetOf returns all that a world has now.
func FleetOf(w *dryrun.World) Fleet {
	f := Fleet{Rules: w.Rules(), Objects: map[string][]*unstructured.Unstructured{dryrun.Hub: w.List(dryrun.Hub)}, Now: w.Now()}
	for _, member := range w.Clusters() {
		f.Objects[member] = w.List(member)
	}
	return f
}

// world returns the fleet under some rules, with manifests applied to its hub.
func (f Fleet) world(e *engine.Engine, manifests ...*unstructured.Unstructured) (*dryrun.World, error) {
	objects := maps.Clone(f.Objects)
	objects[dryrun.Hub] = slices.Concat(objects[dryrun.Hub], manifests)
	w, err := dryrun.New(e, objects)
	if err != nil {
		return nil, err
	}
	w.Serve(f.Served)
	switch {
	case f.Now.IsZero():
	case f.Served != nil:
		w.SetTime(f.Now)
	default:
		w.SetPresent(f.Now)
	}
	return w, nil
}

// hubWorld returns the hub alone: its Works tell all that is needed, so the dry run need not make up the members' objects.
// It fails if a cluster is named that the hub lacks.
func (f Fleet) hubWorld(cluster string) (*dryrun.World, error) {
	f.Objects = map[string][]*unstructured.Unstructured{dryrun.Hub: f.Objects[dryrun.Hub]}
	var clusters []string
	for _, object := range f.Objects[dryrun.Hub] {
		if object.GroupVersionKind() == clusterapi.GroupVersion.WithKind(clusterapi.Kind) {
			f.Objects[object.GetName()] = nil
			clusters = append(clusters, object.GetName())
		}
	}
	if cluster != "" && !slices.Contains(clusters, cluster) {
		return nil, fmt.Errorf("there is no cluster %q%s", cluster, source.DidYouMean(cluster, clusters))
	}
	return f.world(f.Rules)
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
		w.FinishRollouts()
		_, err = w.Settle()
	}
	if err != nil {
		return f, err
	}
	objects := map[string][]*unstructured.Unstructured{dryrun.Hub: w.List(dryrun.Hub)}
	for _, member := range w.Clusters() {
		held := map[model.Ref]*unstructured.Unstructured{}
		for _, object := range w.List(member) {
			held[model.RefOf(object)] = object
		}
		for _, given := range f.Objects[member] {
			ref := model.RefOf(given)
			if takenOver := standingOf(given) == unowned && standingOf(held[ref]) == owned; !takenOver {
				held[ref] = given
			}
		}
		objects[member] = slices.SortedFunc(maps.Values(held), func(a, b *unstructured.Unstructured) int {
			return model.RefOf(a).Compare(model.RefOf(b))
		})
	}
	f.Objects = objects
	return f, nil
}

// Outcome returns the world once all that is under way has ended well, and an account of each template.
func (f Fleet) Outcome() (*dryrun.World, []*dryrun.Account, error) {
	w, err := f.world(f.Rules)
	if err != nil {
		return nil, nil, err
	}
	w.OutwaitOutages()
	w.FinishRollouts()
	accounts, err := w.Settle()
	return w, accounts, err
}

// holderOf goes by the marks where a rule has failed, since the claim then stays as it is.
func holderOf(a *dryrun.Account) *model.Ref {
	if len(a.Errors) > 0 && a.After != nil {
		if named := model.NamedPolicies(a.After); len(named) > 0 {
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
