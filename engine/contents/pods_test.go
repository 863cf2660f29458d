package contents

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"tenure.dev/tenure/engine/model"
)

func TestWhatIsToldOfAPod(t *testing.T) {
	for _, tc := range []struct{ name, status, want string }{
		{"it starts", "{containerStatuses: [{name: a, state: {waiting: {reason: ContainerCreating}}}]}", ""},
		{"it has recovered", "{containerStatuses: [{name: a, ready: true, state: {running: {}}, lastState: {terminated: {exitCode: 1}}}]}", ""},
		{"it has succeeded", "{phase: Succeeded, containerStatuses: [{name: a, restartCount: 1, state: {terminated: {exitCode: 0}}}]}", ""},
		{"one container has finished",
			"{phase: Running, containerStatuses: [{name: a, state: {terminated: {exitCode: 0}}}, {name: b, ready: true}]}", ""},
		{"no node fits", "{conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: no room}]}", "pod p: Unschedulable: no room"},
		{"it was evicted", "{phase: Failed, reason: Evicted, message: swordfish}", "pod p: Evicted"},
		{"a Secret is missing", "{containerStatuses: [{name: a, state: {waiting: {reason: CreateContainerConfigError, message: 'secret \"key\" not found'}}}]}",
			`pod p, container a: CreateContainerConfigError: secret "key" not found`},
		{"a key is missing", "{containerStatuses: [{name: a, state: {waiting: {reason: CreateContainerConfigError, message: couldn't find key pin in Secret shop/key}}}]}",
			"pod p, container a: CreateContainerConfigError: couldn't find key pin in Secret shop/key"},
		{"a path is made from the environment",
			"{containerStatuses: [{name: a, state: {waiting: {reason: CreateContainerConfigError, message: 'error SubPath `/swordfish` must not be an absolute path'}}}]}",
			"pod p, container a: CreateContainerConfigError"},
		{"the runtime quotes the environment", "{containerStatuses: [{name: a, state: {waiting: {reason: RunContainerError, message: swordfish}}}]}",
			"pod p, container a: RunContainerError"},
		{"an init container runs out of memory",
			"{initContainerStatuses: [{name: a, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled, message: swordfish}}}]}",
			"pod p, container a: CrashLoopBackOff: it exits with code 137 (OOMKilled)"},
		{"it has failed", "{phase: Failed, containerStatuses: [{name: a, state: {terminated: {exitCode: 2, reason: Error, message: swordfish}}}]}",
			"pod p, container a: Error: it has exited with code 2"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var status corev1.PodStatus
			if err := yaml.UnmarshalStrict([]byte(tc.status), &status); err != nil {
				t.Fatal(err)
			}
			got := ""
			if trouble := troubleOf("p", status); trouble != nil {
				got = trouble.String()
			}
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestATroubleThatGoesOnIsToldInTheSameWords(t *testing.T) {
	failed := model.PodTrouble{Name: "old", Container: "a", Reason: "ErrImagePull", Message: "not found"}
	backsOff := model.PodTrouble{Name: "old", Container: "a", Reason: "ImagePullBackOff"}
	another := model.PodTrouble{Name: "new", Container: "a", Reason: "ImagePullBackOff"}
	for _, tc := range []struct {
		now  Troubles
		want *model.PodTrouble
	}{{Troubles{another, backsOff}, &failed}, {Troubles{another}, &another}, {nil, nil}} {
		if diff := cmp.Diff(tc.want, tc.now.Pick(&failed)); diff != "" {
			t.Errorf("of %v (-want +got):\n%s", tc.now, diff)
		}
	}
}
