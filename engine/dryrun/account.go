package dryrun

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// Account tells what settling did about one template.
type Account struct {
	Ref model.Ref
	// Before and After are the template, or nil if it is gone.
	Before, After *unstructured.Unstructured
	// Trace is of the plan that moved things, or of the one that found nothing to do.
	Trace model.Trace
	// Writes counts those to the hub, other than to a status.
	Writes int
	Copies []*Copy
	// Errors are the rules that failed.
	Errors []*model.RuleError
	// Order is that in which clusters got a changed manifest.
	Order []Turn

	dispatched map[string]bool
	holds      bool
	// followed counts the writes that [World.follow] has dealt with.
	followed     int
	lastTurn     time.Time
	waitsForRoom bool
	// judged is set if a copy without a status is not taken for healthy.
	judged bool
	// again is when the last plan has asked for the next.
	again time.Time
	// due is when a timer of the template or of a Work runs out, and timers counts those that have.
	due    time.Time
	timers int
}

// Changed reports whether anything but a status was written.
func (a *Account) Changed() bool {
	return a.Writes > 0 || slices.ContainsFunc(a.Copies, func(c *Copy) bool { return c.Effect != Unchanged })
}

// HasTimer reports whether a plan may come out otherwise by time alone.
func (a *Account) HasTimer() bool { return !a.due.IsZero() }

// Copy returns what happened in a cluster, or nil if the template had no Work for it.
func (a *Account) Copy(cluster string) *Copy {
	if i := slicesx.Search(a.Copies, cluster, func(c *Copy) string { return c.Cluster }); i >= 0 {
		return a.Copies[i]
	}
	return nil
}

// copyIn is [Account.Copy], and starts one from the member's object if there is none.
func (a *Account) copyIn(cluster string, object *unstructured.Unstructured) *Copy {
	i, found := slices.BinarySearchFunc(a.Copies, cluster, func(c *Copy, name string) int { return cmp.Compare(c.Cluster, name) })
	if !found {
		a.Copies = slices.Insert(a.Copies, i, &Copy{Cluster: cluster, Effect: Unchanged, Before: object, After: object})
	}
	return a.Copies[i]
}

// FailedOverrides returns an error for each copy that an override holds up.
func (a *Account) FailedOverrides() (errs []error) {
	for _, c := range a.Trace.Clusters {
		if c.Unrendered != nil && c.Unrendered.Reason == model.ReasonOverrideFailed {
			errs = append(errs, fmt.Errorf("%s: %s", a.Ref, c.Unrendered.Message))
		}
	}
	return errs
}

// fail notes the failure of a rule, once.
func (a *Account) fail(failure *model.RuleError) {
	if !slices.ContainsFunc(a.Errors, func(e *model.RuleError) bool { return *e == *failure }) {
		a.Errors = append(a.Errors, failure)
	}
}

// Effect is what settling did to a member's object.
type Effect string

// The effects.
const (
	Unchanged Effect = "unchanged"
	Created   Effect = "created"
	Updated   Effect = "updated"
	Replaced  Effect = "replaced" // deleted, and created again
	Deleted   Effect = "deleted"
	LetGo     Effect = "let go"
)

// Copy tells what settling did in one member.
type Copy struct {
	Cluster string
	Effect  Effect
	// Before and After are the member's object, or nil if it has none.
	Before, After *unstructured.Unstructured
	Retained      []model.Edit
	// Delete is set if the delete rules were asked.
	Delete *model.Verdict
	// Problem is why the member does not have what it should.
	Problem *model.Problem
}

func (c *Copy) record(result *unstructured.Unstructured, removes bool) {
	c.After = result
	switch {
	case result == nil:
		c.Effect = Deleted
	case removes:
		c.Effect = LetGo
	case c.Before == nil:
		c.Effect = Created
	case c.Before.GetUID() != result.GetUID():
		c.Effect = Replaced
	case reflect.DeepEqual(model.Content(c.Before), model.Content(result)):
		c.Effect = Unchanged
	default:
		c.Effect = Updated
	}
}
