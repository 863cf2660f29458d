package testbed

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// A Proxy stands in front of a server and injects faults. It has the server's
// certificate and passes tokens on, so a client needs only [Access.Via].
// Faults add to each other, and last until Heal.
type Proxy struct {
	URL string

	address     netip.AddrPort
	certificate tls.Certificate
	forward     *httputil.ReverseProxy

	mu       sync.Mutex
	server   *http.Server // nil while connections are refused
	listener net.Listener
	failures *lottery
	injected int
	stalled  bool
	held     []string
	before   func(*http.Request)
	answer   func(*http.Request) int
	healed   chan struct{} // closed and replaced by Heal
}

// quiet discards the complaints about broken connections, which are the point here.
var quiet = log.New(io.Discard, "", 0)

// StartProxy starts a proxy without faults. It ends with the bed.
func (s *Server) StartProxy() (*Proxy, error) {
	target, err := url.Parse(s.Admin.URL)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(s.Config))
	if err != nil {
		return nil, err
	}
	p := &Proxy{healed: make(chan struct{})}
	if p.certificate, err = tls.LoadX509KeyPair(s.file(certFile), s.file(keyFile)); err != nil {
		return nil, err
	}
	if p.address, err = ReserveAddress(); err != nil {
		return nil, err
	}
	p.URL = "https://" + p.address.String()
	p.forward = &httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:      transport,
		ModifyResponse: p.gateBody,
		FlushInterval:  -1,
		ErrorLog:       quiet,
	}
	s.bed.onStop(p.Refuse)
	return p, p.Heal()
}

// Fail answers a share of the requests with errors, in place of any earlier Fail.
func (p *Proxy) Fail(failures Failures) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failures = newLottery(failures)
}

// Injected returns how many requests Fail has hit since the proxy started.
func (p *Proxy) Injected() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.injected
}

// Stall holds back new requests and the answers to open ones, watches included.
func (p *Proxy) Stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalled = true
}

// HoldWatches holds back the events of open and new watches on the given
// resources, such as "deployments". Other requests pass, so a client's cache
// goes stale while its live reads do not.
func (p *Proxy) HoldWatches(resources ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = append(p.held, resources...)
}

// HoldsWatches reports whether any are held back.
func (p *Proxy) HoldsWatches() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.held != nil
}

// Before calls f ahead of each request, so that a test can act between two steps of a client.
func (p *Proxy) Before(f func(*http.Request)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.before = f
}

// Answer fails each request for which f returns a status code, and passes on those for which it returns 0.
// The failure has no reason, like an error of a server's storage.
func (p *Proxy) Answer(f func(*http.Request) int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answer = f
}

// RefuseReports is for [Proxy.Answer], and keeps the statuses of Works from a hub.
func RefuseReports(r *http.Request) int {
	if strings.Contains(r.URL.Path, "/works/") && strings.HasSuffix(r.URL.Path, "/status") {
		return http.StatusServiceUnavailable
	}
	return 0
}

// Refuse breaks the open connections and refuses new ones.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.server != nil {
		_ = p.server.Close()
		_ = p.listener.Close() // the server may not have taken it over yet
		p.server = nil
	}
}

// Heal ends all faults. What was held back is delivered, in order.
func (p *Proxy) Heal() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failures, p.stalled, p.held, p.before = nil, false, nil, nil
	p.answer = nil
	close(p.healed)
	p.healed = make(chan struct{})
	if p.server != nil {
		return nil
	}
	listener, err := listenAgain(p.address)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           http.HandlerFunc(p.serve),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{p.certificate}},
		ReadHeaderTimeout: startTimeout,
		ErrorLog:          quiet,
	}
	p.server, p.listener = server, listener
	go func() { _ = server.ServeTLS(listener, "", "") }()
	return nil
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	// A client that is refused stops sending, and a ReverseProxy that has yet to get the rest would wait for it for ever.
	body, err := io.ReadAll(r.Body)
	if err != nil || p.pass(r.Context(), "") != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	p.mu.Lock()
	before, answer := p.before, p.answer
	p.mu.Unlock()
	if before != nil {
		before(r)
	}
	if answer != nil {
		if code := answer(r); code != 0 {
			writeFailure(w, code, metav1.StatusReasonUnknown)
			return
		}
	}
	code, carryOut := p.draw(r.Method != http.MethodGet)
	if code == 0 {
		p.forward.ServeHTTP(w, r)
		return
	}
	if carryOut {
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
	}
	writeFailure(w, code, failureReasons[code])
}

func (p *Proxy) draw(write bool) (code int, carryOut bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failures == nil {
		return 0, false
	}
	if code = p.failures.draw(write); code != 0 {
		p.injected++
	}
	return code, write && p.failures.AfterWrite
}

// pass blocks while the proxy stalls, or holds back the watched resource.
func (p *Proxy) pass(ctx context.Context, watched string) error {
	for {
		p.mu.Lock()
		blocked, healed := p.stalled || slices.Contains(p.held, watched), p.healed
		p.mu.Unlock()
		if !blocked {
			return nil
		}
		select {
		case <-healed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p *Proxy) gateBody(response *http.Response) error {
	request := response.Request
	var watched string
	if watch, _ := strconv.ParseBool(request.URL.Query().Get("watch")); watch {
		watched = path.Base(request.URL.Path)
	}
	response.Body = gatedBody{response.Body, func() error { return p.pass(request.Context(), watched) }}
	return nil
}

// A gatedBody asks after each read, as a watch already waits in Read when a fault begins.
type gatedBody struct {
	io.ReadCloser
	pass func() error
}

func (b gatedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if err := b.pass(); err != nil {
		return 0, err
	}
	return n, err
}
