// Package template reconciles templates: it reads one's state, asks the engine,
// and writes the plan. Events on policies, clusters and rules only enqueue.
package template

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/kinds"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/internal/reload"
	"tenure.dev/tenure/engine"
)

// Reconciler plans one template at a time.
type Reconciler struct {
	hub    *hub.Hub
	rules  *reload.Rules
	events *observe.Events

	queue    *queue.Templates
	kinds    *kinds.Watcher
	journal  queue.Journal[engine.Ref]
	echoes   echoes
	policies livePolicies
	warnings policyWarnings

	controller controller.TypedController[engine.Ref]
}

// New returns a Reconciler that listens to the hub and the rules, and works once it is Run.
func New(mgr manager.Manager, h *hub.Hub, q *queue.Templates, rules *reload.Rules, events *observe.Events, workers int) (*Reconciler, error) {
	r := &Reconciler{hub: h, rules: rules, events: events, queue: q, policies: livePolicies{hub: h}}
	r.kinds = kinds.NewWatcher(h, "", r.templateChanged)
	r.listen()

	options := r.queue.Options(workers, mgr.GetLogger().WithValues("controller", "template"), "object")
	options.Reconciler = r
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
	epoch := r.echoes.epoch.Load() // Before the state, so that a change in between is planned for again.
	state, err := r.cachedState(ref)
	if errors.Is(err, errUnknown) {
		return reconcile.Result{RequeueAfter: kinds.Retry, Priority: new(queue.Backlog)}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	if r.journal.Behind(ref, objectsOf(state)...) {
		return reconcile.Result{RequeueAfter: queue.CatchUp, Priority: new(queue.Backlog)}, nil
	}
	if r.echoes.heard(ref, situationOf(epoch, objectsOf(state))) {
		return reconcile.Result{}, nil
	}
	return r.converge(ctx, state, epoch)
}

// converge makes a plan, and carries it out.
func (r *Reconciler) converge(ctx context.Context, cached engine.State, epoch int64) (reconcile.Result, error) {
	state, plan, err := r.plan(ctx, cached)
	if err == nil {
		err = r.confirmVersions(state, plan)
	}
	if errors.Is(err, errChanged) {
		return reconcile.Result{RequeueAfter: queue.CatchUp}, nil
	}
	ruleErr, ruleFailed := errors.AsType[*engine.RuleError](err)
	if state.Template != nil && (err == nil || ruleFailed) {
		r.events.RuleError(ctx, state.Template, ruleErr)
	}
	if ruleFailed {
		return reconcile.Result{RequeueAfter: queue.RuleRetry, Priority: new(queue.Backlog)}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}

	done, err := r.hub.Carry(ctx, plan.Writes)
	r.journal.Note(state.Ref, done...)
	if err == nil {
		r.echoes.expect(state.Ref, situationOf(epoch, objectsOf(state)), plan, done)
	}
	r.report(ctx, state, plan, done, err)
	if outdated(err) {
		return reconcile.Result{RequeueAfter: queue.CatchUp}, nil
	}
	return reconcile.Result{}, engine.Redact(state.Ref, err)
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
