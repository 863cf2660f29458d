// Package testbed runs real Kubernetes API servers on loopback, and Tenure or
// Karmada on top of them. It reports errors instead of taking a testing.T, so
// that TestMain and main programs can use it too.
//
//	bed, err := testbed.Start(ctx, "hub", "member1")
//	defer bed.Stop()
//	hub, member := bed.Servers[0], bed.Servers[1]
//	tenure, err := testbed.InstallTenure(ctx, hub, member)
//	controller, err := tenure.StartController(tenure.Access)
//
// A [Server] keeps an audit log of writes, a [Proxy] in front of it injects
// faults, and [Eventually] waits for the outcome. [Server.StartWorkloads] makes
// rollouts complete, and [Server.Helm] and [Server.Kubectl] run the real tools.
// [Server.Snapshot] takes an etcd snapshot, to which that one server can be restored.
//
// The environment can change these:
//
//	KUBEBUILDER_ASSETS     a folder with etcd, kube-apiserver and kubectl
//	TESTBED_HUB_ASSETS     a folder with another kube-apiserver and kube-controller-manager, for the server named "hub"
//	TESTBED_MEMBER_ASSETS  the same for all other servers
//	TENURE_BINARY          a tenure binary to use instead of building one
//	TESTBED_KEEP           if set, Stop leaves the logs behind and prints where
package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A Bed is one etcd, the API servers on it, and all that was started for them.
type Bed struct {
	// Dir holds logs, credentials and data until Stop.
	Dir string
	// Binaries are the Kubernetes programs in use, unless the environment gives a server others.
	Binaries Binaries
	// Servers are in the order of the names given to Start.
	Servers []*Server

	etcd    *Process
	etcdURL string

	mu       sync.Mutex
	cleanups []func()
}

// Start starts an API server for each name, and returns once all are ready.
// The context bounds only the start: the servers run until Stop.
//
// The one named [HubName] has the flags that docs/own-hub.md gives a hub: it
// stores webhook configurations, quotas and the like, and does not act on them.
func Start(ctx context.Context, names ...string) (*Bed, error) {
	return start(ctx, names, func(name string) bool { return name == HubName })
}

// StartOrdinary is Start with a hub like any other server. Karmada and the companion need its webhooks.
func StartOrdinary(ctx context.Context, names ...string) (*Bed, error) {
	return start(ctx, names, func(string) bool { return false })
}

func start(ctx context.Context, names []string, onlyStores func(name string) bool) (*Bed, error) {
	binaries, err := findBinaries(ctx)
	if err != nil {
		return nil, err
	}
	return startWith(ctx, binaries, names, onlyStores)
}

func startWith(ctx context.Context, binaries Binaries, names []string, onlyStores func(name string) bool) (*Bed, error) {
	dir, err := os.MkdirTemp("", "tenure-testbed-")
	if err != nil {
		return nil, err
	}
	b := &Bed{Dir: dir, Binaries: binaries, Servers: make([]*Server, len(names))}
	if err := b.startServers(ctx, names, onlyStores); err != nil {
		return nil, errors.Join(err, b.Stop())
	}
	return b, nil
}

func (b *Bed) startServers(ctx context.Context, names []string, onlyStores func(name string) bool) (err error) {
	b.etcd, b.etcdURL, err = b.startEtcd(ctx, "etcd", filepath.Join(b.Dir, "etcd"))
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for i, name := range names {
		group.Go(func() (err error) {
			serviceRanges := fmt.Sprintf("10.%d.0.0/16", 96+i)
			if onlyStores(name) {
				serviceRanges += "," + hubIPv6Range
			}
			b.Servers[i], err = b.startServer(ctx, name, serviceRanges, onlyStores(name))
			return err
		})
	}
	return group.Wait()
}

func (b *Bed) startEtcd(ctx context.Context, name, dataDir string) (etcd *Process, url string, err error) {
	clients, err := ReserveAddress()
	if err != nil {
		return nil, "", err
	}
	url = "http://" + clients.String()
	etcd = b.kubernetesCommand(name, b.Binaries.Etcd,
		"--data-dir="+dataDir,
		"--listen-client-urls="+url,
		"--advertise-client-urls="+url,
		"--listen-peer-urls=http://127.0.0.1:0",
		"--quota-backend-bytes=8589934592",
		"--unsafe-no-fsync",
	)
	if err := etcd.Start(); err != nil {
		return nil, "", err
	}
	return etcd, url, etcd.await(ctx, listening(clients))
}

// Stop kills every process, closes every proxy and removes Dir.
func (b *Bed) Stop() error {
	b.mu.Lock()
	cleanups := b.cleanups
	b.cleanups = nil
	b.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
	if os.Getenv("TESTBED_KEEP") != "" {
		fmt.Fprintln(os.Stderr, "testbed: logs are in", b.Dir)
		return nil
	}
	return os.RemoveAll(b.Dir)
}

// onStop adds a cleanup and returns its position, which is unique in the bed.
func (b *Bed) onStop(cleanup func()) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cleanups = append(b.cleanups, cleanup)
	return len(b.cleanups)
}

// writeFiles makes a new folder under Dir that holds the given files.
func (b *Bed) writeFiles(prefix string, files map[string][]byte) (dir string, err error) {
	if dir, err = os.MkdirTemp(b.Dir, prefix+"-"); err != nil {
		return "", err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return "", err
		}
	}
	return dir, nil
}
