//go:build linux

package node

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// restartPause stands in for the kubelet's growing back-off.
const restartPause = 3 * time.Second

// A pod has init containers and one other.
type pod struct {
	node    *Node
	object  *corev1.Pod // as it was first seen
	address netip.Addr
	dir     string
	sandbox *sandbox

	// stop asks the container to end, within the pod's grace period.
	stop     context.CancelFunc
	stopping context.Context
	over     chan struct{}

	phase    atomic.Value // a corev1.PodPhase
	trouble  atomic.Pointer[error]
	process  atomic.Pointer[os.Process]
	ready    atomic.Bool
	halted   atomic.Bool
	restarts atomic.Int32
}

func (n *Node) startPod(ctx context.Context, object *corev1.Pod) *pod {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.started++
	p := &pod{
		node: n, object: object.DeepCopy(), address: podAddress(n.started), over: make(chan struct{}),
		dir: filepath.Join(n.Dir, "pods", fmt.Sprintf("%03d-%s", n.started, object.Name)),
	}
	p.stopping, p.stop = context.WithCancel(ctx)
	p.phase.Store(corev1.PodPending)
	n.pods[object.UID] = p
	n.running.Go(func() {
		defer close(p.over)
		if err := p.run(ctx); err != nil {
			p.trouble.Store(&err)
			p.phase.Store(corev1.PodFailed)
		} else {
			p.phase.Store(corev1.PodSucceeded)
		}
	})
	return p
}

func (p *pod) main() *corev1.Container { return &p.object.Spec.Containers[0] }

func (p *pod) isReady() bool { return p.ready.Load() && p.stopping.Err() == nil }

func (p *pod) isOver() bool {
	select {
	case <-p.over:
		return true
	default:
		return false
	}
}

// run kills the container at once when ctx ends.
func (p *pod) run(ctx context.Context) (err error) {
	if len(p.object.Spec.Containers) != 1 {
		return errors.New("the node runs only pods of one container")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.sandbox, err = newSandbox(p.object.Name)
	if err != nil {
		return err
	}
	defer p.sandbox.close()
	if err := p.connect(ctx); err != nil {
		return err
	}
	if err := p.makeVolumes(ctx); err != nil {
		return err
	}
	for _, c := range p.object.Spec.InitContainers {
		if err := p.runByPolicy(ctx, &c, true); err != nil {
			return err
		}
	}
	p.phase.Store(corev1.PodRunning)
	return p.runByPolicy(ctx, p.main(), p.object.Spec.RestartPolicy != corev1.RestartPolicyAlways)
}

// runByPolicy starts a container again and again, as the pod's restart policy has it.
func (p *pod) runByPolicy(ctx context.Context, c *corev1.Container, mayFinish bool) error {
	if err := p.makeRoot(ctx, c); err != nil {
		return err
	}
	return wait.PollUntilContextCancel(p.stopping, restartPause, true, func(context.Context) (bool, error) {
		if p.halted.Load() {
			return false, nil
		}
		err := p.runContainer(ctx, c)
		if p.object.Spec.RestartPolicy == corev1.RestartPolicyNever || err == nil && mayFinish {
			return true, err
		}
		p.trouble.Store(&err)
		p.restarts.Add(1)
		return false, nil
	})
}

// publish writes the pod's status, if that has changed.
func (p *pod) publish(ctx context.Context, object *corev1.Pod) error {
	phase := p.phase.Load().(corev1.PodPhase)
	ready := corev1.ConditionFalse
	if p.isReady() {
		ready = corev1.ConditionTrue
	}
	was := object.Status.Conditions
	if object.Status.Phase == phase && len(was) == 1 && was[0].Type == corev1.PodReady && was[0].Status == ready {
		return nil
	}
	object.Status.Phase = phase
	object.Status.PodIP = p.address.String()
	object.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.Now()}}
	return p.node.server.Client.Status().Update(ctx, object)
}

func (p *pod) logOf(c *corev1.Container) string {
	return filepath.Join(p.node.Logs(), filepath.Base(p.dir)+"."+c.Name+".log")
}

func (p *pod) describe() string {
	text := fmt.Sprintf("%s/%s: %s, ready: %t, restarts: %d\n", p.object.Namespace, p.object.Name, p.phase.Load(), p.isReady(), p.restarts.Load())
	if p.isReady() || p.phase.Load() == corev1.PodSucceeded {
		return text
	}
	if err := p.trouble.Load(); err != nil {
		text += fmt.Sprintf("  %v\n", *err)
	}
	for _, c := range append(p.object.Spec.InitContainers, *p.main()) {
		log, _ := os.ReadFile(p.logOf(&c))
		lines := strings.Split(strings.TrimSpace(string(log)), "\n")
		for _, line := range lines[max(0, len(lines)-3):] {
			text += fmt.Sprintf("  %s: %.400s\n", c.Name, line)
		}
	}
	return text
}
