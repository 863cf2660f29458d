package restore

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/internal/claim"
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// patience is how long after an object's last record the rest of a restore is waited for.
const patience = 10 * time.Minute

// Deadline returns until when the rest of the restore is waited for. The template may be nil.
func (r Records) Deadline(template *unstructured.Unstructured) time.Time {
	times := []time.Time{{}}
	if template != nil {
		times = append(times, template.GetCreationTimestamp().Time)
	}
	if r.Binding != nil {
		times = append(times, r.Binding.CreationTimestamp.Time)
	}
	for _, w := range r.Works {
		times = append(times, w.CreationTimestamp.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare).Add(patience).UTC()
}

// Hold returns why a plan must wait, or nil. Objects are restored in any order, so a plan that would change
// what the records say most likely lacks a policy, a Cluster, an override, a rule or a dependant. A user's edit does not wait.
func (r Records) Hold(template *unstructured.Unstructured, holder *model.Ref, writes []model.Write, now time.Time) *model.Problem {
	if !r.Any() || !now.Before(r.Deadline(template)) || claim.EditedSinceCreation(template) {
		return nil
	}
	named := model.NamedPolicies(template)
	if r.Binding != nil {
		named = model.NamedPolicies(r.Binding)
	}
	change := ""
	if len(named) > 0 && (holder == nil || !slices.Contains(named, *holder)) {
		change = fmt.Sprintf("%s would lose it", named[0])
	}
	for i := 0; i < len(writes) && change == ""; i++ {
		change = r.changeBy(writes[i])
	}
	if change == "" {
		return nil
	}
	return &model.Problem{Reason: model.ReasonRestoring, Message: fmt.Sprintf(
		"the object was restored, and %s; it waits for the rest of the restore until it is edited, or until %s",
		change, r.Deadline(template).Format(time.RFC3339))}
}

// changeBy says what a write would change of the records, other than whom they belong to.
func (r Records) changeBy(write model.Write) string {
	if write.Verb == model.PatchStatus {
		return ""
	}
	if before := model.AsBinding(write.Before); before != nil && r.Binding != nil && before.Name == r.Binding.Name {
		after := model.AsBinding(write.After)
		if after == nil {
			return "nothing needs it"
		}
		for _, was := range before.Spec.Clusters {
			if is := model.Target(after.Spec.Clusters, was.Name); is == nil {
				return "it would leave " + was.Name
			} else if is.Replicas != was.Replicas {
				return "its replicas would change in " + was.Name
			}
		}
		for _, was := range before.Spec.GracefulEvictionTasks {
			if !slices.Contains(model.BoundClusters(after), was.FromCluster) {
				return "it would leave " + was.FromCluster
			}
		}
	}
	before, _ := write.Before.(*workapi.Work)
	after, _ := write.After.(*workapi.Work)
	switch {
	case write.Verb == model.Create && after != nil && r.Binding != nil && ptr.Deref(after.Spec.SuspendDispatching, false):
		return "its Work for " + model.ClusterOf(after) + " is missing" // A frozen manifest cannot be made again.
	case !slices.Contains(r.Works, before):
		return ""
	case after == nil || model.Withdrawn(after):
		return "it would leave " + model.ClusterOf(before)
	case !model.SameSpec(before.Spec, after.Spec):
		return "its copy in " + model.ClusterOf(before) + " would change"
	}
	return ""
}
