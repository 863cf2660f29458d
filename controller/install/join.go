package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"

	"tenure.dev/tenure/controller/internal/adoption"
	"tenure.dev/tenure/controller/internal/credential"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// JoinOptions describe a member.
type JoinOptions struct {
	// Member is an administrator's access. Only its address and CA are stored.
	Member *rest.Config
	// Endpoint is the member's URL as the controller sees it. If empty, it is Member's.
	Endpoint string
	// Labels are added to the Cluster.
	Labels map[string]string
	// Access limits what the member hands over.
	Access Access
	// Agent, if not nil, puts the member into pull mode. Member may then be nil, if it exports.
	Agent *AgentOptions
	// Push takes a member out of pull mode.
	Push bool
	// Patience is how long a change of mode waits for the new way to work, before Join gives up.
	Patience time.Duration
}

func checkName(name string) error {
	if len(validation.IsDNS1123Label(name))+len(validation.IsDNS1123Label(karmada.WorkNamespace(name))) > 0 {
		return fmt.Errorf("%q is not a cluster name: use at most %d lower-case letters, digits and inner hyphens",
			name, validation.DNS1123LabelMaxLength-len(karmada.WorkNamespace("")))
	}
	return nil
}

// Join creates a ServiceAccount for this hub in the member, and the Cluster and its Secret on the hub; or an agent, and the Cluster.
// It changes nothing if the name stands for another member, or the member has another name.
func (h *Hub) Join(ctx context.Context, name string, opts JoinOptions) (err error) {
	var member *Cluster
	j := joinRequest{name: name, opts: opts}
	if opts.Agent == nil || opts.Agent.Export == nil {
		member, err = h.API.other("member", opts.Member)
		if err != nil {
			return err
		}
		j.endpoint, err = member.endpoint(opts.Endpoint)
	}
	badLabels := metav1validation.ValidateLabels(opts.Labels, field.NewPath("labels")).ToAggregate()
	if err := errors.Join(checkName(name), badLabels, err); err != nil {
		return err
	}
	if err := h.requireInstalled(ctx); err != nil {
		return err
	}
	if member != nil {
		j.id, err = member.id(ctx)
		if err != nil {
			return err
		}
	}
	joined, err := h.checkJoin(ctx, j)
	err = cmp.Or(err, adoption.WithoutAgent(ctx, h.API, name))
	if err != nil {
		return err
	}
	if err := j.settleAccess(ctx, member, joined); err != nil {
		return err
	}
	if opts.Agent != nil {
		return h.joinPull(ctx, member, j, joined)
	}
	return h.joinPush(ctx, member, j, joined)
}

func (h *Hub) joinPush(ctx context.Context, member *Cluster, j joinRequest, joined *clusterapi.Cluster) error {
	release, err := member.release(ctx)
	if err != nil {
		return err
	}
	accounts, err := h.accountsIn(ctx, member, j.name)
	if err != nil {
		return err
	}
	if err := h.storeToken(ctx, accounts, j, joined != nil); err != nil {
		return err
	}
	if member.config.Insecure {
		h.API.Remark("Warning: as in your kubeconfig, the member's certificate will not be verified.")
	}
	if members.IsPlain(j.endpoint) {
		h.API.Remark("Warning: as in your kubeconfig, the member's address is http://, so the token and all objects will be sent unencrypted.")
	}
	if release.before(firstSupported) {
		h.API.Remark("Warning: the member runs Kubernetes %s, and Tenure supports %s and later.", release, firstSupported)
	}
	if err := h.register(ctx, j); err != nil {
		return err
	}
	return h.leavePull(ctx, member, j, joined)
}

// joinRequest is a member on its way in. One that is not contacted has no id and no endpoint.
type joinRequest struct {
	name, id, endpoint string
	opts               JoinOptions
	// access is that of opts, and else what an earlier join asked for.
	access Access
}

// is goes by the address only for a Cluster without an id, as one written by hand may be.
func (j joinRequest) is(c *clusterapi.Cluster) bool {
	if j.id == "" || c.Spec.ID == "" && c.Spec.SyncMode == clusterapi.Pull {
		return c.Name == j.name
	}
	return c.Spec.ID == j.id || c.Spec.ID == "" && j.isAt(c)
}

func (j joinRequest) isAt(c *clusterapi.Cluster) bool {
	return strings.TrimSuffix(members.Endpoint(c.Spec), "/") == j.endpoint
}

// checkJoin says why the member cannot join, or else returns its Cluster if it has joined already.
func (h *Hub) checkJoin(ctx context.Context, j joinRequest) (joined *clusterapi.Cluster, err error) {
	if hubID, err := h.API.id(ctx); err != nil {
		return nil, err
	} else if hubID == j.id {
		return nil, errors.New("the member is the hub itself; name it with --cluster-context or --cluster-kubeconfig")
	}
	var clusters clusterapi.ClusterList
	if err := h.API.List(ctx, &clusters); err != nil {
		return nil, fmt.Errorf("hub: %w", err)
	}
	for _, c := range clusters.Items {
		switch {
		case c.Name != j.name && j.is(&c):
			return nil, fmt.Errorf("this member has already joined as %s", c.Name)
		case c.Name != j.name:
		case c.DeletionTimestamp != nil:
			return nil, fmt.Errorf("the cluster %s is leaving; finish that with tenure unjoin %[1]s", c.Name)
		case !j.is(&c):
			return nil, fmt.Errorf("the cluster %s is another member, at %q; unjoin it first", c.Name, c.Spec.APIEndpoint)
		case j.opts.Agent != nil || c.Spec.SyncMode == clusterapi.Pull && j.opts.Push:
			joined = &c
		case c.Spec.SyncMode == clusterapi.Pull:
			return nil, fmt.Errorf("the cluster %s is in pull mode; give --pull to keep it so, or --push to change that", c.Name)
		case !j.isAt(&c) && j.opts.Endpoint == "":
			return nil, fmt.Errorf("the cluster %s is reached at %q, not %q; say which with --cluster-endpoint",
				c.Name, c.Spec.APIEndpoint, j.endpoint)
		default:
			joined = &c
		}
	}
	return joined, nil
}

// storeToken puts the tokens of the hub's own account into the member's Secret.
func (h *Hub) storeToken(ctx context.Context, a accounts, j joinRequest, joined bool) error {
	stored := a.held.record
	// A Secret that outlived its Cluster may hold another member's tokens, which this one must not see.
	if !joined {
		stored = credential.Record{}
	}
	issuer, err := a.grant(ctx, j, stored)
	if err != nil {
		return err
	}
	tokens, err := issuer.issue(ctx)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: Named(memberAccount(a.name))}
	return h.API.Save(ctx, secret, func() error {
		secret.Data = nil
		tokens.Write(secret)
		if ca := a.member.config.CAData; len(ca) > 0 {
			secret.Data[clusterapi.CABundleKey] = ca
		}
		markOwn(secret)
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, hubAnnotation, a.hubID)
		return nil
	})
}

// register merges and does not apply: joining again without labels must not take away those that place objects.
func (h *Hub) register(ctx context.Context, j joinRequest) error {
	c := &clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: j.name}}
	return h.API.Save(ctx, c, func() error {
		c.Labels = labels.Merge(c.Labels, j.opts.Labels)
		j.access.noteOn(c)
		c.Spec.ID = j.id
		c.Spec.SyncMode = clusterapi.Push
		c.Spec.APIEndpoint = j.endpoint
		c.Spec.SecretRef = &corev1.SecretReference{Namespace: namespace, Name: memberAccount(j.name)}
		c.Spec.InsecureSkipTLSVerification = j.opts.Member.Insecure
		return nil
	})
}
