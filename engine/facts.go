package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/engine/status"
	"tenure.dev/tenure/rules"
)

// scheduling returns what every request to schedule has, whether or not a policy holds the template.
func (s subject) scheduling(b *bindingapi.ResourceBinding) schedule.Request {
	r := schedule.Request{
		Terms: b.Spec.Terms, Policy: s.holder.View(), Clusters: s.Clusters, LacksKind: s.lacksKind, HasPriorityClass: s.HasPriorityClass,
		Current: b.Spec.Clusters, Counted: b.Spec.Replicas, Leaving: b.Spec.GracefulEvictionTasks, Notes: s.record.Scheduling,
		Holding: s.record.Rollout.Held != nil, Confirmed: s.Confirmed,
		View:   s.view(s.app, func() []application.Standing { return s.standings(s.earlierCopies(b), nil) }),
		Copies: func() ([]any, map[string]any) { return s.standing(b) },
	}
	if at := b.Spec.RescheduleTriggeredAt; at != nil {
		r.Reschedule = at.UTC()
	}
	return r
}

// standing returns the value of `copies` as the last plan has left them, and its items by cluster.
func (s subject) standing(b *bindingapi.ResourceBinding) ([]any, map[string]any) {
	copies := s.earlierCopies(b)
	views := status.Views(copies, status.Of(copies), true)
	byCluster := map[string]any{}
	for i, c := range copies {
		byCluster[c.Name()] = views[i]
	}
	return views, byCluster
}

// hasFinished reports whether the copy in a cluster has done its work, by the recreate rules.
func (s subject) hasFinished(cluster *model.Cluster) bool {
	w, _ := s.works.In(cluster.Name())
	if w == nil || !s.ev.Reads(rules.Recreate, "lastStatus") {
		return false
	}
	reported, _ := record.Reported(w)
	return apply.HasFinished(s.ev, cluster, reported.Status)
}

// lacksKind goes by the member's answer to the template's Work or, before there is one, by the APIs that its Cluster lists.
func (s subject) lacksKind(cluster *model.Cluster) bool {
	if slices.Contains(s.GettingDefinition, cluster.Name()) {
		return false
	}
	w, _ := s.works.In(cluster.Name())
	if answer := notServed(w); answer != nil {
		return s.ev.Elapsed(answer.LastTransitionTime.Time, s.Waits.LackingKind)
	}
	return w == nil && model.ListsNo(cluster, s.Ref.GroupKind())
}

// notServed returns a Work's last answer if that was that the member lacks the kind. No change of its manifest mends that.
func notServed(w *workapi.Work) *metav1.Condition {
	if w != nil {
		if c := meta.FindStatusCondition(w.Status.Conditions, workapi.Applied); c != nil && c.Reason == model.ReasonNotServed {
			return c
		}
	}
	return nil
}

// readGettingDefinition finds where the template's CRD is being sent, if some member seems to lack it.
func (r Reader) readGettingDefinition(s *State) error {
	kind := s.Ref.GroupKind()
	if r.Definition == nil || kinds.Builtin(kind) || !slices.ContainsFunc(s.Works, func(w *workapi.Work) bool { return notServed(w) != nil }) &&
		!slices.ContainsFunc(s.Clusters, func(c *model.Cluster) bool { return model.ListsNo(c, kind) }) {
		return nil
	}
	crd, err := r.Definition(*s)
	if crd == nil {
		return err
	}
	// Its binding also names the clusters from which a rollout still holds it back.
	for _, b := range r.Bindings(model.Ref{Group: kinds.CRD.Group, Kind: kinds.CRD.Kind, Name: crd.Name}) {
		for _, target := range b.Spec.Clusters {
			s.GettingDefinition = append(s.GettingDefinition, target.Name)
		}
	}
	return nil
}
