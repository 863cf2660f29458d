package e2e

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/test/internal/testbed"
)

const installImage = "example.com/tenure:v1"

// TestInstall follows one hub through its life, so each step needs those before it.
func TestInstall(t *testing.T) {
	t.Parallel()
	ownFleets.enter(t)
	bed, err := testbed.Start(t.Context(), "hub", "one", "two")
	must(t, err)
	t.Cleanup(func() { must(t, bed.Stop()) })
	b := &installBed{hub: bed.Servers[0], one: bed.Servers[1], two: bed.Servers[2]}
	b.client = installClient(t, b.hub.Config)

	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"Karmada's API is left alone", b.sparesKarmada},
		{"install is repeatable and equals its export", b.installs},
		{"the controller marks any template and deletes none", b.grantsLittle},
		{"the pods are admitted under the restricted level", b.hardensPods},
		{"pods on a host reach the hub as the ServiceAccount", b.installsOnHost},
		{"join is repeatable and replaces a revoked token", b.joins},
		{"join refuses and changes nothing", b.refusesToJoin},
		{"a member that limits tokens gives the recovery token from a Secret", b.joinsWithShortTokens},
		{"unjoin touches no Work while the Cluster exists", b.unjoins},
		{"unjoin finishes for a dead member, and names a foreign finalizer", b.unjoinsDead},
		{"uninstall finishes while bindings keep coming back", b.uninstalls},
		{"the commands take clusters from kubeconfig contexts", b.runsCommands},
		{"an old cluster gets what it accepts, or nothing", b.goesByVersions},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (b *installBed) sparesKarmada(t *testing.T) {
	ctx := t.Context()
	installFails(t, b.tenure(t).Join(ctx, "one", install.JoinOptions{Member: b.one.Config}), "run tenure install")

	crd := karmada.CRDs()[0]
	must(t, b.client.Create(ctx, crd))
	writes := installWrites(t, b.hub)
	for _, err := range []error{
		b.tenure(t).Install(ctx, install.Options{Image: installImage}),
		b.tenure(t).Join(ctx, "one", install.JoinOptions{Member: b.one.Config}),
		b.tenure(t).Unjoin(ctx, "one", install.UnjoinOptions{}),
	} {
		if !errors.Is(err, install.ErrKarmada) {
			t.Errorf("got %v, want ErrKarmada", err)
		}
	}
	if got := writes(); len(got) > 0 {
		t.Errorf("refused, yet wrote %v", got)
	}
	must(t, b.tenure(t).Uninstall(ctx, install.UninstallOptions{}))
	for _, w := range writes() {
		if w.Resource != "leases" {
			t.Errorf("uninstall over Karmada: %v", w)
		}
	}
	must(t, b.client.Delete(ctx, crd))
	must(t, testbed.Eventually(ctx, time.Minute, func(ctx context.Context) error { return installGone(ctx, b.client, crd) }))

	must(t, b.two.Apply(ctx, `
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1alpha1.cluster.karmada.io}
spec:
  group: cluster.karmada.io
  version: v1alpha1
  groupPriorityMinimum: 2000
  versionPriority: 10
  service: {name: aggregated, namespace: karmada-system}
`))
	aggregating, err := install.NewHub(b.two.Config, io.Discard, io.Discard)
	must(t, err)
	installFails(t, aggregating.Install(ctx, install.Options{Image: installImage}), "APIService")
}

func (b *installBed) installs(t *testing.T) {
	ctx, opts := t.Context(), install.Options{Image: installImage}
	must(t, b.tenure(t).Install(ctx, opts))
	must(t, installClient(t, b.hub.Config).List(ctx, &workapi.WorkList{}))
	if !strings.HasPrefix(b.remarks.String(), "The pods are to run on the hub.") {
		t.Errorf("remarks: %s", &b.remarks)
	}
	must(t, b.tenure(t).Install(ctx, opts))
	b.wantUnchanged(t)
	if b.remarks.Len() > 0 {
		t.Errorf("remarks of an upgrade: %s", &b.remarks)
	}

	var exported bytes.Buffer
	must(t, install.Export(&exported, opts))
	if got, want := strings.Count(exported.String(), "\nkind: "), strings.Count(b.out.String(), "\n"); got != want {
		t.Errorf("exported %d objects, installed %d", got, want)
	}
	must(t, b.hub.Apply(ctx, exported.String()))
	must(t, b.tenure(t).Install(ctx, opts))
	b.wantUnchanged(t)
}

func (b *installBed) grantsLittle(t *testing.T) {
	ctx := t.Context()
	must(t, b.hub.Apply(ctx, `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: mighty}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: mighty, namespace: default}
roleRef: {kind: ClusterRole, name: mighty}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: mighty, namespace: default}
`))
	access, err := b.hub.ServiceAccount(ctx, testbed.TenureNamespace, "tenure")
	must(t, err)
	controller := installClient(t, access.Config())
	mark := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"claimed":"yes"}}}`))
	for _, template := range []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "mighty"}},
		&rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "mighty", Namespace: "default"}},
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "mighty", Namespace: "default"}},
	} {
		must(t, controller.Patch(ctx, template, mark))
		if err := controller.Delete(ctx, template); !apierrors.IsForbidden(err) {
			t.Errorf("deleting a %T: got %v, want forbidden", template, err)
		}
	}
	must(t, controller.Create(ctx, &corev1.ConfigMap{ObjectMeta: installNamed("state")}))
	err = controller.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "state", Namespace: "default"}})
	if !apierrors.IsForbidden(err) {
		t.Errorf("creating a ConfigMap elsewhere: got %v, want forbidden", err)
	}
}

func (b *installBed) hardensPods(t *testing.T) {
	deployment := &appsv1.Deployment{ObjectMeta: installNamed("tenure")}
	installGet(t, b.client, deployment)
	pod := &corev1.Pod{ObjectMeta: installNamed("tenure"), Spec: deployment.Spec.Template.Spec}
	must(t, b.client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))
	pod.Spec.SecurityContext = nil
	installFails(t, b.client.Create(t.Context(), pod, client.DryRunAll), "PodSecurity")
}

func (b *installBed) installsOnHost(t *testing.T) {
	ctx := t.Context()
	installFails(t, b.tenure(t).Install(ctx, install.Options{Image: installImage, Host: b.hub.Config}), "the hub itself")
	opts := install.Options{Image: installImage, Host: b.one.Config}
	must(t, b.tenure(t).Install(ctx, opts))
	must(t, b.tenure(t).Install(ctx, opts))
	b.wantUnchanged(t)

	deployment := &appsv1.Deployment{ObjectMeta: installNamed("tenure")}
	must(t, installGone(ctx, b.client, deployment))
	installGet(t, b.one.Client, deployment)
	pod := deployment.Spec.Template.Spec
	secret := &corev1.Secret{ObjectMeta: installNamed(pod.Volumes[0].Secret.SecretName)}
	installGet(t, b.one.Client, secret)

	installGet(t, b.one.Client, &corev1.ServiceAccount{ObjectMeta: installNamed(pod.ServiceAccountName)})
	wantText(t, strings.Join(pod.Containers[0].Args, " "), "--token-secret="+secret.Name)

	// Do what the kubelet would.
	root := t.TempDir()
	mount := filepath.Join(root, pod.Containers[0].VolumeMounts[0].MountPath)
	must(t, os.MkdirAll(mount, 0o700))
	for key, value := range secret.Data {
		must(t, os.WriteFile(filepath.Join(mount, key), value, 0o600))
	}
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(root, pod.Containers[0].Env[0].Value))
	must(t, err)
	installWantUser(t, config, "tenure")
}

func (b *installBed) runsCommands(t *testing.T) {
	// Neither KUBECONFIG nor the current context is the hub's, so a flag that is ignored shows.
	config := clientcmdapi.NewConfig()
	config.CurrentContext = b.one.Name
	for _, s := range []*testbed.Server{b.hub, b.one} {
		config.Clusters[s.Name] = &clientcmdapi.Cluster{Server: s.Admin.URL, CertificateAuthorityData: s.Admin.CA}
		config.AuthInfos[s.Name] = &clientcmdapi.AuthInfo{Token: s.Admin.Token}
		config.Contexts[s.Name] = &clientcmdapi.Context{Cluster: s.Name, AuthInfo: s.Name}
	}
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, clientcmd.WriteToFile(*config, kubeconfig))

	for _, tc := range []struct {
		args string
		code int
		want string
	}{
		{"install --export --image example.com/tenure:v2", 0, "image: example.com/tenure:v2"},
		{"install --export --host-context one", 2, "host-context"},
		{"install --host-context missing", 2, `"missing" does not exist`},
		{"install --host-context one", 0, "host: deployment/tenure created"},
		{"join one --cluster-context hub", 2, "the hub itself"},
		{"join one --cluster-kubeconfig " + b.one.Kubeconfig, 0, "hub: cluster/one created"},
		{"join one --cluster-context one --labels a=b,c=d", 0, "hub: cluster/one configured"},
		{"unjoin one --cluster-context one", 0, "member: serviceaccount/tenure-member-one deleted"},
		{"install", 0, "an earlier installation may have its pods on another cluster"},
		{"uninstall --host-context one", 0, "hub: deployment/tenure deleted"},
		{"rules", 0, "Tenure is not installed"},
	} {
		got, err := b.one.RunTenure(t.Context(), append(strings.Fields(tc.args), "--kubeconfig", kubeconfig, "--context", "hub")...)
		must(t, err)
		if out := got.Stdout + got.Stderr; got.Code != tc.code || !strings.Contains(out, tc.want) {
			t.Errorf("tenure %s: exit %d, want %d and %q in:\n%s", tc.args, got.Code, tc.code, tc.want, out)
		}
	}
}
