package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/test/internal/testbed"
)

const expiryMetric = "tenure_credential_expiry_timestamp_seconds"

// A tokenFleet has every kind of token: member1 is in push mode and is the controller's host, and member2 is in pull mode.
type tokenFleet struct {
	*sandbox
	timing   string
	replicas int
	// The hub's token for member1, the controller's for the hub, and the agent's.
	push, hosted, pulled heldToken
	controllers, agents  []*testbed.Process
}

// A heldToken is in a Secret of one cluster, and is for an account of another.
type heldToken struct {
	holder, issuer  *cluster
	secret, account string
	label           string // in the controller's metric
}

// newTokenFleet installs and joins with tokens of ten minutes, and starts nothing.
func newTokenFleet(t *testing.T, replicas int, moreTiming string) *tokenFleet {
	servers := (&fleet{}).ownedBy(t)
	must(t, servers.startServers(t.Context(), "member1", "member2"))
	f := &tokenFleet{sandbox: servers.view(t, "default"), replicas: replicas, timing: timing + " " + moreTiming}
	f.push = heldToken{f.hub, f.member1, "tenure-member-member1", "tenure-member-member1", `cluster="member1"`}
	f.hosted = heldToken{f.member1, f.hub, "tenure-hub", "tenure", `cluster=""`}
	f.pulled = heldToken{f.member2, f.hub, "tenure-agent-member2-hub", "tenure-agent-member2", `cluster="member2"`}
	t.Cleanup(func() {
		for _, p := range append(f.controllers, f.agents...) {
			if t.Failed() {
				t.Logf("the log of %s ends:\n%s", p.Name, p.Tail(25))
			}
		}
	})
	f.install(install.Lifetimes{Token: &metav1.Duration{Duration: 10 * time.Minute}})
	f.joinPush("--token-lifetime=10m")
	f.joinPull("--token-lifetime=10m")
	f.policy("all", selectConfigMaps+toBoth)
	return f
}

func (f *tokenFleet) tokens() []heldToken { return []heldToken{f.push, f.hosted, f.pulled} }

func (f *tokenFleet) installer() *install.Hub {
	hub, err := install.NewHub(f.hub.Config, io.Discard, io.Discard)
	must(f.t, err)
	return hub
}

func (f *tokenFleet) install(lifetimes install.Lifetimes) {
	must(f.t, f.installer().Install(f.t.Context(), install.Options{Image: installImage, Host: f.member1.Config, Lifetimes: lifetimes}))
}

func (f *tokenFleet) joinPush(args ...string) {
	f.runOK(append([]string{"join", "member1", "--cluster-kubeconfig", f.member1.Kubeconfig, "--cluster-endpoint", f.member1.proxy.URL}, args...)...)
}

func (f *tokenFleet) joinPull(args ...string) {
	f.runOK(append([]string{"join", "member2", "--pull", "--cluster-kubeconfig", f.member2.Kubeconfig}, args...)...)
}

// startPod runs a command with its Secret mounted as that is now, and with the pod's own account. No kubelet updates the files.
func (f *tokenFleet) startPod(token heldToken, account, ownFlag string, args ...string) (p *testbed.Process, metricsURL string) {
	mount, err := os.MkdirTemp(f.bed.Dir, "mount-")
	must(f.t, err)
	for key, value := range token.read().Data {
		must(f.t, os.WriteFile(filepath.Join(mount, key), value, 0o600))
	}
	access, err := token.holder.ServiceAccount(f.t.Context(), testbed.TenureNamespace, account)
	must(f.t, err)
	own, err := access.Kubeconfig()
	must(f.t, err)
	binary, err := testbed.TenureBinary()
	must(f.t, err)
	address, err := testbed.ReserveAddress()
	must(f.t, err)
	command := append([]string{"TENURE_TIMING=" + f.timing, binary}, args...)
	p = f.bed.Command(args[0], "env", append(command, "--kubeconfig", filepath.Join(mount, "kubeconfig"), ownFlag, own,
		"--metrics-bind-address="+address.String(), fmt.Sprint("--leader-elect=", f.replicas > 1))...)
	must(f.t, p.Start())
	return p, "http://" + address.String() + "/metrics"
}

func (f *tokenFleet) addController() {
	f.controller, f.metricsURL = f.startPod(f.hosted, "tenure-hub", "--host-kubeconfig", "controller", "--token-secret=tenure-hub")
	f.controllers = append(f.controllers, f.controller)
}

func (f *tokenFleet) addAgent() {
	p, _ := f.startPod(f.pulled, f.pulled.account, "--cluster-kubeconfig", "agent", "member2")
	f.agents = append(f.agents, p)
}

func (f *tokenFleet) startPods() {
	for range f.replicas {
		f.addController()
		f.addAgent()
	}
}

func (f *tokenFleet) killPods() {
	for _, p := range append(f.controllers, f.agents...) {
		p.Kill()
	}
}

// deliver sees an edit arrive in both members.
func (f *tokenFleet) deliver() {
	f.t.Helper()
	f.pushed++
	f.hub.apply(configMapYAML("app", fmt.Sprint(f.pushed)))
	for _, member := range f.members {
		member.await(app, fmt.Sprintf(`data: {key: "%d"}`, f.pushed))
	}
}

func (h heldToken) read() *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: installNamed(h.secret)}
	installGet(h.holder.s.t, h.holder.Client, secret)
	return secret
}

func (h heldToken) value(key string) string { return string(h.read().Data[key]) }

func (h heldToken) edit(change func(data map[string][]byte)) {
	secret := h.read()
	change(secret.Data)
	must(h.holder.s.t, h.holder.Client.Update(context.Background(), secret))
}

// as returns access to the issuer with some token.
func (h heldToken) as(token string) testbed.Access {
	access := h.issuer.Admin
	access.Token = token
	return access
}

// validity returns when a token was issued, and when it expires.
func validity(t *testing.T, token string) (from, until time.Time) {
	payload, err := base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1])
	must(t, err)
	var claims struct{ Iat, Exp int64 }
	must(t, json.Unmarshal(payload, &claims))
	return time.Unix(claims.Iat, 0), time.Unix(claims.Exp, 0)
}
