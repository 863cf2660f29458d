package e2e

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller"
)

// A gate holds requests until it is opened.
type gate struct {
	waiting, abandoned atomic.Int32
	opened             chan struct{}
	open               func()
}

func newGate() *gate {
	g := &gate{opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	return g
}

// hold reads the body first, or the server would not notice that a client gives up.
func (g *gate) hold(r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	g.waiting.Add(1)
	select {
	case <-g.opened:
	case <-r.Context().Done():
		g.abandoned.Add(1)
	}
}

// hangWebhook has a webhook of the cluster hold the objects with the label team=$NS, once the probe shows that it is called.
func (c *cluster) hangWebhook(g *gate, probe string) {
	var called atomic.Bool
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if review, _ := io.ReadAll(r.Body); strings.Contains(string(review), `"dryRun":true`) {
			called.Store(true)
		} else {
			g.hold(r)
		}
	}))
	c.s.t.Cleanup(webhook.Close)
	c.s.t.Cleanup(c.wipe)
	c.createNamespace()
	c.apply(probe)
	object := c.applied[len(c.applied)-1]
	bundle := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw}))
	c.apply(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS}, webhooks: [{
  name: hung.example.com, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Ignore, timeoutSeconds: 30, clientConfig: {url: %q, caBundle: %q},
  objectSelector: {matchLabels: {team: $NS}}, rules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps, clusterroles]}]}]}`,
		webhook.URL, bundle))
	c.s.eventually(func() error {
		if err := c.Client.Patch(c.s.t.Context(), object.DeepCopy(), c.mergePatch("{}"), client.DryRunAll); !called.Load() {
			return errors.Join(errors.New("the webhook is not called yet"), err)
		}
		return nil
	})
}

func TestHungRequestsHoldUpNoOtherNamespace(t *testing.T) {
	f := borrowFleet(t)
	const (
		configMap   = "{apiVersion: v1, kind: ConfigMap, metadata: {name: $NS-%v, labels: {team: $NS}}}"
		clusterRole = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS-%v, labels: {team: $NS}}}"
		objects     = 40
	)
	for name, tc := range map[string]struct {
		kind, manifest string
		onHub          bool
	}{
		"a namespace in a member":           {"configmap", configMap, false},
		"a cluster-scoped kind in a member": {"clusterrole", clusterRole, false},
		"a namespace on the hub":            {"configmap", configMap, true},
	} {
		t.Run(name, func(t *testing.T) {
			s, other, g := f.sandbox(t), f.sandbox(t), newGate()
			defer g.open()
			other.hub.apply(configMapYAML("app", "1"))
			other.policy("app", selectConfigMaps+toMember1)
			other.awaitApplied(app)
			if tc.onHub {
				s.hub.faulty().Before(func(r *http.Request) {
					if r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/namespaces/"+s.ns+"/configmaps/") {
						g.hold(r)
					}
				})
			} else {
				s.member1.hangWebhook(g, fmt.Sprintf(tc.manifest, "probe"))
			}
			for i := range objects {
				s.hub.apply(fmt.Sprintf(tc.manifest, i))
			}
			s.clusterPolicy(`resourceSelectors: [{apiVersion: v1, kind: ConfigMap, namespace: $NS},
  {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, labelSelector: {matchLabels: {team: $NS}}}], ` + toMember1)
			s.eventually(func() error {
				if waiting := g.waiting.Load(); waiting < controller.DefaultWorkers {
					return fmt.Errorf("%d requests hang, want one for every worker", waiting)
				}
				return nil
			})

			other.hub.patch(app, `data: {key: "2"}`)
			other.member1.await(app, `data: {key: "2"}`)
			other.awaitApplied(app)
			if g.abandoned.Load() > 0 {
				t.Fatal("the edit arrived only after hung requests had timed out")
			}
			g.open()
			for i := range objects {
				s.member1.await(fmt.Sprint(tc.kind, "/$NS-", i), "")
			}
		})
	}
}

// Each Work of a kind that the member lacks waits for a discovery.
func TestHungDiscoveryHoldsUpNoKnownKind(t *testing.T) {
	s, g := borrowFleet(t).sandbox(t), newGate()
	defer g.open()
	const widgets = 2 * controller.DefaultWorkers
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+toMember1)
	s.awaitApplied(app)
	must(t, s.hub.Apply(t.Context(), s.expand(widgetCRD("{type: object}"))))
	s.policy("widgets", "resourceSelectors: [{apiVersion: $NS.example.com/v1, kind: Widget}], "+toMember1)
	s.member1.faulty().Before(func(r *http.Request) {
		if r.URL.Path == "/apis" {
			g.hold(r)
		}
	})
	for i := range widgets {
		s.hub.apply(fmt.Sprintf("{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: w%d}}", i))
	}
	for i := range widgets {
		s.hub.await(s.workOf(fmt.Sprint("widgets.$NS.example.com/w", i), "member1"), "")
	}
	s.eventually(func() error {
		if g.waiting.Load() == 0 {
			return errors.New("no discovery hangs yet")
		}
		return nil
	})

	s.hub.patch(app, `data: {key: "2"}`)
	s.member1.await(app, `data: {key: "2"}`)
	if g.abandoned.Load() > 0 {
		t.Fatal("the edit arrived only after the discovery had timed out")
	}
}
