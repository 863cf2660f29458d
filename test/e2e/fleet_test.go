// Package e2e tests the tenure binary on real API servers.
//
// A test works in a sandbox: a namespace of its own. It gets one in the first of these ways that will do:
//
//   - t.Parallel and newSandbox, in the fleet that many tests share at once.
//   - borrowFleet, if it changes what all share (rules, clusters, proxies, the controller's process) or counts all writes.
//   - t.Parallel and newFleet, if it cannot leave the fleet as it was.
//
// A test that calls neither t.Parallel nor borrowFleet runs alone, and holds up all others.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/test/internal/testbed"
)

// patience bounds every wait. It is only ever used up by a test that fails.
var patience = flag.Duration("patience", 2*time.Minute, "how long to wait for a condition")

// timing shortens the waits that tests would only sit through. Those that tell a slow server from a dead one stay, as the machine is busy.
// Probe must stay above Answer, or with an agent a pass would always be due.
const timing = "FailingPods.First=2s FailingPods.Last=2s Load=20s Poll=4s Pods=5s Quiet=2s Retry.Last=8s"

func TestMain(m *testing.M) {
	flag.Parse()
	_ = flag.Set("test.parallel", "65536") // The rooms set the limits. Under this one, a test that waits for its turn would keep out the one before it.
	_ = os.Setenv("TENURE_TIMING", timing)
	log.SetLogger(logr.Discard())
	code := m.Run()
	if err := stopLazyFleets(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// A fleet is a hub with Tenure installed, its members, and a controller that
// runs as Tenure's ServiceAccount and reaches every server through a proxy.
type fleet struct {
	bed        *testbed.Bed
	servers    []*server // the hub first
	tenure     *testbed.Tenure
	controller *testbed.Process
	metricsURL string
	agent      *agent // nil while all members are in push mode
	// ordinaryHub, if set before the start, gives a hub that acts on webhook configurations as any cluster does.
	ordinaryHub bool
	// hubVersion, likewise, gives an ordinary hub of that version of Kubernetes.
	hubVersion string
	// verbose, likewise, has the controller log all that it can, for the tests that search its log for secrets.
	verbose bool
}

type server struct {
	*testbed.Server
	proxy  *testbed.Proxy
	mapper *restmapper.DeferredDiscoveryRESTMapper
	// kubelet is nil except in the members of a working fleet.
	kubelet *testbed.Kubelet
}

// startServers starts only a hub and the members.
func (f *fleet) startServers(ctx context.Context, members ...string) (err error) {
	start := testbed.Start
	if f.ordinaryHub {
		start = testbed.StartOrdinary
	}
	if f.hubVersion != "" {
		start = func(ctx context.Context, names ...string) (*testbed.Bed, error) {
			return testbed.StartOlderHub(ctx, f.hubVersion, names...)
		}
	}
	if f.bed, err = start(ctx, append([]string{"hub"}, members...)...); err != nil {
		return err
	}
	for _, s := range f.bed.Servers {
		proxy, err := s.StartProxy()
		if err != nil {
			return err
		}
		kinds := memory.NewMemCacheClient(discovery.NewDiscoveryClientForConfigOrDie(s.Config))
		f.servers = append(f.servers, &server{Server: s, proxy: proxy, mapper: restmapper.NewDeferredDiscoveryRESTMapper(kinds)})
	}
	return nil
}

func (f *fleet) start(members ...string) (err error) {
	ctx := context.Background()
	if err := f.startServers(ctx, members...); err != nil {
		return err
	}
	hub := f.servers[0]
	if f.tenure, err = testbed.InstallTenure(ctx, hub.Server); err != nil {
		return err
	}
	for _, member := range f.servers[1:] {
		if err := f.join(ctx, member.Name, member); err != nil {
			return err
		}
	}
	return f.startController(f.tenure.Access.Via(hub.proxy))
}

func (f *fleet) startController(access testbed.Access, args ...string) error {
	address, err := testbed.ReserveAddress()
	if err != nil {
		return err
	}
	f.metricsURL = "http://" + address.String() + "/metrics"
	verbosity := "-v=1"
	if f.verbose {
		verbosity = "-v=10"
	}
	f.controller, err = f.tenure.StartController(access, append(args, "--metrics-bind-address="+address.String(), verbosity)...)
	return err
}

// join writes a Cluster and its Secret by hand, with a new token.
func (f *fleet) join(ctx context.Context, name string, member *server) error {
	if f.agent != nil && f.agent.member == member {
		return f.servers[0].Apply(ctx, "{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: "+name+"}, spec: {syncMode: Pull}}")
	}
	access, err := member.ClusterAdmin(ctx, testbed.MemberAccount)
	if err != nil {
		return err
	}
	return f.tenure.Join(ctx, name, access.Via(member.proxy))
}

func (f *fleet) stop() error {
	if f.bed == nil {
		return nil
	}
	return f.bed.Stop()
}

func (f *fleet) heal() error {
	var errs []error
	for _, s := range f.servers {
		errs = append(errs, s.proxy.Heal())
	}
	return errors.Join(errs...)
}
