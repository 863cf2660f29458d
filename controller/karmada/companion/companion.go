// Package companion applies Tenure's rules beside a stock Karmada, which goes
// on claiming, placing and writing. It prunes Works at admission, answers
// Karmada's Retain webhook, and removes stale claim marks.
//
// Every replica serves the webhooks. The leader also registers them, mends
// existing Works and cleans marks. Installing creates the admission
// configuration, which says where the webhooks are; while it is absent, the
// companion registers nothing.
package companion

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"tenure.dev/tenure/controller"
	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/reload"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/model"
)

// Names of the companion's objects on the hub.
const (
	// Name is that of the ServiceAccount, the Lease and the override policy.
	Name = "tenure-companion"
	// SecretName is that of the Secret with the certificates.
	SecretName = Name + "-tls"
	// admissionName sorts before Karmada's mutating-config, which must not see a pruned key: it would record it as Karmada's.
	admissionName = "00-" + Name
	// interpreterName sorts last, so that another Retain webhook for a kind keeps it.
	interpreterName = "zz-" + Name
)

// Where the webhooks are, below the address that installing gave.
const (
	prunePath  = "/prune"
	retainPath = "/retain"
)

// DefaultAddress is that of the Options.
const DefaultAddress = ":9443"

// Options configure the companion.
type Options struct {
	controller.Options
	// Address is where the webhooks listen.
	Address string
	// CertDir has tls.crt, tls.key and ca.crt. If empty, the companion makes its own.
	CertDir string
	// Grace is how long stale marks are left for Karmada to remove.
	Grace time.Duration
}

// companion is what its parts share.
type companion struct {
	client client.Client
	hub    *hub.Hub
	rules  *reload.Rules
	events *observe.Events
	certs  *certificates
	cache  cache.Cache
}

// Run runs the companion until ctx ends, or until it loses the leadership.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	address, err := net.ResolveTCPAddr("tcp", cmp.Or(options.Address, DefaultAddress))
	if err != nil {
		return fmt.Errorf("the webhooks' address: %w", err)
	}
	mgr, err := controller.NewManager(config, options.Options, Name)
	if err == nil {
		err = setup(ctx, mgr, address, options)
	}
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("the hub does not run Karmada: %w", err)
	} else if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func setup(ctx context.Context, mgr manager.Manager, address *net.TCPAddr, options Options) (err error) {
	c := &companion{client: client.WithFieldOwner(mgr.GetClient(), model.FieldManager), cache: mgr.GetCache(), events: observe.NewEvents(ctx, mgr, options.Timing)}
	if _, err := mgr.GetRESTMapper().RESTMapping(interpreterKind.GroupKind()); err != nil {
		return err
	}
	c.hub, err = hub.New(ctx, mgr, options.Timing)
	if err != nil {
		return err
	}
	c.rules, err = reload.Setup(mgr, options.Timing, c.events, true)
	if err != nil {
		return err
	}
	c.certs = &certificates{writer: c.client, reader: c.hub.Live, dir: options.CertDir, resync: options.Timing.Probe}
	r := &registrar{companion: c}
	return errors.Join(c.serve(mgr, address), mgr.Add(c.certs), r.setup(mgr), setupWorks(mgr, r), setupMarks(mgr, c, options.Grace))
}

// Labels are on all of the companion's objects. The second keeps Karmada's policies from propagating them.
func Labels() map[string]string {
	return map[string]string{"app.kubernetes.io/part-of": "tenure", "resourcetemplate.karmada.io/claimed-by": Name}
}

func newObject(apiVersion, kind, name string, fields map[string]any) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: fields}
	u.SetAPIVersion(apiVersion)
	u.SetKind(kind)
	u.SetName(name)
	u.SetLabels(Labels())
	return u
}

// logNewErrors wraps a step that is repeated, so that an error is logged once and not at each resync.
func logNewErrors(message string, step func(context.Context) error) func(context.Context) {
	last := ""
	return func(ctx context.Context) {
		if err := step(ctx); err == nil {
			last = ""
		} else if err.Error() != last && ctx.Err() == nil {
			last = err.Error()
			log.FromContext(ctx).Error(err, message)
		}
	}
}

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
	ctx, cancel := context.WithTimeout(ctx, c.hub.Timing.LiveRules)
	defer cancel()
	for range 2 { // Replicas race to store a new set, and all but one lose.
		if e, err := c.rules.Live(ctx); err == nil {
			return e
		}
	}
	return c.rules.Engine()
}

// clusterOf returns the cluster of a Work's namespace. One that is not known has only its name.
func (c *companion) clusterOf(namespace string) *model.Cluster {
	name, _ := karmada.ClusterOf(namespace)
	if cluster := c.hub.Cluster(name); cluster != nil {
		return cluster
	}
	return model.NewCluster(&clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}})
}
