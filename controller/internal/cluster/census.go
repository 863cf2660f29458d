package cluster

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// idField is the index of the cached Clusters by spec.id.
const idField = "spec.id"

func recordedID(cluster client.Object) []string {
	return []string{cluster.(*clusterapi.Cluster).Spec.ID}
}

// census is who is who at one moment. It is immutable.
type census struct {
	// hubID is never kept for longer: a hub can be replaced under a running controller.
	hubID     string
	byName    map[string]*clusterapi.Cluster
	byID      map[string][]*clusterapi.Cluster
	withoutID []*clusterapi.Cluster
}

func newCensus(clusters []clusterapi.Cluster) *census {
	c := &census{byName: map[string]*clusterapi.Cluster{}, byID: map[string][]*clusterapi.Cluster{}}
	for i := range clusters {
		cluster := &clusters[i]
		c.byName[cluster.Name] = cluster
		if id := cluster.Spec.ID; id != "" {
			c.byID[id] = append(c.byID[id], cluster)
		} else {
			c.withoutID = append(c.withoutID, cluster)
		}
	}
	return c
}

// takeCensus returns one from live reads that started after the call. All who ask meanwhile share it.
// The more Clusters there are, the further apart two lists stay, or a fleet that joins would keep the hub listing.
func (r *reconciler) takeCensus(ctx context.Context) (*census, error) {
	return r.censuses.Read(ctx, "", func() (*census, error) {
		select {
		case <-r.ctx.Done():
		case <-time.After(time.Until(r.nextCensus)):
		}
		ctx, cancel := context.WithTimeout(r.ctx, r.timing.Request) // The others must not depend on the caller's context.
		defer cancel()
		var system corev1.Namespace
		if err := r.live.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
			return nil, fmt.Errorf("reading the hub's id: %w", err)
		}
		var clusters clusterapi.ClusterList
		if err := r.live.List(ctx, &clusters); err != nil {
			return nil, fmt.Errorf("listing the Clusters: %w", err)
		}
		r.nextCensus = time.Now().Add(min(time.Duration(len(clusters.Items))*r.timing.PerCluster, r.timing.Probe))
		c := newCensus(clusters.Items)
		c.hubID = string(system.UID)
		return c, nil
	})
}
