package companion

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

func (c *companion) serve(mgr manager.Manager, address *net.TCPAddr) error {
	options := webhook.Options{Port: address.Port, CertDir: c.certs.dir}
	if address.IP != nil {
		options.Host = address.IP.String()
	}
	if c.certs.dir == "" {
		options.TLSOpts = append(options.TLSOpts, func(config *tls.Config) { config.GetCertificate = c.certs.get })
	}
	server := webhook.NewServer(options)
	for path, handler := range map[string]http.Handler{
		prunePath:  &admission.Webhook{Handler: admission.HandlerFunc(c.admit)},
		retainPath: http.HandlerFunc(c.retain),
	} {
		server.Register(path, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if err := c.ready(request); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
			handler.ServeHTTP(w, request)
		}))
	}
	return errors.Join(mgr.Add(server), mgr.AddReadyzCheck("webhooks", c.ready))
}

func (c *companion) ready(request *http.Request) error {
	switch {
	case c.rules.Engine() == nil:
		return errors.New("no rule set has been accepted yet")
	case c.certs.bundle() == nil:
		return errors.New("there is no certificate yet")
	case !c.cache.WaitForCacheSync(request.Context()):
		return errors.New("the caches are loading")
	}
	return nil
}

// latest returns the rules after a look at the hub. Karmada does not ask twice,
// so a replica that has yet to hear of an edit must not answer by the old ones.
func (c *companion) latest(ctx context.Context) *engine.Engine {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for range 2 { // Replicas race to store a new set, and all but one lose.
		if e, err := c.rules.Live(ctx); err == nil {
			return e
		}
	}
	return c.rules.Engine()
}

// clusterOf returns the cluster of a Work's namespace. One that is not known has only its name.
func (c *companion) clusterOf(namespace string) *engine.Cluster {
	name, _ := karmada.ClusterOf(namespace)
	if cluster := c.hub.Cluster(name); cluster != nil {
		return cluster
	}
	return engine.NewCluster(&clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}})
}
