// Package cluster reconciles Clusters. It probes each member, puts the connection into a
// [members.Pool], and writes the member's health and capacity to its Cluster.
//
// Each member is probed by a goroutine of its own, so a slow one delays no other. The
// reconciler talks only to the hub: it starts and stops the probers, and writes down what they found.
//
// A connection enters the pool only once the member is known to be neither the hub, nor another
// Cluster's member, nor other than spec.id says. A member's id is the UID of its namespace kube-system.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"tenure.dev/tenure/controller/internal/agent"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/record"
)

// Setup registers the Cluster reconciler, which runs only on the leader and fills the pool.
func Setup(mgr manager.Manager, pool *members.Pool, events *observe.Events, options members.Options) error {
	r := &reconciler{hub: mgr.GetClient(), live: mgr.GetAPIReader(), pool: pool, events: events, options: options, timing: options.Timing}
	r.config = mgr.GetConfig()
	r.reservations = map[string]*prober{}
	if err := mgr.GetFieldIndexer().IndexField(context.Background(), &clusterapi.Cluster{}, idField, recordedID); err != nil {
		return err
	}
	return builder.ControllerManagedBy(mgr).
		Named("cluster").
		// A deletion raises the generation too. Status writes must not set off the next one.
		For(&clusterapi.Cluster{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&clusterapi.Cluster{}, handler.Funcs{UpdateFunc: r.lookAgain}).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(clusterOfNamespace)).
		WatchesRawSource(source.Func(r.start)).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: 8,
			RateLimiter:             timing.PerKey[reconcile.Request](r.timing.Retry.UpTo(r.timing.Probe)),
		}).
		Complete(r)
}

type reconciler struct {
	hub     client.Client
	live    client.Reader
	pool    *members.Pool
	events  *observe.Events
	options members.Options
	timing  *timing.Timing
	probers sync.Map // a cluster's name to its *prober

	config     *rest.Config
	heartbeats *agent.Heartbeats

	reserving    sync.Mutex
	reservations map[string]*prober // by the id of the member

	censuses   queue.SharedReads[*census]
	nextCensus time.Time // They are taken one at a time.

	// The controller's lifetime and queue, set before its first pass.
	ctx      context.Context
	requests workqueue.TypedRateLimitingInterface[reconcile.Request]
}

// start makes the probers a Source of the controller, so they run only on the leader.
func (r *reconciler) start(ctx context.Context, requests workqueue.TypedRateLimitingInterface[reconcile.Request]) (err error) {
	r.ctx = ctx
	r.requests = requests
	r.heartbeats, err = agent.NewHeartbeats(ctx, r.config, r.timing)
	return err
}

func (r *reconciler) enqueue(cluster string) { r.requests.Add(requestFor(cluster)) }

func requestFor(cluster string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: cluster}}
}

// lookAgain is for an edit that leaves the generation as it is, and may have undone what was written here.
func (r *reconciler) lookAgain(_ context.Context, e event.UpdateEvent, requests workqueue.TypedRateLimitingInterface[reconcile.Request]) {
	requests.AddAfter(requestFor(e.ObjectNew.GetName()), r.timing.Probe)
}

func clusterOfNamespace(_ context.Context, namespace client.Object) []reconcile.Request {
	if cluster, ok := karmada.ClusterOf(namespace.GetName()); ok {
		return []reconcile.Request{requestFor(cluster)}
	}
	return nil
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	cluster := &clusterapi.Cluster{}
	if err := r.hub.Get(ctx, req.NamespacedName, cluster); err != nil {
		if apierrors.IsNotFound(err) {
			r.forget(req.Name)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	found := r.track(cluster).result.Load()
	r.events.Warn(ctx, cluster, "Misconfigured", strings.Join(members.Warnings(cluster.Spec), "; "))

	var err error
	period := r.timing.Probe // also the most often that a busy member's capacity is written
	if cluster.Spec.SyncMode == clusterapi.Pull {
		period = r.timing.Resync // Its prober tells of each new report.
	}
	if cluster.DeletionTimestamp != nil {
		period = r.timing.Soon
		err = errors.Join(r.report(ctx, cluster, found), r.release(ctx, cluster))
	} else {
		err = r.prepare(ctx, cluster)
		badNews := found != nil && found.fault != nil // That need not wait for the namespace.
		if err == nil || badNews {
			err = errors.Join(err, r.report(ctx, cluster, found))
		}
	}
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: r.timing.Tick}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: period}, nil
}

// prepare gives a Cluster what it needs before it gets Works: the finalizer, the times of its taints, and their namespace.
// While that is being deleted, it wakes the Works of a member in pull mode.
func (r *reconciler) prepare(ctx context.Context, cluster *clusterapi.Cluster) error {
	err := r.edit(ctx, cluster, "", func(c *clusterapi.Cluster) {
		if c.DeletionTimestamp == nil {
			controllerutil.AddFinalizer(c, karmada.ClusterFinalizer)
			c.Annotations = record.WithTaintTimes(c, time.Now())
		}
	})
	if err != nil || !members.HasWorkNamespace(cluster) {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: karmada.WorkNamespace(cluster.Name)}}
	if err := r.hub.Get(ctx, client.ObjectKeyFromObject(namespace), namespace); !apierrors.IsNotFound(err) {
		if namespace.DeletionTimestamp != nil && cluster.Spec.SyncMode == clusterapi.Pull {
			r.pool.Announce(ctx, cluster.Name) // Removals that wait for the agent must now end without it.
			r.requests.AddAfter(requestFor(cluster.Name), r.timing.Probe)
		}
		return err
	}
	return client.IgnoreAlreadyExists(r.hub.Create(ctx, namespace))
}

// release lets a terminating Cluster go once its Works have gone.
func (r *reconciler) release(ctx context.Context, cluster *clusterapi.Cluster) error {
	works := &metav1.PartialObjectMetadataList{}
	works.SetGroupVersionKind(workapi.GroupVersion.WithKind("WorkList"))
	err := r.live.List(ctx, works, client.InNamespace(karmada.WorkNamespace(cluster.Name)), client.Limit(1))
	if err != nil || len(works.Items) > 0 || works.Continue != "" {
		return err
	}
	return r.edit(ctx, cluster, "", func(c *clusterapi.Cluster) {
		controllerutil.RemoveFinalizer(c, karmada.ClusterFinalizer)
	})
}

// report writes a probeResult to the status. An unreachable member keeps its last version and capacity.
func (r *reconciler) report(ctx context.Context, cluster *clusterapi.Cluster, found *probeResult) error {
	if found == nil {
		return nil
	}
	if f := found.fault; f != nil {
		return r.edit(ctx, cluster, "status", func(c *clusterapi.Cluster) {
			found.setReady(c, metav1.ConditionFalse, f.Reason, f.Message)
		})
	}
	// Replicas are divided as soon as a cluster is ready, and stay as they were divided.
	known := found.capacity.known()
	if !known && !found.capacity.overdue() {
		return nil
	}
	summary, message := found.capacity.summary(), "the member is healthy and accepts the token"
	if found.conn == members.ByAgent {
		message = "the member is healthy, and its agent reports"
	} else if found.id == "" {
		message += ", but its identity is unverified; " + grantID
	}
	for _, warning := range members.Warnings(cluster.Spec) {
		message += "; " + warning
	}
	return r.edit(ctx, cluster, "status", func(c *clusterapi.Cluster) {
		found.setReady(c, metav1.ConditionTrue, members.ReasonReady, message)
		c.Status.KubernetesVersion = cmp.Or(found.version, c.Status.KubernetesVersion)
		if old := c.Status.ResourceSummary; old != nil && summary != nil {
			summary.AllocatableModelings = old.AllocatableModelings // Karmada's, which Tenure does not compute.
		}
		if known {
			c.Status.ResourceSummary = summary
		}
	})
}

func (found *probeResult) setReady(c *clusterapi.Cluster, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&c.Status.Conditions, metav1.Condition{
		Type: clusterapi.Ready, Status: status, Reason: reason, Message: message, ObservedGeneration: found.generation,
	})
}

// edit sends a change only if the live Cluster needs it too: the cache may not show the last write yet.
func (r *reconciler) edit(ctx context.Context, cached *clusterapi.Cluster, subresource string, change func(*clusterapi.Cluster)) error {
	changed := func(c *clusterapi.Cluster) (*clusterapi.Cluster, bool) {
		want := c.DeepCopy()
		change(want)
		return want, !equality.Semantic.DeepEqual(c, want)
	}
	if _, differs := changed(cached); !differs {
		return nil
	}
	live := &clusterapi.Cluster{}
	if err := r.live.Get(ctx, client.ObjectKeyFromObject(cached), live); err != nil {
		return client.IgnoreNotFound(err)
	}
	want, differs := changed(live)
	if !differs || live.UID != cached.UID {
		return nil
	}
	patch := client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{})
	if subresource != "" {
		return client.IgnoreNotFound(r.hub.SubResource(subresource).Patch(ctx, want, patch))
	}
	return client.IgnoreNotFound(r.hub.Patch(ctx, want, patch))
}
