package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada"
)

// Options say what to install, and where its pods run.
type Options struct {
	// Image has the tenure binary as its entry point.
	Image string
	// Host runs the controller's pods. If nil, the hub does.
	Host *rest.Config
	// HubEndpoint is the hub's URL as pods on the Host see it. If empty, it is the one in use.
	HubEndpoint string
	// Lifetimes are those of the tokens that pods on the Host get.
	Lifetimes Lifetimes
	// Program, if set, is installed in place of the controller and its CRDs.
	Program *Program
	// NoPods leaves the Deployment and its budget to the chart.
	NoPods bool
}

// Program is another command of tenure's that runs in pods and works on the hub.
type Program struct {
	// Name is that of its ServiceAccount and its Deployment.
	Name, Command string
	// Args are further arguments, and Mounts further Secrets, by their folder under /etc/tenure.
	Args   []string
	Mounts map[string]string
	// WebhookPort, if set, gets a Service.
	WebhookPort int
	// Account is what it needs on the hub.
	Account []*unstructured.Unstructured
	// Labels are put on the other objects.
	Labels map[string]string
}

func (o Options) values() values {
	return values{Image: o.Image, Hosted: o.Host != nil, Program: o.Program}
}

func (o Options) check() error {
	if o.Image == "" || strings.ContainsFunc(o.Image, unicode.IsSpace) {
		return fmt.Errorf("%q is not an image name", o.Image)
	}
	return nil
}

// hubManifests are what the hub needs, wherever the controller runs.
func hubManifests(v values) []*unstructured.Unstructured {
	if v.Program != nil {
		return accountManifests(v)
	}
	return append(crdManifests(), accountManifests(v)...)
}

func accountManifests(v values) []*unstructured.Unstructured {
	if v.Program != nil {
		return append(render(v, "namespace.yaml"), v.Program.Account...)
	}
	return render(values{}, "namespace.yaml", "rbac.yaml", "tenants.yaml")
}

// Export writes as YAML what Install would apply to a hub that runs the pods itself.
func Export(w io.Writer, opts Options) error {
	if err := opts.check(); err != nil {
		return err
	}
	if opts.Host != nil {
		return errors.New("an installation with a host cannot be exported: it spans two clusters, and contains a token")
	}
	return export(w, opts.wanted(append(hubManifests(opts.values()), render(opts.values(), "controller.yaml")...)))
}

func export(w io.Writer, objects []*unstructured.Unstructured) error {
	for _, obj := range objects {
		text, err := yaml.Marshal(obj)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}

// Install creates or upgrades Tenure, and returns when the hub serves its API. It does not wait for pods.
// Over Karmada it changes nothing and returns ErrKarmada, unless the hub has been adopted.
func (h *Hub) Install(ctx context.Context, opts Options) error {
	if err := opts.check(); err != nil {
		return err
	}
	_, err := h.ownCRDs(ctx)
	if err := h.unlessAdopted(ctx, err); err != nil {
		return err
	}
	return h.Apply(ctx, opts)
}

// Apply is Install for any hub, also one of Karmada's.
func (h *Hub) Apply(ctx context.Context, opts Options) error {
	if err := opts.check(); err != nil {
		return err
	}
	release, err := h.API.releaseFor(ctx, firstSupported, "Tenure")
	if err != nil {
		return err
	}
	if opts.Host != nil {
		return h.installHosted(ctx, opts)
	}
	if opts.NoPods {
		return h.installAPI(ctx, opts.values())
	}
	return h.installOnHub(ctx, opts.values().runningOn(release))
}

// Prepare returns the cluster that is to run the pods, or what [Hub.Apply] would find wrong with that or with the options.
func (h *Hub) Prepare(ctx context.Context, opts Options) (host *Cluster, err error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	host, err = h.hostOf(ctx, opts)
	if err != nil {
		return nil, err
	}
	return host, host.RequireSupported(ctx)
}

// ApplyNamespace creates Tenure's namespace on the hub.
func (h *Hub) ApplyNamespace(ctx context.Context) error {
	return h.API.ApplyAll(ctx, render(values{}, "namespace.yaml"))
}

func (h *Hub) installOnHub(ctx context.Context, v values) error {
	installed, accountErr := h.API.Find(ctx, &corev1.ServiceAccount{ObjectMeta: Named(v.Name())})
	hasPods, podsErr := h.API.Find(ctx, &appsv1.Deployment{ObjectMeta: Named(v.Name())})
	if err := errors.Join(accountErr, podsErr); err != nil {
		return err
	}
	if err := h.installAPI(ctx, v); err != nil {
		return err
	}
	if err := h.API.ApplyAll(ctx, render(v, "controller.yaml")); err != nil {
		return err
	}
	switch {
	case hasPods:
	case installed:
		h.API.Remark("Warning: an earlier installation may have its pods on another cluster, where they keep running unchanged. " +
			"To upgrade those instead, run this command again with that cluster's --host-context.")
	default:
		h.API.Remark("The pods are to run on the hub. If it runs none, run this command again with the --host-context of a cluster that does.")
	}
	return nil
}

// installAPI waits for discovery, which clients ask and which lists only established CRDs. An adopted hub keeps Karmada's.
func (h *Hub) installAPI(ctx context.Context, v values) error {
	if _, err := h.ownCRDs(ctx); errors.Is(err, ErrKarmada) {
		return h.API.ApplyAll(ctx, accountManifests(v))
	} else if err != nil {
		return err
	}
	if err := h.API.ApplyAll(ctx, hubManifests(v)); err != nil || v.Program != nil {
		return err
	}
	for _, crd := range karmada.CRDs() {
		err := wait.PollUntilContextTimeout(ctx, timing.ObjectPoll, timing.CRDTimeout, true, func(context.Context) (bool, error) {
			_, err := h.API.RESTMapper().RESTMapping(karmada.KindOf(crd).GroupKind(), karmada.KindOf(crd).Version)
			return err == nil, kube.IgnoreNotServed(err)
		})
		if err != nil {
			return fmt.Errorf("waiting for the hub to serve %s: %w", crd.Name, err)
		}
	}
	return nil
}

// hostOf returns the cluster that is to run the pods, once it has answered.
func (h *Hub) hostOf(ctx context.Context, opts Options) (*Cluster, error) {
	if opts.Host == nil {
		return h.API, nil
	}
	if _, err := h.API.endpoint(opts.HubEndpoint); err != nil {
		return nil, err
	}
	host, err := h.API.other("host", opts.Host)
	if err != nil {
		return nil, err
	}
	hostID, err := host.id(ctx)
	if err != nil {
		return nil, err
	}
	hubID, err := h.API.id(ctx)
	if err == nil && hubID == hostID {
		err = errors.New("the host is the hub itself; name no host to run the pods there")
	}
	return host, err
}

func (h *Hub) installHosted(ctx context.Context, opts Options) error {
	host, err := h.hostOf(ctx, opts)
	if err != nil {
		return err
	}
	kubeconfig, err := h.kubeconfig(opts.HubEndpoint)
	if err != nil {
		return err
	}
	release, err := host.releaseFor(ctx, firstSupported, "Tenure")
	if err != nil {
		return err
	}
	v := opts.values().runningOn(release)
	stored := &corev1.Secret{ObjectMeta: Named(v.Mounts()["hub"])}
	if _, err := host.Find(ctx, stored); err != nil {
		return err
	}
	issuer, err := h.API.issuerFor(ctx, v.Name(), storedFor(kubeconfig, stored), opts.Lifetimes)
	if err != nil {
		return err
	}
	if err := h.installAPI(ctx, v); err != nil {
		return err
	}
	v.Kubeconfig = kubeconfig
	tokens, err := issuer.issue(ctx)
	if err != nil {
		return err
	}
	if err := host.ApplyAll(ctx, opts.wanted(withTokens(render(v, "namespace.yaml", "host.yaml", "controller.yaml"), tokens))); err != nil {
		return err
	}
	// Pods that an earlier installation left on the hub would compete for the Lease.
	return h.API.Remove(ctx, render(values{Program: v.Program}, "controller.yaml"))
}

// kubeconfig leads to the hub with the token in the file beside it, and with none of the user's credentials.
func (h *Hub) kubeconfig(endpoint string) ([]byte, error) {
	server, err := h.API.endpoint(endpoint)
	if err != nil {
		return nil, err
	}
	tls := h.API.config.TLSClientConfig
	return clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"hub": {
			Server: server, CertificateAuthorityData: tls.CAData, TLSServerName: tls.ServerName, InsecureSkipTLSVerify: tls.Insecure,
		}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{ControllerName: {TokenFile: "token"}},
		Contexts:       map[string]*clientcmdapi.Context{"hub": {Cluster: "hub", AuthInfo: ControllerName, Namespace: namespace}},
		CurrentContext: "hub",
	})
}
