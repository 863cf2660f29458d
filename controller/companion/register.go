package companion

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/rules"
)

// settle is the time given to other processes to hear of a write. They do not tell when they have.
const settle = time.Second

// registrar keeps the hub's webhook configurations in step with the rules and the certificate.
type registrar struct {
	*companion
	wake chan struct{}

	// registered is the engine whose kinds Karmada asks about, or nil.
	registered atomic.Pointer[engine.Engine]
	// changed has a value when the rules may prune more of existing Works.
	changed chan struct{}
	pruning string // as of the last such value
}

func newRegistrar(c *companion) *registrar {
	r := &registrar{companion: c, wake: make(chan struct{}, 1), changed: make(chan struct{}, 1)}
	c.rules.OnChange(func() { signal(r.wake) })
	c.certs.onChange = func() { signal(r.wake) }
	c.hub.OnCluster = append(c.hub.OnCluster, func(before, after *clusterapi.Cluster, _ bool) {
		if before == nil || after == nil || !maps.Equal(before.Labels, after.Labels) {
			signal(r.wake)
		}
	})
	return r
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// repeat runs step at each resync and at each wake, until ctx ends.
func repeat(ctx context.Context, wake <-chan struct{}, failure string, step func(context.Context) error) {
	for last := ""; ; {
		if err := step(ctx); err == nil {
			last = ""
		} else if err.Error() != last && ctx.Err() == nil {
			last = err.Error()
			log.FromContext(ctx).Error(err, failure)
		}
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(resync):
		}
	}
}

// Start runs on the leader.
func (r *registrar) Start(ctx context.Context) error {
	if r.awaitRules(ctx) {
		repeat(ctx, r.wake, "Could not register the webhooks; trying again", r.register)
	}
	return nil
}

// register goes from Retain to admission to existing Works, so that no field is pruned before members may keep it.
func (r *registrar) register(ctx context.Context) error {
	admission, err := readAdmission(ctx, r.hub.Live)
	if errors.Is(err, errNotInstalled) {
		r.registered.Store(nil)
	}
	bundle := r.certs.bundle()
	if err != nil || bundle == nil {
		return err
	}
	e := r.rules.Engine()
	set := e.RulesBesideKarmada()
	kinds, pruning := kindsToRetain(set), r.fingerprint(set)
	if wrote, err := r.ensure(ctx, interpreterFor(admission.Webhooks[0].ClientConfig, bundle, kinds), "webhooks"); err != nil {
		return err
	} else if wrote {
		log.FromContext(ctx).Info("Registered the Retain webhook", "kinds", fmt.Sprint(kinds))
		time.Sleep(settle)
	}
	if err := r.activate(ctx, admission, bundle); err != nil {
		return err
	}
	if r.registered.Swap(e) != e || r.pruning != pruning {
		r.pruning = pruning
		signal(r.changed)
	}
	return errors.Join(r.rerender(ctx, pruning), r.warnOfRules(ctx, set), r.warnOfHiding(ctx, kinds))
}

var errNotInstalled = errors.New("the hub lacks the webhook configuration " + AdmissionName + "; run tenure install --companion")

func readAdmission(ctx context.Context, hub client.Reader) (*admissionv1.MutatingWebhookConfiguration, error) {
	admission := &admissionv1.MutatingWebhookConfiguration{}
	if err := hub.Get(ctx, client.ObjectKey{Name: AdmissionName}, admission); client.IgnoreNotFound(err) != nil {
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
	have, err := r.read(ctx, want)
	if err != nil || have != nil && equality.Semantic.DeepEqual(have.Object[field], want.Object[field]) {
		return false, err
	}
	return true, r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(want), client.ForceOwnership)
}

// read returns the hub's object of the same name, or nil.
func (r *registrar) read(ctx context.Context, like *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	have := &unstructured.Unstructured{}
	have.SetGroupVersionKind(like.GroupVersionKind())
	if err := r.hub.Live.Get(ctx, client.ObjectKeyFromObject(like), have); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return have, nil
}

var interpreterKind = schema.GroupVersionKind{Group: "config.karmada.io", Version: "v1alpha1", Kind: "ResourceInterpreterWebhookConfiguration"}

type interpreterWebhook struct {
	Name         string                          `json:"name"`
	ClientConfig admissionv1.WebhookClientConfig `json:"clientConfig"`
	Rules        []interpreterRule               `json:"rules,omitempty"`
	Timeout      int64                           `json:"timeoutSeconds"`
	Versions     []string                        `json:"interpreterContextVersions"`
}

type interpreterRule struct {
	Operations  []string `json:"operations"`
	APIGroups   []string `json:"apiGroups"`
	APIVersions []string `json:"apiVersions"`
	Kinds       []string `json:"kinds"`
}

func retainRule(kind schema.GroupKind) interpreterRule {
	return interpreterRule{Operations: []string{"Retain"}, APIGroups: []string{kind.Group}, APIVersions: []string{wildcard}, Kinds: []string{kind.Kind}}
}

// Interpreter returns the configuration of the Retain webhook, with only its name.
func Interpreter() *unstructured.Unstructured {
	return newObject(interpreterKind.GroupVersion().String(), interpreterKind.Kind, InterpreterName, nil)
}

// interpreterFor puts the Retain webhook beside the admission webhook.
func interpreterFor(admission admissionv1.WebhookClientConfig, bundle []byte, kinds []schema.GroupKind) *unstructured.Unstructured {
	webhook := interpreterWebhook{Name: "retain.tenure.dev", ClientConfig: *admission.DeepCopy(), Timeout: 5, Versions: []string{interpreterKind.Version}}
	if webhook.ClientConfig.CABundle = bundle; admission.URL != nil {
		webhook.ClientConfig.URL = new(strings.TrimSuffix(*admission.URL, prunePath) + RetainPath)
	} else {
		webhook.ClientConfig.Service.Path = new(RetainPath)
	}
	for _, kind := range kinds {
		webhook.Rules = append(webhook.Rules, retainRule(kind))
	}
	tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&webhook)
	utilruntime.Must(err)
	configuration := Interpreter()
	configuration.Object["webhooks"] = []any{tree}
	return configuration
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
	if pruning != r.fingerprint(builtinRules()) {
		_, err := r.ensure(ctx, Trigger(pruning), "spec")
		return err
	}
	trigger, err := r.read(ctx, Trigger(pruning))
	if trigger == nil {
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
		if add(rule.Written); reads(rule, "cluster") {
			for _, cluster := range r.hub.Clusters() {
				add([]any{cluster.Name(), cluster.Labels()})
			}
		}
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil))
}
