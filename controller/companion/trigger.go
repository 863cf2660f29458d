package companion

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/rules"
)

// Trigger returns an override policy for every object and no cluster. It changes
// nothing, but when it comes, goes or gets another token, Karmada makes all Works
// anew from their templates. Only that brings a pruned field back.
func Trigger(token string) *unstructured.Unstructured {
	noCluster := map[string]any{"clusterNames": []any{"none." + token}} // A cluster's name has no dot.
	return newObject("policy.karmada.io/v1alpha1", "ClusterOverridePolicy", Name, map[string]any{
		"spec": map[string]any{"overrideRules": []any{map[string]any{"targetCluster": noCluster, "overriders": map[string]any{}}}},
	})
}

var builtinRules = sync.OnceValue(func() *rules.Set {
	set, err := rules.Load()
	utilruntime.Must(err)
	return set.BesideKarmada()
})

// rerender keeps the Trigger for as long as pruning differs from the built-in rules', so that installing triggers nothing.
func (r *registrar) rerender(ctx context.Context, pruning string) error {
	trigger := Trigger(pruning)
	if pruning != r.fingerprint(builtinRules()) {
		_, err := r.ensure(ctx, trigger, "spec")
		return err
	}
	if found, err := r.hub.Live.Find(ctx, "", Name, trigger); !found {
		return err
	}
	return client.IgnoreNotFound(r.client.Delete(ctx, trigger))
}

// fingerprint changes with the prune rules and, if they read the cluster, with the clusters' labels.
func (r *registrar) fingerprint(set *rules.Set) string {
	hash := sha256.New()
	add := func(value any) { utilruntime.Must(json.NewEncoder(hash).Encode(value)) }
	for _, rule := range set.Rules {
		if rule.Action != rules.Prune || rule.Disabled {
			continue
		}
		add(rule.Written)
		if rule.Reads("cluster") {
			for _, cluster := range r.hub.Clusters() {
				add([]any{cluster.Name(), cluster.Labels()})
			}
		}
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil))
}
