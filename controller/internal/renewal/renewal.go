// Package renewal renews the tokens that the hub holds for its members, and follows their CAs.
//
// It changes only Secrets that tenure join has made. A Cluster is looked at when its token is due, when its readiness changes,
// and when a probe has met a new version of its Secret. Only one that refuses its token is polled.
package renewal

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/controller/internal/credential"
	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

const (
	workers = 8
	// quietTries is how many failures in a row get no Event. A new role takes a moment to have effect.
	quietTries = 2
)

// Renewer is the controller of members' tokens.
type Renewer struct {
	hub      *hub.Hub
	writer   client.Client
	events   *observe.Events
	queue    queue.Queue[string]
	retries  workqueue.TypedRateLimiter[string]
	versions sync.Map // a cluster's name to its Secret's last resourceVersion
}

// New returns a Renewer. Give its SecretRead to whoever probes the members.
func New(h *hub.Hub, writer client.Client, events *observe.Events) *Renewer {
	observe.ForgetCredentials()
	return &Renewer{
		hub: h, writer: writer, events: events,
		queue: queue.New[string]("renewal", h.Timing), retries: timing.PerKey[string](h.Timing.SlowRetry),
	}
}

// AddTo has it run on the leader.
func (r *Renewer) AddTo(mgr manager.Manager) error {
	return mgr.Add(r.queue.Controller(mgr.GetLogger().WithValues("controller", "renewal"), "cluster", workers, r.reconcile,
		hub.ClusterSource[string](r.hub, func(before, after *clusterapi.Cluster, _ bool) {
			if before == nil || after == nil || before.Generation != after.Generation || readiness(before) != readiness(after) {
				r.queue.Add(cmp.Or(after, before).Name)
			}
		}),
	))
}

// SecretRead takes note of the version that a cluster's Secret has.
func (r *Renewer) SecretRead(cluster, version string) {
	if last, _ := r.versions.Swap(cluster, version); last != version {
		r.queue.Add(cluster)
	}
}

func readiness(c *clusterapi.Cluster) (reason string) {
	if ready := meta.FindStatusCondition(c.Status.Conditions, clusterapi.Ready); ready != nil {
		return ready.Reason
	}
	return ""
}

// answers reports whether a member is there to be asked, and is not known to be the wrong one.
func answers(c *clusterapi.Cluster) bool {
	switch readiness(c) {
	case members.ReasonReady, members.ReasonNotReady, members.ReasonUnauthorized:
		return c.DeletionTimestamp == nil
	}
	return false
}

func (r *Renewer) reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	cached := r.hub.Cluster(name)
	if cached == nil {
		r.versions.Delete(name)
		r.retries.Forget(name)
		observe.CredentialExpiry(name, time.Time{})
		return reconcile.Result{}, nil
	}
	cluster := cached.Object()
	if cluster.Spec.SyncMode == clusterapi.Pull { // Its agent renews, and reports the expiry.
		r.warn(ctx, cluster, credential.Record{}, nil)
		return reconcile.Result{}, nil
	}
	secret := &corev1.Secret{}
	// A Cluster's Ready condition tells of a reference that leads nowhere.
	if ref := cluster.Spec.SecretRef; ref != nil && readiness(cluster) != members.ReasonInvalidSpec {
		if _, err := r.hub.Live.Find(ctx, ref.Namespace, ref.Name, secret); err != nil {
			return reconcile.Result{}, err
		}
	}
	record, err := credential.Read(secret)
	observe.CredentialExpiry(name, credential.ClaimsOf(record.Token).Expiry)
	if !install.MadeByJoin(name, secret) {
		r.warn(ctx, cluster, credential.Record{}, nil)
		return reconcile.Result{}, nil
	} else if !answers(cluster) {
		return reconcile.Result{}, nil
	}
	if err == nil {
		record, err = r.tend(ctx, cluster, secret, record)
	}
	if err != nil {
		log.FromContext(ctx).Info("Could not renew the member's token", "cause", err.Error())
		if r.retries.NumRequeues(name) >= quietTries {
			r.warn(ctx, cluster, record, err)
		}
		// However short a token's life is, there are several tries in what is left of it.
		return reconcile.Result{RequeueAfter: min(r.retries.When(name), cmp.Or(record.Lifetime.Duration, timing.TokenLifetime)/10)}, nil
	}
	r.retries.Forget(name)
	r.warn(ctx, cluster, record, nil)
	observe.CredentialExpiry(name, credential.ClaimsOf(record.Token).Expiry)
	next := time.Until(record.Due(r.hub.Timing))
	if readiness(cluster) == members.ReasonUnauthorized { // The question may have been lost, or met a server that still remembers the token.
		next = min(next, r.hub.Timing.Resync)
	}
	return reconcile.Result{RequeueAfter: max(next, r.hub.Timing.ProbeGap)}, nil
}

// warn sets or withdraws both warnings of a Cluster.
func (r *Renewer) warn(ctx context.Context, cluster *clusterapi.Cluster, record credential.Record, err error) {
	var failed, shared string
	if err != nil {
		failed = fmt.Sprintf("If this lasts, run tenure join %s again: %v", cluster.Name, err)
	}
	if record.Shared {
		shared = fmt.Sprintf("An earlier release's token still works in this member, because another hub may use its account. "+
			"Upgrade every hub that does, and then run tenure join %s on each.", cluster.Name)
	}
	r.events.Warn(ctx, cluster, "TokenNotRenewed", failed)
	r.events.Warn(ctx, cluster, "TokenNotRevoked", shared)
}
