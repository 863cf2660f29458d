package testbed

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A member is a server that runs workloads, as a test uses it through kubectl.
type member struct {
	*Server
	*Kubelet
	t *testing.T
}

func (m member) kubectl(args string) string {
	m.t.Helper()
	printed, err := m.Kubectl(m.t.Context(), strings.Fields(args)...)
	must(m.t, err)
	return printed
}

// run applies a workload whose Pods have the label app=name. spec and podSpec are parts of YAML flow mappings.
func (m member) run(kind, name, spec, podSpec string) {
	m.t.Helper()
	version := "batch/v1"
	if kind != "Job" {
		version, spec = "apps/v1", "selector: {matchLabels: {app: "+name+"}}, "+spec
	}
	must(m.t, m.Apply(m.t.Context(), fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {namespace: default, name: %s},
  spec: {template: {metadata: {labels: {app: %[3]s}}, spec: {%[5]s}}, %[4]s}}`, version, kind, name, spec, podSpec)))
}

func containerOf(image string) string {
	return fmt.Sprintf("containers: [{name: app, image: %q}]", image)
}

// awaitPods waits until a JSONPath over an app's Pods gives want.
func (m member) awaitPods(app, path, want string) {
	m.t.Helper()
	must(m.t, Eventually(m.t.Context(), time.Minute, func(context.Context) error {
		if got := m.kubectl("get pods -l app=" + app + " -o jsonpath={.items[*]." + path + "}"); got != want {
			return fmt.Errorf("%s of %s is %q, want %q", path, app, got, want)
		}
		return nil
	}))
}

func TestWorkloads(t *testing.T) {
	bed, err := Start(t.Context(), "member")
	must(t, err)
	t.Cleanup(func() { must(t, bed.Stop()) })
	kubelet, err := bed.Servers[0].StartWorkloads(t.Context())
	must(t, err)
	const (
		rolledOut = "rollout status --timeout=1m "
		complete  = "wait --timeout=1m --for=condition=Complete "
		jobFailed = "wait --timeout=1m --for=condition=Failed "
		reason    = "status.containerStatuses[0].state.waiting.reason"
	)
	for name, test := range map[string]func(member){
		"rollouts complete, and so do updates and deletions": func(m member) {
			const inits = "initContainers: [{name: init, image: init}, {name: sidecar, image: sidecar, restartPolicy: Always}], "
			for kind, spec := range map[string]string{"Deployment": "replicas: 2", "StatefulSet": "replicas: 2", "DaemonSet": ""} {
				name := strings.ToLower(kind)
				for _, image := range []string{"app:1", "app:2"} {
					m.run(kind, name, spec, "nodeSelector: {kubernetes.io/os: linux}, "+inits+containerOf(image))
					m.kubectl(rolledOut + name + "/" + name)
				}
				m.kubectl("wait --timeout=1m --for=create pod -l app=" + name) // a DaemonSet without a Node is rolled out too
				m.kubectl("delete " + name + "/" + name)
				m.awaitPods(name, "metadata.name", "")
			}
		},
		"Jobs complete": func(m member) {
			for name, policy := range map[string]string{"never": "Never", "on-failure": "OnFailure"} {
				m.run("Job", name, "completions: 2", "restartPolicy: "+policy+", "+containerOf("job:1"))
				m.kubectl(complete + "job/" + name)
			}
		},
		"Jobs fail": func(m member) {
			m.Crash("job:bad")
			m.run("Job", "fails", "backoffLimit: 0", "restartPolicy: Never, "+containerOf("job:bad"))
			m.run("Job", "loops", "", "restartPolicy: OnFailure, "+containerOf("job:bad"))
			m.kubectl(jobFailed + "job/fails job/loops")
			m.awaitPods("fails", "status.containerStatuses[0].state.terminated.exitCode", "1")
		},
		"an image is stuck until it is healed": func(m member) {
			m.FailPull("app:stuck")
			m.run("Deployment", "stuck", "", containerOf("app:stuck"))
			m.run("Deployment", "stuck-init", "", "initContainers: [{name: init, image: 'app:stuck'}], "+containerOf("app:1"))
			m.awaitPods("stuck", reason, "ImagePullBackOff")
			m.awaitPods("stuck", "status.phase", "Pending")
			m.awaitPods("stuck-init", reason, "PodInitializing")
			m.Heal("app:stuck")
			m.kubectl(rolledOut + "deployment/stuck")
			m.kubectl(rolledOut + "deployment/stuck-init")
		},
		"the tag missing is never pulled": func(m member) {
			m.Heal("example.com/app:missing")
			m.run("Deployment", "missing", "", containerOf("example.com/app:missing"))
			m.awaitPods("missing", reason, "ImagePullBackOff")
			m.run("Deployment", "missing", "", containerOf("example.com/app:1"))
			m.kubectl(rolledOut + "deployment/missing")
		},
		"a running Pod crashes until it is healed": func(m member) {
			m.run("Deployment", "flaky", "", containerOf("app:flaky"))
			m.kubectl(rolledOut + "deployment/flaky")
			m.Crash("app:flaky")
			m.awaitPods("flaky", reason, "CrashLoopBackOff")
			m.kubectl("wait --timeout=1m --for=condition=Available=False deployment/flaky")
			m.Heal("app:flaky")
			m.kubectl(rolledOut + "deployment/flaky")
		},
		"Helm waits for a release, whatever the environment says": func(m member) {
			chart := m.t.TempDir()
			m.t.Setenv("HELM_KUBECONTEXT", "other")
			must(m.t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
			must(m.t, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("apiVersion: v2\nname: pod\nversion: 1.0.0"), 0o600))
			pod := "apiVersion: v1\nkind: Pod\nmetadata: {name: released, labels: {app: released}}\nspec: {" + containerOf("app:1") + "}"
			must(m.t, os.WriteFile(filepath.Join(chart, "templates", "pod.yaml"), []byte(pod), 0o600))
			_, err := m.Helm(m.t.Context(), "install", "pod", chart, "--wait", "--timeout=1m")
			must(m.t, err)
			m.awaitPods("released", "status.phase", "Running")
			home, err := m.Helm(m.t.Context(), "env", "HELM_CONFIG_HOME")
			if err != nil || !strings.HasPrefix(home, bed.Dir) {
				m.t.Errorf("Helm's home is %q, %v; want it in %s", home, err, bed.Dir)
			}
		},
	} {
		t.Run(name, func(t *testing.T) { test(member{bed.Servers[0], kubelet, t}) })
	}
}
