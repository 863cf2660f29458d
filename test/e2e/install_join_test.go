package e2e

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/test/internal/testbed"
)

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

	secret := &corev1.Secret{ObjectMeta: installNamed("tenure-member-two.recovery-token")}
	manager, err := b.two.StartControllerManager("serviceaccount-token")
	if errors.Is(err, testbed.ErrNoControllerManager) {
		access, err := b.two.ServiceAccount(ctx, testbed.TenureNamespace, "tenure-member-two.recovery")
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
	onHub := &corev1.Secret{ObjectMeta: installNamed("tenure-member-two")}
	installGet(t, b.client, onHub)
	recovery := b.storedAccess(t, "two")
	recovery.BearerToken = string(onHub.Data["recoveryToken"])
	if recovery.BearerToken != string(secret.Data["token"]) {
		t.Error("the hub does not have the Secret's token")
	}
	installWantUser(t, recovery, "tenure-member-two.recovery")
}
