package dryrun

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// clock is made up, so that the same input gives the same objects. It starts after all that the input has.
type clock struct {
	now time.Time
	// start is when it took over from the input, and ahead how far the real present was from it then.
	start time.Time
	ahead time.Duration
	// until is how far the next Settle lets time pass.
	until time.Time
}

func (c *clock) tick() { c.now = c.now.Add(time.Second) }

// advanceTo moves the clock to the first whole second at which a timer has run out.
func (c *clock) advanceTo(due time.Time) {
	if due.After(c.now) {
		c.now = due.Add(time.Second - 1).Truncate(time.Second)
	}
}

// since is the age of a time that the clock has stamped, or else of a real one.
func (c *clock) since(t time.Time) time.Duration {
	if !t.After(c.start) || t.After(c.now) {
		return c.now.Add(c.ahead).Sub(t)
	}
	return c.now.Sub(t)
}

// SetPresent says what the time really is. The times in the input are then that long ago, while what the world stamps stays made up.
func (w *World) SetPresent(present time.Time) {
	w.ahead = present.Sub(w.now)
}

// Wait makes the next [World.Settle] let some time pass, and act on each timer that runs out in it.
func (w *World) Wait(d time.Duration) { w.until = w.now.Add(d) }

// SetTime puts the clock forward, as for a hub that was read just now.
func (w *World) SetTime(now time.Time) { w.now = now.UTC().Truncate(time.Second) }

// withTimes gives a Cluster the times that the controller would: of a change in readiness, and of new taints.
func (w *World) withTimes(object *unstructured.Unstructured) *unstructured.Unstructured {
	cluster := &clusterapi.Cluster{}
	if fromTree(object, cluster) != nil {
		return object // Indexing it says why.
	}
	object = clone(object)
	if annotations := record.WithTaintTimes(cluster, w.now); len(annotations)+len(cluster.Annotations) > 0 {
		object.SetAnnotations(annotations)
	}
	ready := meta.FindStatusCondition(cluster.Status.Conditions, clusterapi.Ready)
	if ready == nil || !ready.LastTransitionTime.IsZero() {
		return object
	}
	isReady, since := ready.Status == metav1.ConditionTrue, w.now
	if i, known := slices.BinarySearchFunc(w.clusters, model.NewCluster(cluster), (*model.Cluster).Compare); known && w.clusters[i].Ready() == isReady {
		since, _ = model.LastTransition(w.clusters[i])
	} else if !known && isReady {
		return object
	}
	ready.LastTransitionTime = metav1.NewTime(since)
	object.Object["status"], _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&cluster.Status) // It came from JSON.
	return object
}
