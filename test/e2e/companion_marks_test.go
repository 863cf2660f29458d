package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func (b *companionBed) cleans(t *testing.T) {
	b.awaitCleaned("configmap/orphan")
	policy := func(selectors string) string {
		return `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, spec: {placement: {}, resourceSelectors: [` + selectors + `]},
  metadata: {name: p, namespace: default, labels: {propagationpolicy.karmada.io/permanent-id: "2"}}}`
	}
	b.hub.apply(policy(`{apiVersion: v1, kind: ConfigMap}`), companionMarked("held", "p", "2"), companionMarked("dropped", "p", "2"),
		strings.Replace(companionMarked("dropped-configmap", "p", "2"), "apiVersion: v1, kind: ConfigMap", `apiVersion: work.karmada.io/v1alpha2,
  kind: ResourceBinding, spec: {resource: {apiVersion: v1, kind: ConfigMap, namespace: default, name: dropped}}`, 1))
	writes, changed := b.ownWrites(t), time.Now()
	b.hub.apply(policy(`{apiVersion: v1, kind: ConfigMap, name: held}`))
	b.awaitCleaned("configmap/dropped")
	b.awaitCleaned("resourcebinding/dropped-configmap")
	b.hub.expect("configmap/held", heldBy("p"))
	for _, write := range writes() {
		if write.Namespace == "default" && write.Time.Before(changed.Add(companionGrace)) {
			t.Errorf("%s, within the grace period", write)
		}
	}
}

// awaitCleaned waits until an object from companionMarked has lost its marks, and only those.
func (b *companionBed) awaitCleaned(ref string) {
	b.t.Helper()
	b.hub.await(ref, unclaimed)
	b.hub.expect(ref, "metadata: {labels: {own: label}}")
}

func companionMarked(name, policy, id string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: default,
  annotations: {propagationpolicy.karmada.io/name: %s, propagationpolicy.karmada.io/namespace: default},
  labels: {own: label, propagationpolicy.karmada.io/permanent-id: %q}}}`, name, policy, id)
}
