package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/test/internal/testbed"
)

// TestTokens follows one fleet, so each step needs those before it.
func TestTokens(t *testing.T) {
	t.Parallel()
	f := newTokenFleet(t, 1, "RenewToken=4s ReplaceToken=1s")
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"an earlier release's tokens are revoked, across a crash", f.revokesEarlier},
		{"tokens are renewed under open connections", f.renews},
		{"a pod that cannot store its token renews it all the same", f.renewsInMemory},
		{"old tokens that are put back do not displace a pod's own", f.outlastsOldSecret},
		{"a member's new CA is followed", f.followsCA},
		{"refused tokens are recovered", f.recovers},
		{"a recovery token that does not expire is rotated", f.rotatesRecovery},
		{"an account that another hub may share stays until join", f.sparesShared},
		{"a smaller role will do, and stays", f.bindsRole},
		{"without a recovery token, there is no such account", f.forgoesRecovery},
		{"nothing is left", f.leavesNothing},
	} {
		passed := t.Run(step.name, func(t *testing.T) {
			f.t = t
			step.run()
		})
		f.t = t
		if !passed {
			return
		}
	}
}

// makeEarlier leaves a token as earlier releases did, and returns it.
func (f *tokenFleet) makeEarlier(h heldToken) string {
	h.issuer.delete("serviceaccount/tenure-system/" + h.account + ".recovery")
	h.issuer.delete("rolebinding/tenure-system/" + h.account + ".renewal")
	h.issuer.delete("role/tenure-system/" + h.account + ".renewal")
	h.edit(func(data map[string][]byte) {
		delete(data, "recoveryToken")
		delete(data, "renewal")
	})
	return f.rollBack(h)
}

// rollBack stores a token as an earlier release does that runs after this one, and returns it.
func (f *tokenFleet) rollBack(h heldToken) string {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(10 * 365 * 24 * 60 * 60))}}
	must(f.t, h.issuer.Client.SubResource("token").Create(f.t.Context(), &corev1.ServiceAccount{ObjectMeta: installNamed(h.account)}, request))
	h.edit(func(data map[string][]byte) { data["token"] = []byte(request.Status.Token) })
	return request.Status.Token
}

func (f *tokenFleet) awaitRevoked(h heldToken, token string) {
	f.t.Helper()
	api := installClient(f.t, h.as(token).Config())
	f.eventually(func() error {
		if err := api.Create(f.t.Context(), &authenticationv1.SelfSubjectReview{}); !apierrors.IsUnauthorized(err) {
			return errors.Join(fmt.Errorf("the old token of %s is not refused", h.account), err)
		}
		return nil
	})
	h.issuer.awaitGone("role/tenure-system/" + h.account + ".replacement")
}

func (f *tokenFleet) awaitRenewed(h heldToken, key, old string) {
	f.t.Helper()
	f.eventually(func() error {
		if h.value(key) == old {
			return fmt.Errorf("the %s of %s has not been renewed", key, h.account)
		}
		return nil
	})
}

func (f *tokenFleet) revokesEarlier() {
	old := map[heldToken]string{f.push: f.makeEarlier(f.push), f.hosted: f.makeEarlier(f.hosted), f.pulled: f.rollBack(f.pulled)}
	// The steps of an upgrade. Pods of the earlier release may still run, and keep their tokens.
	f.install(install.Lifetimes{})
	f.joinPull()
	for _, h := range []heldToken{f.hosted, f.pulled} {
		if h.value("token") != old[h] {
			f.t.Errorf("the token of %s was taken away before a pod could renew it", h.account)
		}
	}

	f.member1.proxy.Answer(func(r *http.Request) int {
		if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/serviceaccounts/"+f.push.account) {
			return http.StatusServiceUnavailable
		}
		return 0
	})
	f.startPods()
	f.member1.awaitGone("serviceaccount/tenure-system/" + f.push.account)
	f.controller.Kill()
	must(f.t, f.member1.proxy.Heal())
	f.addController()
	for _, h := range f.tokens() {
		f.awaitRevoked(h, old[h])
	}
	f.deliver()
	hubID := f.hub.get("namespace/kube-system").GetUID()
	f.member1.expect("serviceaccount/tenure-system/"+f.push.account, fmt.Sprintf("metadata: {annotations: {tenure.dev/hub-id: %q}}", hubID))
}

func (f *tokenFleet) renews() {
	f.awaitRenewed(f.push, "token", f.push.value("token"))
	f.deliver()
	before := len(f.log())
	for h, want := range map[heldToken]time.Duration{f.push: 24 * time.Hour, f.hosted: 24 * time.Hour, f.pulled: 10 * time.Minute} {
		was := h.read()
		f.awaitRenewed(h, "recoveryToken", string(was.Data["recoveryToken"]))
		token := h.value("token")
		from, until := validity(f.t, token)
		if token == string(was.Data["token"]) || until.Sub(from) != want {
			f.t.Errorf("the token of %s lasts from %s to %s, want a new one of %s", h.account, from, until, want)
		}
		f.eventually(func() error {
			expiry, err := f.metric(expiryMetric, h.label)
			if err == nil && int64(expiry) < until.Unix() {
				err = fmt.Errorf("%s{%s} is %.0f, want at least %d", expiryMetric, h.label, expiry, until.Unix())
			}
			return err
		})
		if strings.Contains(f.log(), token) || logged(f.agents[0], token) == nil {
			f.t.Errorf("the token of %s is in a log", h.account)
		}
	}
	f.deliver()
	// On a busy machine a probe may fail, and that ends a connection too.
	if log := f.log()[before:]; strings.Contains(log, "Connected to the member") && !strings.Contains(log, "reason=ClusterNot") {
		f.t.Error("a renewal has ended a connection")
	}
}

func (f *tokenFleet) renewsInMemory() {
	f.member1.delete("rolebinding/tenure-system/tenure-hub")
	f.eventually(func() error {
		expiry, err := f.metric(expiryMetric, f.hosted.label)
		// One renewal ahead could be a token that is about to be stored.
		if _, stored := validity(f.t, f.hosted.value("token")); err == nil && int64(expiry) <= stored.Unix()+6 {
			err = errors.New("the token in use is no newer than the stored one")
		}
		return err
	})
	f.install(install.Lifetimes{})
}

// outlastsOldSecret spoils the old tokens, in place of waiting until they expire.
func (f *tokenFleet) outlastsOldSecret() {
	old := f.pulled.read()
	f.awaitRenewed(f.pulled, "token", string(old.Data["token"]))
	spoilt := string(old.Data["token"]) + "AAAA"
	f.member2.patch("secret/tenure-system/"+old.Name, fmt.Sprintf("stringData: {token: %s, recoveryToken: %sAAAA, renewal: %q}",
		spoilt, old.Data["recoveryToken"], old.Data["renewal"]))
	f.awaitRenewed(f.pulled, "token", spoilt)
	f.deliver()
}

func (f *tokenFleet) followsCA() {
	publish := func(bundle []byte) {
		f.member1.apply(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: tenure-system, name: kube-root-ca.crt}, data: {ca.crt: %q}}", bundle))
	}
	current, next := f.member1.Admin.CA, f.member2.Admin.CA
	publish(next)
	f.eventually(func() error { return logged(f.controller, "Keeping the member's CA") })
	if f.push.value("caBundle") != string(current) {
		f.t.Fatal("a CA that does not vouch for the member was taken")
	}
	for _, bundle := range [][]byte{slices.Concat(current, next), current} {
		publish(bundle)
		f.eventually(func() error {
			if !bytes.Equal(f.push.read().Data["caBundle"], bundle) {
				return errors.New("the published CAs were not taken")
			}
			return nil
		})
	}
}

// recovers spoils signatures, as no server issues a token that expires within ten minutes. TestOutageOutlastsTokens waits for that.
func (f *tokenFleet) recovers() {
	f.killPods()
	for _, h := range f.tokens() {
		h.edit(func(data map[string][]byte) { data["token"] = append(data["token"], "AAAA"...) })
		recovery := installClient(f.t, h.as(h.value("recoveryToken")).Config())
		if err := recovery.List(f.t.Context(), &corev1.SecretList{}, client.InNamespace(testbed.TenureNamespace)); !apierrors.IsForbidden(err) {
			f.t.Errorf("listing Secrets with the recovery token of %s: got %v, want it forbidden", h.account, err)
		}
	}
	// No token is due, and the member's first answers are lost.
	var asked atomic.Int32
	f.member1.proxy.Answer(func(r *http.Request) int {
		if strings.HasSuffix(r.URL.Path, "/serviceaccounts/"+f.push.account) && asked.Add(1) <= 2 {
			return http.StatusInternalServerError
		}
		return 0
	})
	usual := f.timing
	f.timing += " RenewToken=8h Resync=2s"
	f.startPods()
	f.timing = usual
	f.deliver()
	f.awaitReady("member1", "member2")
	must(f.t, f.member1.proxy.Heal())
}

// rotatesRecovery plays a managed cluster's token controller. The tokens are made up, as none is sent.
func (f *tokenFleet) rotatesRecovery() {
	const first = "secret/tenure-system/first"
	account := f.push.account + ".recovery"
	f.controller.Kill()
	for name, of := range map[string]string{"first": account, "foreign": "another"} {
		f.member1.apply(fmt.Sprintf(`{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, stringData: {token: %s},
  metadata: {namespace: tenure-system, name: %[1]s, annotations: {kubernetes.io/service-account.name: %s}}}`, name, of))
	}
	f.push.edit(func(data map[string][]byte) {
		data["recoveryToken"] = []byte("first")
		data["renewal"] = []byte(`{"lifetime": "24h", "recoveryLifetime": "3s"}`)
	})
	f.addController()
	var ordered string
	f.eventually(func() error {
		_, ordered, _ = strings.Cut(strings.TrimSpace(f.member1.kubectl("get", "secrets", "--namespace=tenure-system", "--output=name",
			"--selector=app.kubernetes.io/part-of=tenure", "--field-selector=type=kubernetes.io/service-account-token")), "/")
		if ordered == "" {
			return errors.New("no new Secret was ordered")
		}
		return nil
	})
	f.eventually(func() error { return logged(f.controller, "no token controller fills") })
	f.member1.expect(first, "")
	f.member1.patch("secret/tenure-system/"+ordered, "stringData: {token: second}")
	f.member1.awaitGone(first)
	if got := f.push.value("recoveryToken"); got != "second" {
		f.t.Errorf("the recovery token is %q, want that of the new Secret", got)
	}
	f.member1.expect("secret/tenure-system/foreign", "")

	f.controller.Kill()
	f.joinPush("--recovery-lifetime=720h")
	f.member1.expectGone("secret/tenure-system/" + ordered)
}

func (f *tokenFleet) sparesShared() {
	f.controller.Kill()
	account := "serviceaccount/tenure-system/" + f.push.account
	f.member1.patch(account, "metadata: {annotations: null}")
	old, uid := f.makeEarlier(f.push), f.member1.get(account).GetUID()
	f.addController()
	f.hub.awaitEvent("cluster/member1", "TokenNotRevoked")
	f.awaitRenewed(f.push, "token", old)
	f.member1.expect(account, fmt.Sprintf("metadata: {uid: %q}", uid))
	f.joinPush()
	f.awaitRevoked(f.push, old)
}

func (f *tokenFleet) bindsRole() {
	for _, member := range f.members {
		member.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: configs},
  rules: [{apiGroups: [""], resources: [configmaps, namespaces], verbs: [get, list, watch, create, patch, delete]}]}`)
	}
	writes := installWrites(f.t, f.member2.Server)
	for flag, want := range map[string]string{
		"--role=confgs": `no ClusterRole "confgs"`, "--role=": "needs the name", "--token-lifetime=9m": "no less than 10m", "--recovery-lifetime=5m": "must be 0, or longer",
	} {
		_, stderr, _ := f.run("join", "member2", "--pull", "--cluster-kubeconfig", f.member2.Kubeconfig, flag)
		wantText(f.t, stderr, want)
	}
	f.expectNone(writes())

	f.killPods()
	f.joinPush("--role=configs")
	f.joinPull("--role=configs")
	f.joinPush()
	f.joinPull()
	f.member1.expect("clusterrolebinding/"+f.push.account, "roleRef: {name: configs}")
	f.member2.expect("clusterrolebinding/"+f.pulled.account, "roleRef: {name: configs}")
	wantText(f.t, f.runOK("join", "member2", "--pull", "--export"), "name: configs\n")

	f.addController()
	f.replicas = 2 // The agent has an election to win.
	f.addAgent()
	f.replicas = 1
	f.deliver()
	for _, h := range []heldToken{f.push, f.pulled} {
		f.awaitRenewed(h, "token", h.value("token"))
	}
	f.hub.delete(app)
	f.member1.awaitGone(app)
	f.member2.awaitGone(app)
	api := installClient(f.t, f.push.as(f.push.value("token")).Config())
	must(f.t, errors.Join(api.List(f.t.Context(), &appsv1.ReplicaSetList{}), api.List(f.t.Context(), &batchv1.JobList{})))
	if err := api.List(f.t.Context(), &corev1.SecretList{}); !apierrors.IsForbidden(err) {
		f.t.Errorf("listing the member's Secrets: got %v, want it forbidden", err)
	}
}

func (f *tokenFleet) forgoesRecovery() {
	f.killPods()
	old := f.makeEarlier(f.push)
	f.joinPush("--recovery-lifetime=0")
	f.awaitRevoked(f.push, old)
	f.joinPush("--recovery-lifetime=48h")
	f.joinPush("--recovery-lifetime=0")
	f.joinPush()
	f.member1.expectGone("serviceaccount/tenure-system/" + f.push.account + ".recovery")
	if f.push.value("recoveryToken") != "" {
		f.t.Error("the Secret still has a recovery token")
	}

	// An agent gets no more than the hub had.
	_, stderr, _ := f.run("join", "member1", "--pull", "--cluster-kubeconfig", f.member1.Kubeconfig, "--patience=0")
	wantText(f.t, stderr, "stays in push mode")
	f.member1.expect("clusterrolebinding/tenure-agent-member1", "roleRef: {name: configs}")
	f.hub.expectGone("serviceaccount/tenure-system/tenure-agent-member1.recovery")
	f.joinPush("--recovery-lifetime=48h")
}

func (f *tokenFleet) leavesNothing() {
	f.runOK("unjoin", "member1", "--cluster-kubeconfig", f.member1.Kubeconfig, "--patience=0")
	f.runOK("unjoin", "member2", "--cluster-kubeconfig", f.member2.Kubeconfig, "--patience=0")
	must(f.t, f.installer().Uninstall(f.t.Context(), install.UninstallOptions{Host: f.member1.Config}))
	for _, c := range []*cluster{f.hub, f.member1, f.member2} {
		left := c.kubectl("get", "serviceaccounts,secrets,roles,rolebindings,clusterroles,clusterrolebindings",
			"--all-namespaces", "--selector=app.kubernetes.io/part-of=tenure", "--output=name")
		if left != "" {
			f.t.Errorf("left in %s:\n%s", c.Name, left)
		}
	}
}
