package install

import (
	"cmp"
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/strays"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// UnjoinOptions say how a member leaves.
type UnjoinOptions struct {
	// Member, if not nil, is an administrator's access, with which this hub's ServiceAccount is deleted.
	Member *rest.Config
	// Patience is how long a controller may show no progress before Unjoin goes on without it.
	Patience time.Duration
}

// Unjoin removes a Cluster, its Works, and the Secret or the agent that Join made. The member keeps its objects.
// If the member cannot be reached, the hub's part is done all the same.
func (h *Hub) Unjoin(ctx context.Context, name string, opts UnjoinOptions) error {
	if err := h.requireInstalled(ctx); err != nil {
		return err
	}
	c := &clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	found, err := h.API.Find(ctx, c)
	if err != nil {
		return err
	}
	member, err := h.connectUnjoining(ctx, c, opts.Member)
	if err != nil {
		return err
	}
	if !found {
		h.API.Remark("The hub has no cluster %q. Removing what may be left of it.", name)
	}
	clusters := selection{clusterKind, []client.ListOption{client.MatchingFields{metav1.ObjectNameField: name}}}
	works := selection{workKind, []client.ListOption{client.InNamespace(karmada.WorkNamespace(name))}}
	if err := h.drain(ctx, clusters, works, opts.Patience); err != nil {
		return err
	}
	if err := h.removeAgent(ctx, name, member, c); err != nil {
		return err
	}
	// A member in push mode has this Lease too, once it has had copies without a Work.
	if _, err := h.API.RemoveOwn(ctx, &coordinationv1.Lease{ObjectMeta: Named(strays.Lease(name).Name)}); err != nil {
		return err
	}
	return h.revokePush(ctx, name, c, member)
}

// revokePush takes away the hub's own access to a member. Its Cluster and the member may be nil.
func (h *Hub) revokePush(ctx context.Context, name string, c *clusterapi.Cluster, member *Cluster) error {
	if secret := cmp.Or(c, &clusterapi.Cluster{}).Spec.SecretRef; secret != nil && (secret.Namespace != namespace || secret.Name != memberAccount(name)) {
		h.API.Remark("tenure join did not make the Secret %s/%s, so it stays, and so does the account that it is for.", secret.Namespace, secret.Name)
	}
	// The Secret goes last: it tells a run after an interruption which account is this hub's.
	if member != nil {
		accounts, err := h.accountsIn(ctx, member, name)
		if err != nil {
			return err
		}
		if err := accounts.revoke(ctx); err != nil {
			return err
		}
	}
	return h.forget(ctx, name, member != nil)
}

// connectUnjoining returns nil for a member that is not given or does not answer, and an error for the wrong one.
func (h *Hub) connectUnjoining(ctx context.Context, c *clusterapi.Cluster, config *rest.Config) (*Cluster, error) {
	if config == nil {
		return nil, nil
	}
	member, err := h.API.other("member", config)
	if err != nil {
		return nil, err
	}
	id, err := member.id(ctx)
	if err != nil {
		h.API.Remark("Warning: going on without the %v", err)
		return nil, nil
	}
	if c.Spec.ID != "" && c.Spec.ID != id {
		return nil, fmt.Errorf("the cluster at %s is not the one that joined as %s", config.Host, c.Name)
	}
	return member, nil
}
