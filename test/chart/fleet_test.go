//go:build chart && linux

package chart

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tenure.dev/tenure/test/internal/node"
	"tenure.dev/tenure/test/internal/testbed"
)

const patience = 5 * time.Minute

// A fleet is a host whose pods run, two members, and a user's shell with the contexts of the guides.
type fleet struct {
	host    *testbed.Server
	members []*testbed.Server
	node    *node.Node

	home, path string
	// addresses stand in for the guides' names of hubs.
	addresses *strings.Replacer
}

func startFleet(t *testing.T) *fleet {
	ctx := t.Context()
	bed, err := testbed.Start(ctx, "ops", "member1", "member2")
	must(t, err)
	t.Cleanup(func() { must(t, bed.Stop()) })
	f := &fleet{host: bed.Servers[0], members: bed.Servers[1:], home: filepath.Join(bed.Dir, "home")}
	_, err = f.host.StartControllerManager("deployment", "replicaset", "statefulset", "job", "cronjob", "garbagecollector", "namespace", "pvc-protection")
	must(t, err)
	for _, member := range f.members {
		_, err := member.StartWorkloads(ctx)
		must(t, err)
	}
	tenure, err := testbed.TenureBinary()
	must(t, err)
	helm, err := testbed.HelmBinary()
	must(t, err)
	f.path = strings.Join([]string{filepath.Dir(tenure), filepath.Dir(bed.Binaries.Kubectl), filepath.Dir(helm), os.Getenv("PATH")}, ":")
	f.writeKubeconfig(t, bed)

	f.node, err = node.Start(ctx, f.host, node.Options{Dir: filepath.Join(bed.Dir, "node"), Images: images(t, bed, tenure), Reachable: bed.Servers})
	must(t, err)
	t.Cleanup(f.node.Wait)
	hub, err := f.node.Expose(ctx, client.ObjectKey{Namespace: namespace, Name: "tenure-hub"})
	must(t, err)
	spare, err := f.node.Expose(ctx, client.ObjectKey{Namespace: "spare", Name: "tenure-hub"})
	must(t, err)
	f.addresses = strings.NewReplacer("https://hub.example.com", "https://"+hub, "https://spare.example.com", "https://"+spare)
	return f
}

// images have what the real ones have of use: their programs, at the same paths, and no shell.
func images(t *testing.T, bed *testbed.Bed, tenure string) map[string]node.Image {
	type component struct{ Image string }
	var defaults struct {
		Hub struct{ APIServer, ControllerManager, Etcd component }
	}
	text, err := os.ReadFile("../../controller/chart/helm/values.yaml")
	must(t, err)
	must(t, yaml.Unmarshal(text, &defaults))
	_, version, _ := strings.Cut(defaults.Hub.Etcd.Image, ":")
	etcd, err := testbed.BuildEtcd(t.Context(), version)
	must(t, err)
	upstream := func(programs ...string) node.Image {
		image := node.Image{Programs: map[string]string{}}
		for _, program := range programs {
			image.Programs["/usr/local/bin/"+filepath.Base(program)] = program
		}
		return image
	}
	own := node.Image{Programs: map[string]string{"/tenure": tenure}, Entrypoint: []string{"/tenure"}}
	return map[string]node.Image{
		"example.com/tenure:v1":              own,
		"example.com/tenure:v2":              own,
		defaults.Hub.APIServer.Image:         upstream(bed.Binaries.APIServer),
		defaults.Hub.ControllerManager.Image: upstream(bed.Binaries.ControllerManager),
		defaults.Hub.Etcd.Image:              upstream(etcd+"/etcd", etcd+"/etcdctl", etcd+"/etcdutl"),
	}
}

func (f *fleet) kubeconfig() string { return filepath.Join(f.home, ".kube", "config") }

func (f *fleet) writeKubeconfig(t *testing.T, bed *testbed.Bed) {
	config := clientcmdapi.NewConfig()
	for _, server := range bed.Servers {
		config.Clusters[server.Name] = &clientcmdapi.Cluster{Server: server.Admin.URL, CertificateAuthorityData: server.Admin.CA}
		config.AuthInfos[server.Name] = &clientcmdapi.AuthInfo{Token: server.Admin.Token}
		config.Contexts[server.Name] = &clientcmdapi.Context{Cluster: server.Name, AuthInfo: server.Name}
	}
	config.CurrentContext = f.host.Name
	must(t, clientcmd.WriteToFile(*config, f.kubeconfig()))
}

const shortcuts = `
hub() { kubectl --context fleet "$@"; }
host() { kubectl --context ops -n tenure-system "$@"; }
release() { helm "$1" tenure ~/fleet/tenure.tgz --kube-context ops -n tenure-system -f ~/fleet/values.yaml --wait --timeout 15m "${@:2}"; }
`

// try runs a script, and returns its standard output.
func (f *fleet) try(ctx context.Context, script string) (string, error) {
	var complaints strings.Builder
	shell := exec.CommandContext(ctx, "bash", "-ec", shortcuts+f.addresses.Replace(script))
	shell.Dir = f.home
	shell.Env = []string{"HOME=" + f.home, "PATH=" + f.path, "KUBECONFIG=" + f.kubeconfig()}
	shell.Stderr = &complaints
	printed, err := shell.Output()
	if err != nil {
		err = fmt.Errorf("%s\n%w\n%s%s", script, err, printed, &complaints)
	}
	return strings.TrimSpace(string(printed)), err
}

func (f *fleet) sh(t *testing.T, script string) string {
	t.Helper()
	printed, err := f.try(t.Context(), script)
	must(t, err)
	return printed
}

// await repeats a script until it succeeds.
func (f *fleet) await(t *testing.T, script string) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		_, err := f.try(ctx, script)
		return err
	})
}

func eventually(t *testing.T, check func(context.Context) error) {
	t.Helper()
	must(t, testbed.Eventually(t.Context(), patience, check))
}

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// commands returns those of a page of the manual or, with a heading, the first block under that.
func commands(t *testing.T, page, heading string) (script string) {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + page + ".md")
	must(t, err)
	_, section, _ := strings.Cut(string(text), "# "+heading)
	for _, block := range shellBlock.FindAllStringSubmatch(section, -1) {
		script += strings.ReplaceAll(block[1], "/tmp/", "~/")
		if heading != "" {
			break
		}
	}
	if script == "" {
		t.Fatalf("%s has no commands under %q", page, heading)
	}
	return script
}

// pods returns those of a component that are not being deleted, by name.
func (f *fleet) pods(t *testing.T, component string) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	must(t, f.host.Client.List(t.Context(), &pods, client.InNamespace(namespace), client.MatchingLabels{"app.kubernetes.io/component": component}))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

func (f *fleet) hubConfig(t *testing.T) *rest.Config {
	t.Helper()
	file, err := clientcmd.LoadFromFile(f.kubeconfig())
	must(t, err)
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "fleet", &clientcmd.ConfigOverrides{Timeout: "20s"}, nil).ClientConfig()
	must(t, err)
	return config
}
