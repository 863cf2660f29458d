// Package adopt takes a hub over from Karmada, and hands it back. Each step can be repeated,
// so a handover that was interrupted is finished by running it again. None reaches a member.
package adopt

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"text/template"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/controller/internal/adoption"
	"tenure.dev/tenure/controller/karmada/companion"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/handover"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// Hub is a hub that is, or was, Karmada's.
type Hub struct{ *install.Hub }

//go:embed guard.yaml
var guardText string

// guard returns what keeps a Karmada that comes back by accident from deleting copies.
func guard() []*unstructured.Unstructured {
	manifest := template.Must(template.New("guard").Parse(guardText))
	return install.Render(manifest, []string{"resourcebinding", "clusterresourcebinding"}, nil)
}

// Handover is where a hub of Karmada's stands, seen from one direction.
type Handover struct {
	// Reviewed is set if there is nothing left to review: the hub has changed hands, or is too far on its way back to be judged.
	Reviewed bool
	// Busy is set while Karmada's controllers run.
	Busy error
}

// Handover fails for a hub that is not Karmada's or, with undo, that was never adopted.
func (h Hub) Handover(ctx context.Context, undo bool) (Handover, error) {
	karmadas, err := h.HasKarmadasAPI(ctx)
	if err != nil {
		return Handover{}, err
	}
	if !karmadas {
		return Handover{}, fmt.Errorf("the hub at %s has none of Karmada's CRDs, so it cannot be adopted or handed back; tenure install sets up a new one", h.API.Address())
	}
	record, err := adoption.Read(ctx, h.API)
	if err != nil {
		return Handover{}, err
	}
	leases, err := adoption.KarmadasLeases(ctx, h.API)
	switch phase := record.Phase; {
	case !undo:
		return Handover{Reviewed: phase == adoption.Adopted && leases == nil, Busy: cmp.Or(held(leases), adoption.WithoutAgent(ctx, h.API, ""))}, cmp.Or(err, h.requireAdoptable(ctx))
	case phase == "":
		return Handover{}, fmt.Errorf("the hub at %s has not been adopted", h.API.Address())
	case phase == adoption.Returned:
		return Handover{Reviewed: true}, err
	}
	return Handover{Reviewed: record.Phase == adoption.Returning, Busy: held(leases)}, err
}

// AwaitLeases waits for those of a Karmada that has just been stopped to run out. It returns at once when one is renewed.
func (h Hub) AwaitLeases(ctx context.Context) {
	renewed, told := map[types.UID]time.Time{}, false
	// Whatever ends the wait, [Hub.Handover] then tells how things stand.
	_ = wait.PollUntilContextCancel(ctx, timing.LeasePoll, true, func(ctx context.Context) (bool, error) {
		own, err := adoption.KarmadasLeases(ctx, h.API)
		agents, agentsErr := adoption.AgentsLeases(ctx, h.API)
		var longest time.Duration
		for _, lease := range append(own, agents...) {
			if left := adoption.Remaining(&lease); left > 0 {
				if last, seen := renewed[lease.UID]; left > timing.StandstillTimeout || seen && !last.Equal(lease.Spec.RenewTime.Time) {
					return true, nil
				}
				renewed[lease.UID] = lease.Spec.RenewTime.Time
				longest = max(longest, left)
			}
		}
		if longest > 0 && !told {
			h.API.Remark("Waiting %s for Karmada's Leases to expire.", adoption.RoundedUp(longest))
		}
		told = true
		return longest == 0, cmp.Or(err, agentsErr)
	})
}

// requireAdoptable checks the versions. Karmada's CRDs stay, and would silently drop a field that they lack.
func (h Hub) requireAdoptable(ctx context.Context) error {
	if err := h.API.RequireSupported(ctx); err != nil {
		return err
	}
	works := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "works." + workapi.GroupVersion.Group}}
	if _, err := h.API.Find(ctx, works); err != nil {
		return err
	}
	for _, version := range works.Spec.Versions {
		if _, has := version.Schema.OpenAPIV3Schema.Properties["spec"].Properties["preserveResourcesOnDeletion"]; has {
			return nil
		}
	}
	return errors.New("the hub's Works do not have spec.preserveResourcesOnDeletion, so its Karmada is older than 1.12: upgrade that first")
}

func held(leases []coordinationv1.Lease) error {
	for _, lease := range leases {
		if adoption.Remaining(&lease) > 0 {
			return fmt.Errorf("%s holds the Lease %s/%s: stop Karmada's controller manager, scheduler and descheduler first, and wait until their pods are deleted",
				*lease.Spec.HolderIdentity, lease.Namespace, lease.Name)
		}
	}
	return nil
}

// Adopt takes a hub over from a Karmada whose controllers have stopped, and installs the controller. It reaches no member.
// The record comes first and last: between the two, a controller stands still.
func (h Hub) Adopt(ctx context.Context, opts install.Options) error {
	host, err := h.Prepare(ctx, opts)
	if err != nil {
		return err
	}
	record, leases, err := h.withoutKarmada(ctx)
	err = cmp.Or(err, h.requireAdoptable(ctx))
	if err != nil {
		return err
	}
	if record.Phase == adoption.Adopted && leases == nil {
		h.API.Remark("The hub has been adopted already.")
		return h.Apply(ctx, opts)
	}
	if err := h.noteWebhooks(ctx, &record.Removed); err != nil {
		return err
	}
	return inOrder(
		func() error { return h.ApplyNamespace(ctx) },
		func() error { return record.Enter(ctx, h.API, adoption.Adopting) },
		func() error { return h.API.ApplyAll(ctx, guard()) },
		func() error { return h.removeWebhooks(ctx, record.Removed) },
		func() error { return h.awaitStandstill(ctx) },
		func() error { return pastWebhooks(func() error { return companion.Remove(ctx, h.Hub, host) }) },
		func() error { return h.convert(ctx, handover.ToTenure) },
		func() error { return h.Apply(ctx, opts) },
		func() error { return h.removeLeases(ctx, leases) },
		func() error { return record.Enter(ctx, h.API, adoption.Adopted) },
	)
}

// HandBack undoes [Hub.Adopt]. Karmada's webhooks come last, as they refuse writes while it is down.
func (h Hub) HandBack(ctx context.Context, hostConfig *rest.Config) error {
	if record, err := adoption.Read(ctx, h.API); err != nil {
		return err
	} else if record.Phase == adoption.Returned {
		h.API.Remark("The hub has been handed back already.")
		return nil
	}
	record, _, err := h.withoutKarmada(ctx)
	if err != nil {
		return err
	}
	if agents, err := h.Agents(ctx); err != nil {
		return err
	} else if agents != nil {
		return fmt.Errorf("Karmada does not work with Tenure's agent: first put %s into push mode, with tenure join --push", strings.Join(agents, ", ")) //nolint:staticcheck // A name.
	}
	if err := h.requireLastingTokens(ctx); err != nil {
		return err
	}
	host, err := h.FindPods(ctx, hostConfig)
	if err != nil {
		return err
	}
	if len(record.Webhooks) == 0 {
		h.API.Remark("Warning: the hub had no webhook configuration of Karmada's when it was adopted, so none is put back. Karmada needs them.")
	}
	return inOrder(
		func() error { return record.Enter(ctx, h.API, adoption.Returning) },
		func() error { return h.RemovePods(ctx, host, nil) },
		func() error { return h.awaitStandstill(ctx) },
		func() error { return h.convert(ctx, handover.ToKarmada) },
		func() error { return h.RemoveAccount(ctx) },
		func() error { return h.restoreWebhooks(ctx, record.Removed) },
		func() error { return h.API.Remove(ctx, guard()) },
		func() error { return record.Enter(ctx, h.API, adoption.Returned) },
	)
}

func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return fmt.Errorf("%w\nrun this command again to finish; until then, no copy changes", err)
		}
	}
	return nil
}

// withoutKarmada returns the record and Karmada's Leases, or an error if one of them is held.
func (h Hub) withoutKarmada(ctx context.Context) (*adoption.Record, []coordinationv1.Lease, error) {
	record, err := adoption.Read(ctx, h.API)
	if err != nil {
		return nil, nil, err
	}
	leases, err := adoption.KarmadasLeases(ctx, h.API)
	return record, leases, cmp.Or(err, held(leases), adoption.WithoutAgent(ctx, h.API, ""))
}

// removeLeases fails on one that has been written since it was read. That shows a running Karmada whatever the clocks say.
func (h Hub) removeLeases(ctx context.Context, leases []coordinationv1.Lease) error {
	for _, lease := range leases {
		err := h.API.Delete(ctx, &lease, client.Preconditions{ResourceVersion: new(lease.ResourceVersion)})
		if apierrors.IsConflict(err) {
			return fmt.Errorf("%s has been renewed meanwhile: stop Karmada's controllers", h.API.Describe(&lease))
		} else if client.IgnoreNotFound(err) != nil {
			return h.API.Failed(&lease, err)
		}
		h.API.Report(&lease, "deleted")
	}
	return nil
}

// awaitStandstill waits until Tenure's controller has seen the record, and has given up its Lease.
func (h Hub) awaitStandstill(ctx context.Context) error {
	lease := &coordinationv1.Lease{ObjectMeta: install.Named(install.ControllerName)}
	err := wait.PollUntilContextTimeout(ctx, timing.ObjectPoll, timing.StandstillTimeout, true, func(ctx context.Context) (bool, error) {
		found, err := h.API.Find(ctx, lease)
		return !found || adoption.Remaining(lease) <= 0, err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("Tenure's controller %s does not pause, so it is from an earlier release: stop it", ptr.Deref(lease.Spec.HolderIdentity, "")) //nolint:staticcheck // A name.
	}
	return err
}
