package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/member"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

const (
	// A refusal is tried again, ever more slowly, as the member may come to accept it.
	firstRefusalWait = time.Second
	lastRefusalWait  = 5 * time.Minute
	// pollWait is for what no watch reports: a foreign object going, a kind being installed.
	pollWait = 10 * time.Second
	// maxRequests is enough for a takeover and some conflicts.
	maxRequests = 8
)

// reconciler applies the Works of one cluster.
type reconciler struct {
	*Dispatcher
	cluster  string
	queue    hub.Queue[string]
	stop     func()
	refusals workqueue.TypedRateLimiter[string]
	journal  hub.Journal[string]
	fights   fights
	watches  watches
}

// pass is one reconciliation of one Work.
type pass struct {
	*reconciler
	engine *engine.Engine
	state  engine.WorkState
	copies *copies // nil if the member cannot be asked

	live      bool          // the state was read past the caches
	transient error         // why it is worth trying again soon
	wait      time.Duration // until a repair that was put off is due
}

// Reconcile brings one Work's copy and status into line.
func (r *reconciler) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	w := r.hub.Work(karmada.WorkNamespace(r.cluster), name)
	if w == nil {
		r.refusals.Forget(name)
		r.journal.Forget(name)
		r.fights.forget(r.cluster, name)
		return reconcile.Result{}, nil
	}
	p := &pass{reconciler: r, engine: r.rules.Engine()}
	if err := p.prepare(w, r.hub.Cluster(r.cluster)); errors.Is(err, member.ErrNotProbed) {
		return reconcile.Result{}, nil // The probe's end enqueues.
	}
	cached := p.copies.cached(ctx, p.state.Manifest)
	if r.journal.Behind(name, present(w, cached)...) {
		return reconcile.Result{RequeueAfter: hub.CatchUp, Priority: new(hub.Backlog)}, nil
	}
	switch {
	case p.copies == nil:
	case cached != nil:
		p.observe(cached.Object(p.copies.resource))
	case len(w.Status.Conditions) > 0 || w.DeletionTimestamp != nil:
		p.observe(p.copies.get(ctx, p.state.Manifest))
	default:
		// A new Work seldom finds its name taken. If it does, the apply, which only creates, says so.
	}

	plan, err := p.run(ctx)
	if err != nil {
		return reconcile.Result{}, err
	} else if plan == nil {
		return reconcile.Result{RequeueAfter: p.wait}, nil
	}
	return p.finish(ctx, plan)
}

func present(w *workapi.Work, cached *kube.Item) []metav1.Object {
	if cached == nil {
		return []metav1.Object{w}
	}
	return []metav1.Object{w, cached}
}

// prepare starts the state afresh, with all but the copy. It fails only with member.ErrNotProbed.
func (p *pass) prepare(w *workapi.Work, cluster *engine.Cluster) error {
	p.state, p.copies = engine.WorkState{Work: w, Cluster: cluster, Now: time.Now()}, nil
	manifest, err := engine.Manifest(w)
	if err != nil {
		return nil
	}
	if p.state.Manifest = manifest; cluster == nil {
		return nil
	}
	connection, err := p.members.Get(p.cluster)
	if errors.Is(err, member.ErrNotProbed) {
		return err
	} else if err != nil {
		p.state.Problem = &engine.Problem{Reason: engine.ReasonUnreachable, Message: "the cluster is not ready"}
		return nil
	}
	leaving := w.DeletionTimestamp != nil
	p.copies, err = p.watches.copies(connection, manifest.GroupVersionKind(), leaving, p.copyChanged)
	if err == nil {
		p.state.Resource = p.copies.resource.Plural
	} else if !leaving || !meta.IsNoMatchError(err) { // Without the kind there is no copy to remove.
		p.failed(err)
	}
	return nil
}

func (r *reconciler) copyChanged(before, after *kube.Item, _ bool) {
	for _, item := range []*kube.Item{before, after} {
		if item != nil && item.Annotations[karmada.WorkNamespaceAnnotation] == karmada.WorkNamespace(r.cluster) {
			r.queue.Put(hub.Backlog, item.Annotations[karmada.WorkNameAnnotation])
		}
	}
}

func (p *pass) observe(object *unstructured.Unstructured, err error) {
	if p.state.Copy = object; err != nil {
		p.failed(err)
	}
}

// failed puts a member's error into the state, in words that stay the same while it lasts.
func (p *pass) failed(err error) {
	switch {
	case meta.IsNoMatchError(err), errors.Is(err, kube.ErrNotServed):
		p.state.Problem = &engine.Problem{Reason: engine.ReasonNotServed, Message: "the member does not serve " + p.state.Manifest.GetAPIVersion() + " " + p.state.Manifest.GetKind()}
	case passing(err):
		p.members.Recheck(p.cluster)
		p.transient = engine.Redact(engine.RefOf(p.state.Manifest), err)
		p.state.Problem = &engine.Problem{Reason: engine.ReasonUnreachable, Message: "a request to the member failed, and is being tried again"}
	default:
		p.state = p.state.Refused(err)
	}
}

// passing reports whether an error is about the way to the member rather than about the object.
func passing(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return true
	}
	code := status.ErrStatus.Code
	return code == http.StatusUnauthorized || code == http.StatusConflict || code == http.StatusTooManyRequests || code > http.StatusInternalServerError
}

// run sends the member what the engine asks for, and returns the plan that is left for the hub.
// That is nil if there is nothing more to do in this pass.
func (p *pass) run(ctx context.Context) (*engine.WorkPlan, error) {
	for range maxRequests {
		plan, err := p.engine.PlanWork(p.state)
		ruleErr, _ := errors.AsType[*engine.RuleError](err)
		switch {
		case ruleErr != nil:
			p.events.RuleError(ctx, p.state.Work, ruleErr)
			if p.wait = hub.RuleRetry; p.state.Problem != nil || p.state.Work.DeletionTimestamp != nil {
				return nil, nil
			}
			p.state.Problem = &engine.Problem{Reason: engine.ReasonRuleFailed, Message: ruleErr.Error()}
		case plan.Removes && p.transient != nil:
			return nil, p.transient
		case plan.Removes && !p.live:
			if exists, err := p.readLive(ctx); !exists {
				return nil, err
			}
		case plan.Send == nil:
			return plan, nil
		case plan.Repairs && p.postpone():
			return &engine.WorkPlan{}, nil
		default:
			p.send(ctx, plan)
		}
	}
	return nil, errors.New("the copy keeps changing while it is written to")
}

// readLive reads the whole state past the caches, and reports whether there is still a Work to go on with.
func (p *pass) readLive(ctx context.Context) (bool, error) {
	w, cluster := &workapi.Work{}, &clusterapi.Cluster{}
	if exists, err := p.hub.GetLive(ctx, p.state.Work.Namespace, p.state.Work.Name, w); !exists {
		return false, err
	}
	joined, err := p.hub.GetLive(ctx, "", p.cluster, cluster)
	if err != nil {
		return false, err
	}
	if p.engine, err = p.rules.Live(ctx); err != nil {
		return false, err
	}
	var prepared *engine.Cluster
	if joined {
		prepared = engine.NewCluster(cluster)
	}
	if err := p.prepare(w, prepared); err != nil {
		return false, err
	}
	if p.live = true; p.copies != nil {
		p.observe(p.copies.get(ctx, p.state.Manifest))
	}
	return true, nil
}

func (p *pass) postpone() bool {
	p.wait = p.fights.wait(p.state.Work.Name)
	return p.wait > 0
}

func (p *pass) send(ctx context.Context, plan *engine.WorkPlan) {
	result, err := p.copies.send(ctx, *plan.Send)
	observe.MemberWrite(p.cluster, plan.Send.Verb, err)
	switch {
	case err == nil:
		observe.Decisions(plan.Decisions())
		if plan.Removes {
			log.FromContext(ctx).Info("Withdrew a copy", "deleted", plan.Delete.Yes(), "rules", plan.Delete.Rules())
		} else {
			written := engine.Write{After: result}
			if p.state.Copy != nil {
				written.Before = p.state.Copy
			}
			p.journal.Note(p.state.Work.Name, written)
		}
		if plan.Repairs {
			p.fights.repaired(p.state.Work.Name, engine.Regained(p.state.Copy, result), p.engine)
		}
		p.state = p.state.After(plan, result)
	case kube.Missing(err) == "namespaces" && p.state.Manifest.GetNamespace() != "":
		if err := p.createNamespace(ctx); err != nil {
			p.failed(err)
		}
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err):
		p.observe(p.copies.get(ctx, p.state.Manifest))
	default:
		p.failed(err)
	}
}

func (p *pass) createNamespace(ctx context.Context) error {
	onHub := &corev1.Namespace{}
	name := p.state.Manifest.GetNamespace()
	if _, err := p.hub.GetLive(ctx, "", name, onHub); err != nil {
		return fmt.Errorf("reading the hub's namespace: %v", err) //nolint:errorlint // It must not pass for the member's answer.
	}
	err := p.copies.createNamespace(ctx, engine.Placeholder(name, onHub.Labels))
	observe.MemberWrite(p.cluster, engine.Apply, err)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// finish writes to the hub, and says when to look again.
func (p *pass) finish(ctx context.Context, plan *engine.WorkPlan) (reconcile.Result, error) {
	w, writes := p.state.Work, plan.Writes
	if len(writes) == 0 && plan.Problem == nil && p.state.Problem == nil && w.DeletionTimestamp == nil {
		writes = p.reportFight(ctx)
	}
	done, err := p.hub.Carry(ctx, writes)
	p.journal.Note(w.Name, done...)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return reconcile.Result{RequeueAfter: hub.CatchUp}, nil
	} else if err = cmp.Or(err, p.transient); err != nil {
		return reconcile.Result{}, err
	}

	reason := p.warn(ctx, plan.Problem)
	if reason != engine.ReasonRefused {
		p.refusals.Forget(w.Name)
	}
	switch reason {
	case engine.ReasonRefused:
		p.wait = p.refusals.When(w.Name)
	case engine.ReasonConflict, engine.ReasonNotServed, engine.ReasonTerminating:
		p.wait = pollWait
	}
	return reconcile.Result{RequeueAfter: p.wait, Priority: new(hub.Backlog)}, nil
}

// warn records a problem that needs a person, and returns the reason of any.
func (p *pass) warn(ctx context.Context, problem *engine.Problem) string {
	if problem == nil {
		p.events.RuleError(ctx, p.state.Work, nil)
		p.events.Warn(ctx, p.state.Work, "NotApplied", "")
		return ""
	}
	switch problem.Reason {
	case engine.ReasonRefused, engine.ReasonConflict, engine.ReasonNotServed, engine.ReasonUnsupported:
		p.events.Warn(ctx, p.state.Work, "NotApplied", problem.Reason+": "+problem.Message)
	}
	return problem.Reason
}

func (p *pass) reportFight(ctx context.Context) []engine.Write {
	w := p.state.Work
	fight := p.fights.review(p.cluster, p.state, p.engine, p.wait > 0)
	note := ""
	if fight != nil {
		note, p.wait = fight.String(), cmp.Or(p.wait, fightWait)
	}
	p.events.Warn(ctx, w, "Contested", note)
	return engine.ReportFight(w, fight, time.Now())
}
