package hub

import (
	"bytes"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"weak"

	"k8s.io/apimachinery/pkg/runtime"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// Cached objects share what is alike in them. The functions here edit an object that nobody else has yet. It means the same afterwards.
var (
	seed = maphash.MakeSeed()
	// lastWorks has the last Work with each manifest, and lastStatuses the statuses of copies.
	lastWorks    lastSeen[workapi.Work]
	lastStatuses lastSeen[runtime.RawExtension]
)

// lastSeen finds values by a hash, and keeps none of them in memory. The zero value is ready to use.
type lastSeen[T any] struct {
	mu     sync.Mutex
	byHash map[uint64]weak.Pointer[T]
	// sweepAt is the size at which the entries of those that have gone are dropped.
	sweepAt int
}

func (l *lastSeen[T]) get(hash uint64) *T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byHash[hash].Value()
}

// put takes a value that does not change any more.
func (l *lastSeen[T]) put(hash uint64, value *T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byHash == nil {
		l.byHash = map[uint64]weak.Pointer[T]{}
	}
	l.byHash[hash] = weak.Make(value)
	if len(l.byHash) > l.sweepAt {
		maps.DeleteFunc(l.byHash, func(_ uint64, p weak.Pointer[T]) bool { return p.Value() == nil })
		l.sweepAt = len(l.byHash) * 3 / 2
	}
}

// trimWork changes nothing the second time, when other Works may be compared with it.
func trimWork(w *workapi.Work) {
	manifests := w.Spec.Workload.Manifests
	if len(manifests) == 1 && manifests[0].Object != nil {
		return
	}
	w.ManagedFields = nil
	if reports := w.Status.ManifestStatuses; len(reports) > 0 {
		reports[0].Status = sharedStatus(reports[0].Status)
	}
	if len(manifests) != 1 {
		return
	}
	raw := manifests[0].Raw
	before, after, found := model.CutNamespace(raw, w.Namespace)
	if !found {
		return
	}
	hash := maphash.Comparable(seed, [2]uint64{maphash.Bytes(seed, before), maphash.Bytes(seed, after)})
	var text *model.ManifestText
	if other := lastWorks.get(hash); other != nil {
		text = other.Spec.Workload.Manifests[0].Object.(*model.SharedManifest).ManifestText
		shareMetadata(w, other)
		shareWording(w.Status, other.Status)
	}
	if text == nil || !bytes.Equal(text.Before, before) || !bytes.Equal(text.After, after) {
		text = model.NewManifestText(raw, before, after)
	}
	manifests[0] = runtime.RawExtension{Object: &model.SharedManifest{ManifestText: text, Namespace: w.Namespace}}
	lastWorks.put(hash, w)
}

// trimBinding lets a binding share the statuses that it repeats with their Works.
func trimBinding(b *bindingapi.ResourceBinding) {
	b.ManagedFields = nil
	for i, entry := range b.Status.AggregatedStatus {
		b.Status.AggregatedStatus[i].Status = sharedStatus(entry.Status)
	}
}

func sharedStatus(status *runtime.RawExtension) *runtime.RawExtension {
	if status == nil {
		return nil
	}
	hash := maphash.Bytes(seed, status.Raw)
	if other := lastStatuses.get(hash); other != nil && bytes.Equal(other.Raw, status.Raw) {
		return other
	}
	lastStatuses.put(hash, status)
	return status
}

// reuse makes one value use the memory of another, if the two are equal.
func reuse[T comparable](value *T, other T) {
	if *value == other {
		*value = other
	}
}

func shareMetadata(w, other *workapi.Work) {
	reuse(&w.TypeMeta, other.TypeMeta)
	reuse(&w.Name, other.Name)
	if maps.Equal(w.Labels, other.Labels) {
		w.Labels = other.Labels
	}
	if maps.Equal(w.Annotations, other.Annotations) {
		w.Annotations = other.Annotations
	}
	if slices.Equal(w.Finalizers, other.Finalizers) {
		w.Finalizers = slices.Clip(other.Finalizers)
	}
}

func shareWording(status, other workapi.Status) {
	for i := range min(len(status.Conditions), len(other.Conditions)) {
		reuse(&status.Conditions[i].Message, other.Conditions[i].Message)
	}
	for i := range min(len(status.ManifestStatuses), len(other.ManifestStatuses)) {
		reuse(&status.ManifestStatuses[i].Identifier, other.ManifestStatuses[i].Identifier)
	}
}
