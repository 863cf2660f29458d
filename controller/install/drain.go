package install

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

const parallelism = 16

var (
	clusterKind = clusterapi.GroupVersion.WithKind(clusterapi.Kind)
	workKind    = workapi.GroupVersion.WithKind("Work")
)

// selection is some of the hub's objects of one kind.
type selection struct {
	kind   schema.GroupVersionKind
	filter []client.ListOption
}

func (h *Hub) list(ctx context.Context, s selection) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(s.kind.GroupVersion().WithKind(s.kind.Kind + "List"))
	if err := h.API.List(ctx, list, s.filter...); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("hub: listing %ss: %w", s.kind.Kind, err)
	}
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(s.kind)
	}
	return list.Items, nil
}

// drain removes Clusters and their Works, and leaves the copies in the members.
//
// The order is what keeps the copies: a controller deletes the copy of a Work written by
// hand that is deleted while its Cluster is in good standing. So the Clusters are deleted
// first, and no Work is touched here until they have gone.
func (h *Hub) drain(ctx context.Context, clusters, works selection, patience time.Duration) error {
	leaving, err := h.list(ctx, clusters)
	if err != nil {
		return err
	}
	// All at once, or a controller would move the replicas of the first to the last.
	var group errgroup.Group
	for _, c := range leaving {
		group.Go(func() error { return h.API.Failed(&c, client.IgnoreNotFound(h.API.Delete(ctx, &c))) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	left, err := h.awaitController(ctx, clusters, works, patience)
	if err != nil {
		return err
	}
	if err := h.deleteAll(ctx, clusters, patience); err != nil {
		return err
	}
	for _, c := range leaving {
		h.API.Report(&c, "deleted")
	}
	if left > 0 {
		h.API.Remark("The controller did not release %d Works: it is down, or cannot reach the member. "+
			"Their copies are left in place, with Tenure's marks on them.", left)
	}
	return h.deleteAll(ctx, works, patience)
}

// awaitController waits for as long as a controller is seen to release Works, and returns how many are left.
// Progress is the only sign of one: it may run anywhere, and hold no Lease.
func (h *Hub) awaitController(ctx context.Context, clusters, works selection, patience time.Duration) (left int, err error) {
	fewest, since := -1, time.Now()
	err = wait.PollUntilContextCancel(ctx, timing.ListPoll, true, func(ctx context.Context) (bool, error) {
		waiting, err := h.list(ctx, clusters)
		if err != nil {
			return false, err
		}
		held, err := h.list(ctx, works)
		left = len(held)
		if fewest < 0 || left < fewest {
			fewest = left
			since = time.Now()
		}
		return left == 0 || len(waiting) == 0 || time.Since(since) >= patience, err
	})
	return left, err
}

// deleteAll deletes objects until none is left. It gives others' finalizers the patience, and then fails.
// An object that has been made again meanwhile gets a patience of its own.
func (h *Hub) deleteAll(ctx context.Context, s selection, patience time.Duration) error {
	deadlines := map[types.UID]time.Time{}
	return wait.PollUntilContextCancel(ctx, timing.ObjectPoll, true, func(ctx context.Context) (bool, error) {
		objects, err := h.list(ctx, s)
		if err != nil || len(objects) == 0 {
			return true, err
		}
		for _, obj := range objects {
			if deadline, deleted := deadlines[obj.UID]; deleted && time.Now().After(deadline) {
				return false, fmt.Errorf("hub: %s %s is still being deleted (finalizers: %q); run this command again when they can finish",
					s.kind.Kind, strings.TrimPrefix(obj.Namespace+"/"+obj.Name, "/"), obj.Finalizers)
			}
		}
		var group errgroup.Group
		group.SetLimit(parallelism)
		for _, obj := range objects {
			group.Go(func() error { return h.API.ForceDelete(ctx, &obj) })
		}
		err = group.Wait()
		for _, obj := range objects {
			deadlines[obj.UID] = cmp.Or(deadlines[obj.UID], time.Now().Add(max(patience, timing.Notice)))
		}
		return false, err
	})
}
