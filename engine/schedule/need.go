package schedule

import (
	"fmt"
	"slices"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/room"
	"tenure.dev/tenure/rules/fieldpath"
)

// podGroup is one pod spec of an object.
type podGroup struct {
	load model.Load
	// count is 1 if the object gives none. ofReplica is set if it is the replica count, or no rule says where it is.
	count     int64
	ofReplica bool
}

// NeedOf returns the room that a workload takes. Without a count, all its pods are beside the replicas.
// A pod spec that is not valid fails the evaluator, and counts as a pod that requests nothing.
func NeedOf(ev *eval.Evaluator, load Workload) (need room.Need) {
	if load.need != nil {
		return *load.need
	}
	groups := podGroupsOf(ev, load)
	if load.computed() {
		return room.Need{Each: averagePod(groups, int64(load.Count))}
	}
	for _, group := range groups {
		if load.Counted() && group.ofReplica {
			need.Each = need.Each.Plus(group.load, 1)
		} else {
			need.Beside = need.Beside.Plus(group.load, float64(group.count))
		}
	}
	if load.Counted() && need.Each == nil {
		need.Each = room.UnknownPod
	}
	return need
}

func podGroupsOf(ev *eval.Evaluator, load Workload) (groups []podGroup) {
	for _, pod := range ev.Pods(ev.Object) {
		ofReplica := pod.Count == nil || load.At != nil && slices.Equal(pod.Count.Path, load.Rule.Replicas.Path.Path)
		for _, match := range pod.Spec.Path.Find(ev.Object) {
			ofPod, valid := room.OfPod(match.Value)
			if !valid {
				ev.Fail(pod.Rule, pod.Spec.Pos, fmt.Sprintf("%s is not a valid pod spec", pod.Spec.Path))
			}
			groups = append(groups, podGroup{load: ofPod, count: countOf(ev.Object, pod, match.Location), ofReplica: ofReplica})
		}
	}
	return groups
}

// countOf returns how many pods there are of the spec at a location. Where both paths go through a list, the count is that of the same item.
func countOf(object map[string]any, pod eval.Pod, spec fieldpath.Location) int64 {
	if pod.Count == nil {
		return 1
	}
	shared := 0
	for shared < min(len(pod.Count.Path), len(pod.Spec.Path)) && pod.Count.Path[shared] == pod.Spec.Path[shared] {
		shared++
	}
	parent, _ := spec[:shared].Get(object)
	fields, _ := parent.(map[string]any)
	for _, match := range pod.Count.Path[shared:].Find(fields) {
		if count, isCount := match.Value.(int64); isCount {
			return max(count, 0)
		}
	}
	return 1
}

// averagePod is for a computed count, which is of pods of any sort.
// If the groups do not add up to it, it has the most that one of them asks for of each resource.
func averagePod(groups []podGroup, count int64) model.Load {
	var all, largest model.Load
	var pods int64
	for _, group := range groups {
		all = all.Plus(group.load, float64(group.count))
		largest = largest.Plus(group.load.Beyond(largest), 1)
		pods += group.count
	}
	switch {
	case groups == nil:
		return room.UnknownPod
	case pods == count && count > 0:
		return all.Times(1 / float64(count))
	}
	return largest
}
