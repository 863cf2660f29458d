// Package marks removes stale claim marks on a hub that Karmada manages, for the audit and the companion.
package marks

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/live"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/beside"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/model"
)

// RemoveStale judges the marks of a template or binding afresh, and removes
// what the cleanup rules remove. It returns nil if they are in order, or the object is gone.
func RemoveStale(ctx context.Context, h live.Hub, e *engine.Engine, ref model.Ref) (stale *beside.Stale, err error) {
	// A conflict may mean that the object has just been claimed.
	err = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		stale, err = removeOnce(ctx, h, e, ref)
		return err
	})
	if _, ruleFailed := errors.AsType[*model.RuleError](err); err != nil && !ruleFailed {
		err = fmt.Errorf("removing the stale marks of %s: %w", ref, model.Redact(ref, err))
	}
	return stale, err
}

func removeOnce(ctx context.Context, h live.Hub, e *engine.Engine, ref model.Ref) (*beside.Stale, error) {
	object, stale, err := findStale(ctx, h, e, ref)
	notSelected := func(cause model.Problem) bool { return cause.Reason == beside.ReasonNotSelected }
	if stale != nil && slices.ContainsFunc(stale.Causes, notSelected) {
		// The selector may have moved to a version that a CRD has just gained.
		if err := h.API.Refresh(); err != nil {
			return nil, err
		}
		object, stale, err = findStale(ctx, h, e, ref)
	}
	if stale == nil || len(stale.Removed) == 0 {
		return stale, err
	}
	resource, err := h.API.Resource(object.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	if _, err := h.API.Patch(ctx, resource, object, stale.Cleaned); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return stale, nil
}

// findStale reads the object before its policies, so that a new claim cannot pass for a stale one.
func findStale(ctx context.Context, h live.Hub, e *engine.Engine, ref model.Ref) (*unstructured.Unstructured, *beside.Stale, error) {
	object, err := h.Object(ctx, ref)
	if object == nil {
		return nil, nil, kube.IgnoreNotServed(err)
	}
	marked, subject := beside.Marked{Object: object}, claim.MarkSubject(object)
	if subject != ref {
		marked.Template, err = h.Object(ctx, subject)
		if kube.IgnoreNotServed(err) != nil {
			return nil, nil, err
		}
	}
	marked.Policies, _, err = h.Holders(ctx, object)
	if err != nil {
		return nil, nil, err
	}
	kind, err := h.API.Kind(subject.GroupKind())
	if kube.IgnoreNotServed(err) != nil {
		return nil, nil, err
	}
	marked.Versions = kind.Versions
	stale, err := beside.StaleMarks(e.Program(), marked)
	return object, stale, err
}
