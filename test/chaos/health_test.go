package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// runPods plays the members' Deployment and volume controllers until ctx ends. What fails is tried again at the next turn.
// The teams that move become available, since a copy whose health was lost with its Work waits for a healthy successor.
// Of the others only overridden does, and only in the first member.
func (u *user) runPods(ctx context.Context) {
	for ; ctx.Err() == nil; pause(ctx, 500*time.Millisecond) {
		teams := []team{roaming, refused, moved, following, preserved, guarded, staged, failing, mounting, released, together}
		u.checkStages(ctx)
		u.checkRelease(ctx)
		u.members[0].startPods(ctx, u.namespace, append(teams, overridden))
		u.members[1].startPods(ctx, u.namespace, teams)
		for _, m := range u.members {
			m.tendClaims(ctx, u.namespace)
		}
	}
}

func (m *member) startPods(ctx context.Context, namespace string, teams []team) {
	copies, _ := list(ctx, m.Server, []kind{deployment}, client.InNamespace(namespace))
	for _, o := range copies {
		if slices.Contains(teams, team(o.GetLabels()["team"])) && !works(o) && !isBad(o) {
			replicas, _, _ := unstructured.NestedInt64(o.Object, "spec", "replicas")
			_ = m.Client.Status().Patch(ctx, o, client.RawPatch(types.MergePatchType, fmt.Appendf(nil,
				`{"status": {"observedGeneration": %d, "replicas": %d, "updatedReplicas": %[2]d, "readyReplicas": %[2]d, "availableReplicas": %[2]d}}`,
				o.GetGeneration(), replicas)))
		}
	}
}

func works(o *unstructured.Unstructured) bool {
	if o.GetKind() == volumeClaim.name {
		return text(o, "status", "phase") == "Bound"
	}
	observed, _, _ := unstructured.NestedInt64(o.Object, "status", "observedGeneration")
	return o.GetKind() != deployment.name || observed == o.GetGeneration()
}

// misreported holds the bindings' conditions to what the members have.
func (s *view) misreported(u *user) error {
	var errs []error
	for _, t := range u.templates {
		if !t.exists || t.team == reclaimed { // Its Works may be frozen.
			continue
		}
		if t.dependant != nil && !u.sendsDependencies(t.dependant) {
			continue
		}
		b := s.bindingOf(t)
		if b == nil {
			errs = append(errs, fmt.Errorf("%s has no binding", t))
			continue
		}
		applied := t.team != clashing && !u.wantedNowhere(t)
		healthy := applied
		for _, copies := range s.members {
			// A copy that was let go has lost its marks, and does not count.
			if o := copies.find(t.stub()); o != nil && marked(o) {
				healthy = healthy && works(o)
			}
		}
		for name, want := range map[string]bool{"FullyApplied": applied, "Healthy": healthy} {
			if c := condition(b, name); (text(c, "status") == "True") != want {
				errs = append(errs, fmt.Errorf("%s: want %s = %t, got %v", identify(b), name, want, c.Object))
			}
		}
	}
	return errors.Join(errs...)
}
