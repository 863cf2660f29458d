package companion

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/beside"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/rules"
)

// registrar keeps the hub's webhook configurations in step with the rules and the certificate.
type registrar struct {
	*companion

	// registered is the engine whose kinds Karmada asks about, or nil.
	registered atomic.Pointer[engine.Engine]
	// changed fires when the rules may prune more of existing Works.
	changed queue.Signal
	pruning string // as of the last firing
}

// setup adds a controller with a single key. It starts on the leader, once there are rules and a certificate.
func (r *registrar) setup(mgr manager.Manager) error {
	q, register := queue.New[string]("registrar", r.hub.Timing), logNewErrors("Could not register the webhooks; trying again", r.register)
	enqueue := func() { q.Add(admissionName) }
	return mgr.Add(q.Controller(mgr.GetLogger().WithValues("controller", "registrar"), "configuration", 1,
		func(ctx context.Context, _ string) (reconcile.Result, error) {
			register(ctx)
			return reconcile.Result{RequeueAfter: r.hub.Timing.Probe}, nil
		},
		queue.SignalSource[string](&r.rules.Changed, enqueue),
		queue.SignalSource[string](&r.certs.changed, enqueue),
		hub.ClusterSource[string](r.hub, func(before, after *clusterapi.Cluster, _ bool) {
			if before == nil || after == nil || !maps.Equal(before.Labels, after.Labels) {
				enqueue()
			}
		}),
	))
}

// register goes from Retain to admission to existing Works, so that no field is pruned before members may keep it.
func (r *registrar) register(ctx context.Context) error {
	admission, err := readAdmission(ctx, r.hub.Live)
	if errors.Is(err, errNotInstalled) {
		r.registered.Store(nil)
	}
	if err != nil {
		return err
	}
	e, bundle := r.rules.Engine(), r.certs.bundle()
	set := beside.RulesOf(e).Set()
	kinds, pruning := kindsToRetain(set), r.fingerprint(set)
	if wrote, err := r.ensure(ctx, interpreterFor(admission.Webhooks[0].ClientConfig, bundle, kinds), "webhooks"); err != nil {
		return err
	} else if wrote {
		log.FromContext(ctx).Info("Registered the Retain webhook", "kinds", fmt.Sprint(kinds))
		time.Sleep(r.hub.Timing.CatchUp)
	}
	if err := r.activate(ctx, admission, bundle); err != nil {
		return err
	}
	before := r.registered.Swap(e)
	if before != e || r.pruning != pruning {
		r.pruning = pruning
		r.changed.Fire()
	}
	return errors.Join(r.rerender(ctx, pruning), r.warnOfRules(ctx, set), r.warnOfHiding(ctx, kinds))
}

var errNotInstalled = errors.New("the hub does not have the webhook configuration " + admissionName + "; run tenure install --companion")

func readAdmission(ctx context.Context, hub client.Reader) (*admissionv1.MutatingWebhookConfiguration, error) {
	admission := &admissionv1.MutatingWebhookConfiguration{}
	if err := hub.Get(ctx, client.ObjectKey{Name: admissionName}, admission); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if len(admission.Webhooks) == 0 {
		return nil, errNotInstalled
	}
	return admission, nil
}

// activate gives the admission webhook its rule. Installing leaves that out, so that no Work waits for a companion that has never run.
func (r *registrar) activate(ctx context.Context, admission *admissionv1.MutatingWebhookConfiguration, bundle []byte) error {
	active := admission.DeepCopy()
	active.Webhooks[0].ClientConfig.CABundle = bundle
	active.Webhooks[0].Rules = []admissionv1.RuleWithOperations{{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
		Rule: admissionv1.Rule{
			APIGroups: []string{workapi.GroupVersion.Group}, APIVersions: []string{workapi.GroupVersion.Version},
			Resources: []string{"works"}, Scope: new(admissionv1.NamespacedScope),
		},
	}}
	if equality.Semantic.DeepEqual(admission, active) {
		return nil
	}
	return r.client.Patch(ctx, active, client.MergeFromWithOptions(admission, client.MergeFromWithOptimisticLock{}))
}

// ensure applies an object unless the hub has it with the same field.
func (r *registrar) ensure(ctx context.Context, want *unstructured.Unstructured, field string) (wrote bool, err error) {
	have := want.DeepCopy()
	found, err := r.hub.Live.Find(ctx, "", want.GetName(), have)
	if err != nil || found && equality.Semantic.DeepEqual(have.Object[field], want.Object[field]) {
		return false, err
	}
	return true, r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(want), client.ForceOwnership)
}

// Trigger returns an override policy for every object and no cluster. It changes
// nothing, but when it comes, goes or gets another token, Karmada makes all Works
// anew from their templates. Only that brings a pruned field back.
func Trigger(token string) *unstructured.Unstructured {
	noCluster := map[string]any{"clusterNames": []any{"none." + token}} // A cluster's name has no dot.
	return newObject("policy.karmada.io/v1alpha1", "ClusterOverridePolicy", Name, map[string]any{
		"spec": map[string]any{"overrideRules": []any{map[string]any{"targetCluster": noCluster, "overriders": map[string]any{}}}},
	})
}

var builtinRules = sync.OnceValue(func() *rules.Set {
	set, err := rules.Load()
	utilruntime.Must(err)
	return set.BesideKarmada()
})

// rerender keeps the Trigger for as long as pruning differs from the built-in rules', so that installing triggers nothing.
func (r *registrar) rerender(ctx context.Context, pruning string) error {
	trigger := Trigger(pruning)
	if pruning != r.fingerprint(builtinRules()) {
		_, err := r.ensure(ctx, trigger, "spec")
		return err
	}
	if found, err := r.hub.Live.Find(ctx, "", Name, trigger); !found {
		return err
	}
	return client.IgnoreNotFound(r.client.Delete(ctx, trigger))
}

// fingerprint changes with the prune rules and, if they read the cluster, with the clusters' labels.
func (r *registrar) fingerprint(set *rules.Set) string {
	hash := sha256.New()
	add := func(value any) { utilruntime.Must(json.NewEncoder(hash).Encode(value)) }
	for _, rule := range set.Rules {
		if rule.Action != rules.Prune || rule.Disabled {
			continue
		}
		add(rule.Written)
		if rule.Reads("cluster") {
			for _, cluster := range r.hub.Clusters() {
				add([]any{cluster.Name(), cluster.Labels()})
			}
		}
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil))
}
