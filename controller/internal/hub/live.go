package hub

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// GetLive reads one of Karmada's objects past the cache, and reports whether it exists.
func (h *Hub) GetLive(ctx context.Context, namespace, name string, into client.Object) (bool, error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return false, nil // Marks can name anything.
	}
	err := h.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into)
	// A hub that is starting may not serve its CRDs yet, which is a 404 too.
	if kube.Missing(err) != "" && !apierrors.IsUnexpectedServerError(err) {
		return false, nil
	}
	return err == nil, err
}

// LiveClusters reads all clusters past the cache.
func (h *Hub) LiveClusters(ctx context.Context) ([]*engine.Cluster, error) {
	var list clusterapi.ClusterList
	if err := h.Live.List(ctx, &list); err != nil {
		return nil, err
	}
	clusters := make([]*engine.Cluster, len(list.Items))
	for i := range list.Items {
		clusters[i] = engine.NewCluster(&list.Items[i])
	}
	return byName(clusters), nil
}
