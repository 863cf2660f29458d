package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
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

func (o *CompanionOptions) check() error {
	if o == nil {
		return nil
	}
	u, err := url.Parse(o.URL)
	switch {
	case o.URL != "" && (err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(o.URL, "?#")):
		return errors.New("the webhooks' URL must be of the form https://HOST[:PORT][/PATH]")
	case !slices.Contains([]string{"", "Ignore", "Fail"}, o.FailurePolicy):
		return fmt.Errorf("the failure policy must be Ignore or Fail, not %q", o.FailurePolicy)
	case o.TLSSecret != "" && len(validation.IsDNS1123Subdomain(o.TLSSecret)) > 0:
		return fmt.Errorf("%q is not the name of a Secret", o.TLSSecret)
	}
	return nil
}

// withDefaults gives pods on a host their Service's DNS name. A hub would look for the Service among its own.
func (o CompanionOptions) withDefaults(hosted bool) *CompanionOptions {
	if o.URL == "" && hosted {
		o.URL = "https://" + companion.Name + "." + namespace + ".svc"
	}
	o.URL, o.FailurePolicy = strings.TrimSuffix(o.URL, "/"), cmp.Or(o.FailurePolicy, "Ignore")
	return &o
}

func (h *Hub) requireKarmada(ctx context.Context) error {
	if _, err := h.ownCRDs(ctx); err != nil && !errors.Is(err, ErrKarmada) {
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
	v := values{Hosted: true, Companion: CompanionOptions{}.withDefaults(true)}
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
