package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine/karmada/workapi"
)

// Problem is why something waits or failed, as a condition gives it.
type Problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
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

// Answer returns a Work's Applied condition if that is about its present spec, else nil.
func Answer(w *workapi.Work) *metav1.Condition {
	if c := meta.FindStatusCondition(w.Status.Conditions, workapi.Applied); c != nil && c.ObservedGeneration == w.Generation {
		return c
	}
	return nil
}
