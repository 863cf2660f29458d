//go:build linux

// Package node runs a cluster's pods as processes of this machine. It stands in for
// the scheduler, the kubelet, kube-proxy, DNS and storage, and needs root and iproute2.
//
// A container gets its own command, environment and user, and a root folder with only its image's programs, the C library
// and its volumes. Each pod has a network namespace, on a bridge that leads nowhere. Probes are made, and Secrets follow their edits.
// There are no cgroups, no seccomp, and no /proc.
package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/test/internal/testbed"
)

// tick is how often the node looks at its cache.
const tick = 250 * time.Millisecond

// An Image stands in for a container image.
type Image struct {
	// Programs are files of this machine, by their paths in the image.
	Programs   map[string]string
	Entrypoint []string
}

// Options set a Node up.
type Options struct {
	// Dir gets the pods' files, logs and volumes.
	Dir    string
	Images map[string]Image
	// Reachable are the servers that pods can call, at their usual addresses on loopback. Their own cluster must be one.
	Reachable []*testbed.Server
}

// A Node runs all pods of a cluster.
type Node struct {
	Options
	server  *testbed.Server
	cache   cache.Cache
	network *sandbox
	running sync.WaitGroup

	mu          sync.Mutex
	pods        map[types.UID]*pod
	started     int
	services    map[netip.AddrPort]client.ObjectKey
	connections map[io.Closer]bool
	trouble     error
}

// Start runs the server's pods until ctx ends. [Node.Wait] returns when all have gone.
func Start(ctx context.Context, server *testbed.Server, opts Options) (*Node, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("only root can run pods as their own users")
	}
	objects, err := cache.New(server.Config, cache.Options{})
	if err != nil {
		return nil, err
	}
	n := &Node{
		Options: opts, server: server, cache: objects,
		pods: map[types.UID]*pod{}, services: map[netip.AddrPort]client.ObjectKey{}, connections: map[io.Closer]bool{},
	}
	if err := n.startNetwork(ctx); err != nil {
		return nil, err
	}
	n.running.Go(func() { n.report(objects.Start(ctx)) })
	objects.WaitForCacheSync(ctx)
	n.running.Go(func() {
		defer n.network.close()
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			n.report(errors.Join(n.bindClaims(ctx), n.syncPods(ctx), n.syncServices(ctx)))
		}, tick)
	})
	return n, nil
}

// Wait returns when the node has stopped.
func (n *Node) Wait() { n.running.Wait() }

func (n *Node) report(err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err != nil && !errors.Is(err, context.Canceled) {
		n.trouble = err
	}
}

// Describe tells how each pod is doing, for a test that has failed.
func (n *Node) Describe() string {
	text := ""
	for _, p := range n.allPods() {
		text += p.describe()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return fmt.Sprintf("%sthe node's last trouble: %v", text, n.trouble)
}

func (n *Node) allPods() []*pod {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.SortedFunc(maps.Values(n.pods), func(a, b *pod) int { return a.address.Compare(b.address) })
}

func (n *Node) find(of *corev1.Pod) (*pod, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if p := n.pods[of.UID]; p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("the pod %s is not on the node", of.Name)
}

// Volumes returns the folder that has one for each claim. Those of deleted claims stay.
func (n *Node) Volumes() string { return filepath.Join(n.Dir, "volumes") }

// Logs returns the folder that has a file for each container that has run.
func (n *Node) Logs() string { return filepath.Join(n.Dir, "logs") }

func (n *Node) bindClaims(ctx context.Context) error {
	var claims corev1.PersistentVolumeClaimList
	errs := []error{n.cache.List(ctx, &claims)}
	for _, claim := range claims.Items {
		if claim.Status.Phase != corev1.ClaimBound {
			claim.Status.Phase = corev1.ClaimBound
			errs = append(errs, n.server.Client.Status().Update(ctx, &claim))
		}
	}
	return errors.Join(errs...)
}

func (n *Node) syncPods(ctx context.Context) error {
	var pods corev1.PodList
	if err := n.cache.List(ctx, &pods); err != nil {
		return err
	}
	var errs []error
	listed := map[types.UID]bool{}
	for _, object := range pods.Items {
		listed[object.UID] = true
		errs = append(errs, n.syncPod(ctx, &object))
	}
	for _, p := range n.allPods() {
		if !listed[p.object.UID] {
			p.stop()
			n.mu.Lock()
			delete(n.pods, p.object.UID)
			n.mu.Unlock()
		}
	}
	return errors.Join(errs...)
}

func (n *Node) syncPod(ctx context.Context, object *corev1.Pod) error {
	if object.Spec.NodeName == "" {
		return n.server.Client.SubResource("binding").Create(ctx, object, &corev1.Binding{Target: corev1.ObjectReference{Name: testbed.NodeName}})
	}
	p, err := n.find(object)
	if err != nil {
		p = n.startPod(ctx, object)
	}
	if object.DeletionTimestamp == nil {
		return p.publish(ctx, object)
	}
	p.stop()
	if !p.isOver() {
		return nil
	}
	return client.IgnoreNotFound(n.server.Client.Delete(ctx, object, client.GracePeriodSeconds(0), client.Preconditions{UID: &object.UID}))
}

// Halt kills a pod's containers, and starts none until resume is called.
func (n *Node) Halt(of *corev1.Pod) (resume func(), err error) {
	p, err := n.find(of)
	if err != nil {
		return nil, err
	}
	p.halted.Store(true)
	if process := p.process.Load(); process != nil {
		err = process.Kill()
	}
	return func() { p.halted.Store(false) }, err
}

// Restarts returns how often a pod's containers have been started again.
func (n *Node) Restarts(of *corev1.Pod) (int, error) {
	p, err := n.find(of)
	if err != nil {
		return 0, err
	}
	return int(p.restarts.Load()), nil
}

// Exec is kubectl exec. It returns the standard output.
func (n *Node) Exec(ctx context.Context, in *corev1.Pod, stdin io.Reader, argv ...string) ([]byte, error) {
	p, err := n.find(in)
	if err != nil {
		return nil, err
	}
	return p.exec(ctx, stdin, argv)
}
