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
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/agent"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada"
)

// UninstallOptions say where Tenure was installed.
type UninstallOptions struct {
	// Host is where the controller's pods run, if not on the hub.
	Host *rest.Config
	// Patience is how long a controller may show no progress before Uninstall goes on without it.
	Patience time.Duration
}

// Uninstall unjoins all members, and removes the controller and the CRDs, and so all policies.
// Templates, members' objects, namespaces and rule ConfigMaps stay.
// Over Karmada it removes only the controller, and none of Karmada's objects.
func (h *Hub) Uninstall(ctx context.Context, opts UninstallOptions) error {
	host, err := h.FindPods(ctx, opts.Host)
	if err != nil {
		return err
	}
	return h.UninstallFrom(ctx, host, opts.Patience)
}

// UninstallFrom is Uninstall with a host that [Hub.FindPods] has returned.
func (h *Hub) UninstallFrom(ctx context.Context, host *Cluster, patience time.Duration) error {
	crds, err := h.ownCRDs(ctx)
	overKarmada := errors.Is(err, ErrKarmada)
	if overKarmada {
		h.API.Remark("Leaving the CRDs and their objects alone, since %v.", err)
	} else if err != nil {
		return err
	}
	// Members go first. While they are there, a policy that goes can hand objects to one that evicts them.
	if hasKind(crds, clusterKind) && hasKind(crds, workKind) {
		if err := h.drain(ctx, selection{kind: clusterKind}, selection{kind: workKind}, patience); err != nil {
			return err
		}
	}
	if err := h.RemovePods(ctx, host, nil); err != nil {
		return err
	}
	agents, err := h.Agents(ctx)
	for _, name := range agents {
		if err == nil && !overKarmada {
			err = h.removeAgent(ctx, name, nil, nil)
		}
	}
	if err != nil {
		return err
	}
	if err := h.RemoveAccount(ctx); err != nil {
		return err
	}
	// The Cluster CRD is first, so no Cluster can come back before the last Work has gone.
	for _, crd := range crds {
		if err := h.removeCRD(ctx, crd, patience); err != nil {
			return err
		}
	}
	if overKarmada && h.IsAdopted(ctx) {
		h.API.Remark("The hub was adopted, and now no controller runs on it. tenure install brings Tenure back, and tenure adopt --undo hands the hub to Karmada.")
	}
	return h.removeLeftovers(ctx, overKarmada)
}

// FindPods returns the cluster that runs the controller's pods, once it has answered.
// It remarks on one that has no Deployment of the controller, nor one of the other names.
func (h *Hub) FindPods(ctx context.Context, config *rest.Config, others ...string) (host *Cluster, err error) {
	host = h.API
	if config != nil {
		host, err = h.API.other("host", config)
		if err != nil {
			return nil, err
		}
	}
	for _, name := range append([]string{ControllerName}, others...) {
		found, err := host.Find(ctx, &appsv1.Deployment{ObjectMeta: Named(name)})
		if found || err != nil {
			return host, err
		}
	}
	h.API.Remark("The %s has no Deployment of Tenure. If another cluster has, run this command again with its --host-context.", host.role)
	return host, nil
}

// RemoveAccount deletes the controller's ServiceAccount and its rights, and the roles for tenants.
func (h *Hub) RemoveAccount(ctx context.Context) error {
	if err := h.API.RemoveRenewal(ctx, ControllerName); err != nil {
		return err
	}
	return h.API.Remove(ctx, render(values{}, "rbac.yaml", "tenants.yaml"))
}

// RemovePods deletes those of a program or, for nil, of the controller.
// It also looks on the hub, where an installation that left the host out has put some.
func (h *Hub) RemovePods(ctx context.Context, host *Cluster, program *Program) error {
	pods := render(values{Hosted: true, Program: program}, "host.yaml", "controller.yaml")
	return errors.Join(host.Remove(ctx, pods), h.API.Remove(ctx, pods))
}

func hasKind(crds []*apiextensionsv1.CustomResourceDefinition, kind schema.GroupVersionKind) bool {
	return slices.ContainsFunc(crds, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return karmada.KindOf(crd) == kind })
}

// removeCRD deletes the CRD before its objects: from then on, a controller that still runs cannot create more.
func (h *Hub) removeCRD(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition, patience time.Duration) error {
	// Look the kind up while discovery has it.
	if _, err := h.API.RESTMapper().RESTMapping(karmada.KindOf(crd).GroupKind(), karmada.KindOf(crd).Version); err != nil {
		return h.API.Failed(crd, err)
	}
	if err := h.API.Delete(ctx, crd, client.Preconditions{UID: new(crd.UID)}); client.IgnoreNotFound(err) != nil {
		return h.API.Failed(crd, err)
	}
	deadline := time.Now().Add(timing.CRDTimeout)
	return wait.PollUntilContextCancel(ctx, timing.ObjectPoll, true, func(ctx context.Context) (bool, error) {
		switch found, err := h.API.Find(ctx, crd); {
		case err != nil:
			return false, err
		case !found:
			h.API.Report(crd, "deleted")
			return true, nil
		case time.Now().After(deadline):
			return false, fmt.Errorf("%s is still being deleted (finalizers: %q); run this command again", h.API.Describe(crd), crd.Finalizers)
		}
		return false, h.deleteAll(ctx, selection{kind: karmada.KindOf(crd)}, patience)
	})
}

// removeLeftovers deletes the Leases and the Secrets with tokens, but not a member's while its Cluster stays.
func (h *Hub) removeLeftovers(ctx context.Context, clustersStay bool) error {
	for _, name := range []string{ControllerName, agent.EchoName} {
		lease := &coordinationv1.Lease{ObjectMeta: Named(name)}
		if err := h.API.Delete(ctx, lease); client.IgnoreNotFound(err) != nil {
			return h.API.Failed(lease, err)
		}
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
			_, err = h.API.RemoveOwn(ctx, &secret)
		} else if !clustersStay {
			err = h.forget(ctx, name, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
