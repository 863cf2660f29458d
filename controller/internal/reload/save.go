package reload

import (
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/rules"
)

// save stores a status, and leaves the stored ConfigMap in store.Own.
func (r *Rules) save(ctx context.Context, store *rulestore.Store, status rulestore.Status) error {
	usesSpare := store.UsesSpare()
	own, err := status.ConfigMap()
	if err == nil {
		store.Own, err = r.put(ctx, store.Own, own)
	}
	switch {
	case err != nil:
	case status.Held != nil:
		_, err = r.put(ctx, store.Spare, rulestore.SpareOf(store.Own))
	case usesSpare:
		err = client.IgnoreNotFound(r.writer.Delete(ctx, store.Spare))
	}
	if err != nil {
		return fmt.Errorf("storing the last good rules: %w", err)
	}
	return nil
}

// put writes only what has changed. It also takes off an approval, which has been used by now, or is for other rules.
func (r *Rules) put(ctx context.Context, stored, wanted *corev1.ConfigMap) (*corev1.ConfigMap, error) {
	if stored == nil {
		return wanted, r.writer.Create(ctx, wanted)
	}
	updated := stored.DeepCopy()
	updated.Data = wanted.Data
	updated.BinaryData = wanted.BinaryData
	delete(updated.Annotations, rules.ApprovedAnnotation)
	if reflect.DeepEqual(updated, stored) {
		return stored, nil
	}
	return updated, r.writer.Update(ctx, updated)
}
