package main

import (
	"context"
	"fmt"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/test/internal/testbed"
)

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
	if err != nil {
		return nil, err
	}
	return &p, nil
}

func taint(ctx context.Context, hub *testbed.Server, cluster string) error {
	_, err := hub.Kubectl(ctx, "patch", "cluster", cluster, "--type=merge", "--patch",
		fmt.Sprintf(`{"spec": {"taints": [{"key": "fire", "effect": "NoExecute", "timeAdded": %q}]}}`, metav1.Now().UTC().Format("2006-01-02T15:04:05Z")))
	return err
}
