package testbed

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// crashLoopRestarts is reported at once, so that a crash loop comes to rest. It exceeds a Job's default backoffLimit.
const crashLoopRestarts = 10

// withNextStatus returns a bound Pod as a kubelet would report it. A second call changes nothing.
func withNextStatus(pod *corev1.Pod, faultOf func(image string) fault) *corev1.Pod {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return pod
	}
	pod = pod.DeepCopy()
	status := &pod.Status
	status.ObservedGeneration = pod.Generation
	status.StartTime = cmp.Or(status.StartTime, new(metav1.Now()))

	initialized := true
	next := func(c corev1.Container, known []corev1.ContainerStatus, finishes bool) corev1.ContainerStatus {
		s := corev1.ContainerStatus{Name: c.Name, Image: c.Image}
		if i := slices.IndexFunc(known, func(k corev1.ContainerStatus) bool { return k.Name == c.Name }); i >= 0 && known[i].Image == c.Image {
			s = known[i]
		}
		switch f := faultOf(c.Image); {
		case s.State.Terminated != nil:
		case pod.DeletionTimestamp != nil:
			s.State = exited(143, "Error")
		case !initialized && s.State.Running == nil:
			s.State = waiting("PodInitializing", "")
		case f == unpullable && s.State.Running == nil:
			s.State = waiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", c.Image))
		case f == crashing && pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
			s.State = exited(1, "Error")
		case f == crashing:
			s.State = waiting("CrashLoopBackOff", "back-off restarting failed container "+c.Name)
			s.LastTerminationState, s.RestartCount = exited(1, "Error"), crashLoopRestarts
		case finishes:
			s.State = exited(0, "Completed")
		case s.State.Running == nil:
			s.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
		}
		s.Ready, s.Started = s.State.Running != nil, new(s.State.Running != nil)
		return s
	}
	var inits, mains []corev1.ContainerStatus
	for _, c := range pod.Spec.InitContainers {
		sidecar := c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
		s := next(c, status.InitContainerStatuses, !sidecar)
		s.Ready = s.Ready || succeeded(s)
		inits, initialized = append(inits, s), initialized && s.Ready
	}
	for _, c := range pod.Spec.Containers {
		mains = append(mains, next(c, status.ContainerStatuses, pod.Spec.RestartPolicy != corev1.RestartPolicyAlways))
	}
	status.InitContainerStatuses, status.ContainerStatuses, status.Phase = inits, mains, phaseOf(inits, mains)

	ready := initialized && all(mains, func(s corev1.ContainerStatus) bool { return s.Ready })
	unready := "ContainersNotReady"
	if status.Phase == corev1.PodSucceeded {
		unready = "PodCompleted"
	}
	setCondition(status, corev1.PodScheduled, true, "")
	setCondition(status, corev1.PodInitialized, initialized, "ContainersNotInitialized")
	setCondition(status, corev1.ContainersReady, ready, unready)
	setCondition(status, corev1.PodReady, ready, unready)
	return pod
}

func phaseOf(inits, mains []corev1.ContainerStatus) corev1.PodPhase {
	switch {
	case all(mains, succeeded):
		return corev1.PodSucceeded
	case slices.ContainsFunc(inits, failed), all(mains, ended):
		return corev1.PodFailed
	case all(mains, hasStarted):
		return corev1.PodRunning
	default:
		return corev1.PodPending
	}
}

func ended(s corev1.ContainerStatus) bool      { return s.State.Terminated != nil }
func succeeded(s corev1.ContainerStatus) bool  { return ended(s) && s.State.Terminated.ExitCode == 0 }
func failed(s corev1.ContainerStatus) bool     { return ended(s) && !succeeded(s) }
func hasStarted(s corev1.ContainerStatus) bool { return s.State.Waiting == nil || s.RestartCount > 0 }

func all(statuses []corev1.ContainerStatus, holds func(corev1.ContainerStatus) bool) bool {
	return !slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return !holds(s) })
}

func waiting(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

func exited(code int32, reason string) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason}}
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool, whyNot string) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	if !holds {
		condition.Status, condition.Reason = corev1.ConditionFalse, whyNot
	}
	switch i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); {
	case i < 0:
		status.Conditions = append(status.Conditions, condition)
	case status.Conditions[i].Status != condition.Status:
		status.Conditions[i] = condition
	default:
		status.Conditions[i].Reason = condition.Reason
	}
}
