package template

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/model"
)

type namespaceReader = func(model.Ref) (*unstructured.Unstructured, error)

var namespaces = model.NamespaceRef("").GroupKind()

// rulesRead reports whether the rules in force see objects of a kind beside their template.
func (r *reconciler) rulesRead(kind schema.GroupKind) bool {
	rules := r.rules.Engine()
	return kind == namespaces && rules != nil && rules.ReadsNamespace()
}

// cachedNamespace is nil, and no Namespace is watched, unless the rules need one.
func (r *reconciler) cachedNamespace(ctx context.Context, rules *engine.Engine) namespaceReader {
	if !rules.ReadsNamespace() {
		return nil
	}
	return func(ref model.Ref) (*unstructured.Unstructured, error) {
		r.kinds.Want(namespaces)
		cached, err := r.kinds.Object(ref)
		if cached != nil || err != nil {
			return cached, err
		}
		return r.hub.Live.Object(ctx, ref) // It has a template in it, so the cache is behind.
	}
}

func (r *reconciler) liveNamespace(ctx context.Context, rules *engine.Engine) namespaceReader {
	if !rules.ReadsNamespace() {
		return nil
	}
	return func(ref model.Ref) (*unstructured.Unstructured, error) { return r.hub.Live.Object(ctx, ref) }
}

// namespaceChanged plans all that is in a Namespace again, if the rules may see a difference.
func (r *reconciler) namespaceChanged(before, after *kube.Item) {
	if after == nil || !r.rulesRead(namespaces) {
		return
	}
	if before != nil && before.ResourceVersion == after.ResourceVersion {
		return
	}
	r.epoch.Add(1)
	within := model.Ref{Group: model.AnyKind.Group, Kind: model.AnyKind.Kind, Namespace: after.Name}
	refs := r.kinds.Find(within)
	r.ledger.Touch(refs...)
	r.queue.Put(queue.Backlog, refs...)
}
