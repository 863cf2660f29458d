package contents

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"tenure.dev/tenure/engine/model"
)

// Troubles are those of one object's pods, the newest pod's first.
type Troubles []model.PodTrouble

// TroublesIn returns, by UID, the troubles of the pods that the objects in a namespace are or own, directly or through others.
// A pod that has ended counts only for an owner that has no other, as an evicted one may lie around for days.
func TroublesIn(member Member, namespace string) (map[types.UID]Troubles, error) {
	var pods []seenPod
	err := member.EachPod(namespace, func(pod *unstructured.Unstructured) {
		if pod.GetDeletionTimestamp() == nil {
			pods = append(pods, see(pod))
		}
	})
	if err != nil || !slices.ContainsFunc(pods, func(pod seenPod) bool { return pod.trouble != nil }) {
		return nil, err
	}
	slices.SortFunc(pods, func(a, b seenPod) int { return cmp.Or(b.created.Compare(a.created), cmp.Compare(a.Name, b.Name)) })

	r := read(member)
	byOwner := map[types.UID][]seenPod{}
	for _, pod := range pods {
		for _, owner := range r.lineage(object{&pod.ObjectMeta, Pods}) {
			byOwner[owner.GetUID()] = append(byOwner[owner.GetUID()], pod)
		}
	}
	all := map[types.UID]Troubles{}
	for uid, own := range byOwner {
		someLive := slices.ContainsFunc(own, func(pod seenPod) bool { return !pod.ended })
		for _, pod := range own {
			isLeftover := pod.ended && someLive
			if pod.trouble != nil && !isLeftover {
				all[uid] = append(all[uid], *pod.trouble)
			}
		}
	}
	return all, r.err
}

// Pick returns the one to report, or nil. That is the earlier one while it lasts, so that a trouble which goes on costs no write.
func (all Troubles) Pick(earlier *model.PodTrouble) *model.PodTrouble {
	if len(all) == 0 {
		return nil
	}
	if earlier != nil && slices.ContainsFunc(all, func(t model.PodTrouble) bool { return continues(t, *earlier) }) {
		return earlier
	}
	return &all[0]
}

// A kubelet goes back and forth between these for as long as it cannot pull an image.
var pullReasons = []string{"ErrImagePull", "ImagePullBackOff"}

func continues(now, earlier model.PodTrouble) bool {
	if slices.Contains(pullReasons, now.Reason) && slices.Contains(pullReasons, earlier.Reason) {
		return now.Name == earlier.Name && now.Container == earlier.Container
	}
	return now == earlier
}

// seenPod is the little that is kept of a pod.
type seenPod struct {
	metav1.ObjectMeta
	created time.Time
	ended   bool
	trouble *model.PodTrouble
}

func see(pod *unstructured.Unstructured) seenPod {
	var status corev1.PodStatus
	fields, _ := pod.Object["status"].(map[string]any)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status) // An API server has checked it.
	return seenPod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.GetNamespace(), Name: pod.GetName(), UID: pod.GetUID(), OwnerReferences: pod.GetOwnerReferences()},
		created:    pod.GetCreationTimestamp().Time,
		ended:      status.Phase == corev1.PodFailed || status.Phase == corev1.PodSucceeded,
		trouble:    troubleOf(pod.GetName(), status),
	}
}

// troubleOf returns nil for a pod that works, or is on its way.
func troubleOf(name string, status corev1.PodStatus) *model.PodTrouble {
	if status.Phase == corev1.PodFailed && status.Reason != "" {
		return &model.PodTrouble{Name: name, Reason: status.Reason}
	}
	for _, c := range status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			return &model.PodTrouble{Name: name, Reason: c.Reason, Message: brief(c.Message)}
		}
	}
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if reason, message := containerTrouble(c, status.Phase); reason != "" {
			return &model.PodTrouble{Name: name, Container: c.Name, Reason: reason, Message: message}
		}
	}
	return nil
}

const (
	crashLoop   = "CrashLoopBackOff"
	configError = "CreateContainerConfigError"
)

var (
	// starting are the reasons for which any container waits a while.
	starting = []string{"", "ContainerCreating", "PodInitializing"}
	// quotable are those whose message only names images. A runtime's may quote the environment,
	// and a termination message is the container's own, so either may hold a Secret's value.
	quotable = append([]string{"InvalidImageName", "ErrImageNeverPull"}, pullReasons...)
	// lacking matches what a kubelet says of a missing object or key. Its other messages for a configError may quote a subPathExpr, with the environment filled in.
	lacking = regexp.MustCompile(`^((secret|configmap) "\S+" not found|couldn't find key \S+ in (Secret|ConfigMap) \S+)$`)
)

// containerTrouble says the same of a crash loop whether the container runs, has just exited, or waits.
func containerTrouble(c corev1.ContainerStatus, phase corev1.PodPhase) (reason, message string) {
	waiting := cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{})
	exit := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
	switch {
	case c.Ready, c.State.Terminated != nil && exit.ExitCode == 0 && c.RestartCount == 0, phase == corev1.PodSucceeded:
		return "", ""
	case slices.Contains(quotable, waiting.Reason), waiting.Reason == configError && lacking.MatchString(waiting.Message):
		return waiting.Reason, brief(waiting.Message)
	case waiting.Reason != crashLoop && !slices.Contains(starting, waiting.Reason):
		return waiting.Reason, ""
	case exit == nil:
		return "", ""
	case phase == corev1.PodFailed:
		return cmp.Or(exit.Reason, "Error"), fmt.Sprintf("it has exited with code %d", exit.ExitCode)
	}
	return crashLoop, fmt.Sprintf("it exits with code %d (%s)", exit.ExitCode, cmp.Or(exit.Reason, "Error"))
}

// maxTrouble leaves room for several clusters in a binding's condition.
const maxTrouble = 400

func brief(message string) string {
	if len(message) <= maxTrouble {
		return message
	}
	return strings.ToValidUTF8(message[:maxTrouble], "") + "…"
}
