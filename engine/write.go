package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// Reasons of the conditions that plans set.
const (
	ReasonSuccess = "Success"

	// Of a binding.
	ReasonUnsupported      = "Unsupported"
	ReasonInvalidPlacement = "InvalidPlacement"
	ReasonNoPriorityClass  = "PriorityClassNotFound"
	ReasonNoClusterFit     = "NoClusterFit"
	ReasonUnschedulable    = "Unschedulable"
	ReasonNotProbed        = "ClusterNotProbed"
	ReasonNotApplied       = "NotApplied"

	// Of a Work.
	ReasonSuspended   = "Suspended"
	ReasonConflict    = "Conflict"
	ReasonTerminating = "CopyTerminating"
	ReasonUnreachable = "Unreachable"
	ReasonNotServed   = "KindNotServed"
	ReasonRuleFailed  = "RuleFailed"
	ReasonRefused     = "Refused"
)

// maxMessage keeps a member's refusal well within what a condition may hold.
const maxMessage = 2000

// setCondition returns the conditions with one of them true, or false for a problem.
func setCondition(conditions []metav1.Condition, c metav1.Condition, problem *Problem) []metav1.Condition {
	c.Status, c.Reason = metav1.ConditionTrue, ReasonSuccess
	if problem != nil {
		message := []rune(problem.Message)
		c.Status, c.Reason, c.Message = metav1.ConditionFalse, problem.Reason, string(message[:min(len(message), maxMessage)])
	}
	conditions = slices.Clone(conditions)
	meta.SetStatusCondition(&conditions, c)
	return conditions
}

func same[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }

// setKey sets a label or annotation in a map that the caller owns. An empty key stands for a mark that this scope lacks.
func setKey(m *map[string]string, key, value string) {
	if key == "" {
		return
	}
	if *m == nil {
		*m = map[string]string{}
	}
	(*m)[key] = value
}
