package engine

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// writeStatus sums up the placement, and the answers of the Works whose spec stands.
func (p *planner) writeStatus(b *bindingapi.ResourceBinding, works map[string]*workapi.Work) {
	var status bindingapi.Status
	var missing []string
	awaited := false
	for _, t := range b.Spec.Clusters {
		c := bindingapi.ClusterStatus{ClusterName: t.Name}
		for _, old := range b.Status.AggregatedStatus {
			if old.ClusterName == t.Name {
				c = old
			}
		}
		c.Applied, c.AppliedMessage = false, ""
		if w := works[t.Name]; w != nil && Answer(w) != nil {
			c.Applied = Answer(w).Status == metav1.ConditionTrue
			if !c.Applied {
				c.AppliedMessage = Answer(w).Message
			}
		} else if _, blocked := p.workIn(t.Name); blocked {
			c.AppliedMessage = "an earlier Work has yet to remove its copy"
		} else {
			c.AppliedMessage, awaited = "waiting for the Work to be applied", true
		}
		status.AggregatedStatus = append(status.AggregatedStatus, c)
		if !c.Applied {
			missing = append(missing, t.Name)
		}
	}
	// Every Work gets an answer soon. Waiting for them saves a new binding all status writes but one.
	if awaited && len(b.Status.Conditions) == 0 && p.Trace.Unscheduled == nil && p.Trace.Holder != nil {
		return
	}

	status.Conditions = p.conditions(b, missing)
	if !same(status, b.Status) {
		updated := *b
		updated.Status = status
		p.write(PatchStatus, BindingObject(b), BindingObject(&updated))
	}
}

func (p *planner) conditions(b *bindingapi.ResourceBinding, missing []string) []metav1.Condition {
	conditions := b.Status.Conditions
	set := func(conditionType, message string, problem *Problem) {
		conditions = setCondition(conditions, metav1.Condition{
			Type: conditionType, Message: message, ObservedGeneration: b.Generation, LastTransitionTime: metav1.NewTime(p.Now),
		}, problem)
	}
	set(bindingapi.Scheduled, p.placementNote(), p.Trace.Unscheduled)
	var problem *Problem
	if len(b.Spec.Clusters) == 0 {
		problem = &Problem{ReasonNotApplied, "the object is placed on no cluster"}
	} else if len(missing) > 0 {
		problem = &Problem{ReasonNotApplied, "not applied to " + strings.Join(missing, ", ")}
	}
	set(bindingapi.FullyApplied, "applied to every cluster", problem)
	return conditions
}

// placementNote says where the clusters are not what the holder's placement would suggest.
func (p *planner) placementNote() string {
	if p.Trace.Holder == nil {
		return "no policy holds the object, so its Works are frozen"
	}
	notes := []string{"placed"}
	if p.Trace.Waits() {
		notes = append(notes, fmt.Sprintf("changes of %s wait to be activated", p.Trace.Holder))
	}
	for _, c := range p.Trace.Clusters {
		if c.Presence == Kept && !c.Selected {
			notes = append(notes, fmt.Sprintf("kept on %s, which is no longer selected (evict: %s)", c.Name, c.Evict))
		}
	}
	return strings.Join(notes, "; ")
}
