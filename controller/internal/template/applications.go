package template

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// errOthersFirst means that a plan rests on templates of its application that have yet to be planned, or that another plan
// has overtaken it. The template will be planned again.
var errOthersFirst = errors.New("the rest of the application has to be planned first")

// expectStored tells the ledger of all that has a binding or a Work, so that no part of an application takes itself for the whole.
func (r *reconciler) expectStored() {
	for _, ref := range r.hub.Subjects() {
		r.expect(ref)
	}
}

func (r *reconciler) expect(ref model.Ref) {
	r.ledger.Expect(ref, application.Stored(r.hub.Bindings(ref), r.hub.Works(ref), func(name string) *bindingapi.ResourceBinding {
		return r.hub.Binding(model.BindingRef(ref.Namespace, name))
	})...)
}

// commit tells the ledger and the account of room how a template stands, and fails if the plan must not be carried out.
func (r *reconciler) commit(ref model.Ref, plan *engine.Plan, ticket application.Ticket) error {
	outcome := engine.Commit(r.ledger, r.room, ref, plan, ticket, time.Now())
	priority := r.queue.Priority(ref)
	for _, app := range outcome.Stirred {
		if priority == queue.Now {
			r.urgent.Store(app, true)
		}
		r.stirred.Put(queue.Now, app)
	}
	if outcome.Moved {
		for _, w := range r.hub.Works(ref) {
			r.enqueueNeeds(priority, w) // They go along to its new application.
		}
	}
	switch {
	case outcome.Retry:
		r.queue.Enqueue(ref)
		return errOthersFirst
	case outcome.Wait:
		return errOthersFirst
	}
	return nil
}

// recordStop says that a template has no plan. That holds its application up, but no longer keeps it waiting.
func (r *reconciler) recordStop(ref model.Ref, ticket application.Ticket) {
	_ = r.commit(ref, nil, ticket) // There is nothing to carry out.
}

// wake queues the templates of an application that have to be planned again. They share the urgency of whatever has stirred it.
func (r *reconciler) wake(_ context.Context, app model.Application) (reconcile.Result, error) {
	templates, again := r.ledger.Wake(app, time.Now())
	priority := queue.Backlog
	if r.urgent.Get(app) {
		priority = queue.Now
	}
	if again == 0 {
		r.urgent.Delete(app)
	}
	for _, ref := range templates {
		r.queue.Put(max(priority, r.queue.Priority(ref)), ref)
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

// approvalSource keeps the ledger's approvals in step with their ConfigMap. The manager's cache has only those with rules.
func (r *reconciler) approvalSource(ctx context.Context, mgr manager.Manager) (source.TypedSource[model.Ref], error) {
	ensureApprovals(ctx, mgr)
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	byName := fields.OneTermEqualSelector("metadata.name", record.Approvals.Name)
	only := toolscache.NewListWatchFromClient(core.RESTClient(), "configmaps", record.Approvals.Namespace, byName)
	noticedElsewhere := func() {} // The manager's caches tell of a restore.
	informer := r.hub.API.NewInformer(only, noticedElsewhere, &corev1.ConfigMap{}, toolscache.SharedIndexInformerOptions{})
	changed := kube.Handler[*corev1.ConfigMap](func(_, after *corev1.ConfigMap, _ bool) {
		var approvals []model.Approval
		if after != nil {
			approvals = record.ApprovalsIn(after.Data)
		}
		for _, app := range r.ledger.Approve(approvals) {
			r.urgent.Store(app, true)
			r.stirred.Put(queue.Now, app)
		}
	})
	run := func(ctx context.Context) error {
		informer.RunWithContext(ctx)
		return nil
	}
	return queue.InformerSource[model.Ref](changed.Events(), informer), mgr.Add(manager.RunnableFunc(run))
}

// ensureApprovals creates their ConfigMap, as a right to create one cannot be limited to a name.
func ensureApprovals(ctx context.Context, mgr manager.Manager) {
	approvals := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: record.Approvals.Namespace, Name: record.Approvals.Name}}
	err := mgr.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(approvals), approvals)
	if apierrors.IsNotFound(err) {
		err = client.IgnoreAlreadyExists(mgr.GetClient().Create(ctx, approvals))
	}
	if err != nil {
		mgr.GetLogger().Error(err, "Could not create the ConfigMap of approvals, so the first tenure approve has to")
	}
}
