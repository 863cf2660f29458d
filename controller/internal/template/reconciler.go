// Package template is the hub's loop. For one template at a time it reads the state from
// the caches, asks the engine for a plan, and writes the marks, the binding, the Works and the statuses.
// A plan that removes something is first made again from live reads. Events only enqueue.
package template

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/kindwatch"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/internal/reload"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/override"
	"tenure.dev/tenure/engine/room"
)

// reconciler plans one template at a time.
type reconciler struct {
	hub     *hub.Hub
	members *members.Pool
	rules   *reload.Rules
	events  *observe.Events
	timing  *timing.Timing

	queue          *queue.Templates
	kinds          *kindwatch.Watcher
	expectations   queue.Expectations[model.Ref, int64] // by the epoch
	statuses       queue.Pacer[model.Ref]
	policies       livePolicies
	clusters       queue.SharedReads[[]*model.Cluster]
	terminating    queue.SharedReads[bool]
	refusals       queue.PerKey[model.Ref, map[string]string] // for the next plan to report
	failed         queue.PerKey[model.Ref, bool]              // whether the last writes did
	statusRefusals queue.PerKey[model.Ref, *statusRefusal]
	schemas        *schemas
	denials        denials
	hashKey        []byte
	prunesHistory  bool // the hub does, from a binding's status
	inquiries      queue.PerKey[model.Ref, *inquiry]
	ruleRetries    workqueue.TypedRateLimiter[model.Ref]

	ledger *application.Ledger
	room   *room.Account
	// seed fills both from the caches, before the first plan.
	seed func()
	// stirred are the applications to wake, and urgent those of them that a user is waiting for.
	stirred    queue.Queue[model.Application]
	urgent     queue.PerKey[model.Application, bool]
	peerChecks queue.PerKey[peersIn, *peerCheck]
	peerReads  queue.SharedReads[*peerCheck]

	// epoch advances before templates are enqueued for what is not in their own objects: policies,
	// clusters, rules. What was settled before is so no longer.
	epoch atomic.Int64
	// lastRestored is when the hub last got an object from a backup, in seconds since 1970.
	lastRestored atomic.Int64
}

// View is what the loop knows of the hub, beyond the [hub.Hub].
type View struct {
	Kinds *kindwatch.Watcher
	// Synced is closed once the Hub has its policies, and Kinds has been told what they select.
	Synced <-chan struct{}
}

// Setup adds the controller to a manager. It writes nothing before the caches and the rules are loaded.
func Setup(
	ctx context.Context, mgr manager.Manager, h *hub.Hub, pool *members.Pool, q *queue.Templates, rules *reload.Rules, events *observe.Events, workers int,
) (View, error) {
	r := &reconciler{hub: h, members: pool, rules: rules, events: events, timing: h.Timing, queue: q, policies: livePolicies{hub: h}}
	r.expectations.Timeout = h.Timing.Expectation
	r.statuses.Period = h.Timing.Status
	r.ruleRetries = timing.PerKey[model.Ref](h.Timing.SlowRetry)
	r.ledger = &application.Ledger{Quiet: h.Timing.Quiet, Pace: h.Timing.PerPart}
	r.room = &room.Account{Waits: h.Timing.Waits}
	r.seed = sync.OnceFunc(func() {
		r.expectStored()
		r.takeStoredRoom()
	})
	r.stirred = queue.New[model.Application]("application", h.Timing).Isolating(func(model.Application) model.Ref { return model.Ref{} })
	key, err := loadHashKey(ctx, mgr)
	if err != nil {
		return View{}, err
	}
	r.hashKey = key
	r.prunesHistory, err = prunesHistory(ctx, mgr.GetAPIReader())
	if err != nil {
		return View{}, err
	}
	r.schemas = newSchemas(ctx, h, r.schemaChanged)
	r.kinds = kindwatch.NewWatcher(h, "", r.templateChanged)
	r.kinds.Loaded = r.kindLoaded
	r.kinds.Troubled = r.kindTroubled
	r.kinds.InUse = r.rulesRead
	overrides, err := hub.OverrideSource[model.Ref](ctx, h, mgr.GetCache(), func(before, after *override.Policy, object client.Object, initial bool) {
		r.overrideChanged(before, after, initial)
		if after == nil {
			events.Forget(object.GetUID())
		} else {
			events.Warn(ctx, object, "Invalid", strings.Join(after.Warnings(), "; "))
		}
	})
	if err != nil {
		return View{}, err
	}
	approvals, err := r.approvalSource(ctx, mgr)
	if err != nil {
		return View{}, err
	}
	if err := mgr.Add(r.stirred.Controller(mgr.GetLogger().WithValues("controller", "application"), "application", 1, r.wake)); err != nil {
		return View{}, err
	}
	if err := mgr.Add(manager.RunnableFunc(r.offerFreedRoom)); err != nil {
		return View{}, err
	}
	synced := make(chan struct{})
	sources := queue.Together(synced,
		r.kinds, overrides, approvals,
		hub.PolicySource[model.Ref](h, func(before, after *claim.Policy, object client.Object, initial bool) {
			r.policyChanged(before, after, initial)
			r.warnOfPolicy(ctx, object, after)
		}),
		hub.ClusterSource[model.Ref](h, r.clusterChanged),
		hub.BindingSource[model.Ref](h, r.bindingChanged),
		hub.WorkSource[model.Ref](h, r.workChanged),
		hub.PriorityClassSource[model.Ref](h, func(_, _ client.Object, _ bool) { r.enqueueAll() }),
		queue.SignalSource[model.Ref](&rules.Changed, r.rulesChanged),
	)
	view := View{Kinds: r.kinds, Synced: synced}
	return view, mgr.Add(q.Controller(mgr.GetLogger().WithValues("controller", "template"), "object", workers, r.Reconcile, sources))
}

// Reconcile brings one template's marks, binding and Works into line.
func (r *reconciler) Reconcile(ctx context.Context, ref model.Ref) (reconcile.Result, error) {
	r.seed()
	// Both before the state, so that a change in between is planned for again.
	epoch := r.epoch.Load()
	ticket := r.ledger.Ticket()
	rules := r.rules.Engine()
	state, err := r.cachedState(ctx, rules, ref)
	stillLoading := errors.Is(err, errUnknown) && r.kinds.Trouble(ref.GroupKind()) == nil
	if err != nil && !stillLoading && !errors.Is(err, errChanged) {
		r.recordStop(ref, ticket)
	}
	if errors.Is(err, errUnknown) {
		if err := r.reportUnreadable(ctx, state); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: r.timing.Poll, Priority: new(queue.Backlog)}, nil
	} else if errors.Is(err, errChanged) {
		return reconcile.Result{RequeueAfter: r.timing.CatchUp}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	switch r.expectations.Compare(ref, epoch, objectsOf(state)...) {
	case queue.Behind:
		return reconcile.Result{RequeueAfter: r.timing.CatchUp, Priority: new(queue.Backlog)}, nil
	case queue.Settled:
		if !r.ledger.Due(ref) {
			return reconcile.Result{}, nil
		}
	}
	state.Refusals = r.refusals.Get(ref)
	state.LastRestored = time.Unix(r.lastRestored.Load(), 0)
	state.Confirmed = r.confirmed(ctx, state)
	state.HashKey = r.hashKey
	state.KeepsHistory = true
	state.HistoryOnlyInMetadata = r.prunesHistory
	state.Applications = r.ledger
	state.Room = r.room
	return r.converge(ctx, rules, state, epoch, ticket)
}

// converge makes a plan, and carries it out.
func (r *reconciler) converge(ctx context.Context, rules *engine.Engine, cached engine.State, epoch int64, ticket application.Ticket) (reconcile.Result, error) {
	state, plan, err := r.plan(ctx, rules, cached, ticket)
	if errors.Is(err, errOthersFirst) {
		return reconcile.Result{}, nil
	}
	if err == nil {
		err = r.confirmVersions(state, plan)
	}
	if err == nil {
		err = r.confirmRetry(ctx, state, plan)
	}
	if errors.Is(err, errChanged) {
		return reconcile.Result{RequeueAfter: r.timing.CatchUp}, nil
	}
	ruleErr, ruleFailed := errors.AsType[*model.RuleError](err)
	if err == nil && plan.Trace.Failures != nil {
		ruleErr = plan.Trace.Failures[0] // It holds up one copy, or only a status.
	}
	if state.Template != nil && (err == nil || ruleFailed) {
		r.events.RuleError(ctx, state.Template, ruleErr)
	}
	if ruleFailed {
		r.recordStop(state.Ref, ticket)
		if err := r.reportStopped(ctx, state, model.ReasonRuleFailed, ruleErr); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: r.ruleRetries.When(state.Ref), Priority: new(queue.Backlog)}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}

	unconfirmed := unconfirmedIn(plan)
	if wait := r.ask(state, unconfirmed); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	if at := plan.Restored.Unix(); at > r.lastRestored.Load() {
		r.lastRestored.Store(at) // Two workers that race differ by a moment.
	}
	postponed := r.postponeRefusedStatus(state, plan)
	if onlyStatuses(plan) {
		if wait := r.statuses.Turn(state.Ref); wait > 0 {
			return reconcile.Result{RequeueAfter: wait}, nil
		}
	}
	done, err := r.hub.Execute(ctx, plan.Writes)
	r.expectations.Expect(state.Ref, done...)
	err = r.handleRefusedStatus(ctx, state, plan, postponed, err)
	r.noteFailure(state.Ref, err)
	if err == nil && unconfirmed == nil {
		r.inquiries.Delete(state.Ref) // The next step needs news of its own.
	}
	again := r.nextPlan(state.Ref, plan)
	if err == nil && again.IsZero() && unconfirmed == nil && needsNoOther(plan) {
		r.expectations.Settle(state.Ref, epoch, objectsOf(state)...)
	}
	r.report(ctx, state, plan, done, err)
	r.noteRefusals(ctx, state, plan, done, err)
	switch {
	case hub.Outdated(err):
		return reconcile.Result{RequeueAfter: r.timing.CatchUp}, nil
	case err != nil:
		return reconcile.Result{}, model.Redact(state.Ref, err)
	case !again.IsZero():
		return reconcile.Result{RequeueAfter: max(time.Until(again), r.timing.CatchUp), Priority: new(queue.Backlog)}, nil
	}
	return reconcile.Result{}, nil
}

// nextPlan returns when to plan again although nothing has changed, or zero.
func (r *reconciler) nextPlan(ref model.Ref, plan *engine.Plan) time.Time {
	if plan.Trace.Failures == nil {
		r.ruleRetries.Forget(ref)
		return plan.Again
	}
	retry := time.Now().Add(r.ruleRetries.When(ref))
	if plan.Again.IsZero() || retry.Before(plan.Again) {
		return retry
	}
	return plan.Again
}

// needsNoOther reports whether a plan's own writes need not set off the next.
// A status bears on nothing, and a new Work's answer brings the template back in any case.
// One that waits for room is never settled, as room comes free without a change of its objects.
func needsNoOther(plan *engine.Plan) bool {
	return !plan.Removes && !plan.Room.Waits && (onlyStatuses(plan) || slices.ContainsFunc(plan.Writes, createsWork))
}

func onlyStatuses(plan *engine.Plan) bool {
	return len(plan.Writes) > 0 && !slices.ContainsFunc(plan.Writes, func(w model.Write) bool { return w.Verb != model.PatchStatus })
}

// plan also returns the state that it has planned from.
func (r *reconciler) plan(ctx context.Context, rules *engine.Engine, cached engine.State, ticket application.Ticket) (engine.State, *engine.Plan, error) {
	planned := queue.MayStall(ctx) // Objects that use up their budget must not keep all workers.
	plan, err := rules.Plan(cached)
	planned()
	if err == nil {
		err = r.commit(cached.Ref, plan, ticket)
	}
	if err != nil {
		return cached, nil, err
	}
	if r.awaitsTrial(cached, plan) {
		return cached, nil, errChanged
	}
	if live, err := r.needsLive(ctx, cached, plan); !live {
		return cached, plan, err
	}
	// Nothing may leave a member on a cached view.
	state, err := r.liveState(ctx, rules, cached)
	if err != nil {
		return cached, nil, fmt.Errorf("reading the live state before a removal: %w", err)
	}
	liveRules, err := r.rules.Live(ctx)
	if err != nil {
		return cached, nil, err
	}
	if liveRules.ReadsNamespace() && !rules.ReadsNamespace() {
		return cached, nil, errChanged // The state lacks what they need.
	}
	state.Refusals = cached.Refusals
	state.LastRestored = cached.LastRestored
	state.Confirmed = cached.Confirmed
	state.HashKey = cached.HashKey
	state.KeepsHistory = cached.KeepsHistory
	state.HistoryOnlyInMetadata = cached.HistoryOnlyInMetadata
	state.Applications = cached.Applications
	state.Room = cached.Room
	plan, err = liveRules.Plan(state)
	if err == nil {
		err = r.commit(state.Ref, plan, ticket)
	}
	if err == nil && r.awaitsTrial(state, plan) {
		return cached, nil, errChanged
	}
	return state, plan, err
}
