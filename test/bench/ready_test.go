package main

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestATemplateIsReadyOnlyAfterAllItsCopies(t *testing.T) {
	r, last := newReadiness(2), &appsv1.Deployment{}
	hubSays := func(why string, generation int64, ready int32, want int) {
		t.Helper()
		now := &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: "web", Generation: generation},
			Spec:       appsv1.DeploymentSpec{Replicas: new(int32(2))},
			Status:     appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: ready, UpdatedReplicas: ready, ReadyReplicas: ready, AvailableReplicas: ready},
		}
		r.templateChanged(last, now)
		last = now
		if got := r.templates.size(); got != want {
			t.Errorf("%s: %d are ready, want %d", why, got, want)
		}
	}
	r.copyReady("web", "member1")
	r.copyReady("web", "member1")
	hubSays("the sum of one copy", 1, 2, 0)
	r.copyReady("web", "member2")
	hubSays("that status once more", 1, 2, 0)
	hubSays("the sum of both", 1, 4, 1)
	hubSays("the status of an earlier generation", 2, 4, 0)
}
