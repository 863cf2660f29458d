//go:build karmada

package karmada

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/test/internal/testbed"
)

const (
	// window is how long writes are counted for.
	window   = 5 * time.Second
	patience = 2 * time.Minute
)

func core(kind string) schema.GroupVersionKind { return schema.FromAPIVersionAndKind("v1", kind) }

var (
	appKinds = []schema.GroupVersionKind{
		{Group: "apps", Version: "v1", Kind: "Deployment"}, {Group: "apps", Version: "v1", Kind: "DaemonSet"},
		{Group: "batch", Version: "v1", Kind: "Job"}, {Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "ClusterRole"},
		core("Pod"), core("Service"), core("ServiceAccount"), core("Secret"), core("PersistentVolumeClaim"), core("PersistentVolume"),
	}
	webhookKind = schema.GroupVersionKind{Group: "admissionregistration.k8s.io", Version: "v1", Kind: "ValidatingWebhookConfiguration"}
)

// fleet is a Karmada with one member, whose controllers fight back.
type fleet struct {
	hub, member *testbed.Server
	karmada     *testbed.Karmada
	companion   *testbed.Process
	before      map[string]any // the Works, before the companion came
}

func optionsFromEnvironment(t *testing.T) testbed.KarmadaOptions {
	options := testbed.KarmadaOptions{Binaries: os.Getenv("KARMADA_BIN"), Manifests: os.Getenv("KARMADA_MANIFESTS")}
	if options.Binaries == "" || options.Manifests == "" {
		t.Fatal("set KARMADA_BIN to a folder of Karmada's binaries, and KARMADA_MANIFESTS to a checkout of the same version")
	}
	log.SetLogger(logr.Discard())
	return options
}

func start(t *testing.T) *fleet {
	options := optionsFromEnvironment(t)
	bed, err := testbed.StartOrdinary(t.Context(), "hub", "member1")
	must(t, err)
	f := &fleet{hub: bed.Servers[0], member: bed.Servers[1]}
	t.Cleanup(func() {
		if t.Failed() && f.companion != nil {
			t.Log(f.companion.Tail(30))
		}
		must(t, bed.Stop())
	})
	_, err = f.member.StartControllerManager("deployment", "clusterrole-aggregation", "serviceaccount", "serviceaccount-token")
	must(t, err)
	options.ControllerManagerArgs = []string{"--vmodule=policy=4"} // for awaitUnmatched
	f.karmada, err = testbed.InstallKarmada(t.Context(), options, f.hub, f.member)
	must(t, err)
	must(t, f.karmada.Start(t.Context()))
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, check func(context.Context) error) {
	t.Helper()
	must(t, testbed.Eventually(t.Context(), patience, check))
}

// named returns an object with only its name. A client drops the namespace for a kind that has none.
func named(kind, name string) *unstructured.Unstructured {
	u, known := &unstructured.Unstructured{}, append(heldKinds, webhookKind)
	u.SetGroupVersionKind(known[slices.IndexFunc(known, func(k schema.GroupVersionKind) bool { return k.Kind == kind })])
	u.SetNamespace("apps")
	u.SetName(name)
	return u
}

func patch(t *testing.T, server *testbed.Server, object *unstructured.Unstructured, body string) {
	t.Helper()
	must(t, server.Client.Patch(t.Context(), object, client.RawPatch(types.StrategicMergePatchType, []byte(body))))
}

// await waits until an object's JSON, or the error of reading it, has a text or lacks it.
func await(t *testing.T, server *testbed.Server, object *unstructured.Unstructured, text string, want bool) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		u := object.DeepCopy()
		err := server.Client.Get(ctx, client.ObjectKeyFromObject(u), u)
		u.SetManagedFields(nil)
		got, _ := u.MarshalJSON()
		if err != nil {
			got = []byte(err.Error())
		}
		if strings.Contains(string(got), text) != want || err != nil && !want {
			return fmt.Errorf("%s: want %t for %s in %s", server.Name, want, text, got)
		}
		return nil
	})
}

func list(t *testing.T, server *testbed.Server, kind schema.GroupVersionKind) []unstructured.Unstructured {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind)
	must(t, server.Client.List(t.Context(), list))
	return list.Items
}

func (f *fleet) labelApps(t *testing.T, key, jsonValue string) {
	for _, kind := range appKinds {
		for i := range apps {
			patch(t, f.hub, named(kind.Kind, fmt.Sprint("app-", i)), fmt.Sprintf(`{"metadata": {"labels": {%q: %s}}}`, key, jsonValue))
		}
	}
}

// copies returns the applications' objects in the member.
func (f *fleet) copies(t *testing.T) map[string]*unstructured.Unstructured {
	all := map[string]*unstructured.Unstructured{}
	for _, kind := range appKinds {
		for _, item := range list(t, f.member, kind) {
			if strings.HasPrefix(item.GetName(), "app-") {
				all[kind.Kind+" "+item.GetName()] = &item
			}
		}
	}
	return all
}

func (f *fleet) awaitCopies(t *testing.T, what string, holds func(*unstructured.Unstructured) bool) {
	t.Helper()
	eventually(t, func(context.Context) error {
		copies := f.copies(t)
		for _, kind := range appKinds {
			for i := range apps {
				if name := fmt.Sprint(kind.Kind, " app-", i); copies[name] == nil || !holds(copies[name]) {
					return fmt.Errorf("waiting until %s %s", name, what)
				}
			}
		}
		return nil
	})
}

// awaitUnmatched waits until Karmada has stopped looking for a ConfigMap's policy. Only its log tells.
func (f *fleet) awaitUnmatched(t *testing.T, name string) {
	t.Helper()
	gaveUp := regexp.MustCompile(`No matched policy for object: .*ConfigMap.*apps/` + name + `\n`)
	eventually(t, func(context.Context) error {
		logged, err := os.ReadFile(f.karmada.ControllerManager.LogFile)
		if err == nil && !gaveUp.Match(logged) {
			err = fmt.Errorf("the controller manager has not logged %q", gaveUp)
		}
		return err
	})
}

// works returns what each Work says, by name.
func (f *fleet) works(t *testing.T) map[string]any {
	all := map[string]any{}
	for _, w := range list(t, f.hub, workapi.GroupVersion.WithKind(workapi.Kind)) {
		all[w.GetName()] = []any{w.GetLabels(), w.GetAnnotations(), w.Object["spec"]}
	}
	return all
}

func (f *fleet) setRules(t *testing.T, rules ...string) {
	must(t, f.hub.Apply(t.Context(), testbed.RuleConfigMap(testbed.TenureNamespace, "own", rules...)))
}

// observe returns, for one window, Karmada's writes to the member and everybody's to Works.
func (f *fleet) observe(t *testing.T) []testbed.Write {
	followHub := f.hub.Audit.Follow(func(w testbed.Write) bool { return w.Resource == "works" })
	followMember := f.member.Audit.Follow(func(w testbed.Write) bool { return w.User == testbed.MemberUser })
	return duringWindow(t, followHub, followMember)
}

func duringWindow(t *testing.T, follows ...func() ([]testbed.Write, error)) (all []testbed.Write) {
	time.Sleep(window)
	for _, follow := range follows {
		writes, err := follow()
		must(t, err)
		all = append(all, writes...)
	}
	return all
}

// awaitRest waits for a window without writes.
func (f *fleet) awaitRest(t *testing.T) {
	t.Helper()
	eventually(t, func(context.Context) error {
		if writes := f.observe(t); len(writes) > 0 {
			return fmt.Errorf("%d writes in %s, such as %s", len(writes), window, writes[0])
		}
		return nil
	})
}

// expectRest also insists on a second such window.
func (f *fleet) expectRest(t *testing.T) {
	t.Helper()
	f.awaitRest(t)
	writes := f.observe(t)
	if t.Logf("at rest: %d writes in %s", len(writes), window); len(writes) > 0 {
		t.Errorf("writes at rest: %v", writes)
	}
}
