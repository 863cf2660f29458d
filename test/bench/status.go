package main

import (
	"context"
	"fmt"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/test/internal/testbed"
)

const readyStatus = `{"status": {"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2, "conditions": [
  {"type": "Available", "status": "True", "reason": "MinimumReplicasAvailable", "message": "Deployment has minimum availability."},
  {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable", "message": "The ReplicaSet has successfully progressed."}]}}`

// makeReady does what the members' controllers would: it gives each copy of the load one status.
func (t *trial) makeReady(ctx context.Context) error {
	return t.forEach(ctx, func(ctx context.Context, name string) error {
		for _, member := range t.members {
			copied := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
			if err := member.Client.Status().Patch(ctx, copied, client.RawPatch(types.MergePatchType, []byte(readyStatus))); err != nil {
				return err
			}
		}
		return nil
	})
}

// statusWave meters the way of those statuses to the templates.
func (t *trial) statusWave(ctx context.Context) (phase, error) {
	log.Print("making every copy ready")
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ready, err := startTally(ctx, t.hub, func(d *appsv1.Deployment) bool { return d.Status.ReadyReplicas >= 2 })
	if err != nil {
		return phase{}, err
	}
	return t.measure(ctx, t.read, func() error { return t.makeReady(ctx) }, func() error { return t.await(ctx, ready, exactly(t.n)) })
}

// measureFailover has n Deployments, divided between two members, leave the first for a taint.
func measureFailover(ctx context.Context, t *trial) (*phase, error) {
	if err := t.warmUp(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	load, err := startCensus(ctx, setLabel+"="+loadSet, t.members...)
	if err != nil {
		return nil, err
	}
	if err := t.hub.Apply(ctx, failoverPolicy); err != nil {
		return nil, err
	}
	if err := t.createLoad(ctx, loadDeployment); err != nil {
		return nil, err
	}
	if err := t.await(ctx, load, exactly(t.copies())); err != nil {
		return nil, err
	}
	if err := t.rest(ctx, t.quiet); err != nil {
		return nil, err
	}
	log.Print("tainting a member")
	moved, err := startTally(ctx, t.members[1], func(d *appsv1.Deployment) bool { return *d.Spec.Replicas == 2 })
	if err != nil {
		return nil, err
	}
	p, err := t.measure(ctx, t.read, func() error { return taint(ctx, t.hub, t.members[0].Name) }, func() error { return t.await(ctx, moved, exactly(t.n)) })
	return &p, err
}

func taint(ctx context.Context, hub *testbed.Server, cluster string) error {
	_, err := hub.Kubectl(ctx, "patch", "cluster", cluster, "--type=merge", "--patch",
		fmt.Sprintf(`{"spec": {"taints": [{"key": "fire", "effect": "NoExecute", "timeAdded": %q}]}}`, metav1.Now().UTC().Format("2006-01-02T15:04:05Z")))
	return err
}
