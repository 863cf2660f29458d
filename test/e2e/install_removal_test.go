package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/test/internal/testbed"
)

// leaveWork does what a controller would have done before it went down.
func (b *installBed) leaveWork(t *testing.T, cluster string, finalizers ...string) *workapi.Work {
	ctx, namespace := t.Context(), karmada.WorkNamespace(cluster)
	hold := fmt.Appendf(nil, `{"metadata":{"finalizers":[%q]}}`, karmada.ClusterFinalizer)
	must(t, b.client.Patch(ctx, &clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: cluster}}, client.RawPatch(types.MergePatchType, hold)))
	must(t, client.IgnoreAlreadyExists(b.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})))
	work := &workapi.Work{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "work-", Namespace: namespace, Finalizers: append(finalizers, karmada.WorkFinalizer),
	}}
	must(t, b.client.Create(ctx, work))
	return work
}

func installWantClustersFirst(t *testing.T, writes []testbed.Write) {
	t.Helper()
	first := slices.IndexFunc(writes, func(w testbed.Write) bool { return w.Resource == "works" })
	if first < 0 || slices.ContainsFunc(writes[first:], func(w testbed.Write) bool { return w.Resource == "clusters" }) {
		t.Errorf("want the Clusters gone before the first write to a Work, got %v", writes)
	}
}

func (b *installBed) unjoins(t *testing.T) {
	ctx := t.Context()
	work, others := b.leaveWork(t, "one"), b.leaveWork(t, "two")
	writes := installWrites(t, b.hub)
	opts := install.UnjoinOptions{Member: b.one.Config, Patience: 300 * time.Millisecond}
	must(t, b.tenure(t).Unjoin(ctx, "one", opts))
	installWantClustersFirst(t, writes())
	must(t, installGone(ctx, b.client, work,
		&clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "one"}},
		&corev1.Secret{ObjectMeta: installNamed("tenure-member-one")}))
	must(t, installGone(ctx, b.one.Client,
		&corev1.ServiceAccount{ObjectMeta: installNamed("tenure-member-one")},
		&rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "tenure-member-one"}}))
	installGet(t, b.client, others)
	installGet(t, b.one.Client, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "copy", Namespace: "default"}})

	must(t, b.hub.Apply(ctx, `{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: one}, spec: {secretRef: {namespace: a, name: b}}}`))
	must(t, b.tenure(t).Unjoin(ctx, "one", opts))
	if !strings.Contains(b.remarks.String(), "the Secret a/b, so it stays") {
		t.Errorf("the remarks do not tell of a Secret written by hand: %s", &b.remarks)
	}
	must(t, b.tenure(t).Unjoin(ctx, "one", opts))
	must(t, b.tenure(t).Join(ctx, "one", install.JoinOptions{Member: b.one.Config}))
}

func (b *installBed) unjoinsDead(t *testing.T) {
	ctx, opts := t.Context(), install.UnjoinOptions{Member: b.two.Config}
	work := b.leaveWork(t, "two", "example.com/hold")
	b.two.Stop()
	installFails(t, b.tenure(t).Unjoin(ctx, "two", opts), "example.com/hold")
	must(t, b.client.Patch(ctx, work, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
	must(t, b.tenure(t).Unjoin(ctx, "two", opts))
	must(t, installGone(ctx, b.client, work, &clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "two"}}))
	if !strings.Contains(b.remarks.String(), "serviceaccount/tenure-member-two") {
		t.Errorf("the remarks do not say how to revoke the account: %s", &b.remarks)
	}
}

func (b *installBed) uninstalls(t *testing.T) {
	ctx := t.Context()
	bindings := fmt.Sprintf(`
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata: {name: mighty-configmap, namespace: default, finalizers: [%s]}
spec: {resource: {apiVersion: v1, kind: ConfigMap, name: mighty, namespace: default}}
---
apiVersion: work.karmada.io/v1alpha2
kind: ClusterResourceBinding
metadata: {name: mighty-clusterrole, finalizers: [%s]}
spec: {resource: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: mighty}}
`, karmada.BindingMarksFor("default").Finalizer, karmada.BindingMarksFor("").Finalizer)
	must(t, b.hub.Apply(ctx, bindings))
	b.leaveWork(t, "one")

	running, stop := context.WithCancel(ctx)
	var rebinding sync.WaitGroup
	rebinding.Go(func() {
		for tick := time.Tick(20 * time.Millisecond); running.Err() == nil; <-tick {
			_ = b.hub.Apply(running, bindings) // fails once the CRDs are going
		}
	})
	writes := installWrites(t, b.hub)
	opts := install.UninstallOptions{Host: b.one.Config, Patience: 300 * time.Millisecond}
	err := b.tenure(t).Uninstall(ctx, opts)
	stop()
	rebinding.Wait()
	must(t, err)
	installWantClustersFirst(t, writes())

	for _, crd := range karmada.CRDs() {
		must(t, installGone(ctx, b.client, crd))
	}
	must(t, installGone(ctx, b.client,
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "tenure"}},
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "tenure-edit"}},
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "tenure-view"}},
		&corev1.ServiceAccount{ObjectMeta: installNamed("tenure")},
		&corev1.Secret{ObjectMeta: installNamed("tenure-member-one")}))
	must(t, installGone(ctx, b.one.Client,
		&appsv1.Deployment{ObjectMeta: installNamed("tenure")},
		&corev1.Secret{ObjectMeta: installNamed("tenure-hub")}))
	installGet(t, b.client, &corev1.ConfigMap{ObjectMeta: installNamed("state")})

	must(t, b.tenure(t).Uninstall(ctx, opts))
	must(t, b.tenure(t).Install(ctx, install.Options{Image: installImage}))
}
