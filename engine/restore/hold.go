package restore

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/model"
)

// Request is a plan, and what it was made from.
type Request struct {
	Records
	// Template is nil if it is not on the hub.
	Template *unstructured.Unstructured
	Policies *claim.Policies
	Clusters []*model.Cluster

	Holder *model.Ref
	Writes []model.Write
	// AwaitsDependant is set if the plan keeps a copy only because a dependant's Work is missing.
	AwaitsDependant bool

	Waits model.Waits
	// LastRestored is when the hub last got any object from a backup, or zero if that is not known.
	LastRestored, Now time.Time
}

// Result is the outcome of [Hold].
type Result struct {
	// Problem is why the plan must wait, or nil. Until is when to ask again, or zero.
	Problem *model.Problem
	Until   time.Time
	// Expired is set for a binding that came without Works, and does not fit. It may as well be an earlier
	// template's that never got so far, and dropping it removes no copy.
	Expired bool
	// Restored is when the last of the template's own objects came from a backup, or zero.
	Restored time.Time
}

// Hold says whether a plan must wait. Objects are restored in any order, so one that would change what the
// records say most likely lacks a policy, a Cluster, an override, a rule or a dependant. A user's edit does not wait.
func Hold(r Request) Result {
	if !r.Restored.hasRecords() && !r.Restored.OnlyMarks {
		return Result{}
	}
	arrived := r.lastArrival()
	deadline := arrived.Add(r.Waits.Restore)
	result := Result{Restored: later(arrived, r.holderCreated())}
	quiet := later(r.LastRestored, result.Restored).Add(r.Waits.RestorePause)
	ongoing := !r.LastRestored.IsZero() && r.Now.Before(quiet) && r.Now.Before(deadline)

	change := r.change()
	lone := r.Restored.Binding && len(r.Restored.Works) == 0
	misfit := lone && (r.Template == nil || change != "")
	creates := slices.ContainsFunc(r.Writes, func(w model.Write) bool { return w.Verb == model.Create })
	switch {
	case misfit && ongoing:
		result.Until = quiet
		result.Problem = restoring("the binding was restored, and waits for the rest of the restore")
	case misfit:
		result.Expired = true
	case r.Template == nil:
		result.Problem = restoring("its Works were restored, and the object has not been; the copies stay")
	case !r.Now.Before(deadline), claim.EditedSinceCreation(r.Template):
	case change != "":
		result.Until = deadline
		result.Problem = restoring(fmt.Sprintf(
			"the object was restored, and %s; it waits for the rest of the restore until it is edited, or until %s", change, deadline.Format(time.RFC3339)))
	case ongoing && (r.unbound() || creates):
		result.Until = quiet
		result.Problem = restoring("the object was restored, and waits for its binding and Works while the restore is in progress")
	}
	return result
}

func restoring(message string) *model.Problem {
	return &model.Problem{Reason: model.ReasonRestoring, Message: message}
}

// lastArrival returns when the last of the template and its restored records was created.
func (r Request) lastArrival() time.Time {
	var last time.Time
	if r.Template != nil {
		last = r.Template.GetCreationTimestamp().Time
	}
	if r.Restored.Binding {
		last = later(last, r.Binding.CreationTimestamp.Time)
	}
	for _, w := range r.Restored.Works {
		last = later(last, w.CreationTimestamp.Time)
	}
	return last.UTC()
}

// holderCreated is zero if there is no holder, or it has been deleted since the claim was decided.
func (r Request) holderCreated() time.Time {
	if r.Holder == nil {
		return time.Time{}
	}
	holder := r.Policies.Get(*r.Holder)
	if holder == nil {
		return time.Time{}
	}
	return claim.Created(holder)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
