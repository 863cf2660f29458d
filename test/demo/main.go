// Demo starts a hub, two members and the controller on loopback, prints some
// commands to try, and removes it all when it is interrupted.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/test/internal/testbed"
)

const tour = `
A hub, member1 and member2 are running. In another terminal, in this folder:

  export KUBECONFIG=%s PATH=%s:"$PATH"

Propagate a Deployment and a Service:

  kubectl apply --server-side -f examples/quickstart
  kubectl wait --for=condition=FullyApplied resourcebinding/web-deployment
  kubectl get clusters,resourcebindings
  kubectl --context member1 get deployment web -o jsonpath='{.metadata.annotations}'

Argo CD's tracking id went along. Preview a rule that keeps it out (diff exits 1 for differences), and put it in force:

  tenure diff --rules examples/recipes/strip-argocd-tracking/rules.yaml
  kubectl apply -f examples/recipes/strip-argocd-tracking/rules.yaml
  kubectl --context member1 get deployment web -o jsonpath='{.metadata.annotations}'
  tenure explain deployment/web

The controller's log is in %s. Ctrl-C here removes everything.
`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	fmt.Println("Starting three API servers...")
	bed, err := testbed.Start(ctx, "hub", "member1", "member2")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, bed.Stop()) }()
	tenure, err := testbed.InstallTenure(ctx, bed.Servers[0], bed.Servers[1:]...)
	if err != nil {
		return err
	}
	if _, err := tenure.StartController(tenure.Access); err != nil {
		return err
	}
	if err := awaitMembers(ctx, bed.Servers[0]); err != nil {
		return err
	}
	kubeconfig, err := writeKubeconfig(bed)
	if err != nil {
		return err
	}
	binary, err := testbed.TenureBinary()
	if err != nil {
		return err
	}
	fmt.Printf(tour, quote(kubeconfig), quote(filepath.Dir(binary)+":"+filepath.Dir(bed.Binaries.Kubectl)), bed.Dir)
	<-ctx.Done()
	return nil
}

func awaitMembers(ctx context.Context, hub *testbed.Server) error {
	karmada.AddToScheme(hub.Client.Scheme())
	return testbed.Eventually(ctx, time.Minute, func(ctx context.Context) error {
		var clusters clusterapi.ClusterList
		err := hub.Client.List(ctx, &clusters)
		for _, cluster := range clusters.Items {
			if !meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterapi.Ready) {
				return fmt.Errorf("%s is not ready", cluster.Name)
			}
		}
		return err
	})
}

// writeKubeconfig writes one file with a context for each server.
func writeKubeconfig(bed *testbed.Bed) (string, error) {
	config := clientcmdapi.NewConfig()
	for _, server := range bed.Servers {
		config.Clusters[server.Name] = &clientcmdapi.Cluster{Server: server.Config.Host, CertificateAuthorityData: server.Config.CAData}
		config.AuthInfos[server.Name] = &clientcmdapi.AuthInfo{Token: server.Config.BearerToken}
		config.Contexts[server.Name] = &clientcmdapi.Context{Cluster: server.Name, AuthInfo: server.Name}
	}
	config.CurrentContext = bed.Servers[0].Name
	path := filepath.Join(bed.Dir, "kubeconfig")
	return path, clientcmd.WriteToFile(*config, path)
}

// quote makes a path one word for a shell.
func quote(path string) string { return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'" }
