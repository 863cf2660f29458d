// Package status sums up what the members report. In go the outcome of scheduling and the Works'
// answers; out comes the write to the binding's status.
package status

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/rollout"
	"tenure.dev/tenure/engine/internal/schedule"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/engine/karmada/bindingapi"
)

// Report is what a binding's status is made from.
type Report struct {
	// Holder is nil if nobody holds the template, and Waits is set while its changes wait to be activated.
	Holder    *model.Ref
	Waits     bool
	Placement schedule.Result
	Copies    []rollout.Copy
	Now       time.Time
}

// OfBinding returns the write that brings a binding's status up to date.
func OfBinding(b *bindingapi.ResourceBinding, r Report) []model.Write {
	var status bindingapi.Status
	var missing []string
	awaited := false
	for _, reported := range r.Copies {
		c := bindingapi.ClusterStatus{ClusterName: reported.Cluster}
		for _, old := range b.Status.AggregatedStatus {
			if old.ClusterName == c.ClusterName {
				c.Health, c.Status = old.Health, old.Status
			}
		}
		switch w := reported.Work; {
		case w != nil && model.Answer(w) != nil:
			if c.Applied = model.Answer(w).Status == metav1.ConditionTrue; !c.Applied {
				c.AppliedMessage = model.Answer(w).Message
			}
		case reported.Blocked:
			c.AppliedMessage = "an earlier Work has yet to remove its copy"
		default:
			c.AppliedMessage, awaited = "waiting for the Work to be applied", true
		}
		status.AggregatedStatus = append(status.AggregatedStatus, c)
		if !c.Applied {
			missing = append(missing, c.ClusterName)
		}
	}
	// Every Work gets an answer soon. Waiting for them saves a new binding all status writes but one.
	if awaited && len(b.Status.Conditions) == 0 && r.Placement.Problem == nil && r.Holder != nil {
		return nil
	}
	if status.Conditions = conditions(b, r, missing); tree.Same(status, b.Status) {
		return nil
	}
	updated := *b
	updated.Status = status
	return []model.Write{{Verb: model.PatchStatus, Before: model.BindingObject(b), After: model.BindingObject(&updated)}}
}

func conditions(b *bindingapi.ResourceBinding, r Report, missing []string) []metav1.Condition {
	all := b.Status.Conditions
	set := func(conditionType, message string, problem *model.Problem) {
		all = model.SetCondition(all, metav1.Condition{
			Type: conditionType, Message: message, ObservedGeneration: b.Generation, LastTransitionTime: metav1.NewTime(r.Now),
		}, problem)
	}
	set(bindingapi.Scheduled, placementNote(r), r.Placement.Problem)
	var problem *model.Problem
	if len(r.Copies) == 0 {
		problem = &model.Problem{Reason: model.ReasonNotApplied, Message: "the object is placed on no cluster"}
	} else if len(missing) > 0 {
		problem = &model.Problem{Reason: model.ReasonNotApplied, Message: "not applied to " + strings.Join(missing, ", ")}
	}
	set(bindingapi.FullyApplied, "applied to every cluster", problem)
	return all
}

// placementNote says where the clusters are not what the holder's placement would suggest.
func placementNote(r Report) string {
	if r.Holder == nil {
		return "no policy holds the object, so its Works are frozen"
	}
	notes := []string{"placed"}
	if r.Waits {
		notes = append(notes, fmt.Sprintf("changes of %s wait to be activated", r.Holder))
	}
	for _, c := range r.Placement.Clusters {
		if c.Presence == model.Kept && !c.Selected {
			notes = append(notes, fmt.Sprintf("kept on %s, which is no longer selected (evict: %s)", c.Name, c.Evict))
		}
	}
	return strings.Join(notes, "; ")
}
