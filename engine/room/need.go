package room

import (
	"maps"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	podresource "k8s.io/component-helpers/resource"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/tree"
)

// Need is the room that a copy takes: so much for Each replica, and so much Beside, for the pods that are not counted as replicas.
type Need struct {
	Each, Beside model.Load
}

// For returns what a copy with so many replicas takes.
func (n Need) For(replicas int64) model.Load { return n.Beside.Plus(n.Each, float64(replicas)) }

// IsZero is true of an object without pods.
func (n Need) IsZero() bool { return len(n.Each)+len(n.Beside) == 0 }

// UnknownPod is what a pod takes of which nothing else is known.
var UnknownPod = model.Load{{Resource: corev1.ResourcePods}: 1000}

// OfPod returns what one pod takes, given its spec as a tree. If that is not valid, it is [UnknownPod].
func OfPod(podSpec any) (_ model.Load, valid bool) {
	var pod corev1.Pod
	spec, isMap := podSpec.(map[string]any)
	if !isMap || runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &pod.Spec) != nil {
		return UnknownPod, false
	}
	defaultRequests(&pod)
	tolerations := ""
	if len(pod.Spec.Tolerations) > 0 {
		tolerations = string(tree.Encode(pod.Spec.Tolerations))
	}
	load := model.Load{{Resource: corev1.ResourcePods, Tolerations: tolerations}: 1000}
	for name, quantity := range podresource.PodRequests(&pod, podresource.PodResourcesOptions{}) {
		if quantity.Sign() > 0 {
			load[model.Request{Resource: name, Tolerations: tolerations}] = thousandths(quantity)
		}
	}
	return load, true
}

// defaultRequests lets limits stand in for requests. A server does that to a Pod, but not to a template.
func defaultRequests(pod *corev1.Pod) {
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i, c := range containers {
			containers[i].Resources.Requests = corev1.ResourceList{}
			maps.Copy(containers[i].Resources.Requests, c.Resources.Limits)
			maps.Copy(containers[i].Resources.Requests, c.Resources.Requests)
		}
	}
	ofPod := pod.Spec.Resources
	if ofPod == nil {
		return
	}
	// The pod's own limit counts only for a resource that no container asks for.
	requests := corev1.ResourceList{}
	maps.Copy(requests, ofPod.Limits)
	for name := range podresource.AggregateContainerRequests(pod, podresource.PodResourcesOptions{}) {
		delete(requests, name)
	}
	maps.Copy(requests, ofPod.Requests)
	ofPod.Requests = requests
}

func thousandths(q resource.Quantity) float64 { return math.Round(q.AsApproximateFloat64() * 1000) }
