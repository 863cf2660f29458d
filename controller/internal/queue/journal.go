package queue

import (
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"tenure.dev/tenure/engine"
)

// patience is how long a write may take to show in a cache. After it, the object was probably deleted.
const patience = 5 * time.Second

// CatchUp is when to look again at a cache that is behind, if its next event does not come first.
const CatchUp = time.Second

// Journal remembers a reconciler's last writes until its caches show them.
// Planning from a cache that lacks them would be safe, as every write has a
// precondition, but would only repeat them in vain. The zero value is ready to use.
type Journal[Key comparable] struct {
	mu      sync.Mutex
	entries map[Key][]entry
}

// entry expects an object at a version or later. One that is leaving must be past that version.
// An object that the cache lacks has gone, unless the write created it.
type entry struct {
	uid     types.UID
	version string
	created bool
	leaving bool
	at      time.Time
}

func (e entry) shownBy(cached []metav1.Object) bool {
	i := slices.IndexFunc(cached, func(object metav1.Object) bool { return object.GetUID() == e.uid })
	if i < 0 {
		return !e.created
	}
	order, err := resourceversion.CompareResourceVersion(cached[i].GetResourceVersion(), e.version)
	return err != nil || order > 0 || order == 0 && !e.leaving
}

// Note remembers writes as the hub's Carry returns them.
func (j *Journal[Key]) Note(key Key, done ...engine.Write) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.entries == nil {
		j.entries = map[Key][]entry{}
	}
	for _, write := range done {
		e := entry{uid: write.Object().GetUID(), version: write.Object().GetResourceVersion(), created: write.Before == nil, at: time.Now()}
		e.leaving = write.After == nil || write.After.GetDeletionTimestamp() != nil
		if e.leaving && write.Before != nil {
			e.version = write.Before.GetResourceVersion()
		}
		j.entries[key] = append(slices.DeleteFunc(j.entries[key], func(old entry) bool { return old.uid == e.uid }), e)
	}
}

// Behind reports whether the cached objects lack a remembered write.
func (j *Journal[Key]) Behind(key Key, cached ...metav1.Object) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if slices.ContainsFunc(j.entries[key], func(e entry) bool { return !e.shownBy(cached) && time.Since(e.at) < patience }) {
		return true
	}
	delete(j.entries, key)
	return false
}

// Forget drops what is remembered for a key.
func (j *Journal[Key]) Forget(key Key) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.entries, key)
}
