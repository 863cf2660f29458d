package model

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/rules/source"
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
	ReasonNoOverride       = "DependentOverrideNotFound"
	ReasonOverrideFailed   = "OverrideFailed"
	ReasonUnhealthy        = "Unhealthy"
	ReasonHealthUnknown    = "HealthUnknown"
	ReasonNotApplied       = "NotApplied"
	ReasonUnknownCluster   = "UnknownCluster"
	ReasonRestoring        = "Restoring"
	ReasonWriteFailed      = "WriteFailed"
	ReasonQueued           = "SchedulingSuspended"
	ReasonDeleting         = "Deleting"
	ReasonSettling         = "ApplicationNotSettled"
	ReasonHeld             = "Held"
	ReasonUnreadable       = "TemplateUnreadable"

	// Of a Work.
	ReasonSuspended   = "Suspended"
	ReasonConflict    = "Conflict"
	ReasonTerminating = "CopyTerminating"
	ReasonUnreachable = "Unreachable"
	ReasonNotServed   = "KindNotServed"
	ReasonRuleFailed  = "RuleFailed"
	ReasonRefused     = "Refused"
	ReasonContested   = "Contested"
	ReasonNotEmpty    = "NotEmpty"
	// ReasonNotRecreated is why an edit does not reach a member whose copy has gone for good.
	ReasonNotRecreated = "NotRecreated"
	// ReasonKeepsRunning asks the hub to preserve what a copy needs, since its pods outlive its Work.
	ReasonKeepsRunning = "PreservingDependencies"
)

// ClusterNotReady is the message that goes with ReasonUnreachable during an outage.
const ClusterNotReady = "the cluster is not ready"

// maxMessage keeps a member's refusal well within what a condition may hold.
const maxMessage = 2000

// SomeOf lists clusters for a message that is repeated for each of many copies, and so must stay short.
func SomeOf(clusters []string) string {
	const most = 10
	if len(clusters) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(clusters[:most], ", "), len(clusters)-most)
	}
	return strings.Join(clusters, ", ")
}

// SetCondition returns the conditions with one of them true or, for a problem, false or unknown.
func SetCondition(conditions []metav1.Condition, c metav1.Condition, problem *Problem) []metav1.Condition {
	c.Status = metav1.ConditionTrue
	c.Reason = ReasonSuccess
	if problem != nil {
		c.Status = metav1.ConditionFalse
		c.Reason = problem.Reason
		c.Message = problem.Message
	}
	if message := []rune(c.Message); len(message) > maxMessage {
		c.Message = string(message[:maxMessage])
	}
	if c.Reason == ReasonHealthUnknown {
		c.Status = metav1.ConditionUnknown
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

// RuleError says that a rule gave no answer about an object. There is then no
// plan, and the object stays as it is.
type RuleError struct {
	Rule   string          `json:"rule"`
	Pos    source.Position `json:"position"`
	Object Ref             `json:"object"`
	Cause  string          `json:"cause"`
}

func (e *RuleError) Error() string {
	return fmt.Sprintf("%s: rule %q failed on %s: %s", e.Pos, e.Rule, e.Object, e.Cause)
}

// Redact returns a server's error about an object without anything that could be a Secret's value.
func Redact(ref Ref, err error) error {
	if !ref.IsSecret() || err == nil {
		return err
	}
	parts := []string{"it failed (the message is withheld, as it may quote the Secret)"}
	if reason := apierrors.ReasonForError(err); reason != "" {
		parts = append(parts, string(reason))
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			parts = append(parts, fmt.Sprintf("%s %s", cause.Type, cause.Field))
		}
	}
	return errors.New(strings.Join(parts, ": "))
}
