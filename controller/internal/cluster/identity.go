package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// errUndecided means that a Cluster may neither use its member yet, nor is at fault.
var errUndecided = errors.New("the member's identity is not verified yet")

// contact is the member's id as the last probe read it, or "" if it could not. It is immutable.
type contact struct {
	generation int64 // of the Cluster that was probed
	id         string
}

// verify returns nil if the Cluster may use the member with that id, which is "" if the token may not read it.
// The error is a [*members.Fault], unless it is errUndecided or the hub's. admitted is the id that the connection in use had.
func (p *prober) verify(ctx context.Context, cluster *clusterapi.Cluster, id, admitted string) error {
	switch {
	case id == "" && cluster.Spec.ID == "":
		return nil
	case id == "":
		return members.Faultf(members.ReasonUnauthorized, "spec.id cannot be verified; %s", grantID)
	case id == admitted && id == cluster.Spec.ID:
		// Only another Cluster's spec.id can change the verdict, and that one waits until this one has given way.
		var clusters clusterapi.ClusterList
		if err := p.hub.List(ctx, &clusters, client.MatchingFields{idField: id}, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		return p.checkDuplicate(cluster, id, newCensus(clusters.Items))
	}
	return p.admit(ctx, cluster, id)
}

const grantID = "give the token the permission to get the namespace kube-system"

// admit decides on live reads whether the Cluster may start to use a member, and records the id if so.
func (p *prober) admit(ctx context.Context, cluster *clusterapi.Cluster, id string) error {
	clusters, err := p.takeCensus(ctx)
	if err != nil {
		return err
	}
	if id == clusters.hubID {
		return members.Faultf(members.ReasonIsHub, "%s points to the hub itself; point it at a member, or unjoin this cluster", wayTo(cluster))
	}
	if cluster.Spec.ID != "" && cluster.Spec.ID != id {
		return members.Faultf(members.ReasonIdentityMismatch, "the cluster at %s has the id %s, which is not spec.id; "+
			"correct the address or, if the member was rebuilt, clear spec.id or set it to that id", wayTo(cluster), id)
	}
	if live := clusters.byName[cluster.Name]; live == nil || live.UID != cluster.UID || live.Generation != cluster.Generation {
		return errChanged
	}
	if err := p.awaitOlder(ctx, cluster, clusters.withoutID); err != nil {
		return err
	}
	if err := p.checkDuplicate(cluster, id, clusters); err != nil {
		return err
	}
	if err := p.reserve(id, clusters.byID[id]); err != nil {
		return err
	}
	return p.record(ctx, cluster, id)
}

func wayTo(cluster *clusterapi.Cluster) string {
	if cluster.Spec.SyncMode == clusterapi.Pull {
		return "the agent's address"
	}
	return "spec.apiEndpoint"
}

var errChanged = fmt.Errorf("%w: the Cluster has changed since it was probed", errUndecided)

// precedence puts first the Cluster that gets a member which both lead to.
func precedence(a, b *clusterapi.Cluster) int {
	switch {
	case a.Spec.ID != "" && b.Spec.ID == "":
		return -1
	case a.Spec.ID == "" && b.Spec.ID != "":
		return 1
	}
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// idOf returns the id of a Cluster's member: the recorded one, or else what its last probe read, if there has been one.
func (r *reconciler) idOf(c *clusterapi.Cluster) (id string, probed bool) {
	if c.Spec.ID != "" {
		return c.Spec.ID, true
	}
	if stored, ok := r.probers.Load(c.Name); ok {
		p := stored.(*prober)
		if last := p.contact.Load(); last != nil && p.cluster.Load().UID == c.UID && last.generation >= c.Generation {
			return last.id, true
		}
	}
	return "", false
}

// awaitOlder gives each older Cluster without an id one attempt to reach its member, so that the faster probe does not decide.
func (r *reconciler) awaitOlder(ctx context.Context, cluster *clusterapi.Cluster, withoutID []*clusterapi.Cluster) error {
	goesFirst := func(other *clusterapi.Cluster) bool {
		_, probed := r.idOf(other)
		return !probed && precedence(other, cluster) < 0
	}
	err := wait.PollUntilContextTimeout(ctx, r.timing.Soon, r.timing.Probe, true, func(context.Context) (bool, error) {
		next := slices.IndexFunc(withoutID, goesFirst)
		withoutID = withoutID[max(next, 0):]
		return next < 0, nil
	})
	if err != nil {
		return fmt.Errorf("%w: an older Cluster has not been probed", errUndecided)
	}
	return nil
}

// checkDuplicate returns a fault if another Cluster comes first for the member.
func (r *reconciler) checkDuplicate(cluster *clusterapi.Cluster, id string, clusters *census) error {
	first := cluster
	for _, other := range slices.Concat(clusters.byID[id], clusters.withoutID) {
		if otherID, _ := r.idOf(other); otherID == id && other.Name != cluster.Name && precedence(other, first) < 0 {
			first = other
		}
	}
	if first == cluster {
		return nil
	}
	return members.Faultf(members.ReasonDuplicate, "this member has already joined as %s; unjoin one of the two clusters", first.Name)
}

// reserve takes a member for this prober, once no other Cluster uses it or shows it as ready.
// Two probers that decide at the same moment can both find that they come first.
func (p *prober) reserve(id string, withID []*clusterapi.Cluster) error {
	p.reserving.Lock()
	defer p.reserving.Unlock()
	if other := p.reservations[id]; other != nil && other != p {
		other.wake()
		return fmt.Errorf("%w: the cluster %s still uses it", errUndecided, other.name)
	}
	for _, other := range withID {
		if other.Name != p.name && meta.IsStatusConditionTrue(other.Status.Conditions, clusterapi.Ready) {
			return fmt.Errorf("%w: the cluster %s is still ready", errUndecided, other.Name)
		}
	}
	delete(p.reservations, p.reserved)
	p.reservations[id] = p
	p.reserved = id
	return nil
}

func (p *prober) unreserve() {
	p.reserving.Lock()
	defer p.reserving.Unlock()
	delete(p.reservations, p.reserved)
	p.reserved = ""
}

// record writes a missing spec.id, provided that the spec is still the one that was probed.
func (r *reconciler) record(ctx context.Context, probed *clusterapi.Cluster, id string) error {
	if probed.Spec.ID != "" {
		return nil
	}
	// A new Cluster gets its finalizer at about the same time.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live := &clusterapi.Cluster{}
		if err := r.live.Get(ctx, client.ObjectKeyFromObject(probed), live); err != nil {
			return err
		}
		if live.UID != probed.UID || live.Generation != probed.Generation {
			return errChanged
		}
		patch := client.MergeFromWithOptions(live.DeepCopy(), client.MergeFromWithOptimisticLock{})
		live.Spec.ID = id
		return r.hub.Patch(ctx, live, patch)
	})
}
