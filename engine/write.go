package engine

import (
	"k8s.io/apimachinery/pkg/api/equality"
)

// Verb is the kind of a write.
type Verb string

// The verbs. A member gets only Apply, Patch and Delete; the hub gets no Apply.
const (
	Create      Verb = "create"
	Patch       Verb = "patch"
	PatchStatus Verb = "patch-status"
	Delete      Verb = "delete"
	Apply       Verb = "apply"
)

// Write is one request. Create and Apply have only After, and Delete only
// Before. A patch is the difference of the two, so that it leaves alone what
// Tenure does not model. Whoever carries a write out makes it conditional on
// Before's resourceVersion, or on the result of an earlier write to the same object.
type Write struct {
	Verb          Verb
	Before, After Object
}

// Object returns the object written to.
func (w Write) Object() Object {
	if w.After != nil {
		return w.After
	}
	return w.Before
}

func same[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }
