package snapshot

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine"
)

// RemoveStaleMarks judges a template or binding again, from the live object and
// policies, and removes what the cleanup rules remove. It reports whether the
// marks are in order afterwards, which they may have become by themselves.
func (h *Hub) RemoveStaleMarks(ctx context.Context, e *engine.Engine, ref engine.Ref) (mended bool, err error) {
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		marked, err := h.marked(ctx, ref)
		if mended = true; err != nil || marked.Object == nil {
			return err
		}
		stale, err := e.StaleMarks(marked)
		if err != nil || stale == nil {
			return err
		}
		if mended = len(stale.Removed) > 0; !mended {
			return nil
		}
		patch := client.MergeFromWithOptions(marked.Object, client.MergeFromWithOptimisticLock{})
		return client.IgnoreNotFound(h.client.Patch(ctx, stale.Cleaned.DeepCopy(), patch, client.FieldOwner(engine.FieldManager)))
	})
	if err != nil {
		return false, fmt.Errorf("removing the stale marks of %s: %w", ref, engine.Redact(ref, err))
	}
	return mended, nil
}

// marked reads the object before its policies, so that a new claim cannot pass for a stale one.
func (h *Hub) marked(ctx context.Context, ref engine.Ref) (m engine.Marked, err error) {
	if m.Object, err = h.get(ctx, ref); m.Object == nil || err != nil {
		return m, err
	}
	subject := engine.MarkSubject(m.Object)
	if k, served := h.Kinds.Get(subject.GroupKind()); served {
		if m.Versions = k.Versions; subject != ref {
			if m.Template, err = h.get(ctx, subject); err != nil {
				return m, err
			}
		}
	}
	m.Policies = &engine.Policies{}
	for _, named := range engine.NamedPolicies(m.Object) {
		object, err := h.get(ctx, named)
		if err != nil {
			return m, err
		}
		if object == nil {
			continue
		}
		policy, err := policyOf(object)
		if err != nil {
			return m, err
		}
		m.Policies.Set(policy)
	}
	return m, nil
}

func (h *Hub) get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	k, ok := h.Kinds.Get(ref.GroupKind())
	if !ok {
		return nil, fmt.Errorf("the hub does not serve %s", ref.GroupKind())
	}
	return h.api.get(ctx, k, ref)
}
