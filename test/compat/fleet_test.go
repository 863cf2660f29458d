//go:build compat

package compat

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/test/internal/testbed"
)

// sentinel is the name of the objects that are pushed through to tell when the controller has caught up.
const sentinel = "sentinel"

var templateKinds = []string{"ConfigMap", "Secret", "Service", "Deployment", "ClusterRole"}

// A fleet is a hub and two members, with one controller at a time.
type fleet struct {
	t                     *testing.T
	bed                   *testbed.Bed
	hub, member1, member2 cluster
	members               []cluster

	kubeconfig string // of the installed ServiceAccount
	controller *testbed.Process
	metricsURL string
	pushed     int
}

// newFleet has a build install itself and join the members.
func newFleet(t *testing.T, build testbed.Build) *fleet {
	t.Helper()
	log.SetLogger(logr.Discard())
	bed, err := testbed.Start(t.Context(), "hub", "member1", "member2")
	must(t, err)
	f := &fleet{t: t, bed: bed, hub: cluster{bed.Servers[0], t}, member1: cluster{bed.Servers[1], t}, member2: cluster{bed.Servers[2], t}}
	f.members = []cluster{f.member1, f.member2}
	t.Cleanup(func() {
		if t.Failed() && f.controller != nil {
			t.Logf("the log of %s ends:\n%s", f.controller.Name, f.controller.Tail(15))
		}
		must(t, bed.Stop())
	})

	f.tenure(build, "install")
	for _, member := range f.members {
		f.tenure(build, "join", member.Name, "--cluster-kubeconfig", member.Kubeconfig)
	}
	access, err := f.hub.ServiceAccount(t.Context(), testbed.TenureNamespace, "tenure")
	must(t, err)
	f.kubeconfig, err = access.Kubeconfig()
	must(t, err)
	return f
}

// tenure runs a command as the hub's admin.
func (f *fleet) tenure(build testbed.Build, args ...string) {
	f.t.Helper()
	succeed(f.t, "", build.Binary, append(args, "--kubeconfig", f.hub.Kubeconfig)...)
}

func (f *fleet) startController(name string, build testbed.Build) {
	f.t.Helper()
	address, err := testbed.ReserveAddress()
	must(f.t, err)
	f.metricsURL = "http://" + address.String() + "/metrics"
	f.controller = f.bed.Command(name, build.Binary, "controller", "--kubeconfig="+f.kubeconfig, "--metrics-bind-address="+address.String())
	must(f.t, f.controller.Start())
}

// settle pushes the sentinels through to each member, and waits for empty queues.
func (f *fleet) settle() {
	f.t.Helper()
	f.pushed++
	f.hub.apply(strings.ReplaceAll(string(read(f.t, "testdata", "sentinels.yaml")), "$PUSH", strconv.Itoa(f.pushed)))
	for _, member := range f.members {
		for _, kind := range templateKinds {
			member.await(kind+"/"+sentinel, fmt.Sprintf(`metadata: {annotations: {push: "%d"}}`, f.pushed))
		}
	}
	f.awaitMetric("workqueue_depth", 0)
	f.awaitMetric("controller_runtime_active_workers", 0)
}

// awaitRest settles until two rounds in a row pass with no write but for the sentinels.
// One could be over before the backlog of a start has been queued.
func (f *fleet) awaitRest() {
	f.t.Helper()
	eventually(f.t, func() error {
		writes := f.writes(f.hub, f.member1, f.member2)
		f.settle()
		f.settle()
		// The hub has the sentinels' bindings and Works too.
		got := slices.DeleteFunc(writes(), func(w testbed.Write) bool { return strings.HasPrefix(w.Name, sentinel) })
		if len(got) > 0 {
			return fmt.Errorf("the controller goes on writing: %v", got)
		}
		return nil
	})
}

// writes returns a function that lists the write requests from now on, whether
// or not they changed anything. It leaves out the admin's, dry runs, the sentinels, and the renewal of tokens.
func (f *fleet) writes(clusters ...cluster) func() []testbed.Write {
	var logs []func() ([]testbed.Write, error)
	for _, c := range clusters {
		logs = append(logs, c.Audit.Follow(func(w testbed.Write) bool {
			forTokens := w.Namespace == testbed.TenureNamespace && strings.HasPrefix(w.Name, "tenure-member-")
			return w.User != testbed.AdminUser && !w.DryRun && w.Name != sentinel && !forTokens
		}))
	}
	return func() (all []testbed.Write) {
		f.t.Helper()
		for _, log := range logs {
			writes, err := log()
			must(f.t, err)
			all = append(all, writes...)
		}
		return all
	}
}

// awaitMetric waits until a metric is there, and all its series have a value.
func (f *fleet) awaitMetric(name string, want int) {
	f.t.Helper()
	series := regexp.MustCompile(`(?m)^` + name + `(?:\{.*\})? (\S+)$`)
	eventually(f.t, func() error {
		request, err := http.NewRequestWithContext(f.t.Context(), http.MethodGet, f.metricsURL, nil)
		must(f.t, err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return errors.Join(err, f.controller.Check())
		}
		defer func() { _ = response.Body.Close() }()
		page, err := io.ReadAll(response.Body)
		lines := series.FindAllStringSubmatch(string(page), -1)
		if len(lines) == 0 {
			return errors.Join(err, fmt.Errorf("there is no metric %s", name))
		}
		for _, line := range lines {
			if line[1] != strconv.Itoa(want) {
				return fmt.Errorf("got %s, want %d", line[0], want)
			}
		}
		return err
	})
}
