package template

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// echoes spares the plans that the reconciler's own writes would set off, which
// are half of all. It goes by state, not by events, so it can miss no change.
type echoes struct {
	// epoch advances before templates are enqueued for what is not in their own objects: policies, clusters, rules.
	epoch    atomic.Int64
	expected sync.Map // engine.Ref to its situation
}

// situation is all that a plan goes by.
type situation struct {
	epoch    int64
	versions map[types.UID]string
}

func situationOf(epoch int64, objects []metav1.Object) situation {
	s := situation{epoch, map[types.UID]string{}}
	for _, object := range objects {
		s.versions[object.GetUID()] = object.GetResourceVersion()
	}
	return s
}

// expect remembers the situation that a whole plan's writes have led to, if it needs no other plan.
// A status bears on nothing, and a new Work's answer brings the template back in any case.
func (e *echoes) expect(ref engine.Ref, planned situation, plan *engine.Plan, done []engine.Write) {
	createsWork := func(w engine.Write) bool {
		_, isWork := w.After.(*workapi.Work)
		return isWork && w.Verb == engine.Create
	}
	onlyStatus := len(plan.Writes) == 1 && plan.Writes[0].Verb == engine.PatchStatus
	if plan.Removes || !onlyStatus && !slices.ContainsFunc(plan.Writes, createsWork) {
		return
	}
	for _, write := range done {
		planned.versions[write.After.GetUID()] = write.After.GetResourceVersion()
	}
	e.expected.Store(ref, planned)
}

// heard reports, once, whether a template is in just the situation that was expected.
func (e *echoes) heard(ref engine.Ref, now situation) bool {
	stored, ok := e.expected.LoadAndDelete(ref)
	expected, _ := stored.(situation)
	return ok && expected.epoch == now.epoch && maps.Equal(expected.versions, now.versions)
}
