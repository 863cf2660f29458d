package e2e

import (
	"context"
	"errors"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/test/internal/testbed"
)

const revisionAnnotation = "deployment.kubernetes.io/revision"

// runControllers runs Kubernetes' Deployment and ClusterRole aggregation controllers
// in a member until the test ends, which must run alone. Where the binaries
// have no kube-controller-manager, it makes the writes of theirs that matter here.
func (c *cluster) runControllers() {
	c.s.t.Helper()
	process, err := c.StartControllerManager("deployment", "clusterrole-aggregation")
	if !errors.Is(err, testbed.ErrNoControllerManager) {
		must(c.s.t, err)
		c.s.t.Cleanup(process.Kill)
		return
	}
	var running sync.WaitGroup
	c.s.t.Cleanup(running.Wait)
	c.s.t.Log("no kube-controller-manager: the test plays its part")
	for _, play := range []func(context.Context){c.numberRevisions, c.aggregateRoles} {
		running.Go(func() {
			_ = testbed.Eventually(c.s.t.Context(), 10**patience, func(ctx context.Context) error {
				play(ctx) // What fails is done in the next round.
				return errors.New("again")
			})
		})
	}
}

func (c *cluster) numberRevisions(ctx context.Context) {
	var list appsv1.DeploymentList
	_ = c.Client.List(ctx, &list, client.InNamespace(c.s.ns))
	for _, deployment := range list.Items {
		if deployment.Annotations[revisionAnnotation] != "1" {
			metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, revisionAnnotation, "1")
			_ = c.Client.Update(ctx, &deployment, client.FieldOwner(testbed.ControllerManagerUser))
		}
	}
}

func (c *cluster) aggregateRoles(ctx context.Context) {
	var all rbacv1.ClusterRoleList
	_ = c.Client.List(ctx, &all)
	for _, role := range all.Items {
		if role.AggregationRule == nil {
			continue
		}
		var parts rbacv1.ClusterRoleList
		if c.Client.List(ctx, &parts, client.MatchingLabels(role.AggregationRule.ClusterRoleSelectors[0].MatchLabels)) != nil {
			continue
		}
		role.Rules = nil
		for _, part := range parts.Items {
			role.Rules = append(role.Rules, part.Rules...)
		}
		_ = c.Client.Update(ctx, &role, client.FieldOwner("clusterrole-aggregation-controller"))
	}
}
