package testbed

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const karmadaSecretNamespace = "karmada-cluster"

// KarmadaOptions say where an existing build of Karmada is.
type KarmadaOptions struct {
	// Binaries is a folder with controller-manager, scheduler and webhook, each
	// with or without the prefix "karmada-".
	Binaries string
	// Manifests is the root of a checkout of the same version.
	Manifests string
	// ControllerManagerArgs follow the test bed's own flags, and so override them.
	ControllerManagerArgs []string
	// AsDeployed has the controllers elect leaders, and Clusters served by the
	// aggregated-apiserver, which must then be among the binaries.
	AsDeployed bool
}

// Karmada is a real Karmada on a hub. Its controllers have no ports, and rate limits that never bite.
type Karmada struct {
	// Access is the account that its processes use on the hub.
	Access                                Access
	Webhook, ControllerManager, Scheduler *Process

	hub            *Server
	options        KarmadaOptions
	webhookAddress netip.AddrPort
}

// InstallKarmada installs Karmada's API on the hub and joins the members under
// their own names. It leaves only the webhook running, without which the hub
// admits no policy. Start runs the rest.
func InstallKarmada(ctx context.Context, options KarmadaOptions, hub *Server, members ...*Server) (*Karmada, error) {
	if err := hub.needWebhooks(); err != nil {
		return nil, err
	}
	k := &Karmada{hub: hub, options: options}
	var err error
	if k.Access, err = hub.ClusterAdmin(ctx, "karmada"); err != nil {
		return nil, err
	}
	if k.webhookAddress, err = ReserveAddress(); err != nil {
		return nil, err
	}
	if err := k.defineProcesses(hub, options); err != nil {
		return nil, err
	}
	if err := k.installCRDs(ctx, hub, options.Manifests); err != nil {
		return nil, err
	}
	if err := k.serveClusters(ctx, hub, options); err != nil {
		return nil, err
	}
	if err := hub.JoinAll(ctx, karmadaSecretNamespace, members...); err != nil {
		return nil, err
	}
	if err := k.startWebhook(ctx); err != nil {
		return nil, err
	}
	return k, k.registerWebhook(ctx, hub, options.Manifests)
}

func (k *Karmada) defineProcesses(hub *Server, options KarmadaOptions) error {
	kubeconfig, err := k.Access.Kubeconfig()
	if err != nil {
		return err
	}
	var missing []error
	command := func(name string, args ...[]string) *Process {
		p, err := karmadaCommand(hub, options, name, slices.Concat(args...)...)
		missing = append(missing, err)
		return p
	}
	controller := append(clientFlags(kubeconfig), fmt.Sprint("--leader-elect=", options.AsDeployed))
	retryLimits := []string{"--rate-limiter-qps=" + unlimited, "--rate-limiter-bucket-size=" + unlimited}
	memberLimits := []string{"--cluster-api-qps=" + unlimited, "--cluster-api-burst=" + unlimited}
	k.ControllerManager = command("controller-manager", controller, retryLimits, memberLimits, options.ControllerManagerArgs)
	k.Scheduler = command("scheduler", controller, retryLimits)
	k.Webhook = command("webhook", clientFlags(kubeconfig), []string{
		"--bind-address=" + k.webhookAddress.Addr().String(),
		fmt.Sprint("--secure-port=", k.webhookAddress.Port()),
		"--cert-dir=" + hub.dir, // the hub's certificate is good for any port on loopback
	})
	return errors.Join(missing...)
}

// karmadaCommand runs a program under the name that it has in Karmada's images, as that is its field manager.
func karmadaCommand(hub *Server, options KarmadaOptions, name string, args ...string) (*Process, error) {
	path, err := findProgram(options.Binaries, name, "karmada-"+name)
	if err != nil {
		return nil, err
	}
	link := hub.file("karmada-" + name)
	return hub.bed.Command("karmada-"+name, link, slices.Insert(args, 0, "--feature-gates=PropagationPolicyPreemption=true")...), os.Symlink(path, link)
}

func (k *Karmada) installCRDs(ctx context.Context, hub *Server, manifests string) error {
	pattern := filepath.Join(manifests, "charts", "karmada", "_crds", "bases", "*", "*.yaml")
	files, err := filepath.Glob(pattern)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return fmt.Errorf("%s is not a checkout of Karmada: nothing matches %s", manifests, pattern)
	}
	if _, err := envtest.InstallCRDs(hub.Config, envtest.CRDInstallOptions{Paths: files, MaxTime: startTimeout}); err != nil {
		return err
	}
	if err := hub.ConvertBindingsAt(ctx, k.webhookAddress); err != nil {
		return err
	}
	return hub.apply(ctx, corev1ac.Namespace("karmada-system"), corev1ac.Namespace(karmadaSecretNamespace))
}

// ConvertBindingsAt gives the CRDs of both kinds of binding a conversion webhook, as they have under Karmada.
func (s *Server) ConvertBindingsAt(ctx context.Context, webhook netip.AddrPort) error {
	const manifest = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.work.karmada.io}, spec: {conversion: {
  strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://%s/convert", caBundle: %s}}}}}`
	ca := base64.StdEncoding.EncodeToString(s.Admin.CA)
	return errors.Join(
		s.Apply(ctx, fmt.Sprintf(manifest, "resourcebindings", webhook, ca)),
		s.Apply(ctx, fmt.Sprintf(manifest, "clusterresourcebindings", webhook, ca)))
}

const clusterAPIService = `
apiVersion: v1
kind: Service
metadata: {namespace: karmada-system, name: karmada-aggregated-apiserver}
spec: {type: ExternalName, externalName: %q}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1alpha1.cluster.karmada.io}
spec:
  group: cluster.karmada.io
  version: v1alpha1
  groupPriorityMinimum: 2000
  versionPriority: 10
  insecureSkipTLSVerify: true
  service: {namespace: karmada-system, name: karmada-aggregated-apiserver, port: %d}
`

// serveClusters starts Karmada's aggregated API server, or has a CRD stand in for it.
func (k *Karmada) serveClusters(ctx context.Context, hub *Server, options KarmadaOptions) error {
	if !options.AsDeployed {
		clusters := []*apiextensionsv1.CustomResourceDefinition{SchemalessCRD("cluster.karmada.io", "Cluster", "clusters")}
		_, err := envtest.InstallCRDs(hub.Config, envtest.CRDInstallOptions{CRDs: clusters, MaxTime: startTimeout})
		return err
	}
	address, err := ReserveAddress()
	if err != nil {
		return err
	}
	server, err := karmadaCommand(hub, options, "aggregated-apiserver",
		"--kubeconfig="+hub.Kubeconfig, "--authentication-kubeconfig="+hub.Kubeconfig, "--authorization-kubeconfig="+hub.Kubeconfig,
		"--etcd-servers="+hub.bed.etcdURL, "--etcd-prefix=/karmada",
		"--tls-cert-file="+hub.file(certFile), "--tls-private-key-file="+hub.file(keyFile),
		"--bind-address="+address.Addr().String(), fmt.Sprint("--secure-port=", address.Port()))
	if err != nil {
		return err
	}
	if err := errors.Join(server.Start(), hub.Apply(ctx, fmt.Sprintf(clusterAPIService, address.Addr(), address.Port()))); err != nil {
		return err
	}
	return server.await(ctx, func(ctx context.Context) error {
		_, err := hub.Kubectl(ctx, "get", "clusters.cluster.karmada.io")
		return err
	})
}

// registerWebhook applies Karmada's webhook configurations, pointed at loopback.
func (k *Karmada) registerWebhook(ctx context.Context, hub *Server, manifests string) error {
	const service = "karmada-webhook.karmada-system.svc:443"
	file := filepath.Join(manifests, "artifacts", "deploy", "webhook-configuration.yaml")
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if !strings.Contains(string(content), service) {
		return fmt.Errorf("%s: no webhook has the expected address %s", file, service)
	}
	return hub.Apply(ctx, strings.NewReplacer(
		service, k.webhookAddress.String(),
		"{{caBundle}}", base64.StdEncoding.EncodeToString(hub.Admin.CA),
	).Replace(string(content)))
}

// Agent returns Karmada's agent for a member, which is not yet started and joins it by itself. It must be among the binaries.
func (k *Karmada) Agent(member *Server) (*Process, error) {
	return karmadaCommand(k.hub, k.options, "agent", slices.Concat(clientFlags(member.Kubeconfig), []string{
		"--karmada-kubeconfig=" + k.hub.Kubeconfig, "--cluster-name=" + member.Name, "--cluster-api-endpoint=" + member.Admin.URL, "--report-secrets=None",
	})...)
}

func (k *Karmada) startWebhook(ctx context.Context) error {
	if err := k.Webhook.Start(); err != nil {
		return err
	}
	return k.Webhook.await(ctx, listening(k.webhookAddress))
}

// Start starts the webhook unless it runs, waits for it, and then starts the
// controller manager and the scheduler. Wait for their effects.
func (k *Karmada) Start(ctx context.Context) error {
	if k.Webhook.Check() != nil {
		if err := k.startWebhook(ctx); err != nil {
			return err
		}
	}
	return errors.Join(k.ControllerManager.Start(), k.Scheduler.Start())
}
