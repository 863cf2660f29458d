package hub

import (
	"context"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/live"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// OfMember is [New] for an agent. It has one cluster's Works and, of the Clusters, those in the manager's cache. All other look-ups panic.
func OfMember(ctx context.Context, mgr manager.Manager, t *timing.Timing, cluster string, restored func()) (*Hub, error) {
	api, err := kube.New(mgr.GetConfig(), mgr.GetHTTPClient(), t)
	if err != nil {
		return nil, err
	}
	h := &Hub{Live: live.New(mgr.GetAPIReader(), api), API: api, Timing: t}
	h.clusters, err = informerFor(ctx, mgr.GetCache(), &clusterapi.Cluster{})
	if err != nil {
		return nil, err
	}
	// The manager's cache hides the store of an informer for one namespace.
	namespace := karmada.WorkNamespace(cluster)
	h.works = Informers{API: api, Restored: restored, namespace: namespace}.
		New(nil, &workapi.Work{}, 0, toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc})
	if err := h.works.SetTransform(Trim); err != nil {
		return nil, err
	}
	go h.works.RunWithContext(ctx) // On every replica: one may have to take over while the hub is away.
	return h, nil
}

// HasWorks reports whether they have been loaded.
func (h *Hub) HasWorks() bool { return h.works.HasSynced() }

// FollowsWorks reports whether they are being watched. While they are not, the hub may have been restored unnoticed.
func (h *Hub) FollowsWorks() bool { return h.works.(*kube.Informer).Follows() }
