package companion

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/rules"
)

// prune returns the patch for a Work, if it needs one. Works that no binding
// made are Karmada's own business, and nothing could bring their fields back.
func (c *companion) prune(e *engine.Engine, w *workapi.Work) ([]jsonpatch.Operation, []engine.Edit, error) {
	if _, ofBinding := engine.WorkSubject(w); !ofBinding || w.DeletionTimestamp != nil {
		return nil, nil, nil
	}
	manifest, err := engine.Manifest(w)
	if err != nil {
		return nil, nil, err
	}
	pruned, edits, err := e.PruneManifest(manifest, c.clusterOf(w.Namespace))
	if len(edits) == 0 {
		return nil, nil, err
	}
	return []jsonpatch.Operation{jsonpatch.NewOperation("replace", "/spec/workload/manifests/0", pruned.Object)}, edits, nil
}

// admit prunes a Work as it is written. If a rule fails, a new manifest is
// refused, so that the member stays as it is. Karmada tries again.
func (c *companion) admit(ctx context.Context, request admission.Request) admission.Response {
	var w, old workapi.Work
	if err := json.Unmarshal(request.Object.Raw, &w); err != nil {
		return admission.Errored(http.StatusBadRequest, errors.New("the object is not a Work"))
	}
	patch, edits, err := c.prune(c.rules.Engine(), &w)
	if patch != nil || err != nil {
		patch, edits, err = c.prune(c.latest(ctx), &w)
	}
	if err != nil && (json.Unmarshal(request.OldObject.Raw, &old) != nil || !equality.Semantic.DeepEqual(old.Spec.Workload, w.Spec.Workload)) {
		return admission.Denied(err.Error())
	}
	count(rules.Prune, edits)
	return admission.Patched("", patch...)
}

func count(action rules.Action, edits []engine.Edit) {
	for _, edit := range edits {
		observe.Decisions([]engine.Decision{{Action: action, Rule: edit.Rule}})
	}
}

// setupWorks mends the Works that admission did not see: those from before a rule, or from an outage.
func setupWorks(mgr manager.Manager, r *registrar) error {
	r.hub.OnWork = append(r.hub.OnWork, func(before, after *workapi.Work, _ bool) {
		if after == nil {
			r.events.Forget(before.UID)
		}
	})
	return builder.ControllerManagedBy(mgr).Named("works").
		For(&workapi.Work{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			go func() {
				for {
					select {
					case <-ctx.Done():
						return
					case <-r.changed:
					}
					var works workapi.WorkList
					if err := r.client.List(ctx, &works, client.UnsafeDisableDeepCopy); err != nil {
						log.FromContext(ctx).Error(err, "Could not list the cached Works")
					}
					for i := range works.Items {
						queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&works.Items[i])})
					}
				}
			}()
			return nil
		})).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			// Until Karmada asks what to retain, it would wipe a pruned field in the member.
			e, w := r.registered.Load(), r.hub.Work(request.Namespace, request.Name)
			if e == nil || w == nil || e != r.rules.Engine() {
				return reconcile.Result{}, nil
			}
			return r.mend(ctx, e, w)
		}))
}

func (c *companion) mend(ctx context.Context, e *engine.Engine, w *workapi.Work) (reconcile.Result, error) {
	patch, edits, err := c.prune(e, w)
	failure, _ := errors.AsType[*engine.RuleError](err)
	c.events.RuleError(ctx, w, failure)
	if patch == nil {
		return reconcile.Result{}, nil
	}
	body, err := json.Marshal(append(patch, jsonpatch.NewOperation("replace", "/metadata/resourceVersion", w.ResourceVersion)))
	if err != nil {
		return reconcile.Result{}, err
	}
	switch err := c.client.Patch(ctx, w.DeepCopy(), client.RawPatch(types.JSONPatchType, body)); {
	case err == nil:
		count(rules.Prune, edits)
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: settle}, nil
	case !apierrors.IsNotFound(err):
		subject, _ := engine.WorkSubject(w)
		return reconcile.Result{}, engine.Redact(subject, err)
	}
	return reconcile.Result{}, nil
}
