package engine

import (
	"fmt"
	"maps"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	podresource "k8s.io/component-helpers/resource"

	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// workload is what the replicas rules know of a template.
type workload struct {
	rule  *compiledRule      // nil if none applies
	at    fieldpath.Location // nil if the template has no count
	count int32
}

func (p *planner) workload() workload {
	var load workload
	for _, rule := range p.rules[rules.Replicas] {
		if !p.applies(rule, &facts{object: p.object}) {
			continue
		}
		if load.rule != nil {
			p.fail(rule, rule.Pos, fmt.Sprintf("rule %q also says where the replicas are; replace or disable one of the two", load.rule.Name))
		}
		load.rule = rule
	}
	if load.rule == nil {
		return load
	}
	path := load.rule.Replicas.Path
	if found := path.Path.Find(p.object); len(found) > 0 && found[0].Value != nil {
		count, ok := found[0].Value.(int64)
		if !ok || count < 0 || count > math.MaxInt32 {
			p.fail(load.rule, path.Pos, fmt.Sprintf("%s is not a whole number from 0 to %d", path.Path, math.MaxInt32))
			return workload{}
		}
		load.at, load.count = found[0].Location, int32(count)
		p.Trace.ReplicasRule, p.Trace.ReplicasAt = load.rule.Name, load.at
	}
	return load
}

// requests returns what one replica needs.
func (p *planner) requests(load workload) corev1.ResourceList {
	field := load.rule.Replicas.PodSpec
	var pod corev1.Pod
	if field != nil {
		for _, match := range field.Path.Find(p.object) {
			tree, ok := match.Value.(map[string]any)
			if !ok || runtime.DefaultUnstructuredConverter.FromUnstructured(tree, &pod.Spec) != nil {
				p.fail(load.rule, field.Pos, fmt.Sprintf("%s is not a valid pod spec", field.Path))
			}
		}
	}
	// A pod's requests default to its limits, but not yet in a template.
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i, c := range containers {
			containers[i].Resources.Requests = corev1.ResourceList{}
			maps.Copy(containers[i].Resources.Requests, c.Resources.Limits)
			maps.Copy(containers[i].Resources.Requests, c.Resources.Requests)
		}
	}
	requests := podresource.PodRequests(&pod, podresource.PodResourcesOptions{})
	requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return requests
}
