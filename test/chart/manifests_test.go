package chart

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/chart"
	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/test/internal/testbed"
)

const (
	namespace = testbed.TenureNamespace
	snapshot  = "20270104T121700Z-0123456789ab.db"
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A host is an API server on which no pod runs, and the chart.
type host struct {
	*testbed.Server
	chart string
}

// TestOnAHost has one API server for all that needs no running pod.
func TestOnAHost(t *testing.T) {
	bed, err := testbed.Start(t.Context(), "ops")
	must(t, err)
	t.Cleanup(func() { must(t, bed.Stop()) })
	h := host{Server: bed.Servers[0], chart: filepath.Join(t.TempDir(), "tenure.tgz")}
	var archive bytes.Buffer
	must(t, chart.Package(&archive, "0123abc-dirty"))
	must(t, os.WriteFile(h.chart, archive.Bytes(), 0o600))
	must(t, h.Apply(t.Context(), `{apiVersion: v1, kind: Namespace, metadata: {name: tenure-system, labels: {pod-security.kubernetes.io/enforce: restricted}}}`))

	t.Run("it passes lint", h.lint)
	t.Run("bad values are refused", h.refuseBadValues)
	t.Run("it has the manifests of install", h.compareWithInstall)
	t.Run("every pod is restricted, and has the values", h.admitPods)
	t.Run("Helm renders no key", h.renderNoKey)
	t.Run("the CRDs outlast the release", h.keepCRDs)
	t.Run("keys", h.testKeys)
}

func decode(t *testing.T, manifests string) (objects []*unstructured.Unstructured) {
	t.Helper()
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		var object *unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		if object != nil {
			objects = append(objects, object)
		}
	}
}

func (h host) render(t *testing.T, args ...string) []*unstructured.Unstructured {
	t.Helper()
	printed, err := h.Helm(t.Context(), append([]string{"template", "tenure", h.chart, "--namespace", namespace}, args...)...)
	must(t, err)
	return decode(t, printed)
}

func (h host) lint(t *testing.T) {
	_, err := h.Helm(t.Context(), "lint", "--strict", h.chart, "--namespace", namespace, "--set", "hub.enabled=true,podMonitor.enabled=true")
	must(t, err)
}

func (h host) refuseBadValues(t *testing.T) {
	for args, want := range map[string]string{
		"--set image=tenure:v1":                                  "choose one hub",
		"--set hub.enabled=true,hub.existing=host":               "choose one hub",
		"--set hub.enable=true":                                  "'enable' not allowed",
		"--set hub.enabled=true,hub.snapshots.keep=0":            "/hub/snapshots/keep",
		"--set hub.enabled=true,hub.restore.snapshot=../x":       "/hub/restore/snapshot",
		"--set hub.enabled=true,hub.hosts={hub.example.com:443}": "/hub/hosts/0",
		"--set hub.enabled=true,hub.snapshots.storage.size=32Mi": "/hub/snapshots/storage/size",
		"--set hub.existing=host --namespace other":              "namespace tenure-system",
	} {
		printed, err := h.Helm(t.Context(), append([]string{"template", h.chart}, strings.Fields(args)...)...)
		if err == nil || !strings.Contains(printed, want) {
			t.Errorf("with %s, helm says %.300q, want an error with %q", args, printed, want)
		}
	}
}

func byName(objects []*unstructured.Unstructured) map[string]map[string]any {
	named := map[string]map[string]any{}
	for _, object := range objects {
		named[object.GetKind()+"/"+object.GetName()] = object.Object
	}
	return named
}

func (h host) compareWithInstall(t *testing.T) {
	const image = "tenure:0123abc-dirty"
	var exported strings.Builder
	must(t, install.Export(&exported, install.Options{Image: image}))
	want := byName(decode(t, exported.String()))
	got := byName(h.render(t, "--set", "hub.existing=host"))
	delete(want, "Namespace/"+namespace)
	delete(got, "Service/tenure")
	for _, object := range got {
		unstructured.RemoveNestedField(object, "metadata", "annotations", "helm.sh/resource-policy")
		unstructured.RemoveNestedField(object, "metadata", "annotations", "argocd.argoproj.io/sync-options")
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-install --export +the chart:\n%s", diff)
	}

	want = byName(install.PartsFor(image).Hosted)
	got = byName(h.render(t, "--set", "hub.existing=remote"))
	unstructured.RemoveNestedField(want["Deployment/tenure"], "spec", "template", "metadata", "annotations")
	delete(got, "Service/tenure")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-install --host-context +the chart:\n%s", diff)
	}
}

// podOf returns a pod of a workload, or nil for another object.
func podOf(t *testing.T, object *unstructured.Unstructured) *corev1.Pod {
	tree, found, err := unstructured.NestedMap(object.Object, "spec", "template")
	if object.GetKind() == "CronJob" {
		tree, found, err = unstructured.NestedMap(object.Object, "spec", "jobTemplate", "spec", "template")
	}
	must(t, err)
	if !found {
		return nil
	}
	pod := &corev1.Pod{}
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(tree, pod))
	pod.Name = object.GetName()
	pod.Namespace = namespace
	if object.GetKind() == "StatefulSet" {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
	}
	return pod
}

func (h host) admitPods(t *testing.T) {
	const awkward = "a: b\n- {c}"
	for values, count := range map[string]int{"hub.enabled=true,hub.restore.snapshot=" + snapshot: 10, "hub.existing=remote": 1, "hub.existing=host": 1} {
		pods := 0
		for _, object := range h.render(t, "--set", values, "--set", "nodeSelector.pool=ops", "--set-literal", "podAnnotations.note="+awkward) {
			must(t, h.Client.Create(t.Context(), object.DeepCopy(), client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict)))
			pod := podOf(t, object)
			if pod == nil {
				continue
			}
			pods++
			if pod.Spec.NodeSelector["pool"] != "ops" || pod.Annotations["note"] != awkward {
				t.Errorf("%s has the selector %v and the annotations %v", pod.Name, pod.Spec.NodeSelector, pod.Annotations)
			}
			must(t, h.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))
			pod.Spec.HostNetwork = true
			if err := h.Client.Create(t.Context(), pod, client.DryRunAll); err == nil || !strings.Contains(err.Error(), "PodSecurity") {
				t.Errorf("the server does not enforce restricted: %v", err)
			}
		}
		if pods != count {
			t.Errorf("%s gives %d kinds of pods, want %d", values, pods, count)
		}
	}
}

func (h host) renderNoKey(t *testing.T) {
	first := h.render(t, "--set", "hub.enabled=true")
	if slices.ContainsFunc(first, func(object *unstructured.Unstructured) bool { return object.GetKind() == "Secret" }) {
		t.Error("the release has a Secret, which an uninstall or a rollback could lose")
	}
	if diff := cmp.Diff(first, h.render(t, "--set", "hub.enabled=true", "--dry-run=server")); diff != "" {
		t.Errorf("-without a cluster +with one:\n%s", diff)
	}
}

func (h host) keepCRDs(t *testing.T) {
	deployment := &appsv1.Deployment{}
	key := client.ObjectKey{Namespace: namespace, Name: "tenure"}
	_, err := h.Helm(t.Context(), "install", "tenure", h.chart, "--namespace", namespace, "--set", "hub.existing=host")
	must(t, err)
	must(t, h.Client.Get(t.Context(), key, deployment))
	_, err = h.Helm(t.Context(), "uninstall", "tenure", "--namespace", namespace)
	must(t, err)
	_, err = h.Kubectl(t.Context(), "wait", "--for=condition=Established", "crd/propagationpolicies.policy.karmada.io")
	must(t, err)

	// The same CRDs do for install, which with NoPods brings no Deployment back.
	hub, err := install.NewHub(h.Config, io.Discard, io.Discard)
	must(t, err)
	must(t, hub.Install(t.Context(), install.Options{Image: "tenure", NoPods: true}))
	must(t, h.Client.Get(t.Context(), key, &corev1.ServiceAccount{}))
	if h.Client.Get(t.Context(), key, deployment) == nil {
		t.Error("there is a Deployment")
	}
}
