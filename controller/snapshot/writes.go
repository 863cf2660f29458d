package snapshot

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/rules"
)

// SetDrain starts or ends the drain of a cluster.
func (h *Hub) SetDrain(ctx context.Context, name string, drain clusterapi.Drain) error {
	cluster := &clusterapi.Cluster{}
	return h.edit(ctx, client.ObjectKey{Name: name}, cluster, func() { cluster.SetDrain(drain) })
}

// Reschedule asks for a binding's clusters to be chosen afresh. It passes over one that has gone.
func (h *Hub) Reschedule(ctx context.Context, binding model.Ref) error {
	namespaced, clusterWide := &bindingapi.ResourceBinding{}, &bindingapi.ClusterResourceBinding{}
	object, spec := client.Object(namespaced), &namespaced.Spec
	if binding.Namespace == "" {
		object = clusterWide
		spec = &clusterWide.Spec
	}
	return client.IgnoreNotFound(h.edit(ctx, client.ObjectKey{Namespace: binding.Namespace, Name: binding.Name}, object, func() {
		at := metav1.Now().Rfc3339Copy()
		if at.Equal(spec.RescheduleTriggeredAt) { // Only another time is another request.
			at.Time = at.Add(time.Second)
		}
		spec.RescheduleTriggeredAt = &at
	}))
}

// Approve stores approvals. If their ConfigMap was deleted since the controller started, it takes the right to create one.
func (h *Hub) Approve(ctx context.Context, approvals ...model.Approval) error {
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: record.Approvals.Namespace, Name: record.Approvals.Name}}
	add := func() { stored.Data = record.WithApprovals(stored.Data, approvals...) }
	err := h.edit(ctx, client.ObjectKeyFromObject(stored), stored, add)
	if apierrors.IsNotFound(err) {
		add()
		err = h.client.Create(ctx, stored)
	}
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("approving takes the Role tenure-approver in %s: %w", stored.Namespace, err)
	}
	return err
}

// ApproveRules lets a held edit take effect. It fails if the controller no longer holds that one.
func (h *Hub) ApproveRules(ctx context.Context, held *rulestore.Trial) error {
	own := &corev1.ConfigMap{}
	stillHeld := false
	err := h.edit(ctx, client.ObjectKey{Namespace: rules.Namespace, Name: rulestore.StatusName}, own, func() {
		status, _ := (&rulestore.Store{Own: own}).Status()
		stillHeld = status.Held != nil && status.Held.Of == held.Of
		if stillHeld {
			metav1.SetMetaDataAnnotation(&own.ObjectMeta, rules.ApprovedAnnotation, held.Revision)
		}
	})
	if err == nil && !stillHeld {
		return errors.New("the rules have changed meanwhile, so nothing was approved")
	}
	return err
}

func (h *Hub) edit(ctx context.Context, key client.ObjectKey, object client.Object, change func()) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := h.client.Get(ctx, key, object); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
		change()
		return h.client.Patch(ctx, object, patch)
	})
	if err != nil {
		return fmt.Errorf("writing to %s: %w", key.Name, err)
	}
	return nil
}
