package live

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/engine"
)

// RemoveStaleMarks judges the marks of a template or binding afresh, and removes
// what the cleanup rules remove. It returns nil if they are in order, or the object is gone.
func (h Hub) RemoveStaleMarks(ctx context.Context, e *engine.Engine, ref engine.Ref) (stale *engine.Stale, err error) {
	// A conflict may mean that the object has just been claimed.
	err = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		stale, err = h.removeStaleMarks(ctx, e, ref)
		return err
	})
	if _, ruleFailed := errors.AsType[*engine.RuleError](err); err != nil && !ruleFailed {
		err = fmt.Errorf("removing the stale marks of %s: %w", ref, engine.Redact(ref, err))
	}
	return stale, err
}

func (h Hub) removeStaleMarks(ctx context.Context, e *engine.Engine, ref engine.Ref) (*engine.Stale, error) {
	object, stale, err := h.findStale(ctx, e, ref)
	notSelected := func(cause engine.Problem) bool { return cause.Reason == engine.ReasonNotSelected }
	if stale != nil && slices.ContainsFunc(stale.Causes, notSelected) {
		// The selector may have moved to a version that a CRD has just gained.
		if err := h.api.Refresh(); err != nil {
			return nil, err
		}
		object, stale, err = h.findStale(ctx, e, ref)
	}
	if stale == nil || len(stale.Removed) == 0 {
		return stale, err
	}
	resource, err := h.api.Resource(object.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	if _, err := h.api.Patch(ctx, resource, object, stale.Cleaned); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return stale, nil
}

// findStale reads the object before its policies, so that a new claim cannot pass for a stale one.
func (h Hub) findStale(ctx context.Context, e *engine.Engine, ref engine.Ref) (*unstructured.Unstructured, *engine.Stale, error) {
	object, err := h.Object(ctx, ref)
	if object == nil {
		return nil, nil, kube.IgnoreNotServed(err)
	}
	marked, subject := engine.Marked{Object: object}, engine.MarkSubject(object)
	if subject != ref {
		if marked.Template, err = h.Object(ctx, subject); kube.IgnoreNotServed(err) != nil {
			return nil, nil, err
		}
	}
	if marked.Policies, _, err = h.Holders(ctx, object); err != nil {
		return nil, nil, err
	}
	kind, err := h.api.Kind(subject.GroupKind())
	if kube.IgnoreNotServed(err) != nil {
		return nil, nil, err
	}
	marked.Versions = kind.Versions
	stale, err := e.StaleMarks(marked)
	return object, stale, err
}
