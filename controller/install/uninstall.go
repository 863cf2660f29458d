package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/companion"
	"tenure.dev/tenure/controller/internal/agent"
)

// UninstallOptions say where Tenure was installed.
type UninstallOptions struct {
	// Host is where the controller's pods run, if not on the hub.
	Host *rest.Config
	// Patience is how long a controller may show no progress before Uninstall goes on without it.
	Patience time.Duration
	// Companion removes only the companion, whatever else the hub has.
	Companion bool
}

// Uninstall unjoins all members, and removes the controller and the CRDs, and so all policies.
// Templates, members' objects, namespaces and rule ConfigMaps stay.
// Over Karmada it removes only the controller and the companion, and none of Karmada's objects.
func (h *Hub) Uninstall(ctx context.Context, opts UninstallOptions) error {
	crds, err := h.ownCRDs(ctx)
	overKarmada := errors.Is(err, ErrKarmada)
	if overKarmada {
		h.api.remark("Leaving the CRDs and their objects alone, since %v.", err)
	} else if err != nil {
		return err
	}
	host, err := h.findPods(ctx, opts.Host)
	if err != nil {
		return err
	}
	if overKarmada || opts.Companion {
		if err := h.uninstallCompanion(ctx, host); err != nil || opts.Companion {
			return err
		}
	}
	// Members go first. While they are there, a policy that goes can hand objects to one that evicts them.
	if hasKind(crds, clusterKind) && hasKind(crds, workKind) {
		if err := h.drain(ctx, selection{kind: clusterKind}, selection{kind: workKind}, opts.Patience); err != nil {
			return err
		}
	}
	if err := h.removePods(ctx, host, values{Hosted: true}); err != nil {
		return err
	}
	agents, err := h.agents(ctx)
	for _, name := range agents {
		if err == nil && !overKarmada {
			err = h.removeAgent(ctx, name, nil, nil)
		}
	}
	if err != nil {
		return err
	}
	if err := h.api.remove(ctx, render(values{}, "rbac.yaml")); err != nil {
		return err
	}
	// The Cluster CRD is first, so no Cluster can come back before the last Work has gone.
	for _, crd := range crds {
		if err := h.removeCRD(ctx, crd, opts.Patience); err != nil {
			return err
		}
	}
	if overKarmada && h.unlessAdopted(ctx, ErrKarmada) == nil {
		h.api.remark("The hub was adopted, and now no controller runs on it. tenure install brings Tenure back, and tenure adopt --undo hands the hub to Karmada.")
	}
	return h.removeLeftovers(ctx, overKarmada)
}

// findPods returns the cluster that runs the controller's pods, once it has answered.
func (h *Hub) findPods(ctx context.Context, config *rest.Config) (host *cluster, err error) {
	host = h.api
	if config != nil {
		if host, err = h.api.other("host", config); err != nil {
			return nil, err
		}
	}
	found, err := host.find(ctx, &appsv1.Deployment{ObjectMeta: named(controllerName)})
	if err == nil && !found {
		found, err = host.find(ctx, &appsv1.Deployment{ObjectMeta: named(companion.Name)})
	}
	if err == nil && !found {
		h.api.remark("The %s has no Deployment of Tenure. If another cluster has, run this command again with its --host-context.", host.role)
	}
	return host, err
}

// removePods also looks on the hub, where an installation that left the host out has put some.
func (h *Hub) removePods(ctx context.Context, host *cluster, v values) error {
	pods := render(v, "controller.yaml")
	return errors.Join(host.remove(ctx, pods), h.api.remove(ctx, pods))
}

func kindOf(crd *apiextensionsv1.CustomResourceDefinition) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Spec.Versions[0].Name, Kind: crd.Spec.Names.Kind}
}

func hasKind(crds []*apiextensionsv1.CustomResourceDefinition, kind schema.GroupVersionKind) bool {
	return slices.ContainsFunc(crds, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return kindOf(crd) == kind })
}

// removeCRD deletes the CRD before its objects: from then on, a controller that still runs cannot create more.
func (h *Hub) removeCRD(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition, patience time.Duration) error {
	// Look the kind up while discovery has it.
	if _, err := h.api.RESTMapper().RESTMapping(kindOf(crd).GroupKind(), kindOf(crd).Version); err != nil {
		return h.api.failed(crd, err)
	}
	if err := h.api.Delete(ctx, crd, client.Preconditions{UID: new(crd.UID)}); client.IgnoreNotFound(err) != nil {
		return h.api.failed(crd, err)
	}
	deadline := time.Now().Add(crdTimeout)
	return wait.PollUntilContextCancel(ctx, pollPeriod, true, func(ctx context.Context) (bool, error) {
		switch found, err := h.api.find(ctx, crd); {
		case err != nil:
			return false, err
		case !found:
			h.api.report(crd, "deleted")
			return true, nil
		case time.Now().After(deadline):
			return false, fmt.Errorf("%s is still being deleted (finalizers: %q); run this command again", h.api.describe(crd), crd.Finalizers)
		}
		return false, h.deleteAll(ctx, selection{kind: kindOf(crd)}, patience)
	})
}

// removeLeftovers deletes the Lease and the Secrets with tokens, but not a member's while its Cluster stays.
func (h *Hub) removeLeftovers(ctx context.Context, clustersStay bool) error {
	lease := &coordinationv1.Lease{ObjectMeta: named(controllerName)}
	if err := h.api.Delete(ctx, lease); client.IgnoreNotFound(err) != nil {
		return h.api.failed(lease, err)
	}
	secrets, err := h.list(ctx, selection{
		corev1.SchemeGroupVersion.WithKind("Secret"),
		[]client.ListOption{client.InNamespace(namespace), client.MatchingLabels(ownLabels)},
	})
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		if strings.HasPrefix(secret.Name, agent.Name("")) {
			continue // It has gone with its agent, unless that stays.
		} else if name, ofMember := strings.CutPrefix(secret.Name, memberAccount("")); !ofMember {
			_, err = h.api.removeOwn(ctx, &secret)
		} else if !clustersStay {
			err = h.forget(ctx, name, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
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
