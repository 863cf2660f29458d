// Package live reads a hub past every cache. Whatever cannot be taken back, such as
// removing a copy or a claim, is decided again on what this package returns.
package live

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// Hub is a hub as it is now.
type Hub struct {
	client.Reader
	api *kube.API
}

// New takes a reader that has no cache.
func New(reader client.Reader, api *kube.API) Hub { return Hub{reader, api} }

// Find reads an object whose Go type is known, and reports whether it exists.
func (h Hub) Find(ctx context.Context, namespace, name string, into client.Object) (bool, error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return false, nil // Marks can name anything.
	}
	err := h.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into)
	// A hub that is starting may not serve its CRDs yet, which is a 404 too.
	if kube.Missing(err) != "" {
		return false, nil
	}
	return err == nil, err
}

// Work reads a Work, and returns nil if it does not exist.
func (h Hub) Work(ctx context.Context, namespace, name string) (*workapi.Work, error) {
	w := &workapi.Work{}
	if found, err := h.Find(ctx, namespace, name, w); !found {
		return nil, err
	}
	return w, nil
}

// Object reads an object of any kind, and returns nil if it does not exist.
func (h Hub) Object(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	kind, err := h.api.Kind(ref.GroupKind())
	if err != nil {
		return nil, err
	}
	return h.api.Get(ctx, kube.Preferred(kind), ref.Namespace, ref.Name)
}

// Holders reads the policies that the objects' marks name.
// It also returns the version of each, which is empty if it does not exist.
func (h Hub) Holders(ctx context.Context, marked ...metav1.Object) (*engine.Policies, map[engine.Ref]string, error) {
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
			if found, err := h.Find(ctx, ref.Namespace, ref.Name, policy); err != nil {
				return nil, nil, err
			} else if found {
				policies.Set(engine.AsPolicy(policy))
			}
			versions[ref] = policy.GetResourceVersion()
		}
	}
	return policies, versions, nil
}

// Clusters reads all clusters, by name.
func (h Hub) Clusters(ctx context.Context) ([]*engine.Cluster, error) {
	var list clusterapi.ClusterList
	if err := h.List(ctx, &list); err != nil {
		return nil, err
	}
	clusters := make([]*engine.Cluster, len(list.Items))
	for i := range list.Items {
		clusters[i] = engine.NewCluster(&list.Items[i])
	}
	slices.SortFunc(clusters, (*engine.Cluster).Compare)
	return clusters, nil
}
