package companion

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/controller/timing"
)

// Uninstall removes the companion, and leaves whatever else the hub has.
func Uninstall(ctx context.Context, h *install.Hub, hostConfig *rest.Config) error {
	host, err := h.FindPods(ctx, hostConfig, Name)
	if err != nil {
		return err
	}
	return Remove(ctx, h, host)
}

// UninstallAll is [install.Hub.Uninstall], and first removes the companion from a hub of Karmada's.
func UninstallAll(ctx context.Context, h *install.Hub, opts install.UninstallOptions) error {
	karmadas, err := h.HasKarmadasAPI(ctx)
	if err != nil {
		return err
	}
	if !karmadas {
		return h.Uninstall(ctx, opts)
	}
	host, err := h.FindPods(ctx, opts.Host, Name)
	if err != nil {
		return err
	}
	if err := Remove(ctx, h, host); err != nil {
		return err
	}
	return h.UninstallFrom(ctx, host, opts.Patience)
}

// Remove stops the pruning first and has Karmada restore its Works. Only then does Retain go.
func Remove(ctx context.Context, h *install.Hub, host *install.Cluster) error {
	program := Webhooks{}.program(true)
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: Name}}
	installed, err := h.API.Find(ctx, role)
	if err != nil {
		return err
	}
	// The role goes only after the trigger, so a run that was interrupted before it still sends one.
	objects := program.Account
	admission, rights := objects[len(objects)-1:], objects[:len(objects)-1]
	if err := h.API.Remove(ctx, admission); err != nil {
		return err
	}
	trigger := Trigger("uninstall")
	if installed {
		if err := restoreWorks(ctx, h, trigger.DeepCopy()); err != nil {
			return err
		}
	}
	if err := h.API.RemoveRenewal(ctx, Name); err != nil {
		return err
	}
	if err := h.API.Remove(ctx, rights); err != nil {
		return err
	}
	for _, obj := range []client.Object{
		Interpreter(), trigger, &corev1.Secret{ObjectMeta: install.Named(SecretName)},
	} {
		if _, err := h.API.RemoveOwn(ctx, obj); err != nil && !meta.IsNoMatchError(err) {
			return err
		}
	}
	if err := h.RemovePods(ctx, host, program); err != nil {
		return err
	}
	lease := &coordinationv1.Lease{ObjectMeta: install.Named(Name)}
	if found, err := h.API.Find(ctx, lease); !found {
		return err
	}
	return h.API.Failed(lease, client.IgnoreNotFound(h.API.Delete(ctx, lease)))
}

// restoreWorks pauses for the API servers to drop the webhook, and for Karmada to see the trigger. Neither tells when it has.
func restoreWorks(ctx context.Context, h *install.Hub, trigger *unstructured.Unstructured) error {
	time.Sleep(timing.Notice)
	err := h.API.ApplyAll(ctx, []*unstructured.Unstructured{trigger})
	if meta.IsNoMatchError(err) {
		return nil // Karmada has gone first.
	}
	time.Sleep(timing.Notice)
	return err
}
