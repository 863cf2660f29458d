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
}

// Karmada is a real Karmada on a hub. Its processes have no leader election,
// no port but the webhook's, and rate limits that never bite.
type Karmada struct {
	// Access is the account that all three processes use on the hub.
	Access                                Access
	Webhook, ControllerManager, Scheduler *Process

	webhookAddress netip.AddrPort
}

// InstallKarmada installs Karmada's API on the hub and joins the members under
// their own names. It leaves only the webhook running, without which the hub
// admits no policy. Start runs the rest.
func InstallKarmada(ctx context.Context, options KarmadaOptions, hub *Server, members ...*Server) (*Karmada, error) {
	if err := hub.needWebhooks(); err != nil {
		return nil, err
	}
	k := &Karmada{}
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
	if err := installKarmadaAPI(ctx, hub, options.Manifests); err != nil {
		return nil, err
	}
	if err := hub.joinAll(ctx, karmadaSecretNamespace, members); err != nil {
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
		path, err := findProgram(options.Binaries, name, "karmada-"+name)
		missing = append(missing, err)
		args = slices.Insert(args, 0, []string{"--feature-gates=PropagationPolicyPreemption=true"})
		return hub.bed.Command("karmada-"+name, path, slices.Concat(args...)...)
	}
	retryLimits := []string{"--rate-limiter-qps=" + unlimited, "--rate-limiter-bucket-size=" + unlimited}
	memberLimits := []string{"--cluster-api-qps=" + unlimited, "--cluster-api-burst=" + unlimited}
	k.ControllerManager = command("controller-manager", controllerFlags(kubeconfig), retryLimits, memberLimits, options.ControllerManagerArgs)
	k.Scheduler = command("scheduler", controllerFlags(kubeconfig), retryLimits)
	k.Webhook = command("webhook", clientFlags(kubeconfig), []string{
		"--bind-address=" + k.webhookAddress.Addr().String(),
		fmt.Sprint("--secure-port=", k.webhookAddress.Port()),
		"--cert-dir=" + hub.dir, // the hub's certificate is good for any port on loopback
	})
	return errors.Join(missing...)
}

func installKarmadaAPI(ctx context.Context, hub *Server, manifests string) error {
	pattern := filepath.Join(manifests, "charts", "karmada", "_crds", "bases", "*", "*.yaml")
	files, err := filepath.Glob(pattern)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return fmt.Errorf("%s is not a checkout of Karmada: nothing matches %s", manifests, pattern)
	}
	// It stands in for the aggregated API server from which Karmada serves Clusters.
	clusters := SchemalessCRD("cluster.karmada.io", "Cluster", "clusters")
	if _, err := envtest.InstallCRDs(hub.Config, envtest.CRDInstallOptions{
		Paths:   files,
		CRDs:    []*apiextensionsv1.CustomResourceDefinition{clusters},
		MaxTime: startTimeout,
	}); err != nil {
		return err
	}
	return hub.apply(ctx, corev1ac.Namespace("karmada-system"), corev1ac.Namespace(karmadaSecretNamespace))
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
