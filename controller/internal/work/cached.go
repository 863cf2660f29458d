package work

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// Copies are the members' objects, as their loops have them cached. They ask no member.
type Copies struct{ dispatcher *dispatcher }

// Get returns one, or nil.
func (c Copies) Get(cluster string, ref model.Ref) *unstructured.Unstructured {
	for _, watched := range c.watched(cluster, ref.GroupKind()) {
		if item := watched.cache.Get(ref.Namespace, ref.Name); item != nil {
			object, _ := item.Object(watched.resource) // It was decoded once.
			return object
		}
	}
	return nil
}

// Loading reports whether some copy is in a member that is ready and pushed to, and has yet to be seen.
func (c Copies) Loading() bool {
	return slices.ContainsFunc(c.dispatcher.Hub.AllWorks(), func(w *workapi.Work) bool {
		cluster := c.dispatcher.Hub.Cluster(model.ClusterOf(w))
		subject, bound := model.WorkSubject(w)
		if !bound || cluster == nil || !cluster.Ready() || cluster.Object().Spec.SyncMode == clusterapi.Pull {
			return false
		}
		loaded := func(watched *copies) bool { return watched.cache.HasSynced() || watched.cache.Failed() }
		return !slices.ContainsFunc(c.watched(cluster.Name(), subject.GroupKind()), loaded) && record.HasHadCopy(w)
	})
}

// watched returns a member's caches of a kind, one for each version in use.
func (c Copies) watched(cluster string, kind schema.GroupKind) (found []*copies) {
	l := c.dispatcher.loops.Get(cluster)
	if l == nil {
		return nil
	}
	l.watches.mu.Lock()
	defer l.watches.mu.Unlock()
	for resource, watched := range l.watches.kinds {
		if resource.GroupKind() == kind && !watched.cache.Stopped() {
			found = append(found, watched)
		}
	}
	return found
}
