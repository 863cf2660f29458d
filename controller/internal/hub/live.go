package hub

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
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

// LiveObject reads an object of any kind past the cache, and returns nil if it does not exist.
func (h *Hub) LiveObject(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	versions, err := h.API.Versions(ref.GroupKind())
	if err != nil {
		return nil, err
	}
	return h.API.Get(ctx, versions[0], ref.Namespace, ref.Name)
}

// LiveHolders reads past the cache the policies that the objects' marks name.
// It also returns the version of each, which is empty if it does not exist.
func (h *Hub) LiveHolders(ctx context.Context, marked ...metav1.Object) (*engine.Policies, map[engine.Ref]string, error) {
	policies, versions := &engine.Policies{}, map[engine.Ref]string{}
	for _, object := range marked {
		for _, ref := range engine.NamedPolicies(object) {
			if _, done := versions[ref]; done {
				continue
			}
			var policy client.Object = &policyapi.PropagationPolicy{}
			if ref.Namespace == "" {
				policy = &policyapi.ClusterPropagationPolicy{}
			}
			if found, err := h.GetLive(ctx, ref.Namespace, ref.Name, policy); err != nil {
				return nil, nil, err
			} else if found {
				policies.Set(NewPolicy(policy))
			}
			versions[ref] = policy.GetResourceVersion()
		}
	}
	return policies, versions, nil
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
	return sortedByName(clusters), nil
}
