package work

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/served"
)

// watches follows the copies in one member, each kind from its first Work on, for as long as the connection lasts.
type watches struct {
	mu         sync.Mutex
	connection *members.Connection
	kinds      map[kube.Resource]*copies
}

// copies are a member's objects of one kind.
type copies struct {
	connection *members.Connection
	resource   kube.Resource
	cache      *kube.Cache
	started    time.Time
	sightings
}

// copies returns those of a kind at a version or, with anyVersion, at whichever is served.
func (w *watches) copies(
	ctx context.Context, connection *members.Connection, kind schema.GroupVersionKind, anyVersion bool, changed kube.Handler[*kube.Item],
) (*copies, error) {
	defer queue.MayStall(ctx)() // in a discovery
	resource, err := connection.API.Resource(kind)
	if anyVersion && meta.IsNoMatchError(err) {
		var other served.Kind
		other, err = connection.API.Kind(kind.GroupKind())
		if err == nil {
			resource = kube.Preferred(other)
		}
	}
	if err != nil {
		return nil, err
	}
	// Only now, so that a discovery that hangs holds up no kind that is known.
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := connection.Context.Err(); err != nil {
		return nil, err // Its successor's watches must stay.
	}
	if w.connection != connection {
		w.connection = connection
		w.kinds = map[kube.Resource]*copies{}
	}
	if c := w.kinds[resource]; c == nil || c.cache.Stopped() {
		c = &copies{connection: connection, resource: resource, started: time.Now()}
		c.cache = connection.API.Watch(connection.Context, resource, karmada.ManagedLabel+"=true", nil, func(before, after *kube.Item, initial bool) {
			c.saw(before, after, connection.API.Timing.KeepDeleted)
			changed(before, after, initial)
		})
		// A member that drops a version keeps its objects, so no event would tell their Works that nobody is watching.
		c.cache.WhenStopped(func(item *kube.Item) {
			if connection.Context.Err() == nil {
				changed(item, item, false)
			}
		})
		w.kinds[resource] = c
	}
	return w.kinds[resource], nil
}

// cached returns the cached copy of a manifest, or nil. Only marked objects are cached, so nil does not mean that there is none.
func (c *copies) cached(ctx context.Context, manifest *unstructured.Unstructured) *kube.Item {
	if c == nil {
		return nil
	}
	if !c.cache.HasSynced() && !c.cache.Failed() {
		select {
		case <-c.cache.HasSyncedChecker().Done():
		case <-time.After(time.Until(c.started.Add(c.connection.API.Timing.FirstList))):
		case <-ctx.Done():
		}
	}
	return c.cache.Get(manifest.GetNamespace(), manifest.GetName())
}

// whileConnected ends a request when the member is found dead, so that it holds no worker.
func (c *copies) whileConnected(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(c.connection.Context, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (c *copies) get(ctx context.Context, manifest *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	ctx, done := c.whileConnected(ctx)
	defer done()
	return c.connection.API.Get(ctx, c.resource, manifest.GetNamespace(), manifest.GetName())
}

// delete returns what is left of the copy, if that is waited for.
func (c *copies) delete(ctx context.Context, copied *unstructured.Unstructured, cascade metav1.DeletionPropagation) (*unstructured.Unstructured, error) {
	if cascade == metav1.DeletePropagationOrphan {
		return nil, c.connection.API.Orphan(ctx, c.resource, copied)
	}
	err := c.connection.API.Delete(ctx, c.resource, copied)
	if err != nil || cascade != metav1.DeletePropagationForeground {
		return nil, err
	}
	return c.get(ctx, copied)
}

func (c *copies) send(ctx context.Context, plan *apply.WorkPlan) (*unstructured.Unstructured, error) {
	write := plan.Send
	ctx, done := c.whileConnected(ctx)
	defer done()
	before, _ := write.Before.(*unstructured.Unstructured)
	after, _ := write.After.(*unstructured.Unstructured)
	switch write.Verb {
	case model.Delete:
		return c.delete(ctx, before, plan.Cascade)
	case model.Patch:
		return c.connection.API.Patch(ctx, c.resource, before, after)
	case model.Create, model.Update:
		return c.connection.API.Store(ctx, c.resource, after, plan.DryRun)
	}
	return c.connection.API.Apply(ctx, c.resource, after, plan.DryRun)
}

func (c *copies) applyNamespace(ctx context.Context, namespace *unstructured.Unstructured) error {
	ctx, done := c.whileConnected(ctx)
	defer done()
	_, err := c.connection.API.Apply(ctx, namespaces, namespace, false)
	return err
}
