// Package template reconciles templates: it reads one's state, asks the engine,
// and writes the plan. Events on policies, clusters and rules only enqueue.
package template

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/reload"
	"tenure.dev/tenure/engine"
)

// Reconciler plans one template at a time.
type Reconciler struct {
	hub    *hub.Hub
	rules  *reload.Rules
	events *observe.Events

	queue    hub.Queue[engine.Ref]
	kinds    *hub.Kinds
	journal  hub.Journal[engine.Ref]
	policies livePolicies
	warnings policyWarnings

	controller controller.TypedController[engine.Ref]
}

// New returns a Reconciler that listens to the hub and the rules, and works once it is Run.
func New(mgr manager.Manager, h *hub.Hub, rules *reload.Rules, events *observe.Events, workers int) (*Reconciler, error) {
	r := &Reconciler{hub: h, rules: rules, events: events, queue: hub.NewQueue[engine.Ref]("template"), policies: livePolicies{hub: h}}
	r.kinds = h.NewKinds("", r.templateChanged)
	h.Waiting = r.queue.Len
	r.listen()

	options, log := r.queue.Options(workers), mgr.GetLogger().WithValues("controller", "template")
	options.Reconciler = r
	options.LogConstructor = func(ref *engine.Ref) logr.Logger {
		if ref == nil {
			return log
		}
		return log.WithValues("object", ref.String())
	}
	var err error
	r.controller, err = controller.NewTypedUnmanaged("template", options)
	return r, err
}

// Watch starts to follow templates. It writes nothing, and so need not wait for the rules.
func (r *Reconciler) Watch(ctx context.Context) { r.kinds.Start(ctx) }

// Run reconciles until ctx ends. Call it after Watch, once the rules are loaded.
func (r *Reconciler) Run(ctx context.Context) error {
	r.warnings.start(ctx, r.events)
	return r.controller.Start(ctx)
}

// Reconcile brings one template's marks, binding and Works into line.
func (r *Reconciler) Reconcile(ctx context.Context, ref engine.Ref) (reconcile.Result, error) {
	state, err := r.cachedState(ref)
	if errors.Is(err, errUnknown) {
		return reconcile.Result{RequeueAfter: hub.KindRetry, Priority: new(hub.Backlog)}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	if r.journal.Behind(ref, objectsOf(state)...) {
		return reconcile.Result{RequeueAfter: hub.CatchUp, Priority: new(hub.Backlog)}, nil
	}

	state, plan, err := r.plan(ctx, state)
	if err == nil {
		err = r.confirmVersions(state, plan)
	}
	if errors.Is(err, errChanged) {
		return reconcile.Result{RequeueAfter: hub.CatchUp}, nil
	}
	ruleErr, ruleFailed := errors.AsType[*engine.RuleError](err)
	if state.Template != nil && (err == nil || ruleFailed) {
		r.events.RuleError(ctx, state.Template, ruleErr)
	}
	if ruleFailed {
		return reconcile.Result{RequeueAfter: hub.RuleRetry, Priority: new(hub.Backlog)}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}

	done, err := r.hub.Carry(ctx, plan.Writes)
	r.journal.Note(ref, done...)
	r.report(ctx, state, plan, done, err)
	if outdated(err) {
		return reconcile.Result{RequeueAfter: hub.CatchUp}, nil
	}
	return reconcile.Result{}, engine.Redact(ref, err)
}

// plan also returns the state that it has planned from.
func (r *Reconciler) plan(ctx context.Context, cached engine.State) (engine.State, *engine.Plan, error) {
	plan, err := r.rules.Engine().Plan(cached)
	if err != nil {
		return cached, nil, err
	}
	if live, err := r.needsLive(ctx, cached, plan); !live {
		return cached, plan, err
	}
	return r.planLive(ctx, cached)
}

// outdated reports whether a write failed only because its object has changed or gone since it was read.
func outdated(err error) bool {
	gone := kube.Missing(err) != "" && kube.Missing(err) != "namespaces" && !apierrors.IsUnexpectedServerError(err)
	return gone || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

// errUnknown means that the template may or may not exist: its kind is not served, or not loaded yet.
var errUnknown = errors.New("the template's kind is not available")

func (r *Reconciler) cachedState(ref engine.Ref) (engine.State, error) {
	state := engine.State{
		Ref: ref, Policies: &r.hub.Policies, Clusters: r.hub.Clusters(),
		Bindings: r.hub.Bindings(ref), Works: r.hub.Works(ref), HasPriorityClass: r.hub.HasPriorityClass, Now: time.Now(),
	}
	cache := r.kinds.Get(ref.GroupKind())
	if cache != nil {
		if item := cache.Get(ref.Namespace, ref.Name); item != nil {
			var err error
			if state.Versions, err = r.hub.API.VersionNames(ref.GroupKind()); err != nil {
				return state, err // Without them, a holder might seem to select the template no more.
			}
			state.Template, err = item.Object(cache.Resource)
			return state, err
		}
	}
	if (cache == nil || !cache.HasSynced()) && !abandoned(state) {
		return state, errUnknown
	}
	return state, nil
}

// abandoned reports whether nothing speaks for keeping the copies of a template
// that cannot be read: there are none, or a user has deleted the binding.
func abandoned(state engine.State) bool {
	bound := false
	for _, b := range state.Bindings {
		if engine.BindingSubject(b) == state.Ref {
			if bound = true; b.DeletionTimestamp == nil {
				return false
			}
		}
	}
	return bound || len(state.Works) == 0
}

func objectsOf(state engine.State) []metav1.Object {
	var objects []metav1.Object
	if state.Template != nil {
		objects = append(objects, state.Template)
	}
	for _, b := range state.Bindings {
		objects = append(objects, b)
	}
	for _, w := range state.Works {
		objects = append(objects, w)
	}
	return objects
}
