//go:build linux

package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// gateway is the bridge's address, in a /16. The bridge also has the addresses of all Services.
const gateway = "10.244.0.1"

func podAddress(number int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, 244, byte(1 + number/250), byte(1 + number%250)})
}

// namesFolder has the pods' hosts file.
func (n *Node) namesFolder() string { return filepath.Join(n.Dir, "names") }

func (n *Node) startNetwork(ctx context.Context) (err error) {
	if err := errors.Join(os.MkdirAll(n.namesFolder(), 0o755), os.MkdirAll(n.Logs(), 0o755)); err != nil {
		return err
	}
	n.network, err = newSandbox("node")
	if err != nil {
		return err
	}
	// Without an address of its own, a bridge takes that of a port, and changes it as pods come and go.
	return n.network.ip(ctx, "link set lo up", "link add name br0 address 02:00:00:00:00:01 type bridge", "addr add "+gateway+"/16 dev br0", "link set br0 up")
}

// connect puts a pod on the bridge, and brings the reachable servers onto its loopback.
func (p *pod) connect(ctx context.Context) error {
	port := "pod" + strings.ReplaceAll(strings.TrimPrefix(p.address.String(), "10.244"), ".", "-")
	err := p.node.network.ip(ctx, fmt.Sprintf("link add name %s type veth peer name eth0 netns %d", port, p.sandbox.thread), "link set "+port+" master br0 up")
	if err != nil {
		return err
	}
	err = p.sandbox.ip(ctx, "link set lo up", "addr add "+p.address.String()+"/16 dev eth0", "link set eth0 up", "route add default via "+gateway)
	if err != nil {
		return err
	}
	for _, server := range p.node.Reachable {
		address := strings.TrimPrefix(server.Admin.URL, "https://")
		listener, err := p.sandbox.listen(address)
		if err != nil {
			return err
		}
		go p.node.forward(ctx, listener, func() (net.Conn, error) { return net.Dial("tcp", address) })
	}
	return nil
}

// forward passes connections on until ctx ends.
func (n *Node) forward(ctx context.Context, listener net.Listener, dial func() (net.Conn, error)) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		from, err := listener.Accept()
		if err != nil {
			return
		}
		go n.splice(from, dial)
	}
}

func (n *Node) splice(from net.Conn, dial func() (net.Conn, error)) {
	defer from.Close()
	to, err := dial()
	if err != nil {
		return
	}
	n.mu.Lock()
	n.connections[to] = true
	n.mu.Unlock()
	go func() {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}()
	_, _ = io.Copy(from, to)
	n.mu.Lock()
	delete(n.connections, to)
	n.mu.Unlock()
}

// BreakConnections ends those that go through a Service, or to a reachable server.
func (n *Node) BreakConnections() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for connection := range n.connections {
		_ = connection.Close()
	}
}

// Expose is a load balancer for the first port of a Service, which need not exist yet. It returns its address on loopback.
func (n *Node) Expose(ctx context.Context, service client.ObjectKey) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go n.forward(ctx, listener, func() (net.Conn, error) { return n.dialService(ctx, service, 0) })
	return listener.Addr().String(), nil
}

// Dial connects to a port of a pod.
func (n *Node) Dial(to *corev1.Pod, port string) (net.Conn, error) {
	p, err := n.find(to)
	if err != nil {
		return nil, err
	}
	return p.dial(intstr.Parse(port))
}

func (p *pod) dial(port intstr.IntOrString) (net.Conn, error) {
	number := port.IntVal
	for _, named := range p.main().Ports {
		if port.Type == intstr.String && named.Name == port.StrVal {
			number = named.ContainerPort
		}
	}
	if p.process.Load() == nil {
		return nil, fmt.Errorf("nothing runs in %s", p.object.Name)
	}
	return p.sandbox.dial(fmt.Sprintf("%s:%d", p.address, number))
}

func (n *Node) dialService(ctx context.Context, key client.ObjectKey, portIndex int) (net.Conn, error) {
	var service corev1.Service
	if err := n.cache.Get(ctx, key, &service); err != nil {
		return nil, err
	}
	pods := n.endpoints(&service)
	if len(pods) == 0 {
		return nil, fmt.Errorf("the Service %s has no ready pod", key)
	}
	return pods[rand.N(len(pods))].dial(service.Spec.Ports[portIndex].TargetPort)
}

func (n *Node) endpoints(service *corev1.Service) []*pod {
	selector := labels.SelectorFromSet(service.Spec.Selector)
	return slices.DeleteFunc(n.allPods(), func(p *pod) bool {
		selected := p.object.Namespace == service.Namespace && selector.Matches(labels.Set(p.object.Labels))
		return !selected || !p.isReady() && !service.Spec.PublishNotReadyAddresses
	})
}

func (n *Node) syncServices(ctx context.Context) error {
	var services corev1.ServiceList
	errs := []error{n.cache.List(ctx, &services)}
	var hosts []string
	for _, service := range services.Items {
		name := service.Name + "." + service.Namespace + ".svc"
		switch {
		case service.Spec.Selector == nil:
		case service.Spec.ClusterIP == corev1.ClusterIPNone:
			for _, p := range n.endpoints(&service) {
				if p.object.Spec.Subdomain == service.Name {
					hosts = append(hosts, fmt.Sprintf("%s %s.%s\n", p.address, p.object.Spec.Hostname, name))
				}
			}
		default:
			hosts = append(hosts, fmt.Sprintf("%s %s\n", service.Spec.ClusterIP, name))
			errs = append(errs, n.serve(ctx, &service))
		}
	}
	slices.Sort(hosts)
	return errors.Join(append(errs, n.writeHosts("127.0.0.1 localhost\n"+strings.Join(hosts, "")))...)
}

func (n *Node) writeHosts(content string) error {
	path := filepath.Join(n.namesFolder(), "hosts")
	if old, _ := os.ReadFile(path); string(old) == content {
		return nil
	}
	if err := os.WriteFile(path+".new", []byte(content), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// serve listens on a Service's address, unless it does already.
func (n *Node) serve(ctx context.Context, service *corev1.Service) error {
	for i, port := range service.Spec.Ports {
		address := netip.AddrPortFrom(netip.MustParseAddr(service.Spec.ClusterIP), uint16(port.Port))
		n.mu.Lock()
		_, listening := n.services[address]
		n.services[address] = client.ObjectKeyFromObject(service)
		n.mu.Unlock()
		if listening {
			continue
		}
		if err := n.network.ip(ctx, "addr replace "+service.Spec.ClusterIP+"/32 dev br0"); err != nil {
			return err
		}
		listener, err := n.network.listen(address.String())
		if err != nil {
			return err
		}
		go n.forward(ctx, listener, func() (net.Conn, error) {
			n.mu.Lock()
			key := n.services[address]
			n.mu.Unlock()
			return n.dialService(ctx, key, i)
		})
	}
	return nil
}
