package install

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// UnjoinOptions say how a member leaves.
type UnjoinOptions struct {
	// Member, if not nil, is an administrator's access, with which the ServiceAccount is deleted.
	Member *rest.Config
	// Patience is how long a controller may show no progress before Unjoin goes on without it.
	Patience time.Duration
}

// Unjoin removes a Cluster, its Works, and the Secret that Join made. The member keeps its objects.
// If the member cannot be reached, the hub's part is done all the same.
func (h *Hub) Unjoin(ctx context.Context, name string, opts UnjoinOptions) error {
	if err := h.requireInstalled(ctx); err != nil {
		return err
	}
	c := &clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	found, err := h.api.find(ctx, c)
	if err != nil {
		return err
	}
	member, err := h.connectLeaving(ctx, c, opts.Member)
	if err != nil {
		return err
	}
	if !found {
		h.api.remark("The hub has no cluster %q. Removing what may be left of it.", name)
	}
	clusters := selection{clusterKind, []client.ListOption{client.MatchingFields{metav1.ObjectNameField: name}}}
	works := selection{workKind, []client.ListOption{client.InNamespace(karmada.WorkNamespace(name))}}
	if err := h.drain(ctx, clusters, works, opts.Patience); err != nil {
		return err
	}
	account := memberAccount(name)
	removed, err := h.api.removeOwn(ctx, &corev1.Secret{ObjectMeta: named(account)})
	if err != nil {
		return err
	}
	if secret := c.Spec.SecretRef; secret != nil && (secret.Namespace != namespace || secret.Name != account) {
		h.api.remark("tenure join did not make the Secret %s/%s, so it stays, and so does the account that it is for.", secret.Namespace, secret.Name)
	}
	if member == nil {
		if removed {
			h.remarkAccount(name)
		}
		return nil
	}
	if _, err := member.removeOwn(ctx, tokenSecret(account)); err != nil {
		return err
	}
	return member.remove(ctx, render(values{Account: account}, "member.yaml"))
}

// connectLeaving returns nil for a member that is not given or does not answer, and an error for the wrong one.
func (h *Hub) connectLeaving(ctx context.Context, c *clusterapi.Cluster, config *rest.Config) (*cluster, error) {
	if config == nil {
		return nil, nil
	}
	member, err := h.api.other("member", config)
	if err != nil {
		return nil, err
	}
	id, err := member.id(ctx)
	if err != nil {
		h.api.remark("Warning: going on without the %v", err)
		return nil, nil
	}
	if c.Spec.ID != "" && c.Spec.ID != id {
		return nil, fmt.Errorf("the cluster at %s is not the one that joined as %s", config.Host, c.Name)
	}
	return member, nil
}

func (h *Hub) remarkAccount(member string) {
	h.api.remark("The member %s still has Tenure's account. To revoke it, run there:\n"+
		"  kubectl delete -n %s clusterrolebinding/%s serviceaccount/%[3]s", member, namespace, memberAccount(member))
}
