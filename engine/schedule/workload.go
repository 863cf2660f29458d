package schedule

import (
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	podresource "k8s.io/component-helpers/resource"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// Workload is what the replicas rules know of a template.
type Workload struct {
	Rule  *rules.Rule        // nil if none applies
	At    fieldpath.Location // nil if no field of the template holds a count
	Count int32
	// needs are those of one replica, for a workload that has no template.
	needs corev1.ResourceList
}

// Counted reports whether the template has a count, in a field or by computation.
func (w Workload) Counted() bool { return w.At != nil || w.computed() }

func (w Workload) computed() bool { return w.Rule != nil && w.Rule.Replicas.Count != nil }

// WorkloadOf asks the replicas rules.
func WorkloadOf(ev *eval.Evaluator) Workload {
	applying := ev.ReplicasRules(ev.Object)
	if len(applying) == 0 {
		return Workload{}
	} else if len(applying) > 1 {
		ev.Fail(applying[1], applying[1].Pos, fmt.Sprintf("rule %q also says where the replicas are; replace or disable one of the two", applying[0].Name))
	}
	load, path := Workload{Rule: applying[0]}, applying[0].Replicas.Path
	if load.computed() {
		return computedWorkload(ev, load.Rule)
	}
	if found := path.Path.Find(ev.Object); len(found) > 0 && found[0].Value != nil {
		count, ok := found[0].Value.(int64)
		if !ok || count < 0 || count > math.MaxInt32 {
			ev.Fail(load.Rule, path.Pos, fmt.Sprintf("%s is not a whole number from 0 to %d", path.Path, math.MaxInt32))
			return Workload{}
		}
		load.At = found[0].Location
		load.Count = int32(count)
	}
	return load
}

func computedWorkload(ev *eval.Evaluator, rule *rules.Rule) Workload {
	count := ev.Count(rule)
	if count < 0 || count > math.MaxInt32 {
		ev.Fail(rule, rule.Replicas.Count.Pos(1), fmt.Sprintf("the count is not from 0 to %d", math.MaxInt32))
	}
	if ev.Err() != nil {
		return Workload{}
	}
	return Workload{Rule: rule, Count: int32(count)}
}

// Place returns where the kind has its count, also if the object leaves that out. It is nil if no rule says.
func (w Workload) Place() fieldpath.Location {
	if w.Rule == nil || w.Counted() {
		return w.At
	}
	return locationOf(&w.Rule.Replicas.Path)
}

// ReadyAt returns where a copy says how many of its replicas work, or nil.
func (w Workload) ReadyAt() fieldpath.Location {
	if w.Rule == nil {
		return nil
	}
	return locationOf(w.Rule.Replicas.Ready)
}

func locationOf(field *rules.Field) fieldpath.Location {
	if field == nil {
		return nil
	}
	if targets := field.Path.Targets(map[string]any{}); len(targets) > 0 {
		return targets[0].Location
	}
	return nil
}

// undivided says why an object that seems to have replicas is duplicated under a Divided placement, or returns "".
func undivided(ev *eval.Evaluator, load Workload, clusters int) string {
	if load.computed() && clusters > 1 {
		return fmt.Sprintf("rule %s computes the replica count, so the object is duplicated, not divided: every cluster runs all of it", load.Rule.Name)
	}
	if load.Rule != nil && !load.Counted() {
		return fmt.Sprintf("%s is not set, so the object is duplicated, not divided", load.Rule.Replicas.Path.Path)
	}
	if count, _ := fieldpath.At("spec", "replicas").Get(ev.Object); load.Rule == nil && count != nil {
		return fmt.Sprintf("no replicas rule matches a %s, so it is duplicated, not divided: every cluster runs all of spec.replicas", ev.Ref.Kind)
	}
	return ""
}

// requests returns what one replica needs: a pod of each sort whose count is the replica count, or is not given.
func requests(ev *eval.Evaluator, load Workload) corev1.ResourceList {
	if load.needs != nil {
		return load.needs
	}
	if load.computed() {
		return largestRequests(ev)
	}
	countedOtherwise := func(pod eval.Pod) bool {
		return pod.Count != nil && !slices.Equal(pod.Count.Path, load.Rule.Replicas.Path.Path)
	}
	all := requestsOfEach(ev, slices.DeleteFunc(ev.Pods(ev.Object), countedOtherwise))
	needs := corev1.ResourceList{}
	for _, ofPod := range all {
		for name, amount := range ofPod {
			amount.Add(needs[name])
			needs[name] = amount
		}
	}
	needs[corev1.ResourcePods] = *resource.NewQuantity(int64(max(len(all), 1)), resource.DecimalSI)
	return needs
}

// largestRequests is for a computed count, which is of pods of any sort. It has the most that one of them asks for of each resource.
func largestRequests(ev *eval.Evaluator) corev1.ResourceList {
	needs := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(1, resource.DecimalSI)}
	for _, ofPod := range requestsOfEach(ev, ev.Pods(ev.Object)) {
		for name, amount := range ofPod {
			if amount.Cmp(needs[name]) > 0 {
				needs[name] = amount
			}
		}
	}
	return needs
}

// requestsOfEach returns the requests of each pod spec that the object has in these places.
func requestsOfEach(ev *eval.Evaluator, pods []eval.Pod) (all []corev1.ResourceList) {
	for _, pod := range pods {
		for _, match := range pod.Spec.Path.Find(ev.Object) {
			ofPod, valid := requestsOf(match.Value)
			if !valid {
				ev.Fail(pod.Rule, pod.Spec.Pos, fmt.Sprintf("%s is not a valid pod spec", pod.Spec.Path))
			}
			all = append(all, ofPod)
		}
	}
	return all
}

func requestsOf(podSpec any) (_ corev1.ResourceList, valid bool) {
	var pod corev1.Pod
	spec, isMap := podSpec.(map[string]any)
	if !isMap || runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &pod.Spec) != nil {
		return nil, false
	}
	// A pod's requests default to its limits, but not yet in a template.
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i, c := range containers {
			containers[i].Resources.Requests = corev1.ResourceList{}
			maps.Copy(containers[i].Resources.Requests, c.Resources.Limits)
			maps.Copy(containers[i].Resources.Requests, c.Resources.Requests)
		}
	}
	return podresource.PodRequests(&pod, podresource.PodResourcesOptions{}), true
}
