package e2e

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/test/internal/testbed"
)

const systemPath = "/api/v1/namespaces/kube-system"

func (c *cluster) id() string { return string(c.get("namespace/kube-system").GetUID()) }

func (c *cluster) access() testbed.Access {
	access, err := c.ClusterAdmin(c.s.t.Context(), testbed.MemberAccount)
	must(c.s.t, err)
	return access
}

// joinAs writes a Cluster by hand, which is unjoined after the test.
func (s *sandbox) joinAs(name string, access testbed.Access) {
	must(s.t, s.tenure.Join(s.t.Context(), name, access))
	s.t.Cleanup(func() {
		hub, err := install.NewHub(s.hub.Config, io.Discard, io.Discard)
		must(s.t, err)
		must(s.t, hub.Unjoin(context.Background(), name, install.UnjoinOptions{}))
	})
}

// spare returns a sandbox that has the fleet's member2 as a server, and not as a member.
func (f *fleet) spare(t *testing.T) *sandbox {
	s := f.sandbox(t)
	s.members = s.members[:1]
	return s
}

func overwriteIn(clusters string) string {
	return selectApp + "conflictResolution: Overwrite, placement: {clusterAffinity: {clusterNames: [" + clusters + "]}}"
}

// A front is one address, certificate and token behind which the server can change.
type front struct {
	testbed.Access
	backend atomic.Pointer[httputil.ReverseProxy]
	// idStatus, unless zero, is the answer to requests for the id. asked counts those.
	idStatus, asked atomic.Int32
}

func newFront(c *cluster) *front {
	f := &front{}
	f.leadTo(c)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := f.idStatus.Load(); r.URL.Path == systemPath {
			if f.asked.Add(1); status != 0 {
				w.WriteHeader(int(status))
				return
			}
		}
		r.Header.Del("Authorization")
		f.backend.Load().ServeHTTP(w, r)
	}))
	c.s.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	f.URL, f.Token, f.CA = server.URL, "any", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return f
}

func (f *front) leadTo(c *cluster) {
	access := c.access()
	target, err := url.Parse(access.URL)
	must(c.s.t, err)
	transport, err := rest.TransportFor(access.Config())
	must(c.s.t, err)
	f.backend.Store(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	})
}

// awaitProbes waits until n more probes have begun, and so all but the last have ended.
func (f *front) awaitProbes(s *sandbox, n int32) {
	s.t.Helper()
	want := f.asked.Load() + n
	s.eventually(func() error {
		if f.asked.Load() < want {
			return errors.New("the controller has not asked for the id")
		}
		return nil
	})
}

func TestIdentity(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "member1", "member2")
	s := f.view(t, "default")
	s.awaitReady("member1", "member2")
	s.hub.expect("cluster/member1", "spec: {id: "+s.member1.id()+"}")
	s.runOK("unjoin", "member2")

	for _, tc := range []struct {
		name string
		run  func(*sandbox)
	}{
		{"the hub is no member", (*sandbox).refusesHub},
		{"a second Cluster waits for the first to go", (*sandbox).refusesDuplicate},
		{"of two found at a start the older is ready", (*sandbox).prefersOlder},
		{"of two with the id the newer gives way", (*sandbox).handsOver},
		{"a dead older Cluster holds up no other", (*sandbox).passesDeadCluster},
		{"another server at the address gets nothing", (*sandbox).refusesOtherServer},
		{"a busy member is kept, but is not taken new", (*sandbox).waitsForBusyMember},
		{"a token that may not read the id", (*sandbox).toleratesHiddenID},
	} {
		t.Run(tc.name, func(t *testing.T) { tc.run(f.spare(t)) })
	}
}

func (s *sandbox) refusesHub() {
	s.hub.apply(configMapYAML("app", "1"))
	s.joinAs("self", s.member2.access())
	s.policy("app", overwriteIn("self"))
	s.awaitApplied(app)
	writes := follow(s.t, s.hub.Server, func(w testbed.Write) bool { return w.User == testbed.MemberUser })

	must(s.t, s.tenure.Join(s.t.Context(), "self", s.hub.access()))
	s.joinAs("self-too", s.hub.access())
	s.hub.awaitCondition("cluster/self", "Ready=False ClusterIsHub")
	s.hub.awaitCondition("cluster/self-too", "Ready=False ClusterIsHub")
	s.policy("app", overwriteIn("member1"))
	s.hub.awaitCondition(s.workOf(app, "self"), "Applied=False Unreachable: the removal waits")
	s.hub.expect(app, `data: {key: "1"}`)
	s.hub.expect("cluster/self-too", "spec: {id: null}")
	s.expectNone(writes())
}

func (s *sandbox) refusesDuplicate() {
	s.whileDown(func() {}) // The queue of a cluster that has gone can leave its depth in the metrics, by which awaitRest goes.
	s.joinAs("first", s.member2.access())
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", overwriteIn("first, again"))
	s.member2.await(app, "")
	s.awaitRest()
	copyWrites := s.member2.writesTo(app)
	s.joinAs("again", s.member2.access())
	s.hub.awaitCondition("cluster/again", "Ready=False DuplicateCluster: this member has already joined as first")
	s.hub.expect("cluster/again", "spec: {id: null}")
	s.awaitRest()

	writes := s.writes()
	s.restart()
	s.awaitRest()
	s.expectNone(append(writes(), copyWrites()...))

	s.runOK("unjoin", "first")
	s.awaitReady("again")
	s.hub.expect("cluster/again", "spec: {id: "+s.member2.id()+"}")
}

func (s *sandbox) prefersOlder() {
	// The older one gets its answer only when the newer has had all of its own.
	answered := make(chan struct{})
	var once atomic.Bool
	s.member2.faulty().Before(func(r *http.Request) {
		select {
		case <-answered:
		case <-r.Context().Done():
		}
	})
	fast, err := s.member2.StartProxy()
	must(s.t, err)
	fast.Before(func(r *http.Request) {
		if r.URL.Path == "/version" && !once.Swap(true) {
			close(answered)
		}
	})
	s.whileDown(func() {
		s.joinAs("twin-a", s.member2.access().Via(s.member2.proxy))
		s.joinAs("twin-b", s.member2.access().Via(fast))
	})
	s.hub.awaitCondition("cluster/twin-b", "Ready=False DuplicateCluster")
	s.awaitReady("twin-a")
	s.hub.expect("cluster/twin-b", "spec: {id: null}")
}

func (s *sandbox) handsOver() {
	s.joinAs("heir-a", testbed.Access{Token: "none yet"})
	s.joinAs("heir-b", s.member2.access())
	s.awaitReady("heir-b")
	must(s.t, s.tenure.Join(s.t.Context(), "heir-a", s.member2.access()))
	s.hub.awaitCondition("cluster/heir-a", "Ready=False DuplicateCluster")

	s.hub.patch("cluster/heir-a", "spec: {id: "+s.member2.id()+"}")
	s.awaitReady("heir-a")
	s.hub.expect("cluster/heir-b", `status: {conditions: [{status: "False", reason: DuplicateCluster}]}`)
}

func (s *sandbox) passesDeadCluster() {
	s.member2.faulty().Stall()
	s.joinAs("dead", s.member2.access().Via(s.member2.proxy))
	s.joinAs("lively", s.member2.access())
	s.awaitReady("lively")
	s.hub.expect("cluster/dead", "status: {conditions: null}") // It has tries left.
}

func (s *sandbox) refusesOtherServer() {
	address := newFront(s.member2)
	s.joinAs("moved", address.Access)
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", overwriteIn("moved"))
	s.awaitApplied(app)

	s.t.Log("a server that does not know the token ends the connection at the first try")
	address.idStatus.Store(http.StatusUnauthorized)
	address.awaitProbes(s, 2)
	writes := s.member2.writesTo(app)
	s.hub.apply(configMapYAML("app", "2"))
	s.hub.awaitCondition("cluster/moved", "Ready=False Unauthorized")
	s.expectNone(writes())
	address.idStatus.Store(0)
	s.member2.await(app, `data: {key: "2"}`)
	s.awaitReady("moved")

	s.t.Log("one that does is told by its id")
	writes = s.member1.writesTo(app)
	address.leadTo(s.member1)
	wantText(s.t, s.hub.awaitCondition("cluster/moved", "Ready=False IdentityMismatch"), s.member1.id(), "clear spec.id")
	s.hub.apply(configMapYAML("app", "3"))
	s.hub.awaitCondition(s.workOf(app, "moved"), "Applied=False Unreachable")
	s.expectNone(writes())

	s.t.Log("a rebuilt member is taken once spec.id is cleared")
	s.hub.patch("cluster/moved", "spec: {id: of-the-old-one}")
	address.leadTo(s.member2)
	s.hub.awaitCondition("cluster/moved", "Ready=False IdentityMismatch: the cluster at spec.apiEndpoint has the id "+s.member2.id())
	s.hub.patch("cluster/moved", "spec: {id: null}")
	s.member2.await(app, `data: {key: "3"}`)
	s.hub.expect("cluster/moved", "spec: {id: "+s.member2.id()+"}")
}

func (s *sandbox) waitsForBusyMember() {
	address := newFront(s.member2)
	address.idStatus.Store(http.StatusTooManyRequests)
	s.joinAs("busy", address.Access)
	address.awaitProbes(s, 4)
	s.hub.expect("cluster/busy", "{spec: {id: null}, status: {conditions: null}}")
	address.idStatus.Store(0)
	s.awaitReady("busy")

	address.idStatus.Store(http.StatusTooManyRequests)
	address.awaitProbes(s, 2)
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", overwriteIn("busy"))
	s.member2.await(app, "")
}

func (s *sandbox) toleratesHiddenID() {
	s.member2.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: limited, namespace: default}}")
	access, err := s.member2.ServiceAccount(s.t.Context(), "default", "limited")
	must(s.t, err)
	s.joinAs("limited", access)
	wantText(s.t, s.hub.awaitCondition("cluster/limited", "Ready=True"), "identity is unverified")
	s.hub.patch("cluster/limited", "spec: {id: "+s.member2.id()+"}")
	wantText(s.t, s.hub.awaitCondition("cluster/limited", "Ready=False Unauthorized"), "get the namespace kube-system")
}

// twoHubs are two hubs without controllers, which join one member as "one".
type twoHubs struct {
	*testing.T
	a, b   *installBed
	member *testbed.Server
}

const plainAccount = "tenure-member-one"

func (h twoHubs) join(hub *installBed) *rest.Config {
	h.Helper()
	must(h.T, hub.tenure(h.T).Join(h.Context(), "one", install.JoinOptions{Member: h.member.Config}))
	return hub.storedAccess(h.T, "one")
}

func (h twoHubs) unjoin(hub *installBed) {
	h.Helper()
	must(h.T, hub.tenure(h.T).Unjoin(h.Context(), "one", install.UnjoinOptions{Member: h.member.Config}))
}

func (h twoHubs) suffixed(hub *installBed) string {
	system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}}
	installGet(h.T, hub.client, system)
	return plainAccount + "-" + string(system.UID[:8])
}

func accountObjects(name string) []client.Object {
	return []client.Object{&corev1.ServiceAccount{ObjectMeta: installNamed(name)}, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: name}}}
}

// wantWorking asks the member's store too, as it goes on accepting a revoked token for some seconds.
func (h twoHubs) wantWorking(access *rest.Config, account string) {
	h.Helper()
	installWantUser(h.T, access, account)
	for _, obj := range accountObjects(account) {
		installGet(h.T, h.member.Client, obj)
	}
}

func (h twoHubs) wantGone(account string) {
	h.Helper()
	must(h.T, installGone(h.Context(), h.member.Client, accountObjects(account)...))
}

// unmark leaves hub a's account and Secret as they were before accounts were marked.
func (h twoHubs) unmark() {
	patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":null}}`))
	for _, obj := range accountObjects(plainAccount) {
		must(h.T, h.member.Client.Patch(h.Context(), obj, patch))
	}
	must(h.T, h.a.client.Patch(h.Context(), &corev1.Secret{ObjectMeta: installNamed(plainAccount)}, patch))
}

// restore copies the Cluster and its Secret from hub a to hub b.
func (h twoHubs) restore() {
	for _, obj := range []client.Object{&corev1.Secret{ObjectMeta: installNamed(plainAccount)}, &clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "one"}}} {
		installGet(h.T, h.a.client, obj)
		obj.SetUID("")
		obj.SetResourceVersion("")
		must(h.T, h.b.client.Create(h.Context(), obj))
	}
}

func TestTwoHubs(t *testing.T) {
	t.Parallel()
	ownFleets.enter(t)
	bed, err := testbed.Start(t.Context(), "hub", "other-hub", "one")
	must(t, err)
	t.Cleanup(func() { must(t, bed.Stop()) })
	a, b := &installBed{hub: bed.Servers[0]}, &installBed{hub: bed.Servers[1]}
	for _, hub := range []*installBed{a, b} {
		hub.client = installClient(t, hub.hub.Config)
		must(t, hub.tenure(t).Install(t.Context(), install.Options{Image: installImage}))
	}
	for _, tc := range []struct {
		name string
		run  func(twoHubs)
	}{
		{"unjoin revokes only the hub's own token", twoHubs.revokesOwn},
		{"the hint names the hub's own account", twoHubs.hintsOwn},
		{"an unmarked account is its holder's", twoHubs.sparesUnmarked},
		{"joining again separates a shared account", twoHubs.separates},
		{"a restored hub revokes the token it holds", twoHubs.revokesRestored},
		{"a restored hub that joins gets its own", twoHubs.rejoinsRestored},
		{"an interrupted unjoin is finished by rerun", twoHubs.resumesUnjoin},
	} {
		t.Run(tc.name, func(t *testing.T) {
			h := twoHubs{t, a, b, bed.Servers[2]}
			tc.run(h)
			h.unjoin(a)
			h.unjoin(b)
			h.wantGone(plainAccount)
			h.wantGone(h.suffixed(b))
		})
	}
}

func (h twoHubs) revokesOwn() {
	first, second := h.join(h.a), h.join(h.b)
	h.unjoin(h.a)
	h.wantWorking(second, h.suffixed(h.b))
	c := installClient(h.T, first)
	must(h.T, testbed.Eventually(h.Context(), *patience, func(ctx context.Context) error {
		if err := c.Create(ctx, &authenticationv1.SelfSubjectReview{}); !apierrors.IsUnauthorized(err) {
			return errors.Join(errors.New("the token is not revoked"), err)
		}
		return nil
	}))
	h.join(h.b) // The plain name is free now, but the hub has its account.
	h.b.wantUnchanged(h.T)

	first = h.join(h.a)
	h.unjoin(h.b)
	h.wantGone(h.suffixed(h.b))
	h.unjoin(h.b)
	wantText(h.T, h.b.remarks.String(), "marked as another hub's")
	h.wantWorking(first, plainAccount)
}

func (h twoHubs) hintsOwn() {
	h.join(h.a)
	h.join(h.b)
	hint := fmt.Sprintf("clusterrolebinding/%s serviceaccount/%[1]s\n", h.suffixed(h.b))
	must(h.T, h.b.tenure(h.T).Unjoin(h.Context(), "one", install.UnjoinOptions{}))
	wantText(h.T, h.b.remarks.String(), hint)
	h.join(h.b)
	must(h.T, h.b.tenure(h.T).Uninstall(h.Context(), install.UninstallOptions{}))
	wantText(h.T, h.b.remarks.String(), hint)
	must(h.T, h.b.tenure(h.T).Install(h.Context(), install.Options{Image: installImage}))
}

func (h twoHubs) sparesUnmarked() {
	first := h.join(h.a)
	h.unmark()
	h.wantWorking(h.join(h.b), h.suffixed(h.b))
	h.unjoin(h.b)
	h.unjoin(h.b)
	h.wantWorking(first, plainAccount)
}

func (h twoHubs) separates() {
	first := h.join(h.a)
	h.unmark()
	h.restore()
	if h.join(h.a).BearerToken != first.BearerToken {
		h.Error("marking the account replaced its token")
	}
	h.unjoin(h.b)
	wantText(h.T, h.b.remarks.String(), "marked as another hub's")
	h.wantWorking(first, plainAccount)

	h.unmark()
	h.restore()
	h.join(h.a)
	second := h.join(h.b)
	h.unjoin(h.a)
	h.wantWorking(second, h.suffixed(h.b))
}

func (h twoHubs) revokesRestored() {
	h.join(h.a)
	h.restore()
	h.unjoin(h.b)
	h.wantGone(plainAccount)
}

func (h twoHubs) rejoinsRestored() {
	first := h.join(h.a)
	h.restore()
	h.wantWorking(h.join(h.b), h.suffixed(h.b))
	wantText(h.T, h.b.remarks.String(), "serviceaccount/"+plainAccount+"\n")
	h.unjoin(h.b)
	h.wantWorking(first, plainAccount)
}

// keepsAccounts fails the deletion of a ServiceAccount.
type keepsAccounts struct{ http.RoundTripper }

func (k keepsAccounts) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/serviceaccounts/") {
		return nil, errors.New("interrupted")
	}
	return k.RoundTripper.RoundTrip(r)
}

func (h twoHubs) resumesUnjoin() {
	h.join(h.a)
	h.unmark()
	member := rest.CopyConfig(h.member.Config)
	member.Wrap(func(next http.RoundTripper) http.RoundTripper { return keepsAccounts{next} })
	installFails(h.T, h.a.tenure(h.T).Unjoin(h.Context(), "one", install.UnjoinOptions{Member: member}), "interrupted")
	h.unjoin(h.a)
	h.wantGone(plainAccount)
}
