// Package reload keeps the engine in step with the hub's rule ConfigMaps. A new
// set is compiled whole, tried on the fleet, stored, and only then swapped in. One with an error is
// refused, and one that the accept rules deny is held. The last good set then stays in force, also across a restart.
package reload

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

// Watched is the part of the hub's ConfigMaps that the manager's cache must be limited to.
func Watched() cache.ByObject {
	selector, err := labels.Parse(rules.Label)
	utilruntime.Must(err)
	return cache.ByObject{Namespaces: map[string]cache.Config{rules.Namespace: {}}, Label: selector}
}

// Rules holds the engine in force.
type Rules struct {
	// Changed fires when the first rules, or others, have come into force. If the very first set is refused, that waits for a sound one.
	Changed queue.Signal
	// Try, if set before the start, finds the effect of an edit. Without it, every sound set takes effect.
	Try func(ctx context.Context, inForce, proposed *engine.Engine) (facts.Effect, error)

	writer  client.Writer
	reader  client.Reader // uncached
	events  *observe.Events
	follows bool
	due     chan event.TypedGenericEvent[struct{}]

	engine atomic.Pointer[engine.Engine]
	// onTrial is set while the ConfigMaps wait for their judgement, and interrupt ends the trial that runs.
	onTrial   atomic.Pointer[edit]
	interrupt atomic.Pointer[context.CancelFunc]
	looks     *queue.SharedReads[*engine.Engine] // nil where callers have short deadlines, and must not wait for each other

	mu       sync.Mutex // held while loading
	inForce  rulestore.Status
	followed string                            // the hub's revision
	sources  sets.Set[types.UID]               // the ConfigMaps that may have a warning
	seen     atomic.Pointer[map[string]string] // the version of each ConfigMap at the last load
}

// Setup starts reloading with the manager: on the leader or, with everyReplica, on all.
func Setup(mgr manager.Manager, t *timing.Timing, events *observe.Events, everyReplica bool) (*Rules, error) {
	r := &Rules{writer: mgr.GetClient(), reader: mgr.GetAPIReader(), events: events}
	if !everyReplica {
		r.looks = &queue.SharedReads[*engine.Engine]{}
	}
	return r, r.reloadWith(mgr, t, everyReplica, r.reload)
}

func (r *Rules) reloadWith(mgr manager.Manager, t *timing.Timing, everyReplica bool, load func(context.Context) error) error {
	r.due = make(chan event.TypedGenericEvent[struct{}], 1)
	r.enqueue() // There may be no ConfigMap at all.
	return builder.ControllerManagedBy(mgr).Named("rules").
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, changed client.Object) []reconcile.Request {
			if changed.GetLabels()[rules.Label] == "true" { // The controller's own have another value.
				r.interruptTrial()
			}
			return []reconcile.Request{{}}
		})).
		WatchesRawSource(ctrlsource.Channel(r.due, handler.TypedEnqueueRequestsFromMapFunc(func(context.Context, struct{}) []reconcile.Request {
			return []reconcile.Request{{}}
		}))).
		WithOptions(controller.Options{
			NeedLeaderElection: new(!everyReplica),
			RateLimiter:        timing.PerKey[reconcile.Request](t.Retry.UpTo(t.Probe)),
		}).
		Complete(reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
			return reconcile.Result{}, load(ctx)
		}))
}

// enqueue asks for a reload that no watch has.
func (r *Rules) enqueue() {
	select {
	case r.due <- event.TypedGenericEvent[struct{}]{}:
	default:
	}
}

// Engine returns the rules in force, or nil before there are any.
func (r *Rules) Engine() *engine.Engine { return r.engine.Load() }

// Live returns the rules in force after a look at the hub, for a decision that cannot be taken back.
func (r *Rules) Live(ctx context.Context) (*engine.Engine, error) {
	if r.looks == nil {
		return r.look(ctx)
	}
	return r.looks.Read(ctx, "", func() (*engine.Engine, error) { return r.look(ctx) })
}

func (r *Rules) look(ctx context.Context) (*engine.Engine, error) {
	if r.follows {
		if err := r.follow(ctx); err != nil {
			return nil, err
		}
		return r.Engine(), nil
	}
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMapList"}}
	if err := r.reader.List(ctx, list, client.InNamespace(rules.Namespace), client.MatchingLabels{rules.Label: "true"}); err != nil {
		return nil, fmt.Errorf("listing the rule ConfigMaps: %w", err)
	}
	versions := map[string]string{}
	for _, item := range list.Items {
		versions[item.Name] = item.ResourceVersion
	}
	delete(versions, record.Approvals.Name)
	if seen := r.seen.Load(); seen == nil || !maps.Equal(*seen, versions) {
		untried, err := r.load(ctx, nil)
		if err != nil {
			return nil, err
		} else if untried != nil {
			r.enqueue() // The watch may be far behind.
		}
	}
	return r.Engine(), nil
}

// load brings the rules in force into line with the ConfigMaps, and returns their edit if that has yet to be tried.
func (r *Rules) load(ctx context.Context, tried *rulestore.Trial) (untried *edit, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	store, err := rulestore.Read(ctx, r.reader)
	if err != nil {
		return nil, err
	}
	inForce, status := r.lastGood(ctx, store)
	judged := cmp.Or(tried, status.Held)
	status.Held = nil
	status.Error = ""

	proposed, edited, refusal := compile(store.Files())
	needsTrial := r.Try != nil && inForce != nil && edited.Revision != status.Revision && !store.Approves(edited.Revision, status.Spent)
	switch {
	case refusal != nil:
		status.Error = linesOf(refusal)
	case needsTrial && !judged.IsOf(status.Revision, edited.Files):
		untried = &edit{inForce, proposed, edited, inForce.Rules().ChangeTo(proposed.Rules())}
	case needsTrial && judged.Held():
		status.Held = judged
	default:
		inForce = proposed
		status.Revision = edited.Revision
		status.Files = edited.Files
	}
	status.Spent = store.Spent(status)
	if err := r.save(ctx, store, status); err != nil {
		return nil, err
	}
	r.warn(ctx, store, status, refusal)
	observe.Rules(status.Revision, refusal != nil)
	r.swap(ctx, inForce, status)
	r.onTrial.Store(untried)

	versions := map[string]string{}
	for _, configMap := range store.Sources {
		versions[configMap.Name] = configMap.ResourceVersion
	}
	r.seen.Store(&versions)
	return untried, nil
}

func linesOf(refusal error) string {
	var faults []string
	for _, fault := range source.Errors(refusal) {
		faults = append(faults, fault.Error())
	}
	return strings.Join(faults, "\n")
}

func compile(files []source.File) (*engine.Engine, rulestore.Status, error) {
	e, err := engine.Compile(files...)
	if err != nil {
		return nil, rulestore.Status{}, err
	}
	status := rulestore.Status{Revision: e.Rules().Revision(), Files: files}
	_, err = status.ConfigMap()
	return e, status, err
}

// lastGood returns the stored set or, if that is lost, the one in force. The engine is nil if there is neither.
func (r *Rules) lastGood(ctx context.Context, store *rulestore.Store) (*engine.Engine, rulestore.Status) {
	stored, err := store.Status()
	if stored.Revision != "" {
		e, status, compileErr := compile(stored.Files)
		err = compileErr
		if err == nil {
			stored.Revision = status.Revision // An upgrade brings other built-in rules.
			return e, stored
		}
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "The stored rules cannot be used")
	}
	if r.Engine() == nil {
		return nil, stored
	}
	return r.Engine(), r.inForce
}

func (r *Rules) swap(ctx context.Context, next *engine.Engine, status rulestore.Status) {
	if next == nil {
		log.FromContext(ctx).Info("No rule set has been accepted yet; nothing is written until one is")
		return
	}
	previous := r.inForce.Revision
	r.inForce = status
	r.engine.Store(next)
	if previous != status.Revision {
		log.FromContext(ctx).Info("Rules are in effect", "revision", status.Revision)
		r.Changed.Fire()
	}
}
