package install

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/companion"
)

// CompanionOptions say how Karmada reaches the companion.
type CompanionOptions struct {
	// URL leads to the companion's pods. If empty, their Service does.
	URL string
	// FailurePolicy is what becomes of a Work while the companion is down: Ignore, the default, or Fail.
	FailurePolicy string
	// TLSSecret is a Secret beside the pods with tls.crt, tls.key and ca.crt. If empty, the companion makes its own.
	TLSSecret string
}

// checkKarmada returns an error unless the hub runs Karmada just if that is wanted.
func (h *Hub) checkKarmada(ctx context.Context, wanted bool) error {
	if _, err := h.ownCRDs(ctx); !wanted || err != nil && !errors.Is(err, ErrKarmada) {
		return err
	}
	_, err := h.api.RESTMapper().RESTMapping(companion.Interpreter().GroupVersionKind().GroupKind())
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("the hub at %s does not run Karmada, so it needs no companion", h.api.config.Host)
	}
	return err
}

// uninstallCompanion stops the pruning first and has Karmada restore its Works. Only then does Retain go.
func (h *Hub) uninstallCompanion(ctx context.Context, host *cluster) error {
	v := Options{Host: host.config, Companion: &CompanionOptions{}}.values()
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: companion.Name}}
	installed, err := h.api.find(ctx, role)
	if err != nil {
		return err
	}
	// The role goes only after the trigger, so a run that was interrupted before it still sends one.
	objects := render(v, "companion.yaml")
	admission, rights := objects[len(objects)-1:], objects[:len(objects)-1]
	if err := h.api.remove(ctx, admission); err != nil {
		return err
	}
	trigger := companion.Trigger("uninstall")
	if installed {
		if err := h.restoreWorks(ctx, trigger.DeepCopy()); err != nil {
			return err
		}
	}
	if err := h.api.remove(ctx, rights); err != nil {
		return err
	}
	for _, obj := range []client.Object{
		companion.Interpreter(), trigger, &corev1.Secret{ObjectMeta: named(companion.SecretName)}, tokenSecret(companion.Name),
	} {
		if _, err := h.api.removeOwn(ctx, obj); err != nil && !meta.IsNoMatchError(err) {
			return err
		}
	}
	if err := h.removePods(ctx, host, v); err != nil {
		return err
	}
	lease := &coordinationv1.Lease{ObjectMeta: named(companion.Name)}
	if found, err := h.api.find(ctx, lease); !found {
		return err
	}
	return h.api.failed(lease, client.IgnoreNotFound(h.api.Delete(ctx, lease)))
}

// restoreWorks pauses for the API servers to drop the webhook, and for Karmada to see the trigger. Neither tells when it has.
func (h *Hub) restoreWorks(ctx context.Context, trigger *unstructured.Unstructured) error {
	time.Sleep(time.Second)
	err := h.api.apply(ctx, []*unstructured.Unstructured{trigger})
	if meta.IsNoMatchError(err) {
		return nil // Karmada has gone first.
	}
	time.Sleep(time.Second)
	return err
}
