package e2e

import (
	"bytes"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"tenure.dev/tenure/controller/karmada/companion"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/test/internal/testbed"
)

const (
	companionAdmission   = "mutatingwebhookconfiguration/00-tenure-companion"
	companionInterpreter = "resourceinterpreterwebhookconfiguration/zz-tenure-companion"
	companionTrigger     = "clusteroverridepolicy/" + companion.Name
	companionDeployment  = "deployment/tenure-system/" + companion.Name
	companionWork        = "work/karmada-es-one/"

	companionGrace = 2 * time.Second
)

// What a Work of these tests has, before and after the prune rule.
const (
	unpruned = "spec: {workload: {manifests: [{metadata: {annotations: {note: hub}}}]}}"
	pruned   = "spec: {workload: {manifests: [{metadata: {annotations: {note: null}}}]}}"
)

// companionBed is a hub with Karmada's API and none of its controllers. Its one member is a host for pods.
type companionBed struct {
	*sandbox      // of the present step
	installed     *testbed.Companion
	first, second *testbed.Process
	secondAddress netip.AddrPort
}

// TestCompanion follows one hub through its life, so each step needs those before it.
func TestCompanion(t *testing.T) {
	t.Parallel()
	f, b := (&fleet{ordinaryHub: true}).ownedBy(t), &companionBed{}
	t.Cleanup(func() {
		if t.Failed() && b.first != nil {
			t.Log(b.first.Tail(30))
		}
	})
	must(t, f.startServers(t.Context(), "host"))
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"install refuses bad options, and a hub without Karmada", b.refuses},
		{"two replicas register once, and serve one certificate", b.starts},
		{"install refuses a hub without match conditions", b.refusesOldHub},
		{"a rule prunes existing Works and new ones", b.prunes},
		{"a failing rule keeps a new manifest out, and nothing else", b.fails},
		{"Retain answers with a patch, with none, or with a status", b.retains},
		{"what cannot work is reported", b.warns},
		{"stale marks go after the grace period, and sound ones stay", b.cleans},
		{"finalizers of policies are left to Karmada", b.leavesFinalizers},
		{"with the policy Ignore, a restart mends what came meanwhile, and writes nothing else", b.restarts},
		{"by default, an outage stops writes and no deletion", b.failsClosed},
		{"a certificate can come from a folder", b.takesCertificate},
		{"uninstall removes all, while the companion runs", b.uninstalls},
		{"pods on a host are reached by their Service's name", b.installsOnHost},
	} {
		passed := t.Run(step.name, func(t *testing.T) {
			b.sandbox = f.view(t, metav1.NamespaceDefault)
			step.run(t)
		})
		if !passed {
			return
		}
	}
}

func (b *companionBed) starts(t *testing.T) {
	ctx := t.Context()
	_, err := envtest.InstallCRDs(b.hub.Config, envtest.CRDInstallOptions{MaxTime: time.Minute, CRDs: append(karmada.CRDs(),
		testbed.SchemalessCRD("config.karmada.io", "ResourceInterpreterWebhookConfiguration", "resourceinterpreterwebhookconfigurations"),
		testbed.SchemalessCRD("config.karmada.io", "ResourceInterpreterCustomization", "resourceinterpretercustomizations"),
	)})
	must(t, err)
	b.hub.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: karmada-es-one}}`, companionCluster("edge"),
		companionWorkOf("before", "a"), companionMarked("orphan", "gone", "1"))
	b.installed, err = testbed.InstallCompanion(ctx, b.hub.Server)
	must(t, err)
	b.secondAddress, err = testbed.ReserveAddress()
	must(t, err)
	b.first = b.startReplica(t, b.installed.Address)
	b.second = b.startReplica(t, b.secondAddress)

	b.hub.await(companionAdmission, "webhooks: [{rules: [{resources: [works]}]}]")
	b.hub.await(companionInterpreter, fmt.Sprintf(`webhooks: [{clientConfig: {url: "https://%s/retain"}}]`, b.installed.Address))
	b.awaitRetained(map[string]bool{"ClusterRole": true, "Deployment": false, "Service": false, "HelmRelease": false})
	b.hub.awaitGone(companionTrigger)
	if !bytes.Equal(b.served(t, b.installed.Address), b.served(t, b.secondAddress)) {
		t.Error("the replicas serve different certificates")
	}
	if out, err := b.hub.Tenure(ctx, "install", "--companion", "--webhook-url=https://"+b.installed.Address.String()); err != nil || strings.Contains(out, "configured") {
		t.Errorf("a second install: %v\n%s", err, out)
	}
}

func (b *companionBed) restarts(t *testing.T) {
	must(t, b.second.Stop())
	must(t, b.first.Stop())
	_, err := b.hub.Tenure(t.Context(), "install", "--companion", "--webhook-url=https://"+b.installed.Address.String(), "--failure-policy=Ignore")
	must(t, err)
	b.eventually(func() error { return b.hub.Apply(t.Context(), companionWorkOf("meanwhile", "a")) })
	b.hub.await(companionWork+"meanwhile", unpruned)
	writes := b.ownWrites(t)
	b.first = b.startReplica(t, b.installed.Address)
	b.hub.await(companionWork+"meanwhile", pruned)
	b.hub.apply(companionMarked("last", "gone", "1")) // Its grace period lets any other write show.
	b.awaitCleaned("configmap/last")
	var names []string
	for _, write := range writes() {
		names = append(names, write.Name)
	}
	if diff := cmp.Diff([]string{"meanwhile", "last"}, names); diff != "" {
		t.Errorf("writes (-want +got):\n%s", diff)
	}
}

func companionJSON(t *testing.T, text string) []byte {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	must(t, err)
	return data
}

func companionCluster(tier string) string {
	return `{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: one, labels: {tier: ` + tier + `}},
  spec: {syncMode: Push, apiEndpoint: "https://127.0.0.1:1", secretRef: {namespace: none, name: none}}}`
}

func companionWorkOf(name, value string) string {
	return fmt.Sprintf(`{apiVersion: work.karmada.io/v1alpha1, kind: Work,
  metadata: {name: %[1]s, namespace: karmada-es-one, labels: {resourcebinding.karmada.io/permanent-id: id}},
  spec: {workload: {manifests: [{apiVersion: v1, kind: ConfigMap, data: {key: %[2]s}, empty: null, large: 9007199254740993,
    metadata: {name: %[1]s, namespace: default, annotations: {note: hub, work.karmada.io/name: %[1]s}}}]}}}`, name, value)
}

func (b *companionBed) startReplica(t *testing.T, address netip.AddrPort, args ...string) *testbed.Process {
	t.Helper()
	p, err := b.installed.Start(t.Context(), address, append(args, "--leader-elect", "--grace="+companionGrace.String())...)
	must(t, err)
	return p
}

// ownWrites returns a function that gives the companion's writes from now on, without Leases and Events.
func (b *companionBed) ownWrites(t *testing.T) func() []testbed.Write {
	return follow(t, b.hub.Server, func(w testbed.Write) bool {
		return w.User == b.installed.Access.User && w.Resource != "leases" && w.Resource != "events"
	})
}
