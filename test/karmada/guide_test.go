//go:build karmada

package karmada

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/test/internal/testbed"
)

// TestGuide runs the commands of docs/adopting.md as they stand. The third member is the host.
func TestGuide(t *testing.T) {
	a := startAdoption(t, "member1", "member2")
	a.startKarmada(t, 2)
	a.awaitReady(t)
	a.awaitQuiet(t)
	a.host(t)
	shell := a.shell(t)

	guide, err := os.ReadFile("../../docs/adopting.md")
	must(t, err)
	unchanged := guard(t, a.members()...)
	for i, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		out, err := shell(block[1])
		// The first review has a finding, which the second step mends.
		if t.Logf("\n%s\n%s", block[1], out); (err != nil) != (i == 0) {
			t.Fatalf("step %d: %v", i+1, err)
		}
		if strings.Contains(block[1], "tenure status") {
			a.awaitTenure(t)
		}
	}
	for _, member := range a.members() {
		awaitKarmadas(t, member)
	}
	unchanged(t)
}

// host stands in for the host's kubelet: it runs a program for as long as its Deployment has replicas.
func (a *adoption) host(t *testing.T) {
	_, err := a.member3.StartWorkloads(t.Context())
	must(t, err)
	a.kubectl(t, a.member3, "create", "namespace", "karmada-system")
	programs := []*testbed.Process{a.karmada.Webhook, a.karmada.ControllerManager, a.karmada.Scheduler}
	for _, p := range programs {
		a.kubectl(t, a.member3, "create", "deployment", p.Name, "--namespace=karmada-system", "--image=karmada")
	}
	ctx := t.Context()
	wanted := func(namespace, name string) bool {
		var d appsv1.Deployment
		return a.member3.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &d) == nil && *d.Spec.Replicas > 0
	}
	var kubelet sync.WaitGroup
	t.Cleanup(kubelet.Wait)
	kubelet.Go(func() {
		for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
			for _, p := range programs {
				if wanted("karmada-system", p.Name) {
					_ = p.Start() // It may be running.
				} else if ctx.Err() == nil {
					p.Kill()
				}
			}
			if up := wanted(testbed.TenureNamespace, "tenure"); up && a.controller == nil {
				a.startTenure(t)
			} else if !up && a.controller != nil {
				a.controller.Kill()
			}
		}
	})
}

// shell has tenure and kubectl, and the contexts karmada and host.
func (a *adoption) shell(t *testing.T) func(script string) (string, error) {
	dir, config := t.TempDir(), clientcmdapi.NewConfig()
	for name, server := range map[string]*testbed.Server{"karmada": a.hub, "host": a.member3} {
		config.Clusters[name] = &clientcmdapi.Cluster{Server: server.Admin.URL, CertificateAuthorityData: server.Admin.CA}
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: server.Admin.Token}
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	must(t, clientcmd.WriteToFile(*config, filepath.Join(dir, "kubeconfig")))
	binary, err := testbed.TenureBinary()
	must(t, err)
	must(t, os.Symlink(binary, filepath.Join(dir, "tenure")))
	must(t, os.Symlink(a.binaries.Kubectl, filepath.Join(dir, "kubectl")))
	return func(script string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "HOME=" + dir, "KUBECONFIG=" + filepath.Join(dir, "kubeconfig")}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
}
