package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// reroute changes the spec of member1's Cluster until the test ends.
func (s *sandbox) reroute(spec string) {
	s.t.Helper()
	s.t.Cleanup(func() {
		s.hub.patch("cluster/member1", fmt.Sprintf("spec: {apiEndpoint: %q, proxyURL: null, proxyHeader: null}", s.member1.proxy.URL))
		must(s.t, s.join(context.Background(), "member1", s.member1.server))
		s.hub.await("cluster/member1", `status: {conditions: [{status: "True", message: the member is healthy and accepts the token}]}`)
	})
	s.hub.patch("cluster/member1", "spec: {"+spec+"}")
}

// serve starts a server without TLS, which ends after the cleanups that are added later.
func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}

func TestMemberIsReachedUnencryptedOnlyOnRequest(t *testing.T) {
	s, address := borrowFleet(t).sandbox(t), &front{}
	address.leadTo(s.member1)
	var requests atomic.Int32
	plain := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		address.backend.Load().ServeHTTP(w, r)
	})
	s.hub.patch("secret/tenure-system/member1", "data: {caBundle: null}")
	s.reroute(fmt.Sprintf("apiEndpoint: %q", plain.Listener.Addr()))
	s.eventually(func() error {
		if requests.Load() > 0 {
			t.Fatal("an address without a scheme was reached over HTTP")
		}
		return s.hub.match("cluster/member1", s.hub.get("cluster/member1"), "status: {conditions: [{message: the member's API server does not answer}]}")
	})

	s.hub.patch("cluster/member1", fmt.Sprintf("spec: {apiEndpoint: %q}", plain.URL))
	wantText(t, s.hub.awaitCondition("cluster/member1", "Ready=True"), "unencrypted")
	s.hub.awaitEvent("cluster/member1", "Misconfigured: spec.apiEndpoint is http://")
}

func TestProxyGetsItsHeader(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	member := strings.TrimPrefix(s.member1.proxy.URL, "https://")
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic right" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		upstream, err := new(net.Dialer).DialContext(r.Context(), "tcp", member)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer upstream.Close()
		downstream, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer downstream.Close()
		_, _ = io.WriteString(downstream, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(downstream, upstream) }()
		_, _ = io.Copy(upstream, downstream)
	})
	s.reroute(fmt.Sprintf("proxyURL: %q, proxyHeader: {Proxy-Authorization: Basic wrong}", proxy.URL))
	s.hub.awaitCondition("cluster/member1", "Ready=False ClusterNotReachable: the proxy answers with status 407")
	s.hub.patch("cluster/member1", "spec: {proxyHeader: {Proxy-Authorization: Basic right}}")
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+toMember1)
	s.awaitApplied(app)
	if strings.Contains(s.log(), "Basic right") {
		t.Error("the header is in the log")
	}
}

func TestBusyMemberStaysReady(t *testing.T) {
	s, g := borrowFleet(t).sandbox(t), newGate()
	defer g.open()
	s.awaitReady("member1")
	writes := s.hub.writesTo("cluster/member1")
	var checks atomic.Int32
	s.member1.faulty().Before(func(r *http.Request) {
		if r.URL.Path == "/version" {
			g.hold(r)
		} else if r.URL.Path == "/readyz" && g.waiting.Load() > 0 {
			checks.Add(1)
		}
	})
	// That many checks take longer than a dead member is waited for.
	s.eventually(func() error {
		if s.expectNone(writes()); checks.Load() < 8 {
			return errors.New("the member has not been busy for long")
		}
		return nil
	})
	s.hub.expect("cluster/member1", `status: {conditions: [{status: "True"}]}`)
}
