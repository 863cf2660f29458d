package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/test/internal/testbed"
)

const installImage = "example.com/tenure:v1"

// installBed is a hub and two other clusters, on which no controller runs.
type installBed struct {
	hub, one, two *testbed.Server
	client        client.Client // the hub's admin
	out, remarks  bytes.Buffer  // of the last operation
}

// TestInstall follows one hub through its life, so each step needs those before it.
func TestInstall(t *testing.T) {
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
		{"a member that limits tokens gives one from a Secret", b.joinsWithShortTokens},
		{"unjoin touches no Work while the Cluster exists", b.unjoins},
		{"unjoin finishes for a dead member, and names a foreign finalizer", b.unjoinsDead},
		{"uninstall finishes while bindings keep coming back", b.uninstalls},
		{"the commands take clusters from kubeconfig contexts", b.runsCommands},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

// tenure stands for one run of the command.
func (b *installBed) tenure(t *testing.T) *install.Hub {
	b.out.Reset()
	b.remarks.Reset()
	hub, err := install.NewHub(b.hub.Config, &b.out, &b.remarks)
	must(t, err)
	return hub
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
	if b.remarks.Len() > 0 {
		t.Errorf("remarks: %s", &b.remarks)
	}
	must(t, b.tenure(t).Install(ctx, opts))
	b.wantUnchanged(t)

	var exported bytes.Buffer
	must(t, install.Export(&exported, opts))
	if got, want := strings.Count(exported.String(), "\nkind: "), strings.Count(b.out.String(), "\n"); got != want {
		t.Errorf("exported %d objects, installed %d", got, want)
	}
	must(t, b.hub.Apply(ctx, exported.String()))
	must(t, b.tenure(t).Install(ctx, opts))
	b.wantUnchanged(t)
}

func (b *installBed) wantUnchanged(t *testing.T) {
	t.Helper()
	if out := b.out.String(); out == "" || strings.Count(out, " unchanged\n") != strings.Count(out, "\n") {
		t.Errorf("the second run changed something:\n%s", out)
	}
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

func (b *installBed) joins(t *testing.T) {
	ctx, labels := t.Context(), map[string]string{"region": "eu"}
	must(t, b.tenure(t).Join(ctx, "one", install.JoinOptions{Member: b.one.Config, Labels: labels}))
	first := b.storedAccess(t, "one")
	installWantUser(t, first, "tenure-member-one")
	must(t, installClient(t, first).Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "copy", Namespace: "default"}}))
	if !strings.Contains(b.remarks.String(), "expires at") || strings.Contains(b.out.String()+b.remarks.String(), first.BearerToken) {
		t.Error("want the token's expiry in the output, and not the token")
	}

	must(t, b.tenure(t).Join(ctx, "one", install.JoinOptions{Member: b.one.Config}))
	b.wantUnchanged(t)
	cluster := &clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "one"}}
	installGet(t, b.client, cluster)
	if diff := cmp.Diff(labels, cluster.Labels); diff != "" {
		t.Errorf("labels (-want +got):\n%s", diff)
	}

	must(t, b.one.Client.Delete(ctx, &corev1.ServiceAccount{ObjectMeta: installNamed("tenure-member-one")}))
	must(t, b.tenure(t).Join(ctx, "one", install.JoinOptions{Member: b.one.Config}))
	second := b.storedAccess(t, "one")
	if second.BearerToken == first.BearerToken {
		t.Error("the revoked token was kept")
	}
	installWantUser(t, second, "tenure-member-one")
}

// storedAccess is how the controller would reach a member.
func (b *installBed) storedAccess(t *testing.T, name string) *rest.Config {
	cluster := &clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	installGet(t, b.client, cluster)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Spec.SecretRef.Namespace, Name: cluster.Spec.SecretRef.Name}}
	installGet(t, b.client, secret)
	return testbed.Access{URL: cluster.Spec.APIEndpoint, CA: secret.Data["caBundle"], Token: string(secret.Data["token"])}.Config()
}

func (b *installBed) refusesToJoin(t *testing.T) {
	proxy, err := b.one.StartProxy()
	must(t, err)
	elsewhere := b.one.Admin.Via(proxy).Config()
	onHub, onOne, onTwo := installWrites(t, b.hub), installWrites(t, b.one), installWrites(t, b.two)
	for _, tc := range []struct {
		name string
		opts install.JoinOptions
		want string
	}{
		{"Two", install.JoinOptions{Member: b.two.Config}, "not a cluster name"},
		{"a.b", install.JoinOptions{Member: b.two.Config}, "not a cluster name"},
		{strings.Repeat("a", 53), install.JoinOptions{Member: b.two.Config}, "at most 52"},
		{"two", install.JoinOptions{Member: b.two.Config, Labels: map[string]string{"a": "b c"}}, "labels"},
		{"two", install.JoinOptions{Member: b.two.Config, Endpoint: strings.TrimPrefix(b.two.Admin.URL, "https://")}, "https://HOST"},
		{"two", install.JoinOptions{Member: b.hub.Config}, "the hub itself"},
		{"two", install.JoinOptions{Member: elsewhere}, "already joined as one"},
		{"one", install.JoinOptions{Member: b.two.Config, Endpoint: b.two.Admin.URL}, "another member"},
		{"one", install.JoinOptions{Member: elsewhere}, "--cluster-endpoint"},
	} {
		installFails(t, b.tenure(t).Join(t.Context(), tc.name, tc.opts), tc.want)
	}
	installFails(t, b.tenure(t).Unjoin(t.Context(), "one", install.UnjoinOptions{Member: b.two.Config}), "not the one that joined")
	if writes := slices.Concat(onHub(), onOne(), onTwo()); len(writes) > 0 {
		t.Errorf("refused, yet wrote %v", writes)
	}

	must(t, b.tenure(t).Join(t.Context(), "one", install.JoinOptions{Member: b.one.Config, Endpoint: proxy.URL}))
	if got := b.storedAccess(t, "one").Host; got != proxy.URL {
		t.Errorf("the endpoint is %s, want %s", got, proxy.URL)
	}
}

// installShortTokens grants tokens for an hour at most, as a managed cluster would.
type installShortTokens struct{ http.RoundTripper }

func (s installShortTokens) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasSuffix(r.URL.Path, "/token") {
		const body = `{"spec":{"expirationSeconds":3600}}`
		r = r.Clone(r.Context())
		r.Header.Set("Content-Type", "application/json")
		r.Body, r.GetBody, r.ContentLength = io.NopCloser(strings.NewReader(body)), nil, int64(len(body))
	}
	return s.RoundTripper.RoundTrip(r)
}

func (b *installBed) joinsWithShortTokens(t *testing.T) {
	ctx, opts := t.Context(), install.JoinOptions{Member: rest.CopyConfig(b.two.Config)}
	opts.Member.Wrap(func(next http.RoundTripper) http.RoundTripper { return installShortTokens{next} })
	must(t, b.tenure(t).Join(ctx, "two", opts))
	if !strings.Contains(b.remarks.String(), "runs no token controller") {
		t.Errorf("no warning of a short token in %q", &b.remarks)
	}
	installWantUser(t, b.storedAccess(t, "two"), "tenure-member-two")

	secret := &corev1.Secret{ObjectMeta: installNamed("tenure-member-two-token")}
	manager, err := b.two.StartControllerManager("serviceaccount-token")
	if errors.Is(err, testbed.ErrNoControllerManager) {
		access, err := b.two.ServiceAccount(ctx, testbed.TenureNamespace, "tenure-member-two")
		must(t, err)
		secret.Data = map[string][]byte{"token": []byte(access.Token)}
		must(t, b.two.Client.Create(ctx, secret))
	} else {
		must(t, err)
		defer manager.Kill()
	}
	must(t, testbed.Eventually(ctx, 2*time.Minute, func(ctx context.Context) error {
		must(t, b.tenure(t).Join(ctx, "two", opts))
		return b.two.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	}))
	stored := b.storedAccess(t, "two")
	if stored.BearerToken != string(secret.Data["token"]) {
		t.Error("the hub does not have the Secret's token")
	}
	installWantUser(t, stored, "tenure-member-two")
}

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
		&corev1.ServiceAccount{ObjectMeta: installNamed("tenure")},
		&corev1.Secret{ObjectMeta: installNamed("tenure-member-one")}))
	must(t, installGone(ctx, b.one.Client,
		&appsv1.Deployment{ObjectMeta: installNamed("tenure")},
		&corev1.Secret{ObjectMeta: installNamed("tenure-hub")}))
	installGet(t, b.client, &corev1.ConfigMap{ObjectMeta: installNamed("state")})

	must(t, b.tenure(t).Uninstall(ctx, opts))
	must(t, b.tenure(t).Install(ctx, install.Options{Image: installImage}))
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
		{"uninstall --host-context one", 0, "host: deployment/tenure deleted"},
	} {
		got, err := b.one.RunTenure(t.Context(), append(strings.Fields(tc.args), "--kubeconfig", kubeconfig, "--context", "hub")...)
		must(t, err)
		if out := got.Stdout + got.Stderr; got.Code != tc.code || !strings.Contains(out, tc.want) {
			t.Errorf("tenure %s: exit %d, want %d and %q in:\n%s", tc.args, got.Code, tc.code, tc.want, out)
		}
	}
}

func installNamed(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: testbed.TenureNamespace, Name: name}
}

func installClient(t *testing.T, config *rest.Config) client.Client {
	t.Helper()
	scheme := runtime.NewScheme()
	must(t, errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)))
	karmada.AddToScheme(scheme)
	c, err := client.New(config, client.Options{Scheme: scheme})
	must(t, err)
	return c
}

// installWrites returns a function that lists the admin's writes from now on.
func installWrites(t *testing.T, server *testbed.Server) func() []testbed.Write {
	return follow(t, server, func(w testbed.Write) bool { return w.User == testbed.AdminUser })
}

func installWantUser(t *testing.T, config *rest.Config, account string) {
	t.Helper()
	review := &authenticationv1.SelfSubjectReview{}
	must(t, installClient(t, config).Create(t.Context(), review))
	if got, want := review.Status.UserInfo.Username, testbed.ServiceAccountUser(testbed.TenureNamespace, account); got != want {
		t.Errorf("the user is %s, want %s", got, want)
	}
}

func installGet(t *testing.T, c client.Client, obj client.Object) {
	t.Helper()
	must(t, c.Get(t.Context(), client.ObjectKeyFromObject(obj), obj))
}

func installGone(ctx context.Context, c client.Client, objects ...client.Object) error {
	for _, obj := range objects {
		if err := c.Get(ctx, client.ObjectKeyFromObject(obj), obj); err == nil {
			return fmt.Errorf("%T %s is still there", obj, obj.GetName())
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func installFails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}
