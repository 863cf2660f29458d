package template

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
)

// prunesHistory reports whether the hub drops status.history from bindings, as the CRDs of Karmada and of format 2 do.
// It is asked once. A yes that is wrong, as after an upgrade of the CRDs, only costs some writes.
func prunesHistory(ctx context.Context, hub client.Reader) (bool, error) {
	for _, plural := range []string{"resourcebindings", "clusterresourcebindings"} {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		err := hub.Get(ctx, client.ObjectKey{Name: plural + "." + bindingapi.GroupVersion.Group}, crd)
		if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
			return false, fmt.Errorf("reading the CRD of %s: %w", plural, err)
		}
		if !slices.ContainsFunc(crd.Spec.Versions, hasHistory) {
			return true, nil
		}
	}
	return false, nil
}

func hasHistory(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
	if version.Name != bindingapi.GroupVersion.Version || version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
		return false
	}
	_, found := version.Schema.OpenAPIV3Schema.Properties["status"].Properties["history"]
	return found
}

// logHistory repeats the entries that a plan has stored. The log outlasts the binding, and has no bound.
func logHistory(ctx context.Context, state engine.State, plan *engine.Plan, done []model.Write) {
	if !wroteBinding(state, &plan.Trace, done, plan.History.Verb) {
		return
	}
	for _, e := range plan.History.Entries {
		log.FromContext(ctx).Info("Added to the history", "what", string(e.What), "clusters", e.Clusters, "why", e.Why, "rules", e.Rules)
	}
}

// wroteBinding reports whether one of the writes that were made is to the template's binding, with one of these verbs.
func wroteBinding(state engine.State, trace *model.Trace, done []model.Write, verbs ...model.Verb) bool {
	return slices.ContainsFunc(done, func(w model.Write) bool {
		return slices.Contains(verbs, w.Verb) && w.After.GetNamespace() == state.Ref.Namespace && w.After.GetName() == trace.Binding
	})
}

// tell records a normal Event about what the template's history has too. In a backlog nobody would read it,
// and it would take the hub's time from the copies.
func (r *reconciler) tell(state engine.State, trace *model.Trace, reason, note string) {
	hasBinding := trace.Binding != ""
	if !hasBinding || !r.queue.InBacklog(state.Ref) {
		r.events.Normal(state.Template, reason, note)
	}
}
